// The order of a scan of float sums: each result is the tree of the items so far.
//
// So item i is joined by one aligned block for each set bit of i, the smallest first, and then by
// init (Sklansky's network). Nothing before an item can be added up in advance, as a prefix is.
// Instead each level of a kernel adds its own blocks to a thread's `trees`, one after another.
#pragma once

#include <warpfold/op/segmented.hpp>
#include <warpfold/order/counter.hpp>

namespace warpfold::detail {

template <class Math, class Value, int N>
WF_INLINE void add_to_each(const Math& math, const Value& total, array<Value, N>& trees) {
  WF_UNROLL
  for (int i = 0; i < N; ++i) trees[i] = math.combine(total, trees[i]);
}

/// With no branch, for lanes that differ.
template <class Math, class Value, int N>
WF_INLINE void add_to_each_if(bool wanted, const Math& math, const Value& total,
                              array<Value, N>& trees) {
  WF_UNROLL
  for (int i = 0; i < N; ++i) trees[i] = combine_if(wanted, math, total, trees[i], trees[i]);
}

/// As fold_tree, for several tails.
template <class Math, class Blocks, class Count, class Value, int N>
WF_INLINE void add_blocks(const Math& math, Blocks blocks, Count count, array<Value, N>& trees) {
  WF_NO_UNROLL
  for (; count != 0; count &= count - 1) {
    add_to_each(math, Value(block_at(blocks, lowest_bit_of(count))), trees);
  }
}

/// add_blocks from each unit's `node(index)`: the largest block that ends with it.
template <class Math, class Node, class Value, int N>
WF_INLINE void add_nodes(const Math& math, const Node& node, int count, array<Value, N>& trees) {
  WF_NO_UNROLL
  for (; count != 0; count &= count - 1) add_to_each(math, Value(block_at(node, count - 1)), trees);
}

/// add_blocks from the totals of the units themselves, of which there are fewer than Units.
template <int Units, int Size = 1, class Math, class Value, int N>
WF_INLINE void add_earlier_units(const Math& math, const Value* units, int count,
                                 array<Value, N>& trees) {
  if constexpr (Size < Units) {
    if ((count & Size) != 0) {
      const auto unit = [&](int index) { return units[(count & -(2 * Size)) + index]; };
      add_to_each(math, tree_total<Size>(math, all_valid{}, unit), trees);
    }
    add_earlier_units<Units, 2 * Size>(math, units, count, trees);
  }
}

/// Each value becomes the tree of the values up to and including it.
template <class Math, class Value, int N>
WF_INLINE void grow_trees(const Math& math, array<Value, N>& values) {
  constexpr int levels = log2_of(power_of_two_from(N));
  WF_UNROLL
  for (int level = 0; level < levels; ++level) {
    WF_UNROLL
    for (int i = 0; i < N; ++i) {
      if ((i >> level & 1) == 0) continue;
      values[i] = math.combine(values[last_unit_of_block(i, level)], values[i]);
    }
  }
}

/// The tree of no items, which changes no total. But at a bare start, the first position of a
/// sequence with no init, nothing is added to it, and it must be the identity.
template <class Math>
WF_INLINE typename Math::value empty_tree(bool is_bare_start) {
  return detail::choose(is_bare_start, Math::identity(), neutral<Math>());
}

/// Each tree moves up by one place, and so no longer includes the item there.
template <class Math, class Value, int N>
WF_INLINE void make_exclusive(array<Value, N>& trees, bool is_bare_start) {
  WF_UNROLL
  for (int i = N - 1; i > 0; --i) trees[i] = trees[i - 1];
  trees[0] = empty_tree<Math>(is_bare_start);
}

/// Has `earlier(sums)` add all that lies before a run. Under the segmented operator it gets plain
/// sums, and a tree that has a head of its own stays as it is.
template <class Earlier, class Value, int N>
WF_INLINE void add_earlier(const Earlier& earlier, array<Value, N>& trees) {
  earlier(trees);
}
template <class Earlier, class Value, class Heads, int N>
WF_INLINE void add_earlier(const Earlier& earlier, array<since_head<Value, Heads>, N>& trees) {
  auto sums = blank<array<Value, N>>();
  WF_UNROLL
  for (int i = 0; i < N; ++i) sums[i] = trees[i].folded;
  earlier(sums);
  WF_UNROLL
  for (int i = 0; i < N; ++i) {
    trees[i].folded = detail::choose(has_head(trees[i]), trees[i].folded, sums[i]);
  }
}

template <class Earlier, class Value>
WF_INLINE Value after_earlier(const Earlier& earlier, const Value& tree) {
  array<Value, 1> trees{{tree}};
  add_earlier(earlier, trees);
  return trees[0];
}

struct nothing_earlier {
  template <class Trees>
  WF_INLINE void operator()(Trees& /*trees*/) const {}
};

/// How many trees a GPU's thread keeps at once. More would spill, and with fewer the fetching of
/// each total costs too much beside its additions.
template <class Math>
inline constexpr int trees_at_once = 64 / int{greater(sizeof(typename Math::value), size_t{4})};

/// A kernel with 64 registers a thread has room for twice as many, which pays in a long run.
template <class Math, int RunItems>
inline constexpr int more_trees_at_once =
    clamped(RunItems / 2, trees_at_once<Math>, 2 * trees_at_once<Math>);

/// Calls `write(i, result)` for each valid item of a run, after it has read the whole step that
/// has item i. If all are valid, it returns their tree. Unless it Unrolls, the steps are a loop,
/// which takes fewer registers but needs cursors that keep nothing from one step to the next.
template <int Count, bool Inclusive, int Step, bool Unrolls, class Math, class Valid, class Item,
          class Write, class Earlier>
WF_INLINE typename Math::value scan_monotone(const Math& math, Valid valid, bool is_bare_start,
                                             Item& item, Write write, const Earlier& earlier) {
  using value = typename Math::value;
  constexpr int size = clamped(Step, 1, Count);
  constexpr int steps = Count / size;
  constexpr int levels = log2_of(steps);
  [[maybe_unused]] constexpr int unrolled = Unrolls ? steps : 1;
  auto blocks = blank<array<value, levels + 1>>();  // of the steps so far, by level
  WF_UNROLL_BY(unrolled)
  for (unsigned step = 0; step < unsigned{steps}; ++step) {
    const int first = int(step % steps * size);
    if (!has_item(valid, first)) break;
    auto trees = blank<array<value, size>>();
    WF_UNROLL
    for (int i = 0; i < size; ++i) {
      if (has_item(valid, first + i)) trees[i] = item(first + i);
    }
    grow_trees(math, trees);
    value total = trees[size - 1];
    if constexpr (!Inclusive) make_exclusive<Math>(trees, step == 0 && is_bare_start);
    // A level that this step lacks is written again until the step that completes its block.
    WF_UNROLL
    for (int level = 0; level <= levels; ++level) {
      if (level < levels && (step >> level & 1) != 0) {
        add_to_each(math, blocks[level], trees);
        total = math.combine(blocks[level], total);
      } else {
        blocks[level] = total;
      }
    }
    add_earlier(earlier, trees);
    WF_UNROLL
    for (int i = 0; i < size; ++i) {
      if (has_item(valid, first + i)) write(first + i, trees[i]);
    }
  }
  return blocks[levels];
}

}  // namespace warpfold::detail
