// The linear recurrence h[t] = a[t] * h[t - 1] + b[t], along one axis of strided arrays.
#pragma once

#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/algorithm/axis/recurrence/cpu.hpp>
#include <warpfold/algorithm/axis/recurrence/kernel.hpp>
#include <warpfold/algorithm/axis/recurrence/launch.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

template <class Named, class... Arrays>
struct recurrence_state {
  using wanted = typename accumulator<Named, plus, item_of<Arrays>...>::type;
  static constexpr bool is_inexact = is_one_of<part_of<wanted>, float, double>;
  static_assert(is_inexact, "warpfold: wf::linear_recurrence takes real or complex numbers");
  using type = stl::conditional_t<is_inexact, wanted, float>;  // so that no second error follows
};

/// Gives array K of the call the initial states, unless they are one number, which it returns.
template <class Operands, int K, class State, class Initial>
prefix<State> give_initial([[maybe_unused]] formula_call& call,
                           [[maybe_unused]] const Initial& initial) {
  if constexpr (is_shaped<Initial> || is_stored<Initial>) {
    static_assert(have_same_values<typename start_type<Initial>::type, State>,
                  "warpfold: an array of initial states has the accumulator's type, which is float "
                  "for 16-bit items");
    if constexpr (is_stored<Initial>) {
      give_array<Operands, K>(call, view(initial.at, {}));
    } else {
      give_array<Operands, K>(call, initial);
    }
  } else if constexpr (is_given<Initial> && !hw::device_pass) {
    return {detail::convert<State>(initial), false};
  }
  return {blank<State>(), true};
}

template <class Named, class Backend, class A, class B, class H, class... Rest>
status recur(Backend& on, const A& a, const B& b, const H& h, axis along, const Rest&... rest) {
  static_assert(count_of<option_name::positional, Rest...> + count_of<option_name::total, Rest...> +
                        count_of<option_name::indices, Rest...> ==
                    0,
                "warpfold: after the axis, wf::linear_recurrence takes wf::initial_state, "
                "wf::final_state, wf::reverse, wf::by_offsets and wf::policy");
  static_assert(((count_of<name_of<Rest>, Rest...> == 1) && ...),
                "warpfold: an option is given twice");
  using state = typename recurrence_state<Named, A, B, H>::type;
  using formula = recurrence_formula<state>;
  auto call = begin_line_call<formula>(along, rest...);
  give_array<formula, formula::a>(call, a);
  give_array<formula, formula::b>(call, b);
  give_array<formula, formula::h>(call, h);
  [[maybe_unused]] const auto initial = give_initial<formula, formula::init, state>(
      call, pick_value<option_name::initial_state>(rest...));
  if constexpr (count_of<option_name::final_state, Rest...> != 0) {
    auto last = pick_value<option_name::final_state>(rest...);
    static_assert(have_same_values<item_of<decltype(last)>, state>,
                  "warpfold: the final state has the accumulator's type, which is float for 16-bit "
                  "items");
    give_array<formula, formula::total>(call, last);
  }
  using form =
      line_form<formula, line_kind::inclusive, item_of<B>, item_of<H>, state, state, item_of<A>>;
  if constexpr (driver<Backend>::runs_kernels) {
    call.axis = along.index;
    WF_DETAIL_TRY(check_lines(call));
    WF_DETAIL_TRY(check_reachable(on, call));
    if (has_nothing_to_write(call)) return {};
    using kernel = recurrence_kernel<state, item_of<B>, item_of<H>, item_of<A>>;
    call_class calls{tuned_kernel::axis, tuned_operation::recurrence};
    if (stl::is_same_v<item_of<A>, item_of<B>>) {
      calls.type = type_of_fold(tuned_type_of<item_of<B>>(), tuned_type_of<state>(),
                                tuned_type_of<item_of<H>>());
    }
    constexpr bool fits_threads = direct_sizes(form::sizes, thread_work::single_part).exists();
    constexpr unsigned kind =
        count_of<option_name::segments, Rest...> != 0
            ? +by_segments
            : along_one_axis | (fits_column_kernels(form::sizes) ? +in_columns : 0U);
    return launch_recurrence<(fits_threads ? kind : 0)>(
        on, call, initial, calls,
        [&](auto by, const launch_shape& shape, const auto& job) {
          return driver<Backend>::launch(on, shape, typename decltype(by)::template of<form>{job});
        },
        [&](const launch_shape& shape, const part_schedule& schedule) {
          return driver<Backend>::launch(on, shape, kernel{{}, schedule});
        });
  } else {
    return run_form<form>(on, call, recurrence_from(initial), {});
  }
}

/// The items of the array that the option with that key has, or else Otherwise.
template <uint64_t Key, class Otherwise, class... Options>
struct item_of_option {
  using type = Otherwise;
};
template <uint64_t Key, class Otherwise, class First, class... Rest>
struct item_of_option<Key, Otherwise, First, Rest...> : item_of_option<Key, Otherwise, Rest...> {};
template <uint64_t Key, class Otherwise, class Array, class... Rest>
struct item_of_option<Key, Otherwise, named_option<Key, Array>, Rest...> {
  using type = item_of<Array>;
};

