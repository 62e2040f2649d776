// Moves a warp's items of one array between global memory and its buffer.
#pragma once

#include <warpfold/algorithm/axis/recurrence/buffer.hpp>
#include <warpfold/order/lanes.hpp>
#include <warpfold/tile/piece_bytes.hpp>

namespace warpfold::detail {

/// A thread's items in global memory.
template <class Item>
struct strided_items {
  uintptr_t address;
  int64_t step;

  template <class State>
  WF_INLINE State item(int i) const {
    return detail::convert<State>(load_item<Item>(address + uintptr_t(i * step)));
  }

  /// The first `valid` of the values, from item `first` on.
  template <class State, int Count>
  WF_INLINE void store(int first, int valid, const array<State, Count>& values) const {
    uintptr_t at = address + uintptr_t(first * step);
    WF_UNROLL
    for (int i = 0; i < Count; ++i, at += uintptr_t(step)) {
      const Item rounded = detail::convert<Item>(values[i]);
      if (i < valid) detail::store_item<Item>(at, rounded);
    }
  }
};

/// Every call is for a whole warp. Unless HasChunks, the array lies across the buffer.
template <class Item, int Count, bool HasChunks>
class warp_transfer {
 public:
  /// `left` counts the items from this lane's first to the end of its part.
  WF_INLINE warp_transfer(const buffer_plan& plan, const strided_items<Item>& own, int left)
      : plan_(plan), own_(own), left_(left), start_(places::start_of(plan)) {}

  /// The warp must then wait for its copies. If this returns true, it must also call
  /// finish_loading.
  WF_INLINE bool start_loading() const {
    if (move_aligned<true>()) return false;
    if constexpr (is_async) {
      move_unaligned<true>();
    } else if (!lies_across() && left_ >= 2 * chunk_items) {
      hw::prefetch_cache_line(chunk_below(own_.address + uintptr_t(chunk_items * own_.step)));
    }
    return !is_async;
  }
  WF_INLINE void finish_loading() const {
    if constexpr (!is_async) move_unaligned<true>();
  }

  /// After the lanes' writes and a barrier.
  WF_INLINE void store() const {
    if (!move_aligned<false>()) move_unaligned<false>();
  }

 private:
  using places = buffer_places<Item, Count>;
  using words = typename places::words;
  static constexpr int bytes = sizeof(Item);
  static constexpr int chunk_items = places::chunk_items;
  static constexpr int lane_chunks = Count / chunk_items;
  /// Whether a single item can be copied with no wait.
  static constexpr bool is_async = bytes >= 4 && alignof(Item) == bytes && bytes <= hw::chunk_bytes;

  /// The items of some neighbouring lanes that have the same part. They move it together.
  struct span {
    int lanes, rank;  ///< and this lane's among them
    int first;        ///< in the warp's buffer
    int items;
    strided_items<Item> global;
  };

  WF_INLINE span own_span(int count) const {
    const int rank = hw::lane_index() & (count - 1);
    const int leader = hw::lane_index() - rank;
    return {count,
            rank,
            leader * Count,
            lesser(lanes<>::from_lane(left_, leader), count * Count),
            {own_.address - uintptr_t(rank * Count * step_along()), step_along()}};
  }

  WF_INLINE bool lies_across() const { return plan_.layout == buffer_layout::across; }
  WF_INLINE bool is_turned() const { return plan_.layout == buffer_layout::turned; }
  WF_INLINE int step_along() const { return int(own_.step); }
  WF_INLINE int valid() const { return lesser(left_, Count); }
  /// The lowest byte of the chunk that starts with item i.
  WF_INLINE uintptr_t lowest_of_chunk(const strided_items<Item>& items, int i) const {
    return items.address +
           uintptr_t(i * step_along() - (is_turned() ? hw::chunk_bytes - bytes : 0));
  }
  /// `byte` has been spread. Before that, it had no bit in common with the constant `skipped`.
  WF_INLINE char* place_after(int byte, int skipped) const {
    const int further = places::spread(skipped);
    return start_ + (byte ^ further % 128) + further / 128 * 128;
  }
  WF_INLINE char* place_of_chunk(int in_warp) const {
    return start_ + places::spread(in_warp * bytes);
  }
  static WF_INLINE hw::chunk* chunk_below(uintptr_t address) {
    return hw::global_pointer<hw::chunk>(address & -uintptr_t{hw::chunk_bytes});
  }

  template <bool Loads>
  static WF_INLINE void move_chunk(bool is_valid, char* shared, uintptr_t address) {
    if constexpr (Loads) {
      hw::copy_or_clear_async<hw::chunk_bytes>(is_valid, shared, hw::global_pointer<void>(address));
    } else {
      hw::chunk chunk;
      hw::load(chunk, shared);
      if (is_valid) hw::store(hw::global_pointer<void>(address), chunk);
    }
  }

