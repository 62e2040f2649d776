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
template <class Value>
struct tile_totals {
  Value piece[max_tile_warps];
  /// By bit of the tile's number. The lowest clear bit has the block that ends with this tile,
  /// which makes these the parts of the next tile too.
  Value part[32];
  prefix<Value> start;
  uint64_t epoch;
  uint32_t ticket;
};

template <class Value>
WF_INLINE uint32_t claim_tile(tile_totals<Value>& totals, const tile_schedule& schedule) {
  return claim_block(schedule.board, schedule.by_ticket, totals.ticket);
}

template <class Value>
WF_INLINE void prefetch_own_slots(uint32_t tile, const tile_schedule& schedule,
                                  uint32_t tiles = hw::grid_extent().x) {
  using slot = board_slot<Value>;
  const uint32_t group = tile >> schedule.fan_in_bits;
  slot(schedule.board, tile).prefetch();
  if ((tile + 1) >> schedule.fan_in_bits != group) {
    slot(schedule.board, tiles + group).prefetch();
  }
}

/// For one thread, while the tile loads. Every block reads init before it publishes, so the total
/// or the result may overwrite it.
template <class Value, class Sequence, class Place>
WF_INLINE void open_tile(tile_totals<Value>& totals, const Sequence& items, const Place& at,
                         const tile_schedule& schedule) {
  if (!at.is_only_tile()) {
    prefetch_own_slots<Value>(at.tile, schedule);
    totals.epoch = read_epoch(schedule.board);
  }
  totals.start = items.start();
}

/// The tree of Count pieces from `first` on.
template <int Count, class Math, class Value, class Valid>
WF_INLINE Value total_of_pieces(const tile_totals<Value>& totals, const Math& math, Valid valid,
                                int first = 0) {
  const auto piece = [&](int index) { return totals.piece[first + index]; };
  return tree_total<Count>(math, valid, piece);
}

/// `before`, then the first `count` pieces, where `count` is less than 2 * Block.
template <int Block, class Math, class Value>
WF_INLINE prefix<Value> fold_pieces(const tile_totals<Value>& totals, const Math& math,
                                    prefix<Value> before, int count) {
  const bool wanted = (count & Block) != 0;
  if (Math::is_plain || wanted) {
    const Value block = total_of_pieces<Block>(totals, math, all_valid{}, count & -(2 * Block));
    before = before.then(math, block, wanted);
  }
  if constexpr (Block > 1) before = fold_pieces<Block / 2>(totals, math, before, count);
  return before;
}

/// One level of the board, as one tile sees it.
struct board_level {
  uint32_t first_slot;  ///< of the group that the tile is in
  int digit;            ///< the tile's place in that group
  int first_bit;        ///< of the digit, in the tile's number
  bool ends_here;       ///< the tile ends the block at `digit`, and so knows its total
  bool closes_group;    ///< and that block is the group's last
};

/// For one warp. Gives each lane before the digit its total, from the board or from a helper.
template <bool HasHelpers, class Value>
WF_INLINE void await_level(const tile_schedule& schedule, const uint64_t& epoch,
                           const board_level& level, const recent_groups<Value>& recent, int lane,
                           Value& own) {
  const int helped = level.first_bit == schedule.fan_in_bits ? recent.count : 0;
  if (lane < level.digit - helped) {
    own = board_slot<Value>(schedule.board, level.first_slot + lane).await(epoch);
  }
  hw::sync_warp();  // lanes leave a spin loop apart, and a diverged warp shuffles far slower
  if constexpr (HasHelpers) {
    if (helped != 0) recent.receive(level.digit - 1 - lane, own);
  }
}

/// For one warp. From each lane's total, records the parts before the digit. Returns each lane's
/// node.
template <class Math, class Value>
WF_INLINE Value record_parts(tile_totals<Value>& totals, const Math& math, const board_level& level,
                             int lane, const Value& own) {
  const Value node =
      lane_nodes(math, lane, own, valid_unless_plain<Math>(level.digit + int{level.ends_here}));
  const int bit = hw::lowest_bit(lane + 1);
  const bool is_part = (lane + 1) >> bit == level.digit >> bit;
  const bool is_next_tiles_part = lane == level.digit && level.ends_here && !level.closes_group;
  if (is_part || is_next_tiles_part) totals.part[level.first_bit + bit] = node;
  return node;
}

/// The slots of a sequence that shares the board with others. Their full tiles have slots apart in
/// the lowest level, and so their full groups have in every level.
struct board_share {
  uint32_t slots;  ///< in the whole of the lowest level
  uint32_t first;  ///< of the sequence's first tile
  bool has_total;  ///< the tile's own total is among its pieces, and is wanted
};

