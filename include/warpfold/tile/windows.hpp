// Where a warp's piece lies in shared memory, and how a thread walks its own run there.
#pragma once

#include <warpfold/number/kinds.hpp>
#include <warpfold/order/tree.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

template <class T>
WF_INLINE T load_shared(const uint8_t* at) {
  hw::storage_of<T> words;
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i) hw::load(words[i], at + i * sizeof(words[0]));
  return detail::bit_cast<T>(words);
}

template <class T>
WF_INLINE void store_shared(uint8_t* at, const T& x) {
  const auto words = detail::bit_cast<hw::storage_of<T>>(x);
  WF_UNROLL
  for (int i = 0; i < words.size(); ++i) hw::store(at + i * sizeof(words[0]), words[i]);
}

/// A piece of Ts, in the order they have in global memory, with a window for each run. A reverse
/// scan counts lanes and items from the far end.
///
/// Input and output share the windows, and results overwrite items as a thread goes. So the
/// narrower of the two keeps out of the way: an input lies at the end that is reached last
/// (AtFarEnd), an output at the end that is reached first.
template <class T, int RunItems, size_t WidestBytes, bool Reverse, bool AtFarEnd>
class windows {
 public:
  using item = T;
  static constexpr bool is_reverse = Reverse;
  static constexpr int run_items = RunItems;
  static constexpr int run_bytes = run_items * int{sizeof(T)};
  static constexpr int piece_items = hw::warp_size * run_items;
  static constexpr bool is_whole_chunks = run_bytes % hw::chunk_bytes == 0;
  static constexpr int run_chunks = run_bytes / hw::chunk_bytes;

  WF_INLINE explicit windows(uint8_t* buffer) : buffer_(buffer) {}

  /// Where a bulk copy, which cannot swizzle, puts the piece and one chunk more. From here, no
  /// chunk moves to a later cache line, so the move can be made in place.
  WF_INLINE hw::chunk* landing() const {
    return reinterpret_cast<hw::chunk*>(buffer_ + hw::warp_size * (window_bytes - run_bytes));
  }

  /// Byte `index` of the piece.
  WF_INLINE uint8_t* byte_at(unsigned index) const {
    if constexpr (run_bytes == window_bytes) return swizzled(index);
    return swizzled(index / run_bytes * window_bytes + offset + index % run_bytes);
  }
  WF_INLINE hw::chunk& chunk_at(unsigned index) const {
    return *reinterpret_cast<hw::chunk*>(byte_at(index * hw::chunk_bytes));
  }

  /// chunk_at(row * 32 + index). The swizzle repeats every two rows, which the compiler does not
  /// see.
  WF_INLINE hw::chunk& chunk_in_row(int row, unsigned index) const {
    if constexpr (run_bytes != window_bytes) return chunk_at(row * hw::warp_size + index);
    return (&chunk_at(row % 2 * hw::warp_size + index))[(row - row % 2) * hw::warp_size];
  }

  /// The Pack that holds the items from `first` on of the lane's run, in their order in memory.
  template <class Pack>
  WF_INLINE Pack load(unsigned lane, unsigned first) const {
    hw::storage_of<Pack> words;
    unsigned at = start_of<Pack>(first);
    WF_UNROLL
    for (auto& word : words.at) {
      hw::load(word, in_window(lane, at));
      at += sizeof(word);
    }
    return detail::bit_cast<Pack>(words);
  }

  template <class Pack>
  WF_INLINE void store(unsigned lane, unsigned first, const Pack& pack) const {
    const auto words = detail::bit_cast<hw::storage_of<Pack>>(pack);
    unsigned at = start_of<Pack>(first);
    WF_UNROLL
    for (const auto& word : words.at) {
      hw::store(in_window(lane, at), word);
      at += sizeof(word);
    }
  }

 private:
  static constexpr int window_bytes = window_bytes_for(WidestBytes, RunItems);
  static constexpr int offset = AtFarEnd != Reverse ? window_bytes - run_bytes : 0;

  template <class Pack>
  static WF_INLINE unsigned start_of(unsigned first) {
    const unsigned skipped = first * unsigned{sizeof(T)};
    return offset + (Reverse ? run_bytes - skipped - unsigned{sizeof(Pack)} : skipped);
  }

