// The policy for a whole array: a tuning table's, and else rules that were measured on an H100.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/plan/built_in_tables.hpp>

namespace warpfold::detail {

struct tile_problem {
  bool is_scan;
  int64_t length;
  size_t item_bytes;   ///< of an input or an output item, whichever is wider
  size_t value_bytes;  ///< of a partial result
  call_class calls = {};
  bool prefetches_first = false;  ///< a block asks L2 before it loads, and so needs less of a lead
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
inline constexpr tile_tuning reduce_tunings[] = {{any_size, 8, 0}};

inline tile_tuning tuning_for(const tile_problem& problem, const device_traits& device) {
  const double kib = double(problem.length) * double(problem.item_bytes) / 1024;
  // One tile needs no scratch and waits for nobody.
  if (kib <= 32) return {32, kib <= 16 ? 4 : 8, 0};
  const tile_tuning* row = problem.is_scan ? scan_tunings : reduce_tunings;
  // Small tiles of wide values would need more scratch than 0.2% of the input.
  if (problem.is_scan && problem.value_bytes > 8) ++row;
  while (row->up_to_kib != any_size && kib / device.multiprocessors > row->up_to_kib) ++row;
  tile_tuning tuned = *row;
  // Asking first gains the time in which memory moves about 1 MiB of the 4.
  if (problem.prefetches_first) tuned.prefetch_bytes -= tuned.prefetch_bytes / 4;
  return tuned;
}

}  // namespace warpfold::detail
