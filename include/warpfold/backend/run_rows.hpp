// Hands a checked row problem to a backend that runs kernels.
#pragma once

#include <warpfold/backend/driver.hpp>
#include <warpfold/kernel/row_direct.hpp>
#include <warpfold/kernel/rows.hpp>
#include <warpfold/plan/row_plan.hpp>

namespace warpfold::detail {

/// Plans the launches and gives them their workspace.
template <class Backend>
status prepare_rows(Backend& on, const row_problem& problem, const device_traits& device,
                    const row_tuning& wish, row_plan& plan) {
  WF_DETAIL_TRY(plan_rows(problem, device, wish, plan));
  if (plan.workspace_bytes == 0) return {};
  void* workspace = nullptr;
  WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
  plan.use_workspace(workspace);
  return {};
}

template <row_function Function, bool Backward, class Item, class Weight, class Backend>
status launch_rows(Backend& on, const row_plan& plan) {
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

}  // namespace warpfold::detail
