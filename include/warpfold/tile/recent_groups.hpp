// A short cut past the board's second level.
//
// A group's total is published one trip through memory after its last tile's, and a tile just
// behind it would wait for both trips. So the upper half of a block's warps, the helpers, each
// total one of the latest groups from its tiles' slots. The tree is the same, and so are the bits.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/hw/mailbox.hpp>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// Every tile waits for its helpers' arithmetic, so that must be known to be cheap.
template <class Math>
inline constexpr bool is_worth_helpers = false;
template <operation Which, class Acc>
inline constexpr bool is_worth_helpers<plain_math<Which, Acc>> = !is_double_word<Acc>;

template <class Math>
WF_INLINE constexpr bool has_helpers() {
  return is_worth_helpers<Math> && hw::has_mailboxes;
}

/// Half of the warps. A block of two has none, or one warp would be left with every level.
WF_INLINE int helpers_among(int warps) { return (warps >> 1) & ~1; }

template <class Value>
class recent_groups {
 public:
  /// How many groups just before the tile's own come from helpers.
  int count;

  WF_INLINE recent_groups(uint32_t tile, const tile_schedule& schedule, int helpers)
      : count(lesser(int(tile >> schedule.fan_in_bits) & ((1 << schedule.fan_in_bits) - 1),
                     helpers)) {}

  /// For one thread, with a barrier between this and any other use.
  WF_INLINE void open() const {
    if (count != 0) hw::open_mailbox(&totals().written, count);
  }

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
    if (lane != 0) return;
    totals().by_age[age] = total;
    hw::announce_delivery(&totals().written, 0);
  }

  /// For the one warp that has the second level. A lane's `age` counts back from the tile's group.
  WF_INLINE void receive(int age, Value& total) const {
    hw::await_delivery_as_warp(&totals().written, 0);
    if (age >= 0 && age < count) total = totals().by_age[age];
  }

 private:
  struct shared_totals {
    // A named barrier would do, but beside one compute-sanitizer 2025.3 loses track of sync_block,
    // and reports races across it.
    hw::mailbox written;
    Value by_age[max_tile_warps / 2];
  };

  static WF_INLINE shared_totals& totals() { return hw::static_shared<shared_totals, void>(); }
};

}  // namespace warpfold::detail
