// The arithmetic of one row of logits, before and after its fold. Every backend runs this code.
#pragma once

#include <warpfold/algorithm/logprobs/job.hpp>
#include <warpfold/op/log_add_exp.hpp>

namespace warpfold::detail {

/// From exp(-2|x|) - 1, whose leading 1 is never added, so that a small x keeps its digits.
template <class Real>
WF_INLINE Real hyperbolic_tangent(Real x) {
  const Real exponent = hw::larger_or_nan(hw::multiply(hw::absolute(x), Real{-2}), Real{-64});
  const doublings_of<Real> parts(exponent, real_format<Real>::bias);
  const Real near = parts.true_remainder();
  Real slope{};  // (exp(near) - 1) / near, by its Taylor series
  if constexpr (sizeof(Real) == 4) {
    slope = polynomial(near, 1, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0);
  } else {
    slope = polynomial(near, 1, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                       1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                       1.0 / 6, 0.5, 1.0);
  }
  const auto power = bit_cast<Real>(parts.field);
  const Real less_one = hw::fma(hw::multiply(near, slope), power, hw::subtract(power, Real{1}));
  const Real size = hw::absolute(hw::divide(less_one, hw::add(less_one, Real{2})));
  return bit_cast<Real>(words::bits_of(size) | (words::bits_of(x) & real_format<Real>::sign));
}

/// Turns a logit into the value that is folded: cap * tanh(logit / cap) / temperature. Each
/// division is a product with the reciprocal.
template <class Acc>
struct logit_scaling {
  Acc temperature = 1, scale = 1;
  Acc cap = 0, cap_reciprocal = 0;

  WF_INLINE Acc tangent_of(Acc logit) const {
    return hyperbolic_tangent(hw::multiply(logit, cap_reciprocal));
  }
  WF_INLINE Acc of_tangent(Acc tangent) const {
    return hw::multiply(hw::multiply(tangent, cap), scale);
  }

  WF_INLINE bool is_capped() const { return !words::is_zero(cap); }
  /// What is left to do once a cap, if there is one, has been applied with the scale.
  WF_INLINE logit_scaling after_cap() const { return is_capped() ? logit_scaling{} : *this; }

  template <logit_change Change>
  WF_INLINE Acc changed(Acc logit) const {
    if constexpr (Change == logit_change::capped) return of_tangent(tangent_of(logit));
    return Change == logit_change::scaled ? hw::multiply(logit, scale) : logit;
  }
};

/// What the call asks of one row.
template <class Acc>
struct row_question : logit_operands {
  static constexpr int ignored = -1, outside = -2;

  int target;  ///< a column of the whole vocabulary, or one of those two
  logit_scaling<Acc> scaling;

  WF_INLINE row_question(const logits_job& job, const row_starts& starts) {
    const int64_t given = job.has_long_targets ? load_item<int64_t>(starts[targets])
                                               : load_item<int32_t>(starts[targets]);
    target = given == job.ignore_index                    ? ignored
             : uint64_t(given) < uint64_t(job.vocabulary) ? int(given)
                                                          : outside;
    const Acc asked = starts[temperatures] != 0 ? load_item<Acc>(starts[temperatures])
                                                : detail::convert<Acc>(job.scalars[temperature]);
    // A sampler takes the maximum at 0, and such a token is scored on the logits as they are.
    scaling.temperature = hw::is_equal(asked, Acc{0}) ? 1 : asked;
    scaling.scale = hw::reciprocal(scaling.temperature);
    scaling.cap = detail::convert<Acc>(job.scalars[softcap]);
    scaling.cap_reciprocal = hw::reciprocal(scaling.cap);
  }

  WF_INLINE bool is_ignored() const { return target == ignored; }

  WF_INLINE fault_kind fault() const {
    if (target == outside) return fault_kind::target_outside;
    const bool is_usable =
        hw::is_less(Acc{0}, scaling.temperature) && words::is_finite(scaling.temperature);
    return is_usable || is_ignored() ? fault_kind::none : fault_kind::bad_temperature;
  }

  /// Whether the row's logits are read at all.
  WF_INLINE bool needs_logits() const { return !is_ignored() && fault() == fault_kind::none; }
};

/// A row's results. As they start, they are those of an ignored row.
template <class Acc>
struct row_answer : logit_operands {
  Acc result = 0, row_entropy = 0;
  logit_statistics<Acc> kept{0, 0, 1};
  int count = 0;
  fault_kind fault = fault_kind::none;

  static WF_INLINE row_answer of_fault(fault_kind kind) {
    row_answer answer;
    if (kind == fault_kind::none) return answer;
    answer.result = answer.row_entropy = answer.kept.peak = answer.kept.excess =
        bit_cast<Acc>(~real_format<Acc>::sign);
    answer.count = 1;
    answer.fault = kind;
    return answer;
  }

