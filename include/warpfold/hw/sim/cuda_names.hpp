// Opt in: CUDA's everyday spellings for a host compiler, so that an ordinary kernel runs on the
// simulator. Under nvcc and NVRTC, which have the real ones, this header adds nothing.
#pragma once

#if !defined(__CUDACC__)

#include <warpfold/hw/sim/cuda_arithmetic.hpp>
#include <warpfold/hw/sim/cuda_atomics.hpp>
#include <warpfold/hw/sim/threads.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

// Where the toolkit is on the include path, its dim3 is the one that <cuda_fp16.h> will expect.
#if __has_include(<vector_types.h>)
#include <vector_types.h>
#else
struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#endif

#undef __launch_bounds__
#define __launch_bounds__(...)

// No storage class of the host gives one variable to each block. The toolkit defines __shared__ as
// nothing, which would silently give one to each thread.
#undef __shared__
#define __shared__ _Pragma("GCC error \"on the simulator, use wf::shared<T>() for __shared__\"")

namespace warpfold::detail::simulator {
namespace cuda_names {

// Variables and not macros, since host code often has a blockDim or a gridDim of its own.
inline thread_local uint3 threadIdx, blockIdx;
inline thread_local dim3 blockDim, gridDim;
inline constexpr int warpSize = hw::warp_size;

}  // namespace cuda_names

inline void show_position(const position& now) {
  using namespace cuda_names;
  threadIdx = {now.thread.x, now.thread.y, now.thread.z};
  blockIdx = {now.block.x, now.block.y, now.block.z};
  blockDim = {now.block_extent.x, now.block_extent.y, now.block_extent.z};
  gridDim = {now.grid_extent.x, now.grid_extent.y, now.grid_extent.z};
}

inline const bool position_is_shown = (observe_switches(show_position), true);

/// Passes each 32-bit word of `value` through a warp operation.
template <class T, class Exchange>
T exchange_words(T value, Exchange exchange) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "CUDA shuffles or matches at most 8 bytes");
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  hw::copy_bytes(words, &value, sizeof(T));
  for (uint32_t& word : words) word = exchange(word);
  hw::copy_bytes(&value, words, sizeof(T));
  return value;
}

inline uint32_t any_vote(const uint32_t* vote_of_lane, unsigned lanes) {
  return collect_votes(vote_of_lane, lanes) != 0 ? 1 : 0;
}
inline uint32_t every_vote(const uint32_t* vote_of_lane, unsigned lanes) {
  return collect_votes(vote_of_lane, lanes) == lanes ? 1 : 0;
}
inline constexpr warp_operation any_operation{"any", any_vote};
inline constexpr warp_operation all_operation{"all", every_vote};
inline constexpr warp_operation match_operation{"match", nullptr, true};

template <hw::word_operation Which, class Word>
Word fold_lanes(unsigned lanes, Word word, call_site site) {
  static_assert(std::is_integral_v<Word> && sizeof(Word) == 4, "CUDA reduces int and unsigned");
  return Word(meet_lanes(fold_operation<Which, Word>, lanes, word, current_lane(), site));
}

