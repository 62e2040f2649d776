// A short cut past the board's second level.
//
// A group's total is published one trip through memory after its last tile's, and a tile just
// behind it would wait for both trips. So the upper half of a block's warps, the helpers, each
// total one of the latest groups from its tiles' slots. The tree is the same, and so are the bits.
#pragma once

#include <warpfold/group/lanes_reduce.hpp>
#include <warpfold/kernel/board.hpp>
#include <warpfold/kernel/tiling.hpp>

namespace warpfold::detail {

/// Every tile waits for its helpers' arithmetic, so that must be known to be cheap.
template <class Math>
inline constexpr bool is_worth_helpers = false;
template <operation Which, class Acc>
inline constexpr bool is_worth_helpers<plain_math<Which, Acc>> = !is_double_word<Acc>;

/// Half of them, but none of two: the other would be left with every level.
WF_INLINE int helpers_among(int warps) { return (warps >> 1) & ~1; }

template <class Value>
class recent_groups {
 public:
  /// How many groups just before the tile's own come from helpers.
  int count;

  /// For helper `age`, which is less than count. The tile's own group starts at slot `own_group`.
  template <class Math>
  WF_INLINE void help(const Math& math, const tile_schedule& schedule, uint64_t epoch,
                      uint32_t own_group, int age, int lane) const {
    const int fan_in = 1 << schedule.fan_in_bits;
    const uint32_t slot = own_group - (age + 1) * fan_in + (lane & (fan_in - 1));
    const Value of_tile = board_slot<Value>(schedule.board, slot).await(epoch);
    hw::sync_warp();
    const Value total =
        reduce_members(lanes<>{lane}, math, padded<Math>(of_tile, lane < fan_in), fan_in);
    if (lane == 0) totals().by_age[age] = total;
    meet();
  }

  /// For the one warp that has the second level. A lane's `age` counts back from the tile's group.
  WF_INLINE void receive(int age, Value& total) const {
    meet();
    if (age >= 0 && age < count) total = totals().by_age[age];
  }

 private:
  struct shared_totals {
    Value by_age[max_tile_warps / 2];
  };

  static WF_INLINE shared_totals& totals() { return hw::static_shared<shared_totals, void>(); }

  WF_INLINE void meet() const {
    constexpr int barrier = 1;
    hw::sync_part_of_block(barrier, (count + 1) * hw::warp_size);
  }
};

}  // namespace warpfold::detail
