// The memory through which the blocks of a cooperative launch meet.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold {
namespace detail {
struct grid_memory;
}  // namespace detail

/// The first parameter of a cooperative kernel, which launch_cooperative fills in. Pass it to
/// wf::this_grid.
class grid_scratch {
  friend struct detail::grid_memory;
  unsigned char* bytes_ = nullptr;
};

namespace detail {

/// A cache line for the barrier's counter, two sets of slots with one for each block, and a word
/// for each thread. A launch needs only the counter as the last one left it, or zero.
struct grid_memory {
  static constexpr size_t slot_bytes = 256;

  static WF_HOST_DEVICE constexpr size_t bytes_for(size_t blocks, size_t block_threads) {
    return hw::cache_line_bytes + blocks * (2 * slot_bytes + block_threads * sizeof(uint32_t));
  }
  static WF_INLINE grid_scratch scratch_at(void* bytes) {
    grid_scratch scratch;
    scratch.bytes_ = static_cast<unsigned char*>(bytes);
    return scratch;
  }

  grid_scratch scratch;

  WF_INLINE bool exists() const { return scratch.bytes_ != nullptr; }
  WF_INLINE uint64_t* counter() const { return reinterpret_cast<uint64_t*>(scratch.bytes_); }
  WF_INLINE unsigned char* slots(uint32_t set, uint32_t blocks) const {
    return scratch.bytes_ + hw::cache_line_bytes + size_t{set * blocks * uint32_t{slot_bytes}};
  }
  WF_INLINE uint32_t* thread_words(uint32_t blocks) const {
    return reinterpret_cast<uint32_t*>(slots(2, blocks));
  }
};

}  // namespace detail
}  // namespace warpfold
