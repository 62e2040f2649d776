// The checks on arrays with shapes, made before anything is written.
#pragma once

#include <cinttypes>
#include <warpfold/runtime/arrays/overlap.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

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

inline status check_same_shape(const strided& array, const strided& model) {
  bool same = array.rank == model.rank;
  for (int axis = 0; axis < array.rank; ++axis) {
    same = same && array.extents[axis] == model.extents[axis];
  }
  if (same) return {};
  return failure(errc::invalid_argument, "%s has shape %s, but %s has shape %s", array.name,
                 shape_text(array).c_str(), model.name, shape_text(model).c_str());
}

inline status check_views_apart(const strided& written, const strided& other) {
  if (!share_bytes(written, other)) return {};
  return failure(errc::invalid_argument, "%s overlaps %s", written.name, other.name);
}

/// The two have one shape.
inline status check_views_in_place_or_apart(const strided& output, const strided& input) {
  if (coincide(input, output) || !share_bytes(input, output)) return {};
  return failure(errc::invalid_argument,
                 "%s partly overlaps %s; in place, they must have the same start, strides and "
                 "size of item",
                 output.name, input.name);
}

}  // namespace warpfold::detail
