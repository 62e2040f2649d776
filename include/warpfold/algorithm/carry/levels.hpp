// How totals climb from runs to pieces, tiles and the board when a call continues a summary.
//
// On every level a warp takes one aligned group of units, a unit to a lane. The units before the
// call's first are never seen: the summary has the totals of their largest aligned blocks, and each
// of those is placed in the lane where it ends.
#pragma once

#include <warpfold/algorithm/carry/job.hpp>
#include <warpfold/algorithm/carry/place.hpp>
#include <warpfold/tile/earlier_totals.hpp>

namespace warpfold::detail {

/// A block's shared state. After the exchange, `piece` has the pieces' nodes. `part` is by level:
/// first the summary's left halves, then those before this tile and the next, and in the last tile
/// those of the new summary.
template <class Value, int RunBits>
struct carried_totals : tile_totals<Value, summary_levels> {
  Value first_run[RunBits + 1];  ///< the summary's left halves inside the call's first run
};

/// An aligned group of units: runs, pieces, tiles or groups of tiles. Its places count in those.
struct unit_group {
  int level;  ///< of a unit
  int bits;   ///< log2 of the number of units
  int fresh;  ///< the first unit that ends in this call
  int own;    ///< the parts before this unit are wanted
  int whole;  ///< the first unit that has not ended
};

/// The first unit that is all within the summary, of the group that `position` lies in.
template <class Job>
WF_INLINE int first_covered_unit(const Job& job, const unit_group& group, int64_t position) {
  if constexpr (Job::is_scan) return 0;
  const int64_t covered = (job.first + ((int64_t{1} << group.level) - 1)) >> group.level;
  const int64_t lowest = position >> group.level >> group.bits << group.bits;
  return int(clamped<int64_t>(covered - lowest, 0, hw::warp_size));
}

/// For one warp, in which the fresh and whole units have their totals in `node`. As lane_nodes, but
/// earlier lanes take theirs from `before`, and no block reaches out of the summary. Records the
/// left halves in `part`, and the right halves in the summary.
template <class Job, class Value>
WF_INLINE Value join_units(const Job& job, const unit_group& group, int64_t position, int lane,
                           Value node, const Value* before, Value* part) {
  const int covered = first_covered_unit(job, group, position);
  const int height = hw::lowest_bit(lane + 1);
  const bool is_fresh = lane >= group.fresh && lane < group.whole;
  if ((lane + 1) >> height == group.fresh >> height) node = before[group.level + height];
  hw::sync_warp();  // lanes leave a spin loop apart, and a diverged warp shuffles many times slower

  int reached = 0;
  WF_UNROLL
  for (int bit = 0; bit < log2_of(hw::warp_size); ++bit) {
    if (bit == group.bits) break;
    const Value left = lanes<>{lane}.from_below(node, 1 << bit);
    const bool joins = is_fresh && bit < height && lane + 1 - (2 << bit) >= covered;
    node = combine_if(joins, job.items.math, left, node, node);
    reached += int{joins};
  }
  if (!Job::is_scan && is_fresh && lane >= covered && reached < height) {
    job.carried->right[group.level + reached] = node;
  }
  const bool is_part = (lane + 1) >> height == group.own >> height || lane + 1 == group.whole;
  if (is_part && height < group.bits) part[group.level + height] = node;
  return node;
}

/// For one warp. Every block has read the summary before it publishes, so the last may change it.
template <class Totals, class Job, class Place>
WF_INLINE void read_summary(Totals& totals, const Job& job, const Place& at) {
  WF_NO_UNROLL
  for (int level = Place::piece_bits + at.lane; level < summary_levels; level += hw::warp_size) {
    if ((job.begin >> level & 1) != 0) totals.part[level] = job.carried->left[level];
  }
}

/// For the first warp. Returns the tile's total, if the tile is whole.
template <class Totals, class Job, class Place>
WF_INLINE auto join_pieces(Totals& totals, const Job& job, const Place& at) {
  const int whole = lesser(at.items_ahead >> Place::piece_bits, at.warps);
  const unit_group pieces{Place::piece_bits, at.tile_bits() - Place::piece_bits,
                          at.skipped_in_tile() >> Place::piece_bits, whole, whole};
  auto node = blank<typename Job::value>();
  if (at.lane >= pieces.fresh && at.lane < whole) node = totals.piece[at.lane];
  node =
      join_units(job, pieces, job.begin + at.tile_first(), at.lane, node, totals.part, totals.part);
  if (at.lane < at.warps) totals.piece[at.lane] = node;
  return lanes<>::from_lane(node, at.warps - 1);
}

/// A level of the board starts at the unit that the call begins in, and may end in a further one.
constexpr uint32_t carried_spare_slots = 2;

/// As exchange_totals. The walk stops at the first level on which the call is still in its first
/// unit, since from there up the summary has all the parts.
template <class Totals, class Job, class Place>
WF_INLINE void exchange_carried(Totals& totals, const Job& job, const Place& at,
                                const tile_schedule& schedule, bool wants_parts) {
  using value = typename Job::value;
  board_walker walker = walker_at(at);
  walker.has_total = at.items_ahead >= at.tile_capacity();
  walker.earlier_tiles = job.begin >> at.tile_bits();
  walker.spare_slots = carried_spare_slots;
  const auto join = [&](const board_level& level, value node) {
    const unit_group group{at.tile_bits() + level.first_bit, schedule.fan_in_bits,
                           greater(level.digit - int(level.index), 0), level.digit,
                           level.digit + int{level.ends_here}};
    if (at.lane >= group.fresh && at.lane < level.digit) {
      node = board_slot<value>(schedule.board, level.first_slot + at.lane).await(totals.epoch);
    }
    return join_units(job, group, job.begin + at.tile_first(), at.lane, node, totals.part,
                      totals.part);
  };
  const auto total_of_tile = [&] { return join_pieces(totals, job, at); };
  walk_board<value>(walker, schedule, totals.epoch, wants_parts, total_of_tile, join);
}

/// The prefix before piece `piece` of the tile, which may be the first piece of the next tile.
template <class Totals, class Job, class Place>
WF_INLINE auto carried_prefix(const Totals& totals, const Job& job, const Place& at, int piece) {
  const int64_t tile = (job.begin >> at.tile_bits()) + at.tile + int{piece == at.warps};
  const auto before = fold_prefix(job.items.math, totals.start, totals.part + at.tile_bits(), tile);
  const int pieces = piece & (at.warps - 1);
  const auto block = [&](int level) {
    return totals.piece[last_unit_of_block(pieces, level) & (max_tile_warps - 1)];
  };
  return fold_prefix_unrolled<log2_of(max_tile_warps)>(job.items.math, before, block, pieces);
}

/// For a whole warp: what a scan of float sums adds to each lane's run.
template <class Totals, class Job, class Place, class Value>
WF_INLINE auto carried_earlier(const Totals& totals, const Job& job, const Place& at,
                               const Value& node) {
  constexpr int piece_number_bits = summary_levels - Place::piece_bits;
  earlier_totals<math_of<Job>> earlier(at.lane, node,
                                       room_for_totals<Value, piece_number_bits>(at.warp));
  WF_UNROLL
  for (int level = 0; level < log2_of(max_tile_warps); ++level) {
    if ((at.warp >> level & 1) != 0) earlier.append(blocks_among(totals.piece, at.warp)(level));
  }
  const int64_t tile = (job.begin >> at.tile_bits()) + at.tile;
  earlier.append_blocks(totals.part + at.tile_bits(), uint32_t(tile));
  if (tile >> 32 != 0)
    earlier.append_blocks(totals.part + at.tile_bits() + 32, uint32_t(tile >> 32));
  earlier.close(totals.start);
  return earlier;
}

/// For one warp of the last tile, after the exchange.
template <class Totals, class Job>
WF_INLINE void write_summary(const Totals& totals, const Job& job, int lane) {
  WF_NO_UNROLL
  for (int level = lane; level < summary_levels; level += hw::warp_size) {
    if (has_left_half(job.covers_from(), job.end(), level)) {
      job.carried->left[level] = totals.part[level];
    }
  }
  if (lane != 0) return;
  job.carried->first = job.covers_from();
  job.carried->last = job.end();
  job.ending.write(job.items.math, totals.start, totals.part, job.end());
}

}  // namespace warpfold::detail
