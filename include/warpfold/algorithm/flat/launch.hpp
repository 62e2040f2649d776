// Checks the memory of a scan or a reduction of a whole array, and hands it to its backend.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/algorithm/flat/kernels.hpp>
#include <warpfold/algorithm/flat/pipelined_kernel.hpp>
#include <warpfold/algorithm/flat/plan.hpp>
#include <warpfold/algorithm/mapped_input.hpp>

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

/// A reduction has read its input by the time that it writes, so its result may lie there.
template <class Backend, class Job, class Total>
status check_flat_memory(Backend& on, const Job& job, const Total& total_at) {
  const auto& items = job.items;
  const region input = region_of("the input", items.in, items.capacity);
  const region output = region_of("the output", job.out, Job::is_scan ? items.capacity : 0);
  const region result =
      Job::is_scan ? region_of("the total", total_at) : region_of("the result", job.out);
  const region init = region_of("init", items.init);
  const region count = region_of("the valid count", items.count);
  WF_DETAIL_TRY(check_regions(on, {input, output, result, init, count}));
  WF_DETAIL_TRY(check_in_place_or_apart(input, output));
  WF_DETAIL_TRY(check_mapped(on, input.name, items.in, items.capacity, output, {}));
  WF_DETAIL_TRY(check_apart(output, {init, count, result}));
  return check_apart(result, {count});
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