  /// Returns false, with nothing moved, unless the items fill aligned chunks.
  template <bool Loads>
  WF_INLINE bool move_aligned() const {
    if constexpr (HasChunks) {
      return lies_across() ? move_rows<Loads>() : move_along<Loads>();
    } else {
      return false;
    }
  }

  template <bool Loads>
  WF_INLINE bool move_along() const {
    const uintptr_t lowest = lowest_of_chunk(own_, 0);
    const bool has_chunks = lowest % hw::chunk_bytes == 0 && valid() % chunk_items == 0;
    if (hw::ballot(hw::all_lanes, valid() != 0 && !has_chunks) != 0) return false;
    if (plan_.lanes_of_part >= 8) {
      move_aligned_span<Loads, 8>();
    } else if (plan_.lanes_of_part == 4) {
      move_aligned_span<Loads, 4>();
    } else {  // so few lanes would move too little of a cache line at once
      WF_NO_UNROLL
      for (int i = hw::lane_index() * chunk_items; i < hw::warp_size * Count;
           i += hw::warp_size * chunk_items) {
        const bool is_valid = i % Count < lanes<>::from_lane(left_, i / Count);
        move_chunk<Loads>(
            is_valid, place_of_chunk(i),
            lanes<>::from_lane(lowest, i / Count) + uintptr_t(i % Count * step_along()));
      }
    }
    return true;
  }

  template <bool Loads, int Lanes>
  WF_INLINE void move_aligned_span() const {
    const span all = own_span(Lanes);
    const int first = all.rank * chunk_items;
    const int own_byte = places::spread((all.first + first) * bytes);
    const int64_t apart = Lanes * chunk_items * own_.step;
    uintptr_t address = lowest_of_chunk(all.global, first);
    WF_UNROLL
    for (int turn = 0; turn < lane_chunks; ++turn, address += uintptr_t(apart)) {
      move_chunk<Loads>(turn * Lanes * chunk_items < all.items - first,
                        place_after(own_byte, turn * Lanes * hw::chunk_bytes), address);
    }
  }

  /// Here a chunk has an item of each of some neighbouring lanes.
  template <bool Loads>
  WF_INLINE bool move_rows() const {
    const int lane = hw::lane_index();
    const int in_chunk = lane % chunk_items;
    const uintptr_t chunk = lanes<>::from_lane(own_.address, lane - in_chunk);
    const bool is_in_chunk = own_.address == chunk + in_chunk * bytes &&
                             (chunk | uintptr_t(own_.step)) % hw::chunk_bytes == 0;
    const bool ends_with_it = valid() == lanes<>::from_lane(valid(), lane - in_chunk);
    if (hw::ballot(hw::all_lanes, !ends_with_it || (valid() != 0 && !is_in_chunk)) != 0)
      return false;

    constexpr int row_chunks = hw::warp_size / chunk_items;
    const int owner = lane % row_chunks * chunk_items;
    const int rows_left = lanes<>::from_lane(valid(), owner) - lane / row_chunks;
    uintptr_t address =
        lanes<>::from_lane(own_.address, owner) + uintptr_t(lane / row_chunks * own_.step);
    char* const place = start_ + lane * (hw::chunk_bytes - bytes);
    WF_UNROLL
    for (int row = 0; row < Count;
         row += chunk_items, address += uintptr_t(chunk_items * own_.step)) {
      move_chunk<Loads>(row < rows_left, place + row * places::across_bytes, address);
    }
    return true;
  }

  template <bool Loads>
  WF_INLINE void move_unaligned() const {
    if constexpr (HasChunks) {
      if (!lies_across()) return move_unaligned_along<Loads>();
    }
    constexpr int batch = lesser(Loads && !is_async ? 128 / greater(+bytes, 4) : 8, Count);
    uintptr_t address = own_.address;
    WF_NO_UNROLL
    for (int first = 0; first < valid(); first += batch) {
      char* const place = start_ + first * places::across_bytes;
      [[maybe_unused]] auto loaded = blank<array<words, batch>>();
      WF_UNROLL
      for (int i = 0; i < batch; ++i, address += uintptr_t(own_.step)) {
        if constexpr (Loads && !is_async) {
          if (i < left_ - first) loaded[i] = load_item<Item, words>(address);
        } else {
          move_item<Loads>(i < left_ - first, place + i * places::across_bytes, address);
        }
      }
      if constexpr (Loads && !is_async) {
        WF_UNROLL
        for (int i = 0; i < batch; ++i)
          places::put_words(place + i * places::across_bytes, loaded[i]);
      }
    }
  }

