// The order of a scan across lanes, with the fewest shuffles.
#pragma once

#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/counter.hpp>
#include <warpfold/order/lanes.hpp>

namespace warpfold::detail {

/// The part of a scan that does not depend on what comes before the lanes, in one round of
/// shuffles.
///
/// At each level every lane fetches the total of the lower half of its block, from that half's last
/// lane. Those totals make up both the prefix before the lane and the one after it.
template <class Lanes, class Math, class Valid, bool = order_is_hidden<Math>>
class lane_scan {
 public:
  using value = typename Math::value;

  WF_INLINE lane_scan(const Lanes& scope, const Math& math, const value& x, Valid valid)
      : scope_(scope), math_(math), valid_(valid), node_(x) {
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      block_[level] = scope.from_lower_half(node_, 1 << level);
      // Only the last lane of a block needs the block's total. Elsewhere it may be garbage.
      const bool ends_block = (scope.rank + 1) % (2 << level) == 0;
      node_ = combine_if(Math::is_plain || (ends_block && is_valid()), math, block_[level], node_,
                         node_);
    }
  }

  WF_INLINE bool has_total() const { return scope_.rank + 1 == valid_lanes(); }

  /// The tree of the valid lanes, in the lane that has_total.
  WF_INLINE value total() const {
    value tree = node_;
    const int count = valid_lanes();
    WF_UNROLL
    for (int level = 0; level < levels; ++level) {
      const bool is_set = (count >> level & 1) != 0 && has_total();
      const bool is_first = count % (1 << level) == 0;
      tree = combine_if(is_set && !is_first, math_, block_[level], tree,
                        detail::choose(is_set, block_[level], tree));
    }
    return tree;
  }
  WF_INLINE value total_for_all() const {
    return scope_.from(total(), greater(valid_lanes() - 1, 0));
  }

  /// The prefix before this lane, if that is valid or the first past the valid ones.
  WF_INLINE prefix<value> before(const prefix<value>& start) const {
    return fold(start, block_[top], scope_.rank);
  }

  /// The prefix after this lane. The last lane's one block is the whole width, and stands in for
  /// the top level's.
  WF_INLINE value after(const prefix<value>& start) const {
    const int count = scope_.rank + 1;
    return fold(start, detail::choose(count == Lanes::static_size, node_, block_[top]), count)
        .folded;
  }
  /// The same in one addition, but right only in the last lane of the width.
  WF_INLINE value after_last(const prefix<value>& start) const {
    return start.then(math_, node_, is_valid()).folded;
  }

 private:
  static constexpr int levels = log2_of(Lanes::static_size);
  static constexpr int top = greater(levels - 1, 0);

  WF_INLINE int valid_lanes() const {
    return valid_or(guard_for<Math>(valid_),
                    Lanes::may_be_short ? scope_.count : Lanes::static_size);
  }
  WF_INLINE bool is_valid() const { return Math::is_plain || has_item(valid_, scope_.rank); }

  WF_INLINE prefix<value> fold(prefix<value> start, const value& top_block, int count) const {
    const bool is_wanted = Math::is_plain || has_item(valid_, count - 1);
    start = start.then(math_, top_block, count >> top != 0 && is_wanted);
    if (has_neutral<Math>) start.is_empty = false;
    return fold_prefix_unrolled<top>(math_, start, block_.at, is_wanted ? count : 0);
  }

  Lanes scope_;
  Math math_;
  Valid valid_;
  value node_;
  array<value, top + 1> block_ = blank<decltype(block_)>();
};

/// Where the order cannot show, each lane adds the lane 1, 2, 4... below, which takes half the
/// steps.
template <class Lanes, class Math, class Valid>
class lane_scan<Lanes, Math, Valid, true> {
 public:
  using value = typename Math::value;

  WF_INLINE lane_scan(const Lanes& scope, const Math& /*math*/, const value& x, Valid /*valid*/)
      : scope_(scope), through_own_(x) {
    WF_UNROLL
    for (int distance = 1; distance < Lanes::static_size; distance *= 2) {
      const value below = scope.from_below(through_own_, distance);
      const bool has_below = scope.rank >= distance;
      // The exclusive sum has a last addition of its own, so it need not wait for the inclusive.
      if constexpr (is_sum)
        below_own_ = joined(has_below, below, value(word(through_own_) - word(x)));
      through_own_ = joined(has_below, below, through_own_);
    }
  }

  WF_INLINE bool has_total() const { return scope_.rank == scope_.count - 1; }
  WF_INLINE value total() const { return through_own_; }
  WF_INLINE value total_for_all() const {
    return scope_.from(through_own_, Lanes::static_size - 1);
  }

  WF_INLINE prefix<value> before(const prefix<value>& start) const {
    if constexpr (is_sum) {
      return start.then(Math{}, below_own_);
    } else {
      return start.then(Math{}, scope_.from_below(through_own_, 1), scope_.rank != 0);
    }
  }
  WF_INLINE value after(const prefix<value>& start) const {
    return start.then(Math{}, through_own_).folded;
  }
  WF_INLINE value after_last(const prefix<value>& start) const { return after(start); }

 private:
  using word = wrapping<value>;
  static constexpr bool is_sum = is_operation<Math, operation::sum> && is_integer<value>;

  static WF_INLINE value joined(bool wanted, const value& below, const value& own) {
    if constexpr (is_sum && sizeof(value) == 4) {
      return value(hw::add_if(wanted, word(own), word(below)));
    } else {
      return combine_if(wanted, Math{}, below, own, own);
    }
  }

  Lanes scope_;
  value through_own_;
  value below_own_ = neutral<Math>();
};

template <class Lanes, class Math, class Value, class Valid>
WF_INLINE auto scan_lanes(const Lanes& scope, const Math& math, const Value& x, Valid valid) {
  return lane_scan<Lanes, Math, Valid>(scope, math, x, valid);
}

}  // namespace warpfold::detail
