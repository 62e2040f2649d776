// Softmax and log-softmax, forward and backward.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>

namespace warpfold::detail {

/// Each exponential is taken once, and serves both the sum and the result.
template <class Acc>
struct softmax_formula : row_formula {
  using accumulator = Acc;
  enum { x, out };
  static constexpr declaration declared{
      "softmax", {reads(per::item, "x", "the input"), writes(per::item, "out", "the output")}};
  static constexpr int passes = 2;
  static constexpr bool may_widen = true, keeps_terms = true, is_softmax = true;
  Acc peak, reciprocal_of_sum;

  WF_INLINE Acc terms(first_pass /*pass*/, const row_item<Acc>& item) const { return item[x]; }
  WF_INLINE void take(first_pass /*pass*/, Acc largest, const whole_row<Acc>& /*row*/) {
    peak = largest;
  }
  WF_INLINE array<Acc, 1> terms(second_pass /*pass*/, const row_item<Acc>& item) const {
    return {{exp_of_non_positive(hw::subtract(item[x], peak))}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& /*row*/) {
    reciprocal_of_sum = hw::reciprocal(totals[0]);
  }
  WF_INLINE Acc result_of_term(Acc term) const { return hw::multiply(term, reciprocal_of_sum); }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return result_of_term(terms(second_pass{}, item)[0]);
  }
};

/// Its one pass is the reduction under wf::log_add_exp.
template <class Acc>
struct log_softmax_formula : row_formula {
  using accumulator = Acc;
  enum { x, out };
  static constexpr declaration declared{
      "log_softmax", {reads(per::item, "x", "the input"), writes(per::item, "out", "the output")}};
  static constexpr int passes = 1;
  static constexpr bool may_widen = true, is_softmax = true;
  Acc peak, excess;

  WF_INLINE log_sum<Acc> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return log_sum_math<Acc>::lift(item[x]);
  }
  WF_INLINE void take(first_pass /*pass*/, log_sum<Acc> total, const whole_row<Acc>& /*row*/) {
    peak = total.top;
    // An infinite peak makes the whole row NaN, as in a softmax.
    excess = hw::add(log_sum_math<Acc>::excess(total), hw::subtract(peak, peak));
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::subtract(hw::subtract(item[x], peak), excess);
  }
};

/// For Python's derivative rules, which must not have a framework's exp.
template <class Acc>
struct exp_formula : row_formula {
  using accumulator = Acc;
  enum { x, out };
  static constexpr declaration declared{
      "exp", {reads(per::item, "x", "the input"), writes(per::item, "out", "the output")}};
  static constexpr int passes = 0;

  static WF_INLINE Acc result(const row_item<Acc>& item) { return exponential(item[x]); }
};

/// Its main input, y, is the forward call's output.
template <class Acc, bool Logarithm>
struct softmax_backward_formula : row_formula {
  using accumulator = Acc;
  enum { y, out, gradient };
  static constexpr declaration declared{
      Logarithm ? "log_softmax_backward" : "softmax_backward",
      {reads(per::item, "x", "the output"), writes(per::item, "out", "the input's gradient"),
       reads(per::item, "gradient", "the output's gradient")}};
  static constexpr int passes = 1;
  Acc sum;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{Logarithm ? item[gradient] : hw::multiply(item[gradient], item[y])}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& /*row*/) {
    sum = totals[0];
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return Logarithm ? hw::subtract(item[gradient], hw::multiply(exponential(item[y]), sum))
                     : hw::multiply(hw::subtract(item[gradient], sum), item[y]);
  }
};

}  // namespace warpfold::detail
