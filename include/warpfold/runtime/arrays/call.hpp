// A call of a formula with its types taken away, and the checks that its declaration implies.
#pragma once

#include <cfloat>
#include <warpfold/runtime/arrays/view_checks.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/policy.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail {

static_assert(max_line_dimensions == max_rank - 1);

/// C++ and Python both fill in one of these, and hand it to the planner of the formula's family.
struct formula_call {
  const declaration* declared;
  strided arrays[max_operands];
  double scalars[max_scalars] = {};
  int64_t axis = -1;

  // The row kernels leave these as they are.
  /// A set of axes before `axis`. A line runs over them too, in C order.
  unsigned outer_axes = 0;
  bool takes_any_order = false;  ///< whether a reduction may run over its axes in another
  line_kind kind = line_kind::inclusive;
  strided offsets;                 ///< one more than the segments
  bool offsets_must_span = false;  ///< from 0 to the length
  /// In a reduction by offsets, where on the axis each of their positions lies. If there are `bins`
  /// it has each item's bin instead, and the order and the offsets are yet to be found.
  strided order;
  int64_t bins = -1;
  bool is_reverse = false;
  bool has_start = true;  ///< whether an empty sequence has a result: an init, or an identity
  init_rows further_inits{};
  policy chosen;

  explicit formula_call(const declaration& formula) : declared(&formula) {
    for (int k = 0; k < max_scalars; ++k) scalars[k] = formula.scalars[k].otherwise;
  }

  const strided& input() const { return arrays[main_input]; }
  const strided& output() const { return arrays[main_output]; }
  bool runs_over(int which) const { return which == axis || is_in(outer_axes, which); }
  int64_t length() const {
    int64_t items = input().extents[axis];
    for (int outer = 0; outer_axes >> outer != 0; ++outer) {
      if (is_in(outer_axes, outer)) items *= input().extents[outer];
    }
    return items;
  }
  bool has_segments() const { return offsets.is_given() || bins >= 0; }
  int64_t segments() const {
    return offsets.is_given() ? add(offsets.extents[0], int64_t{-1}) : bins >= 0 ? bins : 1;
  }
  /// How many the segments have between them.
  int64_t positions() const { return order.is_given() ? order.extents[0] : length(); }

  per scope_of(int k) const {
    const operand& it = declared->arrays[k];
    return it.is_written && kind == line_kind::reduce ? per::line : it.scope;
  }
};

/// Gives an array per line the input's rank. An input with no axes serves every line.
inline status fit_to_lines(strided& array, const formula_call& call, bool is_written) {
  strided fitted = array;
  fitted.rank = fitted.stride_count = call.input().rank;
  const bool is_shared = !is_written && array.rank == 0;
  const int axes = 1 + hw::set_bits(call.outer_axes);
  const bool lacks_axis = !call.has_segments() && array.rank == fitted.rank - axes;
  bool fits = lacks_axis || array.rank == fitted.rank;
  for (int to = 0, from = 0; to < fitted.rank; ++to) {
    fitted.extents[to] = call.runs_over(to) ? call.segments() : call.input().extents[to];
    fitted.strides[to] = 0;
    if (is_shared || (lacks_axis && call.runs_over(to))) continue;
    fits = fits && array.extents[from] == fitted.extents[to];
    fitted.strides[to] = array.strides[from++];
  }
  if (!fits && !is_shared) {
    return failure(errc::invalid_argument, "%s has shape %s, but needs shape %s%s", array.name,
                   shape_text(array).c_str(), shape_text(fitted).c_str(),
                   call.has_segments() ? ", with the segments along the axis"
                   : axes > 1          ? ", or that without the axes"
                                       : ", or that without the axis");
  }
  array = fitted;
  return {};
}

/// Gives an array per column the input's rank.
inline status fit_to_columns(strided& array, const formula_call& call) {
  if (array.rank != 1 || array.extents[0] != call.length()) {
    return failure(errc::invalid_argument,
                   "%s has shape %s, but the rows of %s have %" PRId64 " items", array.name,
                   shape_text(array).c_str(), call.input().name, call.length());
  }
  array.rank = array.stride_count = call.input().rank;
  array.strides[call.axis] = array.strides[0];
  for (int axis = 0; axis < array.rank; ++axis) {
    array.extents[axis] = axis == call.axis ? call.length() : 1;
  }
  return {};
}

/// Leaves it positive.
inline status check_axis(const strided& input, int64_t& axis) {
  if (axis < -input.rank || axis >= input.rank) {
    return failure(errc::invalid_argument, "%s has no axis %" PRId64 ": its shape is %s",
                   input.name, axis, shape_text(input).c_str());
  }
  if (axis < 0) axis += input.rank;
  return {};
}

