// Hands a checked row problem to a backend that runs kernels.
#pragma once

#include <warpfold/backend/driver.hpp>
#include <warpfold/kernel/row_direct.hpp>
#include <warpfold/kernel/rows.hpp>
#include <warpfold/plan/row_plan.hpp>

namespace warpfold {
class gpu;
}  // namespace warpfold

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

/// A kernel that was built for a GPU before sm_90 also runs on later ones, but not in clusters.
/// Asking takes time, so only a call that would use them does.
template <row_function Function, bool Backward, class Item, class Weight, class Backend>
status plan_and_launch_rows(Backend& on, const row_problem& problem) {
  device_traits device = driver<Backend>::traits(on);
  row_tuning wish = tuning_for(problem, device);
  if constexpr (stl::is_same_v<Backend, gpu>) {
    if (wish.most_slices > 1 && fitting_layout(problem, device, wish).slices > 1) {
      using kernel = row_kernel<Function, Backward, Item, Weight>;
      int built_for = 0;
      WF_DETAIL_TRY(driver<Backend>::template architecture_of<kernel>(built_for));
      if (built_for < 90) {
        device.architecture = built_for;
        wish = tuning_for(problem, device);
      }
    }
  }
  row_plan plan;
  WF_DETAIL_TRY(prepare_rows(on, problem, device, wish, plan));
  return launch_rows<Function, Backward, Item, Weight>(on, plan);
}

}  // namespace warpfold::detail
