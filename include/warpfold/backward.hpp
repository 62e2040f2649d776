// The gradients of scans, reductions, means and variances along an axis.
//
// Each call takes the gradient of the forward call's output, and that call's input where it needs
// it. It writes the input's gradient, which may lie on the input. Arrays are wf::views or mdspans
// of reals, and for sums and products also of complex numbers. `along` and the options are those of
// the forward call, but offsets must go from 0 to the length. With index_backward.hpp, wf::by_index
// may take the place of a reduction's offsets.
#pragma once

#include <warpfold/algorithm/axis/backward/arguments.hpp>
#include <warpfold/backends.hpp>
#include <warpfold/var.hpp>

namespace warpfold {

/// Gives each item the gradient of its sum. `out_gradient` is an array of lines, and the only
/// option is wf::by_offsets.
template <class Backend, class Gradient, class Out, class Along, class... Options,
          detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status sum_backward(Backend&& on, const Gradient& out_gradient, const Out& in_gradient,
                               Along along, Options... options) {
  return detail::report(detail::statistic_backward<detail::sum_backward_formula, void>(
      detail::inner(on), out_gradient, in_gradient, in_gradient, along, options...));
}

/// The same for wf::mean, which divides it by the number of items.
template <class Accumulator = void, class Backend, class Gradient, class Out, class Along,
          class... Options, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status mean_backward(Backend&& on, const Gradient& out_gradient, const Out& in_gradient,
                                Along along, Options... options) {
  return detail::report(detail::statistic_backward<detail::mean_backward_formula, Accumulator>(
      detail::inner(on), out_gradient, in_gradient, in_gradient, along, options...));
}

/// The gradient of wf::var. The options are wf::correction and wf::by_offsets.
template <class Accumulator = void, class Backend, class Gradient, class In, class Out, class Along,
          class... Options, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status var_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                               const Out& in_gradient, Along along, Options... options) {
  return detail::report(detail::statistic_backward<detail::var_backward_formula, Accumulator>(
      detail::inner(on), out_gradient, in, in_gradient, along, options...));
}

/// The gradient of wf::reduce. After `along` come the operator and, if wanted, wf::by_offsets.
///
/// The operator is wf::multiplies, wf::minimum, wf::maximum or wf::log_add_exp. Of equal extremes
/// the one with the lowest index gets the gradient, and an item of -inf in a log-sum gets 0.
template <class Accumulator = void, class Backend, class Gradient, class In, class Out, class Along,
          class... Rest, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status reduce_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                  const Out& in_gradient, Along along, Rest... rest) {
  return detail::report(detail::fold_backward<detail::line_kind::reduce, Accumulator>(
      detail::inner(on), out_gradient, in, in_gradient, along, rest...));
}

/// The gradient of wf::inclusive_scan, with the operators of wf::reduce_backward.
///
/// The options are wf::reverse, and one of wf::by_offsets, wf::by_flags and wf::by_keys. Flags and
/// keys are integers or bools, one for each item of the axis. `in_gradient` may lie on
/// `out_gradient`.
template <class Accumulator = void, class Backend, class Gradient, class In, class Out, class Along,
          class... Rest, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status inclusive_scan_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                          const Out& in_gradient, Along along, Rest... rest) {
  return detail::report(detail::fold_backward<detail::line_kind::inclusive, Accumulator>(
      detail::inner(on), out_gradient, in, in_gradient, along, rest...));
}

/// The same for wf::exclusive_scan, but `in_gradient` must not overlap `out_gradient`.
template <class Accumulator = void, class Backend, class Gradient, class In, class Out, class Along,
          class... Rest, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status exclusive_scan_backward(Backend&& on, const Gradient& out_gradient, const In& in,
                                          const Out& in_gradient, Along along, Rest... rest) {
  return detail::report(detail::fold_backward<detail::line_kind::exclusive, Accumulator>(
      detail::inner(on), out_gradient, in, in_gradient, along, rest...));
}

}  // namespace warpfold
