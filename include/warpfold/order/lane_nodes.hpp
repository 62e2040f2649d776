// The order of a scan across lanes, with the fewest registers. It has two steps, lane_nodes and a
// fold of the nodes, and a kernel can wait for other blocks between them.
#pragma once

#include <warpfold/order/lanes.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

/// Gives lane i its node: the tree of the valid values in the largest aligned block of lanes that
/// ends at i. So the last lane gets the total, and every prefix is a fold of nodes (Fenwick's
/// tree). lane_scan takes fewer shuffles, but keeps five values a lane alive where this keeps
/// one. With a `width`, each aligned set of that many lanes works alone, and `lane` counts in it.
template <class Math, class Valid>
WF_INLINE typename Math::value lane_nodes(const Math& math, int lane, typename Math::value x,
                                          Valid valid_lanes, int width = hw::warp_size) {
  WF_UNROLL
  for (int half = 1; half < hw::warp_size; half *= 2) {
    if (half >= width) break;
    const auto left = lanes<>{lane}.from_below(x, half);
    const bool ends_block = ((lane + 1) & (2 * half - 1)) == 0;
    const bool has_right = has_item(valid_lanes, lane + 1 - half);
    x = combine_if(ends_block && has_right, math, left, x,
                   detail::choose(ends_block && !has_right, left, x));
  }
  return x;
}

/// `before`, then the first `count` lanes, from each lane's node. `count` is taken modulo 32.
template <class Math, class Value>
WF_INLINE prefix<Value> fold_lanes(const Math& math, const prefix<Value>& before, const Value& node,
                                   int count) {
  const auto block = [&](int level) {
    return lanes<>::from_lane(node, last_unit_of_block(count, level) & (hw::warp_size - 1));
  };
  return fold_prefix_unrolled<log2_of(hw::warp_size)>(math, before, block, count);
}

/// The prefixes at the ends of this lane's items, from each lane's node. `base` is the prefix
/// before the warp; but in the last lane it is the one after the warp, which a larger block may
/// make. Only a lane that `wants_after` adds anything.
template <class Math, class Value>
WF_INLINE end_prefixes<Value> ends_of_lane(const Math& math, int lane, const prefix<Value>& base,
                                           const Value& node, bool wants_after) {
  const Value after = fold_lanes(math, base, node, wants_after ? lane + 1 : 0).folded;
  const Value after_lane_below = lanes<>{lane}.from_below(after, 1);
  return {detail::choose(lane == 0, base, {after_lane_below, false}), after};
}

/// The prefix after each valid lane, from its node. Each lane adds its node to a lower lane's
/// prefix, which is cheaper than fold_lanes.
template <class Math, class Value, class Valid>
WF_INLINE Value lane_prefixes(const Math& math, int lane, const prefix<Value>& before,
                              const Value& node, Valid valid_lanes, int width) {
  const int block = has_item(valid_lanes, lane) ? (lane + 1) & ~lane : 0;
  const bool follows_before = block == lane + 1;
  Value after = before.then(for_prefixes(math), node, Math::is_plain || follows_before).folded;
  const int follows_lane = follows_before ? 0 : block;
  WF_UNROLL
  for (int distance = hw::warp_size / 4; distance > 0; distance /= 2) {
    if (4 * distance > width) continue;
    const Value below = lanes<>{lane}.from_below(after, distance);
    after = combine_if(follows_lane == distance, for_prefixes(math), below, node, after);
  }
  return after;
}

/// For a scan of float sums: the totals of the blocks of lanes before this one, from each lane's
/// node. Nodes under the segmented operator count up to the first that has a head.
template <class Math>
class earlier_lanes {
 public:
  using sum = typename Math::value;

  /// For a whole warp. With a `width`, `lane` still counts in the warp.
  template <class Node>
  WF_INLINE earlier_lanes(int lane, const Node& node, int width = hw::warp_size) : width_(width) {
    uint32_t heads = 0;
    if constexpr (is_since_head<Node>) heads = hw::ballot(hw::all_lanes, detail::has_head(node));
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      if (1 << level >= width) break;
      const int source = last_unit_of_block(lane, level) & (hw::warp_size - 1);
      const sum block = lanes<>{lane}.from_lower_half(sum_in(node), 1 << level);
      const bool is_wanted = (lane & 1 << level) != 0 && !has_head_;
      blocks_[level] = select_words(is_wanted, block, neutral<Math>());
      has_head_ = has_head_ || (is_wanted && (heads >> source & 1) != 0);
    }
  }

  WF_INLINE bool has_head() const { return has_head_; }

  template <int N>
  WF_INLINE void operator()(array<sum, N>& trees) const {
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      if (1 << level >= width_) break;
      add_to_each(Math{}, blocks_[level], trees);
    }
  }

 private:
  static constexpr int levels = log2_of(hw::warp_size);

  array<sum, levels> blocks_ = blank<decltype(blocks_)>();
  int width_;
  bool has_head_ = false;
};

}  // namespace warpfold::detail
