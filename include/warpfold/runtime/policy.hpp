// The choices that change a call's speed and never its result.
#pragma once

#include <warpfold/op/options.hpp>

namespace warpfold {

/// How a block learns which tile is its own.
enum class tile_claim {
  block_index,  ///< relies on blocks starting in rising order, as they do on every CUDA GPU so far
  ticket,       ///< draws from an atomic counter: safe in any start order, and a little slower
};

/// How a scan of a whole array spreads its tiles over the GPU.
enum class scan_schedule {
  automatic,
  tile_per_block,  ///< a block loads one tile, scans it and leaves
  pipelined,       ///< a block stays, and its warps each take one step of several tiles at once
};

/// A named option. What is left `automatic` is chosen for the device and the length.
struct WF_VERSIONED policy {
  static constexpr int automatic = -1;

  int warps = automatic;   ///< in a block: 1, 2, 4 or 8
  int fan_in = automatic;  ///< totals folded at each level between blocks: 2, 4, 8, 16 or 32
  tile_claim claim = tile_claim::block_index;
  int prefetch_bytes = automatic;  ///< how far ahead of its tile a block asks L2 for the input
  scan_schedule schedule = scan_schedule::automatic;
  int stages = automatic;  ///< tiles that a pipelined block holds at once: from 2 to 16
};

namespace detail {
template <>
inline constexpr option_name name_of<policy> = option_name::policy;
}  // namespace detail

}  // namespace warpfold
