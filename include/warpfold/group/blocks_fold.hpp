// Reductions and scans across a cluster or a grid. Each block totals its own threads and shares
// that, and then works out for itself what it needs from all the totals.
#pragma once

#include <warpfold/group/blocks.hpp>
#include <warpfold/group/range.hpp>
#include <warpfold/group/warps_scan.hpp>

namespace warpfold::detail {

template <class Value, class Read>
WF_INLINE auto totals_from(const Read& read) {
  return [&read](int64_t block) { return detail::bit_cast<Value>(*read(int(block))); };
}

/// The tree of the first `valid` of Run adjacent slots. They are read together, garbage and all.
template <int Run, class Math, class Slot>
WF_INLINE auto total_of_slots(const Math& math, const Slot* first, int valid) {
  using run = array<typename Math::value, Run>;
  hw::storage_of<run> words;
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i)
    hw::load(words[i], &reinterpret_cast<const hw::storage_of<run>*>(first)->at[i]);
  auto totals = detail::bit_cast<run>(words);
  WF_UNROLL
  for (int i = 1; i < Run; ++i)
    totals[i] = select_words(i < valid, totals[i], padded<Math>(totals[0], false));
  return tree_of_array(math, totals, guard_for<Math>(valid));
}

constexpr int few_warps = 8;

template <class Value>
struct few_totals_scratch {
  alignas(hw::chunk_bytes) array<Value, few_warps> of_warp;
};

/// The tree of `count` blocks' totals, which a few whole warps can read at once. The whole grid
/// waits for this, so every thread adds the warps' totals itself, which is quicker than raking but
/// more work. It needs no second barrier, since the next call comes after another `share`.
template <int Run, class Math, class Read>
WF_INLINE auto tree_of_few_blocks(const whole_block& own, const Math& math, int count,
                                  const Read& read) {
  using value = typename Math::value;
  auto& scratch = own.shared<few_totals_scratch<value>>();
  const int warps = covering(count, hw::warp_size * Run);
  const int first = own.rank * Run;
  const int in_warp = count - own.warp() * hw::warp_size * Run;
  constexpr bool is_padded = has_neutral<Math> && is_rakeable<value>;
  value total = padded<Math>(blank<value>(), false);
  if (is_padded && own.rank >= warps && own.rank < few_warps) scratch.of_warp[own.rank] = total;
  if (hw::holds_in_warp(in_warp > 0)) {
    if (first < count) total = total_of_slots<Run>(math, read(first), count - first);
    total = reduce_members(lanes<>{own.lane()}, math, total, covering(in_warp, Run));
    if (own.lane() == 0) scratch.of_warp[own.warp()] = total;
  }
  own.sync();
  if constexpr (is_padded) {
    return tree_of_array(math, load_whole(scratch.of_warp), all_valid{});
  } else {
    const auto of_warp = [&](int warp) { return scratch.of_warp[warp]; };
    return count == 0 ? total : tree_total<few_warps>(math, warps, of_warp);
  }
}

/// A whole block makes the tree of the first `count` blocks' totals. Each thread takes a run of
/// them, so one warp is enough for a block on each multiprocessor, and only small blocks need
/// several steps.
template <class Link, class Math, class Read>
WF_INLINE auto tree_of_blocks(const whole_block& own, const Math& math, int count,
                              const Read& read) {
  using value = typename Math::value;
  constexpr int run = Link::slots_are_adjacent ? items_a_step<value>(hw::warp_size) : 1;
  const int readers = lesser(whole_block::size() & -hw::warp_size, few_warps * hw::warp_size);
  if (readers != 0 && count <= run * readers)
    return tree_of_few_blocks<run>(own, math, count, read);
  const int step_items = run << hw::highest_bit(whole_block::size());
  levels_in_memory<value> levels{own.shared<levels_scratch<value>>().of_level};
  WF_NO_UNROLL
  for (int step = 0;; ++step) {
    const int items = lesser(count - step * step_items, step_items);
    const int mine = valid_within(items, own.rank * run, run);
    value total = padded<Math>(blank<value>(), false);
    if (mine != 0)
      total = total_of_slots<run>(math, read(step * step_items + own.rank * run), mine);
    total = reduce_members(own, math, total, covering(items, run));
    if (count <= step_items) return total;
    const bool is_last = count <= (step + 1) * step_items;
    if (own.rank == 0) total = merge_step(math, levels, uint32_t(step), is_last, total);
    if (is_last) return broadcast_from(own, total, 0);
  }
}

/// The tree of the totals that the first threads of the first `valid_blocks` blocks hold.
template <bool LeaderOnly, class Link, class Math, class Value>
WF_INLINE Value reduce_block_totals(const blocks<Link>& scope, const Math& math, const Value& total,
                                    int valid_blocks) {
  return scope.link.share(scope.own, total, [&](reader_of<Link, Value> read) {
    if (LeaderOnly && Link::block() != 0) return total;
    return tree_of_blocks<Link>(scope.own, math, valid_blocks, read);
  });
}

template <class Link, class Valid>
WF_INLINE auto valid_in_block(const blocks<Link>& /*scope*/, Valid valid) {
  return valid_within(valid, Link::block() * whole_block::size(), whole_block::size());
}

template <class Link, class Valid>
WF_INLINE int valid_blocks(const blocks<Link>& /*scope*/, Valid valid) {
  return valid_or(valid_runs(valid, whole_block::size()), Link::blocks());
}

