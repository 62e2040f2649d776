// Where a thread stands when tiles are aligned to a longer sequence, of which a call has a range.
#pragma once

#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// The first tile's first `skipped` positions belong to earlier calls. The base class counts them
/// as items, but tile_first() and piece_first() count from the call's own first.
template <int RunItems>
struct carried_place : place<RunItems> {
  using tiled = place<RunItems>;
  static constexpr int run_bits = log2_of(RunItems);
  static constexpr int piece_bits = log2_of(tiled::piece_items);

  int skipped;

  WF_INLINE carried_place(int64_t begin, int64_t items, uint32_t claimed, int block_warps)
      : tiled(items + skipped_before(begin, block_warps), claimed, block_warps),
        skipped(skipped_before(begin, block_warps)) {
    this->length = items;
  }

  /// Even a call with no items has its summary and its result to write.
  static WF_INLINE bool is_past_end() { return false; }

  WF_INLINE int64_t tile_first() const { return tiled::tile_first() - skipped; }
  WF_INLINE int64_t piece_first() const { return tiled::piece_first() - skipped; }
  WF_INLINE int tile_bits() const { return piece_bits + hw::highest_bit(uint32_t(this->warps)); }

  WF_INLINE int skipped_in_tile() const { return this->tile == 0 ? skipped : 0; }
  WF_INLINE int skipped_in_piece() const {
    return clamped(skipped_in_tile() - this->warp * tiled::piece_items, 0, +tiled::piece_items);
  }
  WF_INLINE int skipped_in_run() const {
    return clamped(skipped_in_piece() - this->lane * RunItems, 0, RunItems);
  }

  WF_INLINE bool has_whole_piece() const {
    return skipped_in_piece() == 0 && this->items_in_piece() == tiled::piece_items;
  }
  /// For a piece that is not whole: whether the call begins or ends inside it.
  WF_INLINE bool has_edge() const {
    return skipped_in_piece() != tiled::piece_items && this->items_in_piece() != 0;
  }

 private:
  static WF_INLINE int skipped_before(int64_t begin, int block_warps) {
    return int(begin & (block_warps * tiled::piece_items - 1));
  }
};

}  // namespace warpfold::detail
