// The tree of any number of items, by a warp, a row or a block. `item(index)` gives a value.
#pragma once

#include <warpfold/group/warps_reduce.hpp>

namespace warpfold::detail {

constexpr int range_levels = 32;

/// How many items a lane takes in one step. Neighbouring lanes take neighbouring items, so that
/// accesses coalesce.
template <class Value>
WF_HOST_DEVICE constexpr int items_a_step(int width) {
  return lesser(width, sizeof(Value) <= 8 ? 8 : sizeof(Value) <= 32 ? 2 : 1);
}

/// A total for each level, spread over the lanes so that a run-time level needs no local memory.
template <class Value, int Width>
class levels_in_lanes {
 public:
  WF_INLINE explicit levels_in_lanes(const lanes<Width>& scope) : scope_(scope) {}

  WF_INLINE Value get(int level) const {
    return scope_.from(element_at(mine_, level / Width), level % Width);
  }
  WF_INLINE void set(int level, const Value& total) {
    WF_UNROLL
    for (int i = 0; i < mine_.size(); ++i) {
      mine_[i] = detail::choose(level == i * Width + scope_.rank, total, mine_[i]);
    }
  }

 private:
  lanes<Width> scope_;
  array<Value, range_levels / Width> mine_ = blank<decltype(mine_)>();
};

template <int Width, class Math, class Valid, class Item>
WF_INLINE auto total_of_step(const lanes<Width>& scope, const Math& math, int64_t first,
                             Valid valid, Item& item) {
  using value = typename Math::value;
  constexpr int each = items_a_step<value>(Width);
  auto values = blank<array<value, each>>();
  WF_UNROLL
  for (int i = 0; i < each; ++i) {
    const int index = i * Width + scope.rank;
    values[i] = padded<Math>(values[i], false);
    if (has_item(valid, index)) values[i] = item(first + index);
  }
  // Lane r gets the total of entry r % each, so `each` neighbouring lanes can finish the tree.
  const value of_entry = scatter_lanes(scope, math, values, guard_for<Math>(valid))[0];
  const lanes<each> neighbours{scope.rank % each, scope.mask};
  return butterfly(neighbours, math, of_entry, guard_for<Math>(valid_runs(valid, Width)), each);
}

/// `count` is at least 1.
template <int Width, class Math, class Item, class Levels>
WF_INLINE auto total_of_range(const lanes<Width>& scope, const Math& math, int64_t first,
                              int64_t count, Item& item, [[maybe_unused]] Levels levels) {
  using value = typename Math::value;
  if constexpr (order_is_hidden<Math>) {
    value total = neutral<Math>();
    WF_UNROLL_BY(4)
    for (int64_t i = scope.rank; i < count; i += Width)
      total = math.combine(total, item(first + i));
    return reduce_members(scope, math, total, all_valid{});
  } else {
    constexpr int step_items = items_a_step<value>(Width) * Width;
    if (count / step_items >> range_levels != 0) {
      hw::stop("warpfold: reduce_n has too many items for a group this small");
    }
    WF_NO_UNROLL
    for (uint32_t step = 0;; ++step, first += step_items, count -= step_items) {
      value total = count >= step_items ? total_of_step(scope, math, first, all_valid{}, item)
                                        : total_of_step(scope, math, first, int(count), item);
      const bool is_last = count <= step_items;
      total = merge_step(math, levels, step, is_last, total);
      if (is_last) return total;
    }
  }
}

template <bool LeaderOnly = false, int Width, class Math, class Item>
WF_INLINE auto reduce_range(const lanes<Width>& scope, const Math& math, int64_t first,
                            int64_t count, Item& item) {
  return total_of_range(scope, math, first, count, item,
                        levels_in_lanes<typename Math::value, Width>(scope));
}

/// A range split into aligned blocks of one size, with at most one for each of `workers`.
struct equal_shares {
  int64_t items;
  int count;

  WF_INLINE equal_shares(int64_t all_items, int workers, int64_t least_items) : items(least_items) {
    auto last = int64_t(uint64_t(all_items - 1) / uint64_t(least_items));
    WF_NO_UNROLL
    for (; last >= workers; last >>= 1) items *= 2;
    count = int(last) + 1;
  }
};

template <class Value>
struct levels_scratch {
  Value of_level[range_levels];
};

/// The warps that can take a range: the whole ones, or the short one of a block that has no other.
template <class Scope>
WF_INLINE int working_warps(const Scope& scope) {
  return greater(scope.size() / hw::warp_size, 1);
}

/// One of the working_warps calls this, and its first lane gets the tree. In a warp of fewer than
/// 32 lanes, that lane works alone.
template <class Scope, class Math, class Item>
WF_INLINE auto range_by_warp(const Scope& scope, const Math& math, int64_t first, int64_t count,
                             Item& item) {
  using value = typename Math::value;
  if constexpr (Scope::static_size < hw::warp_size) {
    if (scope.size() < hw::warp_size) {
      if (scope.rank != 0) return blank<value>();
      const levels_in_memory<value> levels{scope.template shared<levels_scratch<value>>().of_level};
      return total_of_range(lanes<1>{0, 1}, math, first, count, item, levels);
    }
  }
  return reduce_range(lanes<>{scope.lane()}, math, first, count, item);
}

template <bool LeaderOnly = false, int Threads, int BlockThreads, class Math, class Item>
WF_INLINE auto reduce_range(const warps<Threads, BlockThreads>& scope, const Math& math,
                            int64_t first, int64_t count, Item& item) {
  using value = typename Math::value;
  const equal_shares shares(count, working_warps(scope), 2 * hw::warp_size);
  auto total = blank<value>();
  if (scope.warp() < shares.count) {
    const int64_t skipped = scope.warp() * shares.items;
    total =
        range_by_warp(scope, math, first + skipped, lesser(shares.items, count - skipped), item);
  }
  return reduce_warp_totals<LeaderOnly>(scope, math, total, shares.count);
}

}  // namespace warpfold::detail
