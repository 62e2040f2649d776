// Checks an index that a call does not sort.
#pragma once

#include <warpfold/algorithm/check_order.hpp>
#include <warpfold/algorithm/index/problem.hpp>

namespace warpfold::detail {

struct index_check_kernel {
  using math = order_check_kernel::math;
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;
  static constexpr uint32_t block_items = 4 * max_threads;

  integer_list index;
  uint32_t length, last_bin;
  fault_sink faults;

  WF_INLINE void operator()() const {
    const uint32_t first = hw::block_index().x * block_items;
    report_above(index, last_bin, first, lesser(first + block_items, length), faults,
                 fault_kind::index_outside);
  }
};

/// For at least one index. On a GPU a fault is reported later.
template <class Backend>
status check_index(Backend& on, const bucket_problem& problem) {
  if constexpr (driver<Backend>::runs_kernels) {
    index_check_kernel kernel{problem.index, uint32_t(problem.length), problem.last_bin(), {}};
    WF_DETAIL_TRY(driver<Backend>::faults(on, kernel.faults));
    const unsigned blocks = (kernel.length - 1) / index_check_kernel::block_items + 1;
    return driver<Backend>::launch(on, {blocks, index_check_kernel::max_threads}, kernel);
  } else {
    return on_cpu::check_range(driver<Backend>::team(on), problem.index, problem.length,
                               problem.last_bin(), fault_kind::index_outside);
  }
}

}  // namespace warpfold::detail
