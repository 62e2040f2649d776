// Norms and softmaxes over the last axis, forward and backward.
//
// Arrays are wf::views or mdspans of one shape and one type: half, bfloat16, float or double. An
// output may be one of the inputs. Options follow in any order.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/rows/cpu.hpp>
#include <warpfold/algorithm/rows/launch.hpp>
#include <warpfold/algorithm/rows/options.hpp>
#include <warpfold/backends.hpp>
#include <warpfold/group_rows.hpp>

namespace warpfold {
namespace detail {

template <row_function Function, bool Backward, class Item, class Weight, class Backend>
status run_row_call(Backend& on, const row_call& call) {
  WF_DETAIL_TRY(check_row_call(on, call));
  row_problem problem = problem_of(call);
  problem.weight_bytes = sizeof(Weight);
  problem.type = tuned_type_of<Item>();
  if (problem.arrays.width == 0) return {};
  if constexpr (driver<Backend>::runs_kernels) {
    return plan_and_launch_rows<Function, Backward, Item, Weight>(on, problem);
  } else {
    return on_cpu::run_rows<Function, Backward, Item, Weight>(driver<Backend>::team(on), problem);
  }
}

/// Forward, Gradient is none.
template <row_function Function, class Backend, class Gradient, class In, class Out,
          class... Options>
status call_rows(Backend& on, [[maybe_unused]] const Gradient& gradient, const In& in,
                 const Out& out, const Options&... options) {
  constexpr bool backward = is_given<Gradient>;
  using gradient_or_in = stl::conditional_t<backward, Gradient, In>;
  static_assert(is_shaped<In> && is_shaped<Out> && is_shaped<gradient_or_in>,
                "warpfold: a row function takes a wf::view or an mdspan");
  using item = item_of<In>;
  using weight = typename weights_type<item, Options...>::type;
  static_assert(is_real<item>, "warpfold: a row's items must be half, bfloat16, float or double");
  static_assert(stl::is_same_v<item, item_of<Out>> && stl::is_same_v<item, item_of<gradient_or_in>>,
                "warpfold: the arrays of a row function must have one type of item");
  static_assert((takes(Function, backward, role_of<Options>) && ...),
                "warpfold: this row function does not take that option");
  static_assert(((times_given<role_of<Options>, Options...> == 1) && ...),
                "warpfold: an option is given twice");
  static_assert(is_one_of<weight, item, native_real<item>>,
                "warpfold: weights must have the items' type, or be float beside 16-bit items");
  static_assert((has_fitting_items<Options, item, weight> && ...),
                "warpfold: weight, bias and their gradients must have one type, and a residual "
                "that of the input");

  row_call call;
  call.function = Function;
  call.is_backward = backward;
  call.epsilon = default_epsilon(Function);
  call.in = row_input(backward && !is_norm(Function) ? "the output" : "the input", in);
  call.out = row_output(backward ? "the input's gradient" : "the output", out);
  if constexpr (backward) call.gradient = row_input("the output's gradient", gradient);
  (apply_option(call, options), ...);
  return run_row_call<Function, backward, item, weight>(on, call);
}

}  // namespace detail

/// Takes wf::weight, wf::epsilon and wf::residual.
template <class Backend, class In, class Out, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status rms_norm(Backend&& on, const In& in, const Out& out, const Options&... options) {
  return detail::report(detail::call_rows<detail::row_function::rms_norm>(
      detail::inner(on), detail::none{}, in, out, options...));
}

/// Takes wf::weight, wf::bias and wf::epsilon.
template <class Backend, class In, class Out, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status layer_norm(Backend&& on, const In& in, const Out& out,
                             const Options&... options) {
  return detail::report(detail::call_rows<detail::row_function::layer_norm>(
      detail::inner(on), detail::none{}, in, out, options...));
}

template <class Backend, class In, class Out, detail::if_backend<Backend> = 0>
WF_REPORTS status softmax(Backend&& on, const In& in, const Out& out) {
  return detail::report(
      detail::call_rows<detail::row_function::softmax>(detail::inner(on), detail::none{}, in, out));
}

template <class Backend, class In, class Out, detail::if_backend<Backend> = 0>
WF_REPORTS status log_softmax(Backend&& on, const In& in, const Out& out) {
  return detail::report(detail::call_rows<detail::row_function::log_softmax>(
      detail::inner(on), detail::none{}, in, out));
}

/// `in` is the forward call's input, or its sum if it had a residual. Takes wf::weight,
/// wf::epsilon, wf::weight_gradient and wf::sum_gradient.
template <class Backend, class Gradient, class In, class Result, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status rms_norm_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                    const Result& in_gradient, const Options&... options) {
  return detail::report(detail::call_rows<detail::row_function::rms_norm>(
      detail::inner(on), out_gradient, in, in_gradient, options...));
}

/// Takes wf::weight, wf::epsilon, wf::weight_gradient and wf::bias_gradient.
template <class Backend, class Gradient, class In, class Result, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status layer_norm_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                      const Result& in_gradient, const Options&... options) {
  return detail::report(detail::call_rows<detail::row_function::layer_norm>(
      detail::inner(on), out_gradient, in, in_gradient, options...));
}

/// `out` is the forward call's output.
template <class Backend, class Gradient, class Out, class Result, detail::if_backend<Backend> = 0>
WF_REPORTS status softmax_backward(Backend&& on, const Gradient& out_gradient, const Out& out,
                                   const Result& in_gradient) {
  return detail::report(detail::call_rows<detail::row_function::softmax>(
      detail::inner(on), out_gradient, out, in_gradient));
}

template <class Backend, class Gradient, class Out, class Result, detail::if_backend<Backend> = 0>
WF_REPORTS status log_softmax_backward(Backend&& on, const Gradient& out_gradient, const Out& out,
                                       const Result& in_gradient) {
  return detail::report(detail::call_rows<detail::row_function::log_softmax>(
      detail::inner(on), out_gradient, out, in_gradient));
}

}  // namespace warpfold
