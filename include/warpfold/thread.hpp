// Shared memory for your own kernels, which then run both on a GPU and on the simulator.
#pragma once

#include <warpfold/hw/memory.hpp>

namespace warpfold {

/// The block's one T for this Tag, in shared memory. No constructor runs and it starts
/// uninitialised. `auto& tile = wf::shared<float[256]>()` stands for `__shared__ float tile[256]`;
/// a second array of that type needs its own Tag.
template <class T, class Tag = void>
WF_INLINE T& shared() {
  static_assert(detail::stl::is_trivially_destructible_v<T>,
                "wf::shared<T> needs a trivially destructible T: no destructor would run");
  return detail::hw::static_shared<T, Tag>();
}

/// The start of the block's `launch_shape::shared_bytes` of uninitialised shared memory.
template <class T>
WF_INLINE T* dynamic_shared() {
  static_assert(alignof(T) <= detail::hw::chunk_bytes,
                "wf::dynamic_shared<T> needs a T that is aligned to at most 16 bytes");
  return reinterpret_cast<T*>(detail::hw::dynamic_shared());
}

}  // namespace warpfold
