// A tile of segments in shared memory: a node for each thread, the items, and the segments'
// offsets.
//
// Runs start wherever segments do, so items move singly. One slot of padding after each run's worth
// keeps the runs of a long segment in different banks.
#pragma once

#include <warpfold/algorithm/offset_tiles.hpp>
#include <warpfold/algorithm/segments/heads.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// The size of the words in which an item moves.
WF_HOST_DEVICE constexpr size_t word_bytes_for(size_t item_bytes) {
  return lesser<size_t>(item_bytes & (0 - item_bytes), hw::chunk_bytes);
}

/// A slot holds an item and later its result, or else one offset.
WF_HOST_DEVICE constexpr int slot_bytes_for(size_t input_bytes, size_t output_bytes) {
  const size_t unit = greater(word_bytes_for(input_bytes), word_bytes_for(output_bytes));
  return round_up(int(greater(input_bytes, output_bytes)),
                  int(greater(unit, +narrowest_segment_item)));
}

WF_HOST_DEVICE constexpr int slot_of(int position, int run_items) {
  return run_items == 1 ? position : position + (position >> log2_of(run_items));
}

WF_HOST_DEVICE constexpr int offset_buffer_bytes(int threads, int slot_bytes, size_t value_bytes) {
  const int run_items = run_items_for(slot_bytes);
  return threads * int(value_bytes) + (slot_of(threads * run_items, run_items) + 2) * slot_bytes;
}

template <class In, class Item>
inline constexpr bool copies_async =
    stl::is_pointer_v<In> && stl::is_same_v<value_of<In>, Item> && alignof(Item) >= 4;

template <class Value, int SlotBytes, bool Reverse>
class offset_buffer {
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

  WF_INLINE offset_buffer(const offset_tile& tile, int64_t length, int threads)
      : tile_(tile),
        origin_(Reverse ? length - tile.first_item : tile.first_item),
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
  WF_INLINE int bound(int segment) const {
    return int(lesser(unchecked_bound(segment), uint32_t{tile_.items}));
  }
  WF_INLINE bool ends_before_it_starts(int segment) const {
    return unchecked_bound(segment + 1) < unchecked_bound(segment);
  }

  /// Whether one of this thread's share of 64-bit offsets lies outside the tile, which its low word
  /// need not show.
  WF_INLINE bool has_far_offset(const offset_list& offsets) const {
    if (offsets.format != offset_format::int64) return false;
    const int64_t* const first =
        static_cast<const int64_t*>(offsets.at) +
        (Reverse ? offsets.segments - tile_.first_segment : tile_.first_segment);
    uint64_t distances = 0;
    WF_UNROLL_BY(4)
    for (int segment = 1 + thread_; segment < tile_.segments; segment += threads_) {
      const auto offset = uint64_t(first[direction * segment]);
      distances |= Reverse ? uint64_t(origin_) - offset : offset - uint64_t(origin_);
    }
    return distances >> 32 != 0;
  }

  /// The low word of an offset places it within a tile. The two outer ones may lie far outside, and
  /// are replaced by the tile's own ends.
  WF_INLINE void start_loading_offsets(const offset_list& offsets) const {
    if (thread_ == 0) {
      store_shared(offset_at(0), uint32_t(origin_));
      store_shared(offset_at(tile_.segments), uint32_t(origin_) + direction * tile_.items);
    }
    const int step = direction * int(offsets.offset_bytes());
    const auto* const first =
        static_cast<const uint8_t*>(offsets.at) +
        (Reverse ? offsets.segments - tile_.first_segment : tile_.first_segment) *
            offsets.offset_bytes();
    WF_NO_UNROLL
    for (int segment = 1 + thread_; segment < tile_.segments; segment += threads_) {
      hw::copy_item_async<sizeof(uint32_t)>(offset_at(segment), first + segment * step);
    }
  }

