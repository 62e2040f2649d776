// Packs a piece's kept items together in shared memory, and stores them from there.
//
// Packing overwrites other threads' windows, so they first take their items into registers. There
// are two ways, each with `pack` and `store`, which all the lanes of a warp call.
#pragma once

#include <warpfold/algorithm/select/masks.hpp>
#include <warpfold/tile/skeleton.hpp>

namespace warpfold::detail {

/// What a thread knows of the kept items.
template <int RunItems>
struct kept_items {
  run_mask<RunItems> mask;
  int below = 0;  ///< in the lower lanes
  int in_piece = 0;
};

/// Items move one by one. A place is left out after every 32, which keeps the lanes in different
/// banks where most items are kept, and takes fewer instructions than a swizzle.
template <class Layout, bool HasOthers, class Item = typename Layout::item,
          int RunItems = Layout::run_items>
struct packed_by_item {
  const kept_items<RunItems>& kept;
  int warp, lane;

  template <class Windows>
  WF_INLINE void pack(const Windows& in) const {
    if constexpr (HasOthers) {
      const auto items = hold<RunItems>(in, lane, 0);
      const uint32_t both = kept.in_piece + lane * RunItems;
      uint32_t next = kept.below;
      WF_UNROLL
      for (int i = 0; i < RunItems; ++i) {
        store_shared(place_of(kept.mask.has(i) ? next : both + i - next), items[i]);
        next = hw::add_if(kept.mask.has(i), next, 1);
      }
    } else {
      // Two lanes share a run, so that each holds half as much and a block more stays resident. The
      // items move towards the buffer's end, and so the upper runs go first.
      static_assert(RunItems <= 32);
      constexpr int rounds = lesser(RunItems, 2);
      constexpr int share = RunItems / rounds;
      WF_NO_UNROLL
      for (int round = rounds - 1; round >= 0; --round) {
        const int run = unsigned(round * hw::warp_size + lane) / rounds;
        const int skipped = unsigned(lane) % rounds * share;
        const uint32_t of_run = lanes<>::from_lane(kept.mask.bits[0], run);
        const uint32_t bits = of_run >> skipped;
        uint32_t next = first_kept() + lanes<>::from_lane(kept.below, run) +
                        hw::set_bits(of_run ^ bits << skipped);
        const auto items = hold<share>(in, run, skipped);
        WF_UNROLL
        for (int i = 0; i < share; ++i) {
          if ((bits >> i & 1) != 0) store_shared(place_of(next), items[i]);
          next = hw::add_if((bits >> i & 1) != 0, next, 1);
        }
      }
    }
  }

  /// Writes `count` items to the output from `first` on: the kept ones, or else the others. The
  /// rows of an array start at aligned addresses.
  template <class Out>
  WF_INLINE void store(const Out& out, int64_t first, int count, bool are_kept = true) const {
    const int from = are_kept ? first_kept() : kept.in_piece;
    constexpr int rows = lesser(RunItems, 4);
    constexpr int row_bytes = (hw::warp_size + 1) * int{sizeof(Item)};
    int index = lane;
    if constexpr (stl::is_pointer_v<Out>) {
      index -= int((reinterpret_cast<uintptr_t>(out) / sizeof(*out) + first) % hw::warp_size);
    }
    const auto has = [&](int row) {
      return unsigned(index + row * hw::warp_size) < unsigned(count);
    };
    WF_NO_UNROLL
    for (int at = offset_of(from + index); index < count;
         index += rows * hw::warp_size, at += rows * row_bytes) {
      auto items = blank<array<stored, rows>>();
      WF_UNROLL
      for (int row = 0; row < rows; ++row) {
        if (has(row)) items[row] = load_shared<stored>(start() + (at + row * row_bytes));
      }
      WF_UNROLL
      for (int row = 0; row < rows; ++row) {
        if (!has(row)) continue;
        write_item(out, first + index + row * hw::warp_size, detail::bit_cast<Item>(items[row]));
      }
    }
  }

 private:
  using stored = hw::storage_of<Item>;

  template <int Count, class Windows>
  static WF_INLINE array<stored, Count> hold(const Windows& in, int run, int first) {
    const auto items = in.template load<array<stored, Count>>(run, first);
    hw::sync_warp();
    return items;
  }

  WF_INLINE int first_kept() const {
    return HasOthers ? 0 : hw::warp_size * RunItems - kept.in_piece;
  }

