// The named options of the row functions.
#pragma once

#include <warpfold/algorithm/rows/call.hpp>
#include <warpfold/runtime/arrays/view.hpp>

namespace warpfold {
namespace detail {

enum class row_role {
  unknown,
  epsilon,
  weight,
  bias,
  weight_gradient,
  bias_gradient,
  residual,
  sum_gradient,
};

struct epsilon_option {
  double value;
};

template <row_role Role, class Item>
struct array_option {
  strided array;
  strided sum = {};  ///< of a residual
};

template <class Option>
struct row_option_traits {
  static constexpr row_role role = row_role::unknown;
  using item = void;
};
template <>
struct row_option_traits<epsilon_option> {
  static constexpr row_role role = row_role::epsilon;
  using item = void;
};
template <row_role Role, class Item>
struct row_option_traits<array_option<Role, Item>> {
  static constexpr row_role role = Role;
  using item = Item;
};

template <class Option>
inline constexpr row_role role_of = row_option_traits<Option>::role;
template <row_role Role, class... Options>
inline constexpr int times_given = (0 + ... + int{role_of<Options> == Role});

constexpr bool has_weights_type(row_role role) {
  return role >= row_role::weight && role <= row_role::bias_gradient;
}

constexpr bool takes(row_function function, bool is_backward, row_role role) {
  const bool centers = function == row_function::layer_norm;
  if (!is_norm(function) || role == row_role::unknown) return false;
  if (role == row_role::bias) return centers && !is_backward;
  if (role == row_role::bias_gradient) return centers && is_backward;
  if (role == row_role::residual) return !centers && !is_backward;
  if (role == row_role::sum_gradient) return !centers && is_backward;
  return role != row_role::weight_gradient || is_backward;
}

/// The type of the first weight, bias or gradient of one, or else Item.
template <class Item, class... Options>
struct weights_type {
  using type = Item;
};
template <class Item, class First, class... Later>
struct weights_type<Item, First, Later...> {
  using type =
      stl::conditional_t<has_weights_type(role_of<First>), typename row_option_traits<First>::item,
                         typename weights_type<Item, Later...>::type>;
};

template <class Option, class Item, class Weight>
inline constexpr bool has_fitting_items =
    is_one_of<typename row_option_traits<Option>::item, void,
              stl::conditional_t<has_weights_type(role_of<Option>), Weight, Item>>;

template <class Array>
strided row_input(const char* name, const Array& array) {
  static_assert(is_shaped<Array>, "warpfold: a row function takes a wf::view or an mdspan");
  return untyped(name, view_of(array));
}

template <class Array>
strided row_output(const char* name, const Array& array) {
  static_assert(!stl::is_const_v<typename Array::element_type>,
                "warpfold: an output's items must not be const");
  return row_input(name, array);
}

inline void apply_option(row_call& call, epsilon_option option) { call.epsilon = option.value; }

template <row_role Role, class Item>
void apply_option(row_call& call, const array_option<Role, Item>& option) {
  if (Role == row_role::weight) call.weight = option.array;
  if (Role == row_role::bias) call.bias = option.array;
  if (Role == row_role::weight_gradient) call.weight_gradient = option.array;
  if (Role == row_role::bias_gradient) call.bias_gradient = option.array;
  if (Role == row_role::residual || Role == row_role::sum_gradient) call.residual = option.array;
  if (Role == row_role::residual) call.sum = option.sum;
}

}  // namespace detail

/// Added to the variance or the mean square. The default is 1e-6 for RMSNorm and 1e-5 for
/// LayerNorm.
inline detail::epsilon_option epsilon(double value) { return {value}; }

/// One item for each column, here and in the next three.
template <class Array>
auto weight(const Array& items) {
  return detail::array_option<detail::row_role::weight, detail::item_of<Array>>{
      detail::row_input("the weight", items)};
}

template <class Array>
auto bias(const Array& items) {
  return detail::array_option<detail::row_role::bias, detail::item_of<Array>>{
      detail::row_input("the bias", items)};
}

/// Also writes the weight's gradient there.
template <class Array>
auto weight_gradient(const Array& out) {
  return detail::array_option<detail::row_role::weight_gradient, detail::item_of<Array>>{
      detail::row_output("the weight's gradient", out)};
}

template <class Array>
auto bias_gradient(const Array& out) {
  return detail::array_option<detail::row_role::bias_gradient, detail::item_of<Array>>{
      detail::row_output("the bias's gradient", out)};
}

/// RMSNorm takes the input plus `addend`, and also writes that to `sum`.
template <class Addend, class Sum>
auto residual(const Addend& addend, const Sum& sum) {
  static_assert(std::is_same_v<detail::item_of<Addend>, detail::item_of<Sum>>,
                "warpfold: a residual and its sum must have the input's type of item");
  return detail::array_option<detail::row_role::residual, detail::item_of<Sum>>{
      detail::row_input("the residual", addend), detail::row_output("the sum", sum)};
}

/// The gradient that reaches a residual's sum from its other uses. It is added to the input's.
template <class Array>
auto sum_gradient(const Array& items) {
  return detail::array_option<detail::row_role::sum_gradient, detail::item_of<Array>>{
      detail::row_input("the sum's gradient", items)};
}

}  // namespace warpfold
