// Whether an argument can be an operator, and whether a type has what a built-in operator needs.
//
// A compiler prints every call that led to a failed assertion. So these are classes, which assert
// once, and a public call names them before it goes any deeper.
#pragma once

#include <warpfold/number/common_type.hpp>

namespace warpfold::detail {

enum class operation { sum, product, minimum, maximum, bit_and, bit_or, bit_xor, all, any };

struct with_call_operator {
  WF_HOST_DEVICE void operator()() const;
};
template <class T>
struct with_two_bases : T, with_call_operator {};  // NOLINT(misc-multiple-inheritance)

/// Naming operator() in with_two_bases is ambiguous just if T has one too. Trying a call instead
/// would compile the body of a generic lambda, for the host as well as the device.
template <class T, class = void>
inline constexpr bool has_call_operator = true;
template <class T>
inline constexpr bool has_call_operator<T, decltype(void(&with_two_bases<T>::operator()))> = false;

template <class T, class = void>
inline constexpr bool has_address_of_function = false;
template <class T>
inline constexpr bool has_address_of_function<
    T, stl::enable_if_t<stl::is_function_v<stl::remove_pointer_t<decltype(+stl::declval<T&>())>>>> =
    true;

/// False for what cannot be called, which is then an init in the operator's place.
template <class T>
WF_HOST_DEVICE constexpr bool may_be_operator() {
  if constexpr (!stl::is_class_v<T>) {
    return stl::is_union_v<T> || has_address_of_function<T>;
  } else if constexpr (stl::is_final_v<T>) {
    return true;
  } else if constexpr (has_call_operator<T>) {
    return true;
  } else {
    return has_address_of_function<T>;
  }
}

template <class First>
struct order_check {
  static constexpr bool passes = may_be_operator<First>();
  static_assert(passes, "warpfold: init comes after the operator, as in (..., wf::plus{}, init)");
};

template <class T>
using sum_of_two = decltype(stl::declval<const T&>() + stl::declval<const T&>());
template <class T>
using product_of_two = decltype(stl::declval<const T&>() * stl::declval<const T&>());
template <class T>
using order_of_two = decltype(stl::declval<const T&>() < stl::declval<const T&>());
template <class T>
using and_of_two = decltype(stl::declval<const T&>() & stl::declval<const T&>());
template <class T>
using or_of_two = decltype(stl::declval<const T&>() | stl::declval<const T&>());
template <class T>
using xor_of_two = decltype(stl::declval<const T&>() ^ stl::declval<const T&>());
template <class T>
using through_bool = decltype(static_cast<T>(static_cast<bool>(stl::declval<const T&>())));

template <template <class> class Expression, class T, class = void>
inline constexpr bool compiles = false;
template <template <class> class Expression, class T>
inline constexpr bool compiles<Expression, T, stl::void_t<Expression<T>>> = true;

template <operation Which, class T>
class operation_check {
  static constexpr bool is_extreme = Which == operation::minimum || Which == operation::maximum;
  static constexpr bool is_bitwise =
      Which == operation::bit_and || Which == operation::bit_or || Which == operation::bit_xor;
  static constexpr bool is_logical = Which == operation::all || Which == operation::any;

  /// The library has its own arithmetic for numbers.
  template <bool IsUsed, template <class> class Expression>
  static WF_HOST_DEVICE constexpr bool lacks() {
    if constexpr (IsUsed && !is_number<T> && is_given<T>) {
      return !compiles<Expression, T>;
    } else {
      return false;
    }
  }

  static constexpr bool lacks_sum = lacks<Which == operation::sum, sum_of_two>();
  static constexpr bool lacks_product = lacks<Which == operation::product, product_of_two>();
  static constexpr bool lacks_order = lacks<is_extreme, order_of_two>();
  static constexpr bool lacks_truth = lacks<is_logical, through_bool>();
  static constexpr bool lacks_bits = lacks<Which == operation::bit_and, and_of_two>() ||
                                     lacks<Which == operation::bit_or, or_of_two>() ||
                                     lacks<Which == operation::bit_xor, xor_of_two>() ||
                                     (is_bitwise && is_number<T> && !is_integer<T> && !is_bool<T>);
  static constexpr bool orders_complex = is_extreme && is_complex<T>;

  static_assert(!lacks_sum, "warpfold: this type has no +; define it, or pass your own operator");
  static_assert(!lacks_product,
                "warpfold: this type has no *; define it, or pass your own operator");
  static_assert(!lacks_order, "warpfold: this type has no <; define it, or pass your own operator");
  static_assert(!lacks_truth, "warpfold: a logical operator needs conversions to and from bool");
  static_assert(!lacks_bits,
                "warpfold: a bitwise operator needs integers or bool, or a type that defines it");
  static_assert(!orders_complex, "warpfold: complex numbers have no minimum or maximum");

 public:
  static constexpr bool passes =
      !(lacks_sum || lacks_product || lacks_order || lacks_truth || lacks_bits || orders_complex);
};

}  // namespace warpfold::detail
