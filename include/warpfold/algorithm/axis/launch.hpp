// The launch of a call along an axis, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/plan.hpp>
#include <warpfold/algorithm/axis/tuning.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>

namespace warpfold::detail {

/// Plans a checked call that has something to write, and gets its scratch. `calls` is its class in
/// the tuning tables, but for the layout.
template <class Backend>
status prepare_lines(Backend& on, const formula_call& call, int value_bytes, int run_value_bytes,
                     call_class calls, line_plan& plan) {
  array<int, max_operands> item_bytes{};
  for (int k = 0; k < max_operands; ++k) item_bytes[k] = int(call.arrays[k].item_bytes);
  const line_sizes sizes(*call.declared, call.kind, item_bytes, value_bytes, run_value_bytes);
  const line_set& lines = plan.schedule.lines = lines_of(call);
  const device_traits& device = driver<Backend>::traits(on);
  const table_entry* const entry = entry_for(device, calls, lines, sizes);
  WF_DETAIL_TRY(plan_lines(sizes, device, over_entry(call.chosen, entry), plan));
  WF_DETAIL_TRY(give_board(on, plan));
  if (!call.offsets.is_given()) return {};
  plan.schedule.check.must_span = call.offsets_must_span;
  return driver<Backend>::faults(on, plan.schedule.check.faults);
}

/// Calls `launch(shape, job)`, which alone knows the types of the items.
template <class Formula, class Backend, class Launch>
status launch_lines(Backend& on, const formula_call& call, const line_fold<Formula>& fold,
                    call_class calls, const Launch& launch) {
  line_plan plan;
  WF_DETAIL_TRY(
      prepare_lines(on, call, sizeof fold.init.folded, Formula::run_value_bytes, calls, plan));
  if (is_monotone<typename Formula::math> && call.kind != line_kind::reduce) {
    make_room_for_totals(plan, sizeof fold.init.folded);
  }
  line_job<Formula> job{plan.schedule, {}, fold};
  for (int k = 0; k < max_operands; ++k) {
    if (is_in(plan.walked, k)) job.walks[rank_in(job.walked, k)] = plan.walks[k];
  }
  return launch(plan.shape, job);
}

}  // namespace warpfold::detail
