// Checks a call of bucket, and hands it to its backend.
#pragma once

#include <warpfold/algorithm/index/cpu.hpp>
#include <warpfold/algorithm/index/plan.hpp>
#include <warpfold/runtime/arrays/regions.hpp>

namespace warpfold::detail {

inline region region_of_list(const char* name, const integer_list& list, int64_t count) {
  return {name, list.at, size_t(count), size_t(list.bytes), size_t(list.bytes)};
}

inline status check_bucket_sizes(int64_t length, int64_t bins) {
  if (length < 0 || length > max_indices) {
    return failure(errc::invalid_argument,
                   "there are %" PRId64 " indices, and there can be from 0 to 2^31 - 1", length);
  }
  if (bins < 0 || bins > max_bins) {
    return failure(errc::invalid_argument,
                   "there are %" PRId64 " bins, and there can be from 0 to 2^31", bins);
  }
  return bins == 0 && length != 0 ? describe(device_fault::of(fault_kind::index_outside, 0))
                                  : status{};
}

/// For a problem that has passed its checks.
template <class Backend>
status run_bucket(Backend& on, const bucket_problem& problem) {
  if constexpr (driver<Backend>::runs_kernels) {
    return bucket_launcher(problem, driver<Backend>::traits(on)).run(on);
  } else {
    return on_cpu::bucket_sorter(driver<Backend>::team(on), problem).run();
  }
}

template <class Backend>
status check_and_bucket(Backend& on, const bucket_problem& problem) {
  WF_DETAIL_TRY(check_bucket_sizes(problem.length, problem.bins));
  const region index = region_of_list("the index", problem.index, problem.length);
  const region order = region_of_list("the order", problem.sorted, problem.length);
  const region offsets = region_of_list("the array of offsets", problem.offsets, problem.bins + 1);
  WF_DETAIL_TRY(check_regions(on, {index, order, offsets}));
  WF_DETAIL_TRY(check_apart(order, {index, offsets}));
  WF_DETAIL_TRY(check_apart(offsets, {index}));
  return run_bucket(on, problem);
}

}  // namespace warpfold::detail
