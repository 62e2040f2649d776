// The counter of block totals in one thread's registers. Registers cannot be indexed at run time,
// so unlike the loops of counter.hpp, these go through every level and test its bit.
#pragma once

#include <warpfold/order/counter.hpp>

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

/// Takes up to Count items one at a time, in a loop that is not unrolled. It is slower than
/// tree_total and tree_scan with a count of valid items, and compiles in a fraction of their time.
template <class Math, int Count>
class tree_by_items {
 public:
  using value = typename Math::value;

  WF_INLINE void append(const Math& math, const value& item) { scan(math, item, item, false); }

  /// Appends the item, and returns the prefix after it. `latest` is the prefix before it.
  WF_INLINE value scan(const Math& math, value item, value latest, bool starts_empty) {
    const block last = blocks_.append(block_math{math}, {latest, item});
    const bool is_first = is_power_of_two(int(blocks_.count()));
    return prefix<value>{last.before, starts_empty && is_first}.then(math, last.total).folded;
  }

  /// There is at least one item.
  WF_INLINE value total(const Math& math) const { return blocks_.tree(block_math{math}).total; }

 private:
  /// With the prefix before each block, the next prefix takes one addition and not one a level.
  struct block {
    value before, total;
  };
  struct block_math {
    static constexpr bool is_plain = false;
    const Math& math;

    WF_INLINE block combine(const block& left, const block& right) const {
      return {left.before, math.combine(left.total, right.total)};
    }
  };

  register_counter<block, log2_of(Count) + 1> blocks_;
};

}  // namespace warpfold::detail