template <class Named, class Backend, class G, class A, class H, class Result, class... Rest>
status recur_backward(Backend& on, const G& gradient, const A& a, const H& h, const Result& result,
                      axis along, const Rest&... rest) {
  using operands = recurrence_backward_operands;
  static_assert(((takes<operands, Rest> || name_of<Rest> == option_name::initial_state ||
                  name_of<Rest> == option_name::reverse || name_of<Rest> == option_name::segments ||
                  name_of<Rest> == option_name::policy) &&
                 ...),
                "warpfold: this call does not take that option");
  static_assert((((takes<operands, Rest> ? times_given<Rest, Rest...>
                                         : count_of<name_of<Rest>, Rest...>) == 1) &&
                 ...),
                "warpfold: an option is given twice");
  using state = typename recurrence_state<Named, A, G, Result>::type;
  using of_gates = typename item_of_option<key_of("gate_gradient"), item_of<A>, Rest...>::type;
  static_assert(
      have_same_values<typename item_of_option<key_of("initial_gradient"), state, Rest...>::type,
                       state> &&
          have_same_values<typename item_of_option<key_of("final_gradient"), state, Rest...>::type,
                           state>,
      "warpfold: the gradient of a state has the accumulator's type, which is float for 16-bit "
      "items");

  auto call = begin_line_call<operands>(along, rest...);
  call.axis = along.index;
  call.is_reverse = !call.is_reverse;
  give_array<operands, operands::b>(call, gradient);
  give_array<operands, operands::h>(call, result);
  give_array<operands, operands::a>(call, a);
  give_array<operands, operands::states>(call, h);
  (give_option<operands>(call, rest), ...);
  const recurrence_problem problem{{},
                                   sizeof(state),
                                   {{sizeof(item_of<G>), sizeof(item_of<Result>), 0, 0,
                                     sizeof(item_of<A>), sizeof(item_of<H>), sizeof(of_gates)}},
                                   without_type(give_initial<operands, operands::initial, state>(
                                       call, pick_value<option_name::initial_state>(rest...)))};
  WF_DETAIL_TRY(check_recurrence_backward(call));
  WF_DETAIL_TRY(check_reachable(on, call));

  if constexpr (driver<Backend>::runs_kernels) {
    using kernel =
        recurrence_kernel<state, item_of<G>, item_of<Result>, item_of<A>, item_of<H>, of_gates>;
    return launch_recurrence_backward(
        on, call, problem,
        [&](const launch_shape& shape, const part_schedule& schedule) {
          return driver<Backend>::launch(on, shape, kernel{{}, schedule});
        },
        [&](int k, const launch_shape& shape, const summand_level& level) {
          return k == operands::total
                     ? driver<Backend>::launch(on, shape, summands_kernel<state, state>{level})
                     : driver<Backend>::launch(on, shape, summands_kernel<state, of_gates>{level});
        });
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    if (call.offsets.is_given())
      WF_DETAIL_TRY(check_offsets_now(offsets_of(call), call.offsets_must_span));
    using codec = on_cpu::state_codec<state>;
    on_cpu::backward_steps<state> steps(driver<Backend>::team(on),
                                        {{codec::template to_read<item_of<G>>(),
                                          codec::template to_write<item_of<Result>>(),
                                          {},
                                          {},
                                          codec::template to_read<item_of<A>>(),
                                          codec::template to_read<item_of<H>>(),
                                          codec::template to_write<of_gates>()}});
    return run_recurrence_backward(call, problem, steps);
  }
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

/// Also writes the gradient of `a` there. It is summed along each axis on which the array has one
/// item, as a broadcast gate's must be.
template <class Array>
auto gate_gradient(const Array& out) {
  return detail::option<detail::key_of("gate_gradient")>(out);
}

/// Also writes the gradient of the initial states there, summed in the same way.
template <class Array>
auto initial_gradient(const Array& out) {
  return detail::option<detail::key_of("initial_gradient")>(out);
}

/// The gradient that reaches the final states, which is otherwise zero.
template <class Array>
auto final_gradient(const Array& in) {
  return detail::option<detail::key_of("final_gradient")>(in);
}

/// The gradients of wf::linear_recurrence, from that of its `h`, in one pass. The four arrays have
/// one shape, and `b_gradient` may be `h_gradient`. `h` is read only for wf::gate_gradient.
///
/// The named options are wf::gate_gradient, wf::initial_gradient, wf::final_gradient and
/// wf::policy, and the forward call's wf::initial_state, wf::reverse and wf::by_offsets.
template <class Accumulator = void, class Backend, class Gradient, class A, class H, class Result,
          class... Rest, detail::if_backend<Backend> = 0>
WF_REPORTS status linear_recurrence_backward(Backend&& on, const Gradient& h_gradient, const A& a,
                                             const H& h, const Result& b_gradient, axis along,
                                             Rest... rest) {
  return detail::report(detail::recur_backward<Accumulator>(detail::inner(on), h_gradient, a, h,
                                                            b_gradient, along, rest...));
}

}  // namespace warpfold
