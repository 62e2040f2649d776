// One block sorts a tile of keys, each with an item, by one digit. Equal digits keep their order.
//
// Each warp has consecutive rows of 32 keys. It counts its digits, the block turns the counts into
// places, and the warp then deals its rows out to those places in turn.
#pragma once

#include <warpfold/hw/atomics.hpp>
#include <warpfold/hw/match.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/op/math.hpp>
#include <warpfold/order/lane_scan.hpp>
#include <warpfold/tile/integer_list.hpp>

namespace warpfold::detail {

constexpr int max_digit_bits = 8;
constexpr int digit_values = 1 << max_digit_bits;
constexpr int sort_warps = 16;
constexpr int sort_threads = sort_warps * hw::warp_size;
constexpr int sort_blocks = 2;  ///< that share a multiprocessor
/// A warp has a multiple of row_group rows, so that it tests for the end only between groups.
constexpr int max_sort_rows = 16;
constexpr int row_group = 4;

struct key_digit {
  uint32_t shift, mask;

  WF_INLINE uint32_t of(uint32_t key) const { return key >> shift & mask; }
};

struct alignas(8) keyed_item {
  uint32_t key, item;
};

/// A thread's column of its warp's rows.
class tile_column {
 public:
  using words = array<uint32_t, max_sort_rows>;
  /// It sorts behind every key, in every pass.
  static constexpr uint32_t past_the_end = ~0U;

  WF_INLINE explicit tile_column(int rows)
      : rows_(rows),
        first_(hw::thread_index().x / hw::warp_size * hw::warp_size * rows + hw::lane_index()) {}

  /// Calls `visit(row, its position in the tile)`, with a constant row.
  template <class Visit>
  WF_INLINE void for_each_row(const Visit& visit) const {
    WF_UNROLL
    for (int row = 0; row < max_sort_rows; ++row) {
      if (row != 0 && row % row_group == 0 && row >= rows_) break;
      visit(row, first_ + row * hw::warp_size);
    }
  }

  /// Of a tile that has `count` items from `start` on. Longer items are cut to 32 bits.
  WF_INLINE void load(words& to, const integer_list& from, uint32_t start, uint32_t count) const {
    from.hand_to(*this, to, start, count);
  }
  template <class Word>
  WF_INLINE void with_items(const Word* items, words& to, uint32_t start, uint32_t count) const {
    using low_word = stl::conditional_t<sizeof(Word) == 8, uint32_t, Word>;
    const int left = int(count - first_);
    items += start + first_;
    for_each_row([&](int row, uint32_t /*position*/) {
      const auto* const at = reinterpret_cast<const low_word*>(items + row * hw::warp_size);
      to[row] = row * hw::warp_size < left ? integer_list::read(at) : past_the_end;
    });
  }

  /// With no array, the items are their positions.
  WF_INLINE void load_items(words& to, const integer_list& from, uint32_t start,
                            uint32_t count) const {
    if (from.at != nullptr) {
      load(to, from, start, count);
    } else {
      for_each_row([&](int row, uint32_t position) { to[row] = start + position; });
    }
  }

  /// An index outside the bins goes to the last one, so that no access is out of bounds.
  WF_INLINE void clamp(words& keys, uint32_t last_bin, uint32_t count) const {
    const int left = int(count - first_);
    for_each_row([&](int row, uint32_t /*position*/) {
      if (row * hw::warp_size < left) keys[row] = lesser(keys[row], last_bin);
    });
  }

 private:
  int rows_;
  uint32_t first_;
};

/// The block's dynamic shared memory starts with this, and goes on with the sorted tile.
class alignas(hw::chunk_bytes) tile_sorter {
 public:
  static WF_HOST_DEVICE constexpr size_t shared_bytes(int rows) {
    return sizeof(tile_sorter) + size_t(rows) * sort_threads * sizeof(keyed_item);
  }
  static WF_INLINE tile_sorter& of_block() {
    return *reinterpret_cast<tile_sorter*>(hw::dynamic_shared());
  }
  WF_INLINE keyed_item* sorted() { return reinterpret_cast<keyed_item*>(this + 1); }

  /// For the whole block. Thread d has the `count` of digit d, and gets that of all lesser digits.
  WF_INLINE uint32_t count_lesser(uint32_t count) {
    const uint32_t thread = hw::thread_index().x;
    uint32_t before = 0;
    if (thread < digit_values) {
      const lanes<> warp{hw::lane_index()};
      const auto scan = scan_lanes(warp, sum{}, count, all_valid{});
      before = scan.total() - count;
      if (warp.rank == hw::warp_size - 1) warp_totals_[thread / hw::warp_size] = scan.total();
    }
    hw::sync_block();
    if (thread >= digit_values) return 0;
    WF_UNROLL
    for (uint32_t warp = 0; warp + 1 < digit_warps; ++warp) {
      if (warp < thread / hw::warp_size) before += warp_totals_[warp];
    }
    return before;
  }

  /// For the whole block, which must meet again before it reads sorted().
  WF_INLINE void sort(const tile_column& column, const tile_column::words& keys,
                      const tile_column::words& items, key_digit digit) {
    int32_t* const own = places_[hw::thread_index().x / hw::warp_size];
    const int lane = hw::lane_index();
    WF_UNROLL
    for (int i = 4 * lane; i < digit_values; i += 4 * hw::warp_size)
      hw::store(own + i, hw::chunk{});
    hw::sync_warp();
    column.for_each_row(
        [&](int row, uint32_t /*position*/) { hw::add_atomically(own + digit.of(keys[row]), 1); });
    hw::sync_block();
    counts_to_places();
    hw::sync_block();

    const unsigned lower_lanes = (1U << lane) - 1;
    column.for_each_row([&](int row, uint32_t /*position*/) {
      const uint32_t value = digit.of(keys[row]);
      const unsigned same = hw::lanes_with_same(value);
      const int32_t place = own[value] + hw::set_bits(same & lower_lanes);
      hw::sync_warp();
      if (same >> lane == 1) own[value] = place + 1;
      hw::sync_warp();
      sorted()[place] = {keys[row], items[row]};
    });
  }

  uint32_t starts[digit_values + 1];  ///< of each digit's keys in the sorted tile
  uint32_t moves[digit_values];       ///< from a place in the sorted tile to one in the output

 private:
  using sum = plain_math<operation::sum, uint32_t>;
  static constexpr int digit_warps = digit_values / hw::warp_size;

  WF_INLINE void counts_to_places() {
    const uint32_t value = hw::thread_index().x;
    uint32_t count = 0;
    if (value < digit_values) {
      WF_UNROLL
      for (const auto& of_warp : places_) count += uint32_t(of_warp[value]);
    }
    auto place = int32_t(count_lesser(count));
    if (value >= digit_values) return;
    starts[value] = uint32_t(place);
    if (value == digit_values - 1) starts[digit_values] = uint32_t(place) + count;
    WF_UNROLL
    for (auto& of_warp : places_) {
      const int32_t counted = of_warp[value];
      of_warp[value] = place;
      place += counted;
    }
  }

  alignas(hw::chunk_bytes) int32_t places_[sort_warps][digit_values];  ///< counts at first
  uint32_t warp_totals_[digit_warps];
};

}  // namespace warpfold::detail
