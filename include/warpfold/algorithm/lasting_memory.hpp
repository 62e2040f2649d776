// Scratch that lasts through all the steps of a call, each of which has the workspace to itself.
#pragma once

#include <warpfold/runtime/arrays/strided.hpp>
#include <warpfold/runtime/cpu/call_memory.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail {

/// A call has at most one.
class lasting_memory {
 public:
  /// It is aligned to a chunk, and has any contents.
  template <class Backend>
  status reserve([[maybe_unused]] Backend& on, size_t bytes) {
    if constexpr (driver<Backend>::runs_kernels) {
      return driver<Backend>::buckets(on, bytes, at_);
    } else {
      WF_DETAIL_TRY(on_host_.reserve(bytes));
      at_ = on_host_.data();
      return {};
    }
  }

  void* at(size_t byte) const { return static_cast<char*>(at_) + byte; }

 private:
  void* at_ = nullptr;
  on_cpu::call_memory on_host_;
};

/// The bytes of an array of that shape, such that what follows it is aligned to a chunk. It stops
/// at a size that no allocation gets, and of which a few still add up.
inline size_t room_for(const strided& shape, size_t item_bytes) {
  auto bytes = double(item_bytes);
  for (int axis = 0; axis < shape.rank; ++axis) bytes *= double(shape.extents[axis]);
  return (size_t(lesser(bytes, 0x1p60)) / hw::chunk_bytes + 1) * hw::chunk_bytes;
}

}  // namespace warpfold::detail
