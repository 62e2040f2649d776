// The steps of a softmax of each segment. They give it the bits that it would have as a row.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/op/log_add_exp.hpp>

namespace warpfold::detail {

template <class Acc, int K, class At>
WF_INLINE Acc widened_at(const At& at) {
  return detail::convert<Acc>(value_at<K>(at));
}

/// A softmax's second step, after the maxima: the reciprocal of the sum of the exponentials.
template <class Acc>
struct softmax_scale_formula : line_formula {
  using math = plain_math<operation::sum, Acc>;
  using accumulator = Acc;
  enum { x, out, peak };
  static constexpr declaration declared{
      "softmax_scale",
      {reads(per::item, "x", "the input"), writes(per::line, "out", "the scales"),
       reads(per::line, "peak", "the maxima")}};

  template <class At>
  static WF_INLINE Acc lift(const At& at) {
    return exp_of_non_positive(hw::subtract(widened_at<Acc, x>(at), widened_at<Acc, peak>(at)));
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, Acc sum) {
    return hw::reciprocal(sum);
  }
};

/// A log-softmax's first step: the maximum, and how far the log-sum is above it.
template <class Acc>
struct log_sum_excess_formula : line_formula {
  using math = log_sum_math<Acc>;
  using accumulator = Acc;
  enum { x, out, peak };
  static constexpr declaration declared{
      "log_sum_excess",
      {reads(per::item, "x", "the input"), writes(per::line, "out", "the excesses"),
       writes(per::line, "peak", "the maxima")}};

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<x>(at));
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const log_sum<Acc>& total) {
    // An infinite peak makes the whole segment NaN.
    return K == peak ? total.top : hw::add(math::excess(total), hw::subtract(total.top, total.top));
  }
};

/// The last step of both. It is a scan of nothing, so that each item sees its segment's values.
template <class Acc>
struct normalize_formula : line_formula {
  using math = plain_math<operation::sum, int32_t>;
  using accumulator = Acc;
  enum { x, out, peak, scale_or_excess };
  static constexpr declaration declared{
      "normalize",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output"),
       reads(per::line, "peak", "the maxima"), reads(per::line, "total", "the totals")},
      {{"is_log", 0}}};

  template <class At>
  static WF_INLINE int32_t lift(const At& /*at*/) {
    return 0;
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& at, int32_t /*nothing*/) {
    const Acc gap = hw::subtract(widened_at<Acc, x>(at), widened_at<Acc, peak>(at));
    const Acc total = widened_at<Acc, scale_or_excess>(at);
    return detail::convert<T>(at.scalar(0) != 0 ? hw::subtract(gap, total)
                                                : hw::multiply(exp_of_non_positive(gap), total));
  }
};

}  // namespace warpfold::detail
