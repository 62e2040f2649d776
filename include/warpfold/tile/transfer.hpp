// Moves a warp's piece between global memory and its windows.
//
// An array moves in aligned chunks whatever its own alignment, and is shifted into place in shared
// memory. The few bytes at a piece's two ends are written singly, and near the array's ends read so
// too. So nothing outside the piece is written, nor outside the array read. Any other iterator
// moves item by item.
#pragma once

#include <warpfold/tile/cache_line_loads.hpp>
#include <warpfold/tile/map.hpp>

namespace warpfold::detail {

template <class Iterator, class Windows>
inline constexpr bool moves_in_chunks = stl::is_pointer_v<Iterator> && Windows::is_whole_chunks &&
                                        stl::is_same_v<value_of<Iterator>, typename Windows::item>;

template <bool Once, class Windows>
WF_INLINE void start_loading_chunks(const Windows& to, const piece_bytes<Windows>& from, int lane) {
  if (lands_in_place(from)) {
    const auto* mine = from.template global<const hw::chunk>(lane);
    WF_UNROLL
    for (int row = 0; row < Windows::run_chunks; ++row) {
      start_loading_chunk<Once>(to.chunk_in_row(row, lane), mine + row * hw::warp_size);
    }
    return;
  }
  if (from.is_inner || from.is_whole_and_aligned())
    return start_loading_cache_lines<Once>(to, from, lane);
  WF_NO_UNROLL
  for (int index = lane; index * hw::chunk_bytes < from.end; index += hw::warp_size) {
    if (from.covers_chunk(index)) {
      hw::copy_async(&to.chunk_at(index), from.template global<const hw::chunk>(index));
    }
  }
  const int loose = from.loose_byte(lane);
  if (loose >= 0) *to.byte_at(loose) = *from.template global<const uint8_t>(loose);
}

/// Moves the piece down by `shift` bytes, so that each run starts its window.
template <class Windows>
WF_INLINE void realign(const Windows& piece, int lane, int shift) {
  const int first = lane * Windows::run_chunks;
  hw::chunk low = piece.chunk_at(first);
  const hw::chunk next_runs_first = piece.chunk_at(first + Windows::run_chunks);
  hw::sync_warp();
  WF_UNROLL
  for (int i = 0; i < Windows::run_chunks; ++i) {
    hw::chunk high = next_runs_first;
    if (i + 1 < Windows::run_chunks) high = piece.chunk_at(first + i + 1);
    piece.chunk_at(first + i) = shifted(low, high, shift);
    low = high;
  }
  hw::sync_warp();
}

/// The whole chunks of a whole piece that is not aligned.
template <class Windows>
WF_INLINE void store_shifted_rows(const piece_bytes<Windows>& to, const Windows& from, int lane) {
  auto* mine = to.template global<hw::chunk>(lane);
  WF_UNROLL
  for (int row = 0; row < Windows::run_chunks; ++row) {
    const hw::chunk low = row == 0 ? from.chunk_at(greater(lane - 1, 0))
                                   : from.chunk_in_row(row - 1, lane + hw::warp_size - 1);
    const hw::chunk chunk = shifted(low, from.chunk_in_row(row, lane), hw::chunk_bytes - to.shift);
    if (row != 0 || lane != 0) mine[row * hw::warp_size] = chunk;
    if (row % 2 == 1) hw::sync_warp();  // see limit_loads_in_flight
  }
}

template <class Windows>
WF_INLINE void store_chunks(const piece_bytes<Windows>& to, const Windows& from, int lane) {
  if (to.is_whole_and_aligned()) {
    auto* mine = to.template global<hw::chunk>(lane);
    WF_UNROLL
    for (int row = 0; row < Windows::run_chunks; ++row) {
      mine[row * hw::warp_size] = from.chunk_in_row(row, lane);
    }
    return;
  }
  if (to.is_inner) {
    store_shifted_rows(to, from, lane);
  } else {
    WF_NO_UNROLL
    for (int index = lane; index * hw::chunk_bytes < to.end; index += hw::warp_size) {
      if (!to.covers_chunk(index)) continue;
      hw::chunk chunk = from.chunk_at(to.shift == 0 ? index : index - 1);
      if (to.shift != 0) chunk = shifted(chunk, from.chunk_at(index), hw::chunk_bytes - to.shift);
      *to.template global<hw::chunk>(index) = chunk;
    }
  }
  const int loose = to.loose_byte(lane);
  if (loose >= 0) *to.template global<uint8_t>(loose) = *from.byte_at(loose - to.shift);
}

template <class Windows, class In, class Place>
WF_INLINE void load_items(const Windows& to, const In& from, const Place& at) {
  using item = typename Windows::item;
  // A batch is read before any of it is stored, to have several loads in flight.
  constexpr int batch = lesser(+Windows::run_items, lesser(run_items_for(2 * sizeof(item)), 16));
  const int count = at.items_in_piece();
  WF_NO_UNROLL
  for (int first = at.lane; first < count; first += batch * hw::warp_size) {
    const int64_t lowest = index_of<Windows::is_reverse>(at.piece_first() + first, at.length);
    hw::storage_of<item> loaded[batch] = {};
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const int position = first + i * hw::warp_size;
      const int64_t index = lowest + (Windows::is_reverse ? -i : i) * hw::warp_size;
      if (unsigned(position) >= unsigned(at.skipped_in_piece()) && position < count) {
        loaded[i] = detail::bit_cast<hw::storage_of<item>>(read_item<item>(from, index));
      }
    }
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const unsigned position = first + i * hw::warp_size;
      to.store(position / Windows::run_items, position % Windows::run_items, loaded[i]);
    }
  }
}

