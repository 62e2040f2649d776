// The barriers of rows.
//
// Rows of different sizes may run at the same time, so no two rows of a block can share a barrier,
// whatever their sizes. A GPU has 15 besides the block's. They go to the longest rows first, and
// rows that are left without meet at flags in shared memory.
#pragma once

#include <warpfold/hw/atomics.hpp>
#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

/// The first of the consecutive barriers for a block of `rows` rows of `row_warps` warps, or 0 if
/// too few are left. They follow those of every way to split the block into fewer rows.
WF_HOST_DEVICE constexpr int first_row_barrier(int rows, int row_warps) {
  int first = 1;
  for (int fewer = 2; fewer < rows; ++fewer) {
    if (rows * row_warps % fewer == 0) first += fewer;
  }
  return first + rows - 1 <= hw::last_barrier ? first : 0;
}

/// The same in four bits for each number of rows from 1, to look up at run time.
WF_HOST_DEVICE constexpr uint64_t first_row_barriers(int max_rows, int row_warps) {
  uint64_t table = 0;
  for (int rows = max_rows; rows >= 1; --rows) {
    table = table << 4 | uint64_t(first_row_barrier(rows, row_warps));
  }
  return table;
}

WF_HOST_DEVICE constexpr bool has_barriers_up_to(int max_rows, int row_warps) {
  for (int rows = 2; rows <= max_rows; ++rows) {
    if (first_row_barrier(rows, row_warps) == 0) return false;
  }
  return true;
}

/// A barrier for whole warps that works from any contents, since nothing runs before a caller's
/// kernel to clear shared memory.
///
/// The first warp counts the turns. It sets each other warp's flag to the turn before, so a flag
/// that then shows this turn was written by a warp that has arrived.
template <int Warps>
class flag_barrier {
 public:
  WF_INLINE void wait(int warp, int lane) {
    const uint32_t turn = hw::load_flag(&turn_);
    hw::sync_warp();
    hw::fence_block();
    if (warp == 0 && lane != 0 && lane < Warps) await_arrival(arrived_[lane], turn);
    if (warp != 0 && lane == 0) report_arrival(arrived_[warp], turn);
    hw::fence_block();
    hw::sync_warp();
    if (warp != 0) return;
    if (lane == 0) {
      hw::fence_block();
      hw::store_flag(&turn_, turn + 1);
    }
    hw::sync_warp();  // so that every lane starts the next turn from the new count
  }

 private:
  static WF_INLINE void await_arrival(uint32_t& flag, uint32_t turn) {
    hw::store_flag(&flag, turn - 1);
    while (hw::load_flag(&flag) != turn) hw::keep_waiting_eagerly();
  }

  /// Again if the first warp comes later, and overwrites the flag.
  WF_INLINE void report_arrival(uint32_t& flag, uint32_t turn) {
    while (hw::load_flag(&turn_) == turn) {
      if (hw::load_flag(&flag) != turn) hw::store_flag(&flag, turn);
      hw::keep_waiting_eagerly();
    }
  }

  uint32_t turn_;
  uint32_t arrived_[Warps];
};

}  // namespace warpfold::detail
