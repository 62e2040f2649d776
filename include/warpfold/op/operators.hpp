// The built-in operators. On a type of the caller's they use that type's own +, *, <, &, | and ^.
#pragma once

#include <warpfold/number/operations.hpp>
#include <warpfold/op/operator_checks.hpp>

namespace warpfold {
namespace detail {

WF_DETAIL_BEGIN_CALLERS_CODE
template <operation Which, class T>
WF_INLINE T apply(const T& a, const T& b) {
  if constexpr (Which == operation::sum) {
    if constexpr (is_number<T>) {
      return detail::add(a, b);
    } else {
      return a + b;
    }
  } else if constexpr (Which == operation::product) {
    if constexpr (is_number<T>) {
      return detail::multiply(a, b);
    } else {
      return a * b;
    }
  } else if constexpr (Which == operation::minimum || Which == operation::maximum) {
    return extreme < Which == operation::maximum > (a, b);
  } else if constexpr (Which == operation::all) {
    return detail::convert<T>(detail::convert<bool>(a) && detail::convert<bool>(b));
  } else if constexpr (Which == operation::any) {
    return detail::convert<T>(detail::convert<bool>(a) || detail::convert<bool>(b));
  } else if constexpr (Which == operation::bit_and) {
    return T(a & b);
  } else if constexpr (Which == operation::bit_or) {
    return T(a | b);
  } else {
    return T(a ^ b);
  }
}
WF_DETAIL_END_CALLERS_CODE

/// T is a built-in number.
template <operation Which, class T>
WF_INLINE T identity_of() {
  constexpr bool is_extreme = Which == operation::minimum || Which == operation::maximum;
  if constexpr (is_extreme && is_integer<T>) {
    return Which == operation::minimum ? highest_integer<T>() : lowest_integer<T>();
  } else if constexpr (is_extreme && (is_real<T> || is_double_word<T>)) {
    const auto infinity = detail::bit_cast<float>(+real_format<float>::infinity);
    if constexpr (is_double_word<T> && Which == operation::maximum) {
      return -detail::convert<T>(infinity);  // a low word of +0 would beat an item's -0
    } else {
      return detail::convert<T>(Which == operation::minimum ? infinity : -infinity);
    }
  } else if constexpr (Which == operation::bit_and) {
    return detail::convert<T>(-1);
  } else {
    return detail::convert<T>(Which == operation::product || Which == operation::minimum ||
                              Which == operation::all);
  }
}

template <operation Which>
struct built_in {
  template <class A, class B>
  WF_INLINE auto operator()(const A& a, const B& b) const {
    using common = narrowest_holder<A, B>;
    static_assert(is_given<common>, "warpfold: no type holds both operands; convert one of them");
    if constexpr (is_given<common> && operation_check<Which, common>::passes) {
      return detail::apply<Which>(detail::convert<common>(a), detail::convert<common>(b));
    } else {
      return a;  // so that no second error follows from the first
    }
  }
};

}  // namespace detail

/// Integers wrap. On bool it is `or`.
struct plus : detail::built_in<detail::operation::sum> {};
/// Integers wrap. In a scan or a reduction of reals, only a result can overflow.
struct multiplies : detail::built_in<detail::operation::product> {};
/// NaN if either is NaN; -0 is below +0.
struct minimum : detail::built_in<detail::operation::minimum> {};
/// NaN if either is NaN; +0 is above -0.
struct maximum : detail::built_in<detail::operation::maximum> {};
struct bit_and : detail::built_in<detail::operation::bit_and> {};
struct bit_or : detail::built_in<detail::operation::bit_or> {};
struct bit_xor : detail::built_in<detail::operation::bit_xor> {};
struct logical_and : detail::built_in<detail::operation::all> {};
struct logical_or : detail::built_in<detail::operation::any> {};

}  // namespace warpfold
