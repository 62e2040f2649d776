// The linear recurrence h[t] = a[t] * h[t - 1] + b[t], along one axis of strided arrays.
#pragma once

#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/algorithm/axis/recurrence.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

template <class Named, class Backend, class A, class B, class H, class... Rest>
status recur(Backend& on, const A& a, const B& b, const H& h, axis along, const Rest&... rest) {
  static_assert(count_of<option_name::positional, Rest...> + count_of<option_name::total, Rest...> +
                        count_of<option_name::indices, Rest...> ==
                    0,
                "warpfold: after the axis, wf::linear_recurrence takes wf::initial_state, "
                "wf::final_state, wf::reverse, wf::by_offsets and wf::policy");
  static_assert(((count_of<name_of<Rest>, Rest...> == 1) && ...),
                "warpfold: an option is given twice");
  using wanted = typename accumulator<Named, plus, item_of<A>, item_of<B>, item_of<H>>::type;
  constexpr bool is_inexact = is_one_of<part_of<wanted>, float, double>;
  static_assert(is_inexact, "warpfold: wf::linear_recurrence takes real or complex numbers");
  using state = stl::conditional_t<is_inexact, wanted, float>;  // so that no second error follows
  using formula = recurrence_formula<state>;
  const auto first = pick_value<option_name::initial_state>(rest...);
  [[maybe_unused]] const auto last = pick_value<option_name::final_state>(rest...);
  using first_type = stl::remove_const_t<decltype(first)>;
  using last_type = stl::remove_const_t<decltype(last)>;
  constexpr bool first_is_array = is_shaped<first_type> || is_stored<first_type>;
  static_assert(!first_is_array || have_same_values<typename start_type<first_type>::type, state>,
                "warpfold: an array of initial states has the accumulator's type, which is float "
                "for 16-bit items");

  auto call = begin_line_call<formula>(along, rest...);
  give_array<formula, formula::a>(call, a);
  give_array<formula, formula::h>(call, h);
  if constexpr (is_given<last_type>) {
    static_assert(have_same_values<item_of<last_type>, state>,
                  "warpfold: the final state has the accumulator's type, which is float for 16-bit "
                  "items");
    give_array<formula, formula::total>(call, last);
  }
  call_class calls{tuned_kernel::axis, tuned_operation::recurrence};
  if (stl::is_same_v<item_of<A>, item_of<B>>) {
    calls.type = type_of_fold(tuned_type_of<item_of<B>>(), tuned_type_of<state>(),
                              tuned_type_of<item_of<H>>());
  }
  return run_lines<formula, line_kind::inclusive, item_of<H>, state, state, item_of<A>>(
      on, call, b, first, {}, calls);
}

}  // namespace detail

/// The h before each sequence: one number, or an array with one for each sequence.
template <class State>
detail::axis_option<detail::option_name::initial_state, State> initial_state(const State& state) {
  static_assert(!std::is_pointer_v<std::decay_t<State>>,
                "warpfold: wf::initial_state takes a number, a view, an mdspan or a "
                "wf::from_device");
  return {state};
}

/// Also writes each sequence's last h there, before it is rounded to h's type. It may be the array
/// of initial states.
template <class Array>
detail::axis_option<detail::option_name::final_state, Array> final_state(const Array& at) {
  static_assert(detail::is_shaped<Array>, "warpfold: wf::final_state takes a view or an mdspan");
  return {at};
}

/// h[t] = a[t] * h[t - 1] + b[t], as the inclusive scan of wf::affine{a[t], b[t]} under
/// wf::compose. The three arrays have one shape, and `h` may be `a` or `b`.
///
/// The named options are wf::initial_state, wf::final_state, wf::reverse, wf::by_offsets and
/// wf::policy.
template <class Accumulator = void, class Backend, class A, class B, class H, class... Rest,
          detail::if_backend<Backend> = 0>
WF_REPORTS status linear_recurrence(Backend&& on, const A& a, const B& b, const H& h, axis along,
                                    Rest... rest) {
  return detail::report(detail::recur<Accumulator>(detail::inner(on), a, b, h, along, rest...));
}

}  // namespace warpfold
