// RMSNorm and LayerNorm, forward and backward.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>

namespace warpfold::detail {

constexpr double rms_norm_epsilon = 1e-6;
constexpr double layer_norm_epsilon = 1e-5;

/// The operands that all four share. A weight of 1 and a bias of -0 change no bit.
struct norm_formula : row_formula {
  enum { x, out, weight };
  enum { epsilon, weight_offset };
  static constexpr operand input = reads(per::item, "x", "the input");
  static constexpr operand output = writes(per::item, "out", "the output");
  static constexpr operand weights = reads(per::column, "weight", "the weight").optional(1);
  static constexpr operand in_gradient = writes(per::item, "out", "the input's gradient");
  static constexpr operand out_gradient = reads(per::item, "gradient", "the output's gradient");
  static constexpr operand weights_gradient =
      writes(per::column, "weight_gradient", "the weight's gradient").optional();
};

/// Turns an item of a row into z. A row that needs no rescue has a prescale of 1.
template <class Acc>
struct rms_scale {
  Acc prescale;  ///< a power of two
  Acc scale;

  WF_INLINE Acc prescaled(Acc x) const { return hw::multiply(x, prescale); }
  WF_INLINE Acc normalised(Acc x) const { return hw::multiply(prescaled(x), scale); }
  /// 1 / the deviation of the row as it was given.
  WF_INLINE Acc whole_scale() const { return hw::multiply(scale, prescale); }

  WF_INLINE void take_variance(Acc variance, const whole_row<Acc>& row) {
    prescale = 1;
    scale = inverse_root(variance, row.scalar(norm_formula::epsilon));
  }
  WF_INLINE void take_prescaled_variance(Acc variance, const whole_row<Acc>& row) {
    scale = inverse_root(variance, prescaled(prescaled(row.scalar(norm_formula::epsilon))));
  }

  /// If so, the row needs no prescale. Nearly every row stops at this test.
  WF_INLINE bool is_moderate() const {
    return hw::is_less(Acc(0x1p-48), scale) && hw::is_less(scale, Acc(0x1p48));
  }

  /// Returns whether it is other than 1. `products` is the backward pass's sum of h * d.
  WF_INLINE bool choose_prescale(Acc variance, Acc products, const whole_row<Acc>& row) {
    constexpr int bias = real_format<Acc>::bias;
    const Acc large = words::power_of_two<Acc>(bias - 27);
    const Acc limit = words::is_finite(products) ? words::infinity<Acc>() : large;
    const bool overflows = !hw::is_less(variance, limit);
    const bool underflows = hw::is_less(hw::add(variance, row.scalar(norm_formula::epsilon)),
                                        words::power_of_two<Acc>(7 - bias));
    prescale = overflows ? words::power_of_two<Acc>(-(bias + 49) / 2) : underflows ? large : 1;
    return overflows || underflows;
  }

  /// So that an item far below the rest of its row does not underflow on the way.
  WF_INLINE void merge_factors() {
    const Acc whole = whole_scale();
    if (!words::is_finite(whole) ||
        hw::is_less(whole, words::power_of_two<Acc>(1 - real_format<Acc>::bias))) {
      return;
    }
    scale = whole;
    prescale = 1;
  }

 private:
  static WF_INLINE Acc inverse_root(Acc variance, Acc epsilon) {
    return hw::reciprocal(hw::square_root(hw::add(variance, epsilon)));
  }
};

/// The same for LayerNorm. Its rescue finds the mean of the prescaled row, then corrects that by
/// the mean distance from it, and last measures the row about the result.
template <class Acc>
struct layer_scale : rms_scale<Acc> {
  static constexpr int rescue_passes = 3;
  Acc minus_center;
  Acc shift;  ///< of z, for the part of the mean that the center cannot hold; -0 with no rescue

  WF_INLINE Acc centered(second_pass /*pass*/, Acc x) const { return hw::add(x, minus_center); }
  WF_INLINE Acc centered(rescue_pass /*pass*/, Acc x) const {
    return hw::fma(x, this->prescale, minus_center);
  }
  WF_INLINE Acc normalised(Acc x) const {
    return hw::fma(centered(rescue_pass{}, x), this->scale, shift);
  }

  WF_INLINE void take_mean(Acc mean) {
    minus_center = hw::multiply(mean, Acc{-1});
    shift = -Acc{0};
  }

