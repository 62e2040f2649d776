// The counter of block totals in one thread's registers. Registers cannot be indexed at run time,
// so unlike the loops of counter.hpp, these go through every level and test its bit.
#pragma once

#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

/// For fewer than 2^Levels units. Unless it is Unrolled, it lies in local memory.
template <class Value, int Levels, bool Unrolled = true>
class register_counter {
 public:
  WF_INLINE uint32_t count() const { return count_; }

  /// Returns the block that now ends with that unit.
  template <class Math>
  WF_INLINE Value append(const Math& math, Value total) {
    const uint32_t merged = merged_levels(count_);
    WF_UNROLL_BY(unrolled)
    for (int level = 0; level < Levels; ++level) {
      if (level % 4 == 0 && (merged + 1) >> level == 0) break;
      total = combine_if((merged >> level & 1) != 0, math, of_level_[level], total, total);
      of_level_[level] = detail::choose((merged + 1) >> level == 1, total, of_level_[level]);
    }
    ++count_;
    return total;
  }

  /// As fold_prefix.
  template <class Math>
  WF_INLINE prefix<Value> prefix_after(const Math& math, prefix<Value> before) const {
    WF_UNROLL_BY(unrolled)
    for (int lowest = (Levels - 1) / 4 * 4; lowest >= 0; lowest -= 4) {
      if ((count_ >> lowest & 15) == 0) continue;
      WF_UNROLL_BY(unrolled)
      for (int level = lesser(lowest + 3, Levels - 1); level >= lowest; --level) {
        before = before.then(math, of_level_[level], (count_ >> level & 1) != 0);
      }
    }
    return before;
  }

  /// As add_blocks.
  template <class Math, int N>
  WF_INLINE void add_to(const Math& math, array<Value, N>& trees) const {
    WF_UNROLL_BY(unrolled)
    for (int level = 0; level < Levels; ++level) {
      if (level % 4 == 0 && count_ >> level == 0) break;
      if ((count_ >> level & 1) != 0) add_to_each(math, of_level_[level], trees);
    }
  }

  /// As fold_tree. It is blank if there are no units.
  template <class Math>
  WF_INLINE Value tree(const Math& math) const {
    prefix<Value> tail{blank<Value>(), true};
    WF_UNROLL_BY(unrolled)
    for (int level = 0; level < Levels; ++level) {
      if (level % 4 == 0 && count_ >> level == 0) break;
      const bool is_set = (count_ >> level & 1) != 0;
      tail = {combine_if(is_set && !tail.is_empty, math, of_level_[level], tail.folded,
                         detail::choose(is_set, of_level_[level], tail.folded)),
              tail.is_empty && !is_set};
    }
    return tail.folded;
  }

 private:
  static constexpr int unrolled = Unrolled ? Levels : 1;

  array<Value, Levels> of_level_ = blank<decltype(of_level_)>();
  uint32_t count_ = 0;
};

/// For register_counter, blocks that also keep the prefix before them. The prefix after the last
/// block then takes one addition, and not one for each level.
template <class Math>
struct with_prefix_before {
  struct value {
    typename Math::value before, total;
  };
  static constexpr bool is_plain = false;

  const Math& math;

  WF_INLINE value combine(const value& left, const value& right) const {
    return {left.before, math.combine(left.total, right.total)};
  }
};

// These two take a run of up to Count items, at least one, in a loop that is not unrolled. They are
// slower than tree_total and scan_between with a count, and compile in a fraction of their time.

template <int Count, class Math, class Item>
WF_INLINE typename Math::value total_by_items(const Math& math, int valid, Item& item) {
  if constexpr (grouping_is_hidden<Math>) {
    auto total = item(0);  // a running total saves the counter's registers
    WF_NO_UNROLL
    for (int i = 1; i < valid; ++i) total = math.combine(total, item(i));
    return total;
  } else {
    const with_prefix_before<Math> of_blocks{math};
    register_counter<typename with_prefix_before<Math>::value, log2_of(Count) + 1> blocks;
    WF_NO_UNROLL
    for (int i = 0; i < valid; ++i) {
      const auto x = item(i);
      blocks.append(of_blocks, {x, x});
    }
    return blocks.tree(of_blocks).total;
  }
}

template <int Count, bool Inclusive, class Math, class Value, class Item, class Write>
WF_INLINE Value scan_by_items(const Math& math, int valid, const end_prefixes<Value>& ends,
                              Item& item, Write write) {
  register_counter<typename with_prefix_before<Math>::value, log2_of(Count) + 1> blocks;
  Value latest = ends.before.folded;
  WF_NO_UNROLL
  for (int i = 0; i < valid; ++i) {
    typename with_prefix_before<Math>::value last{latest, item(i)};
    if (!grouping_is_hidden<Math>) last = blocks.append(with_prefix_before<Math>{math}, last);
    const bool is_first_block = grouping_is_hidden<Math> ? i == 0 : is_power_of_two(i + 1);
    const prefix<Value> before{last.before, ends.before.is_empty && is_first_block};
    const Value reached =
        detail::choose(i + 1 == Count, ends.after, before.then(math, last.total).folded);
    write(i, detail::choose(Inclusive, reached, latest));
    latest = reached;
  }
  return latest;
}

/// The same for scan_monotone. It returns the tree of the valid items.
template <int Count, bool Inclusive, class Math, class Item, class Write, class Earlier>
WF_INLINE typename Math::value scan_monotone_by_items(const Math& math, int valid,
                                                      bool is_bare_start, Item& item, Write write,
                                                      const Earlier& earlier) {
  using value = typename Math::value;
  register_counter<value, log2_of(Count) + 1> blocks;
  value tree = empty_tree<Math>(is_bare_start);
  WF_NO_UNROLL
  for (int i = 0; i < valid; ++i) {
    const value x = item(i);
    array<value, 1> through_item{{x}};
    blocks.add_to(math, through_item);
    blocks.append(math, x);
    write(i, after_earlier(earlier, detail::choose(Inclusive, through_item[0], tree)));
    tree = through_item[0];
  }
  return tree;
}

}  // namespace warpfold::detail
