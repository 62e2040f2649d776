// Softmax and log-softmax, forward and backward.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>
#include <warpfold/hw/exponential.hpp>

namespace warpfold::detail {

template <class Acc, bool Logarithm>
struct softmax_formula : row_formula {
  using accumulator = Acc;
  enum { x, out };
  static constexpr declaration declared{
      Logarithm ? "log_softmax" : "softmax",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output")}};
  static constexpr int passes = 2;
  static constexpr bool may_widen = true;
  Acc peak;
  Acc of_sum;  ///< its logarithm, or else its reciprocal

  WF_INLINE Acc terms(first_pass /*pass*/, const row_item<Acc>& item) const { return item[x]; }
  WF_INLINE void take(first_pass /*pass*/, Acc largest, const whole_row<Acc>& /*row*/) {
    peak = largest;
  }
  WF_INLINE array<Acc, 1> terms(second_pass /*pass*/, const row_item<Acc>& item) const {
    return {{hw::exponential(hw::subtract(item[x], peak))}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& /*row*/) {
    of_sum =
        Logarithm ? hw::log_one_plus(hw::subtract(totals[0], Acc{1})) : hw::reciprocal(totals[0]);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc d = hw::subtract(item[x], peak);
    return Logarithm ? hw::subtract(d, of_sum) : hw::multiply(hw::exponential(d), of_sum);
  }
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
    return Logarithm ? hw::subtract(item[gradient], hw::multiply(hw::exponential(item[y]), sum))
                     : hw::multiply(hw::subtract(item[gradient], sum), item[y]);
  }
};

}  // namespace warpfold::detail
