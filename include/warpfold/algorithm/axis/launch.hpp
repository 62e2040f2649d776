// The launch of a call along an axis, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/direct/column_plan.hpp>
#include <warpfold/algorithm/axis/direct/kernel.hpp>
#include <warpfold/algorithm/axis/direct/output_tiles.hpp>
#include <warpfold/algorithm/axis/direct/reduce_kernel.hpp>
#include <warpfold/algorithm/axis/direct/reduce_plan.hpp>
#include <warpfold/algorithm/axis/direct/row_parts.hpp>
#include <warpfold/algorithm/axis/direct/row_parts_plan.hpp>
#include <warpfold/algorithm/axis/plan.hpp>
#include <warpfold/algorithm/axis/segmented/kernel.hpp>
#include <warpfold/algorithm/axis/segmented/plan.hpp>
#include <warpfold/algorithm/axis/streaming_plan.hpp>
#include <warpfold/algorithm/axis/tuning.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>

namespace warpfold::detail {

// The kernels that a call may take. C++ instantiates `of` with its Form, and Python spells it out.
struct by_boxes {
  static constexpr const char* name = "line_kernel";
  template <class Form>
  using of = line_kernel<Form>;
};
template <thread_work Work>
struct by_threads {
  static constexpr const char* name = Work == thread_work::whole_lines    ? "whole_lines_kernel"
                                      : Work == thread_work::bundled_part ? "bundled_part_kernel"
                                                                          : "single_part_kernel";
  template <class Form>
  using of = direct_line_kernel<Form, Work>;
};
template <lane_unit Unit>
struct by_lanes {
  static constexpr const char* name = Unit == lane_unit::chunks  ? "reduce_chunks_kernel"
                                      : Unit == lane_unit::words ? "reduce_words_kernel"
                                                                 : "reduce_packs_kernel";
  template <class Form>
  using of = reduce_kernel<Form, Unit>;
};
template <int Length>
struct by_columns {
  static constexpr const char* name = Length == 0   ? "long_columns_kernel"
                                      : Length == 2 ? "columns_of_2_kernel"
                                      : Length == 4 ? "columns_of_4_kernel"
                                                    : "columns_of_8_kernel";
  template <class Form>
  using of = column_scan_kernel<Form, Length>;
};
struct by_lanes_on_rows {
  static constexpr const char* name = "reduce_rows_kernel";
  template <class Form>
  using of = reduce_rows_kernel<Form>;
};
struct by_streaming {
  static constexpr const char* name = "streaming_kernel";
  template <class Form>
  using of = streaming_kernel<Form>;
};
/// Only reductions take long runs.
template <int RunItems>
struct by_segment_tiles {
  static constexpr const char* name =
      RunItems == short_segment_run ? "short_segment_tile_kernel" : "long_segment_tile_kernel";
  template <class Form>
  using of =
      segment_tile_kernel<Form, Form::kind == line_kind::reduce ? RunItems : short_segment_run>;
};
struct by_row_parts {
  static constexpr const char* name = "row_parts_kernel";
  template <class Form>
  using of = row_parts_kernel<Form>;
};
struct by_part_totals {
  static constexpr const char* name = "part_totals_kernel";
  template <class Form>
  using of = part_totals_kernel<Form>;
};

template <class Formula>
line_sizes sizes_of(const formula_call& call, const declaration& declared, size_t input_bytes) {
  array<int, max_operands> item_bytes{{int(input_bytes)}};
  for (int k = main_output; k < max_operands; ++k) item_bytes[k] = int(call.arrays[k].item_bytes);
  return {declared,
          call.kind,
          item_bytes,
          sizeof(typename Formula::math::value),
          run_value_bytes_of<Formula>(call.kind),
          Formula::run_bytes};
}

/// Plans the boxes of the plan's lines, and gets their scratch.
template <class Backend>
status prepare_boxes(Backend& on, const formula_call& call, const line_sizes& sizes,
                     const policy& chosen, line_plan& plan) {
  if (sizes.outputs != 0) make_side_for_output(plan.schedule.lines);
  WF_DETAIL_TRY(plan_lines(sizes, driver<Backend>::traits(on), chosen, plan));
  WF_DETAIL_TRY(give_board(on, plan));
  if (!call.offsets.is_given()) return {};
  plan.schedule.check.must_span = call.offsets_must_span;
  return driver<Backend>::faults(on, plan.schedule.check.faults);
}

template <class Formula>
line_job<Formula> job_of(const line_plan& plan, const line_fold<Formula>& fold) {
  line_job<Formula> job{plan.schedule, {}, fold};
  for (int k = 0; k < max_operands; ++k) {
    if (is_in(plan.walked, k)) job.walks[rank_in(job.walked, k)] = plan.walks[k];
  }
  return job;
}

template <class Formula, class Backend, class Launch>
status launch_row_parts(Backend& on, const formula_call& call, const line_fold<Formula>& fold,
                        direct_plan<row_parts_schedule>& parts, const Launch& launch) {
  using of_totals = part_totals_formula<Formula>;
  constexpr int value_bytes = sizeof fold.init.folded;
  void* totals = nullptr;
  WF_DETAIL_TRY(driver<Backend>::workspace(on, parts.scratch_bytes, totals));
  parts.schedule.totals = reinterpret_cast<uintptr_t>(totals);
  line_plan boxes;
  boxes.schedule.lines = lines_of_totals(parts.schedule, value_bytes);
  WF_DETAIL_TRY(prepare_boxes(on, call, sizes_of<of_totals>(call, of_totals::declared, value_bytes),
                              call.chosen, boxes));
  WF_DETAIL_TRY(launch(by_row_parts{}, parts.shape, row_parts_job<Formula>{parts.schedule, fold}));
  return launch(by_part_totals{}, boxes.shape,
                job_of<of_totals>(boxes, {fold.init, fold.op, {fold.formula, call.length()}}));
}

/// A set of the kinds of call that a caller of launch_lines may make. Only their kernels, and the
/// boxes, are compiled.
enum line_calls : unsigned {
  along_one_axis = 1,
  by_segments = 2,
  joined_scans = 4,
  joined_reductions = 8,
  every_kind = 15,
  in_lanes = 16,          ///< with a reduce_kernel, where the formula reduces_in_lanes
  in_columns = 32,        ///< with a column_scan_kernel, where the formula has_column_kernels
  in_segment_tiles = 64,  ///< where the formula fits_segment_tiles
  in_all_columns = 128,   ///< with more of the kernels for short columns
};

template <class Backend>
status give_board_and_faults(Backend& on, direct_plan<direct_schedule>& plan) {
  WF_DETAIL_TRY(give_board(on, plan));
  if (!plan.schedule.lines.has_offsets()) return {};
  return driver<Backend>::faults(on, plan.schedule.faults);
}

template <unsigned Calls, class Formula, class Backend, class Launch>
status launch_lanes(Backend& on, direct_plan<direct_schedule>& plan, lane_unit unit,
                    const line_fold<Formula>& fold, const Launch& launch) {
  WF_DETAIL_TRY(give_board_and_faults(on, plan));
  const direct_job<Formula> job{plan.schedule, fold};
  if constexpr ((Calls & (along_one_axis | joined_reductions)) != 0) {
    if (unit == lane_unit::chunks && !plan.schedule.lines.has_offsets() && plan.scratch_bytes == 0)
      return launch(by_lanes_on_rows{}, plan.shape, job);
  }
  if (unit == lane_unit::chunks) return launch(by_lanes<lane_unit::chunks>{}, plan.shape, job);
  if (unit == lane_unit::words) return launch(by_lanes<lane_unit::words>{}, plan.shape, job);
  return launch(by_lanes<lane_unit::packs>{}, plan.shape, job);
}

template <class Formula, class Backend, class Launch>
status launch_segment_tiles(Backend& on, segment_tile_planner& plan, const line_fold<Formula>& fold,
                            const Launch& launch) {
  WF_DETAIL_TRY(launch_offset_tiles(on, plan.search));
  plan.schedule.tiles = plan.search.find.schedule;
  const segment_tile_job<Formula> job{plan.schedule, fold};
  if (plan.run_items == long_segment_run)
    return launch(by_segment_tiles<long_segment_run>{}, plan.search.shape, job);
  return launch(by_segment_tiles<short_segment_run>{}, plan.search.shape, job);
}

template <unsigned Calls, class Formula, class Backend, class Launch>
status launch_threads(Backend& on, direct_plan<direct_schedule>& plan, thread_work work,
                      const line_fold<Formula>& fold, const Launch& launch) {
  WF_DETAIL_TRY(give_board_and_faults(on, plan));
  const direct_job<Formula> job{plan.schedule, fold};
  if constexpr ((Calls & by_segments) != 0) {
    if (work == thread_work::single_part)
      return launch(by_threads<thread_work::single_part>{}, plan.shape, job);
  }
  if constexpr (Calls != along_one_axis) {
    if ((Calls & along_one_axis) == 0 || work == thread_work::bundled_part)
      return launch(by_threads<thread_work::bundled_part>{}, plan.shape, job);
  }
  if constexpr ((Calls & along_one_axis) != 0)
    return launch(by_threads<thread_work::whole_lines>{}, plan.shape, job);
  return {};
}

template <int Lengths, class Formula, class Launch>
status launch_columns(const column_planner& planner, const direct_plan<column_schedule>& plan,
                      bool is_reverse, const line_fold<Formula>& fold, const Launch& launch) {
  column_scan_job<Formula> job{plan.schedule, is_reverse, fold};
  if constexpr (last_input<Formula> != main_input) job.other = planner.walk_of_other();
  if constexpr ((Lengths & 2) != 0) {
    if (planner.limit() == 2) return launch(by_columns<2>{}, plan.shape, job);
  }
  if constexpr ((Lengths & 4) != 0) {
    if (planner.limit() == 4) return launch(by_columns<4>{}, plan.shape, job);
  }
  if constexpr ((Lengths & 8) != 0) {
    if (planner.limit() == 8) return launch(by_columns<8>{}, plan.shape, job);
  }
  return launch(by_columns<0>{}, plan.shape, job);
}

template <class Formula, class Backend, class Launch>
status launch_boxes(Backend& on, const formula_call& call, const line_sizes& sizes,
                    const policy& chosen, line_plan& boxes, const line_fold<Formula>& fold,
                    const Launch& launch) {
  WF_DETAIL_TRY(prepare_boxes(on, call, sizes, chosen, boxes));
  if (is_monotone<typename Formula::math> && call.kind != line_kind::reduce) {
    make_room_for_totals(boxes, sizeof fold.init.folded);
  }
  return launch(by_boxes{}, boxes.shape, job_of(boxes, fold));
}

/// Launches a checked call that has something to write, by `launch(kernel, shape, job)`, which
/// alone knows the types of the items. With no Calls it takes boxes. `calls` is the call's class in
/// the tuning tables, but for the layout.
template <unsigned Calls, class Formula, class Backend, class Launch>
status launch_lines(Backend& on, const formula_call& call, const line_fold<Formula>& fold,
                    call_class calls, const Launch& launch) {
  const line_sizes sizes = sizes_of<Formula>(call, *call.declared, call.input().item_bytes);
  line_plan boxes;
  const line_set& lines = boxes.schedule.lines = lines_of(call);
  const device_traits& device = driver<Backend>::traits(on);
  const policy chosen = over_entry(call.chosen, entry_for(device, calls, lines, sizes));
  if constexpr ((Calls & joined_reductions) != 0 && !Formula::takes_any_order) {
    direct_plan<row_parts_schedule> parts;
    if (plan_row_parts(call, lines, sizes, parts))
      return launch_row_parts(on, call, fold, parts, launch);
  }
  if (asks_for_boxes(chosen)) return launch_boxes(on, call, sizes, chosen, boxes, fold, launch);
  if constexpr ((Calls & along_one_axis) != 0 &&
                stl::is_same_v<Formula, fold_formula<log_sum_math<float>>>) {
    streaming_job<typename Formula::math::value> job{};
    job.init = fold.init;
    launch_shape shape;
    if (plan_streaming(call, lines, device, job, shape)) {
      return launch(by_streaming{}, shape, job);
    }
  }
  if constexpr ((Calls & in_columns) != 0 && has_column_kernels<Formula>) {
    direct_plan<column_schedule> plan;
    constexpr column_math math = column_math_of < Formula, (Calls & in_all_columns) != 0 > ;
    column_planner planner(lines, sizes, math, !fold.init.is_empty);
    if (planner.run(device, plan))
      return launch_columns<math.short_lengths>(planner, plan, call.is_reverse, fold, launch);
  }
  if constexpr ((Calls & in_segment_tiles) != 0) {
    segment_tile_planner planner(call, lines, sizes, device);
    if (planner.run(Formula::init, !fold.init.is_empty))
      return launch_segment_tiles(on, planner, fold, launch);
  }
  if constexpr ((Calls & in_lanes) != 0) {
    direct_plan<direct_schedule> plan;
    reduce_planner planner(call, lines, sizes, device, plan);
    if (planner.run()) return launch_lanes<Calls>(on, plan, planner.unit(), fold, launch);
  }
  if constexpr (Calls != 0) {
    direct_plan<direct_schedule> plan;
    const bool needs_parts =
        lines.has_offsets() || lines.joined.count != 0 || (Calls & along_one_axis) == 0;
    const line_set renumbered = in_tiles_for_output(call, lines);
    direct_planner planner(call, renumbered, sizes, device, plan);
    if (planner.run(needs_parts))
      return launch_threads<(Calls & every_kind)>(on, plan, planner.work(), fold, launch);
  }
  return launch_boxes(on, call, sizes, chosen, boxes, fold, launch);
}

}  // namespace warpfold::detail
