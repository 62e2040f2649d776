// Threads on a GPU.
#pragma once

#include <warpfold/hw/types.hpp>

// CUDA 12 builds for sm_52 unless it is told otherwise.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "warpfold: this GPU architecture is too old; pass -arch=sm_75 or a later one"
#endif

namespace warpfold::detail::hw {
inline namespace cuda_target {

__device__ __forceinline__ index3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
__device__ __forceinline__ index3 block_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
__device__ __forceinline__ index3 block_extent() { return {blockDim.x, blockDim.y, blockDim.z}; }
__device__ __forceinline__ index3 grid_extent() { return {gridDim.x, gridDim.y, gridDim.z}; }

__device__ __forceinline__ int lane_index() {
  int lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  __builtin_assume(lane >= 0 && lane < warp_size);
  return lane;
}

__device__ __forceinline__ void sync_block() { __syncthreads(); }
/// sync_block, which also tells whether any thread voted true.
__device__ __forceinline__ bool any_in_block(bool vote) { return __syncthreads_or(int{vote}) != 0; }
__device__ __forceinline__ void sync_warp(unsigned lanes = all_lanes) { __syncwarp(lanes); }

/// Waits for `Threads` threads, in whole warps, at a barrier numbered from 1 to 15. Barrier 0 is
/// sync_block's, and only for all of the block's threads.
template <int Threads>
__device__ __forceinline__ void sync_part_of_block(int barrier) {
  asm volatile("bar.sync %0, %1;" : : "r"(barrier), "n"(Threads) : "memory");
}

__device__ __forceinline__ uint32_t shuffle(unsigned lanes, uint32_t word, int source,
                                            int width = warp_size) {
  return __shfl_sync(lanes, word, source, width);
}
__device__ __forceinline__ uint32_t shuffle_up(unsigned lanes, uint32_t word, int distance,
                                               int width = warp_size) {
  return __shfl_up_sync(lanes, word, distance, width);
}
__device__ __forceinline__ uint32_t shuffle_down(unsigned lanes, uint32_t word, int distance,
                                                 int width = warp_size) {
  return __shfl_down_sync(lanes, word, distance, width);
}
__device__ __forceinline__ uint32_t shuffle_xor(unsigned lanes, uint32_t word, int flipped,
                                                int width = warp_size) {
  return __shfl_xor_sync(lanes, word, flipped, width);
}
__device__ __forceinline__ unsigned ballot(unsigned lanes, bool vote) {
  return __ballot_sync(lanes, int{vote});
}

/// A shuffle's operand, for a source that a short warp may lack. A GPU then gives garbage, which
/// saves a register for each source. The simulator would report the read, and so takes `instead`.
__device__ __forceinline__ int unless_absent(bool /*source_exists*/, int operand, int /*instead*/) {
  return operand;
}

/// Folds a word from each lane that the warp has, for every lane. Word is int32_t or uint32_t. It
/// exists only where has_warp_fold. Where a result becomes the upper half of a 64-bit value, the
/// ptxas of CUDA 12.3 and 12.4 writes it to the lower. That of 12.6 does not.
#if __CUDA_ARCH__ >= 800 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1206
constexpr bool has_warp_fold = true;
#else
constexpr bool has_warp_fold = false;
#endif
template <word_operation Which, class Word>
__device__ __forceinline__ Word warp_fold(Word word) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Which == word_operation::sum) return __reduce_add_sync(all_lanes, word);
  if constexpr (Which == word_operation::minimum) return __reduce_min_sync(all_lanes, word);
  if constexpr (Which == word_operation::maximum) return __reduce_max_sync(all_lanes, word);
  if constexpr (Which == word_operation::bit_and) return __reduce_and_sync(all_lanes, word);
  if constexpr (Which == word_operation::bit_or) return __reduce_or_sync(all_lanes, word);
  if constexpr (Which == word_operation::bit_xor) return __reduce_xor_sync(all_lanes, word);
#endif
  return word;
}

/// Returns `x`, which every lane of a full warp has. The compiler then knows that, keeps it in a
/// uniform register, and takes branches on it as never diverging.
__device__ __forceinline__ int same_in_warp(int x) { return __shfl_sync(all_lanes, x, 0); }

/// The same for a condition, and cheaper. The warp may be a block's short last one.
__device__ __forceinline__ bool holds_in_warp(bool condition) {
  return __any_sync(all_lanes, int{condition}) != 0;
}

/// Returns the address, which then stays in a register: ptxas would work it out again at each use
/// in a loop, but cannot see through a shuffle. All 32 lanes must call these two.
template <class T>
__device__ __forceinline__ T* keep_in_register(T* at) {
  return reinterpret_cast<T*>(  // NOLINT(performance-no-int-to-ptr)
      __shfl_sync(all_lanes, reinterpret_cast<uintptr_t>(at), lane_index()));
}
template <class T>
__device__ __forceinline__ T* keep_shared_in_register(T* shared) {
  const auto address = uint32_t(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(shuffle(all_lanes, address, lane_index())));
}

/// Called on each turn of a loop that waits for another thread's write. The nap leaves the memory
/// system to those who work.
__device__ __forceinline__ void keep_waiting() { __nanosleep(100); }

/// Ends the launch as a failed assertion does, printing `cause`. The printing is a call, which the
/// bridge can be asked to do without.
__device__ __forceinline__ void stop([[maybe_unused]] const char* cause) {
#if defined(WF_BRIDGE_NO_CALLS)
#elif defined(__CUDACC_RTC__) || defined(__CUDA__)  // the second is Clang in place of nvcc
  __assertfail(cause, "warpfold", 0, "a collective", sizeof(char));
#else
  __assert_fail(cause, "warpfold", 0, "a collective");
#endif
  __trap();
}

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
