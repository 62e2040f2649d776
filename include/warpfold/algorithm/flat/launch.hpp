// Hands a checked scan or reduction of a whole array to its backend.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/algorithm/flat/kernels.hpp>
#include <warpfold/algorithm/flat/pipelined_kernel.hpp>
#include <warpfold/algorithm/flat/plan.hpp>

namespace warpfold::detail {

/// A second kernel takes time to compile, so it is there only if a policy may ask for it: the
/// caller's, or one of the build's tuning tables.
template <class Job, bool HasPolicy>
constexpr bool compiles_pipeline() {
  if constexpr (Job::is_scan) {
    return can_pipeline<Job> && (HasPolicy || tables_may_pipeline(kind_of_job<Job>));
  } else {
    return false;
  }
}

/// Job is a scan_job or a reduce_job.
template <bool HasPolicy, class Backend, class Job>
status run_flat(Backend& on, const Job& job, [[maybe_unused]] const policy& asked) {
  if constexpr (driver<Backend>::runs_kernels) {
    using usual = flat_kernel<Job>;
    using pipelined = pipelined_scan_kernel<Job>;
    flat_problem problem{problem_of<usual>(Job::is_scan, job.items.capacity), asked};
    problem.tiles.calls = class_of(job);
    if constexpr (compiles_pipeline<Job, HasPolicy>()) {
      problem.pipelined_input_bytes = sizeof *job.items.in;
      if constexpr (stl::is_same_v<Backend, gpu_backend>) {
        problem.pipelined_architecture = driver<Backend>::template architecture_of<pipelined>;
      }
    }
    return launch_flat(on, problem, [&](const tile_plan& plan) {
      if constexpr (compiles_pipeline<Job, HasPolicy>()) {
        if (plan.schedule.stages != 0) {
          return driver<Backend>::launch(on, plan.shape, pipelined{plan.schedule, job});
        }
      }
      return driver<Backend>::launch(on, plan.shape, usual{plan.schedule, job});
    });
  } else if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only operator
  } else {
    return on_cpu::fold(driver<Backend>::team(on), job);
  }
}

}  // namespace warpfold::detail
