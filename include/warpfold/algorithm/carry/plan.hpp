// Plans a call that continues a summary, and a merge of summaries.
#pragma once

#include <warpfold/algorithm/carry/levels.hpp>
#include <warpfold/algorithm/carry/merge.hpp>
#include <warpfold/algorithm/tile_plan.hpp>

namespace warpfold::detail {

/// As plan_tiles, for items that stand from `begin` on in a longer sequence. The kernel has
/// `static_bytes` of shared memory of its own.
inline status plan_carried(tile_problem problem, int64_t begin, size_t static_bytes,
                           const device_traits& device, policy chosen, tile_plan& plan) {
  chosen.schedule = scan_schedule::tile_per_block;
  WF_DETAIL_TRY(plan_tiles(problem, device, chosen, plan));

  // The tile's size says how much of the first one is skipped, and so it must not change with that.
  chosen.warps = plan.schedule.warps;
  while (chosen.warps * problem.buffer_bytes + static_bytes > all_unasked_shared_bytes)
    chosen.warps /= 2;
  problem.length +=
      begin % (int64_t{chosen.warps} * hw::warp_size * run_items_for(problem.item_bytes));
  WF_DETAIL_TRY(plan_tiles(problem, device, chosen, plan));
  if (plan.scratch_bytes == 0) return {};

  size_t slots = 0;
  uint32_t units = plan.shape.grid.x;
  for (int level = 0; level < summary_levels; level += plan.schedule.fan_in_bits) {
    slots += units + carried_spare_slots;
    units >>= plan.schedule.fan_in_bits;
  }
  plan.scratch_bytes = bytes_of_board(slots, problem.value_bytes);
  return {};
}

inline launch_shape plan_merge(int summaries, size_t summary_bytes, size_t value_bytes) {
  const int in_block = clamped(summaries, 1, summaries_a_block);
  return {unsigned(greater(covering(summaries, summaries_a_block), 1)),
          unsigned(covering(in_block, 2) * hw::warp_size),
          merges_in_shared(value_bytes) ? in_block * summary_bytes : 0};
}

}  // namespace warpfold::detail