  template <class Item, class In>
  WF_INLINE void start_loading_items(const In& from) const {
    const int first = first_of_lane();
    if constexpr (copies_async<In, Item>) {
      constexpr int unit = int(word_bytes_for(alignof(Item)));
      if (first >= tile_.items) return;
      const auto* const mine = reinterpret_cast<const uint8_t*>(from + index_of(first));
      uint8_t* const to = slot(first);
      const auto copy_row = [&](int row) {
        WF_UNROLL
        for (int byte = 0; byte < int{sizeof(Item)}; byte += unit) {
          hw::copy_item_async<unit>(
              to + row * row_bytes + byte,
              mine + direction * row * hw::warp_size * int{sizeof(Item)} + byte);
        }
      };
      // Under a predicate each copy would work out its addresses anew.
      const int rows = covering(tile_.items - first, hw::warp_size);
      if (rows >= run_items) {
        WF_UNROLL
        for (int row = 0; row < run_items; ++row) copy_row(row);
      } else {
        WF_UNROLL_BY(4)
        for (int row = 0; row < rows; ++row) copy_row(row);
      }
    } else {
      load_in_batches<Item>(from, first);
    }
  }

  /// Rows of an array start at aligned addresses, which leaves a few results over at the end.
  template <class Result, class Out>
  WF_INLINE void store_results(const Out& to) const {
    int skew = 0;
    if constexpr (stl::is_pointer_v<Out>) {
      const auto in_memory = uint32_t(reinterpret_cast<uintptr_t>(to) / sizeof(*to) + index_of(0));
      skew = int((Reverse ? ~in_memory : in_memory) % hw::warp_size);
    }
    const int first = first_of_lane() - skew;
    const uint8_t* const from = slot(first);
    const auto store_row = [&](int row) {
      write_item(to, index_of(first, row), load_shared<Result>(from + row * row_bytes));
    };
    // Under a predicate each store would work out its addresses anew.
    const int rows = covering(greater(tile_.items - first, 0), hw::warp_size);
    if (first >= 0 && rows > 0) store_row(0);
    if (rows >= run_items) {
      WF_UNROLL
      for (int row = 1; row < run_items; ++row) store_row(row);
    } else {
      WF_UNROLL_BY(4)
      for (int row = 1; row < rows; ++row) store_row(row);
    }
    const int left_over = threads_ * run_items - skew + thread_;
    if (left_over < tile_.items) {
      write_item(to, index_of(left_over), load_shared<Result>(slot(left_over)));
    }
  }

 private:
  static constexpr int direction = Reverse ? -1 : 1;
  static constexpr int row_bytes = slot_of(hw::warp_size, run_items) * SlotBytes;

  /// A batch is read before any of it is stored, to have several loads in flight. ptxas keeps only
  /// a few predicated loads so, and therefore a lane past the end reads the last item again.
  template <class Item, class In>
  WF_INLINE void load_in_batches(const In& from, int first) const {
    constexpr int batch = lesser(+run_items, run_items_for(2 * SlotBytes));
    WF_NO_UNROLL
    for (int row = 0; row < run_items; row += batch, first += batch * hw::warp_size) {
      if ((first & -hw::warp_size) >= tile_.items) return;
      hw::storage_of<Item> loaded[batch];
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const int position = lesser(first + i * hw::warp_size, tile_.items - 1);
        loaded[i] =
            detail::bit_cast<hw::storage_of<Item>>(read_item<Item>(from, index_of(position)));
      }
      hw::sync_warp();
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i * hw::warp_size < tile_.items - first) {
          store_shared(slot(first) + i * row_bytes, loaded[i]);
        }
      }
    }
  }

  /// In the input and the output, of the item `rows` rows after that position of the tile.
  WF_INLINE int64_t index_of(int position, int rows = 0) const {
    return (Reverse ? origin_ - 1 - position : origin_ + position) +
           direction * rows * hw::warp_size;
  }
  WF_INLINE uint32_t unchecked_bound(int segment) const {
    const uint32_t past_origin = load_shared<uint32_t>(offset_at(segment)) - uint32_t(origin_);
    return Reverse ? 0 - past_origin : past_origin;
  }
  WF_INLINE int first_of_lane() const {
    return (thread_ & -hw::warp_size) * run_items + (thread_ & (hw::warp_size - 1));
  }
  WF_INLINE uint8_t* slot(int position) const {
    constexpr int run_bits = log2_of(run_items);
    return slots_ + (position + (run_items == 1 ? 0 : position >> run_bits)) * SlotBytes;
  }
  WF_INLINE uint8_t* offset_at(int segment) const {
    return slot(tile_.items) + segment * int{sizeof(int)};
  }

  offset_tile tile_;
  int64_t origin_;  ///< the offset at which the tile starts
  int threads_, thread_;
  uint8_t *nodes_, *slots_;
};

}  // namespace warpfold::detail
