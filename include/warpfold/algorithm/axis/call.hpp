// A call along an axis with its types taken away, and the lines that it comes down to.
#pragma once

#include <warpfold/algorithm/axis/forms.hpp>
#include <warpfold/runtime/arrays/strided.hpp>
#include <warpfold/runtime/policy.hpp>

namespace warpfold::detail {

static_assert(max_line_dimensions == max_rank - 1);

struct line_call {
  line_kind kind = line_kind::inclusive;
  strided arrays[line_roles];  ///< by line_role
  strided offsets;             ///< one more than the segments
  int64_t axis = 0;
  bool is_reverse = false;
  bool has_start = true;  ///< whether an empty sequence has a result: an init, or an identity
  policy chosen;

  const strided& input() const { return arrays[first_input]; }
  int64_t length() const { return input().extents[axis]; }
  int64_t segments() const { return offsets.is_given() ? add(offsets.extents[0], int64_t{-1}) : 1; }

  bool has_item_per_position(int role) const {
    return role < (kind == line_kind::reduce ? first_output : staged_roles);
  }
};

/// Steps through an axis from its other end.
inline void turn_round(uintptr_t& origin, int64_t& stride, int64_t extent) {
  origin += uintptr_t(stride * (extent - 1));
  stride = -stride;
}

/// Adds one of the call's other axes as the outermost dimension so far, or merges it into that.
inline void add_dimension(line_set& lines, const line_call& call, int axis, bool backwards) {
  const int64_t extent = call.input().extents[axis];
  const int next = lines.dimensions;
  bool merges = next != 0;
  for (int role = 0; role < line_roles; ++role) {
    line_array& array = lines.arrays[role];
    array.across[next] = call.arrays[role].byte_stride(axis);
    if (backwards) turn_round(array.origin, array.across[next], extent);
    merges = merges && array.across[next] == array.across[next - 1] * lines.extents[next - 1];
  }
  if (merges) {
    lines.extents[next - 1] *= extent;
  } else {
    lines.extents[lines.dimensions++] = extent;
  }
}

/// `call` has passed check_lines, and has at least one line.
inline line_set lines_of(const line_call& call) {
  line_set lines{};
  lines.length = call.length();
  lines.is_reverse = call.is_reverse;
  lines.segments = {call.offsets.data, call.segments(), int(call.offsets.item_bytes)};
  for (int role = 0; role < line_roles; ++role) {
    line_array& array = lines.arrays[role];
    array.origin = call.arrays[role].address();
    array.along = call.arrays[role].byte_stride(int(call.axis));
    if (call.is_reverse && call.has_item_per_position(role)) {
      turn_round(array.origin, array.along, lines.length);
    }
  }

  // The input sets the order of the dimensions. Where it is broadcast, the output does.
  const auto step_of = [&](int axis) {
    const int64_t step = call.input().byte_stride(axis);
    return step != 0 ? step : call.arrays[first_output].byte_stride(axis);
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
    if (call.input().extents[inner] > 1) add_dimension(lines, call, inner, step_of(inner) < 0);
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