  WF_INLINE bool starts_rescue(Acc squares, Acc products, const whole_row<Acc>& row) {
    // A deviation below this has lost half of a float's digits to the rounding of the mean.
    const Acc least = hw::multiply(minus_center, Acc(0x1p-12));
    const Acc ample =
        hw::multiply(hw::multiply(least, least), hw::multiply(Acc(row.width), Acc{2}));
    if (this->is_moderate() && !hw::is_less(squares, ample)) return false;
    const Acc variance = row.mean(squares);
    const bool is_lost =
        !words::is_zero(variance) && hw::is_less(variance, hw::multiply(least, least));
    // Beside such a mean, a variance can be too small only by being exactly 0.
    const bool is_level =
        words::is_zero(variance) && hw::is_less(Acc(0x1p-32), hw::absolute(least));
    const bool is_rescued =
        this->choose_prescale(is_level ? 1 : variance, products, row) || is_lost;
    minus_center = is_rescued ? 0 : minus_center;
    return is_rescued;
  }

  /// From the means of the distances from the center, and of their squares.
  WF_INLINE void take_rescue(rescue_pass pass, Acc mean, Acc squares, const whole_row<Acc>& row) {
    if (pass.index + 1 < rescue_passes) {
      minus_center = hw::subtract(minus_center, mean);
      return;
    }
    if (words::is_zero(squares)) {  // only epsilon is left, which the prescale could take to 0
      minus_center = hw::divide(minus_center, this->prescale);
      this->prescale = 1;
    }
    this->take_prescaled_variance(hw::subtract(squares, hw::multiply(mean, mean)), row);
    shift = hw::multiply(hw::subtract(Acc{0}, mean), this->scale);
  }
};

/// How RMSNorm reads its weight. A call with no offset has a kernel without the addition.
template <class Acc, bool HasOffset>
struct rms_weight {
  static constexpr scalar_operand declared_offset{};

  static WF_INLINE void start(const whole_row<Acc>& /*row*/) {}
  static WF_INLINE Acc weight_of(const row_item<Acc>& item) { return item[norm_formula::weight]; }
};
template <class Acc>
struct rms_weight<Acc, true> {
  static constexpr scalar_operand declared_offset{"weight_offset", 0, /*may_be_negative=*/true};
  Acc offset;

  WF_INLINE void start(const whole_row<Acc>& row) {
    offset = row.scalar(norm_formula::weight_offset);
  }
  WF_INLINE Acc weight_of(const row_item<Acc>& item) const {
    return hw::add(item[norm_formula::weight], offset);
  }
};

template <class Acc, bool HasOffset = false>
struct rms_norm_formula : norm_formula, rms_weight<Acc, HasOffset> {
  using rms_weight<Acc, HasOffset>::start;
  using accumulator = Acc;
  enum { residual = weight + 1, sum };
  static constexpr declaration declared{
      "rms_norm",
      {input, output, weights, reads(per::item, "residual", "the residual").optional(),
       writes(per::item, "sum", "the sum").optional()},
      {{"epsilon", rms_norm_epsilon}, rms_weight<Acc, HasOffset>::declared_offset}};
  static constexpr int passes = 1, rescue_passes = 1, addend = residual, rounded_sum = sum;
  rms_scale<Acc> its;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{hw::multiply(item[x], item[x])}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    its.take_variance(row.mean(totals[0]), row);
  }

  WF_INLINE bool needs_rescue(array<Acc, 1> totals, const whole_row<Acc>& row) {
    return !its.is_moderate() && its.choose_prescale(row.mean(totals[0]), 0, row);
  }
  WF_INLINE array<Acc, 1> terms(rescue_pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = its.prescaled(item[x]);
    return {{hw::multiply(d, d)}};
  }
  WF_INLINE void take(rescue_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    its.take_prescaled_variance(row.mean(totals[0]), row);
    its.merge_factors();
  }

  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::multiply(its.normalised(item[x]), this->weight_of(item));
  }
};

template <class Acc, bool HasOffset = false>
struct rms_norm_backward_formula : norm_formula, rms_weight<Acc, HasOffset> {
  using rms_weight<Acc, HasOffset>::start;
  using accumulator = Acc;
  enum { gradient = weight + 1, sum_gradient };
  static constexpr declaration declared{
      "rms_norm_backward",
      {input, in_gradient, weights, out_gradient,
       reads(per::item, "sum_gradient", "the sum's gradient").optional(), weights_gradient},
      {{"epsilon", rms_norm_epsilon}, rms_weight<Acc, HasOffset>::declared_offset}};
  static constexpr int passes = 1, rescue_passes = 1, addend = sum_gradient;
  rms_scale<Acc> its;
  Acc slope;

