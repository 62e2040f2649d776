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

template <class Value, int Warps>
struct warp_nodes_scratch {
  alignas(hw::chunk_bytes) Value total_of[Warps];
  Value node_of[Warps];  ///< the largest aligned block of warps that ends with each
};

/// For the first warp.
template <class Scope, class Math, class Value, int Warps>
WF_INLINE void leave_warp_nodes(const Scope& scope, const Math& math,
                                warp_nodes_scratch<Value, Warps>& scratch) {
  const auto warp = scope.own_warp();
  const bool has_warp = warp.rank < scope.warp_count();
  Value node = neutral<Math>();
  if (has_warp) node = scratch.total_of[warp.rank];
  WF_UNROLL
  for (int half = 1; half < Warps; half *= 2) {
    const Value block = warp.from_lower_half(node, half);
    node = combine_if((warp.rank + 1) % (2 * half) == 0, math, block, node, node);
  }
  if (has_warp) scratch.node_of[warp.rank] = node;
}

template <bool WantsTree, class Scope, class Math, class Value, int K>
WF_INLINE Value add_earlier_warps(const Scope& scope, const Math& math, const Value& x,
                                  array<Value, K>& trees) {
  auto& scratch = scope.template shared<warp_nodes_scratch<Value, Scope::max_warps>>();
  const auto warp = scope.own_warp();
  const Value through_own = add_earlier_lanes(warp, math, x, trees);
  if (warp.rank + 1 == warp.count) scratch.total_of[scope.warp()] = through_own;
  scope.sync();
  if constexpr (Scope::max_warps <= few_warps) {
    // Each thread adds up so few totals itself, sooner than it could be told them.
    constexpr int width = power_of_two_from(Scope::max_warps);
    add_earlier_units<width>(math, scratch.total_of, scope.warp(), trees);
    const auto total_of = [&](int index) { return scratch.total_of[index]; };
    const Value tree = WantsTree ? tree_total<width>(math, scope.warp_count(), total_of) : x;
    scope.sync();
    return tree;
  } else {
    if (scope.warp() == 0) leave_warp_nodes(scope, math, scratch);
    scope.sync();
    constexpr int levels = log2_of(power_of_two_from(Scope::max_warps));
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      if ((scope.warp() >> level & 1) == 0) continue;
      add_to_each(math, blocks_among(scratch.node_of, scope.warp())(level), trees);
    }
    const int all = WantsTree ? scope.warp_count() : 0;
    return fold_tree(math, blocks_among(scratch.node_of, all), all, neutral<Math>());
  }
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
