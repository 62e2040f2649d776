// What the launches of all the tile kernels share.
#pragma once

#include <warpfold/algorithm/tile_plan.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

template <class Backend, class Plan>
status give_board(Backend& on, Plan& plan) {
  if (plan.scratch_bytes == 0) return {};
  return driver<Backend>::board(on, plan.scratch_bytes, plan.schedule.board);
}

/// The sizes of a Kernel, for its planner.
template <class Kernel>
tile_problem problem_of(bool is_scan, int64_t length) {
  return {is_scan, length, Kernel::widest, sizeof(typename Kernel::value)};
}

}  // namespace warpfold::detail