  /// `chosen` is the target's logit, changed like the rest. `extra` is the total of that kind.
  template <logit_extra Extra>
  static WF_INLINE row_answer of(const logits_job& job, const log_sum<Acc>& total, Acc extra,
                                 Acc chosen) {
    if (!words::is_finite(total.top) || !words::is_finite(total.sum)) {
      const bool is_masked = hw::is_less(total.top, Acc{0}) && words::is_finite(total.sum);
      return of_fault(is_masked ? fault_kind::logits_all_masked : fault_kind::logits_not_finite);
    }
    row_answer answer;
    answer.count = 1;
    answer.kept = {total.top, log_sum_math<Acc>::excess(total), 1};
    answer.result = hw::subtract(hw::subtract(chosen, total.top), answer.kept.excess);
    if constexpr (Extra == logit_extra::entropy) {
      answer.row_entropy = hw::add(answer.kept.excess, hw::divide(extra, total.sum));
    }
    if (job.is_loss) answer.result = answer.loss_of(job, extra);
    return answer;
  }

  WF_INLINE void write(const logits_job& job, const row_starts& starts, int row) const {
    if (job.counted_losses != 0) {
      const uintptr_t place = job.counted_losses + size_t(row) * sizeof(counted_loss<Acc>);
      hw::store(hw::global_pointer<void>(place), counted_loss<Acc>{result, count});
    } else {
      store_item<Acc>(starts[out], result);
    }
    if (starts[entropy] != 0) store_item<Acc>(starts[entropy], row_entropy);
    if (starts[statistics] != 0) store_item<logit_statistics<Acc>>(starts[statistics], kept);
  }

  /// The same in a kernel, which also records the fault.
  WF_INLINE void write_and_report(const logits_job& job, const row_starts& starts, int row) const {
    write(job, starts, row);
    if (job.reports(fault)) job.faults.record(device_fault::of(fault, row));
  }

 private:
  /// From the log-probability. A term that is not asked for is left out, since it may be infinite.
  WF_INLINE Acc loss_of(const logits_job& job, Acc sum_of_logits) const {
    Acc loss = hw::subtract(Acc{0}, result);
    if (job.scalars[label_smoothing] != 0) {
      const auto smoothing = detail::convert<Acc>(job.scalars[label_smoothing]);
      const Acc mean = hw::divide(sum_of_logits, Acc(job.vocabulary));
      const Acc mean_loss = hw::add(hw::subtract(kept.peak, mean), kept.excess);
      loss = hw::fma(smoothing, mean_loss, hw::multiply(hw::subtract(Acc{1}, smoothing), loss));
    }
    if (job.scalars[z_loss] != 0) {
      const Acc log_sum = hw::add(kept.peak, kept.excess);
      const Acc weighted = hw::multiply(detail::convert<Acc>(job.scalars[z_loss]), log_sum);
      loss = hw::fma(weighted, log_sum, loss);
    }
    return loss;
  }
};

/// The gradient of a changed logit with probability p is
///   p * (of_share + of_log_share * log(p)) + of_all, plus of_target at the target.
/// These factors include the temperature's scale.
template <class Acc>
struct row_gradient : logit_operands {
  logit_scaling<Acc> scaling;
  Acc peak, excess;
  Acc of_share, of_log_share = 0, of_all = 0, of_target;

  WF_INLINE row_gradient(const logits_job& job, const row_starts& starts,
                         const row_question<Acc>& asked)
      : scaling(asked.scaling) {
    const auto kept = load_item<logit_statistics<Acc>>(starts[statistics]);
    peak = kept.peak;
    excess = kept.excess;
    Acc incoming = hw::multiply(load_item<Acc>(starts[gradient]), scaling.scale);
    if (job.is_loss) {
      incoming = hw::divide(incoming, kept.divisor);
      const auto smoothing = detail::convert<Acc>(job.scalars[label_smoothing]);
      const auto twice_z = detail::convert<Acc>(2 * job.scalars[z_loss]);
      of_share = hw::multiply(incoming, hw::fma(twice_z, hw::add(peak, excess), Acc{1}));
      of_all = hw::multiply(incoming, hw::divide(smoothing, Acc(-job.vocabulary)));
      of_target = hw::multiply(incoming, hw::subtract(smoothing, Acc{1}));
      return;
    }
    of_share = hw::negate(incoming);
    of_target = incoming;
    if (starts[entropy_gradient] == 0) return;
    of_log_share =
        hw::multiply(load_item<Acc>(starts[entropy_gradient]), hw::negate(scaling.scale));
    of_share = hw::fma(of_log_share, load_item<Acc>(starts[entropy]), of_share);
  }

  template <logit_change Change>
  WF_INLINE Acc of(Acc logit, bool is_target) const {
    const Acc constant = is_target ? hw::add(of_all, of_target) : of_all;
    if constexpr (Change == logit_change::capped) {
      const Acc tangent = scaling.tangent_of(logit);
      const Acc slope = hw::fma(hw::negate(tangent), tangent, Acc{1});
      return hw::multiply(of_changed(scaling.of_tangent(tangent), constant), slope);
    } else {
      return of_changed(scaling.template changed<Change>(logit), constant);
    }
  }

 private:
  WF_INLINE Acc of_changed(Acc changed, Acc constant) const {
    const Acc log_share = hw::subtract(hw::subtract(changed, peak), excess);
    // The limit keeps a masked logit from making a NaN of 0 * -inf.
    const Acc factor = hw::fma(of_log_share, at_least_lowest_exponent(log_share), of_share);
    return hw::fma(exp_of_non_positive(log_share), factor, constant);
  }
};

}  // namespace warpfold::detail
