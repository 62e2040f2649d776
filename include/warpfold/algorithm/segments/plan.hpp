// The planner of calls with segments. It knows sizes and no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/offset_tiles_plan.hpp>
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

inline status plan_offsets(const segments_problem& problem, const device_traits& device,
                           offset_plan& plan) {
  const policy& chosen = problem.asked;
  const auto slot_bytes = int(problem.as_launched().item_bytes);
  const size_t value_bytes = problem.tiles.value_bytes;
  // With the block's totals, that stays under the 48 KiB that every GPU has for a block.
  const int max_buffer_bytes = (value_bytes <= 32 ? 45 : 36) << 10;
  const int64_t steps = problem.offsets.steps();
  const tile_tuning tuned = tuning_for({true, steps, size_t(slot_bytes), value_bytes}, device);
  const auto buffer_bytes = [&](int warps) {
    return offset_buffer_bytes(warps * hw::warp_size, slot_bytes, value_bytes);
  };
  int warps = given_or(chosen.warps, tuned.warps);
  while (buffer_bytes(warps) > max_buffer_bytes) warps /= 2;

  offset_schedule& schedule = plan.find.schedule;
  tile_schedule& blocks = schedule.blocks;
  blocks.warps = uint8_t(warps);
  blocks.fan_in_bits = uint8_t(hw::highest_bit(given_or(chosen.fan_in, hw::warp_size)));
  blocks.by_ticket = chosen.claim == tile_claim::ticket;
  schedule.offsets = problem.offsets;
  schedule.must_span = problem.must_span;
  const auto board = [&](size_t parts) {
    return board_bytes(parts, value_bytes, blocks.fan_in_bits);
  };
  WF_DETAIL_TRY(plan_offset_tiles(warps * hw::warp_size * run_items_for(slot_bytes), board, plan));
  blocks.prefetch_tiles =
      given_or(chosen.prefetch_bytes, tuned.prefetch_bytes) / (plan.find.window_steps * slot_bytes);
  plan.shape = {plan.find.windows, unsigned(warps * hw::warp_size), size_t(buffer_bytes(warps))};
  return {};
}

/// Launches the search, and then has `launch(shape, schedule)` launch the kernel that folds.
template <class Backend, class Launch>
status launch_by_offsets(Backend& on, const segments_problem& problem, const Launch& launch) {
  offset_plan plan;
  WF_DETAIL_TRY(plan_offsets(problem, driver<Backend>::traits(on), plan));
  WF_DETAIL_TRY(launch_offset_tiles(on, plan));
  return launch(plan.shape, plan.find.schedule);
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
