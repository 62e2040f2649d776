// Checks a call along an axis, and finds the lines that it comes down to.
#pragma once

#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/algorithm/tile_plan.hpp>
#include <warpfold/runtime/arrays/call.hpp>

namespace warpfold::detail {

/// After check_shapes.
inline bool has_nothing_to_write(const formula_call& call) {
  for (int k = main_output; k < max_operands && call.segments() != 0; ++k) {
    const strided& array = call.arrays[k];
    if (call.declared->arrays[k].is_written && array.is_given() && !array.is_empty()) return false;
  }
  return true;
}

/// All the checks that need no device.
inline status check_lines(formula_call& call) {
  WF_DETAIL_TRY(check_call(call));
  if (!call.has_start && call.length() == 0 && !has_nothing_to_write(call)) {
    return failure(errc::invalid_argument,
                   "the axis has no items, and the operator has no known identity; give an init");
  }
  return check_policy(call.chosen);
}

/// Those of 32 bits count as unsigned, so a negative one is past the length.
inline offset_list offsets_of(const formula_call& call) {
  return {call.offsets.data, call.segments(), call.length(),
          call.offsets.item_bytes == 4 ? offset_format::uint32 : offset_format::int64,
          call.is_reverse};
}

/// `call` has passed check_lines, and has at least one line.
inline line_set lines_of(const formula_call& call) {
  line_set lines{};
  describe_line(call, lines);
  lines.offsets = offsets_of(call);
  lines.further_inits = call.further_inits;
  for (int k = 0; k < max_operands && call.is_reverse; ++k) {
    line_array& array = lines.arrays[k];
    if (call.scope_of(k) == per::item) turn_round(array.origin, array.along, lines.length);
  }

  // The input sets the order of the dimensions. Where it is broadcast, the output does.
  const auto step_of = [&](int axis) {
    const int64_t step = call.input().byte_stride(axis);
    return step != 0 ? step : call.output().byte_stride(axis);
  };
  bool is_added[max_rank] = {};
  is_added[call.axis] = true;
  for (int left = call.input().rank - 1; left > 0; --left) {
    int inner = -1;
    for (int axis = 0; axis < call.input().rank; ++axis) {
      if (is_added[axis]) continue;
      if (inner < 0 || magnitude(step_of(axis)) < magnitude(step_of(inner))) inner = axis;
    }
    is_added[inner] = true;
    add_dimension(lines, call, inner, step_of(inner) < 0);
  }
  for (; lines.dimensions < 2; ++lines.dimensions) {
    lines.extents[lines.dimensions] = 1;
    for (line_array& array : lines.arrays) array.across[lines.dimensions] = 0;
  }
  return lines;
}

inline int64_t count_lines(const line_set& lines) {
  int64_t count = 1;
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    count *= lines.extents[dimension];
  }
  return count;
}

/// Whether neighbouring lines lie closer together in memory than neighbouring positions.
inline bool lies_across(const line_array& array) {
  return array.across[0] != 0 &&
         (array.along == 0 || magnitude(array.across[0]) < magnitude(array.along));
}

}  // namespace warpfold::detail
