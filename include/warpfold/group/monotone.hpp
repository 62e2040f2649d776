// A group's scan of float sums, in the order of order/monotone.hpp.
//
// add_earlier_members adds to a member's `trees` the totals of the members before it. `x` is the
// member's own total, padded. If WantsTree, it returns the tree of all the members.
#pragma once

#include <warpfold/group/blocks_fold.hpp>

namespace warpfold::detail {

/// Returns the tree of the lanes up to and including this one.
template <class Lanes, class Math, class Value, int K>
WF_INLINE Value add_earlier_lanes(const Lanes& scope, const Math& math, const Value& x,
                                  array<Value, K>& trees) {
  array<Value, 1> through_own{{x}};
  WF_UNROLL
  for (int half = 1; half < Lanes::static_size; half *= 2) {
    const Value block = scope.from_lower_half(through_own[0], half);
    add_to_each_if((scope.rank & half) != 0, math, block, through_own);
    add_to_each_if((scope.rank & half) != 0, math, block, trees);
  }
  return through_own[0];
}

template <bool Inclusive, bool WantsTree, int Width, class Math, class Value, int K>
WF_INLINE Value add_earlier_members(const lanes<Width>& scope, const Math& math, const Value& x,
                                    array<Value, K>& trees) {
  const Value through_own = add_earlier_lanes(scope, math, x, trees);
  return WantsTree ? scope.from(through_own, Width - 1) : x;
}

template <class Value, int MaxWarps>
struct warp_blocks_scratch {
  static constexpr int warps = greater(power_of_two_from(MaxWarps), 2);
  static constexpr int levels = log2_of(warps);
  /// The totals of the blocks of 1, 2, 4 and so on warps before a warp, or else neutral.
  struct alignas(hw::chunk_bytes) blocks {
    array<Value, levels> of_level;
  };

  alignas(hw::chunk_bytes) Value total_of[warps];
  blocks before[warps];
  Value tree;
};

/// Fills in the blocks before a warp, from that Level on, as far as `warp_count` needs them.
template <int Level = 0, class Math, class Value, int Levels>
WF_INLINE void list_blocks(const Math& math, const Value* total_of, int warp, int warp_count,
                           array<Value, Levels>& blocks) {
  constexpr int size = 1 << Level;
  if (size >= few_warps && size >= warp_count) return;
  const auto total = [&](int index) { return total_of[index]; };
  const int first = Level + 1 == Levels ? 0 : warp & -2 * size;
  blocks[Level] = detail::choose((warp & size) != 0,
                                 tree_total<size>(math, all_valid{}, total, first), blocks[Level]);
  if constexpr (Level + 1 < Levels)
    list_blocks<Level + 1>(math, total_of, warp, warp_count, blocks);
}

/// A lane of the first warp lists the blocks before each warp, so that members work out no address.
template <bool WantsTree, class Scope, class Math, class Value, int K>
WF_INLINE Value add_earlier_warps(const Scope& scope, const Math& math, const Value& x,
                                  array<Value, K>& trees) {
  using scratch_type = warp_blocks_scratch<Value, Scope::max_warps>;
  constexpr int levels = scratch_type::levels;
  auto& scratch = scope.template shared<scratch_type>();
  const auto lanes_of_warp = scope.own_warp();
  const Value through_own = add_earlier_lanes(lanes_of_warp, math, x, trees);
  if (lanes_of_warp.rank + 1 == lanes_of_warp.count) scratch.total_of[scope.warp()] = through_own;
  scope.sync();
  if (const int warp = scope.rank; warp < scope.warp_count()) {
    auto blocks = blank<typename scratch_type::blocks>();
    WF_UNROLL
    for (Value& block : blocks.of_level) block = neutral<Math>();
    list_blocks(math, scratch.total_of, warp, scope.warp_count(), blocks.of_level);
    store_whole(scratch.before[warp], blocks);
    if (WantsTree && warp + 1 == scope.warp_count()) {
      Value tree = scratch.total_of[warp];
      WF_UNROLL
      for (const Value& block : blocks.of_level) tree = math.combine(block, tree);
      scratch.tree = tree;
    }
  }
  scope.sync();
  const auto blocks = load_whole(scratch.before[scope.warp()]);
  WF_UNROLL
  for (int level = 0; level < levels; ++level) {
    if (1 << level >= few_warps && 1 << level >= scope.warp_count()) break;
    // A branch costs more than adding the neutral value to a few trees.
    if (K >= 8 && (scope.warp() >> level & 1) == 0) continue;
    add_to_each(math, blocks.of_level[level], trees);
  }
  return WantsTree ? scratch.tree : x;
}

/// Gives each member its tree, if it has one item. Only the rakers add and shuffle.
template <bool Inclusive, bool WantsTree, class Scope, class Math, class Value>
WF_INLINE Value rake_trees(const Scope& scope, const Math& math, const Value& x, Value& tree) {
  const auto scan_runs = [&](array<Value, rake_items>& run) {
    grow_trees(math, run);
    return add_earlier_lanes(scope.own_warp(), math, Value(run[rake_items - 1]), run);
  };
  // Exclusive runs would be one more tree for each raker, and too many registers.
  const raked_folds<true, WantsTree, Scope, Math> trees(scope, math, x, scan_runs);
  const int last = scope.rank - int{!Inclusive};
  tree = select_words(!Inclusive && last < 0, tree, trees.of(Inclusive ? last : greater(last, 0)));
  return WantsTree ? trees.total() : x;
}

template <bool Inclusive, bool WantsTree, int Threads, int BlockThreads, class Math, class Value,
          int K>
WF_INLINE Value add_earlier_members(const warps<Threads, BlockThreads>& scope, const Math& math,
                                    const Value& x, array<Value, K>& trees) {
  if constexpr (K == 1 && is_rakeable<Value>) {
    return rake_trees<Inclusive, WantsTree>(scope, math, x, trees[0]);
  } else {
    return add_earlier_warps<WantsTree>(scope, math, x, trees);
  }
}

template <bool Inclusive, bool WantsTree, class Link, class Math, class Value, int K>
WF_INLINE Value add_earlier_members(const blocks<Link>& scope, const Math& math, const Value& x,
                                    array<Value, K>& trees) {
  const Value total = add_earlier_members<Inclusive, true>(scope.own, math, x, trees);
  return scope.link.share(scope.own, total, [&](reader_of<Link, Value> read) {
    auto total_of = totals_from<Value>(read);
    const auto block = uint32_t(Link::block());
    add_blocks(math, parts_of_block<Value>(scope.own, math, block, block, total_of).at, block,
               trees);
    return WantsTree ? tree_of_blocks<Link>(scope.own, math, Link::blocks(), read) : x;
  });
}

}  // namespace warpfold::detail