/// Leaves the axis positive, and every array with the input's rank.
inline status check_shapes(formula_call& call) {
  constexpr auto wrong = errc::invalid_argument;
  const strided& input = call.input();
  for (const strided& array : call.arrays) WF_DETAIL_TRY(check_view(array));
  WF_DETAIL_TRY(check_axis(input, call.axis));
  if (call.segments() < 0) {
    return failure(wrong, "the number of segments is negative: %" PRId64, call.segments());
  }
  WF_DETAIL_TRY(check_view(call.offsets));
  WF_DETAIL_TRY(check_view(call.order));
  for (int k = main_output; k < max_operands; ++k) {
    strided& array = call.arrays[k];
    const operand& declared = call.declared->arrays[k];
    if (!array.is_given()) continue;
    const per scope = call.scope_of(k);
    WF_DETAIL_TRY(scope == per::item   ? check_same_shape(array, input)
                  : scope == per::line ? fit_to_lines(array, call, declared.is_written)
                                       : fit_to_columns(array, call));
    if (declared.is_index && array.item_bytes == 4 && call.length() > int64_t{1} << 31) {
      return failure(wrong, "%s have 32 bits, too few for an axis of %" PRId64, array.name,
                     call.length());
    }
  }
  return {};
}

/// An output may lie exactly on an input whose value only its own item or line reads. All else that
/// is written must be apart.
inline status check_overlaps(const formula_call& call) {
  const int count = call.declared->count();
  for (int k = 0; k < count; ++k) {
    const strided& written = call.arrays[k];
    if (!written.is_given() || !call.declared->arrays[k].is_written) continue;
    if (overlaps_itself(written)) {
      return failure(errc::invalid_argument, "the strides of %s make its items overlap",
                     written.name);
    }
    WF_DETAIL_TRY(check_views_apart(written, call.offsets));
    WF_DETAIL_TRY(check_views_apart(written, call.order));
    for (int j = 0; j < count; ++j) {
      const operand& other = call.declared->arrays[j];
      if (!call.arrays[j].is_given() || (other.is_written && j >= k)) continue;
      const bool may_coincide = !other.is_written && other.scope == call.scope_of(k) &&
                                other.scope != per::column && other.shift == 0;
      WF_DETAIL_TRY(may_coincide ? check_views_in_place_or_apart(written, call.arrays[j])
                                 : check_views_apart(written, call.arrays[j]));
    }
  }
  return {};
}

/// All the checks that need no device.
inline status check_call(formula_call& call) {
  WF_DETAIL_TRY(check_shapes(call));
  for (int k = 0; k < max_scalars; ++k) {
    const scalar_operand& declared = call.declared->scalars[k];
    const double value = call.scalars[k];
    if (value >= (declared.may_be_negative ? -DBL_MAX : 0) && value <= DBL_MAX) continue;
    return failure(errc::invalid_argument, "%s is %g, and must be finite%s", declared.name, value,
                   declared.may_be_negative ? "" : " and not negative");
  }
  return check_overlaps(call);
}

/// Opens the backend too.
template <class Backend>
status check_reachable(Backend& on, const formula_call& call) {
  WF_DETAIL_TRY(driver<Backend>::open(on));
  for (int k = 0; k < max_operands + 2; ++k) {
    const strided& array = k < max_operands    ? call.arrays[k]
                           : k == max_operands ? call.offsets
                                               : call.order;
    if (!array.is_given() || array.is_empty()) continue;
    WF_DETAIL_TRY(driver<Backend>::check_reachable(on, array.data, array.name));
  }
  return {};
}

/// A checked call as one line. add_dimension gives it the others.
template <class Array>
void describe_line(const formula_call& call, line_operands<Array>& lines) {
  lines.length = call.length();
  for (int k = 0; k < max_scalars; ++k) lines.scalars[k] = call.scalars[k];
  for (int k = 0; k < max_operands; ++k) {
    lines.arrays[k].origin = call.arrays[k].address();
    lines.arrays[k].along = call.arrays[k].byte_stride(int(call.axis));
  }
}

/// Steps through an axis from its other end.
inline void turn_round(uintptr_t& origin, int64_t& stride, int64_t extent) {
  origin += uintptr_t(stride * (extent - 1));
  stride = -stride;
}

/// Adds one of the call's other axes as the outermost dimension so far, or merges it into that.
template <class Array>
void add_dimension(line_operands<Array>& lines, const formula_call& call, int axis,
                   bool backwards = false) {
  const int64_t extent = call.input().extents[axis];
  if (extent <= 1) return;
  const int next = lines.dimensions;
  bool merges = next != 0;
  for (int k = 0; k < max_operands; ++k) {
    line_array& array = lines.arrays[k];
    array.across[next] = call.arrays[k].byte_stride(axis);
    if (backwards) turn_round(array.origin, array.across[next], extent);
    merges = merges && array.across[next] == array.across[next - 1] * lines.extents[next - 1];
  }
  if (merges) {
    lines.extents[next - 1] *= extent;
  } else {
    lines.extents[lines.dimensions++] = extent;
  }
}

}  // namespace warpfold::detail
