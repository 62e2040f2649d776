// Hands a checked job on segments to its backend.
#pragma once

#include <warpfold/algorithm/segments/marks_cpu.hpp>
#include <warpfold/algorithm/segments/marks_reduce.hpp>
#include <warpfold/algorithm/segments/marks_scan.hpp>
#include <warpfold/algorithm/segments/offsets_cpu.hpp>
#include <warpfold/algorithm/segments/offsets_kernel.hpp>
#include <warpfold/algorithm/segments/plan.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold::detail {

template <template <class, class> class Kernel, class Job, class Keys, class Equal>
inline constexpr bool calls_through_pointer<Kernel<Job, key_cuts<Keys, Equal*>>> = true;

/// Job is a scan_job or a reduce_job, and Out its output. There is at least one segment.
template <class Out, class Backend, class Job>
status run_by_offsets(Backend& on, const Job& job, const offset_list& offsets,
                      [[maybe_unused]] const policy& chosen) {
  if constexpr (driver<Backend>::runs_kernels) {
    using kernel = offset_scan_kernel<Job>;
    const tile_problem tiles{true, offsets.length, kernel::slot_bytes,
                             sizeof(typename kernel::value)};
    return launch_by_offsets(on, {tiles, chosen, offsets},
                             [&](const auto& shape, const auto& schedule) {
                               return driver<Backend>::launch(on, shape, kernel{schedule, job});
                             });
  } else if constexpr (hw::device_pass) {
    return {};  // that pass would refuse a host-only operator
  } else {
    WF_DETAIL_TRY(check_offsets_now(offsets, false));
    return on_cpu::by_offsets<Out>(driver<Backend>::team(on), job, offsets);
  }
}

/// Job is a scan_job or a reduce_cut_job.
template <class Backend, class Job, class Cuts>
status run_by_cuts(Backend& on, const Job& job, const Cuts& cuts,
                   [[maybe_unused]] const policy& chosen) {
  if constexpr (driver<Backend>::runs_kernels) {
    using kernel = stl::conditional_t<reduces_cuts<Job>, cut_reduce_kernel<Job, Cuts>,
                                      cut_scan_kernel<Job, Cuts>>;
    const segments_problem problem{problem_of<kernel>(true, job.items.capacity), chosen};
    return launch_by_marks(on, problem, [&](const auto& shape, const auto& schedule) {
      return driver<Backend>::launch(on, shape, kernel{schedule, cuts, job});
    });
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    return on_cpu::by_cuts(driver<Backend>::team(on), job, cuts);
  }
}

}  // namespace warpfold::detail
