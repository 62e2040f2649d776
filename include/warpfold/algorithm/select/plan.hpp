// The planner of selections. It knows sizes and no types, so Python calls it too.
#pragma once

#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/algorithm/select/job.hpp>

namespace warpfold::detail {

struct select_problem {
  int64_t length;
  size_t item_bytes, buffer_bytes;  ///< as in a tile_problem, without the flags' buffer
  size_t flag_bytes;                ///< of one flag, or 0
  bool others_follow;               ///< in the same output, after the items that are kept
  policy asked = {};                ///< has passed check_policy
};

inline status plan_select(const select_problem& problem, const device_traits& device,
                          tile_plan& plan) {
  tile_problem tiles{true, problem.length, problem.item_bytes, sizeof(uint64_t)};
  tiles.is_whole_array = true;
  tiles.buffer_bytes = problem.buffer_bytes;
  if (problem.flag_bytes != 0) {
    tiles.buffer_bytes += buffer_bytes_for(problem.flag_bytes, run_items_for(problem.item_bytes));
  }
  WF_DETAIL_TRY(plan_tiles(tiles, device, problem.asked, plan));
  // The flags share L2 with the items.
  plan.schedule.prefetch_tiles = int(plan.schedule.prefetch_tiles * problem.item_bytes /
                                     (problem.item_bytes + problem.flag_bytes));
  return {};
}

/// Has `launch(shape, schedule, pass)` launch the kernel. Where the other items follow the kept
/// ones, a pass before that counts those.
template <class Backend, class Launch>
status launch_select(Backend& on, const select_problem& problem, select_pass pass,
                     const Launch& launch) {
  tile_plan plan;
  WF_DETAIL_TRY(plan_select(problem, driver<Backend>::traits(on), plan));
  WF_DETAIL_TRY(give_board(on, plan));
  if (problem.others_follow) {
    void* kept = nullptr;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, sizeof(int64_t), kept));
    WF_DETAIL_TRY(launch(plan.shape, plan.schedule, select_pass{0, {kept}}));
    pass.others_start = static_cast<const int64_t*>(kept);
  }
  return launch(plan.shape, plan.schedule, pass);
}

}  // namespace warpfold::detail
