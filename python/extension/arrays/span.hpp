// A call whose lines run over several neighbouring axes of its input.
#pragma once

#include <warpfold/runtime/arrays/call.hpp>

namespace warpfold::python {

/// The call's axis is the first of the `span`. Its output has one axis for them all, which this
/// splits into the input's.
inline status spread_over_axes(detail::formula_call& call, int span) {
  if (span == 1) return {};
  const detail::strided& input = call.input();
  detail::strided& output = call.arrays[detail::main_output];
  WF_DETAIL_TRY(detail::check_view(input));
  WF_DETAIL_TRY(detail::check_axis(input, call.axis));
  const auto first = int(call.axis);
  if (span < 1 || span > input.rank - first || output.rank != input.rank - span + 1 ||
      call.offsets.is_given()) {
    return detail::failure(errc::invalid_argument, "a span of %d axes does not fit this call",
                           span);
  }
  call.axis += span - 1;
  call.outer_axes = (1U << call.axis) - (1U << first);
  const bool is_scan = call.scope_of(detail::main_output) == detail::per::item;
  if (output.extents[first] != (is_scan ? call.length() : 1)) {
    return detail::failure(errc::invalid_argument, "%s has the wrong shape for %d axes as one",
                           output.name, span);
  }
  const detail::strided joined = output;
  output.rank = output.stride_count = input.rank;
  auto stride = uint64_t(joined.strides[first]);
  for (int axis = input.rank - 1; axis >= first; --axis) {
    const bool is_spanned = axis <= call.axis;
    const int64_t spanned_extent = is_scan ? input.extents[axis] : 1;
    output.extents[axis] = is_spanned ? spanned_extent : joined.extents[axis - span + 1];
    output.strides[axis] = is_spanned ? int64_t(stride) : joined.strides[axis - span + 1];
    if (is_spanned) stride *= uint64_t(spanned_extent);
  }
  return {};
}

}  // namespace warpfold::python
