// The planner of calls with segments. It knows sizes and no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/algorithm/segments/offsets_buffer.hpp>

namespace warpfold::detail {

struct segments_problem {
  tile_problem tiles;
  policy asked = {};         ///< has passed check_policy
  offset_list offsets = {};  ///< of a call by offsets, which has at least one segment
  bool must_span = false;    ///< whether those must run from 0 to the length

  /// Both kinds of kernel wait for prefixes even to reduce, and give narrow items wider slots.
  tile_problem as_launched() const {
    if (tiles.item_bytes < narrowest_segment_item) {
      return {true, tiles.length, narrowest_segment_item, tiles.value_bytes};
    }
    return {true, tiles.length, tiles.item_bytes, tiles.value_bytes, {}, false, tiles.buffer_bytes};
  }
};

struct offset_plan {
  launch_shape find_shape, shape;
  offset_tiles_kernel find{};  ///< the first launch; the second takes its schedule
  size_t workspace_bytes = 0;
};

inline status plan_offsets(const segments_problem& problem, const device_traits& device,
                           offset_plan& plan) {
  const policy& chosen = problem.asked;
  const auto slot_bytes = int(problem.as_launched().item_bytes);
  const size_t value_bytes = problem.tiles.value_bytes;
  constexpr int64_t max_windows = 0x7fffffff;
  // With the block's totals, that stays under the 48 KiB that every GPU has for a block.
  const int max_buffer_bytes = (value_bytes <= 32 ? 45 : 36) << 10;
  const int64_t steps = problem.offsets.steps();
  const tile_tuning tuned = tuning_for({true, steps, size_t(slot_bytes), value_bytes}, device);
  const auto buffer_bytes = [&](int warps) {
    return offset_buffer_bytes(warps * hw::warp_size, slot_bytes, value_bytes);
  };
  int warps = given_or(chosen.warps, tuned.warps);
  while (buffer_bytes(warps) > max_buffer_bytes) warps /= 2;

  const int capacity = warps * hw::warp_size * run_items_for(slot_bytes);
  const int window_steps = capacity - capacity / 16;
  const int64_t windows = (steps - 1) / window_steps + 1;
  if (windows > max_windows) {
    return invalid_argument("the length and the segments are " + std::to_string(steps) +
                            " together, and one launch covers " +
                            std::to_string(max_windows * window_steps));
  }

  offset_tiles_kernel& find = plan.find;
  tile_schedule& blocks = find.schedule.blocks;
  blocks.warps = uint8_t(warps);
  blocks.fan_in_bits = uint8_t(hw::highest_bit(given_or(chosen.fan_in, hw::warp_size)));
  blocks.prefetch_tiles =
      given_or(chosen.prefetch_bytes, tuned.prefetch_bytes) / (window_steps * slot_bytes);
  blocks.by_ticket = chosen.claim == tile_claim::ticket;
  find.schedule.offsets = problem.offsets;
  find.schedule.must_span = problem.must_span;
  find.schedule.slots = uint32_t(steps / capacity);
  find.board_chunks =
      board_bytes(find.schedule.slots, value_bytes, blocks.fan_in_bits) / hw::chunk_bytes;
  find.windows = uint32_t(windows);
  find.window_steps = window_steps;
  find.capacity_bits = hw::highest_bit(capacity);

  constexpr int windows_per_block =
      offset_tiles_kernel::max_threads / hw::warp_size * offset_tiles_kernel::windows_per_warp;
  plan.find_shape = {unsigned((windows - 1) / windows_per_block + 1),
                     offset_tiles_kernel::max_threads};
  plan.shape = {unsigned(windows), unsigned(warps * hw::warp_size), size_t(buffer_bytes(warps))};
  plan.workspace_bytes = find.board_chunks * hw::chunk_bytes +
                         size_t(windows) * tiles_per_window * sizeof(offset_tile);
  return {};
}

/// Launches the search, and then has `launch(shape, schedule)` launch the kernel that folds.
template <class Backend, class Launch>
status launch_by_offsets(Backend& on, const segments_problem& problem, const Launch& launch) {
  offset_plan plan;
  WF_DETAIL_TRY(plan_offsets(problem, driver<Backend>::traits(on), plan));
  void* workspace = nullptr;
  WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
  offset_schedule& schedule = plan.find.schedule;
  schedule.blocks.board = board_memory::all_in(workspace);
  schedule.tiles =
      reinterpret_cast<offset_tile*>(static_cast<hw::chunk*>(workspace) + plan.find.board_chunks);
  WF_DETAIL_TRY(driver<Backend>::faults(on, schedule.faults));
  WF_DETAIL_TRY(driver<Backend>::launch(on, plan.find_shape, plan.find));
  return launch(plan.shape, schedule);
}

/// The same for flags or keys, which need only the one kernel.
template <class Backend, class Launch>
status launch_by_marks(Backend& on, const segments_problem& problem, const Launch& launch) {
  tile_plan plan;
  WF_DETAIL_TRY(
      plan_tiles(problem.as_launched(), driver<Backend>::traits(on), problem.asked, plan));
  WF_DETAIL_TRY(give_board(on, plan));
  return launch(plan.shape, plan.schedule);
}

}  // namespace warpfold::detail
