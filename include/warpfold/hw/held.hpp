// Addresses that stay in registers. ptxas would work one out again at each use in a loop, from the
// kernel's parameters and special registers. It cannot see through a shuffle.
#pragma once

#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

/// For a whole warp, as is the next.
template <class T>
__device__ __forceinline__ T* held(T* at) {
  return reinterpret_cast<T*>(  // NOLINT(performance-no-int-to-ptr)
      __shfl_sync(all_lanes, reinterpret_cast<uintptr_t>(at), lane_index()));
}

template <class T>
__device__ __forceinline__ T* held_shared(T* shared) {
  const auto address = uint32_t(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(shuffle(all_lanes, address, lane_index())));
}

}  // namespace cuda_target
#else
inline namespace sim_target {

template <class T>
WF_INLINE T* held(T* at) {
  return at;
}
template <class T>
WF_INLINE T* held_shared(T* shared) {
  return shared;
}

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
