// What a warp does with its piece once it is loaded. Both schedules take these steps.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/tile/earlier_totals.hpp>
#include <warpfold/tile/extremes.hpp>
#include <warpfold/tile/run.hpp>

namespace warpfold::detail {

/// The tree of the piece's valid items, in lane 0.
template <class Math, class Piece, class Place>
WF_INLINE typename Math::value total_of_piece(const Math& math, const Piece& in, const Place& at) {
  const lanes<> warp{at.lane};
  if (at.items_in_piece() == Place::piece_items) {
    if constexpr (finds_extreme<Math>) {
      return reduce_members(warp, math, extreme_of_lane(math, in, at.lane), all_valid{});
    } else {
      return reduce_members(warp, math, total_of_run(math, in, at.lane, all_valid{}), all_valid{});
    }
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

/// Which piece's prefix the lane gives to scan_piece. The last lane gives the next piece's, since
/// its run ends there, and in our order that is not simply this piece's prefix plus its total.
template <class Place>
WF_INLINE int base_piece(const Place& at) {
  return at.warp + int{at.items_in_run() != 0 && at.lane == hw::warp_size - 1};
}

/// Replaces the items of a piece, which has some, by their results, and writes the job's total if
/// the sequence ends here. `base` is the prefix before base_piece(at).
template <class Job, class In, class Out, class Place, class Value>
WF_INLINE void scan_piece(const Job& job, const In& in, const Out& out, const Place& at,
                          const prefix<Value>& base, const Value& node) {
  using math = math_of<Job>;
  const math& op = job.items.math;
  const bool has_items = at.items_in_run() != 0;
  const end_prefixes<Value> ends = ends_of_lane(op, at.lane, base, node, has_items);

  if constexpr (!math::is_plain || Job::has_total) {
    if (!counts_as_whole<math>(at) || (Job::has_total && at.has_last_piece())) {
      if (!has_items) return;
      const Value last = scan_run<Job::is_inclusive>(op, in, out, at.lane, at.items_in_run(), ends);
      if (at.lane + 1 == at.runs()) job.write_total(last);
      return;
    }
  }
  scan_run<Job::is_inclusive>(op, in, out, at.lane, all_valid{}, ends);
}

/// The same for float sums, given all that is `earlier` than the lane's run. write_bare_start
/// follows it.
template <int Step, class Job, class In, class Out, class Place, class Earlier>
WF_INLINE void scan_monotone_piece(const Job& job, const In& in, const Out& out, const Place& at,
                                   const Earlier& earlier) {
  using math = math_of<Job>;
  using value = typename math::value;
  const math& op = job.items.math;
  if constexpr (Job::has_total) {
    if (at.has_last_piece()) {
      if (at.lane + 1 == at.runs()) {
        job.write_total(after_earlier(earlier, total_of_run(op, in, at.lane, at.items_in_run())));
      }
      hw::sync_warp();
    }
  }
  run_items<math, In> items{{in, at.lane}};
  cursor_for<Out> results{out, at.lane};
  const auto write = [&](int index, const value& folded) {
    results.write(index, math::template result<typename Out::item>(folded));
  };
  constexpr bool unrolls = Step < pack_items_of<In>() || Step < pack_items_of<Out>();
  scan_monotone<In::run_items, Job::is_inclusive, Step, unrolls>(op, all_valid{}, false, items,
                                                                 write, earlier);
}

/// For the thread that has a sequence's first item. Its exclusive result is mended afterwards,
/// since a flag would take a register throughout the scan.
template <class Job, class Out, class Value>
WF_INLINE void write_bare_start(const Out& out, const prefix<Value>& start) {
  if (Job::is_inclusive || !start.is_empty) return;
  out.store(0, 0, math_of<Job>::template result<typename Out::item>(start.folded));
}

/// scan_monotone_piece for a flat array, after exchange_totals. `room` is for the warp's list.
template <int Step, class Job, class In, class Out, class Place, class Value>
WF_INLINE void scan_flat_sums(const Job& job, const In& in, const Out& out, const Place& at,
                              const tile_totals<Value>& totals, const Value& node, Value* room) {
  using listed = earlier_totals<math_of<Job>>;
  listed before(at.lane, node, room);
  before.append_tile(job.items.math, totals, at);
  before.close(totals.start);
  const with_further_inits<listed, typename Job::sequence_type> earlier{before, job.items};
  scan_monotone_piece<Step>(job, in, out, at, earlier);
  if (at.tile == 0 && at.leads()) write_bare_start<Job>(out, totals.start);
}

}  // namespace warpfold::detail
