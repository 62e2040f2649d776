// Lets the scans and wf::reduce take wf::by_offsets, wf::by_flags and wf::by_keys.
#pragma once

#include <warpfold/algorithm/segments/arguments.hpp>
#include <warpfold/algorithm/segments/check_offsets.hpp>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

namespace warpfold {
namespace detail {

/// Sets `index` to that of the first offset out of place, or to no_fault.
template <class Backend>
status find_offset_fault(Backend& on, const offset_list& offsets, int64_t& index) {
  if (offsets.length < 0) {
    return invalid_argument("the length is negative: " + std::to_string(offsets.length));
  }
  WF_DETAIL_TRY(check_segment_count(offsets));
  WF_DETAIL_TRY(check_regions(on, {offsets_region(offsets)}));
  WF_DETAIL_TRY(detail::check_can_wait(on));
  index = no_fault;
  if (offsets.segments == 0) return {};

  int64_t least = no_fault;
  void* result = &least;
  if constexpr (driver<Backend>::runs_kernels) {
    WF_DETAIL_TRY(driver<Backend>::workspace(on, sizeof(least), result));
  }
  WF_DETAIL_TRY(reduce_array<void>(on, offset_faults{offsets}, static_cast<int64_t*>(result),
                                   offsets.segments + 1, minimum{}));
  return memory_of<Backend>::download(on, &index, result, sizeof(index));
}

}  // namespace detail

/// Reports the first offset that is negative, less than the one before it, or more than `n`. It
/// waits for the backend's earlier work.
template <class Backend, class Offset, detail::if_backend<Backend> = 0>
WF_REPORTS status check_offsets(Backend&& on, detail::offsets_option<Offset> segments,
                                std::int64_t n) {
  std::int64_t index = 0;
  const status search =
      detail::find_offset_fault(detail::inner(on), detail::list_of(segments, n, false), index);
  if (!search.ok() || index == detail::no_fault) return detail::report(search);
  return detail::report(detail::describe_fault(detail::inner(on), segments.at, index, n));
}

}  // namespace warpfold
