// A warp's buffer for one array, in which each lane's items wait between the kernel's two passes.
#pragma once

#include <warpfold/algorithm/axis/recurrence/schedule.hpp>
#include <warpfold/hw/columns.hpp>
#include <warpfold/number/convert.hpp>

namespace warpfold::detail {

/// Where the items lie in a warp's buffer, which has room for Count of each lane.
template <class Item, int Count>
struct buffer_places {
  static constexpr int bytes = sizeof(Item);
  static constexpr int chunk_items = greater(hw::chunk_bytes / bytes, 1);
  static constexpr int across_bytes = hw::warp_size * bytes;  ///< from a lane's item to its next
  using words = hw::storage_of<Item>;

  static WF_INLINE bool has_columns(buffer_layout layout) {
    return bytes == 2 && layout == buffer_layout::columns;
  }
  static WF_INLINE bool lies_across(buffer_layout layout) {
    return layout == buffer_layout::across || has_columns(layout);
  }
  static WF_INLINE int own_column(buffer_layout layout) {
    return has_columns(layout) ? hw::column_of_lane(hw::lane_index()) : hw::lane_index();
  }

  static WF_INLINE int first_byte_of_lane(buffer_layout layout) {
    return lies_across(layout) ? own_column(layout) * bytes : 0;
  }

  /// For a whole warp.
  static WF_INLINE char* start_of(const buffer_plan& plan, int in_warp) {
    return hw::keep_shared_in_register(
        reinterpret_cast<char*>(hw::dynamic_shared()) + plan.first_byte + in_warp +
        (hw::thread_index().x & -uint32_t{hw::warp_size}) * (Count * bytes));
  }
  /// The chunks of each 128 bytes are reordered, so that neighbouring lanes use different banks.
  static WF_INLINE int spread(int byte) { return byte ^ (byte >> 3 & 0x70); }
  static WF_INLINE int byte_along(buffer_layout layout, int in_warp) {
    return spread((layout == buffer_layout::turned ? in_warp ^ (chunk_items - 1) : in_warp) *
                  bytes);
  }

  static WF_INLINE words words_at(const char* shared) {
    words found;
    WF_UNROLL
    for (int i = 0; i < found.size(); ++i) hw::load(found[i], shared + i * sizeof found[i]);
    return found;
  }
  static WF_INLINE void put_words(char* shared, const words& item) {
    WF_UNROLL
    for (int i = 0; i < item.size(); ++i) hw::store(shared + i * sizeof item[i], item[i]);
  }
};

/// A lane reads and writes its own items, in runs of values of the accumulator. Its calls take the
/// layout, if the caller knows it.
template <class Item, class State, int Count, int Run>
class lane_buffer {
 public:
  using values = array<State, Run>;

  /// For a whole warp. `repeated` is the item of an input that has that layout.
  WF_INLINE explicit lane_buffer(const buffer_plan& plan, const State& repeated = blank<State>())
      : layout_(plan.layout),
        start_(places::start_of(plan, places::has_columns(plan.layout)
                                          ? hw::column_place()
                                          : places::first_byte_of_lane(plan.layout))),
        repeated_(repeated) {}

  template <buffer_layout Known>
  WF_INLINE State first_of_run(int i) const {
    const buffer_layout layout = layout_if(Known);
    if (layout == buffer_layout::repeated) return repeated_;
    if (places::has_columns(layout)) {
      return detail::convert<State>(item_of(hw::load_column(place_of_chunk(layout, i, 0)), 0));
    }
    return item_at(layout == buffer_layout::across
                       ? i * places::across_bytes
                       : places::byte_along(layout, hw::lane_index() * Count + i));
  }

  /// Past the lane's last item, the values are garbage.
  template <buffer_layout Known>
  WF_INLINE values read(int first) const {
    const buffer_layout layout = layout_if(Known);
    if constexpr (has_chunks) {
      if (layout == buffer_layout::along) return read_chunks<buffer_layout::along>(first);
      if (layout == buffer_layout::turned) return read_chunks<buffer_layout::turned>(first);
      if (places::has_columns(layout)) return read_chunks<buffer_layout::columns>(first);
    }
    auto run = blank<values>();
    if (layout == buffer_layout::across) {
      WF_UNROLL
      for (int i = 0; i < Run; ++i) run[i] = item_at((first + i) * places::across_bytes);
    } else {
      WF_UNROLL
      for (State& value : run) value = repeated_;
    }
    return run;
  }

