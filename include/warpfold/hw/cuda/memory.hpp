// Memory on a GPU.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold::detail::hw {
inline namespace cuda_target {

/// The block's one uninitialised T for this Tag.
template <class T, class Tag>
__device__ __forceinline__ T& static_shared() {
  __shared__ __align__(alignof(T)) unsigned char bytes[sizeof(T)];
  return *reinterpret_cast<T*>(bytes);
}

/// The shared memory that the launch asked for.
__device__ __forceinline__ chunk* dynamic_shared() {
  extern __shared__ __align__(cache_line_bytes) chunk warpfold_dynamic_shared[];
  return warpfold_dynamic_shared;
}

/// Its start as a number, to which a kernel can add its own places once and for all.
__device__ __forceinline__ int dynamic_shared_place() {
  return int(__cvta_generic_to_shared(dynamic_shared()));
}
/// The two starts cancel. To convert the number itself could hang nvcc, as kept_apart says.
__device__ __forceinline__ uint8_t* shared_at(int place) {
  return reinterpret_cast<uint8_t*>(dynamic_shared()) + (place - dynamic_shared_place());
}

/// Reads a chunk that another block may be writing: all of the old one or all of the new one.
__device__ __forceinline__ chunk load_relaxed(const chunk* global) {
  uint64_t low;
  uint64_t high;
  asm volatile("{.reg .b128 v; ld.relaxed.gpu.global.b128 v, [%2]; mov.b128 {%0, %1}, v;}"
               : "=l"(low), "=l"(high)
               : "l"(global)
               : "memory");
  return {{uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 32)}};
}

__device__ __forceinline__ void store_relaxed(chunk* global, chunk value) {
  asm volatile("{.reg .b128 v; mov.b128 v, {%1, %2}; st.relaxed.gpu.global.b128 [%0], v;}"
               :
               : "l"(global), "l"(value.word[0] | uint64_t(value.word[1]) << 32),
                 "l"(value.word[2] | uint64_t(value.word[3]) << 32)
               : "memory");
}

/// Atomically counts up, from `last` back to 0, and returns the value before.
__device__ __forceinline__ uint32_t wrapping_increment(uint32_t* counter, uint32_t last) {
  return atomicInc(counter, last);
}

/// Loads a chunk or an unsigned integer that will not be needed again. It leaves the caches first,
/// and so does not push out other data, which L2 may have to write back.
template <class Word>
__device__ __forceinline__ void load_once(Word& word, const void* global) {
  if constexpr (sizeof(Word) == chunk_bytes) {
    const uint4 words = __ldcs(static_cast<const uint4*>(global));
    word = {{words.x, words.y, words.z, words.w}};
  } else {
    word = __ldcs(static_cast<const Word*>(global));
  }
}

/// Starts a copy whose result this thread may read after wait_for_copies().
__device__ __forceinline__ void copy_async(chunk* shared, const chunk* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(uint32_t(__cvta_generic_to_shared(shared))), "l"(global)
               : "memory");
#else
  *shared = *global;
#endif
}

/// The same for a chunk that will not be needed again, as load_once.
__device__ __forceinline__ void copy_once_async(chunk* shared, const chunk* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{.reg .b64 p; createpolicy.fractional.L2::evict_first.b64 p, 1.0;"
      " cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, p;}"
      :
      : "r"(uint32_t(__cvta_generic_to_shared(shared))), "l"(global)
      : "memory");
#else
  *shared = *global;
#endif
}

/// As copy_async, for 4, 8 or 16 bytes, aligned to their size.
template <int Bytes>
__device__ __forceinline__ void copy_item_async(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
               :
               : "r"(uint32_t(__cvta_generic_to_shared(shared))), "l"(global), "n"(Bytes)
               : "memory");
#else
  memcpy(__builtin_assume_aligned(shared, Bytes), __builtin_assume_aligned(global, Bytes), Bytes);
#endif
}

/// The same if `copies`, and else it writes zeros and reads nothing. Under a branch, each copy
/// would work out its address in shared memory anew.
template <int Bytes>
__device__ __forceinline__ void copy_or_clear_async(bool copies, void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  const auto to = uint32_t(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == chunk_bytes) {
    asm volatile(
        "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p;}"
        :
        : "r"(to), "l"(global), "r"(int{copies})
        : "memory");
  } else {
    asm volatile(
        "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, p;}"
        :
        : "r"(to), "l"(global), "r"(int{copies}), "n"(Bytes)
        : "memory");
  }
#else
  if (copies) return copy_item_async<Bytes>(shared, global);
  memset(__builtin_assume_aligned(shared, Bytes), 0, Bytes);
#endif
}

__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// A hint that the cache line at this address will be used soon.
__device__ __forceinline__ void prefetch_cache_line(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global) : "memory");
}

/// A hint that this thread will soon read the 32 bytes that the address lies in.
__device__ __forceinline__ void prefetch_to_l1(const void* global) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(global));
}

/// A hint that these chunks will be read soon. Before sm_90 it does nothing.
__device__ __forceinline__ void prefetch_to_l2([[maybe_unused]] const chunk* global,
                                               [[maybe_unused]] int chunks) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
               :
               : "l"(global), "r"(chunks * chunk_bytes)
               : "memory");
#endif
}

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
