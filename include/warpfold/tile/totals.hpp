// How a block gets the totals of all that comes before its tile.
//
// The tiles before tile t split into aligned blocks, one for each set bit of t. Their totals are
// the tile's "parts". Each level of the board yields the parts for one digit of t, from fewer
// totals than the fan-in. Blocks publish totals only, never prefixes, so no chain runs along the
// array.
#pragma once

#include <warpfold/order/lane_nodes.hpp>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/recent_groups.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// A block's shared state.
template <class Value, int Parts = 32>
struct tile_totals {
  Value piece[max_tile_warps];
  /// One for each set bit of the tile's number. At its lowest clear bit is the block that ends with
  /// this tile, so the parts of the next tile are here too.
  Value part[Parts];
  prefix<Value> start;
  uint64_t epoch;
  uint32_t ticket;
};

template <class Value>
WF_INLINE void prefetch_own_slots(uint32_t tile, const tile_schedule& schedule, uint32_t tiles) {
  using slot = board_slot<Value>;
  const uint32_t group = tile >> schedule.fan_in_bits;
  slot(schedule.board, tile).prefetch();
  if ((tile + 1) >> schedule.fan_in_bits != group) {
    slot(schedule.board, tiles + group).prefetch();
  }
}

/// A tile's view of the board, and the thread that walks it.
struct board_walker {
  uint32_t tile;
  int warps, warp, lane;                 ///< `warps` is how many of them share the walk
  bool is_last_tile;                     ///< so that nobody waits for its totals
  bool has_total = true;                 ///< the tile's own total is known, and is wanted
  uint32_t slots = hw::grid_extent().x;  ///< in the whole of the lowest level
  /// The slot of tile 0, where segments share a board. Their full tiles have different slots in the
  /// lowest level, and so their full groups have in every level.
  uint32_t first_slot = 0;
  /// Where a call continues a sequence: how many tiles came before its tile 0, and the further
  /// slots that each level then has.
  int64_t earlier_tiles = 0;
  uint32_t spare_slots = 0;
  /// The tile's total is on the board already. To store it again would hold up the loads after it.
  bool is_published = false;
};

template <class Place>
WF_INLINE board_walker walker_at(const Place& at) {
  return {at.tile, at.warps, at.warp, at.lane, at.is_last_tile()};
}

/// One level of the board, as one tile sees it. A level's units are tiles, or groups of them.
struct board_level {
  uint32_t first_slot;  ///< of the group that the tile's unit is in
  uint32_t index;       ///< of that unit, among this call's
  int digit;            ///< its place in the group
  int first_bit;        ///< of the digit, in the tile's number
  bool ends_here;       ///< the tile ends its unit, and so knows the unit's total
  bool closes_group;    ///< and that unit is the group's last
};

/// For the warps that share the walk. Publishes `total_of_tile()` and the total of each group that
/// the tile completes. The first warp takes those levels, lowest first. If `wants_parts`, the
/// others share the remaining levels, so that all wait at once.
///
/// `join(level, own)` awaits a level's earlier totals, and returns their lane_nodes with `own`
/// last.
template <class Value, class TotalOfTile, class Join>
WF_INLINE void walk_board(board_walker at, const tile_schedule& schedule, const uint64_t& epoch,
                          bool wants_parts, const TotalOfTile& total_of_tile, const Join& join) {
  const int bits = schedule.fan_in_bits;
  const int last_digit = (1 << bits) - 1;
  const bool publishes = at.lane == 0 && !at.is_last_tile;
  auto own = blank<Value>();
  if (at.warp == 0) {
    own = total_of_tile();
    if (publishes && !at.is_published) {
      board_slot<Value>(schedule.board, at.first_slot + at.tile).publish(own, epoch);
    }
  }
  uint32_t level_slot = 0;
  uint32_t index = at.tile;
  bool ends_here = at.has_total;
  WF_NO_UNROLL
  for (int first_bit = 0, warp = 0; index != 0 || ends_here; first_bit += bits) {
    const uint32_t from_first_group =
        (uint32_t(at.earlier_tiles >> first_bit) & last_digit) + index;
    const int digit = int(from_first_group) & last_digit;
    const board_level level{level_slot + at.first_slot + index - digit,
                            index,
                            digit,
                            first_bit,
                            ends_here,
                            ends_here && digit == last_digit};
    if (!ends_here) warp = (warp + 1) & (at.warps - 1);
    ends_here = level.closes_group;
    level_slot += at.slots + at.spare_slots;
    at.slots >>= bits;
    at.first_slot >>= bits;
    index = from_first_group >> bits;
    if (warp != at.warp || !(wants_parts || level.closes_group)) continue;

    const Value node = join(level, own);
    if (!level.closes_group) continue;
    own = lanes<>::from_lane(node, digit);
    if (publishes) {
      board_slot<Value>(schedule.board, level_slot + at.first_slot + index).publish(own, epoch);
    }
  }
}

