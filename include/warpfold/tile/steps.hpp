// What a warp does with its piece once it is loaded. Both schedules take these steps.
#pragma once

#include <warpfold/order/lane_nodes.hpp>
#include <warpfold/tile/extremes.hpp>
#include <warpfold/tile/run.hpp>

namespace warpfold::detail {

/// The tree of the piece's valid items, in lane 0.
template <class Math, class Piece, class Place>
WF_INLINE typename Math::value total_of_piece(const Math& math, const Piece& in, const Place& at) {
  const lanes<> warp{at.lane};
  if (at.items_in_piece() == Place::piece_items) {
    if constexpr (is_given<typename ranking_of<Math>::type>) {
      auto found = blank<typename Math::value>();
      if (find_extreme<Math>(in, at.lane, found)) return found;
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

}  // namespace warpfold::detail
