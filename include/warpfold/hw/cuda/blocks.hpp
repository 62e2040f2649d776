// Clusters and cooperative grids on a GPU. Before sm_90 every cluster is one block.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold::detail::hw {
inline namespace cuda_target {

__device__ __forceinline__ int cluster_blocks() {
  int blocks = 1;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
#endif
  return blocks;
}

__device__ __forceinline__ int block_in_cluster() {
  int rank = 0;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
#endif
  return rank;
}

/// Waits for every thread of the cluster, and orders their accesses to memory.
__device__ __forceinline__ void sync_cluster() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#else
  __syncthreads();
#endif
}

/// The same shared variable in another block of the cluster, which must have started and not
/// exited.
template <class T>
__device__ __forceinline__ T* in_cluster_block(T* shared, [[maybe_unused]] int block) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %1, %2;" : "=l"(shared) : "l"(shared), "r"(block));
#endif
  return shared;
}

/// Adds after all that this thread has done, and returns the value before.
// NOLINTNEXTLINE(readability-non-const-parameter): the PTX writes through it
__device__ __forceinline__ uint64_t add_release(uint64_t* counter, uint64_t amount) {
  uint64_t before;
  asm volatile("atom.release.gpu.global.add.u64 %0, [%1], %2;"
               : "=l"(before)
               : "l"(counter), "l"(amount)
               : "memory");
  return before;
}

/// Reads before all that this thread goes on to do.
__device__ __forceinline__ uint64_t load_acquire(const uint64_t* counter) {
  uint64_t seen;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(counter) : "memory");
  return seen;
}

/// Differs between launches that run at the same time, also between two instances of one graph.
__device__ __forceinline__ uint32_t launch_number() {
  uint64_t number;
  asm("mov.u64 %0, %%gridid;" : "=l"(number));
  return uint32_t(number);
}

/// As keep_waiting, where the wait is short and every nanosecond of it counts.
__device__ __forceinline__ void keep_waiting_eagerly() {}

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