  WF_INLINE Acc weighted(const row_item<Acc>& item) const {
    return hw::multiply(item[gradient], this->weight_of(item));
  }
  template <class Pass>
  WF_INLINE array<Acc, 2> terms(Pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = stl::is_same_v<Pass, rescue_pass> ? its.prescaled(item[x]) : item[x];
    return {{hw::multiply(d, d), hw::multiply(weighted(item), d)}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 2> totals, const whole_row<Acc>& row) {
    its.take_variance(row.mean(totals[0]), row);
    slope = hw::multiply(row.mean(totals[1]), its.scale);
  }

  WF_INLINE bool needs_rescue(array<Acc, 2> totals, const whole_row<Acc>& row) {
    return !its.is_moderate() && its.choose_prescale(row.mean(totals[0]), totals[1], row);
  }
  WF_INLINE void take(rescue_pass /*pass*/, array<Acc, 2> totals, const whole_row<Acc>& row) {
    its.take_prescaled_variance(row.mean(totals[0]), row);
    slope = hw::multiply(row.mean(totals[1]), its.scale);
    its.merge_factors();
  }

  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::multiply(hw::subtract(weighted(item), hw::multiply(its.normalised(item[x]), slope)),
                        its.whole_scale());
  }
  WF_INLINE array<Acc, 1> column_terms(const row_item<Acc>& item) const {
    return {{hw::multiply(item[gradient], its.normalised(item[x]))}};
  }
};

template <class Acc>
struct layer_norm_formula : norm_formula {
  using accumulator = Acc;
  enum { bias = weight + 1 };
  static constexpr declaration declared{
      "layer_norm",
      {input, output, weights, reads(per::column, "bias", "the bias").optional(-0.0F)},
      {{"epsilon", layer_norm_epsilon}}};
  static constexpr int passes = 2, rescue_passes = layer_scale<Acc>::rescue_passes;
  layer_scale<Acc> its;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{item[x]}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    its.take_mean(row.mean(totals[0]));
  }
  WF_INLINE array<Acc, 1> terms(second_pass pass, const row_item<Acc>& item) const {
    const Acc d = its.centered(pass, item[x]);
    return {{hw::multiply(d, d)}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    its.take_variance(row.mean(totals[0]), row);
  }

  WF_INLINE bool needs_rescue(array<Acc, 1> totals, const whole_row<Acc>& row) {
    return its.starts_rescue(totals[0], 0, row);
  }
  WF_INLINE array<Acc, 2> terms(rescue_pass pass, const row_item<Acc>& item) const {
    const Acc d = its.centered(pass, item[x]);
    return {{hw::multiply(d, d), d}};
  }
  WF_INLINE void take(rescue_pass pass, array<Acc, 2> totals, const whole_row<Acc>& row) {
    its.take_rescue(pass, row.mean(totals[1]), row.mean(totals[0]), row);
  }

  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::add(hw::multiply(its.normalised(item[x]), item[weight]), item[bias]);
  }
};

template <class Acc>
struct layer_norm_backward_formula : norm_formula {
  using accumulator = Acc;
  enum { gradient = weight + 1 };
  static constexpr declaration declared{
      "layer_norm_backward",
      {input, in_gradient, weights, out_gradient, weights_gradient,
       writes(per::column, "bias_gradient", "the bias's gradient").optional()},
      {{"epsilon", layer_norm_epsilon}}};
  static constexpr int passes = 2, rescue_passes = layer_scale<Acc>::rescue_passes;
  layer_scale<Acc> its;
  Acc slope, offset;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{item[x]}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    its.take_mean(row.mean(totals[0]));
  }
  template <class Pass>
  WF_INLINE array<Acc, 3> terms(Pass pass, const row_item<Acc>& item) const {
    const Acc d = its.centered(pass, item[x]);
    const Acc h = hw::multiply(item[gradient], item[weight]);
    return {{hw::multiply(d, d), hw::multiply(h, d), stl::is_same_v<Pass, rescue_pass> ? d : h}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 3> totals, const whole_row<Acc>& row) {
    its.take_variance(row.mean(totals[0]), row);
    slope = hw::multiply(row.mean(totals[1]), its.scale);
    offset = row.mean(totals[2]);
  }

  WF_INLINE bool needs_rescue(array<Acc, 3> totals, const whole_row<Acc>& row) {
    return its.starts_rescue(totals[0], totals[1], row);
  }
  WF_INLINE void take(rescue_pass pass, array<Acc, 3> totals, const whole_row<Acc>& row) {
    its.take_rescue(pass, row.mean(totals[2]), row.mean(totals[0]), row);
    slope = hw::add(hw::multiply(row.mean(totals[1]), its.scale), hw::multiply(offset, its.shift));
  }

  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc h = hw::subtract(hw::multiply(item[gradient], item[weight]), offset);
    return hw::multiply(hw::subtract(h, hw::multiply(its.normalised(item[x]), slope)),
                        its.whole_scale());
  }
  WF_INLINE array<Acc, 2> column_terms(const row_item<Acc>& item) const {
    return {{hw::multiply(item[gradient], its.normalised(item[x])), item[gradient]}};
  }
};

}  // namespace warpfold::detail
