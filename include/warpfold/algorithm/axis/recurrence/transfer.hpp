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
      : plan_(plan),
        own_(own),
        left_(left),
        start_(places::start_of(plan, places::first_byte_of_lane(plan.layout))) {}

  /// The warp must then wait for its copies. If this returns true, it must call finish_loading
  /// after that and a barrier.
  WF_INLINE bool start_loading() const {
    if constexpr (HasChunks) {
      if (!lies_across()) return start_loading_along();
      if (move_rows<true>()) return false;
    }
    if constexpr (is_async) move_items<true, true>();
    return !is_async;
  }
  WF_INLINE void finish_loading() const {
    if constexpr (HasChunks) {
      if (!lies_across()) return is_near_an_end() ? move_items<true, false>() : shift_down();
    }
    if constexpr (!is_async) move_items<true, true>();
  }

  /// After the lanes' writes and a barrier.
  WF_INLINE void store() const {
    if constexpr (HasChunks) {
      if (!lies_across()) return fills_aligned_chunks() ? move_along<false>(0) : store_unaligned();
      if (move_rows<false>()) return;
    }
    move_items<false, true>();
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

  WF_INLINE bool lies_across() const { return places::lies_across(plan_.layout); }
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

  /// From a chunk's boundary to an address that is aligned for an item.
  static WF_INLINE int shift_of(uintptr_t address) {
    return int(address) & (hw::chunk_bytes - int{alignof(Item)});
  }
  WF_INLINE int own_shift() const { return shift_of(lowest_of_chunk(own_, 0)); }
  WF_INLINE bool in_any_lane_with_items(bool holds) const {
    return hw::ballot(hw::all_lanes, left_ != 0 && holds) != 0;
  }
  WF_INLINE bool fills_aligned_chunks() const {
    return !in_any_lane_with_items((own_shift() | (valid() & (chunk_items - 1))) != 0);
  }
  WF_INLINE bool is_near_an_end() const {
    return in_any_lane_with_items(own_.address - plan_.inner_first >= plan_.inner_bytes);
  }

  /// The lanes that move their chunks together. Fewer than four would move too little of a cache
  /// line at once, so the whole warp then serves each lane.
  WF_INLINE int moving_lanes() const {
    return plan_.lanes_of_part < 4 ? 1 : lesser(plan_.lanes_of_part, 8);
  }
  /// Whether no lane that moves with this one has its items just above it in memory.
  WF_INLINE bool is_highest() const {
    return ((hw::lane_index() + int{!is_turned()}) & (moving_lanes() - 1)) == 0;
  }
  WF_INLINE const hw::chunk* chunk_above() const {
    return chunk_below(lowest_of_chunk(own_, 0)) + (is_turned() ? 1 : lane_chunks);
  }

  /// Unaligned items come in the aligned chunks that cover them, so that no load is waited for.
  WF_INLINE bool start_loading_along() const {
    const bool is_aligned = fills_aligned_chunks();
    if (!is_aligned) {
      if (is_near_an_end()) return true;
      if (left_ != 0 && is_highest()) hw::prefetch_to_l1(chunk_above());
    }
    move_along<true>(own_shift());
    return !is_aligned;
  }

  /// Makes each chunk of the lane's items from two of those that cover them.
  WF_INLINE void shift_down() const {
    const int shift = own_shift();
    const int lowest = places::spread(
        (hw::lane_index() * lane_chunks + (is_turned() ? lane_chunks - 1 : 0)) * hw::chunk_bytes);
    array<hw::chunk, lane_chunks + 1> cover;
    WF_UNROLL
    for (int i = 0; i < lane_chunks; ++i) hw::load(cover[i], place_in_lane(lowest, i));
    cover[lane_chunks] = lanes<>::from_lane(
        cover[0], (hw::lane_index() + (is_turned() ? hw::warp_size - 1 : 1)) & (hw::warp_size - 1));
    if (left_ != 0 && is_highest()) hw::load(cover[lane_chunks], chunk_above());
    WF_UNROLL
    for (int i = 0; i < lane_chunks; ++i) {
      hw::store(place_in_lane(lowest, i), shifted(cover[i], cover[i + 1], shift));
    }
  }
  WF_INLINE char* place_in_lane(int byte, int chunk) const {
    return start_ + (byte ^ places::spread(chunk * hw::chunk_bytes));
  }

  /// Moves the chunks that start `shift` bytes below those of the items.
  template <bool Loads>
  WF_INLINE void move_along(int shift) const {
    const bool spills = shift != 0 && left_ != 0 && !is_turned();
    const warp_transfer cover{
        *this, {own_.address - uintptr_t(shift), own_.step}, left_ + (spills ? chunk_items : 0)};
    if (moving_lanes() == 8) return cover.template move_spans<Loads, 8>();
    if (moving_lanes() == 4) return cover.template move_spans<Loads, 4>();
    cover.template move_lanes<Loads>();
  }
  WF_INLINE warp_transfer(const warp_transfer& like, const strided_items<Item>& own, int left)
      : plan_(like.plan_), own_(own), left_(left), start_(like.start_) {}

  template <bool Loads>
  WF_INLINE void move_lanes() const {
    const uintptr_t lowest = lowest_of_chunk(own_, 0);
    WF_UNROLL_BY(2)
    for (int turn = 0; turn < lane_chunks; ++turn) {
      const auto i = unsigned(turn * hw::warp_size + hw::lane_index()) * chunk_items;
      const auto owner = int(i / Count);
      const auto first = int(i % Count);
      move_chunk<Loads>(first < lanes<>::from_lane(left_, owner), place_of_chunk(int(i)),
                        lanes<>::from_lane(lowest, owner) + uintptr_t(first * step_along()));
    }
  }

  template <bool Loads, int Lanes>
  WF_INLINE void move_spans() const {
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

  /// Here a chunk has an item of each of some neighbouring lanes. Returns false, with nothing
  /// moved, unless all such chunks are whole and aligned, or repeat one item.
  template <bool Loads>
  WF_INLINE bool move_rows() const {
    const int lane = hw::lane_index();
    const auto lane_of = [&](int column) {
      return places::has_columns(plan_.layout) ? hw::lane_of_column(column) : column;
    };
    const int column = places::own_column(plan_.layout);
    const int in_chunk = column % chunk_items;
    const int leader = lane_of(column - in_chunk);
    const uintptr_t chunk = lanes<>::from_lane(own_.address, leader);
    const bool ends_with_it = valid() == lanes<>::from_lane(valid(), leader);
    const auto holds_in_all = [&](bool holds) {
      return hw::ballot(hw::all_lanes, !ends_with_it || (valid() != 0 && !holds)) == 0;
    };
    const bool are_chunks = holds_in_all(own_.address == chunk + in_chunk * bytes &&
                                         (chunk | uintptr_t(own_.step)) % hw::chunk_bytes == 0);
    if (!are_chunks && !(Loads && holds_in_all(own_.address == chunk))) return false;

    constexpr int row_chunks = hw::warp_size / chunk_items;
    const int owner = lane_of(lane % row_chunks * chunk_items);
    const int rows_left = lanes<>::from_lane(valid(), owner) - lane / row_chunks;
    uintptr_t address =
        lanes<>::from_lane(own_.address, owner) + uintptr_t(lane / row_chunks * own_.step);
    char* const place = start_ + (lane * hw::chunk_bytes - column * bytes);
    if (!are_chunks) {
      load_repeated({address, chunk_items * own_.step}, rows_left, place);
      return true;
    }
    WF_UNROLL
    for (int row = 0; row < Count;
         row += chunk_items, address += uintptr_t(chunk_items * own_.step)) {
      move_chunk<Loads>(row < rows_left, place + row * places::across_bytes, address);
    }
    return true;
  }

  /// Fills each chunk with one item, which its lines share.
  static WF_INLINE void load_repeated(strided_items<Item> from, int rows_left, char* place) {
    auto loaded = blank<array<words, lane_chunks>>();
    WF_UNROLL
    for (int i = 0; i < lane_chunks; ++i, from.address += uintptr_t(from.step)) {
      if (i * chunk_items < rows_left) loaded[i] = load_item<Item, words>(from.address);
    }
    WF_UNROLL
    for (int i = 0; i < lane_chunks; ++i) {
      array<words, chunk_items> copies;
      WF_UNROLL
      for (words& copy : copies) copy = loaded[i];
      hw::store(place + i * chunk_items * places::across_bytes,
                detail::bit_cast<hw::chunk>(copies));
    }
  }

  /// Each lane moves its own items. The loads of a batch overlap.
  template <bool Loads, bool IsAcross>
  WF_INLINE void move_items() const {
    constexpr bool waits = Loads && !(is_async && IsAcross);
    constexpr int batch = lesser(waits ? (IsAcross ? 128 : 32) / greater(+bytes, 4) : 8, Count);
    const auto place_of = [&](int i) {
      return start_ + (IsAcross ? i * places::across_bytes
                                : places::byte_along(plan_.layout, hw::lane_index() * Count + i));
    };
    uintptr_t address = own_.address;
    WF_NO_UNROLL
    for (int first = 0; first < valid(); first += batch) {
      [[maybe_unused]] auto loaded = blank<array<words, batch>>();
      WF_UNROLL
      for (int i = 0; i < batch; ++i, address += uintptr_t(own_.step)) {
        if (i >= left_ - first) continue;
        if constexpr (waits) {
          loaded[i] = load_item<Item, words>(address);
        } else if constexpr (Loads) {
          hw::copy_item_async<bytes>(place_of(first + i), hw::global_pointer<void>(address));
        } else {
          detail::store_item<Item>(address, places::words_at(place_of(first + i)));
        }
      }
      if constexpr (waits) {
        WF_UNROLL
        for (int i = 0; i < batch; ++i) places::put_words(place_of(first + i), loaded[i]);
      }
    }
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent
  }

  /// Makes each chunk of memory from two neighbours in the buffer. That covers all but the first
  /// chunk of items, and the last whole one with what follows it.
  WF_INLINE void store_unaligned() const {
    const span all = own_span(plan_.lanes_of_part);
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
    const int inner_items = greater(all.items / chunk_items - 2, 0) * chunk_items;
    WF_NO_UNROLL
    for (int outer = all.rank; outer < all.items - inner_items; outer += all.lanes) {
      const int i = outer < chunk_items ? outer : outer + inner_items;
      detail::store_item<Item>(
          all.global.address + uintptr_t(i * step_along()),
          places::words_at(start_ + places::byte_along(plan_.layout, all.first + i)));
    }
    hw::sync_warp();
  }

  const buffer_plan& plan_;
  strided_items<Item> own_;
  int left_;
  char* start_;
};

}  // namespace warpfold::detail
