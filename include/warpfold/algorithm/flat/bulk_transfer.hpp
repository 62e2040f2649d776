// Brings a piece of an array into its windows in two steps. One thread has it copied in bulk to the
// windows' landing. Then a warp spreads it from there, and shifts it into place on the way.
#pragma once

#include <warpfold/hw/mailbox.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// For one thread, which is a sender of the mailbox.
template <class Windows, class In, class Place>
WF_INLINE void start_bulk_load(const Windows& to, const In& in, const Place& at,
                               hw::mailbox& loaded) {
  const piece_bytes<Windows> from(in, at);
  const int first = from.is_inner ? 0 : covering(from.begin, hw::chunk_bytes);
  const int end = from.is_inner ? covering(from.end, hw::chunk_bytes) : from.end / hw::chunk_bytes;
  const int chunks = greater(end - first, 0);
  if (chunks != 0) {
    hw::copy_in_bulk(to.landing() + first, from.template global<const hw::chunk>(first), chunks,
                     &loaded);
  }
  hw::announce_delivery(&loaded, chunks * hw::chunk_bytes);
}

/// `chunk(i)` gives chunk i of the piece from the landing, which the windows overlap.
template <class Windows, class Chunk>
WF_INLINE void spread_chunks(const Windows& to, int lane, Chunk chunk) {
  constexpr int batch = lesser(+Windows::run_chunks, 4);
  WF_UNROLL
  for (int first = 0; first < Windows::run_chunks; first += batch) {
    const int rows = lesser(batch, Windows::run_chunks - first);
    hw::chunk moved[batch] = {};
    WF_UNROLL
    for (int i = 0; i < rows; ++i) moved[i] = chunk((first + i) * hw::warp_size + lane);
    hw::sync_warp();
    WF_UNROLL
    for (int i = 0; i < rows; ++i) to.chunk_in_row(first + i, lane) = moved[i];
  }
}

/// For a warp that has awaited the delivery. The piece may be read after this.
template <class Windows, class In, class Place>
WF_INLINE void finish_bulk_load(const Windows& to, const In& in, const Place& at) {
  const piece_bytes<Windows> from(in, at);
  hw::chunk* const landed = to.landing();
  if (!from.is_inner) {
    const int loose = from.loose_byte(at.lane);
    if (loose >= 0) {
      reinterpret_cast<uint8_t*>(landed)[loose] = *from.template global<const uint8_t>(loose);
    }
    hw::sync_warp();
  }
  if (from.shift == 0) {
    spread_chunks(to, at.lane, [&](int index) { return landed[index]; });
  } else {
    spread_chunks(to, at.lane,
                  [&](int index) { return shifted(landed[index], landed[index + 1], from.shift); });
  }
  hw::sync_warp();
}

}  // namespace warpfold::detail