  /// Where a window is a cache line, each of its bytes is one instruction away from its first.
  WF_INLINE uint8_t* in_window(unsigned lane, unsigned byte) const {
    const unsigned start = (Reverse ? hw::warp_size - 1 - lane : lane) * window_bytes;
    if constexpr (window_bytes == hw::cache_line_bytes) return buffer_ + (swizzle(start) ^ byte);
    return swizzled(start + byte);
  }

  /// Each cache line has its chunks in another order, so that the lanes' runs use different banks.
  /// Padding would do that too, but a copy to unaligned cache lines loses 4% of its speed.
  static WF_INLINE unsigned swizzle(unsigned byte) {
    constexpr unsigned line_chunks = hw::cache_line_bytes / hw::chunk_bytes;
    return byte ^ (byte / hw::cache_line_bytes % line_chunks * hw::chunk_bytes);
  }
  WF_INLINE uint8_t* swizzled(unsigned byte) const { return buffer_ + swizzle(byte); }

  uint8_t* buffer_;
};

/// All lanes call this before they read item `index` of their runs. ptxas would otherwise load a
/// whole run at once and spill to make room, which costs 5% of the speed.
template <class Windows>
WF_INLINE void limit_loads_in_flight(int index) {
  if (2 * index == Windows::run_items) hw::sync_warp();
}

/// The fewest items that make whole chunks, or the whole run if it is shorter than that.
template <class Windows>
WF_HOST_DEVICE constexpr int pack_items_of() {
  int items = 1;
  while (items < Windows::run_items &&
         items * sizeof(typename Windows::item) % hw::chunk_bytes != 0) {
    items *= 2;
  }
  return items;
}

/// Reads or writes a run in order, Pack items at a time. Every index is a constant once the caller
/// is unrolled, so the pack stays in registers.
template <class Windows, int Pack, bool Falling = false>
class run_cursor {
 public:
  using item = typename Windows::item;

  WF_INLINE run_cursor(const Windows& piece, int lane) : piece_(piece), lane_(lane) {}

  WF_INLINE item read(int index) {
    if (index % Pack == (Falling ? Pack - 1 : 0)) fetch(index);
    return fetched(index);
  }

  /// The two halves of `read`, for a caller that needs the item's pack loaded early.
  WF_INLINE void fetch(int index) {
    pack_ = piece_.template load<pack>(lane_, index - index % Pack);
  }
  WF_INLINE item fetched(int index) const {
    if constexpr (is_integer<item> && sizeof(item) == 1 && Pack == hw::chunk_bytes) {
      const uint32_t word = detail::bit_cast<hw::chunk>(pack_).word[slot(index) / 4];
      return item(hw::byte_of(word, slot(index) % 4));
    } else if constexpr (stl::is_same_v<item, __nv_bfloat16> && Pack == hw::chunk_bytes / 2) {
      // Taken from its word, an upper half becomes a float in one instruction instead of two.
      const uint32_t word = detail::bit_cast<hw::chunk>(pack_).word[slot(index) / 2];
      return detail::bit_cast<item>(uint16_t(word >> slot(index) % 2 * 16));
    } else {
      return detail::bit_cast<item>(pack_.at[slot(index)]);
    }
  }

  WF_INLINE void write(int index, const item& x) {
    pack_.at[slot(index)] = detail::bit_cast<hw::storage_of<item>>(x);
    if (index % Pack == (Falling ? 0 : Pack - 1)) piece_.store(lane_, index - index % Pack, pack_);
  }

 private:
  // Bytes rather than items: what lies past the end need not be a valid item.
  using pack = array<hw::storage_of<item>, Pack>;

  static WF_INLINE int slot(int index) {
    return Windows::is_reverse ? Pack - 1 - index % Pack : index % Pack;
  }

  Windows piece_;
  int lane_;
  pack pack_{};
};

/// How a thread reads its run of a Piece: in packs if the run is whole, and else item by item.
template <class Piece, bool IsWhole, bool Falling>
struct cursor_of {
  using type = run_cursor<Piece, IsWhole ? pack_items_of<Piece>() : 1, Falling>;
};
template <class Piece, class Valid = all_valid, bool Falling = false>
using cursor_for = typename cursor_of<Piece, stl::is_same_v<Valid, all_valid>, Falling>::type;

}  // namespace warpfold::detail
