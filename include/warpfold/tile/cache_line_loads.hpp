// Loads a piece that does not start on a cache line.
//
// A copy whose cache lines in global memory straddle those of shared memory takes up to 9% longer.
// So each lands whole, and the piece moves down afterwards.
#pragma once

#include <warpfold/tile/piece_bytes.hpp>

namespace warpfold::detail {

/// How many chunks into its cache line the piece starts, or 0 if it cannot be loaded in this way.
/// The 33rd window has room for them only where a run fills a cache line.
template <class Windows>
WF_INLINE int chunks_into_cache_line(const piece_bytes<Windows>& piece) {
  if (Windows::run_bytes != hw::cache_line_bytes || !piece.is_inner) return 0;
  return int(piece.boundary % hw::cache_line_bytes / hw::chunk_bytes);
}

/// Whether the piece is whole, and need not move once it is loaded.
template <class Windows>
WF_INLINE bool lands_in_place(const piece_bytes<Windows>& piece) {
  return piece.is_whole_and_aligned() &&
         (Windows::run_bytes != hw::cache_line_bytes || piece.boundary % hw::cache_line_bytes == 0);
}

/// Items that are read `Once`, by a kernel that writes little, do not push other data out of L2.
template <bool Once>
WF_INLINE void start_loading_chunk(hw::chunk& to, const hw::chunk* from) {
  if constexpr (Once) {
    hw::copy_once_async(&to, from);
  } else {
    hw::copy_async(&to, from);
  }
}

/// For a piece that is inner, or else whole and aligned.
template <bool Once, class Windows>
WF_INLINE void start_loading_cache_lines(const Windows& to, const piece_bytes<Windows>& from,
                                         int lane) {
  const int lead = chunks_into_cache_line(from);
  const auto* first = from.template global<const hw::chunk>(-lead);
  WF_UNROLL
  for (int row = 0; row <= Windows::run_chunks; ++row) {
    const bool is_wanted = row == 0                     ? lane >= lead
                           : row == Windows::run_chunks ? lane < lead + int{from.shift != 0}
                                                        : true;
    const int index = row * hw::warp_size + lane;
    if (is_wanted) start_loading_chunk<Once>(to.chunk_in_row(row, lane), first + index);
  }
}

/// Moves the piece down by `lead` chunks and `shift` bytes, so that each run starts its window.
template <class Windows>
WF_INLINE void realign_cache_lines(const Windows& piece, int lead, int shift, int lane) {
  WF_UNROLL
  for (int row = 0; row < Windows::run_chunks; ++row) {
    const hw::chunk moved = shifted(piece.chunk_in_row(row, lane + lead),
                                    piece.chunk_in_row(row, lane + lead + 1), shift);
    hw::sync_warp();
    piece.chunk_in_row(row, lane) = moved;
  }
  hw::sync_warp();
}

}  // namespace warpfold::detail
