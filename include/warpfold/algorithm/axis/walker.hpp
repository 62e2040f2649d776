// A thread's way through a box, in the order that one array has in global memory.
#pragma once

#include <warpfold/algorithm/axis/box.hpp>

namespace warpfold::detail {

/// The index that this thread would have in a block with threads for all the lines of the box.
WF_INLINE uint32_t untrimmed_thread(const line_schedule& schedule) {
  const uint32_t thread = hw::thread_index().x;
  const box_trim& trim = schedule.trim;
  if (trim.lines.by == 0) return thread;
  uint32_t row = thread;
  uint32_t line = trim.lines.split(row);
  // Those that fill up the last warp take lines past the end.
  if (row >> trim.thread_bits != 0) {
    line = thread >> trim.thread_bits;
    row = thread - (line << trim.thread_bits);
  }
  return row << schedule.edges[inner_lines].bits | line;
}

class walker {
 public:
  uintptr_t address;
  uint32_t place = 0;

  WF_INLINE walker(const line_schedule& schedule, const box& at, int k, const box_walk& walk)
      : address(at.corner(k, walk)),
        walk_(walk),
        coordinates_(schedule.overflow_bits),
        overflow_bits_(schedule.overflow_bits) {
    const uint32_t thread = untrimmed_thread(schedule);
    WF_UNROLL
    for (int side = 0; side < box_sides; ++side) {
      const box_walk::field& field = walk_.fields[side];
      const uint32_t units = thread >> field.shift & field.mask;
      address += uintptr_t(units * field.bytes);
      place += units * field.slot_bytes;
      // Each coordinate starts so high that it overflows just where it stops being valid.
      coordinates_ += units * field.coordinates - at.valid[side] * schedule.edges[side].weight;
    }
    place = swizzled(place);
  }

  WF_INLINE bool is_valid(int position_in_unit = 0) const {
    return ((coordinates_ + position_in_unit) & overflow_bits_) == 0;
  }

  /// Of a valid unit.
  WF_INLINE int64_t position(const box& at) const {
    return at.first() + ((coordinates_ + at.valid[along_axis]) & (at.side(along_axis) - 1));
  }

  WF_INLINE uint32_t place_of_line(int line_in_unit) const {
    return line_in_unit == 0 ? place : place ^ walk_.line_places[line_in_unit];
  }

  /// `turn` follows the one that has just been taken.
  WF_INLINE void go_to(int turn) {
    const box_walk::step& step = walk_.to_turn[hw::lowest_bit(turn)];
    address += uintptr_t(step.bytes);
    place ^= step.place;
    coordinates_ += step.coordinates;
  }

 private:
  const box_walk& walk_;
  uint32_t coordinates_, overflow_bits_;
};

}  // namespace warpfold::detail
