// Hands a checked job to its backend.
#pragma once

#include <warpfold/algorithm/tile_plan.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

template <class Backend, class Plan>
status give_board(Backend& on, Plan& plan) {
  if (plan.scratch_bytes == 0) return {};
  return driver<Backend>::board(on, plan.scratch_bytes, plan.schedule.board);
}

/// For the backends that run kernels: the GPU and the simulator take the same steps. `others` are
/// the kernel's members between its schedule and its job.
template <class Kernel, class Backend, class Job, class... Others>
status launch_tiles(Backend& on, const Job& job, const policy& chosen, bool is_scan,
                    const Others&... others) {
  tile_problem problem{is_scan, job.items.capacity, Kernel::widest, sizeof(typename Kernel::value)};
  if constexpr (sizeof...(Others) == 0) {
    problem.calls = class_of(job);
    problem.is_whole_array = true;
  }
  tile_plan plan;
  WF_DETAIL_TRY(plan_tiles(problem, driver<Backend>::traits(on), chosen, plan));
  WF_DETAIL_TRY(give_board(on, plan));
  return driver<Backend>::launch(on, plan.shape, Kernel{plan.schedule, others..., job});
}

}  // namespace warpfold::detail
