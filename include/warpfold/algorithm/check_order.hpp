// Checks the integers that say where items lie or go, on any backend.
#pragma once

#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/fault_report.hpp>
#include <warpfold/tile/order_check.hpp>

namespace warpfold::detail {
namespace on_cpu {

/// Calls `visit(first, end)` on batches of a range, between which an interruption can be seen.
template <class Visit>
void in_batches(const team& workers, int64_t first, int64_t end, const Visit& visit) {
  constexpr int64_t batch = 1 << 20;
  for (; first < end; first += batch) {
    workers.check_in();
    visit(first, lesser(first + batch, end));
  }
}

/// Reports the first of `count` integers that is greater than `last`, as a fault of that kind.
inline status check_range(const team& workers, const integer_list& integers, int64_t count,
                          uint32_t last, fault_kind kind) {
  int64_t found = 0;
  in_batches(workers, 0, count, [&](int64_t first, int64_t end) {
    if (found == first) found = integers.find_above(last, first, end);
  });
  return found == count ? status{} : describe(device_fault::of(kind, found));
}

}  // namespace on_cpu

/// Positions and segments are counted in 32 bits.
inline status check_order_sizes(int64_t length, int64_t positions, int64_t segments) {
  constexpr int64_t most = int64_t{1} << 31;
  if (greater(length, positions) >= most || segments > most) {
    return failure(errc::invalid_argument,
                   "with an order, there must be fewer than 2^31 items and at most 2^31 segments");
  }
  return length == 0 && positions != 0 ? describe(device_fault::of(fault_kind::order_outside, 0))
                                       : status{};
}

/// For an order and offsets that the caller gave. On a GPU a fault is reported later.
template <class Backend>
status check_order(Backend& on, const gather_order& order, const offset_list& offsets,
                   bool must_span) {
  if constexpr (driver<Backend>::runs_kernels) {
    const auto count = uint32_t(greater(offsets.length, offsets.segments + 1));
    const unsigned blocks = (count - 1) / order_check_kernel::block_items + 1;
    order_check_kernel kernel{
        order, offsets, {{}, offset_check::share_of(offsets.segments, blocks), must_span}};
    WF_DETAIL_TRY(driver<Backend>::faults(on, kernel.of_offsets.faults));
    return driver<Backend>::launch(on, {blocks, order_check_kernel::max_threads}, kernel);
  } else {
    WF_DETAIL_TRY(check_offsets_now(offsets, must_span));
    return on_cpu::check_range(driver<Backend>::team(on), order.places, offsets.length, order.last,
                               fault_kind::order_outside);
  }
}

}  // namespace warpfold::detail
