// Renumbers the lines of a reduction whose results have another order in memory than its input.
//
// Threads follow the dimensions from the first. In the input's order, each result of a warp would
// go to a sector of its own. In tiles, both arrays have a few neighbours in each warp.
#pragma once

#include <utility>
#include <warpfold/algorithm/axis/lines.hpp>

namespace warpfold::detail {

/// Leaves `inner` lines along that dimension. The steps between such sets become dimension `to`.
inline void split_dimension(line_set& lines, int dimension, int64_t inner, int to) {
  if (lines.extents[dimension] == inner) return;
  for (int later = lines.dimensions++; later > to; --later) {
    lines.extents[later] = lines.extents[later - 1];
    for (line_array& array : lines.arrays) array.across[later] = array.across[later - 1];
  }
  lines.extents[to] = std::exchange(lines.extents[dimension], inner) / inner;
  for (line_array& array : lines.arrays) array.across[to] = array.across[dimension] * inner;
}

/// The dimension along which the results lie closest.
inline int closest_results(const line_set& lines) {
  const auto distance = [&](int dimension) {
    return uint64_t(magnitude(lines.arrays[main_output].across[dimension])) - 1;
  };
  int closest = 0;
  for (int dimension = 1; dimension < lines.dimensions; ++dimension) {
    if (lines.extents[dimension] > 1 && distance(dimension) < distance(closest))
      closest = dimension;
  }
  return closest;
}

/// Any lines but the columns of such a reduction stay as they are.
inline line_set in_tiles_for_output(const formula_call& call, line_set lines) {
  if (call.kind != line_kind::reduce) return lines;
  const int closest = closest_results(lines);
  const int64_t inner = greater(64 / int(call.input().item_bytes), 1);
  const bool is_wide = lines.extents[0] > 2 * inner;
  if (closest == 0 || lines.has_offsets() || !lies_across(lines.arrays[main_input]) ||
      (is_wide && lines.extents[0] % inner != 0) || lines.dimensions + 2 > max_line_dimensions) {
    return lines;
  }
  std::swap(lines.extents[1], lines.extents[closest]);
  for (line_array& array : lines.arrays) std::swap(array.across[1], array.across[closest]);
  if (!is_wide) return lines;
  int64_t outer = hw::warp_size;
  while (lines.extents[1] % outer != 0) outer /= 2;
  if (outer >= 8) split_dimension(lines, 1, outer, 2);
  split_dimension(lines, 0, inner, 2);
  return lines;
}

}  // namespace warpfold::detail
