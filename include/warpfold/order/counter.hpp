// The order over the totals of aligned blocks.
//
// An aligned block of level k has 2^k units, and starts at a multiple of that. A unit is whatever
// the caller counts: items, lanes, tiles. The first `count` units split into one such block for
// each set bit of `count`, and every prefix or tree of them is a fold of those blocks' totals. One
// more unit merges blocks as adding 1 to a binary counter carries bits.
//
// `blocks` gives the totals by level. It is a pointer to them, or a function of the level.
#pragma once

#include <warpfold/op/math_traits.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

/// Of a positive count of 32 or 64 bits.
template <class Count>
WF_INLINE int lowest_bit_of(Count count) {
  const auto low = uint32_t(count);
  if (sizeof(Count) == 4 || low != 0) return hw::lowest_bit(low);
  return 32 + hw::lowest_bit(uint32_t(int64_t(count) >> 32));
}

template <class Count>
WF_INLINE int highest_bit_of(Count count) {
  const auto high = uint32_t(int64_t(count) >> 32);
  if (sizeof(Count) == 4 || high == 0) return hw::highest_bit(uint32_t(count));
  return 32 + hw::highest_bit(high);
}

/// The last unit of the block that `count` has on that level.
WF_INLINE int last_unit_of_block(int count, int level) { return (count & -(1 << level)) - 1; }

/// The blocks of `count` units, from each unit's node: the largest block that ends with it.
template <class Value>
WF_INLINE auto blocks_among(const Value* nodes, int count) {
  return [nodes, count](int level) { return nodes[last_unit_of_block(count, level)]; };
}

template <class Blocks>
WF_INLINE decltype(auto) block_at(const Blocks& blocks, int level) {
  if constexpr (stl::is_pointer_v<Blocks>) {
    return blocks[level];
  } else {
    return blocks(level);
  }
}

/// The prefix after `count` units: `before`, then their blocks, the largest first.
template <class Math, class Value, class Blocks, class Count>
WF_INLINE prefix<Value> fold_prefix(const Math& math, prefix<Value> before, Blocks blocks,
                                    Count count) {
  // A GPU would take two instructions for each step on 64 bits.
  if constexpr (sizeof(Count) == 8) {
    const auto upper = [&](int level) { return block_at(blocks, 32 + level); };
    before = fold_prefix(math, before, upper, uint32_t(count >> 32));
  }
  WF_NO_UNROLL
  for (auto left = uint32_t(count); left != 0;) {
    const int level = hw::highest_bit(left);
    before = before.then(math, block_at(blocks, level));
    left ^= 1U << level;
  }
  return before;
}

/// fold_prefix of the lowest Levels, with no loop. It asks `blocks` for every one of them, so that
/// may shuffle or index registers.
template <int Levels, class Math, class Value, class Blocks>
WF_INLINE prefix<Value> fold_prefix_unrolled(const Math& math, prefix<Value> before, Blocks blocks,
                                             int count) {
  WF_UNROLL
  for (int level = Levels - 1; level >= 0; --level) {
    before = before.then(math, block_at(blocks, level), (count >> level & 1) != 0);
  }
  return before;
}

/// fold_prefix from the totals of the units themselves, of which there are fewer than 2 * Largest.
template <int Largest, class Math, class Value>
WF_INLINE prefix<Value> fold_prefix_of_units(const Math& math, prefix<Value> before,
                                             const Value* units, int count) {
  const bool wanted = (count & Largest) != 0;
  if (Math::is_plain || wanted) {
    const auto unit = [&](int index) { return units[(count & -(2 * Largest)) + index]; };
    before = before.then(math, tree_total<Largest>(math, all_valid{}, unit), wanted);
  }
  if constexpr (Largest > 1) before = fold_prefix_of_units<Largest / 2>(math, before, units, count);
  return before;
}

/// The tree of `count` units and a `tail` that is no longer than their smallest block. It adds the
/// blocks to the tail, the smallest first.
template <class Math, class Value, class Blocks, class Count>
WF_INLINE Value fold_tree(const Math& math, Blocks blocks, Count count, Value tail) {
  WF_NO_UNROLL
  for (; count != 0; count &= count - 1) {
    tail = math.combine(block_at(blocks, lowest_bit_of(count)), tail);
  }
  return tail;
}

/// The tree of from 1 to 2 * Largest - 1 units, with no loop. `units` gives the tree of Size of
/// them, by total_of_block<Size>(math, first).
template <int Largest, class Math, class Units>
WF_INLINE typename Math::value fold_tree_unrolled(const Math& math, int count, const Units& units) {
  auto tree = blank<typename Math::value>();
  const bool has_smaller = (count & (Largest - 1)) != 0;
  if constexpr (Largest > 1) {
    if (has_smaller) tree = fold_tree_unrolled<Largest / 2>(math, count, units);
  }
  if ((count & Largest) == 0) return tree;
  const auto total = units.template total_of_block<Largest>(math, count & -(2 * Largest));
  return combine_if(has_smaller, math, total, tree, total);
}

/// The reduction of `count` units: `init`, then their tree.
template <class Math, class Value, class Blocks, class Count>
WF_INLINE prefix<Value> fold_reduction(const Math& math, const prefix<Value>& init, Blocks blocks,
                                       Count count) {
  if (count == 0) return init;
  const Value smallest = block_at(blocks, lowest_bit_of(count));
  return init.then(math, fold_tree(math, blocks, count & (count - 1), smallest));
}

/// What a scan has reached after `count` units.
template <class Math, class Value, class Blocks, class Count>
WF_INLINE prefix<Value> fold_as_scan(const Math& math, const prefix<Value>& init, Blocks blocks,
                                     Count count) {
  if constexpr (is_monotone<Math>) {
    return fold_reduction(math, init, blocks, count);
  } else {
    return fold_prefix(math, init, blocks, count);
  }
}

/// The levels whose blocks merge with the unit that follows `count` others.
template <class Count>
WF_INLINE Count merged_levels(Count count) {
  return count & ~(count + 1);
}

/// Counts in the `total` of unit `step`. After the last unit, returns the tree of them all.
/// `levels` keeps the blocks meanwhile, with get(level) and set(level, total).
template <class Math, class Levels, class Count, class Value>
WF_INLINE Value merge_step(const Math& math, Levels& levels, Count step, bool is_last,
                           Value total) {
  const auto kept = [&](int level) { return levels.get(level); };
  total = fold_tree(math, kept, is_last ? step : merged_levels(step), total);
  if (!is_last) levels.set(lowest_bit_of(step + 1), total);
  return total;
}

template <class Value>
struct levels_in_memory {
  Value* of_level;

  WF_INLINE Value get(int level) const { return of_level[level]; }
  WF_INLINE void set(int level, const Value& total) const { of_level[level] = total; }
};

}  // namespace warpfold::detail