namespace cuda_names {

inline void __syncthreads(call_site site = call_site::here()) { hw::sync_block(site); }
inline int __syncthreads_count(int vote, call_site site = call_site::here()) {
  return count_at_block_barrier(vote != 0, site);
}
inline int __syncthreads_or(int vote, call_site site = call_site::here()) {
  return count_at_block_barrier(vote != 0, site) != 0 ? 1 : 0;
}
inline int __syncthreads_and(int vote, call_site site = call_site::here()) {
  return count_at_block_barrier(vote == 0, site) == 0 ? 1 : 0;
}
inline void __syncwarp(unsigned lanes = hw::all_lanes, call_site site = call_site::here()) {
  hw::sync_warp(lanes, site);
}

template <class T>
T __shfl_sync(unsigned lanes, T value, int source, int width = warpSize,
              call_site site = call_site::here()) {
  return exchange_words(
      value, [=](uint32_t word) { return hw::shuffle(lanes, word, source, width, site); });
}
template <class T>
T __shfl_up_sync(unsigned lanes, T value, unsigned distance, int width = warpSize,
                 call_site site = call_site::here()) {
  return exchange_words(value, [=](uint32_t word) {
    return hw::shuffle_up(lanes, word, static_cast<int>(distance), width, site);
  });
}
template <class T>
T __shfl_down_sync(unsigned lanes, T value, unsigned distance, int width = warpSize,
                   call_site site = call_site::here()) {
  return exchange_words(value, [=](uint32_t word) {
    return hw::shuffle_down(lanes, word, static_cast<int>(distance), width, site);
  });
}
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int flipped, int width = warpSize,
                  call_site site = call_site::here()) {
  return exchange_words(
      value, [=](uint32_t word) { return hw::shuffle_xor(lanes, word, flipped, width, site); });
}

inline unsigned __ballot_sync(unsigned lanes, int vote, call_site site = call_site::here()) {
  return hw::ballot(lanes, vote != 0, site);
}
inline int __any_sync(unsigned lanes, int vote, call_site site = call_site::here()) {
  return static_cast<int>(
      meet_lanes(any_operation, lanes, vote != 0 ? 1 : 0, current_lane(), site));
}
inline int __all_sync(unsigned lanes, int vote, call_site site = call_site::here()) {
  return static_cast<int>(
      meet_lanes(all_operation, lanes, vote != 0 ? 1 : 0, current_lane(), site));
}
inline int __uni_sync(unsigned lanes, int vote, call_site site = call_site::here()) {
  return __all_sync(lanes, vote, site) | (1 - __any_sync(lanes, vote, site));
}
inline unsigned __activemask(call_site site = call_site::here()) { return converge_lanes(site); }

template <class T>
unsigned __match_any_sync(unsigned lanes, T value, call_site site = call_site::here()) {
  unsigned same = lanes;
  exchange_words(value, [&](uint32_t word) {
    return same &= meet_lanes(match_operation, lanes, word, current_lane(), site);
  });
  return same;
}
template <class T>
unsigned __match_all_sync(unsigned lanes, T value, int* are_same,
                          call_site site = call_site::here()) {
  const unsigned same = __match_any_sync(lanes, value, site);
  *are_same = same == hw::ballot(lanes, true, site) ? 1 : 0;
  return *are_same != 0 ? same : 0;
}

#define WF_DETAIL_REDUCE_LANES(name, operation)                            \
  template <class T>                                                       \
  auto name(unsigned lanes, T value, call_site site = call_site::here()) { \
    return fold_lanes<hw::word_operation::operation>(lanes, +value, site); \
  }
WF_DETAIL_REDUCE_LANES(__reduce_add_sync, sum)
WF_DETAIL_REDUCE_LANES(__reduce_min_sync, minimum)
WF_DETAIL_REDUCE_LANES(__reduce_max_sync, maximum)
WF_DETAIL_REDUCE_LANES(__reduce_and_sync, bit_and)
WF_DETAIL_REDUCE_LANES(__reduce_or_sync, bit_or)
WF_DETAIL_REDUCE_LANES(__reduce_xor_sync, bit_xor)
#undef WF_DETAIL_REDUCE_LANES

// Memory is sequentially consistent here, so a fence or a sleep only gives other threads a turn.
// A loop around either may be waiting on a volatile, so each counts as a read that found no news.
inline void __threadfence() { note_read(nullptr, 0); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { note_read(nullptr, 0); }

template <class T>
T __ldg(const T* address) {
  require_aligned("__ldg", address, alignof(T));
  return *address;
}

}  // namespace cuda_names
}  // namespace warpfold::detail::simulator

using namespace warpfold::detail::simulator::cuda_names;

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#endif
