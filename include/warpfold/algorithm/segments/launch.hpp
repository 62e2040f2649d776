// Hands a checked job on segments to its backend.
#pragma once

#include <warpfold/algorithm/launch_tiles.hpp>
#include <warpfold/algorithm/segments/marks_cpu.hpp>
#include <warpfold/algorithm/segments/marks_reduce.hpp>
#include <warpfold/algorithm/segments/marks_scan.hpp>
#include <warpfold/algorithm/segments/offsets_cpu.hpp>
#include <warpfold/algorithm/segments/offsets_kernel.hpp>
#include <warpfold/algorithm/segments/offsets_plan.hpp>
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
    offset_plan plan;
    WF_DETAIL_TRY(plan_offsets({offsets, kernel::slot_bytes, sizeof(typename kernel::value)},
                               driver<Backend>::traits(on), chosen, plan));
    void* workspace = nullptr;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, plan.workspace_bytes, workspace));
    plan.use_workspace(workspace);
    WF_DETAIL_TRY(driver<Backend>::faults(on, plan.find.check.faults));
    WF_DETAIL_TRY(driver<Backend>::launch(on, plan.find_shape, plan.find));
    return driver<Backend>::launch(on, plan.shape, kernel{plan.find.schedule, job});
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
    return launch_tiles<kernel>(on, job, chosen, true, cuts);
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    return on_cpu::by_cuts(driver<Backend>::team(on), job, cuts);
  }
}

}  // namespace warpfold::detail
