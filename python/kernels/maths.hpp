// The Math of each operation that Python names, for the extension and for its kernels alike.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/algorithm/axis/recurrence.hpp>
#include <warpfold/op/located.hpp>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::python {

template <class Op, class Acc>
using math_for = decltype(make_math<Acc>(stl::declval<Op>()));

template <class Op, class Acc>
using index_math = located_math<math_for<Op, Acc>>;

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
struct index_formula : fold_operands {
  using math = Math;
  static constexpr int init = -1;

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<x>(at), at.index());
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& folded) {
    return T(folded.index);
  }
};

}  // namespace warpfold::python
