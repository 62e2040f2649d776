// Hands a checked scan of a whole array to a backend that runs kernels, under one of the schedules.
#pragma once

#include <warpfold/algorithm/flat/pipeline_plan.hpp>
#include <warpfold/algorithm/flat/pipelined_kernel.hpp>
#include <warpfold/algorithm/flat/scan_kernel.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>

namespace warpfold::detail {

/// The older of the device and what the kernel was compiled for.
template <class Kernel, class Backend>
status usable_architecture(Backend& on, int& architecture) {
  architecture = driver<Backend>::traits(on).architecture;
  if constexpr (stl::is_same_v<Backend, gpu_backend>) {
    return driver<Backend>::template architecture_of<Kernel>(architecture);
  } else {
    return {};
  }
}

/// A second kernel takes time to compile, so it is there only if a policy may ask for it: the
/// caller's, or one of the build's tuning tables.
template <bool HasPolicy, class Backend, class Job>
status launch_scan(Backend& on, const Job& job, policy asked) {
  using plain = scan_kernel<Job>;
  if constexpr (can_pipeline<Job> && (HasPolicy || tables_may_pipeline(kind_of_job<Job>))) {
    using pipelined = pipelined_scan_kernel<Job>;
    const tile_problem problem{true, job.items.capacity, plain::widest,
                               sizeof(typename plain::value), class_of(job)};
    const device_traits& device = driver<Backend>::traits(on);
    const policy chosen = resolved(asked, problem, device);
    int architecture = 0;
    if (chosen.schedule == scan_schedule::pipelined) {
      WF_DETAIL_TRY(usable_architecture<pipelined>(on, architecture));
    }
    if (architecture >= first_pipelining_architecture) {
      pipeline_plan plan;
      WF_DETAIL_TRY(plan_pipeline(problem, device, chosen, plan));
      WF_DETAIL_TRY(give_board(on, plan));
      return driver<Backend>::launch(on, plan.shape, pipelined{plan.schedule, job});
    }
  }
  asked.schedule = scan_schedule::tile_per_block;
  return launch_tiles<plain>(on, job, asked, true);
}

}  // namespace warpfold::detail
