// The checks on a call along an axis.
#pragma once

#include <warpfold/algorithm/axis/call.hpp>
#include <warpfold/algorithm/tile_plan.hpp>
#include <warpfold/runtime/arrays/view_checks.hpp>

namespace warpfold::detail {

/// Gives an array that has one item for each sequence the input's rank. An init with no axes
/// serves every line.
inline status fit_to_lines(strided& array, const line_call& call, bool may_be_shared) {
  if (!array.is_given()) return {};
  const int axis = int(call.axis);
  strided fitted = array;
  fitted.rank = fitted.stride_count = call.input().rank;
  const bool is_shared = may_be_shared && array.rank == 0;
  const bool lacks_axis = !call.offsets.is_given() && array.rank == fitted.rank - 1;
  bool fits = lacks_axis || array.rank == fitted.rank;
  for (int to = 0, from = 0; to < fitted.rank; ++to) {
    fitted.extents[to] = to == axis ? call.segments() : call.input().extents[to];
    fitted.strides[to] = 0;
    if (is_shared || (lacks_axis && to == axis)) continue;
    fits = fits && array.extents[from] == fitted.extents[to];
    fitted.strides[to] = array.strides[from++];
  }
  if (!fits && !is_shared) {
    return failure(errc::invalid_argument, "%s has shape %s, but needs shape %s%s", array.name,
                   shape_text(array).c_str(), shape_text(fitted).c_str(),
                   call.offsets.is_given() ? ", with the segments along the axis"
                                           : ", or that without the axis");
  }
  array = fitted;
  return {};
}

inline status check_line_shapes(line_call& call) {
  const strided& input = call.input();
  for (const strided& array : call.arrays) WF_DETAIL_TRY(check_view(array));
  if (call.axis < -input.rank || call.axis >= input.rank) {
    return failure(errc::invalid_argument, "the axis %" PRId64 " is out of range: %s has %d axes",
                   call.axis, input.name, input.rank);
  }
  if (call.axis < 0) call.axis += input.rank;
  if (call.segments() < 0) {
    return failure(errc::invalid_argument, "the number of segments is negative: %" PRId64,
                   call.segments());
  }
  WF_DETAIL_TRY(check_view(call.offsets));
  for (int role = second_input; role < line_roles; ++role) {
    strided& array = call.arrays[role];
    WF_DETAIL_TRY(call.has_item_per_position(role) ? check_same_shape(array, input)
                                                   : fit_to_lines(array, call, role == line_start));
  }
  const strided& indices = call.arrays[second_output];
  if (indices.is_given() && indices.item_bytes == 4 && call.length() > int64_t{1} << 31) {
    return failure(errc::invalid_argument, "%s have 32 bits, too few for an axis of %" PRId64,
                   indices.name, call.length());
  }
  return {};
}

/// What is written may lie exactly on what is read at the same index, and is otherwise apart.
inline status check_line_overlaps(const line_call& call) {
  for (const int role : {first_output, second_output, line_total}) {
    const strided& written = call.arrays[role];
    WF_DETAIL_TRY(check_writable(written));
    WF_DETAIL_TRY(check_views_apart(written, {&call.offsets}));
    for (int other = 0; other < line_roles; ++other) {
      const bool is_read = other < first_output || other == line_start;
      if (is_read && call.has_item_per_position(other) == call.has_item_per_position(role)) {
        WF_DETAIL_TRY(check_views_in_place_or_apart(written, {&call.arrays[other]}));
      } else if (is_read || other < role) {
        WF_DETAIL_TRY(check_views_apart(written, {&call.arrays[other]}));
      }
    }
  }
  return {};
}

/// After check_lines.
inline bool has_nothing_to_write(const line_call& call) {
  return call.segments() == 0 ||
         (call.arrays[first_output].is_empty() &&
          (!call.arrays[line_total].is_given() || call.arrays[line_total].is_empty()));
}

/// All the checks that need no device. Leaves the axis positive, and every array with the input's
/// rank.
inline status check_lines(line_call& call) {
  WF_DETAIL_TRY(check_line_shapes(call));
  WF_DETAIL_TRY(check_policy(call.chosen));
  if (!call.has_start && call.length() == 0 && !has_nothing_to_write(call)) {
    return failure(errc::invalid_argument,
                   "the axis has no items, and the operator has no known identity; give an init");
  }
  return check_line_overlaps(call);
}

template <class Backend>
status check_lines_on(Backend& on, line_call& call) {
  WF_DETAIL_TRY(check_lines(call));
  const strided* arrays = call.arrays;
  return check_views_reachable(
      on, {arrays, arrays + 1, arrays + 2, arrays + 3, arrays + 4, arrays + 5, &call.offsets});
}

}  // namespace warpfold::detail
