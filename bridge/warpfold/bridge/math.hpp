// The arithmetic of fltflt and dbldbl, under the names that symbols give it.
#pragma once

#include <warpfold/bridge/types.hpp>
#include <warpfold/number/double_word/functions.hpp>

namespace warpfold::detail::bridge {

template <class T>
WF_INLINE auto as_result(const T& x) {
  static_assert(is_bool<T> || is_double_word<T>,
                "warpfold: one operand must be a fltflt or a dbldbl");
  return stl::conditional_t<is_bool<T>, int32_t, T>(x);
}

template <class Named, class From>
WF_INLINE typename Named::passed converted(const From& x) {
  return detail::bit_cast<typename Named::passed>(detail::convert<typename Named::number>(x));
}

namespace math {

#define WF_DETAIL_BINARY(name, expression)      \
  template <class A, class B>                   \
  WF_INLINE auto name(const A& a, const B& b) { \
    return expression;                          \
  }
WF_DETAIL_BINARY(add, (a + b))
WF_DETAIL_BINARY(sub, (a - b))
WF_DETAIL_BINARY(mul, (a * b))
WF_DETAIL_BINARY(div, (a / b))
WF_DETAIL_BINARY(eq, (a == b))
WF_DETAIL_BINARY(ne, (a != b))
WF_DETAIL_BINARY(lt, (a < b))
WF_DETAIL_BINARY(le, (a <= b))
WF_DETAIL_BINARY(gt, (a > b))
WF_DETAIL_BINARY(ge, (a >= b))
WF_DETAIL_BINARY(twosum, two_sum(a, b))
WF_DETAIL_BINARY(twoproduct, two_product(a, b))
#undef WF_DETAIL_BINARY

template <class A>
WF_INLINE auto neg(const A& a) {
  return -a;
}

// NOLINTBEGIN(misc-unused-using-decls): WF_BRIDGE uses them
using warpfold::abs, warpfold::sqrt, warpfold::rsqrt, warpfold::exp, warpfold::log;
using warpfold::floor, warpfold::ceil, warpfold::trunc, warpfold::round;
using warpfold::isnan, warpfold::isinf, warpfold::isfinite;
using warpfold::min, warpfold::max, warpfold::fmod, warpfold::fma, warpfold::madd;
// NOLINTEND(misc-unused-using-decls)

}  // namespace math
}  // namespace warpfold::detail::bridge