  template <bool Loads>
  static WF_INLINE void move_item(bool is_valid, char* shared, uintptr_t address) {
    if constexpr (!Loads) {
      if (is_valid) detail::store_item<Item>(address, places::words_at(shared));
    } else if constexpr (is_async) {
      if (is_valid) hw::copy_item_async<bytes>(shared, hw::global_pointer<void>(address));
    } else {
      if (is_valid) places::put_words(shared, load_item<Item, words>(address));
    }
  }

  /// The whole warp loads the items of a few Lanes at a time, so each load is of adjacent items.
  template <int Lanes>
  WF_INLINE void load_by_items() const {
    constexpr int items = Lanes * Count;
    constexpr int turns = greater(items / hw::warp_size, 1);
    [[maybe_unused]] constexpr int unrolled = greater(4 / turns, 1);
    const int lane = hw::lane_index();
    const int first = lane % items;
    const int64_t apart = hw::warp_size * step_along();
    WF_UNROLL_BY(unrolled)
    for (int pass = 0; pass < Count / turns; ++pass) {
      const int in_warp = pass * turns * hw::warp_size + lane;
      const int leader = int(unsigned(in_warp) / items) * Lanes;
      const int left = lanes<>::from_lane(left_, leader) - first;
      const int own_byte = places::byte_along(plan_.layout, in_warp);
      uintptr_t address =
          lanes<>::from_lane(own_.address, leader) + uintptr_t(first * step_along());
      WF_UNROLL
      for (int turn = 0; turn < turns; ++turn, address += uintptr_t(apart)) {
        move_item<true>(turn * hw::warp_size < left,
                        place_after(own_byte, turn * hw::warp_size * bytes), address);
      }
    }
  }

  template <bool Loads>
  WF_INLINE void move_unaligned_along() const {
    if constexpr (Loads && is_async) {
      plan_.lanes_of_part >= 4 ? load_by_items<4>() : load_by_items<1>();
    } else {
      const span all = own_span(plan_.lanes_of_part);
      // Shifting covers all but the first chunk, and the last whole one with what follows it.
      const int inner_items = greater(all.items / chunk_items - 2, 0) * chunk_items;
      if constexpr (Loads) {
        load_shifted(all, inner_items);
      } else {
        store_shifted(all);
      }
      WF_NO_UNROLL
      for (int outer = all.rank; outer < all.items - inner_items; outer += all.lanes) {
        const int i = outer < chunk_items ? outer : outer + inner_items;
        move_item<Loads>(true, start_ + places::byte_along(plan_.layout, all.first + i),
                         all.global.address + uintptr_t(i * step_along()));
      }
    }
  }

  /// From a chunk's boundary to an address that is aligned for an item.
  static WF_INLINE int shift_of(uintptr_t address) {
    return int(address) & (hw::chunk_bytes - int{alignof(Item)});
  }

  /// Makes each chunk of the buffer from two neighbours in memory. The loads of a batch overlap.
  WF_INLINE void load_shifted(const span& all, int inner_items) const {
    constexpr int batch = 4;
    const int apart = all.lanes * chunk_items;
    const int shift = shift_of(lowest_of_chunk(all.global, 0));
    WF_NO_UNROLL
    for (int first = (all.rank + 1) * chunk_items; first <= inner_items; first += batch * apart) {
      array<hw::chunk, batch> low;
      array<hw::chunk, batch> high;
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const hw::chunk* const from =
            chunk_below(lowest_of_chunk(all.global, lesser(first + i * apart, inner_items)));
        hw::load(low[i], from);
        hw::load(high[i], from + 1);
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        const hw::chunk made = shifted(low[i], high[i], shift);
        if (first + i * apart <= inner_items)
          hw::store(place_of_chunk(all.first + first + i * apart), made);
      }
    }
  }

  /// Makes each chunk of memory from two neighbours in the buffer.
  WF_INLINE void store_shifted(const span& all) const {
    const int shift = shift_of(-lowest_of_chunk(all.global, 0));
    const int to_low = is_turned() ? chunk_items : 0;
    WF_NO_UNROLL
    for (int i = all.rank * chunk_items; i + 2 * chunk_items <= all.items;
         i += all.lanes * chunk_items) {
      hw::chunk low;
      hw::chunk high;
      hw::load(low, place_of_chunk(all.first + i + to_low));
      hw::load(high, place_of_chunk(all.first + i + chunk_items - to_low));
      hw::store(
          hw::global_pointer<void>(lowest_of_chunk(all.global, i + to_low) + uintptr_t(shift)),
          shifted(low, high, shift));
    }
  }

  const buffer_plan& plan_;
  strided_items<Item> own_;
  int left_;
  char* start_;
};

}  // namespace warpfold::detail
