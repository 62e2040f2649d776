// The policy for a whole array: a tuning table's, and else rules that were measured on an H100.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/runtime/tables/built_in_tables.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

struct tile_problem {
  bool is_scan;
  int64_t length;
  size_t item_bytes;   ///< the shared memory that an item takes, as input or as output
  size_t value_bytes;  ///< of a partial result
  call_class calls = {};
  bool is_whole_array = false;                         ///< for a flat_kernel
  size_t buffer_bytes = buffer_bytes_for(item_bytes);  ///< a warp's shared memory
};

/// What neither the caller nor a table chooses stays automatic.
inline policy resolved(const policy& chosen, const tile_problem& problem,
                       const device_traits& device) {
  return over_entry(chosen, entry_for(device, problem.calls, problem.length, 1));
}

struct tile_tuning {
  int up_to_kib;  ///< of the wider array, for each multiprocessor
  int warps, prefetch_bytes;
};

constexpr int any_size = 0x7fffffff;

// Smaller tiles spread a short scan over more multiprocessors.
inline constexpr tile_tuning scan_tunings[] = {{64, 4, 0}, {any_size, 8, 4 << 20}};
// A flat_kernel prefetches before it loads, and so need not look so far ahead.
inline constexpr tile_tuning whole_scan_tunings[] = {
    {24, 4, 0}, {64, 8, 0}, {any_size, 8, 3 << 20}};
// Memory on a wider bus than the H100's is quicker, and so it must look further. Measured on an
// H200.
constexpr int h100_bus_bits = 5120;
inline constexpr tile_tuning wide_bus_scan_tunings[] = {
    {24, 4, 0}, {64, 8, 0}, {any_size, 8, 5 << 20}};
// Sums of 16-bit floats have registers for only 32 warps, which overlap better in more blocks.
// Measured on an H200.
inline constexpr tile_tuning short_sum_tunings[] = {{64, 4, 0}, {any_size, 4, 4 << 20}};
inline constexpr tile_tuning reduce_tunings[] = {{any_size, 8, 0}};

inline const tile_tuning* tunings_for(const tile_problem& problem, const device_traits& device) {
  if (!problem.is_scan) return reduce_tunings;
  if (!problem.is_whole_array) return scan_tunings;
  const call_class& calls = problem.calls;
  if (calls.operation == tuned_operation::cumsum && problem.item_bytes == 2 &&
      (calls.type == tuned_type::float16 || calls.type == tuned_type::bfloat16)) {
    return short_sum_tunings;
  }
  return device.memory_bus_bits > h100_bus_bits ? wide_bus_scan_tunings : whole_scan_tunings;
}

inline tile_tuning tuning_for(const tile_problem& problem, const device_traits& device) {
  const double kib = double(problem.length) * double(problem.item_bytes) / 1024;
  // One tile needs no scratch and waits for nobody.
  if (kib <= 32) return {32, kib <= 16 ? 4 : 8, 0};
  const tile_tuning* row = tunings_for(problem, device);
  // Small tiles of wide values would need more scratch than 0.2% of the input.
  const bool is_wide = problem.value_bytes > 8;
  while (row->up_to_kib != any_size && (is_wide || kib / device.multiprocessors > row->up_to_kib)) {
    ++row;
  }
  return *row;
}

}  // namespace warpfold::detail
