// The first kernel of a call by offsets: it finds each block's tiles, and clears the board.
//
// A segment is divided into parts of one tile's capacity, counted from its own start, so that each
// is an aligned block of its order. A block owns the parts that start in its window of the path.
// The window is a little shorter than a tile, so they mostly fit one. If they do not, the last part
// is a tile by itself, and goes first because later blocks may wait for it.
//
// Checking the offsets takes no pass of its own. This kernel checks those at the tiles' ends, and
// that the tiles follow each other. The second checks that those inside a tile rise from its one
// end to the other. If all that holds, every offset is right.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/op/math.hpp>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/offset_check.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// Consecutive segments, or parts of them. Its items and segments number at most its capacity + 1.
struct alignas(hw::chunk_bytes) offset_tile {
  int64_t first_item, first_segment;
  uint32_t part;        ///< how many parts of the first segment lie before this tile
  uint32_t first_slot;  ///< on the board, of that segment's first part
  uint16_t items, segments;
  bool goes_on;      ///< it is one full part, and not its segment's last
  bool has_another;  ///< the block has a second tile
  bool is_suspect;   ///< some offset is wrong, though perhaps not one of this tile's
};

constexpr int tiles_per_window = 2;

/// The board is cleared for each call, so one epoch serves them all.
constexpr uint64_t cleared_boards_epoch = 1;

/// What the two kernels share.
struct offset_schedule {
  tile_schedule blocks;
  offset_tile* tiles;
  offset_list offsets;
  uint32_t slots;  ///< in the lowest level of the board
  bool must_span;  ///< the offsets must run from 0 to the length
  fault_sink faults;

  /// For a whole warp. The first one to get here reads all the offsets, which is slow but rare.
  WF_INLINE void report_first_fault() const {
    const int lane = int(hw::thread_index().x) % hw::warp_size;
    uint32_t earlier_warps = 0;
    if (lane == 0) earlier_warps = count_in(blocks.board, ~0U);
    if (lanes<>::from_lane(earlier_warps, 0) != 0) return;
    const device_fault fault =
        first_offset_fault(offsets, must_span, lane, offsets.segments + 1, hw::warp_size);
    if (fault.word != 0) faults.record(fault);
  }
};

struct offset_tiles_kernel {
  using math = plain_math<operation::sum, int64_t>;
  static constexpr int max_threads = 4 * hw::warp_size;
  static constexpr int resident_blocks = 1;
  /// A window needs the search at both its edges, and neighbouring lanes share one.
  static constexpr int windows_per_warp = hw::warp_size - 1;

  offset_schedule schedule;
  size_t board_chunks;
  uint32_t windows;
  int window_steps, capacity_bits;

  WF_INLINE void operator()() const {
    const size_t thread = size_t{hw::block_index().x} * max_threads + hw::thread_index().x;
    for (size_t i = thread; i < board_chunks; i += size_t{hw::grid_extent().x} * max_threads) {
      schedule.blocks.board.header[i] = hw::chunk{};
    }
    const int lane = int(thread % hw::warp_size);
    const auto edge = int64_t(thread / hw::warp_size) * windows_per_warp + lane;
    const parts_around end = parts_at(edge * window_steps);
    const int is_sound = int{is_as_stored(end.last)} & int{is_as_stored(end.next)};
    hw::sync_warp();
    const part_start begin = lanes<>{lane}.from_below(end.next, 1);
    const bool both_are_sound = (is_sound & lanes<>{lane}.from_below(is_sound, 1)) != 0;
    if (lane == 0 || edge > windows) return;

    const bool overflows = end.next.step - begin.step >= capacity();
    const part_start middle = detail::choose(overflows, end.last, begin);
    const bool has_another = begin.step < middle.step;
    offset_tile later = tile_between(middle, end.next, has_another);
    const offset_tile earlier = tile_between(begin, middle, false);
    later.is_suspect = later.is_suspect || earlier.is_suspect || !both_are_sound;
    offset_tile* const tiles = schedule.tiles + (edge - 1) * tiles_per_window;
    tiles[0] = later;
    tiles[1] = earlier;
  }

 private:
  struct part_start {
    int64_t segment, step, part;
  };
  /// The last part that starts before some step, if it reaches that step, and the first that does
  /// not start before it.
  struct parts_around {
    part_start last, next;
  };

  WF_INLINE int64_t capacity() const { return int64_t{1} << capacity_bits; }

  WF_INLINE parts_around parts_at(int64_t step) const {
    const segment_steps found = schedule.offsets.find(step);
    const part_start first{found.segment, found.begin, 0};
    if (step <= found.begin || step >= found.end) return {first, first};
    const int64_t part = (step - found.begin - 1) >> capacity_bits;
    const part_start last{found.segment, found.begin + part * capacity(), part};
    if (last.step + capacity() >= found.end - 1) return {last, {found.segment + 1, found.end, 0}};
    return {last, {found.segment, last.step + capacity(), part + 1}};
  }

  /// Whether the segment's offset is right in itself, and is where the search has put it.
  WF_INLINE bool is_as_stored(const part_start& at) const {
    const offset_list& offsets = schedule.offsets;
    const int64_t index = offsets.is_reverse ? offsets.segments - at.segment : at.segment;
    return fault_of_offset(offsets, index, schedule.must_span) == fault_kind::none &&
           at.step == offsets.start_of(at.segment) + at.segment + at.part * capacity();
  }

  /// The limits change nothing unless the offsets decrease.
  WF_INLINE offset_tile tile_between(const part_start& begin, const part_start& end,
                                     bool has_another) const {
    if (begin.step == end.step)
      return {0, 0, 0, 0, 0, 0, false, false, begin.segment != end.segment};
    const int64_t length = schedule.offsets.length;
    const bool goes_on = end.part != 0;
    const auto first = clamped<int64_t>(begin.step - begin.segment, 0, length);
    const auto items =
        clamped<int64_t>(end.step - end.segment - first, 0, lesser(capacity(), length - first));
    const auto segments =
        clamped<int64_t>(end.segment - begin.segment + int{goes_on}, 0, capacity() + 1 - items);
    const bool is_limited = first + begin.segment != begin.step ||
                            first + items + end.segment != end.step ||
                            begin.segment + segments != end.segment + int{goes_on};
    return {first,
            begin.segment,
            uint32_t(begin.part),
            uint32_t((begin.step >> capacity_bits) - begin.part),
            uint16_t(segments == 0 ? 0 : items),
            uint16_t(segments),
            goes_on,
            has_another,
            is_limited || segments == 0 || (goes_on && segments != 1)};
  }
};

}  // namespace warpfold::detail
