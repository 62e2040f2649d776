// A warp scan in two halves, for a kernel that waits between them with few registers to spare.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

/// Gives lane i its node: the tree of the valid values in the largest aligned block of lanes that
/// ends at i. So the last lane gets the total, and every prefix is a fold of nodes (Fenwick's
/// tree). A butterfly takes fewer shuffles, but keeps five values a lane alive where this keeps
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
WF_INLINE prefix<Value> fold_lanes(const Math& math, prefix<Value> before, const Value& node,
                                   int count) {
  WF_UNROLL
  for (int block = hw::warp_size / 2; block > 0; block /= 2) {
    const Value part = lanes<>::from_lane(node, ((count & -block) - 1) & (hw::warp_size - 1));
    before = before.then(math, part, (count & block) != 0);
  }
  return before;
}

/// The prefix after each valid lane, from its node. As cheap as lane_nodes, where fold_lanes has to
/// ask at each step whether the prefix is still empty.
template <class Math, class Value, class Valid>
WF_INLINE Value lane_prefixes(const Math& math, int lane, const prefix<Value>& before,
                              const Value& node, Valid valid_lanes, int width) {
  const int block = has_item(valid_lanes, lane) ? (lane + 1) & ~lane : 0;
  const bool follows_before = block == lane + 1;
  Value after = before.then(math, node, Math::is_plain || follows_before).folded;
  const int follows_lane = follows_before ? 0 : block;
  WF_UNROLL
  for (int distance = hw::warp_size / 4; distance > 0; distance /= 2) {
    if (4 * distance > width) continue;
    const Value below = lanes<>{lane}.from_below(after, distance);
    after = combine_if(follows_lane == distance, math, below, node, after);
  }
  return after;
}

}  // namespace warpfold::detail