/// The block's total, in its first thread, which must `share` it next. Where one warp rakes, the
/// barrier in `share` stands in for the reduction's second.
template <class Math, class Value, class Valid>
WF_INLINE Value total_to_share(const whole_block& own, const Math& math, const Value& x,
                               Valid valid) {
  if constexpr (is_rakeable<Value>) {
    const int count = valid_members(own, valid);
    const rakers<whole_block> rake(own);
    rake.deposit_unpadded(x);
    own.sync();
    const Value total = rake.is_raking() ? rake.total_of_warp(math, count) : x;
    if (rakers<whole_block>::is_one_warp()) return total;
    auto& parts = own.shared<raked_total_scratch<Value>>().parts;
    if (rake.is_raking() && own.lane() == 0) parts[own.warp()] = total;
    own.sync();
    return tree_of_array(math, load_whole(parts), covering(count, members_a_raking_warp));
  } else {
    return reduce_members<true>(own, math, x, valid);
  }
}

template <bool LeaderOnly = false, class Link, class Math, class Value, class Valid>
WF_INLINE Value reduce_members(const blocks<Link>& scope, const Math& math, const Value& x,
                               Valid valid) {
  const Value total = total_to_share(scope.own, math, x, valid_in_block(scope, valid));
  return reduce_block_totals<LeaderOnly>(scope, math, total, valid_blocks(scope, valid));
}

template <bool LeaderOnly = false, class Link, class Math, class Item>
WF_INLINE auto reduce_range(const blocks<Link>& scope, const Math& math, int64_t first,
                            int64_t count, Item& item) {
  const equal_shares shares(count, Link::blocks(), 8 * hw::warp_size);
  auto total = blank<typename Math::value>();
  if (Link::block() < shares.count) {
    const int64_t skipped = Link::block() * shares.items;
    total = reduce_range<true>(scope.own, math, first + skipped,
                               lesser(shares.items, count - skipped), item);
  } else {
    scope.own.sync();
  }
  return reduce_block_totals<LeaderOnly>(scope, math, total, shares.count);
}

template <class Value>
struct ranges_scratch {
  array<Value, 32> totals;
};

/// A whole block calls this after a barrier. Its warps take the set bits of `jobs` in turn, and
/// `total_of(bit)` gives a warp's first lane that one's total. They stay in shared memory until the
/// next barrier.
template <class Value, class Total>
WF_INLINE const array<Value, 32>& totals_by_warps(const whole_block& own, uint32_t jobs,
                                                  Total total_of) {
  auto& scratch = own.shared<ranges_scratch<Value>>();
  WF_NO_UNROLL
  for (int warp = 0; jobs != 0; jobs &= jobs - 1) {
    if (warp == own.warp()) {
      const Value total = total_of(hw::lowest_bit(jobs));
      if (own.lane() == 0) scratch.totals[hw::lowest_bit(jobs)] = total;
    }
    if (++warp == working_warps(own)) warp = 0;
  }
  own.sync();
  return scratch.totals;
}

/// A whole block totals the aligned ranges of blocks that the set bits of `levels` name. Each is
/// the lower half of the range on the next level that `block` lies in.
template <class Value, class Math, class Total>
WF_INLINE const array<Value, 32>& parts_of_block(const whole_block& own, const Math& math,
                                                 uint32_t block, uint32_t levels, Total& total_of) {
  return totals_by_warps<Value>(own, levels, [&](int bit) {
    return range_by_warp(own, math, block >> bit >> 1 << 1 << bit, int64_t{1} << bit, total_of);
  });
}

/// A whole block finds the prefixes before and after itself.
template <class Math, class Value, class Total>
WF_INLINE member_edges<Value> edges_of_block(const whole_block& own, const Math& math,
                                             uint32_t block, Total& total_of,
                                             const prefix<Value>& start) {
  const auto& part = parts_of_block<Value>(own, math, block, block | (block + 1), total_of);
  return {fold_prefix(math, start, part.at, block),
          fold_prefix(math, start, part.at, block + 1).folded, start.folded};
}

template <class Wanted, class Link, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_members(const blocks<Link>& scope, const Math& math,
                                           const Value& x, Valid valid,
                                           const prefix<Value>& start) {
  const auto in_block = valid_in_block(scope, valid);
  const Value total = total_to_share(scope.own, math, x, in_block);
  const member_edges<Value> of_block =
      scope.link.share(scope.own, total, [&](reader_of<Link, Value> read) {
        auto total_of = totals_from<Value>(read);
        member_edges<Value> edges{start, x, x};
        if (has_item(in_block, 0))
          edges = edges_of_block(scope.own, math, Link::block(), total_of, start);
        if (Wanted::tree)
          edges.tree = tree_of_blocks<Link>(scope.own, math, valid_blocks(scope, valid), read);
        return edges;
      });
  auto edges = scan_members<wanted_edges<Wanted::before, Wanted::after, false>>(
      scope.own, math, x, in_block, of_block.before);
  if (scope.own.rank == whole_block::size() - 1) edges.after = of_block.after;
  edges.tree = of_block.tree;
  return edges;
}

/// The N results are the first entries of an array that stays in shared memory until the next
/// barrier.
template <class Link, class Math, class Value, int N>
WF_INLINE const array<Value, 32>& reduce_batch(const blocks<Link>& scope, const Math& math,
                                               const array<Value, N>& values) {
  return *scope.link.share(
      scope.own, reduce_batch(scope.own, math, values), [&](reader_of<Link, array<Value, N>> read) {
        return &totals_by_warps<Value>(scope.own, hw::all_lanes >> (32 - N), [&](int which) {
          auto total_of = [&](int64_t block) {
            return detail::bit_cast<Value>(
                reinterpret_cast<const hw::storage_of<Value>*>(read(int(block)))[which]);
          };
          return range_by_warp(scope.own, math, 0, Link::blocks(), total_of);
        });
      });
}

}  // namespace warpfold::detail
