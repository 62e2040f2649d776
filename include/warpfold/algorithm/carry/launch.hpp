// Hands a checked call that continues a summary to its backend.
#pragma once

#include <warpfold/algorithm/carry/cpu.hpp>
#include <warpfold/algorithm/carry/kernel.hpp>
#include <warpfold/algorithm/carry/plan.hpp>
#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/runtime/owned_memory.hpp>
#if defined(__CUDACC__)
#include <warpfold/runtime/gpu/owned_memory.hpp>
#endif

namespace warpfold::detail {

/// A summary in a backend's memory. The host knows its ends, since they shape the next launch.
template <class Value>
struct running_summary {
  summary<Value>* at;
  int64_t first;
  int64_t& last;
};

template <class Kernel, class Backend>
status plan_with_board(Backend& on, int64_t begin, int64_t items, const policy& chosen,
                       tile_plan& plan) {
  const tile_problem problem = problem_of<Kernel>(Kernel::job_type::is_scan, items);
  WF_DETAIL_TRY(plan_carried(problem, begin, sizeof(typename Kernel::totals_type),
                             driver<Backend>::traits(on), chosen, plan));
  return give_board(on, plan);
}

/// Allocates now what a carried_job of that many items would, wherever it begins.
template <class Job, class Backend>
status reserve_for([[maybe_unused]] Backend& on, [[maybe_unused]] int64_t items,
                   [[maybe_unused]] const policy& chosen) {
  if constexpr (driver<Backend>::runs_kernels) {
    tile_plan plan;
    return plan_with_board<carried_kernel<Job>>(on, max_position - 1, items, chosen, plan);
  } else {
    return {};
  }
}

template <fold_kind Kind, class Backend, class Sequence, class Out, class Result>
status run_carried(Backend& on, const running_summary<typename Sequence::value>& carried,
                   const Sequence& items, const Out& out, const final_fold<Result>& ending,
                   [[maybe_unused]] const policy& chosen) {
  using job_type = carried_job<Kind, Sequence, Out, Result>;
  const job_type job{carried.last, out, items, carried.first, carried.at, ending};
  if constexpr (driver<Backend>::runs_kernels) {
    using kernel = carried_kernel<job_type>;
    tile_plan plan;
    WF_DETAIL_TRY(plan_with_board<kernel>(on, job.begin, items.capacity, chosen, plan));
    WF_DETAIL_TRY(driver<Backend>::launch(on, plan.shape, kernel{plan.schedule, job}));
  } else if constexpr (!hw::device_pass) {  // that pass would refuse a host-only operator
    WF_DETAIL_TRY(on_cpu::continue_summary(driver<Backend>::team(on), job));
  }
  carried.last = job.end();
  return {};
}

/// Summaries that follow each other, and where the last of them ends.
template <class Value>
struct summary_list {
  summary<Value>* first;
  int count, step;
  int64_t end;
};

/// Takes only the operator and init of `items`, so that one kernel serves all inputs.
template <class Backend, class Sequence, class Result, class Value>
status run_merge([[maybe_unused]] Backend& on, const running_summary<Value>& carried,
                 const summary_list<Value>& later, const Sequence& items,
                 const final_fold<Result>& ending) {
  using no_items = sequence<typename Sequence::math_type, none, decltype(items.init), none, false>;
  using job_type = merge_job<no_items, Result>;
  [[maybe_unused]] const job_type job{carried.at,
                                      carried.first,
                                      carried.last,
                                      later.first,
                                      later.count,
                                      later.step,
                                      no_items{{}, 0, items.init, {}, items.math},
                                      ending};
  if (later.end == carried.last && !ending.is_wanted) return {};
  if constexpr (driver<Backend>::runs_kernels) {
    for (job_type round = job;; round.step *= summaries_a_block) {
      const launch_shape shape = plan_merge(round.count, sizeof(summary<Value>), sizeof(Value));
      WF_DETAIL_TRY(driver<Backend>::launch(on, shape, merge_kernel<job_type>{round}));
      if (shape.grid.x == 1) break;
      round.count = int(shape.grid.x);
    }
  } else if constexpr (!hw::device_pass) {
    WF_DETAIL_TRY(on_cpu::merge(job));
  }
  carried.last = later.end;
  return {};
}

}  // namespace warpfold::detail
