// Finds a call along an axis in the tuning tables.
#pragma once

#include <warpfold/algorithm/axis/lines.hpp>
#include <warpfold/runtime/tables/tuning_table.hpp>

namespace warpfold::detail {

/// A batch of shorter columns is unlike any that the tuner measures.
constexpr int64_t least_batched_column = 1024;

/// Tables know forward calls on dense arrays that start a chunk, and have no segments.
inline const table_entry* entry_for(const device_traits& device, call_class calls,
                                    const line_set& lines, const line_sizes& sizes) {
  const bool by_columns = lies_across(lines.arrays[main_input]);
  const bool is_batch = lines.extents[1] > 1;
  if (lines.offsets.is_reverse || lines.has_offsets() || lines.dimensions > 2 ||
      lines.joined.count != 0 ||
      (is_batch && (!by_columns || lines.length < least_batched_column))) {
    return nullptr;
  }
  const int64_t width = by_columns ? lines.extents[0] : lines.length;
  const int64_t item_bytes = sizes.item_bytes[main_input];
  const int64_t row_bytes = width * item_bytes;
  for (int k = 0; k < max_operands; ++k) {
    const line_array& array = lines.arrays[k];
    const bool is_dense = array.along == (by_columns ? row_bytes : item_bytes) &&
                          array.across[0] == (by_columns ? item_bytes : row_bytes);
    if (sizes.item_bytes[k] != 0 && (!is_dense || array.origin % hw::chunk_bytes != 0)) {
      return nullptr;
    }
  }
  if (row_bytes % hw::chunk_bytes == 0) {
    calls.layout = by_columns ? tuned_layout::aligned_columns : tuned_layout::aligned;
  } else {
    calls.layout = by_columns ? tuned_layout::unaligned_columns : tuned_layout::unaligned;
  }
  return entry_for(device, calls, lines.length * count_lines(lines), width);
}

}  // namespace warpfold::detail
