// Where a piece of an array lies among the aligned chunks of global memory.
#pragma once

#include <warpfold/tile/windows.hpp>

namespace warpfold::detail {

/// The sixteen bytes that start `shift` bytes into the pair (low, high).
WF_INLINE hw::chunk shifted(const hw::chunk& low, const hw::chunk& high, int shift) {
  uint32_t word[8] = {low.word[0],  low.word[1],  low.word[2],  low.word[3],
                      high.word[0], high.word[1], high.word[2], high.word[3]};
  WF_UNROLL
  for (int i = 0; i < 6; ++i) word[i] = (shift & 8) != 0 ? word[i + 2] : word[i];
  WF_UNROLL
  for (int i = 0; i < 5; ++i) word[i] = (shift & 4) != 0 ? word[i + 1] : word[i];
  WF_UNROLL
  for (int i = 0; i < 4; ++i) word[i] = hw::shift_bytes(word[i], word[i + 1], shift & 3);
  return {{word[0], word[1], word[2], word[3]}};
}

/// The valid bytes of a piece of an array, counted from the chunk boundary at or below the piece.
template <class Windows>
struct piece_bytes {
  static constexpr int item_bytes = sizeof(typename Windows::item);

  uintptr_t boundary;
  int shift;  ///< where the piece starts
  int begin, end;
  bool is_inner;  ///< it is whole, and the chunks at its two ends lie inside the array

  template <class Place>
  WF_INLINE piece_bytes(const void* array, const Place& at) {
    constexpr bool reverse = Windows::is_reverse;
    const int64_t lowest =
        reverse ? at.length - at.piece_first() - at.piece_items : at.piece_first();
    const uintptr_t address = reinterpret_cast<uintptr_t>(array) + uintptr_t(lowest * item_bytes);
    shift = int(address % hw::chunk_bytes) & -int{alignof(typename Windows::item)};
    boundary = address - shift;
    begin = shift + (reverse ? at.piece_items - at.items_in_piece() : 0) * item_bytes;
    end = begin + at.items_in_piece() * item_bytes;
    if constexpr (reverse) {
      end -= at.skipped_in_piece() * item_bytes;
    } else {
      begin += at.skipped_in_piece() * item_bytes;
    }
    is_inner = at.piece_first() >= hw::chunk_bytes &&
               at.length - at.piece_first() >= at.piece_items + hw::chunk_bytes;
  }

  /// Of `count` items, which may be fewer than a piece has.
  WF_INLINE piece_bytes(const void* first, int count)
      : boundary(reinterpret_cast<uintptr_t>(first) & ~uintptr_t{hw::chunk_bytes - 1}),
        shift(int(reinterpret_cast<uintptr_t>(first) - boundary) &
              -int{alignof(typename Windows::item)}),
        begin(shift),
        end(begin + count * item_bytes),
        is_inner(false) {}

  WF_INLINE bool is_whole_and_aligned() const {
    return begin == 0 && end == Windows::piece_items * item_bytes;
  }
  WF_INLINE bool covers_chunk(int index) const {
    return index * hw::chunk_bytes >= begin && (index + 1) * hw::chunk_bytes <= end;
  }

  /// This lane's share of the bytes outside whole chunks, or -1. Half the warp takes each end.
  WF_INLINE int loose_byte(int lane) const {
    const int head_end = lesser(round_up(begin, hw::chunk_bytes), end);
    const int tail_begin = greater(end & -hw::chunk_bytes, head_end);
    const bool takes_head = lane < hw::chunk_bytes;
    const int index = (takes_head ? begin : tail_begin) + lane % hw::chunk_bytes;
    return index < (takes_head ? head_end : end) ? index : -1;
  }

  template <class Unit>
  WF_INLINE Unit* global(int index) const {
    return hw::global_pointer<Unit>(boundary + uintptr_t(index) * sizeof(Unit));
  }
};

}  // namespace warpfold::detail
