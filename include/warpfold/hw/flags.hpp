// Words of shared memory that one warp of a block writes while another reads.
#pragma once

#include <warpfold/hw/blocks.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

__device__ __forceinline__ uint32_t load_flag(const uint32_t* shared) {
  return *static_cast<const volatile uint32_t*>(shared);
}

__device__ __forceinline__ void store_flag(uint32_t* shared, uint32_t value) {
  *static_cast<volatile uint32_t*>(shared) = value;
}

/// The block sees this thread's earlier accesses before its later ones.
__device__ __forceinline__ void fence_block() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }

}  // namespace cuda_target
#else
inline namespace sim_target {

WF_INLINE uint32_t load_flag(const uint32_t* shared) { return load_acquire(shared); }

WF_INLINE void store_flag(uint32_t* shared, uint32_t value) {
  simulator::update_atomically(shared, value, [value](uint32_t /*before*/) { return value; });
}

WF_INLINE void fence_block() {}

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
