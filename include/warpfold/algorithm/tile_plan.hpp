// Plans a scan or a reduction: sizes and a device in, a launch out.
#pragma once

#include <warpfold/algorithm/tile_tuning.hpp>
#include <warpfold/runtime/launch_shape.hpp>
#include <warpfold/runtime/policy.hpp>
#include <warpfold/runtime/status.hpp>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

struct tile_plan {
  launch_shape shape;
  tile_schedule schedule{};  ///< without its board
  size_t scratch_bytes = 0;
};

inline bool is_power_of_two_within(int x, int low, int high) {
  return x >= low && x <= high && is_power_of_two(x);
}

inline status check_policy(const policy& chosen) {
  const auto check = [](const char* field, int value, bool is_allowed, const char* rule) {
    if (value == policy::automatic || is_allowed) return status{};
    return failure(errc::invalid_argument, "policy.%s %s %d", field, rule, value);
  };
  WF_DETAIL_TRY(check("warps", chosen.warps,
                      is_power_of_two_within(chosen.warps, 1, max_tile_warps),
                      "must be 1, 2, 4 or 8, not"));
  WF_DETAIL_TRY(check("fan_in", chosen.fan_in,
                      is_power_of_two_within(chosen.fan_in, 2, hw::warp_size),
                      "must be 2, 4, 8, 16 or 32, not"));
  WF_DETAIL_TRY(
      check("prefetch_bytes", chosen.prefetch_bytes, chosen.prefetch_bytes >= 0, "is negative:"));
  if (chosen.schedule < scan_schedule::automatic || chosen.schedule > scan_schedule::pipelined) {
    return failure(errc::invalid_argument,
                   "policy.schedule must be automatic, tile_per_block or pipelined, not %d",
                   int(chosen.schedule));
  }
  return check("stages", chosen.stages, chosen.stages >= 2 && chosen.stages <= max_stages,
               "must be from 2 to 16, not");
}

/// `asked` has passed check_policy.
inline status plan_tiles(const tile_problem& problem, const device_traits& device, policy asked,
                         tile_plan& plan) {
  constexpr size_t max_tiles = 0x7fffffff;
  if (asked.schedule == scan_schedule::automatic) asked.schedule = scan_schedule::tile_per_block;
  const policy chosen = resolved(asked, problem, device);
  const tile_tuning tuned = tuning_for(problem, device);

  const size_t piece_items = size_t{hw::warp_size} * run_items_for(problem.item_bytes);
  int warps = given_or(chosen.warps, tuned.warps);
  while (warps * problem.buffer_bytes > max_unasked_shared_bytes) warps /= 2;

  const size_t tile_items = piece_items * warps;
  const auto tiles = greater<size_t>((size_t(problem.length) + tile_items - 1) / tile_items, 1);
  if (tiles > max_tiles) {
    return failure(errc::invalid_argument,
                   "the length %zu is more than one launch covers, which is %zu of these items",
                   size_t(problem.length), max_tiles * tile_items);
  }

  plan.shape = {unsigned(tiles), unsigned(warps * hw::warp_size), warps * problem.buffer_bytes};
  plan.schedule.warps = uint8_t(warps);
  plan.schedule.fan_in_bits = uint8_t(hw::highest_bit(given_or(chosen.fan_in, hw::warp_size)));
  plan.schedule.prefetch_tiles = int(size_t(given_or(chosen.prefetch_bytes, tuned.prefetch_bytes)) /
                                     (tile_items * problem.item_bytes));
  plan.schedule.by_ticket = tiles > 1 && chosen.claim == tile_claim::ticket;
  plan.scratch_bytes =
      tiles > 1 ? board_bytes(tiles, problem.value_bytes, plan.schedule.fan_in_bits) : 0;
  return {};
}

}  // namespace warpfold::detail