/// A piece loads in two steps, with a wait_for_copies and a sync_warp between them.
enum class load_step { start, finish };

template <load_step Step, bool Once = false, class Windows, class In, class Place>
WF_INLINE void load_piece([[maybe_unused]] const Windows& to, [[maybe_unused]] const In& from,
                          [[maybe_unused]] const Place& at) {
  if constexpr (!moves_in_chunks<In, Windows>) {
    if constexpr (Step == load_step::start) load_items(to, from, at);
  } else if constexpr (Step == load_step::start) {
    start_loading_chunks<Once>(to, piece_bytes<Windows>(from, at), at.lane);
  } else {
    const piece_bytes<Windows> bytes(from, at);
    if (lands_in_place(bytes)) return;
    if (const int lead = chunks_into_cache_line(bytes); lead != 0) {
      realign_cache_lines(to, lead, bytes.shift, at.lane);
    } else if (bytes.shift != 0) {
      realign(to, at.lane, bytes.shift);
    }
  }
}

template <class Out, class Windows, class Place>
WF_INLINE void store_piece(const Out& to, const Windows& from, const Place& at) {
  hw::sync_warp();
  if constexpr (moves_in_chunks<Out, Windows>) {
    store_chunks(piece_bytes<Windows>(to, at), from, at.lane);
  } else {
    for (unsigned i = at.skipped_in_piece() + at.lane; i < unsigned(at.items_in_piece());
         i += hw::warp_size) {
      write_item(to, index_of<Windows::is_reverse>(at.piece_first() + i, at.length),
                 from.template load<typename Windows::item>(i / Windows::run_items,
                                                            i % Windows::run_items));
    }
  }
}

/// Asks L2 for `count` items from index `lowest` on, of each array that the input is known to read.
/// Their address is rounded down to a chunk, so at least a chunk of the array must lie below them.
template <int Index = 0, class In>
WF_INLINE void prefetch_input([[maybe_unused]] const In& in, [[maybe_unused]] int64_t lowest,
                              [[maybe_unused]] int count) {
  if constexpr (stl::is_pointer_v<In>) {
    const auto address = reinterpret_cast<uintptr_t>(in + lowest);
    hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(address - address % hw::chunk_bytes),
                       int(count * sizeof *in / hw::chunk_bytes));
  } else if constexpr (Index < mapped_arrays<In>) {
    detail::prefetch_input(member_at<Index>(in.arrays), lowest, count);
    detail::prefetch_input<Index + 1>(in, lowest, count);
  }
}

/// Asks L2 for the tile `ahead` of this one, if a whole tile lies on either side of that.
template <bool Reverse, class In, class Place>
WF_INLINE void prefetch_tile(const In& in, const Place& at, int ahead) {
  const int items = at.tile_capacity();
  const int64_t first = at.tile_first() + int64_t{ahead} * items;
  if (ahead == 0 || first + 2 * items > at.length) return;
  prefetch_input(in, Reverse ? at.length - first - items : first, items);
}

}  // namespace warpfold::detail
