// The steps that the kernels of whole arrays share. Each is for a whole warp, and its piece.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/tile/run.hpp>
#include <warpfold/tile/totals.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// The types of a kernel that reads a Sequence, and for a scan writes to an Output.
template <class Sequence, class Output = typename Sequence::input_type>
struct tile_layout {
  using sequence = Sequence;
  using math = typename sequence::math_type;
  using value = typename math::value;
  using input = buffered_type<typename sequence::input_type, math>;
  using output = buffered_type<Output, math>;
  static constexpr size_t widest = greater(sizeof(input), sizeof(output));
  using input_windows = windows<input, widest, sequence::is_reverse, true>;
  using output_windows = windows<output, widest, sequence::is_reverse, false>;
  using position = place<input_windows::run_items>;
};

/// Brings the piece into its windows, and meanwhile opens the block's tile. `wants_parts` is as
/// exchange_totals will be given it.
template <class Value, class Windows, class Sequence, class Place>
WF_INLINE void load_tile(tile_totals<Value>& totals, const Windows& in, const Sequence& items,
                         const Place& at, const tile_schedule& schedule, bool wants_parts) {
  // The prefetch goes first, or it would queue behind the loads. Warp 0 has the tile to open.
  const int prefetching_warp = at.warps > 1 ? 1 : 0;
  if (at.warp == prefetching_warp && at.lane == 0) {
    prefetch_tile(items, at, schedule.prefetch_tiles);
  }
  start_loading(in, items, at);
  if (at.leads()) open_tile(totals, items, at, schedule);
  if (wants_parts) expect_helpers<typename Sequence::math_type>(at, schedule);
  finish_loading(in, items, at);
}

/// The tree of the piece's valid items, in lane 0.
template <class Math, class Windows, class Place>
WF_INLINE typename Math::value total_of_piece(const Math& math, const Windows& in,
                                              const Place& at) {
  const lanes<> warp{at.lane};
  if (at.items_in_piece() == Place::piece_items) {
    return reduce_members(warp, math, total_of_run(math, in, at.lane, all_valid{}), all_valid{});
  }
  const auto mine = total_of_run(math, in, at.lane, at.items_in_run());
  return reduce_members(warp, math, padded<Math>(mine, at.lane < at.runs()), at.runs());
}

/// No prefix depends on a later item. So where garbage is harmless a partial piece takes the path
/// of a whole one, and the results past the end are not stored.
template <class Math, class Place>
WF_INLINE bool counts_as_whole(const Place& at) {
  return Math::is_plain || at.items_in_piece() == Place::piece_items;
}

/// The lane_nodes of the runs' totals. The last lane's is the total of a whole piece.
template <class Math, class Windows, class Place>
WF_INLINE typename Math::value nodes_to_scan(const Math& math, const Windows& in, const Place& at) {
  if constexpr (Math::is_plain) {
    return lane_nodes(math, at.lane, total_of_run(math, in, at.lane, all_valid{}), all_valid{});
  } else {
    const auto mine = counts_as_whole<Math>(at)
                          ? total_of_run(math, in, at.lane, all_valid{})
                          : total_of_run(math, in, at.lane, at.items_in_run());
    return lane_nodes(math, at.lane, mine, at.runs());
  }
}

/// Which piece's prefix the lane gives to scan_piece. The last lane's run ends where the next piece
/// starts, and that prefix is not this piece's plus its total.
template <class Place>
WF_INLINE int base_piece(const Place& at) {
  return at.warp + int{at.items_in_run() != 0 && at.lane == hw::warp_size - 1};
}

/// Replaces the items of a piece, which has some, by their results, and writes the job's total if
/// the sequence ends here. `base` is the prefix before base_piece(at).
template <class Job, class In, class Out, class Place, class Value>
WF_INLINE void scan_piece(const Job& job, const In& in, const Out& out, const Place& at,
                          const prefix<Value>& base, const Value& node) {
  using math = typename Job::sequence_type::math_type;
  const math& op = job.items.math;
  const bool has_items = at.items_in_run() != 0;
  const Value after = fold_lanes(op, base, node, has_items ? at.lane + 1 : 0).folded;
  const Value after_lane_below = lanes<>{at.lane}.from_below(after, 1);
  const prefix<Value> before = detail::choose(at.lane == 0, base, {after_lane_below, false});

  if constexpr (!math::is_plain || Job::has_total) {
    if (!counts_as_whole<math>(at) || (Job::has_total && at.has_last_piece())) {
      if (!has_items) return;
      const Value last =
          scan_run<Job::is_inclusive>(op, in, out, at.lane, at.items_in_run(), before, after);
      if (at.lane + 1 == at.runs()) job.write_total(last);
      return;
    }
  }
  scan_run<Job::is_inclusive>(op, in, out, at.lane, all_valid{}, before, after);
}

}  // namespace warpfold::detail
