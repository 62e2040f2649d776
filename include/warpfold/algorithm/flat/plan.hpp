// The planner of flat scans and reductions. It knows sizes and no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/flat/pipeline_stages.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>

namespace warpfold::detail {

constexpr int first_pipelining_architecture = 90;

struct flat_problem {
  tile_problem tiles;
  policy asked = {};  ///< has passed check_policy
  /// Of an input item, if the caller can launch the pipelined kernel. Otherwise 0.
  size_t pipelined_input_bytes = 0;
  /// Gives the architecture of that kernel's code, where it may be older than the device's.
  status (*pipelined_architecture)(int& architecture) = nullptr;
};

/// As many blocks as stay resident, with their shared memory divided into stages. `chosen` is
/// resolved, and the items pass suits_pipeline.
inline status plan_pipeline(const tile_problem& problem, const device_traits& device,
                            const policy& chosen, tile_plan& plan) {
  constexpr int usual_stages = 6;
  constexpr size_t reserved_bytes = 1024;  // of shared memory, by CUDA for each block
  WF_DETAIL_TRY(plan_tiles(problem, device, chosen, plan));
  const size_t tiles = plan.shape.grid.x;
  const int pieces = plan.schedule.warps;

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
  plan.schedule.stages = uint8_t(stages);
  plan.scratch_bytes = board_bytes(tiles, problem.value_bytes, plan.schedule.fan_in_bits);
  return {};
}

/// Chooses the schedule, and plans it.
inline status plan_flat(flat_problem problem, const device_traits& device, tile_plan& plan) {
  tile_problem& tiles = problem.tiles;
  if (tiles.is_scan && problem.pipelined_input_bytes != 0 &&
      suits_pipeline(problem.pipelined_input_bytes, tiles.item_bytes, tiles.value_bytes)) {
    const policy chosen = resolved(problem.asked, tiles, device);
    int architecture = chosen.schedule == scan_schedule::pipelined ? device.architecture : 0;
    if (architecture != 0 && problem.pipelined_architecture != nullptr) {
      WF_DETAIL_TRY(problem.pipelined_architecture(architecture));
    }
    if (architecture >= first_pipelining_architecture) {
      return plan_pipeline(tiles, device, chosen, plan);
    }
  }
  tiles.is_whole_array = true;
  if (tiles.is_scan) problem.asked.schedule = scan_schedule::tile_per_block;
  return plan_tiles(tiles, device, problem.asked, plan);
}

/// `launch(plan)` launches the pipelined kernel if the plan has stages, and else the usual one.
template <class Backend, class Launch>
status launch_flat(Backend& on, const flat_problem& problem, const Launch& launch) {
  tile_plan plan;
  WF_DETAIL_TRY(plan_flat(problem, driver<Backend>::traits(on), plan));
  WF_DETAIL_TRY(give_board(on, plan));
  return launch(plan);
}

}  // namespace warpfold::detail
