// A tile of segments in shared memory: a node for each thread, the items, and the segments' bounds.
//
// Runs start wherever segments do, so items move singly. One slot of padding after each run's worth
// keeps the runs of a long segment in different banks.
#pragma once

#include <warpfold/kernel/heads.hpp>
#include <warpfold/kernel/offset_tiles.hpp>

namespace warpfold::detail {

/// The size of the pieces in which an item moves.
WF_HOST_DEVICE constexpr size_t piece_bytes_for(size_t item_bytes) {
  return lesser<size_t>(item_bytes & (0 - item_bytes), hw::chunk_bytes);
}

/// A slot holds an item and later its result, or else one bound.
WF_HOST_DEVICE constexpr int slot_bytes_for(size_t input_bytes, size_t output_bytes) {
  const size_t unit = greater(piece_bytes_for(input_bytes), piece_bytes_for(output_bytes));
  return round_up(int(greater(input_bytes, output_bytes)),
                  int(greater(unit, +narrowest_segment_item)));
}

WF_HOST_DEVICE constexpr int slot_of(int position, int run_items) {
  return run_items == 1 ? position : position + (position >> log2_of(run_items));
}

WF_HOST_DEVICE constexpr int offset_stage_bytes(int threads, int slot_bytes, size_t value_bytes) {
  const int run_items = run_items_for(slot_bytes);
  return threads * int(value_bytes) + (slot_of(threads * run_items, run_items) + 2) * slot_bytes;
}

template <class T>
WF_INLINE T load_shared(const uint8_t* at) {
  hw::pieces_of<T> pieces;
  WF_UNROLL
  for (int i = 0; i < pieces.size(); ++i) hw::load(pieces[i], at + i * sizeof(pieces[0]));
  return detail::bit_cast<T>(pieces);
}

template <class T>
WF_INLINE void store_shared(uint8_t* at, const T& x) {
  const auto pieces = detail::bit_cast<hw::pieces_of<T>>(x);
  WF_UNROLL
  for (int i = 0; i < pieces.size(); ++i) hw::store(at + i * sizeof(pieces[0]), pieces[i]);
}

template <class Value, int SlotBytes>
class offset_stage {
 public:
  static constexpr int run_items = run_items_for(SlotBytes);

  /// The slots of up to run_items consecutive items, which pass at most one slot of padding.
  struct run {
    uint8_t* first;
    int before_padding;

    WF_INLINE uint8_t* operator[](int index) const {
      return (index < before_padding ? first : first + SlotBytes) + index * SlotBytes;
    }
  };

  WF_INLINE offset_stage(const offset_tile& tile, int threads)
      : tile_(tile),
        threads_(threads),
        thread_(int(hw::thread_index().x)),
        nodes_(reinterpret_cast<uint8_t*>(hw::dynamic_shared())),
        slots_(nodes_ + threads * sizeof(Value)) {}

  WF_INLINE Value node(int thread) const {
    return load_shared<Value>(nodes_ + thread * sizeof(Value));
  }
  WF_INLINE void set_own_node(const Value& x) const {
    store_shared(nodes_ + thread_ * sizeof(Value), x);
  }

  WF_INLINE run run_from(int position) const {
    return {slot(position), run_items - (position & (run_items - 1))};
  }

  /// Where a segment of the tile starts in it, or for tile.segments where the last one ends.
  WF_INLINE int bound(int segment) const { return load_shared<int>(bound_at(segment)); }

  WF_INLINE void load_bounds(const offset_list& offsets) const {
    constexpr int batch = 4;
    if (thread_ == 0) {
      store_shared(bound_at(0), 0);
      store_shared(bound_at(tile_.segments), int{tile_.items});
    }
    WF_NO_UNROLL
    for (int first = 1 + thread_; first < tile_.segments; first += batch * threads_) {
      int64_t start[batch];
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        start[i] =
            offsets.start_of(tile_.first_segment + lesser(first + i * threads_, +tile_.segments));
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int within = clamped(int(start[i] - tile_.first_item), 0, +tile_.items);
        if (first + i * threads_ < tile_.segments) {
          store_shared(bound_at(first + i * threads_), within);
        }
      }
    }
  }

