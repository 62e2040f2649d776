// As tile/transfer.hpp, for pieces that may also lack their first items.
#pragma once

#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

template <class Windows, class Place>
WF_INLINE piece_bytes<Windows> bytes_not_skipped(const void* array, const Place& at) {
  piece_bytes<Windows> bytes(array, at);
  const int skipped = at.skipped_in_piece() * bytes.item_bytes;
  if constexpr (Windows::is_reverse) {
    bytes.end -= skipped;
  } else {
    bytes.begin += skipped;
  }
  return bytes;
}

/// The piece may be read after finish_loading.
template <class Windows, class Sequence, class Place>
WF_INLINE void start_loading_carried(const Windows& to, const Sequence& from, const Place& at) {
  if constexpr (moves_in_chunks<typename Sequence::input_type, Windows>) {
    start_loading_chunks(to, bytes_not_skipped<Windows>(from.in, at), at.lane);
  } else if (at.skipped_in_piece() == 0) {
    load_items(to, from, at);
  } else {
    WF_UNROLL_BY(4)
    for (int i = at.skipped_in_piece() + at.lane; i < at.items_in_piece(); i += hw::warp_size) {
      const int64_t index = from.index_of(at.piece_first() + i, at.length);
      to.store(unsigned(i) / Windows::run_items, unsigned(i) % Windows::run_items,
               read_item<typename Windows::item>(from.in, index));
    }
  }
}

template <class Out, class Windows, class Place>
WF_INLINE void store_carried(const Out& to, const Windows& from, const Place& at) {
  hw::sync_warp();
  if constexpr (moves_in_chunks<Out, Windows>) {
    store_chunks(bytes_not_skipped<Windows>(to, at), from, at.lane);
  } else {
    for (int i = at.skipped_in_piece() + at.lane; i < at.items_in_piece(); i += hw::warp_size) {
      const int64_t position = at.piece_first() + i;
      write_item(to, Windows::is_reverse ? at.length - 1 - position : position,
                 from.template load<typename Windows::item>(unsigned(i) / Windows::run_items,
                                                            unsigned(i) % Windows::run_items));
    }
  }
}

}  // namespace warpfold::detail
