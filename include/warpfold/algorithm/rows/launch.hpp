// Hands a checked row problem to a backend that runs kernels.
#pragma once

#include <warpfold/algorithm/rows/direct_kernel.hpp>
#include <warpfold/algorithm/rows/kernel.hpp>
#include <warpfold/algorithm/rows/plan.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

template <row_function Function, bool Backward, class Item, class Weight, class Backend>
status launch_rows(Backend& on, row_plan& plan) {
  if (plan.workspace_bytes != 0) {
    void* workspace = nullptr;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
    plan.use_workspace(workspace);
  }
  if constexpr (!Backward) {
    if (plan.has_rows() && plan.is_direct) {
      return driver<Backend>::launch(on, plan.direct_shape,
                                     direct_row_kernel<Function, Item, Weight>{plan.direct_job});
    }
  }
  if (plan.has_rows() && plan.is_aligned) {
    WF_DETAIL_TRY(driver<Backend>::launch(
        on, plan.shape, row_kernel<Function, Backward, Item, Weight, true>{plan.job}));
  } else if (plan.has_rows()) {
    WF_DETAIL_TRY(driver<Backend>::launch(on, plan.shape,
                                          row_kernel<Function, Backward, Item, Weight>{plan.job}));
  }
  if constexpr (Backward && is_norm(Function)) {
    for (int level = 0; level < plan.levels; ++level) {
      WF_DETAIL_TRY(driver<Backend>::launch(on, plan.level_shapes[level],
                                            partials_kernel<Weight>{plan.level_jobs[level]}));
    }
  }
  return {};
}

/// Plans again with smaller clusters until one fits. No plan changes a bit.
template <row_function Function, bool Backward, class Item, class Weight, class Backend>
status plan_and_launch_rows(Backend& on, const row_problem& problem) {
  using aligned = row_kernel<Function, Backward, Item, Weight, true>;
  using general = row_kernel<Function, Backward, Item, Weight>;
  for (device_traits device = driver<Backend>::traits(on);;) {
    row_plan plan;
    WF_DETAIL_TRY(plan_rows(problem, device, tuning_for(problem, device), plan));
    const auto blocks = int(volume(plan.shape.cluster));
    bool fits = true;
    if (blocks > 1 && plan.has_rows() && !plan.is_direct) {
      WF_DETAIL_TRY(plan.is_aligned
                        ? driver<Backend>::template fits_cluster<aligned>(on, plan.shape, fits)
                        : driver<Backend>::template fits_cluster<general>(on, plan.shape, fits));
    }
    if (fits) return launch_rows<Function, Backward, Item, Weight>(on, plan);
    device.max_cluster_blocks = power_of_two_from(blocks) / 2;
  }
}

}  // namespace warpfold::detail
