// Words that one thread writes while another reads: unordered atomics on global memory or the
// host's, and flags in shared memory.
#pragma once

#include <warpfold/hw/blocks.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

/// Stores `wanted` if the word is `expected`. Returns what it was.
__device__ __forceinline__ uint64_t compare_and_swap(uint64_t* word, uint64_t expected,
                                                     uint64_t wanted) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, wanted);
}

/// Returns the value before.
__device__ __forceinline__ int32_t add_atomically(int32_t* counter, int32_t amount) {
  return atomicAdd(counter, amount);
}

/// The same in shared memory.
__device__ __forceinline__ uint32_t add_in_block(uint32_t* shared, uint32_t amount) {
  return atomicAdd(shared, amount);
}

__device__ __forceinline__ uint32_t load_flag(const uint32_t* shared) {
  return *static_cast<const volatile uint32_t*>(shared);
}

__device__ __forceinline__ void store_flag(uint32_t* shared, uint32_t value) {
  *static_cast<volatile uint32_t*>(shared) = value;
}

/// The block sees this thread's earlier accesses before its later ones.
__device__ __forceinline__ void fence_block() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }

/// Ends all the context's work, once the host can see what this thread has written. Unlike stop, it
/// needs no registers. It is not inlined, or ptxas would take a kernel's later shuffles as
/// divergent.
inline __device__ __noinline__ void trap() {
  __threadfence_system();
  __trap();
}

}  // namespace cuda_target
#else
inline namespace sim_target {

// Simulated threads take turns only where they yield.

WF_INLINE uint64_t compare_and_swap(uint64_t* word, uint64_t expected, uint64_t wanted) {
  const uint64_t before = *word;
  if (before == expected) *word = wanted;
  return before;
}

WF_INLINE int32_t add_atomically(int32_t* counter, int32_t amount) {
  return (*counter += amount) - amount;
}

WF_INLINE uint32_t add_in_block(uint32_t* shared, uint32_t amount) {
  return (*shared += amount) - amount;
}

WF_INLINE uint32_t load_flag(const uint32_t* shared) { return load_acquire(shared); }

WF_INLINE void store_flag(uint32_t* shared, uint32_t value) {
  simulator::update_atomically(shared, value, [value](uint32_t /*before*/) { return value; });
}

WF_INLINE void fence_block() {}

WF_INLINE void trap() { stop("a kernel trapped"); }

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
