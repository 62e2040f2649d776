// Plans and launches the search that a call by offsets starts with.
#pragma once

#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/algorithm/offset_tiles.hpp>

namespace warpfold::detail {

struct offset_plan {
  launch_shape find_shape, shape;
  offset_tiles_kernel find{};  ///< the first launch; the second takes its schedule
  size_t workspace_bytes = 0;
};

/// For tiles of `capacity` positions, once the plan's schedule has its offsets.
/// `board_bytes(parts)` is the size of a board for that many parts.
template <class BoardBytes>
status plan_offset_tiles(int capacity, const BoardBytes& board_bytes, offset_plan& plan) {
  constexpr int64_t max_windows = 0x7fffffff;
  offset_tiles_kernel& find = plan.find;
  const int64_t steps = find.schedule.offsets.steps();
  const int window_steps = capacity - capacity / 16;
  const int64_t windows = (steps - 1) / window_steps + 1;
  if (windows > max_windows) {
    return invalid_argument("the length and the segments are " + std::to_string(steps) +
                            " together, and one launch covers " +
                            std::to_string(max_windows * window_steps));
  }

  find.schedule.slots = uint32_t(steps / capacity);
  find.board_chunks = board_bytes(find.schedule.slots) / hw::chunk_bytes;
  find.windows = uint32_t(windows);
  find.window_steps = window_steps;
  find.capacity_bits = hw::highest_bit(capacity);

  constexpr int windows_per_block =
      offset_tiles_kernel::max_threads / hw::warp_size * offset_tiles_kernel::windows_per_warp;
  plan.find_shape = {unsigned((windows - 1) / windows_per_block + 1),
                     offset_tiles_kernel::max_threads};
  plan.workspace_bytes = find.board_chunks * hw::chunk_bytes +
                         size_t(windows) * tiles_per_window * sizeof(offset_tile);
  return {};
}

/// Gives the plan's schedule its scratch, which the search then fills.
template <class Backend>
status launch_offset_tiles(Backend& on, offset_plan& plan) {
  void* workspace = nullptr;
  WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
  offset_schedule& schedule = plan.find.schedule;
  schedule.blocks.board = board_memory::all_in(workspace);
  schedule.tiles =
      reinterpret_cast<offset_tile*>(static_cast<hw::chunk*>(workspace) + plan.find.board_chunks);
  WF_DETAIL_TRY(driver<Backend>::faults(on, schedule.faults));
  return driver<Backend>::launch(on, plan.find_shape, plan.find);
}

}  // namespace warpfold::detail
