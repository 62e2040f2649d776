// The plain types that every target shares, and the standard library under one name.
#pragma once

#include <warpfold/hw/target.hpp>

#if defined(__CUDACC_RTC__)
#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#else
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#endif

namespace warpfold {

/// The size of a grid or a block, or a position in one. Converts from a count, as dim3 does.
struct index3 {
  unsigned x, y, z;
  WF_INLINE constexpr index3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
};

namespace detail {

#if defined(__CUDACC_RTC__)
namespace stl = ::cuda::std;
#else
namespace stl = ::std;
#endif

using stl::int32_t;
using stl::int64_t;
using stl::size_t;
using stl::uint16_t;
using stl::uint32_t;
using stl::uint64_t;
using stl::uint8_t;
using stl::uintptr_t;

#if defined(__CUDACC_RTC__) && !defined(__CUDACC_RTC_INT128__)
// NVRTC has 128-bit integers only with --device-int128. Without it the widest have 64 bits.
using widest_int = int64_t;
using widest_uint = uint64_t;
#elif defined(__CUDACC_RTC__)
using widest_int = __int128;
using widest_uint = unsigned __int128;
#else
__extension__ typedef __int128 widest_int;            // NOLINT(modernize-use-using)
__extension__ typedef unsigned __int128 widest_uint;  // NOLINT(modernize-use-using)
#endif

namespace hw {

constexpr int warp_size = 32;
constexpr unsigned all_lanes = 0xffffffffU;
constexpr int chunk_bytes = 16;
constexpr int cache_line_bytes = 128;  ///< of a cache line, and across the banks of shared memory

constexpr int max_block_threads = 1024;
constexpr int last_barrier = 15;

enum class word_operation { sum, minimum, maximum, bit_and, bit_or, bit_xor };

/// The widest unit a thread moves in one instruction.
struct alignas(chunk_bytes) chunk {
  uint32_t word[4];
};

WF_INLINE void copy_bytes(void* to, const void* from, size_t count) {
#if defined(__CUDA_ARCH__)
  memcpy(to, from, count);
#else
  __builtin_memcpy(to, from, count);
#endif
}

template <size_t Count>
WF_INLINE void zero_bytes(void* to) {
#if defined(__CUDA_ARCH__)
  const unsigned char zeros[Count] = {};
  memcpy(to, zeros, Count);
#else
  __builtin_memset(to, 0, Count);
#endif
}

}  // namespace hw
}  // namespace detail
}  // namespace warpfold
