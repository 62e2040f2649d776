// The launches of a row problem, for C++ and Python alike.
//
// Only `kernels` knows their types. It has
//   fits_cluster(on, plan, fits) and launch(on, plan)    for the kernel that plan.kernel names
//   launch_columns(on, plan)
//   launch_partials(on, shape, job)
//   tiny_widths                                          the sum of those of its tiny kernels
#pragma once

#include <warpfold/algorithm/rows/plan.hpp>

namespace warpfold::detail {

template <class Backend, class Kernels>
status launch_planned_rows(Backend& on, row_plan& plan, const Kernels& kernels) {
  if (plan.workspace_bytes != 0) {
    void* workspace = nullptr;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
    plan.use_workspace(workspace);
  }
  for (int turn = 0; turn < plan.launches && plan.job.operands.rows != 0; ++turn) {
    plan.job.turn = turn;
    WF_DETAIL_TRY(kernels.launch(on, plan));
  }
  if (plan.measures_first && plan.job.operands.rows != 0) {
    WF_DETAIL_TRY(kernels.launch_columns(on, plan));
  }
  for (int level = 0; level < plan.levels; ++level) {
    WF_DETAIL_TRY(kernels.launch_partials(on, plan.level_shapes[level], plan.level_jobs[level]));
  }
  return {};
}

/// Plans again with smaller clusters until one fits. No plan changes a bit.
template <class Backend, class Kernels>
status launch_rows(Backend& on, const row_problem& problem, const Kernels& kernels) {
  if (problem.operands.length == 0) return {};
  for (device_traits device = driver<Backend>::traits(on);;) {
    row_tuning wish = tuning_for(problem, device);
    wish.tiny_widths &= Kernels::tiny_widths;
    row_plan plan;
    WF_DETAIL_TRY(plan_rows(problem, device, wish, plan));
    const auto blocks = int(volume(plan.shape.cluster));
    bool fits = true;
    if (blocks > 1 && problem.operands.rows != 0) {
      WF_DETAIL_TRY(kernels.fits_cluster(on, plan, fits));
    }
    if (fits) return launch_planned_rows(on, plan, kernels);
    device.max_cluster_blocks = power_of_two_from(blocks) / 2;
  }
}

}  // namespace warpfold::detail
