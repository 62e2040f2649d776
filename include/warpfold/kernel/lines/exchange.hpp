// How the boxes of a sequence pass their totals to each other.
//
// Each line has levels of slots on the board, as a flat array has (tile_totals.hpp). A box may hold
// many lines, so one crew works through all the levels of its line, and keeps nothing but a prefix.
#pragma once

#include <warpfold/group/lane_nodes.hpp>
#include <warpfold/kernel/board.hpp>
#include <warpfold/kernel/lines/box.hpp>

namespace warpfold::detail {

/// Every call is for a whole warp.
template <class Math>
class line_exchange {
 public:
  using value = typename Math::value;

  WF_INLINE line_exchange(const line_schedule& schedule, const box& at, int line, crew members)
      : schedule_(schedule), at_(at), line_(line), crew_(members) {}

  /// As board_slot::prefetch.
  WF_INLINE void prefetch() const {
    if (publishes()) slot(0, at_.number).prefetch();
  }

  /// For a reduction. In the sequence's last box, turns that box's total into the sequence's.
  WF_INLINE value total_so_far(const Math& math, value own, uint64_t epoch) const {
    climb(math, own, epoch, at_.ends_sequence);
    return own;
  }

  /// For a scan. Gives the crew's last lane the prefix after the box, and the others the one
  /// before.
  WF_INLINE prefix<value> edge(const Math& math, value own, uint64_t epoch,
                               prefix<value> start) const {
    const int own_level = climb(math, own, epoch, false);
    int shift = own_level;
    while (at_.number >> shift >> schedule_.fan_in_bits != 0) shift += schedule_.fan_in_bits;
    WF_NO_UNROLL
    for (; shift >= 0; shift -= schedule_.fan_in_bits) {
      const value node = gather(math, shift, own, epoch, shift == own_level);
      int count = digit(shift);
      if (crew_.is_last()) count = shift < own_level ? 0 : count + int{shift == own_level};
      start = fold_lanes(math, start, node, at_.has_line(line_) ? count : 0, crew_.width,
                         crew_.first_lane());
    }
    return start;
  }

 private:
  WF_INLINE bool publishes() const {
    return crew_.rank == 0 && !at_.ends_sequence && at_.has_line(line_);
  }
  /// A level is named by the bits of a box's number that lie below it.
  WF_INLINE int digit(int shift) const {
    return int(at_.number >> shift) & ((1 << schedule_.fan_in_bits) - 1);
  }

  /// Only whole boxes publish, so slots by position keep the segments of a line apart.
  WF_INLINE board_slot<value> slot(int shift, uint32_t index) const {
    const auto boxes = uint32_t(schedule_.lines.length >> at_.bits(along_axis));
    const uint32_t first_box = uint32_t(at_.first >> at_.bits(along_axis)) - at_.number;
    index += first_box >> shift;
    WF_NO_UNROLL
    for (int below = 0; below < shift; below += schedule_.fan_in_bits) index += boxes >> below;
    return {schedule_.board,
            size_t(index * schedule_.slot_stride + at_.line_number(line_) * schedule_.line_stride)};
  }

  /// Waits for the totals before the box's digit at that level, and returns each lane's node.
  WF_INLINE value gather(const Math& math, int shift, value own, uint64_t epoch,
                         bool with_own) const {
    const int earlier = at_.has_line(line_) ? digit(shift) : -1;
    if (crew_.rank < earlier) {
      own = slot(shift, (at_.number >> shift) - earlier + crew_.rank).await(epoch);
    }
    hw::sync_warp();
    return lane_nodes(math, crew_.rank, own, earlier + int{with_own}, crew_.width);
  }

  /// Publishes `own`, and then the total of each group that it closes, which `own` becomes. Returns
  /// the level at which that stops.
  WF_INLINE int climb(const Math& math, value& own, uint64_t epoch, bool to_the_top) const {
    const int last_digit = (1 << schedule_.fan_in_bits) - 1;
    WF_NO_UNROLL
    for (int shift = 0;; shift += schedule_.fan_in_bits) {
      const auto index = uint32_t(uint64_t{at_.number} >> shift);
      if (publishes()) slot(shift, index).publish(own, epoch);
      if (index == 0 || !(to_the_top || digit(shift) == last_digit)) return shift;
      own = crew_.from_last(gather(math, shift, own, epoch, true));
    }
  }

  const line_schedule& schedule_;
  const box& at_;
  int line_;
  crew crew_;
};

}  // namespace warpfold::detail
