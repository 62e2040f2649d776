// The order inside one thread, taken one item at a time.
#pragma once

#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

/// For up to Count items, in a loop that is not unrolled. It is slower than tree_total and
/// tree_scan with a count of valid items, and compiles in a fraction of their time.
template <class Math, int Count>
class tree_by_items {
 public:
  using value = typename Math::value;

  WF_INLINE void append(const Math& math, value item) {
    value unused = item;
    merge(math, item, unused);
  }

  /// Appends it, and returns the prefix after it. `latest` is the prefix before it, and the one
  /// before the first item may be empty.
  WF_INLINE value scan(const Math& math, value item, value latest, bool starts_empty) {
    merge(math, item, latest);
    return prefix<value>{latest, starts_empty && is_power_of_two(items_)}.then(math, item).folded;
  }

  /// There is at least one item.
  WF_INLINE value total(const Math& math) const {
    value tree = totals_[0];
    WF_UNROLL
    for (int level = 1; level < levels; ++level) {
      if ((items_ >> level & 1) == 0) continue;
      const bool is_first = (items_ & ((1 << level) - 1)) == 0;
      tree = combine_if(!is_first, math, totals_[level], tree, totals_[level]);
    }
    return tree;
  }

 private:
  static constexpr int levels = log2_of(Count) + 1;

  /// Blocks merge as the bits of a counter carry. Leaves the last block, and the prefix before it.
  WF_INLINE void merge(const Math& math, value& block, value& before) {
    const int merged = items_ & ~(items_ + 1);
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      if ((merged >> level & 1) != 0) {
        block = math.combine(totals_[level], block);
        before = before_[level];
      }
      const bool rests_here = merged + 1 == 1 << level;
      totals_[level] = detail::choose(rests_here, block, totals_[level]);
      before_[level] = detail::choose(rests_here, before, before_[level]);
    }
    ++items_;
  }

  array<value, levels> totals_ = blank<array<value, levels>>();
  array<value, levels> before_ = totals_;
  int items_ = 0;
};

}  // namespace warpfold::detail
