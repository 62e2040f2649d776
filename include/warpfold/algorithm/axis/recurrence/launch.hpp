// The launch of the forward recurrence, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/launch.hpp>
#include <warpfold/algorithm/axis/recurrence/formula.hpp>
#include <warpfold/algorithm/axis/recurrence/plan.hpp>

namespace warpfold::detail {

template <class State>
prefix<hw::chunk> without_type(const prefix<State>& initial) {
  return {detail::bit_cast<hw::chunk>(initial.folded), initial.is_empty};
}

template <class State>
line_fold<recurrence_formula<State>> recurrence_from(const prefix<State>& initial) {
  return {{recurrence_formula<State>::lift_init(initial.folded), initial.is_empty}, {}, {}};
}

/// Lines along memory, in segments that are too long for single threads.
inline bool has_packed_rows(const line_set& lines) {
  return lines.has_offsets() && !lies_across(lines.arrays[main_input]) &&
         lines.length / lines.offsets.segments >= 64;
}

// The limits in these rules were measured on an H200.

/// Whether the recurrence's own kernel is quicker than the boxes, for an input along memory.
inline bool suits_parts_of_rows(const line_set& lines, int64_t item_bytes) {
  const int64_t length = lines.length;
  if (lines.has_offsets()) return has_packed_rows(lines);
  if (const int closest = closest_in_output(lines); closest >= 0) {
    return length >= 32 && lines.extents[closest] * item_bytes >= 64;
  }
  if (magnitude(lines.arrays[main_input].along) != item_bytes) return false;
  if (item_bytes >= 8) return length % 2 == 0 || length >= 1024;
  const bool fills_parts = (length & (length - 1)) == 0;
  if (item_bytes == 2) return length > 2048 && !fills_parts && count_lines(lines) >= 64;
  return fills_parts && length >= 256 && length <= 4096;
}

/// The same for any input. Boxes are at their best on very few lines abreast.
inline bool suits_parts(const line_set& lines, const formula_call& call) {
  const line_array& input = lines.arrays[main_input];
  const auto item_bytes = int64_t(call.input().item_bytes);
  if (!lies_across(input)) return suits_parts_of_rows(lines, item_bytes);
  // A warp has the input's neighbouring lines, so its stores may each go to a sector of their own.
  const line_array& output = lines.arrays[main_output];
  const bool scatters = magnitude(output.across[0]) >= 32 &&
                        magnitude(output.along) != int64_t(call.output().item_bytes);
  // Only the gates may have kept the first two dimensions apart.
  const bool continues = input.across[1] == input.across[0] * lines.extents[0];
  const int64_t abreast = lines.extents[0] * (continues ? lines.extents[1] : 1);
  return (abreast * item_bytes >= 32 || abreast > 8) && !scatters;
}

/// Whether single threads are best, if their planner takes the call.
template <class State>
bool suits_single_threads(const line_set& lines) {
  if (lines.has_offsets()) return !has_packed_rows(lines);
  if (!is_real<State>) return lines.length < recurrence_run_items(sizeof(State));
  return sizeof(State) == 4 && lines.length > 4 && lines.length <= 24 &&
         closest_in_output(lines) <= 0;
}

/// Launches a checked call that has something to write, by `launch_own(shape, schedule)` if it
/// takes the recurrence's own kernel. So does any call of up to `few_items`, unless its lines are
/// very short. The other arguments are as in launch_lines.
template <unsigned Calls, class State, class Backend, class Launch, class LaunchOwn>
status launch_recurrence(Backend& on, const formula_call& call, const prefix<State>& initial,
                         call_class calls, [[maybe_unused]] const Launch& launch,
                         const LaunchOwn& launch_own, [[maybe_unused]] int64_t few_items = 0) {
  recurrence_problem problem{lines_of(call), sizeof(State), {}, without_type(initial)};
  const line_set& lines = problem.lines;
  const line_sizes sizes =
      sizes_of<recurrence_formula<State>>(call, *call.declared, call.input().item_bytes);
  const device_traits& device = driver<Backend>::traits(on);
  problem.chosen = over_entry(call.chosen, entry_for(device, calls, lines, sizes));
  if constexpr (Calls != 0) {
    direct_plan<direct_schedule> plan;
    direct_planner planner(call, lines, sizes, device, plan);
    if (suits_single_threads<State>(lines) && !asks_for_boxes(problem.chosen) &&
        planner.run(lines.has_offsets())) {
      return launch_threads<(Calls & ~in_columns)>(on, plan, planner.work(),
                                                   recurrence_from(initial), launch);
    }
  }
  if constexpr (is_real<State>) {  // the boxes have no shortcut for complex steps
    const auto suits_columns = [&] {
      return (Calls & in_columns) != 0 && !asks_for_boxes(call.chosen) &&
             column_planner(lines, sizes, column_math_of<recurrence_formula<State>>)
                 .is_best(device);
    };
    const bool is_short = lines.length < recurrence_run_items(sizeof(State));
    const bool is_large = call.input().items() > few_items;
    if (is_short || (is_large && (!suits_parts(lines, call) || suits_columns()))) {
      return launch_lines<Calls>(on, call, recurrence_from(initial), calls, launch);
    }
  }
  for (const int k : {recurrence_arrays::b, recurrence_arrays::h, recurrence_arrays::a}) {
    problem.item_bytes[k] = call.arrays[k].item_bytes;
  }
  if (!lies_across(lines.arrays[main_input])) make_side_for_output(problem.lines);
  problem.offsets_must_span = call.offsets_must_span;
  part_planner plan(problem);
  WF_DETAIL_TRY(plan.run());
  return launch_parts(on, plan, launch_own);
}

}  // namespace warpfold::detail