/// For the whole block, while the tile loads.
template <class Math, class Place>
WF_INLINE void expect_helpers([[maybe_unused]] const Place& at,
                              [[maybe_unused]] const tile_schedule& schedule) {
  if constexpr (has_helpers<Math>()) {
    if (at.warp != at.warps - 1 || at.lane != 0) return;
    recent_groups<typename Math::value>(at.tile, schedule, helpers_among(at.warps)).open();
  }
}

/// For the whole block, between two barriers. Publishes the totals that this tile completes, and if
/// `wants_parts` collects its parts. The first warp takes the levels that end here, lowest first;
/// the others share the rest, so that all levels wait at once.
///
/// With MayHelp, and a Math that is worth it, the upper half of the warps serve recent_groups
/// instead. Every warp of the block must then call, after expect_helpers.
template <bool MayHelp = false, class Math, class Value, class Place>
WF_INLINE void exchange_totals(tile_totals<Value>& totals, const Math& math, const Place& at,
                               const tile_schedule& schedule, bool wants_parts,
                               board_share share = {hw::grid_extent().x, 0, true}) {
  const int last_digit = (1 << schedule.fan_in_bits) - 1;
  constexpr bool is_helped = MayHelp && has_helpers<Math>();
  const int level_warps = at.warps - (is_helped ? helpers_among(at.warps) : 0);
  const recent_groups<Value> recent(at.tile, schedule, wants_parts ? at.warps - level_warps : 0);
  if constexpr (is_helped) {
    if (const int age = at.warp - level_warps; age >= 0) {
      const uint32_t own_group = share.first + (at.tile & ~uint32_t(last_digit));
      if (age < recent.count) recent.help(math, schedule, totals.epoch, own_group, age, at.lane);
      return;
    }
  }

  const bool publishes = at.lane == 0 && !at.is_last_tile();
  auto own = blank<Value>();
  if (at.warp == 0) {
    own = total_of_pieces<max_tile_warps>(totals, math, at.pieces());
    if (publishes) {
      board_slot<Value>(schedule.board, share.first + at.tile).publish(own, totals.epoch);
    }
  }
  uint32_t level_slot = 0;
  uint32_t index = at.tile;
  bool ends_here = share.has_total;
  WF_NO_UNROLL
  for (int first_bit = 0, warp = 0; index != 0 || ends_here; first_bit += schedule.fan_in_bits) {
    const int digit = int(index) & last_digit;
    const board_level level{level_slot + share.first + index - digit, digit, first_bit, ends_here,
                            ends_here && digit == last_digit};
    if (!ends_here) warp = (warp + 1) & (level_warps - 1);
    ends_here = level.closes_group;
    level_slot += share.slots;
    share.slots >>= schedule.fan_in_bits;
    share.first >>= schedule.fan_in_bits;
    index >>= schedule.fan_in_bits;
    if (warp != at.warp || !(wants_parts || level.closes_group)) continue;

    await_level<is_helped>(schedule, totals.epoch, level, recent, at.lane, own);
    const Value node = record_parts(totals, math, level, at.lane, own);
    if (!level.closes_group) continue;
    own = lanes<>::from_lane(node, digit);
    if (publishes) {
      board_slot<Value>(schedule.board, level_slot + share.first + index)
          .publish(own, totals.epoch);
    }
  }
}

/// For one thread of the last tile, after the second barrier.
template <class Value, class Place>
WF_INLINE void close_board(const tile_totals<Value>& totals, const Place& at,
                           const tile_schedule& schedule) {
  if (!at.is_only_tile()) retire_epoch(schedule.board, totals.epoch);
}

/// The prefix before piece `piece` of the tile, which may be the first piece of the next tile.
template <class Math, class Value, class Place>
WF_INLINE prefix<Value> prefix_before_piece(const tile_totals<Value>& totals, const Math& math,
                                            const Place& at, int piece) {
  const prefix<Value> before =
      fold_prefix(math, totals.start, totals.part, at.tile + uint32_t{piece == at.warps});
  return fold_pieces<max_tile_warps / 2>(totals, math, before, piece & (at.warps - 1));
}

/// For the last tile: init, then the tree of the whole sequence, which folds the parts from the
/// right.
template <class Math, class Value, class Place>
WF_INLINE Value total_of_sequence(const tile_totals<Value>& totals, const Math& math,
                                  const Place& at) {
  const uint32_t tiles = at.tile + 1;
  Value total = totals.part[hw::lowest_bit(tiles)];
  WF_NO_UNROLL
  for (uint32_t bits = tiles & (tiles - 1); bits != 0; bits &= bits - 1) {
    total = math.combine(totals.part[hw::lowest_bit(bits)], total);
  }
  return totals.start.then(math, total).folded;
}

}  // namespace warpfold::detail
