// The tree of a piece: 256 totals of runs, or losses, of which each lane of a warp has 8.
#pragma once

#include <warpfold/algorithm/logprobs/run.hpp>
#include <warpfold/group/range.hpp>

namespace warpfold::detail {

constexpr int piece_lane_values = 8;

/// `value_at(i)` gives this lane's values. Every lane gets the tree of them all.
template <class Math, class ValueAt>
WF_INLINE typename Math::value tree_of_piece(const lanes<>& warp, const ValueAt& value_at) {
  const auto of_lane = tree_total<piece_lane_values>(Math{}, all_valid{}, value_at);
  return butterfly(warp, Math{}, of_lane, all_valid{}, hw::warp_size);
}

/// A run's total waits in shared memory as `stored`.
template <class Math>
struct piece_tree {
  using value = typename Math::value;
  using stored = value;

  static WF_INLINE stored store(const value& total) { return total; }

  static WF_INLINE value total_of(const lanes<>& warp, const stored* own) {
    return tree_of_piece<Math>(warp, [&](int i) { return own[i]; });
  }
};

/// Plain log-sums take the scale of the piece's top, and are then only added. That keeps their
/// bits for the reason that log_sum_math::tree_of_items gives.
template <>
struct piece_tree<logit_math<float, logit_extra::none>> {
  using math = log_sum_math<float>;
  using value = math::value;
  struct alignas(8) stored {
    float top, sum;
  };

  static WF_INLINE stored store(const value& total) { return {total.top, total.sum}; }

  static WF_INLINE value total_of(const lanes<>& warp, const stored* own) {
    float top = own[0].top;  // a NaN also shows in its run's sum
    WF_UNROLL
    for (int i = 1; i < piece_lane_values; ++i) top = hw::larger(top, own[i].top);
    WF_UNROLL
    for (int half = 1; half < hw::warp_size; half *= 2) {
      top = hw::larger(top, warp.from_across(top, half));
    }
    if (hw::holds_in_warp(!hw::is_less(hw::absolute(top), largest_quick_top))) {
      return tree_of_piece<math>(
          warp, [&](int i) { return value{own[i].top, own[i].sum, math::lift(own[i].top).field}; });
    }

    const doublings_of<float> of_top(top, 0);
    const float offset = hw::subtract(100.0F + real_format<float>::bias, of_top.count);
    const float floor = hw::subtract(top, math::reach);
    const float sum = tree_of_piece<plain_math<operation::sum, float>>(warp, [&](int i) {
      const doublings_of<float> of_run(hw::larger(own[i].top, floor), offset);
      return hw::multiply(own[i].sum, bit_cast<float>(of_run.field));
    });
    return {top, hw::multiply(sum, float{math::term_unit}), of_top.field};
  }
};

}  // namespace warpfold::detail
