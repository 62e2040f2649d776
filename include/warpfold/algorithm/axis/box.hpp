// Which box of the array a block has, and which part of it a thread has.
#pragma once

#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

class box {
 public:
  uint32_t number = 0;   ///< among the boxes of its sequence
  int valid[box_sides];  ///< positions and lines
  bool ends_sequence;
  bool exists = true;  ///< with offsets, some blocks are spare

  /// For whole warps.
  WF_INLINE box(const line_schedule& schedule, uint32_t block) : schedule_(schedule) {
    number = block;
    block = schedule.beside.split(number);
    inner_ = schedule.across[0].split(block);
    outer_ = schedule.across[1].split(block);
    further_ = block;

    ends_sequence = number == schedule.edges[along_axis].last_box;
    valid[along_axis] = items_in(along_axis, number);
    valid[inner_lines] = items_in(inner_lines, inner_);
    valid[outer_lines] = items_in(outer_lines, outer_);
    if (schedule.lines.has_offsets()) enter_segment();
  }

  WF_INLINE int bits(int which) const { return int(schedule_.edges[which].bits); }
  WF_INLINE int side(int which) const { return int(schedule_.edges[which].items); }

  /// The position of the sequence's first item, and of the box's.
  WF_INLINE int64_t sequence_first() const { return sequence_first_; }
  WF_INLINE int64_t first() const {
    return sequence_first_ + (int64_t{number} << bits(along_axis));
  }

  /// Of the sequence, up to the end of this box.
  WF_INLINE int64_t positions_so_far() const {
    return (int64_t{number} << bits(along_axis)) + valid[along_axis];
  }

  /// The box's lines are numbered from 0, the inner ones first.
  WF_INLINE bool has_line(int line) const {
    return inner_of(line) < valid[inner_lines] && outer_of(line) < valid[outer_lines];
  }

  /// The address of the first unit of that array's walk.
  WF_INLINE uintptr_t corner(int k, const box_walk& walk) const {
    const line_array& array = schedule_.lines.arrays[k];
    int64_t offset = number * walk.fields[along_axis].box_bytes +
                     inner_ * walk.fields[inner_lines].box_bytes +
                     outer_ * walk.fields[outer_lines].box_bytes;
    if ((further_ | sequence_first_) != 0) {
      offset += sequence_first_ * array.along + further_bytes(array);
    }
    return walk.origin + uintptr_t(offset);
  }

