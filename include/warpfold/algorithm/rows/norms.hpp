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

  template <class Acc>
  static WF_INLINE Acc inverse_deviation(Acc squares, const whole_row<Acc>& row) {
    return hw::reciprocal(hw::square_root(hw::add(row.mean(squares), row.scalar(epsilon))));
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
  static constexpr int passes = 1, addend = residual, rounded_sum = sum;
  Acc scale;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{hw::multiply(item[x], item[x])}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    scale = inverse_deviation(totals[0], row);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::multiply(hw::multiply(item[x], scale), this->weight_of(item));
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
  static constexpr int passes = 1, addend = sum_gradient;
  Acc scale, slope;

  WF_INLINE Acc weighted(const row_item<Acc>& item) const {
    return hw::multiply(item[gradient], this->weight_of(item));
  }
  WF_INLINE array<Acc, 2> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{hw::multiply(item[x], item[x]), hw::multiply(weighted(item), item[x])}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 2> totals, const whole_row<Acc>& row) {
    scale = inverse_deviation(totals[0], row);
    slope = hw::multiply(row.mean(totals[1]), scale);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc normalised = hw::multiply(item[x], scale);
    return hw::multiply(hw::subtract(weighted(item), hw::multiply(normalised, slope)), scale);
  }
  WF_INLINE array<Acc, 1> column_terms(const row_item<Acc>& item) const {
    return {{hw::multiply(item[gradient], hw::multiply(item[x], scale))}};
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
  static constexpr int passes = 2;
  Acc center, scale;

  WF_INLINE Acc centered(const row_item<Acc>& item) const { return hw::subtract(item[x], center); }

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{item[x]}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    center = row.mean(totals[0]);
  }
  WF_INLINE array<Acc, 1> terms(second_pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = centered(item);
    return {{hw::multiply(d, d)}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    scale = inverse_deviation(totals[0], row);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return hw::add(hw::multiply(hw::multiply(centered(item), scale), item[weight]), item[bias]);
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
  static constexpr int passes = 2;
  Acc center, scale, slope, offset;

  WF_INLINE Acc normalised(const row_item<Acc>& item) const {
    return hw::multiply(hw::subtract(item[x], center), scale);
  }

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{item[x]}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, const whole_row<Acc>& row) {
    center = row.mean(totals[0]);
  }
  WF_INLINE array<Acc, 3> terms(second_pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = hw::subtract(item[x], center);
    const Acc h = hw::multiply(item[gradient], item[weight]);
    return {{hw::multiply(d, d), hw::multiply(h, d), h}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 3> totals, const whole_row<Acc>& row) {
    scale = inverse_deviation(totals[0], row);
    slope = hw::multiply(row.mean(totals[1]), scale);
    offset = row.mean(totals[2]);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc h = hw::subtract(hw::multiply(item[gradient], item[weight]), offset);
    return hw::multiply(hw::subtract(h, hw::multiply(normalised(item), slope)), scale);
  }
  WF_INLINE array<Acc, 2> column_terms(const row_item<Acc>& item) const {
    return {{hw::multiply(item[gradient], normalised(item)), item[gradient]}};
  }
};

}  // namespace warpfold::detail
