// A call of a row function with its types erased: its checks, and what the backends get of it.
#pragma once

#include <cfloat>
#include <warpfold/algorithm/rows/tuning.hpp>
#include <warpfold/runtime/arrays/view_checks.hpp>

namespace warpfold::detail {

/// Backward, `in` is the forward input of a norm or the forward output of a softmax, `out` is the
/// input's gradient, and `residual` is the gradient of the sum.
struct row_call {
  row_function function = row_function::rms_norm;
  bool is_backward = false;
  double epsilon = 0;
  strided in, gradient, residual, out, sum;
  strided weight, bias, weight_gradient, bias_gradient;

  array<const strided*, 9> arrays() const {
    return {
        {&in, &gradient, &residual, &out, &sum, &weight, &bias, &weight_gradient, &bias_gradient}};
  }
};

inline status check_row_shapes(const row_call& call) {
  constexpr auto wrong = errc::invalid_argument;
  for (const strided* array : call.arrays()) WF_DETAIL_TRY(check_view(*array));
  if (call.in.rank == 0) return failure(wrong, "%s has no axis to be its rows", call.in.name);
  for (const strided* array : {&call.gradient, &call.residual, &call.out, &call.sum}) {
    WF_DETAIL_TRY(check_same_shape(*array, call.in));
  }
  const int64_t width = call.in.extents[call.in.rank - 1];
  for (const strided* array :
       {&call.weight, &call.bias, &call.weight_gradient, &call.bias_gradient}) {
    if (!array->is_given() || (array->rank == 1 && array->extents[0] == width)) continue;
    return failure(wrong, "%s has shape %s, but the rows of %s have %" PRId64 " items", array->name,
                   shape_text(*array).c_str(), call.in.name, width);
  }
  return {};
}

/// All the checks that need no device.
inline status check_row_call(const row_call& call) {
  WF_DETAIL_TRY(check_row_shapes(call));
  const bool is_in_range = call.epsilon >= 0 && call.epsilon <= DBL_MAX;
  if (!is_in_range) {
    return failure(errc::invalid_argument, "epsilon is %g, and must be finite and not negative",
                   call.epsilon);
  }
  for (const strided* output : {&call.out, &call.sum}) {
    WF_DETAIL_TRY(check_writable(*output));
    WF_DETAIL_TRY(
        check_views_in_place_or_apart(*output, {&call.in, &call.gradient, &call.residual}));
    WF_DETAIL_TRY(check_views_apart(*output, {&call.weight, &call.bias}));
  }
  for (const strided* output : {&call.weight_gradient, &call.bias_gradient}) {
    WF_DETAIL_TRY(check_writable(*output));
    WF_DETAIL_TRY(check_views_apart(
        *output, {&call.in, &call.gradient, &call.residual, &call.out, &call.weight}));
  }
  WF_DETAIL_TRY(check_views_apart(call.sum, {&call.out}));
  return check_views_apart(call.bias_gradient, {&call.weight_gradient});
}

/// Without its row strides.
inline row_array row_array_of(const strided& array) {
  row_array rows{};
  if (!array.is_given() || array.is_empty()) return rows;
  const int last = array.rank - 1;
  const auto item_bytes = int64_t(array.item_bytes);
  const byte_span span = span_of(array);
  rows.address = array.address();
  rows.item_stride = array.extents[last] == 1 ? item_bytes : array.byte_stride(last);
  rows.begin = span.begin;
  rows.end = span.end;
  uint64_t offsets = rows.address;
  for (int axis = 0; axis < last; ++axis) offsets |= uint64_t(array.byte_stride(axis));
  rows.starts_chunks = rows.item_stride == item_bytes && offsets % hw::chunk_bytes == 0;
  rows.is_aligned = rows.starts_chunks && array.extents[last] * item_bytes % hw::chunk_bytes == 0;
  return rows;
}

/// For a call that has passed its checks. Leading axes merge where every array allows it.
inline row_problem problem_of(const row_call& call) {
  row_problem problem{call.function, call.is_backward, call.in.item_bytes, call.in.item_bytes, {}};
  row_arrays& to = problem.arrays;
  const auto from = call.arrays();
  row_array* const rows[] = {&to.in,           &to.gradient, &to.residual, &to.out,
                             &to.sum,          &to.weight,   &to.bias,     &to.weight_gradient,
                             &to.bias_gradient};
  constexpr int with_rows = 5;
  for (int i = 0; i < decltype(from)::size(); ++i) {
    *rows[i] = row_array_of(*from[i]);
    if (i >= with_rows && from[i]->is_given()) problem.weight_bytes = from[i]->item_bytes;
  }
  to.epsilon = call.epsilon;
  to.width = call.in.extents[call.in.rank - 1];
  to.rows = 1;
  for (int axis = call.in.rank - 2; axis >= 0; --axis) {
    const int64_t extent = call.in.extents[axis];
    to.rows *= extent;
    if (extent <= 1) continue;
    const int inner = to.leading_axes - 1;
    bool merges = inner >= 0;
    for (int i = 0; i < with_rows && merges; ++i) {
      merges = from[i]->byte_stride(axis) == rows[i]->row_strides[inner] * to.extents[inner];
    }
    if (merges) {
      to.extents[inner] *= extent;
      continue;
    }
    for (int i = 0; i < with_rows; ++i)
      rows[i]->row_strides[inner + 1] = from[i]->byte_stride(axis);
    to.extents[to.leading_axes++] = extent;
  }
  to.leading_axes = greater(to.leading_axes, 1);
  return problem;
}

template <class Backend>
status check_row_call(Backend& on, const row_call& call) {
  WF_DETAIL_TRY(check_row_call(call));
  return check_views_reachable(
      on, {&call.in, &call.gradient, &call.residual, &call.out, &call.sum, &call.weight, &call.bias,
           &call.weight_gradient, &call.bias_gradient});
}

}  // namespace warpfold::detail
