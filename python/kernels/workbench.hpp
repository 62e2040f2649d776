// The kernels with which the tuner makes its inputs and compares its outputs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::python {

/// Words that the threads of a grid share out.
struct word_span {
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 6;

  uint64_t* words;
  uint64_t count, grid_threads;

  static WF_INLINE uint64_t first() {
    return uint64_t{hw::block_index().x} * max_threads + hw::thread_index().x;
  }

  /// One to one.
  static WF_INLINE uint64_t scrambled(uint64_t bits) {
    bits *= 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93ULL;
    return bits ^ (bits >> 32);
  }
};

struct fill_kernel : word_span {
  uint64_t random_bits, set_bits;

  WF_INLINE void operator()() const {
    for (uint64_t i = first(); i < count; i += grid_threads) {
      words[i] = (scrambled(i + 1) & random_bits) | set_bits;
    }
  }
};

/// The sum of the warps' digests changes with any one word, and almost surely with several.
struct digest_kernel : word_span {
  uint64_t* digests;

  WF_INLINE void operator()() const {
    uint64_t mine = 0;
    for (uint64_t i = first(); i < count; i += grid_threads) {
      mine += scrambled(words[i] ^ (i * 0xC2B2AE3D27D4EB4FULL));
    }
    const lanes<> warp{int(first() % hw::warp_size)};
    digests[first() / hw::warp_size] =
        reduce_members(warp, plain_math<operation::sum, uint64_t>{}, mine, all_valid{});
  }
};

}  // namespace warpfold::python
