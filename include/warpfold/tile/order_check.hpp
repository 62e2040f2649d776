// A kernel's share of checking that integers are in range, and the kernel that checks an order.
#pragma once

#include <warpfold/op/math.hpp>
#include <warpfold/tile/integer_list.hpp>
#include <warpfold/tile/offset_check.hpp>

namespace warpfold::detail {

/// For a whole block. It records the first integer from `first` up to `end` that is greater than
/// `last`. Each record crosses to the host, so a warp makes only one.
WF_INLINE void report_above(const integer_list& integers, uint32_t last, uint32_t first,
                            uint32_t end, const fault_sink& faults, fault_kind kind) {
  auto found =
      uint32_t(integers.find_above(last, first + hw::thread_index().x, end, hw::block_extent().x));
  hw::sync_warp();
  if (hw::ballot(hw::all_lanes, found < end) == 0) return;
  WF_NO_UNROLL
  for (int half = hw::warp_size / 2; half != 0; half /= 2) {
    found = lesser(found, hw::shuffle_xor(hw::all_lanes, found, half));
  }
  if (hw::lane_index() == 0) faults.record(device_fault::of(kind, found));
  hw::sync_warp();
}

struct order_check_kernel {
  using math = plain_math<operation::sum, uint32_t>;
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;
  static constexpr uint32_t block_items = 4 * max_threads;

  gather_order order;
  offset_list offsets;
  offset_check of_offsets;

  WF_INLINE void operator()() const {
    const uint32_t first = hw::block_index().x * block_items;
    report_above(order.places, order.last, first,
                 lesser(first + block_items, uint32_t(offsets.length)), of_offsets.faults,
                 fault_kind::order_outside);
    of_offsets.run(offsets, hw::block_index().x);
  }
};

}  // namespace warpfold::detail
