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

/// Lists the axes that a line runs over, the innermost first. If `by_stride`, that is the one whose
/// items lie closest, and broadcast ones go outermost. Returns their number.
inline int list_axes(const formula_call& call, bool by_stride, int* axes) {
  const auto distance = [&](int axis) {
    return uint64_t(magnitude(call.input().byte_stride(axis))) - 1;
  };
  int count = 0;
  for (auto axis = int(call.axis); axis >= 0; --axis) {
    if (!call.runs_over(axis)) continue;
    int rank = count++;
    for (; by_stride && rank > 0 && distance(axis) < distance(axes[rank - 1]); --rank) {
      axes[rank] = axes[rank - 1];
    }
    axes[rank] = axis;
  }
  return count;
}

/// Merges the axes that a checked call's lines run over, wherever they step as one. What is left of
/// them takes the last of their places, and the other places get one item.
inline void merge_axes(formula_call& call) {
  const int64_t length = call.length();
  const formula_call given = call;
  int places[max_rank] = {};
  int order[max_rank] = {};
  const int count = list_axes(call, false, places);
  list_axes(call, call.takes_any_order, order);

  const auto for_each_array = [&](auto visit) {
    for (int k = 0; k < max_operands; ++k) {
      if (call.arrays[k].is_given() && call.scope_of(k) == per::item) visit(call.arrays[k], k);
    }
  };
  for_each_array([&](strided& array, int /*k*/) {
    for (int i = 0; i < count; ++i) array.extents[places[i]] = i == 0 && length == 0 ? 0 : 1;
  });
  call.outer_axes = 0;
  const int* place = places;
  for (int i = 0; i < count && length > 1; ++i) {
    const int axis = order[i];
    const int64_t extent = given.input().extents[axis];
    if (extent == 1) continue;
    bool merges = true;
    for_each_array([&](const strided& array, int k) {
      const int64_t span = array.strides[*place] * array.extents[*place];
      merges = merges && (array.extents[*place] == 1 || given.arrays[k].strides[axis] == span);
    });
    if (!merges) call.outer_axes |= 1U << *++place;
    for_each_array([&](strided& array, int k) {
      if (array.extents[*place] == 1) array.strides[*place] = given.arrays[k].strides[axis];
      array.extents[*place] *= extent;
    });
  }
}

/// All the checks that need no device.
inline status check_lines(formula_call& call) {
  WF_DETAIL_TRY(check_call(call));
  if (!call.has_start && call.length() == 0 && !has_nothing_to_write(call)) {
    return failure(errc::invalid_argument,
                   "the axis has no items, and the operator has no known identity; give an init");
  }
  if (call.outer_axes != 0) merge_axes(call);
  return check_policy(call.chosen);
}

/// Those of 32 bits count as unsigned, so a negative one is past the length.
inline offset_list offsets_of(const formula_call& call) {
  return {call.offsets.data, call.segments(), call.positions(),
          call.offsets.item_bytes == 4 ? offset_format::uint32 : offset_format::int64,
          call.is_reverse};
}

inline gather_order order_of(const formula_call& call) {
  return {{call.order.data, int(call.order.item_bytes)}, uint32_t(call.length() - 1)};
}

/// Sets which way each array per item steps along a line, and where it jumps.
inline void lay_out_positions(const formula_call& call, line_set& lines) {
  joined_axes& joined = lines.joined;
  joined.is_large = int{lines.length > int64_t{1} << 31};
  int64_t strides[max_operands] = {};  // of the axis inside this one
  int inside = -1;
  for (auto axis = int(call.axis); axis >= 0; --axis) {
    if (!call.runs_over(axis)) continue;
    const int64_t period = inside < 0 ? 0 : call.input().extents[inside];
    for (int k = 0; k < max_operands; ++k) {
      if (call.scope_of(k) != per::item) continue;
      line_array& array = lines.arrays[k];
      int64_t stride = call.arrays[k].byte_stride(axis);
      if (call.is_reverse) turn_round(array.origin, stride, call.input().extents[axis]);
      (inside < 0 ? array.along : joined.jumps[k][joined.count]) = stride - period * strides[k];
      strides[k] = stride;
    }
    if (inside >= 0) {
      if (joined.is_large == 0) joined.by_period[joined.count] = divisor_of(period);
      joined.periods[joined.count++] = period;
    }
    inside = axis;
  }
}

/// `call` has passed check_lines, and has at least one line.
inline line_set lines_of(const formula_call& call) {
  line_set lines{};
  describe_line(call, lines);
  lines.offsets = offsets_of(call);
  lines.order = order_of(call);
  lines.length = call.positions();
  lines.further_inits = call.further_inits;
  if (call.is_reverse || call.outer_axes != 0) lay_out_positions(call, lines);

  // The input sets the order of the dimensions. Where it is broadcast, the output does.
  const auto step_of = [&](int axis) {
    const int64_t step = call.input().byte_stride(axis);
    return step != 0 ? step : call.output().byte_stride(axis);
  };
  bool is_added[max_rank] = {};
  for (int axis = 0; axis < call.input().rank; ++axis) is_added[axis] = call.runs_over(axis);
  for (int left = call.input().rank - 1 - lines.joined.count; left > 0; --left) {
    int inner = -1;
    for (int axis = 0; axis < call.input().rank; ++axis) {
      if (is_added[axis]) continue;
      if (inner < 0 || magnitude(step_of(axis)) <= magnitude(step_of(inner))) inner = axis;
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

/// Whether that many neighbouring lines of array k are always one aligned access.
inline bool can_pack(const formula_call& call, const line_set& lines, int k, int bundle_lines) {
  const line_array& array = lines.arrays[k];
  const auto bytes = int64_t(call.arrays[k].item_bytes);
  int64_t steps = int64_t(array.origin) | array.along;
  for (int dimension = 1; dimension < lines.dimensions; ++dimension) {
    steps |= array.across[dimension];
  }
  for (int axis = 0; axis < lines.joined.count; ++axis) steps |= lines.joined.jumps[k][axis];
  const int64_t word = bytes * bundle_lines | hw::chunk_bytes;
  return array.is_given() && array.across[0] == bytes && steps % (word & -word) == 0;
}

/// Whether neighbouring lines lie closer together in memory than neighbouring positions.
inline bool lies_across(const line_array& array) {
  return array.across[0] != 0 &&
         (array.along == 0 || magnitude(array.across[0]) < magnitude(array.along));
}

}  // namespace warpfold::detail
