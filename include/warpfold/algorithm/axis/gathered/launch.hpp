// A reduction of segments whose positions an order names, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/gathered/kernel.hpp>
#include <warpfold/algorithm/axis/gathered/plan.hpp>
#include <warpfold/algorithm/axis/launch.hpp>

namespace warpfold::detail {

/// Launches a checked call that has something to write, by `launch(access, shape, job)`.
template <class Formula, class Backend, class Launch>
status launch_gathered(Backend& on, const formula_call& call, const line_fold<Formula>& fold,
                       const Launch& launch) {
  const line_sizes sizes = sizes_of<Formula>(call, *call.declared, call.input().item_bytes);
  return gathered_planner(call, sizes, driver<Backend>::traits(on))
      .run(on,
           [&](row_access access, const launch_shape& shape, const gathered_schedule& schedule) {
             return launch(access, shape, gathered_job<Formula>{schedule, fold});
           });
}

}  // namespace warpfold::detail
