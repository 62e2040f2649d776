// The Math of each operation that Python names, for the extension and for its kernels alike.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/forms.hpp>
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
template <class Math, class In, class Out>
struct index_form {
  using math = Math;
  using value = typename math::value;
  using input = In;
  using gate = none;
  using output = Out;
  using index = none;
  using start = none;
  using state = Out;

  static WF_INLINE value lift(const In& item, none /*gate*/, int64_t at) {
    return math::lift(item, at);
  }
  template <class T>
  static WF_INLINE T result(const value& x) {
    return T(x.index);
  }
};

}  // namespace warpfold::python