  /// The places end where the input's windows and their spare one do.
  WF_INLINE uint8_t* start() const {
    constexpr int spare = window_bytes_for(Layout::widest, RunItems) - RunItems * int{sizeof(Item)};
    constexpr int unused = (hw::warp_size + 1) * spare / hw::chunk_bytes * hw::chunk_bytes;
    return Layout::buffer(warp) + unused;
  }
  static WF_INLINE int offset_of(int position) {
    constexpr int row_bits = log2_of(hw::warp_size);
    return (position + (position >> row_bits)) * int{sizeof(Item)};
  }
  WF_INLINE uint8_t* place_of(uint32_t position) const {
    return start() + offset_of(int(position));
  }
};

/// For the items of a word, of which `mask` has those that are kept: the argument of pick_bytes
/// that moves them to the front, and in the upper half how many bits they take.
template <int ItemBytes>
WF_INLINE uint32_t packing_of_word(uint32_t mask) {
  uint32_t picks = 0x4444;
  uint32_t bits = 0;
  WF_UNROLL
  for (int byte = 3; byte >= 0; --byte) {
    if ((mask >> byte / ItemBytes & 1) == 0) continue;
    picks = picks << 4 | byte;
    bits += 8;
  }
  return bits << 16 | (picks & 0xffff);
}

/// For narrow items, a store for each would keep shared memory busier than global memory is. So a
/// thread collects whole words, and they leave in chunks. The others need as much room again.
template <class Layout, bool HasOthers, class Item = typename Layout::item,
          int RunItems = Layout::run_items>
struct packed_by_word {
  const kept_items<RunItems>& kept;
  int warp, lane;

  template <class Windows>
  WF_INLINE void pack(const Windows& in) const {
    const auto run = in.template load<run_words>(lane_anew(), 0);
    hw::sync_warp();
    pack_into(room_of(true), run, kept.mask, kept.below);
    if constexpr (HasOthers) {
      pack_into(room_of(false), run, kept.mask.where(false, RunItems),
                lane * RunItems - kept.below);
    }
  }

  template <class Out>
  WF_INLINE void store(const Out& out, int64_t first, int count, bool are_kept = true) const {
    const packed from = room_of(are_kept);
    if constexpr (moves_in_chunks<Out, packed>) {
      store_chunks(piece_bytes<packed>(out + first, count), from, lane);
    } else {
      WF_UNROLL_BY(4)
      for (unsigned i = lane; i < unsigned(count); i += hw::warp_size) {
        write_item(out, first + i, from.template load<Item>(i / RunItems, i % RunItems));
      }
    }
  }

 private:
  using packed = dense_windows<Item, RunItems>;
  using run_words = array<uint32_t, packed::run_bytes / 4>;
  static_assert(!HasOthers || Layout::widest >= 2 * sizeof(Item));

  WF_INLINE packed room_of(bool are_kept) const {
    return packed(Layout::buffer(warp) + (are_kept ? 0 : hw::warp_size * packed::run_bytes));
  }

  /// A thread's first word may overwrite the last bytes of lower lanes, which are therefore written
  /// afterwards.
  WF_INLINE void pack_into(const packed& to, const run_words& run, const run_mask<RunItems>& mask,
                           int below) const {
    constexpr int in_word = 4 / sizeof(Item);
    // A shuffle looks a word's mask up in this table, which has an entry in each lane.
    const uint32_t packings = packing_of_word<sizeof(Item)>(lane);
    const unsigned first_byte = below * unsigned{sizeof(Item)};
    unsigned word_at = first_byte & ~3U;
    unsigned filled = first_byte % 4 * 8;
    uint32_t pending = 0;
    WF_UNROLL
    for (int i = 0; i < RunItems; i += in_word) {
      const uint32_t packing =
          hw::shuffle(hw::all_lanes, packings, int(mask.bits[i / 32] >> i % 32));
      const uint32_t word = run[i / in_word];
      const uint64_t joined = uint64_t{hw::pick_bytes(word, 0, packing)} << filled | pending;
      filled += packing >> 16;
      const bool is_full = filled >= 32;
      if (is_full) hw::store(to.byte_at(word_at), uint32_t(joined));
      word_at = hw::add_if(is_full, word_at, 4);
      pending = hw::select(is_full, uint32_t(joined >> 32), uint32_t(joined));
      filled %= 32;
    }
    hw::sync_warp();
    uint8_t* const last_word = to.byte_at(word_at);
    WF_UNROLL
    for (unsigned byte = 0; byte < 3; ++byte) {
      if (word_at + byte >= first_byte && 8 * byte < filled) {
        last_word[byte] = uint8_t(pending >> 8 * byte);
      }
    }
  }
};

/// Writes the items that the mask has straight from the thread's run, up to `count` of them.
template <class Out, class Windows>
WF_INLINE void store_singly(const Out& out, int64_t first, const Windows& from,
                            const run_mask<Windows::run_items>& mask, int count, int lane) {
  int written = 0;
  WF_UNROLL
  for (int word = 0; word < mask.words; ++word) {
    WF_NO_UNROLL
    for (uint32_t bits = mask.bits[word]; bits != 0 && written < count; bits &= bits - 1) {
      write_item(
          out, first + written++,
          from.template load<typename Windows::item>(lane, 32 * word + hw::lowest_bit(bits)));
    }
  }
}

}  // namespace warpfold::detail