  template <buffer_layout Known>
  WF_INLINE void write(int first, const values& run) const {
    [[maybe_unused]] const buffer_layout layout = layout_if(Known);
    if constexpr (has_chunks) {
      if (layout == buffer_layout::along) return write_chunks<buffer_layout::along>(first, run);
      if (layout == buffer_layout::turned) return write_chunks<buffer_layout::turned>(first, run);
      if (places::has_columns(layout)) return write_chunks<buffer_layout::columns>(first, run);
    }
    write_across(first, run);
  }

 private:
  using places = buffer_places<Item, Count>;
  using words = typename places::words;
  static constexpr int chunk_items = places::chunk_items;
  static constexpr bool has_chunks = fills_chunks(sizeof(Item), Run);

  WF_INLINE buffer_layout layout_if(buffer_layout known) const {
    return known == buffer_layout::any ? layout_ : known;
  }
  WF_INLINE State item_at(int byte) const {
    return detail::convert<State>(detail::bit_cast<Item>(places::words_at(start_ + byte)));
  }
  /// Of the chunk that starts `skipped` items into the run.
  WF_INLINE char* place_of_chunk(buffer_layout layout, int first, int skipped) const {
    if (layout == buffer_layout::columns) return start_ + (first + skipped) * places::across_bytes;
    const int own = places::spread(hw::lane_index() * Count * places::bytes);
    return start_ + (own ^ first * places::bytes ^ skipped * places::bytes);
  }

  static WF_INLINE int in_chunk(buffer_layout layout, int i) {
    return layout == buffer_layout::turned ? chunk_items - 1 - i : i;
  }

  WF_INLINE void write_across(int first, const values& run) const {
    WF_UNROLL
    for (int i = 0; i < Run; ++i) {
      places::put_words(start_ + (first + i) * places::across_bytes,
                        detail::bit_cast<words>(detail::convert<Item>(run[i])));
    }
  }

  template <buffer_layout Layout>
  WF_INLINE values read_chunks(int first) const {
    auto run = blank<values>();
    WF_UNROLL
    for (int skipped = 0; skipped < Run; skipped += chunk_items) {
      hw::chunk chunk;
      const char* const place = place_of_chunk(Layout, first, skipped);
      if constexpr (Layout == buffer_layout::columns) {
        chunk = hw::load_column(place);
      } else {
        hw::load(chunk, place);
      }
      WF_UNROLL
      for (int i = 0; i < chunk_items; ++i) {
        run[skipped + i] = detail::convert<State>(item_of(chunk, in_chunk(Layout, i)));
      }
    }
    return run;
  }
  template <buffer_layout Layout>
  WF_INLINE void write_chunks(int first, const values& run) const {
    WF_UNROLL
    for (int skipped = 0; skipped < Run; skipped += chunk_items) {
      auto ordered = blank<array<State, chunk_items>>();
      WF_UNROLL
      for (int i = 0; i < chunk_items; ++i) ordered[i] = run[skipped + (in_chunk(Layout, i))];
      char* const place = place_of_chunk(Layout, first, skipped);
      if constexpr (Layout == buffer_layout::columns) {
        hw::store_column(place, chunk_of(ordered));
      } else {
        hw::store(place, chunk_of(ordered));
      }
    }
  }

  static WF_INLINE auto item_of(const hw::chunk& chunk, int i) {
    if constexpr (is_short_float<Item>) {
      return hw::item_of_pair<stl::is_same_v<Item, __half>>(chunk.word[i / 2], i % 2);
    } else {
      return detail::bit_cast<Item>(detail::bit_cast<array<words, chunk_items>>(chunk)[i]);
    }
  }
  static WF_INLINE hw::chunk chunk_of(const array<State, chunk_items>& run) {
    if constexpr (is_short_float<Item> && stl::is_same_v<State, float>) {
      hw::chunk pairs;
      WF_UNROLL
      for (int i = 0; i < chunk_items; i += 2) {
        pairs.word[i / 2] = stl::is_same_v<Item, __half> ? hw::to_halves(run[i], run[i + 1])
                                                         : hw::to_bfloats(run[i], run[i + 1]);
      }
      return pairs;
    } else {
      array<words, chunk_items> items;
      WF_UNROLL
      for (int i = 0; i < chunk_items; ++i) {
        items[i] = detail::bit_cast<words>(detail::convert<Item>(run[i]));
      }
      return detail::bit_cast<hw::chunk>(items);
    }
  }

  buffer_layout layout_;
  char* start_;
  State repeated_;
};

}  // namespace warpfold::detail
