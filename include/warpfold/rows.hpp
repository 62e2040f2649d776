// Norms and softmaxes over the last axis, forward and backward.
//
// Arrays are wf::views or mdspans of one shape and one type: half, bfloat16, float or double. An
// output may be one of the inputs. Options follow in any order.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/rows/arguments.hpp>
#include <warpfold/backends.hpp>
#include <warpfold/group_rows.hpp>

namespace warpfold {
namespace detail {

template <class... Options>
constexpr bool has_weight_offset() {
  constexpr bool has_offset = ((key_in<Options> == key_of("weight_offset")) || ...);
  static_assert(!has_offset || ((key_in<Options> == key_of("weight")) || ...),
                "warpfold: wf::weight_offset needs a wf::weight");
  return has_offset;
}

}  // namespace detail

/// Added to the variance or the mean square. The default is 1e-6 for RMSNorm and 1e-5 for
/// LayerNorm.
inline auto epsilon(double value) { return detail::option<detail::key_of("epsilon")>(value); }

/// A weight, a bias and their gradients have one item for each column.
template <class Array>
auto weight(const Array& items) {
  return detail::option<detail::key_of("weight")>(items);
}

/// RMSNorm adds it to each weight, in the accumulator. Gemma's models take 1.
inline auto weight_offset(double value) {
  return detail::option<detail::key_of("weight_offset")>(value);
}

template <class Array>
auto bias(const Array& items) {
  return detail::option<detail::key_of("bias")>(items);
}

/// Also writes the weight's gradient there.
template <class Array>
auto weight_gradient(const Array& out) {
  return detail::option<detail::key_of("weight_gradient")>(out);
}

template <class Array>
auto bias_gradient(const Array& out) {
  return detail::option<detail::key_of("bias_gradient")>(out);
}

/// RMSNorm takes the input plus `addend`, and also writes that to `sum`.
template <class Addend, class Sum>
auto residual(const Addend& addend, const Sum& sum) {
  static_assert(std::is_same_v<detail::item_of<Addend>, detail::item_of<Sum>>,
                "warpfold: a residual and its sum must have the input's type of item");
  return detail::named_option<detail::key_of("residual"), Addend, Sum>{addend, sum};
}

/// The gradient that reaches a residual's sum from its other uses. It is added to the input's.
template <class Array>
auto sum_gradient(const Array& items) {
  return detail::option<detail::key_of("sum_gradient")>(items);
}

/// Takes wf::weight, wf::weight_offset, wf::epsilon and wf::residual.
template <class Backend, class In, class Out, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status rms_norm(Backend&& on, const In& in, const Out& out, const Options&... options) {
  using formula = detail::rms_norm_formula<detail::row_accumulator<Out>,
                                           detail::has_weight_offset<Options...>()>;
  return detail::report(detail::call_rows<formula>(detail::inner(on), in, out, options...));
}

/// Takes wf::weight, wf::bias and wf::epsilon.
template <class Backend, class In, class Out, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status layer_norm(Backend&& on, const In& in, const Out& out,
                             const Options&... options) {
  using formula = detail::layer_norm_formula<detail::row_accumulator<Out>>;
  return detail::report(detail::call_rows<formula>(detail::inner(on), in, out, options...));
}

/// The output of a softmax or a log-softmax may have a wider type than its input.
template <class Backend, class In, class Out, detail::if_backend<Backend> = 0>
WF_REPORTS status softmax(Backend&& on, const In& in, const Out& out) {
  using formula = detail::softmax_formula<detail::row_accumulator<Out>>;
  return detail::report(detail::call_rows<formula>(detail::inner(on), in, out));
}

template <class Backend, class In, class Out, detail::if_backend<Backend> = 0>
WF_REPORTS status log_softmax(Backend&& on, const In& in, const Out& out) {
  using formula = detail::log_softmax_formula<detail::row_accumulator<Out>>;
  return detail::report(detail::call_rows<formula>(detail::inner(on), in, out));
}

/// `in` is the forward call's input, or its sum if it had a residual. Takes wf::weight,
/// wf::weight_offset, wf::epsilon, wf::weight_gradient and wf::sum_gradient.
template <class Backend, class Gradient, class In, class Result, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status rms_norm_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                    const Result& in_gradient, const Options&... options) {
  using formula = detail::rms_norm_backward_formula<detail::row_accumulator<Result>,
                                                    detail::has_weight_offset<Options...>()>;
  return detail::report(detail::call_rows<formula>(
      detail::inner(on), in, in_gradient, detail::option<detail::key_of("gradient")>(out_gradient),
      options...));
}

/// Takes wf::weight, wf::epsilon, wf::weight_gradient and wf::bias_gradient.
template <class Backend, class Gradient, class In, class Result, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status layer_norm_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                      const Result& in_gradient, const Options&... options) {
  using formula = detail::layer_norm_backward_formula<detail::row_accumulator<Result>>;
  return detail::report(detail::call_rows<formula>(
      detail::inner(on), in, in_gradient, detail::option<detail::key_of("gradient")>(out_gradient),
      options...));
}

/// `out` is the forward call's output.
template <class Backend, class Gradient, class Out, class Result, detail::if_backend<Backend> = 0>
WF_REPORTS status softmax_backward(Backend&& on, const Gradient& out_gradient, const Out& out,
                                   const Result& in_gradient) {
  using formula = detail::softmax_backward_formula<detail::row_accumulator<Result>, false>;
  return detail::report(
      detail::call_rows<formula>(detail::inner(on), out, in_gradient,
                                 detail::option<detail::key_of("gradient")>(out_gradient)));
}

template <class Backend, class Gradient, class Out, class Result, detail::if_backend<Backend> = 0>
WF_REPORTS status log_softmax_backward(Backend&& on, const Gradient& out_gradient, const Out& out,
                                       const Result& in_gradient) {
  using formula = detail::softmax_backward_formula<detail::row_accumulator<Result>, true>;
  return detail::report(
      detail::call_rows<formula>(detail::inner(on), out, in_gradient,
                                 detail::option<detail::key_of("gradient")>(out_gradient)));
}

}  // namespace warpfold