  template <class Item, class Sequence>
  WF_INLINE void load_items(const Sequence& from) const {
    // A batch is read before any of it is stored, to have several loads in flight.
    constexpr int batch = lesser(+run_items, run_items_for(2 * SlotBytes));
    const int last = lesser(first_of_lane() + run_items * hw::warp_size, +tile_.items);
    WF_NO_UNROLL
    for (int first = first_of_lane(); first < last; first += batch * hw::warp_size) {
      const int64_t index = Sequence::index_of(tile_.first_item + first, from.capacity);
      hw::pieces_of<Item> held[batch] = {};
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i * hw::warp_size >= last - first) continue;
        held[i] = detail::bit_cast<hw::pieces_of<Item>>(
            read_item<Item>(from.in, index + (Sequence::is_reverse ? -i : i) * hw::warp_size));
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i * hw::warp_size < last - first) store_shared(slot(first) + i * row_bytes, held[i]);
      }
    }
  }

  /// Rows of an array start at aligned addresses, which leaves a few results over at the end.
  template <class Result, bool Reverse, class Out>
  WF_INLINE void store_results(const Out& to, int64_t length) const {
    const int64_t origin = Reverse ? length - 1 - tile_.first_item : tile_.first_item;
    int skew = 0;
    if constexpr (stl::is_pointer_v<Out>) {
      const auto in_memory = uint32_t(reinterpret_cast<uintptr_t>(to) / sizeof(*to) + origin);
      skew = int((Reverse ? ~in_memory : in_memory) % hw::warp_size);
    }
    const int first = first_of_lane() - skew;
    const int64_t index = Reverse ? origin - first : origin + first;
    WF_UNROLL
    for (int i = 0; i < run_items; ++i) {
      if ((i == 0 && first < 0) || i * hw::warp_size >= tile_.items - first) continue;
      write_item(to, index + (Reverse ? -i : i) * hw::warp_size,
                 load_shared<Result>(slot(first) + i * row_bytes));
    }
    const int left_over = threads_ * run_items - skew + thread_;
    if (left_over < tile_.items) {
      write_item(to, Reverse ? origin - left_over : origin + left_over,
                 load_shared<Result>(slot(left_over)));
    }
  }

 private:
  static constexpr int row_bytes = slot_of(hw::warp_size, run_items) * SlotBytes;

  WF_INLINE int first_of_lane() const {
    return (thread_ & -hw::warp_size) * run_items + (thread_ & (hw::warp_size - 1));
  }
  WF_INLINE uint8_t* slot(int position) const {
    constexpr int run_bits = log2_of(run_items);
    return slots_ + (position + (run_items == 1 ? 0 : position >> run_bits)) * SlotBytes;
  }
  WF_INLINE uint8_t* bound_at(int segment) const {
    return slot(tile_.items) + segment * int{sizeof(int)};
  }

  offset_tile tile_;
  int threads_, thread_;
  uint8_t *nodes_, *slots_;
};

/// Asks L2 for the whole chunks among `count` items from `first` on, counted from the far end of
/// `length` items if `is_reverse`.
WF_INLINE void prefetch_items(const void* array, size_t item_bytes, int64_t first, int count,
                              int64_t length, bool is_reverse) {
  const int64_t lowest = is_reverse ? length - first - count : first;
  const uintptr_t begin = reinterpret_cast<uintptr_t>(array) + uintptr_t(lowest) * item_bytes;
  const int skipped = int((0 - begin) % hw::chunk_bytes);
  const int chunks = (count * int(item_bytes) - skipped) / hw::chunk_bytes;
  if (chunks > 0) hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(begin + skipped), chunks);
}

}  // namespace warpfold::detail
