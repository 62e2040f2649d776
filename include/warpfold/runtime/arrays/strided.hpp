// An array with a shape, and no type but its item's size.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold {

/// The most axes that a view has.
inline constexpr int max_rank = 8;

namespace detail {

struct strided {
  const char* name = nullptr;  ///< of the argument, for messages; null if it was not given
  void* data = nullptr;        ///< the item whose indices are all 0
  size_t item_bytes = 1, alignment = 1;
  int rank = 0;
  int stride_count = 0;  ///< differs from the rank only in a wrong call
  int64_t extents[max_rank] = {};
  int64_t strides[max_rank] = {};  ///< in items

  bool is_given() const { return name != nullptr; }
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(data); }

  bool is_empty() const {
    for (int axis = 0; axis < rank; ++axis) {
      if (extents[axis] == 0) return true;
    }
    return false;
  }

  int64_t items() const {
    uint64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= uint64_t(extents[axis]);
    return int64_t(count);
  }

  /// The last axis gets stride 1.
  void make_dense() {
    uint64_t stride = 1;
    for (int axis = lesser(rank, max_rank) - 1; axis >= 0; --axis) {
      strides[axis] = int64_t(stride);
      stride *= uint64_t(extents[axis]);
    }
    stride_count = rank;
  }

  /// 0 for an axis that never moves, whatever its stride says.
  int64_t byte_stride(int axis) const {
    return extents[axis] > 1 ? int64_t(uint64_t(strides[axis]) * item_bytes) : 0;
  }
};

constexpr int64_t magnitude(int64_t x) { return x < 0 ? -x : x; }

}  // namespace detail
}  // namespace warpfold
