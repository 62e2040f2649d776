// The log-probabilities of a language model's tokens and its cross entropy, forward and backward.
//
// Arrays are wf::views or mdspans. The logits are half, bfloat16, float or double, with the
// vocabulary along their last axis. Every other array has one item for each row: the targets are
// integers of 32 or 64 bits, and the rest are float, or double beside double logits. Options follow
// in any order.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/logprobs/arguments.hpp>
#include <warpfold/algorithm/temperature.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {

/// Replaces each logit by `cap * tanh(logit / cap)`, before any temperature divides it.
inline auto softcap(double cap) { return detail::option<detail::key_of("softcap")>(cap); }

/// A row with this target is not read, and its results and gradient are 0. The default is -100.
inline auto ignore_index(std::int64_t target) {
  return detail::option<detail::key_of("ignore_index")>(target);
}

/// Also writes the entropy of each row's distribution there.
template <class Array>
auto entropy(const Array& out) {
  return detail::option<detail::key_of("entropy")>(out);
}

/// The entropy that the forward call wrote, and the gradient that reaches it.
template <class Entropy, class Gradient>
auto entropy_gradient(const Entropy& of_rows, const Gradient& gradient) {
  return detail::named_option<detail::key_of("kept_entropy"), Entropy, Gradient>{of_rows, gradient};
}

/// Also writes a wf::logit_statistics for each row there, which the backward pass needs.
template <class Array>
auto statistics(const Array& out) {
  return detail::option<detail::key_of("statistics")>(out);
}

/// Moves this share of the target's probability evenly over the whole vocabulary.
inline auto label_smoothing(double share) {
  return detail::option<detail::key_of("label_smoothing")>(share);
}

/// Adds this times the square of each row's log-sum to its loss.
inline auto z_loss(double factor) { return detail::option<detail::key_of("z_loss")>(factor); }

/// Each row's log-probability of its target, with the bits of wf::log_softmax. Takes
/// wf::temperature, wf::softcap, wf::ignore_index, wf::entropy and wf::statistics.
template <class Backend, class Logits, class Targets, class Out, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status token_logprobs(Backend&& on, const Logits& logits, const Targets& targets,
                                 const Out& out, const Options&... options) {
  return detail::report(detail::call_on_logits<false>(detail::inner(on), logits, targets, out,
                                                      detail::none{}, options...));
}

/// The mean loss of the rows that are not ignored, into one item. wf::reduction::sum gives their
/// sum, and wf::reduction::none each row's. Also takes wf::label_smoothing, wf::z_loss,
/// wf::softcap, wf::ignore_index and wf::statistics.
template <class Backend, class Logits, class Targets, class Out, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status cross_entropy(Backend&& on, const Logits& logits, const Targets& targets,
                                const Out& out, const Options&... options) {
  return detail::report(detail::call_on_logits<true>(detail::inner(on), logits, targets, out,
                                                     detail::none{}, options...));
}

/// `logits_gradient` may be `logits`. `kept` is the forward call's statistics. Takes its
/// wf::temperature, wf::softcap and wf::ignore_index, and wf::entropy_gradient.
template <class Backend, class Gradient, class Logits, class Targets, class Statistics,
          class Result, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status token_logprobs_backward(Backend&& on, const Gradient& out_gradient,
                                          const Logits& logits, const Targets& targets,
                                          const Statistics& kept, const Result& logits_gradient,
                                          const Options&... options) {
  return detail::report(detail::call_on_logits<false>(detail::inner(on), logits, targets,
                                                      logits_gradient, out_gradient,
                                                      statistics(kept), options...));
}

/// The same for wf::cross_entropy. The gradient of a sum or a mean is a view with no axes. Takes
/// the forward call's options but for the reduction, which the statistics record.
template <class Backend, class Gradient, class Logits, class Targets, class Statistics,
          class Result, class... Options, detail::if_backend<Backend> = 0>
WF_REPORTS status cross_entropy_backward(Backend&& on, const Gradient& out_gradient,
                                         const Logits& logits, const Targets& targets,
                                         const Statistics& kept, const Result& logits_gradient,
                                         const Options&... options) {
  return detail::report(detail::call_on_logits<true>(detail::inner(on), logits, targets,
                                                     logits_gradient, out_gradient,
                                                     statistics(kept), options...));
}

}  // namespace warpfold
