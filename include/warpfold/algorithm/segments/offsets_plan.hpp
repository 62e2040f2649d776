// Plans a scan or a reduction by offsets: sizes and a device in, two launches out.
#pragma once

#include <warpfold/algorithm/segments/offsets_stage.hpp>
#include <warpfold/algorithm/tile_plan.hpp>

namespace warpfold::detail {

struct offset_problem {
  offset_list offsets;  ///< with at least one segment
  int slot_bytes;       ///< slot_bytes_for the input and, in a scan, the output
  size_t value_bytes;   ///< of a partial result
};

struct offset_plan {
  launch_shape find_shape, shape;
  offset_tiles_kernel find{};  ///< the first launch; the second takes its schedule
  size_t workspace_bytes = 0;

  void use_workspace(void* at) {
    find.schedule.blocks.board = board_memory::all_in(at);
    find.schedule.tiles =
        reinterpret_cast<offset_tile*>(static_cast<hw::chunk*>(at) + find.board_chunks);
  }
};

/// `chosen` has passed check_policy.
inline status plan_offsets(const offset_problem& problem, const device_traits& device,
                           const policy& chosen, offset_plan& plan) {
  constexpr int64_t max_windows = 0x7fffffff;
  // With the block's totals, that stays under the 48 KiB that every GPU has for a block.
  const int max_stage_bytes = (problem.value_bytes <= 32 ? 45 : 36) << 10;
  const int64_t steps = problem.offsets.steps();
  const tile_tuning tuned =
      tuning_for({true, steps, size_t(problem.slot_bytes), problem.value_bytes}, device);
  const auto stage_bytes = [&](int warps) {
    return offset_stage_bytes(warps * hw::warp_size, problem.slot_bytes, problem.value_bytes);
  };
  int warps = given_or(chosen.warps, tuned.warps);
  while (stage_bytes(warps) > max_stage_bytes) warps /= 2;

  const int capacity = warps * hw::warp_size * run_items_for(problem.slot_bytes);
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
      given_or(chosen.prefetch_bytes, tuned.prefetch_bytes) / (window_steps * problem.slot_bytes);
  blocks.by_ticket = chosen.claim == tile_claim::ticket;
  find.schedule.offsets = problem.offsets;
  find.schedule.slots = uint32_t(steps / capacity);
  find.board_chunks =
      board_bytes(find.schedule.slots, problem.value_bytes, blocks.fan_in_bits) / hw::chunk_bytes;
  find.windows = uint32_t(windows);
  find.window_steps = window_steps;
  find.capacity_bits = hw::highest_bit(capacity);

  constexpr int windows_per_block =
      offset_tiles_kernel::max_threads / hw::warp_size * offset_tiles_kernel::windows_per_warp;
  constexpr int checks_per_block = 4 * offset_tiles_kernel::max_threads;
  constexpr int64_t most_check_blocks = 1 << 13;
  const int64_t segments = problem.offsets.segments;
  const int64_t check_blocks = lesser(segments / checks_per_block + 1, +most_check_blocks);
  find.check.share = offset_check::share_of(segments, check_blocks);
  find.search_blocks = uint32_t((windows - 1) / windows_per_block + 1);
  plan.find_shape = {unsigned(find.search_blocks + check_blocks), offset_tiles_kernel::max_threads};
  plan.shape = {unsigned(windows), unsigned(warps * hw::warp_size), size_t(stage_bytes(warps))};
  plan.workspace_bytes = find.board_chunks * hw::chunk_bytes +
                         size_t(windows) * tiles_per_window * sizeof(offset_tile);
  return {};
}

}  // namespace warpfold::detail
