// Asks L2 for the bytes that later threads of a direct kernel will load.
//
// A thread with very short lines has too few bytes on their way to hide the latency of memory. But
// threads start in the order of the memory that they read, so each asks for its own share of the
// array, moved on by a constant distance.
#pragma once

#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

/// A slab is the lines of the innermost dimension. Its bundles have equal shares of it.
struct direct_prefetch {
  /// A request falls to the thread whose share has its start. No share is larger.
  static constexpr int request_bytes = 2048;

  uint32_t share_bytes;  ///< 0 for none
  uint32_t slab_bytes;   ///< 0 if there is one slab
  uintptr_t first;       ///< the address of the first request
  uint64_t last;         ///< the last place, from `first`, at which one is inside the array

  WF_INLINE void ask(uint32_t slab, uint32_t bundle) const {
    const uint64_t place = uint64_t{slab} * slab_bytes + uint64_t{bundle} * share_bytes;
    const uint32_t skipped = (0 - uint32_t(place)) % request_bytes;
    if (skipped >= share_bytes || place + skipped > last) return;
    hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(first + place + skipped),
                       request_bytes / hw::chunk_bytes);
  }
};

/// For short segments of the columns of a dense matrix, whose tails start in the order of memory.
/// Each asks for its own bytes, moved on by a constant distance.
struct segment_prefetch {
  uint32_t distance;  ///< 0 for none
  uintptr_t last;     ///< a request must start before this

  /// That many threads share those bytes, and take turns at the requests that start in them.
  WF_INLINE void ask(uintptr_t first, uint32_t bytes, uint32_t turn, uint32_t threads) const {
    constexpr uint32_t request_bytes = direct_prefetch::request_bytes;
    first += distance;
    WF_NO_UNROLL
    for (uint32_t at = (0 - uint32_t(first)) % request_bytes + turn * request_bytes;
         at < bytes && first + at < last; at += threads * request_bytes) {
      hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(first + at),
                         request_bytes / hw::chunk_bytes);
    }
  }
};

}  // namespace warpfold::detail
