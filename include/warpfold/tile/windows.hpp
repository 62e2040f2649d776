// Where a warp's piece lies in shared memory, and how a thread walks its own run there.
#pragma once

#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

/// A piece of Ts, in the order they have in global memory, with a window for each run. A reverse
/// scan counts lanes and items from the far end.
///
/// Input and output share the windows, and results overwrite items as a thread goes. So the
/// narrower of the two keeps out of the way: an input lies at the end that is reached last
/// (AtFarEnd), an output at the end that is reached first.
template <class T, size_t WidestBytes, bool Reverse, bool AtFarEnd>
class windows {
 public:
  using item = T;
  static constexpr bool is_reverse = Reverse;
  static constexpr int run_items = run_items_for(WidestBytes);
  static constexpr int run_bytes = run_items * int{sizeof(T)};
  static constexpr int piece_items = hw::warp_size * run_items;
  static constexpr bool is_whole_chunks = run_bytes % hw::chunk_bytes == 0;
  static constexpr int run_chunks = run_bytes / hw::chunk_bytes;

  /// The windows of that warp of the block.
  WF_INLINE explicit windows(int warp)
      : stage_(reinterpret_cast<uint8_t*>(hw::dynamic_shared()) +
               warp * buffer_bytes_for(WidestBytes)) {}

  /// Where a bulk copy, which cannot swizzle, puts the piece and one chunk more. No chunk's place
  /// in the windows is in a later line than its place here.
  WF_INLINE hw::chunk* landing() const {
    return reinterpret_cast<hw::chunk*>(stage_ + hw::warp_size * (window_bytes - run_bytes));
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
    hw::storage_of<Pack> pieces;
    unsigned at = start_of<Pack>(lane, first);
    WF_UNROLL
    for (auto& piece : pieces.at) {
      hw::load(piece, swizzled(at));
      at += sizeof(piece);
    }
    return detail::bit_cast<Pack>(pieces);
  }

  template <class Pack>
  WF_INLINE void store(unsigned lane, unsigned first, const Pack& pack) const {
    const auto pieces = detail::bit_cast<hw::storage_of<Pack>>(pack);
    unsigned at = start_of<Pack>(lane, first);
    WF_UNROLL
    for (const auto& piece : pieces.at) {
      hw::store(swizzled(at), piece);
      at += sizeof(piece);
    }
  }

 private:
  static constexpr int window_bytes = window_bytes_for(WidestBytes);
  static constexpr int offset = AtFarEnd != Reverse ? window_bytes - run_bytes : 0;

  template <class Pack>
  static WF_INLINE unsigned start_of(unsigned lane, unsigned first) {
    const unsigned skipped = first * unsigned{sizeof(T)};
    return (Reverse ? hw::warp_size - 1 - lane : lane) * window_bytes + offset +
           (Reverse ? run_bytes - skipped - unsigned{sizeof(Pack)} : skipped);
  }

  /// Each line has its chunks in another order, so that lanes a line apart use different banks.
  /// Padding would do that too, but a copy into a line that is not aligned loses 4% of its speed.
  WF_INLINE uint8_t* swizzled(unsigned byte) const {
    constexpr unsigned line_chunks = hw::cache_line_bytes / hw::chunk_bytes;
    return stage_ + (byte ^ (byte / hw::cache_line_bytes % line_chunks * hw::chunk_bytes));
  }

  uint8_t* stage_;
};

/// For a whole warp, before it reads item `index` of its runs. ptxas would load a whole run at once
/// and spill to make room, which costs five points of copy speed. It moves no load across this.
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

/// Reads or writes a run in rising order, Pack items at a time. Every index is a constant once the
/// caller is unrolled, so the pack stays in registers.
template <class Windows, int Pack>
class run_cursor {
 public:
  using item = typename Windows::item;

  WF_INLINE run_cursor(const Windows& piece, int lane) : piece_(piece), lane_(lane) {}

  WF_INLINE item read(int index) {
    if (index % Pack == 0) pack_ = piece_.template load<pack>(lane_, index);
    return detail::bit_cast<item>(pack_.at[slot(index)]);
  }

  WF_INLINE void write(int index, const item& x) {
    pack_.at[slot(index)] = detail::bit_cast<hw::storage_of<item>>(x);
    if (index % Pack == Pack - 1) piece_.store(lane_, index - (Pack - 1), pack_);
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

}  // namespace warpfold::detail
