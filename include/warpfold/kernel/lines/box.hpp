// Which box of the array a block has, and which part of it a thread has.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/kernel/lines/schedule.hpp>

namespace warpfold::detail {

class box {
 public:
  uint32_t number = 0;   ///< among the boxes of its sequence
  int64_t first = 0;     ///< position
  int valid[box_sides];  ///< positions and lines
  bool ends_sequence;
  bool exists = true;  ///< with offsets, some blocks are spare

  /// For whole warps.
  WF_INLINE box(const line_schedule& schedule, uint32_t block) : schedule_(schedule) {
    const uint32_t beside = schedule.beside.split(block);
    number = schedule.along.split(block);
    block = block * schedule.beside.by + beside;
    inner_ = schedule.across[0].split(block);
    outer_ = schedule.across[1].split(block);
    further_ = block;

    int64_t length = schedule.lines.length;
    if (schedule.lines.segments.offsets != nullptr) length = enter_segment();
    const int64_t skipped = int64_t{number} << bits(along_axis);
    first += skipped;
    exists = exists && (number == 0 || skipped < length);
    ends_sequence = length - skipped <= side(along_axis);
    valid[along_axis] = at_most_side(along_axis, length - skipped);
    valid[inner_lines] = at_most_side(inner_lines, schedule.lines.extents[0] - first_inner());
    valid[outer_lines] = at_most_side(outer_lines, schedule.lines.extents[1] - first_outer());
  }

  WF_INLINE int bits(int which) const { return schedule_.side_bits[which]; }
  WF_INLINE int side(int which) const { return 1 << bits(which); }

  /// The box's lines are numbered from 0, the inner ones first.
  WF_INLINE bool has_line(int line) const {
    return inner_of(line) < valid[inner_lines] && outer_of(line) < valid[outer_lines];
  }

  /// Of the box's first item.
  WF_INLINE uintptr_t corner(int role) const { return address(role, first, 0); }

  /// Of a line's item in an array that has one for each sequence.
  WF_INLINE uintptr_t address_of_line(int role, int line) const {
    return address(role, segment_, line);
  }

  /// Among all the lines of the call.
  WF_INLINE int64_t line_number(int line) const {
    const int64_t* extents = schedule_.lines.extents;
    return (further_ * extents[1] + first_outer() + outer_of(line)) * extents[0] + first_inner() +
           inner_of(line);
  }

 private:
  WF_INLINE int at_most_side(int which, int64_t count) const {
    return int(lesser<int64_t>(count, side(which)));
  }
  WF_INLINE int64_t first_inner() const { return int64_t{inner_} << bits(inner_lines); }
  WF_INLINE int64_t first_outer() const { return int64_t{outer_} << bits(outer_lines); }
  WF_INLINE int inner_of(int line) const { return line & (side(inner_lines) - 1); }
  WF_INLINE int outer_of(int line) const { return line >> bits(inner_lines); }

  WF_INLINE uintptr_t address(int role, int64_t along, int line) const {
    const line_array& array = schedule_.lines.arrays[role];
    int64_t offset = along * array.along + (first_inner() + inner_of(line)) * array.across[0] +
                     (first_outer() + outer_of(line)) * array.across[1];
    uint32_t rest = further_;
    WF_NO_UNROLL
    for (int dimension = 2; rest != 0; ++dimension) {
      offset += schedule_.across[dimension].split(rest) * array.across[dimension];
    }
    return array.origin + uintptr_t(offset);
  }

  /// Segment i has the boxes from this one on, which leaves room for all that it needs.
  WF_INLINE uint32_t first_box_of(uint32_t segment) const {
    const line_set& lines = schedule_.lines;
    return uint32_t(lines.segments.offset(segment, lines.length) >> bits(along_axis)) + segment;
  }

  /// Finds the segment that `number` falls in, 32 ways at a time, and counts from its start.
  /// Returns its length.
  WF_INLINE int64_t enter_segment() {
    uint32_t highest_passed = 0;
    for (auto count = uint32_t(schedule_.lines.segments.count); count > 1;) {
      const uint32_t step = (count + hw::warp_size - 1) / hw::warp_size;
      const uint32_t skip = hw::lane_index() * step;
      const uint32_t probed = skip < count ? first_box_of(segment_ + skip) : ~0U;
      const int lane = hw::highest_bit(hw::ballot(hw::all_lanes, probed <= number) | 1);
      highest_passed = greater(highest_passed, lanes<>::from_lane(probed, lane));
      segment_ += lane * step;
      count = lesser(step, count - lane * step);
    }
    const uint32_t first_box = first_box_of(segment_);
    // If offsets decrease, the search for an earlier box of this segment may end elsewhere, and
    // then this block would wait for it for ever.
    exists = highest_passed <= first_box && first_box <= number;
    number -= first_box;
    const auto positions = schedule_.lines.positions_of(segment_);
    first = positions.first;
    return positions.length;
  }

  const line_schedule& schedule_;
  uint32_t inner_, outer_, further_;
  uint32_t segment_ = 0;
};

/// The lanes of a warp that share a line. Their number is a power of two.
struct crew {
  int rank, width;

  WF_INLINE int first_lane() const { return hw::lane_index() - rank; }
  WF_INLINE bool is_last() const { return rank == width - 1; }
  template <class T>
  WF_INLINE T from_last(const T& x) const {
    return lanes<>::from_lane(x, first_lane() + width - 1);
  }
};

/// Where a thread stands in a box whose lines are at least a run long. A line has one crew, or
/// several whole warps.
template <int RunItems>
struct seat {
  int thread, threads;  ///< this one in the block, and how many share its line
  int line, run;
  int line_items;  ///< valid ones; 0 in a line past the end

  WF_INLINE explicit seat(const box& at)
      : thread(int(hw::thread_index().x)),
        threads(at.side(along_axis) / RunItems),
        line(thread >> (at.bits(along_axis) - log2_of(RunItems))),
        run(thread & (threads - 1)),
        line_items(at.has_line(line) ? at.valid[along_axis] : 0) {}

  WF_INLINE crew own_crew() const { return {run % hw::warp_size, lesser(threads, hw::warp_size)}; }
  WF_INLINE int crews() const { return covering(threads, hw::warp_size); }
  WF_INLINE int crew_index() const { return run / hw::warp_size; }

  /// The valid ones. Those of a crew are counted on to the end of the line.
  WF_INLINE int items_in_run() const { return clamped(line_items - run * RunItems, 0, RunItems); }
  WF_INLINE int runs_in_crew() const {
    return covering(line_items, RunItems) - crew_index() * hw::warp_size;
  }
  WF_INLINE int crews_in_line() const { return covering(line_items, RunItems * hw::warp_size); }
};

}  // namespace warpfold::detail
