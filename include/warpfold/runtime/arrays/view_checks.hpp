// The checks on arrays with shapes, made before anything is written. An array that was not given
// passes them all.
#pragma once

#include <cinttypes>
#include <initializer_list>
#include <warpfold/runtime/arrays/overlap.hpp>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

using array_list = std::initializer_list<const strided*>;

/// As "(2, 3)".
__attribute__((cold)) inline std::string shape_text(const strided& array) {
  std::string text = "(";
  for (int axis = 0; axis < array.rank; ++axis) {
    text.append(axis == 0 ? "" : ", ").append(std::to_string(array.extents[axis]));
  }
  return text.append(")");
}

/// Comes before every other use of the array, which may then count and address its items freely.
inline status check_view(const strided& array) {
  constexpr auto wrong = errc::invalid_argument;
  // Far more than any machine has, and so little that a few of them add up in 63 bits.
  constexpr double too_many = 0x1p59;
  if (!array.is_given()) return {};
  if (array.rank > max_rank) {
    return failure(wrong, "%s has %d axes, and the most is %d", array.name, array.rank, max_rank);
  }
  if (array.stride_count != array.rank) {
    return failure(wrong, "%s has %d extents and %d strides", array.name, array.rank,
                   array.stride_count);
  }
  double items = 1;
  double reach = 0;
  for (int axis = 0; axis < array.rank; ++axis) {
    if (array.extents[axis] < 0) {
      return failure(wrong, "%s has a negative extent: %s", array.name, shape_text(array).c_str());
    }
    const auto extent = double(greater<int64_t>(array.extents[axis], 1));
    const double stride = double(array.strides[axis]) * double(array.item_bytes);
    items *= extent;
    reach += greater(stride, -stride) * (extent - 1);
  }
  if (items >= too_many || reach >= too_many) {
    return failure(wrong, "the shape %s and the strides of %s take it past the end of memory",
                   shape_text(array).c_str(), array.name);
  }
  if (array.is_empty()) return {};
  if (array.data == nullptr) return failure(wrong, "%s is a null pointer", array.name);
  if (array.address() % array.alignment != 0) {
    return failure(wrong, "%s is not aligned to the %zu bytes that its type requires", array.name,
                   array.alignment);
  }
  return {};
}

inline bool have_one_shape(const strided& a, const strided& b) {
  bool same = a.rank == b.rank;
  for (int axis = 0; axis < a.rank; ++axis) same = same && a.extents[axis] == b.extents[axis];
  return same;
}

inline status check_same_shape(const strided& array, const strided& model) {
  if (!array.is_given() || have_one_shape(array, model)) return {};
  return failure(errc::invalid_argument, "%s has shape %s, but %s has shape %s", array.name,
                 shape_text(array).c_str(), model.name, shape_text(model).c_str());
}

inline status check_writable(const strided& output) {
  if (!output.is_given() || !overlaps_itself(output)) return {};
  return failure(errc::invalid_argument, "the strides of %s make its items overlap", output.name);
}

inline status check_views_apart(const strided& written, array_list others) {
  for (const strided* other : others) {
    if (share_bytes(written, *other)) {
      return failure(errc::invalid_argument, "%s overlaps %s", written.name, other->name);
    }
  }
  return {};
}

/// The inputs have the output's shape.
inline status check_views_in_place_or_apart(const strided& output, array_list inputs) {
  for (const strided* input : inputs) {
    if (coincide(*input, output) || !share_bytes(*input, output)) continue;
    return failure(errc::invalid_argument,
                   "%s partly overlaps %s; in place, they must have the same start, strides and "
                   "size of item",
                   output.name, input->name);
  }
  return {};
}

/// Opens the backend too.
template <class Backend>
status check_views_reachable(Backend& on, array_list arrays) {
  WF_DETAIL_TRY(driver<Backend>::open(on));
  for (const strided* array : arrays) {
    if (!array->is_given() || array->is_empty()) continue;
    WF_DETAIL_TRY(driver<Backend>::check_reachable(on, array->data, array->name));
  }
  return {};
}

}  // namespace warpfold::detail