  /// For one thread.
  WF_INLINE void prefetch(const line_prefetch& ahead) const {
    if (ahead.chunks == 0 || !exists) return;
    const auto offset =
        uint64_t(ahead.first + number * ahead.box_bytes[along_axis] +
                 inner_ * ahead.box_bytes[inner_lines] + outer_ * ahead.box_bytes[outer_lines] +
                 sequence_first_ * ahead.position_bytes) &
        -uint64_t{hw::chunk_bytes};
    if (offset > ahead.last) return;
    hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(ahead.lowest + offset),
                       int(ahead.chunks));
  }

  /// `step` is a position, or in an array per line a segment.
  WF_INLINE uintptr_t address_of(int k, int line, int64_t step) const {
    const line_array& array = schedule_.lines.arrays[k];
    return array.origin + uintptr_t(step * array.along + inner_line(line) * array.across[0] +
                                    outer_line(line) * array.across[1] + further_bytes(array));
  }
  WF_INLINE uintptr_t address_of_line(int k, int line) const {
    return address_of(k, line, segment_);
  }

  /// Among all the lines of the call.
  WF_INLINE int64_t line_number(int line) const {
    const int64_t* extents = schedule_.lines.extents;
    return (further_ * extents[1] + outer_line(line)) * extents[0] + inner_line(line);
  }

 private:
  WF_INLINE int items_in(int which, uint32_t index) const {
    const box_edge& edge = schedule_.edges[which];
    return int(detail::choose(index == edge.last_box, edge.last_items, edge.items));
  }
  WF_INLINE int inner_of(int line) const { return line & (side(inner_lines) - 1); }
  WF_INLINE int outer_of(int line) const { return line >> bits(inner_lines); }
  WF_INLINE int64_t inner_line(int line) const {
    return int64_t(uint64_t{inner_} * uint32_t(side(inner_lines)) + uint32_t(inner_of(line)));
  }
  WF_INLINE int64_t outer_line(int line) const {
    return int64_t(uint64_t{outer_} * uint32_t(side(outer_lines)) + uint32_t(outer_of(line)));
  }

  /// Along the dimensions that a box has no side for.
  WF_INLINE int64_t further_bytes(const line_array& array) const {
    int64_t bytes = 0;
    uint32_t rest = further_;
    WF_NO_UNROLL
    for (int dimension = 2; rest != 0; ++dimension) {
      bytes += schedule_.across[dimension].split(rest) * array.across[dimension];
    }
    return bytes;
  }

  /// Segment i has the boxes from this one on, which leaves room for all that it needs.
  WF_INLINE uint32_t first_box_of(uint32_t segment) const {
    return uint32_t(schedule_.lines.offset(segment) >> bits(along_axis)) + segment;
  }

  /// Finds the segment that `number` falls in, 32 ways at a time, and counts from its start.
  WF_INLINE void enter_segment() {
    uint32_t highest_passed = 0;
    for (auto count = uint32_t(schedule_.lines.offsets.segments); count > 1;) {
      const uint32_t step = (count + hw::warp_size - 1) / hw::warp_size;
      const uint32_t skip = hw::lane_index() * step;
      const uint32_t probed = skip < count ? first_box_of(segment_ + skip) : ~0U;
      const int lane = hw::highest_bit(hw::ballot(hw::all_lanes, probed <= number) | 1);
      highest_passed = greater(highest_passed, lanes<>::from_lane(probed, lane));
      segment_ += lane * step;
      count = lesser(step, count - lane * step);
    }
    const uint32_t first_box = first_box_of(segment_);
    const auto positions = schedule_.lines.positions_of(segment_);
    // If offsets decrease, the search for an earlier box of this segment may end elsewhere, and
    // then this block would wait for it for ever.
    exists = highest_passed <= first_box && first_box <= number;
    number -= first_box;
    const int64_t left = positions.size() - (int64_t{number} << bits(along_axis));
    exists = exists && (number == 0 || left > 0);
    ends_sequence = left <= side(along_axis);
    valid[along_axis] = int(lesser<int64_t>(left, side(along_axis)));
    sequence_first_ = positions.first;
  }

  const line_schedule& schedule_;
  uint32_t inner_, outer_, further_;
  uint32_t segment_ = 0;
  int64_t sequence_first_ = 0;
};

/// The lanes of a warp that share a line. Their number is a power of two.
struct line_lanes {
  int rank, width;

  WF_INLINE bool is_last() const { return rank == width - 1; }
  template <class T>
  WF_INLINE T from(const T& x, int source) const {
    return lanes<>::from_lane(x, hw::lane_index() - rank + source);
  }
  template <class T>
  WF_INLINE T from_last(const T& x) const {
    return from(x, width - 1);
  }
};

/// Where a thread stands in a box whose lines are at least a run long. A line has some lanes
/// of one warp, or several whole warps.
template <int RunItems>
struct place_in_box {
  int thread, threads;  ///< this one in the block, and how many share its line
  int line, run;
  int line_items;  ///< valid ones; 0 in a line past the end

  WF_INLINE explicit place_in_box(const box& at)
      : thread(int(hw::thread_index().x)),
        threads(at.side(along_axis) >> log2_of(RunItems)),
        line(thread >> (at.bits(along_axis) - log2_of(RunItems))),
        run(thread & (threads - 1)),
        line_items(at.has_line(line) ? at.valid[along_axis] : 0) {}

  WF_INLINE line_lanes own_lanes() const {
    return {run & (hw::warp_size - 1), lesser(threads, hw::warp_size)};
  }
  WF_INLINE int warp() const { return int(unsigned(thread) / hw::warp_size); }
  WF_INLINE int warps() const { return covering(threads, hw::warp_size); }
  WF_INLINE int warp_in_line() const { return int(unsigned(run) / hw::warp_size); }

  /// The valid ones. A warp's runs are counted on to the end of the line.
  WF_INLINE int items_in_run() const { return clamped(line_items - run * RunItems, 0, RunItems); }
  WF_INLINE int runs_in_warp() const {
    return covering(line_items, RunItems) - warp_in_line() * hw::warp_size;
  }
  WF_INLINE int valid_warps() const { return covering(line_items, RunItems * hw::warp_size); }
};

}  // namespace warpfold::detail
