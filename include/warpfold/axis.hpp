// Scans and reductions along one axis of a strided array. Each line is a sequence of its own.
//
// Arrays are wf::views or mdspans, and the input may be a wf::map of them. An array "of lines" has
// the input's shape without the axis, or with 1 there; with wf::by_offsets it has the number of
// segments there.
#pragma once

// First, since g++ prints the chain of includes that leads to an error.
#include <warpfold/op/operator_checks.hpp>
// The rest.
#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/algorithm/axis/extreme.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/backends.hpp>
#include <warpfold/op/log_add_exp.hpp>

namespace warpfold {
namespace detail {

template <line_kind Kind, class Named, class Backend, class In, class Out, class Along,
          class... Rest>
status fold_along(Backend& on, const In& in, const Out& out, const Along& along,
                  const Rest&... rest) {
  static_assert(
      count_of<option_name::initial_state, Rest...> + count_of<option_name::final_state, Rest...> ==
          0,
      "warpfold: the states are wf::linear_recurrence's; a scan takes init and wf::total");
  constexpr bool is_refused =
      !operator_check<Named, first_positional<Rest...>, item_of<In>, item_of<Out>,
                      init_to_hold<typename start_type<init_among<Rest...>>::type>>::passes;
  auto op = pick_operator(rest...);
  static_assert(!is_shaped<decltype(op)>,
                "warpfold: init comes after the operator, as in (..., wf::plus{}, init)");
  auto init = detail::pick_init(rest...);
  constexpr bool is_bare_pointer = stl::is_pointer_v<decltype(init)> && is_number<item_of<In>>;
  static_assert(!is_bare_pointer,
                "warpfold: an init in memory is a view, an mdspan or wf::from_device(pointer)");
  using init_item =
      stl::conditional_t<is_bare_pointer, item_of<In>,  // so no second assertion fails
                         typename start_type<decltype(init)>::type>;
  using acc = typename accumulator<Named, decltype(op), item_of<In>, item_of<Out>,
                                   init_to_hold<init_item>>::type;
  auto math = make_math<acc>(op);
  using math_type = decltype(math);

  constexpr bool has_total = count_of<option_name::total, Rest...> != 0;
  constexpr bool has_start = is_refused || math_type::is_plain || is_given<init_item>;
  static_assert(
      has_start || Kind != line_kind::exclusive,
      "warpfold: this operator has no known identity, so an exclusive scan needs an init");
  static_assert(has_start || count_of<option_name::segments, Rest...> == 0 ||
                    (Kind != line_kind::reduce && !has_total),
                "warpfold: a segment may be empty, so this operator needs an init");
  static_assert(!has_total || Kind != line_kind::reduce,
                "warpfold: wf::total is for scans; a reduction's result is its total");

  [[maybe_unused]] const auto indices = pick_value<option_name::indices>(rest...);
  constexpr bool has_indices = is_given<stl::remove_const_t<decltype(indices)>>;
  using index = typename start_type<stl::remove_const_t<decltype(indices)>>::type;
  using formula = stl::conditional_t<
      has_indices,
      extreme_formula<math_type, stl::conditional_t<sizeof(index) == 4, int32_t, int64_t>>,
      fold_formula<math_type>>;
  using total_item = stl::conditional_t<Kind == line_kind::reduce, none, acc>;
  auto call = begin_line_call<formula>(along, rest...);
  call.has_start = has_start;
  give_array<formula, formula::out>(call, out);
  if constexpr (has_total) {
    const auto total = detail::pick<option_name::total>(rest...).at;
    using array = stl::remove_const_t<decltype(total)>;
    static_assert(is_shaped<array>, "warpfold: along an axis, wf::total takes a view or an mdspan");
    static_assert(have_same_values<item_of<array>, acc>,
                  "warpfold: wf::total must have the accumulator's type; to choose that type, name "
                  "it, as in wf::inclusive_scan<int64_t>(...)");
    give_array<formula, formula::total>(call, total);
  }

  if constexpr (has_indices) {
    static_assert(!is_given<init_item>, "warpfold: wf::indices takes no init, which has no index");
    static_assert(is_one_of<decltype(op), minimum, maximum> && order_is_hidden<math_type> &&
                      !is_double_word<acc>,
                  "warpfold: wf::indices goes with wf::minimum or wf::maximum of bools, integers "
                  "or reals");
    static_assert(is_signed_integer<index> && (sizeof(index) == 4 || sizeof(index) == 8),
                  "warpfold: indices are signed integers of 32 or 64 bits");
    give_array<formula, formula::indices>(call, indices);
    return run_lines<formula, Kind, item_of<Out>, index, total_item>(on, call, in, none{});
  } else {
    // So that calls with and without an array of inits share a kernel.
    constexpr bool is_array = is_stored<decltype(init)> || is_shaped<decltype(init)>;
    using start_item = stl::conditional_t<is_array, init_item, acc>;
    return run_lines<formula, Kind, item_of<Out>, start_item, total_item>(
        on, call, in, init, math,
        kind_of_fold<math_type, item_of<In>, item_of<Out>>(tuned_kernel::axis,
                                                           Kind != line_kind::reduce));
  }
}

}  // namespace detail

/// With wf::minimum or wf::maximum, also writes where on the axis each result came from. It has the
/// output's shape. A NaN wins, and of equal values, as -0 and +0 are, the lower index does.
template <class Array>
detail::axis_option<detail::option_name::indices, Array> indices(const Array& at) {
  return {at};
}

/// Scans each line of `in` into `out`, which has its shape and may be it.
///
/// `along` is a wf::axis, or wf::axes or wf::all_axes for lines that run over several.
/// After it come, each optional: the operator (wf::plus if left out); init, which may be an
/// array of lines; and the named options wf::reverse, wf::total (an array of lines), wf::indices,
/// wf::by_offsets and wf::policy.
template <class Accumulator = void, class Backend, class In, class Out, class Along, class... Rest,
          detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status inclusive_scan(Backend&& on, const In& in, const Out& out, Along along,
                                 Rest... rest) {
  return detail::report(detail::fold_along<detail::line_kind::inclusive, Accumulator>(
      detail::inner(on), in, out, along, rest...));
}

template <class Accumulator = void, class Backend, class In, class Out, class Along, class... Rest,
          detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status exclusive_scan(Backend&& on, const In& in, const Out& out, Along along,
                                 Rest... rest) {
  return detail::report(detail::fold_along<detail::line_kind::exclusive, Accumulator>(
      detail::inner(on), in, out, along, rest...));
}

/// Reduces each line of `in` into `out`, an array of lines. The arguments are those of
/// inclusive_scan, without wf::total.
template <class Accumulator = void, class Backend, class In, class Out, class Along, class... Rest,
          detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status reduce(Backend&& on, const In& in, const Out& out, Along along, Rest... rest) {
  return detail::report(detail::fold_along<detail::line_kind::reduce, Accumulator>(
      detail::inner(on), in, out, along, rest...));
}

}  // namespace warpfold
