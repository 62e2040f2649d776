// How a sequence is divided: a run of items for each thread, a piece of 32 runs for each warp, and
// a tile of pieces for each block. All three are powers of two, so they never change a result.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/tile/board.hpp>

namespace warpfold::detail {

constexpr int max_tile_warps = 8;
constexpr int max_stages = 16;          ///< of a pipelined block
constexpr int max_resident_blocks = 6;  ///< as many whole tiles as fit an H100's shared memory

/// A thread's run is long enough to make its shuffles cheap, and short enough to unroll.
WF_HOST_DEVICE constexpr int run_items_for(size_t item_bytes) {
  int items = 1;
  while (2 * items * item_bytes <= hw::cache_line_bytes) items *= 2;
  return items;
}

/// A run lies in a window of shared memory, which has room for the wider of input and output.
WF_HOST_DEVICE constexpr int window_bytes_for(size_t widest_bytes, int run_items) {
  return round_up(run_items * int(widest_bytes), hw::chunk_bytes);
}

/// A warp's buffer has 32 windows, and a 33rd for the extra chunk that an unaligned piece touches.
WF_HOST_DEVICE constexpr int buffer_bytes_for(size_t widest_bytes, int run_items) {
  return round_up((hw::warp_size + 1) * window_bytes_for(widest_bytes, run_items),
                  hw::cache_line_bytes);
}
WF_HOST_DEVICE constexpr int buffer_bytes_for(size_t widest_bytes) {
  return buffer_bytes_for(widest_bytes, run_items_for(widest_bytes));
}

/// The blocks that should fit a multiprocessor's registers. More of them hide more latency, but a
/// wide value or an unknown operator needs the registers more.
WF_HOST_DEVICE constexpr int resident_blocks_for(size_t value_bytes, bool is_plain) {
  if (is_plain) return value_bytes <= 4 ? max_resident_blocks : 5;
  return value_bytes <= 8 ? 5 : value_bytes <= 16 ? 4 : value_bytes <= 32 ? 2 : 1;
}

/// The planner's choices, as a kernel needs them. It is small, and first among a kernel's members,
/// so that all a block needs to start loading arrives in one read of the constant cache.
struct tile_schedule {
  board_memory board;   ///< none if there is only one tile
  int prefetch_tiles;   ///< how far ahead a block prefetches; 0 for not at all
  uint8_t warps;        ///< in a block
  uint8_t fan_in_bits;  ///< log2 of the totals that one level of the board folds
  bool by_ticket;
  uint8_t stages;  ///< of a pipelined block, and otherwise 0
};

WF_INLINE int warp_in_block() {
  return hw::same_in_warp(int(hw::thread_index().x / hw::warp_size));
}

/// Where a thread stands in the sequence. Counts are of valid items.
template <int RunItems>
struct place {
  static constexpr int piece_items = hw::warp_size * RunItems;

  int64_t length;
  uint32_t tile;
  int warps, warp, lane;
  /// From this tile's first item to the end, but no more than two tiles.
  int items_ahead;

  WF_INLINE place(int64_t sequence_length, uint32_t claimed, int block_warps)
      : place(sequence_length, claimed, block_warps, warp_in_block()) {}

  /// For a block that has other warps than one for each piece.
  WF_INLINE place(int64_t sequence_length, uint32_t claimed, int tile_pieces, int piece)
      : length(sequence_length),
        tile(claimed),
        warps(tile_pieces),
        warp(piece),
        lane(int(hw::thread_index().x % hw::warp_size)),
        items_ahead(int(clamped<int64_t>(length - tile_first(), 0, 2 * tile_capacity()))) {}

  WF_INLINE bool leads() const { return warp == 0 && lane == 0; }

  WF_INLINE int tile_capacity() const { return warps * piece_items; }
  WF_INLINE int64_t tile_first() const {
    return int64_t(uint64_t{tile} * uint32_t(tile_capacity()));
  }
  WF_INLINE bool is_past_end() const { return items_ahead == 0; }
  WF_INLINE bool is_last_tile() const { return items_ahead <= tile_capacity(); }
  WF_INLINE bool is_only_tile() const { return tile == 0 && is_last_tile(); }
  WF_INLINE int pieces() const { return lesser(covering(items_ahead, piece_items), warps); }

  WF_INLINE int64_t piece_first() const { return tile_first() + warp * piece_items; }
  WF_INLINE int items_in_piece() const {
    return clamped(items_ahead - warp * piece_items, 0, +piece_items);
  }
  WF_INLINE bool has_last_piece() const { return is_last_tile() && warp + 1 == pieces(); }
  WF_INLINE int runs() const { return covering(items_in_piece(), RunItems); }
  WF_INLINE int items_in_run() const {
    return clamped(items_in_piece() - lane * RunItems, 0, RunItems);
  }

  // The first positions that belong to an earlier call. Only a carried_place has any.
  static WF_INLINE int skipped_in_piece() { return 0; }
  static WF_INLINE int skipped_in_run() { return 0; }
};

}  // namespace warpfold::detail
