// Launches a call along an axis, with the kernels that the library's planner asks for.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/gathered/launch.hpp>

#include "gpu/turn.hpp"

namespace warpfold::python {

template <>
inline constexpr const char* header_of<offset_tiles_kernel> = "offset_tiles.hpp";

/// `form` names a line_form, and not yet a kernel.
template <class Formula>
status launch_named_lines(gpu_turn& on, const formula_call& call, const line_fold<Formula>& fold,
                          call_class calls, kernel_name form) {
  if (call.order.is_given()) {
    return launch_gathered(
        on, call, fold, [&](row_access access, const auto& shape, const auto& job) {
          constexpr const char* names[] = {"row_access::by_item", "row_access::half_pack",
                                           "row_access::whole_pack"};
          const std::string kernel = instance("gathered_kernel", form.type, names[int(access)]);
          return on.launch(shape, {"gathered.hpp", kernel, form.expression, true}, job);
        });
  }
  if (call.outer_axes != 0) form.type = instance("joined_form", form.type);
  const auto launch = [&](auto by, const launch_shape& shape, const auto& job) {
    constexpr bool starts_early = stl::is_same_v<decltype(job), const segment_tile_job<Formula>&>;
    return on.launch(
        shape, {form.header, instance(by.name, form.type), form.expression, starts_early}, job);
  };
  constexpr unsigned every_call =
      every_kind | in_lanes | in_columns | in_all_columns | in_segment_tiles;
  return launch_lines<every_call>(on, call, fold, calls, launch);
}

}  // namespace warpfold::python
