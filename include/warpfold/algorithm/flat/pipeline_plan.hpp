// Plans a pipelined scan: as many blocks as stay resident, with the shared memory cut into stages.
#pragma once

#include <warpfold/algorithm/flat/pipeline_stages.hpp>
#include <warpfold/algorithm/tile_plan.hpp>

namespace warpfold::detail {

constexpr int first_pipelining_architecture = 90;

struct pipeline_plan {
  launch_shape shape;
  pipeline_schedule schedule{};  ///< without its board
  size_t scratch_bytes = 0;
};

/// `chosen` is resolved, and the items pass suits_pipeline.
inline status plan_pipeline(const tile_problem& problem, const device_traits& device,
                            const policy& chosen, pipeline_plan& plan) {
  constexpr int usual_stages = 6;
  constexpr size_t reserved_bytes = 1024;  // of shared memory, by CUDA for each block
  tile_plan tiled;
  WF_DETAIL_TRY(plan_tiles(problem, device, chosen, tiled));
  const size_t tiles = tiled.shape.grid.x;
  const int pieces = tiled.schedule.warps;

  const size_t stage_bytes = bytes_of_stage(problem.item_bytes, problem.value_bytes, pieces);
  constexpr int most_warps = hw::max_block_threads / hw::warp_size;
  const int room =
      lesser(int(device.max_shared_bytes / stage_bytes), most_warps - pipeline_warps(pieces, 0));
  const int stages = lesser(given_or(chosen.stages, usual_stages), room);
  const int warps = pipeline_warps(pieces, stages);

  // A block too many would do no harm: it starts last, and finds no tile left.
  const size_t by_memory =
      (device.max_shared_bytes + reserved_bytes) / (stages * stage_bytes + reserved_bytes);
  const size_t by_registers = most_warps / warps;
  const size_t blocks = lesser(tiles, lesser(by_memory, by_registers) * device.multiprocessors);

  plan.shape = {unsigned(blocks), unsigned(warps * hw::warp_size), stages * stage_bytes};
  plan.schedule = {tiled.schedule, uint8_t(stages)};
  plan.scratch_bytes = board_bytes(tiles, problem.value_bytes, plan.schedule.fan_in_bits);
  return {};
}

}  // namespace warpfold::detail
