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
  using layout = typename Kernel::layout;
  return {is_scan,
          length,
          layout::item_bytes,
          sizeof(typename Kernel::value),
          {},
          false,
          size_t(layout::buffer_bytes())};
}

}  // namespace warpfold::detail
