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

template <class Job, class Keys, class Equal>
inline constexpr bool calls_through_pointer<marked_job<Job, key_marks<Keys, Equal*>>> = true;

/// Job is a scan_job or a reduce_job. There is at least one segment.
template <class Backend, class Job>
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
    return on_cpu::by_offsets(driver<Backend>::team(on), job, offsets);
  }
}

/// Job is a scan_job or a marks_reduce_job.
template <class Backend, class Job, class Marks>
status run_by_marks(Backend& on, const Job& job, const Marks& marks,
                    [[maybe_unused]] const policy& chosen) {
  if constexpr (driver<Backend>::runs_kernels) {
    if constexpr (!Job::is_scan) {
      static_assert(!Job::writes_keys || moves_as_bytes<value_of<decltype(marks.at)>>,
                    "warpfold: on a GPU, wf::segment_keys needs keys that are trivially copyable");
    }
    using kernel = stl::conditional_t<Job::is_scan, marks_scan_kernel<Job, Marks>,
                                      marks_reduce_kernel<Job, Marks>>;
    const segments_problem problem{problem_of<kernel>(true, job.items.capacity), chosen};
    return launch_by_marks(on, problem, [&](const auto& shape, const auto& schedule) {
      return driver<Backend>::launch(on, shape, kernel{schedule, {job, marks}});
    });
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    return on_cpu::by_marks(driver<Backend>::team(on), marked_job<Job, Marks>{job, marks});
  }
}

}  // namespace warpfold::detail
