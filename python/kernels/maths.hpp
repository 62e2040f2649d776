// The Math of each operation that Python names, for the extension and for its kernels alike.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/extreme.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/algorithm/axis/recurrence/formula.hpp>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::python {

template <class Op, class Acc>
using math_for = decltype(make_math<Acc>(stl::declval<Op>()));

template <class Op, class Acc>
using index_math = located_math<math_for<Op, Acc>>;
/// For an axis of fewer than 2^31 positions.
template <class Op, class Acc>
using short_index_math = located_math<math_for<Op, Acc>, int32_t>;

/// prefix(0) of a call that has no initial value.
template <class Math>
WF_INLINE prefix<typename Math::value> bare_start() {
  if constexpr (Math::is_plain) {
    return {Math::identity(), true};
  } else {
    return {blank<typename Math::value>(), true};
  }
}

/// The indices of minima or maxima, without their values.
template <class Math>
struct index_formula : located_formula<Math, fold_operands> {
  using accumulator = typename Math::accumulator;
  static constexpr int init = -1;

  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename Math::value& folded) {
    return T(folded.index);
  }
};

}  // namespace warpfold::python