/// For the whole block, between two barriers. Walks the board with the total of the tile's first
/// `pieces`, and if `wants_parts` collects the tile's parts.
///
/// With HasHelpers, the upper half of the warps serve recent_groups instead, which must be open.
template <bool HasHelpers = false, class Math, class Value>
WF_INLINE void exchange_totals(tile_totals<Value>& totals, const Math& math, board_walker at,
                               int pieces, const tile_schedule& schedule, bool wants_parts) {
  const int helpers = HasHelpers ? helpers_among(at.warps) : 0;
  const recent_groups<Value> recent(at.tile, schedule, wants_parts ? helpers : 0);
  at.warps -= helpers;
  if constexpr (HasHelpers) {
    if (const int age = at.warp - at.warps; age >= 0) {
      const uint32_t own_group = at.tile >> schedule.fan_in_bits << schedule.fan_in_bits;
      if (age < recent.count) recent.help(math, schedule, totals.epoch, own_group, age, at.lane);
      return;
    }
  }
  const int lane = at.lane;
  const auto join = [&](const board_level& level, Value& own) {
    const int helped = level.first_bit == schedule.fan_in_bits ? recent.count : 0;
    if (lane < level.digit - helped) {
      own = board_slot<Value>(schedule.board, level.first_slot + lane).await(totals.epoch);
    }
    hw::sync_warp();  // lanes leave a spin loop apart, and a diverged warp shuffles far slower
    if constexpr (HasHelpers) {
      if (helped != 0) recent.receive(level.digit - 1 - lane, own);
    }
    const Value node =
        lane_nodes(math, lane, own, valid_unless_plain<Math>(level.digit + int{level.ends_here}));
    const int bit = hw::lowest_bit(lane + 1);
    const bool is_part = (lane + 1) >> bit == level.digit >> bit;
    const bool is_next_tiles_part = lane == level.digit && level.ends_here && !level.closes_group;
    if (is_part || is_next_tiles_part) totals.part[level.first_bit + bit] = node;
    return node;
  };
  const auto piece = [&](int index) { return totals.piece[index]; };
  const auto total_of_tile = [&] { return tree_total<max_tile_warps>(math, pieces, piece); };
  walk_board<Value>(at, schedule, totals.epoch, wants_parts, total_of_tile, join);
}

/// The prefix before piece `piece` of the tile, which may be the first piece of the next tile.
template <class Math, class Value, class Place>
WF_INLINE prefix<Value> prefix_before_piece(const tile_totals<Value>& totals, const Math& math,
                                            const Place& at, int piece) {
  const prefix<Value> before =
      fold_prefix(math, totals.start, totals.part, at.tile + uint32_t{piece == at.warps});
  return fold_prefix_of_units<max_tile_warps / 2>(math, before, totals.piece,
                                                  piece & (at.warps - 1));
}

}  // namespace warpfold::detail
