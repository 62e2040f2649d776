// The kernels of bucket: a radix sort from the lowest digit up, and a search for the offsets.
//
// In each pass a first kernel counts the digits of each tile, and from those counts a second knows
// where the keys go. So no block waits for another. The second has a block for each tile. Blocks
// start in order, so the pieces that neighbouring tiles write meet in the L2 cache.
#pragma once

#include <warpfold/algorithm/index/offsets.hpp>
#include <warpfold/algorithm/index/pass.hpp>

namespace warpfold::detail {

struct count_digits_kernel : sort_kernel {
  sort_pass pass;

  WF_INLINE void operator()() const {
    auto& counts = hw::static_shared<array<int32_t, digit_values>, void>();
    const auto thread = int(hw::thread_index().x);
    if (thread < digit_values) counts[thread] = 0;
    if (hw::any_in_block(pass.keys.hand_to(*this, counts))) pass.report_outside();
    if (thread < digit_values) {
      pass.counts[hw::block_index().x * digit_values + thread] = uint32_t(counts[thread]);
    }
  }

  /// Counts the share. Returns whether a key was out of range.
  template <class Key>
  WF_INLINE bool with_items(const Key* keys, array<int32_t, digit_values>& counts) const {
    const uint32_t thread = hw::thread_index().x;
    Key greatest = 0;
    uint32_t tile = hw::block_index().x * pass.share_tiles;
    WF_NO_UNROLL
    for (uint32_t start = pass.begin(); start < pass.end(); start += pass.tile_items(), ++tile) {
      const int left = int(lesser(pass.end() - start, pass.tile_items()) - thread);
      const Key* const own = keys + start + thread;
      array<Key, max_sort_rows> loaded;
      WF_UNROLL
      for (int i = 0; i < max_sort_rows; ++i) {
        loaded[i] = i * sort_threads < left ? integer_list::read(own + i * sort_threads) : Key{0};
      }
      if (pass.share_tiles > 1) {
        if (thread == 0) prefetch(keys, start + pass.tile_items());
        hw::sync_block();
        if (thread < digit_values) {
          pass.earlier_in_share[tile * digit_values + thread] = uint32_t(counts[int(thread)]);
        }
      }
      hw::sync_block();
      WF_UNROLL
      for (int i = 0; i < max_sort_rows; ++i) {
        greatest = greater(greatest, loaded[i]);
        const uint32_t key = lesser(uint32_t(loaded[i]), pass.last_bin);
        if (i * sort_threads < left) hw::add_atomically(&counts[int(pass.digit.of(key))], 1);
      }
    }
    return greatest > pass.last_bin;
  }

 private:
  /// The whole chunks of the tile at `start`, if the share has one there.
  template <class Key>
  WF_INLINE void prefetch(const Key* keys, uint32_t start) const {
    const auto chunk_at = [&](uint32_t at) {
      return reinterpret_cast<uintptr_t>(keys + lesser(at, pass.end())) / hw::chunk_bytes;
    };
    const uintptr_t first = chunk_at(start);
    const auto chunks = int(chunk_at(start + pass.tile_items()) - first);
    if (chunks != 0)
      hw::prefetch_to_l2(hw::global_pointer<hw::chunk>(first * hw::chunk_bytes), chunks);
  }
};

/// Sums the counts down the shares, where there are too many for each block to do so itself. A
/// block has 32 digits, and each of its warps some of the shares.
struct sum_counts_kernel : sort_kernel {
  uint32_t* counts;
  uint32_t shares;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<array<array<uint32_t, hw::warp_size>, sort_warps>, void>();
    const auto warp = int(hw::thread_index().x / hw::warp_size);
    const int lane = hw::lane_index();
    uint32_t* const column = counts + hw::block_index().x * hw::warp_size + lane;
    const uint32_t each = shares / sort_warps + 1;
    const uint32_t first = warp * each;
    const uint32_t end = lesser(first + each, shares);
    uint32_t sum = 0;
    WF_UNROLL_BY(8)
    for (uint32_t row = first; row < end; ++row) sum += column[row * digit_values];
    totals[warp][lane] = sum;
    hw::sync_block();

    sum = 0;
    for (int earlier = 0; earlier < warp; ++earlier) sum += totals[earlier][lane];
    WF_UNROLL_BY(8)
    for (uint32_t row = first; row < end; ++row) {
      const uint32_t count = column[row * digit_values];
      column[row * digit_values] = sum;
      sum += count;
    }
    if (warp == sort_warps - 1) column[shares * digit_values] = sum;
  }
};

struct scatter_kernel : sort_kernel {
  sort_pass pass;
  integer_list offsets;  ///< if this is the last pass, and it is to write them
  uint32_t bins;

  WF_INLINE void operator()() const {
    tile_sorter& sorter = tile_sorter::of_block();
    auto& lows = hw::static_shared<array<uint32_t, 2>, void>();
    const uint32_t thread = hw::thread_index().x;
    const uint32_t start = hw::block_index().x * pass.tile_items();
    const uint32_t count = lesser(pass.length - start, pass.tile_items());
    const tile_column column(pass.rows);
    tile_column::words keys;
    tile_column::words items;
    column.load(keys, pass.keys, start, count);
    column.load_items(items, pass.items, start, count);
    if (offsets.at != nullptr && thread >= sort_threads - 2) {
      lows[int(thread % 2)] = lows_before(start + thread % 2 * count);
    }
    const uint32_t first_place = place_digits(sorter);
    if (pass.reads_index) column.clamp(keys, pass.last_bin, count);
    sorter.sort(column, keys, items, pass.digit);
    if (thread < digit_values) sorter.moves[thread] = first_place - sorter.starts[thread];
    hw::sync_block();
    write_tile(sorter, count);
    if (offsets.at != nullptr) write_offsets(sorter, lows[0], lows[1]);
  }

  using group = array<uint32_t, row_group>;

  template <class Word>
  static WF_INLINE void with_items(Word* to, const group& places, const group& words) {
    WF_UNROLL
    for (int i = 0; i < row_group; ++i) integer_list::write(to + places[i], words[i]);
  }

 private:
  static constexpr uint32_t many_lows = 64;

  /// Thread d gets the place in the output of the tile's first key with digit d.
  WF_INLINE uint32_t place_digits(tile_sorter& sorter) const {
    const uint32_t value = hw::thread_index().x;
    const uint32_t tile = hw::block_index().x;
    uint32_t earlier = 0;
    uint32_t all = 0;
    if (value < digit_values && pass.is_summed) {
      all = pass.counts[pass.shares * digit_values + value];
      earlier = pass.counts[tile / pass.share_tiles * digit_values + value];
      if (pass.share_tiles > 1) earlier += pass.earlier_in_share[tile * digit_values + value];
    } else if (value < digit_values) {
      WF_UNROLL_BY(16)
      for (uint32_t row = 0; row < pass.shares; ++row) {
        if (row == tile) earlier = all;
        all += pass.counts[row * digit_values + value];
      }
    }
    return sorter.count_lesser(all) + earlier;
  }

  /// A key's low part is its bits below the digit. The keys come sorted by it, so all the bins with
  /// one low part start in one tile. This counts the low parts that start before a position.
  WF_INLINE uint32_t lows_before(uint32_t position) const {
    const uint32_t greatest = (1U << pass.digit.shift) - 1;
    if (position == 0) return 0;
    return 1 +
           (position == pass.length ? greatest : uint32_t(pass.keys.get(position - 1)) & greatest);
  }

  /// Of the bins with any digit and those low parts.
  WF_INLINE void write_offsets(tile_sorter& sorter, uint32_t first_low, uint32_t end_low) const {
    if (first_low == end_low) return;
    if (first_low == 0 && hw::thread_index().x == 0) offsets.set(bins, pass.length);
    if (end_low - first_low < many_lows) {
      write_few_offsets(sorter, first_low, end_low);
    } else {
      write_many_offsets(sorter, first_low, end_low);
    }
  }

  /// A warp takes a digit at a time. A tile has this many only where most bins are empty.
  WF_INLINE void write_many_offsets(tile_sorter& sorter, uint32_t first_low,
                                    uint32_t end_low) const {
    WF_NO_UNROLL
    for (uint32_t value = hw::thread_index().x / hw::warp_size; value <= pass.digit.mask;
         value += sort_warps) {
      const uint32_t high = value << pass.digit.shift;
      const uint32_t start = sorter.starts[value];
      const offsets_search search{offsets, offsets_search::most_lane_bins * hw::warp_size,
                                  lesser(high + end_low, bins), sorter.starts[value + 1] - start,
                                  sorter.moves[value] + start};
      WF_NO_UNROLL
      for (uint32_t bin = high + first_low; bin < search.end_bin; bin += search.group_bins) {
        search.run([&](uint32_t at) { return sorter.sorted()[start + at].key; }, bin);
      }
    }
  }

  WF_INLINE void write_few_offsets(tile_sorter& sorter, uint32_t first_low,
                                   uint32_t end_low) const {
    const int low_bits = hw::highest_bit(2 * (end_low - first_low) - 1);
    const auto key_at = [&](uint32_t at) { return sorter.sorted()[at].key; };
    WF_NO_UNROLL
    for (uint32_t i = hw::thread_index().x; i >> low_bits <= pass.digit.mask; i += sort_threads) {
      const uint32_t value = i >> low_bits;
      const uint32_t low = first_low + i - (value << low_bits);
      const uint32_t bin = (value << pass.digit.shift) + low;
      if (low >= end_low || bin >= bins) continue;
      const auto found =
          find_starts<1>(key_at, bin, sorter.starts[value], sorter.starts[value + 1]);
      offsets.set(bin, sorter.moves[value] + found[0]);
    }
  }

  /// Past the end a thread writes the last key again, which costs less than a test for each store.
  WF_INLINE void write_tile(tile_sorter& sorter, uint32_t count) const {
    WF_NO_UNROLL
    for (uint32_t row = 0; row < count; row += row_group * sort_threads) {
      group keys;
      group items;
      group places;
      WF_UNROLL
      for (int i = 0; i < row_group; ++i) {
        const uint32_t at = lesser(row + hw::thread_index().x + i * sort_threads, count - 1);
        const keyed_item pair = sorter.sorted()[at];
        keys[i] = pair.key;
        items[i] = pair.item;
        places[i] = sorter.moves[pass.digit.of(pair.key)] + at;
      }
      pass.to_items.hand_to(*this, places, items);
      if (pass.to_keys.at != nullptr) pass.to_keys.hand_to(*this, places, keys);
    }
  }
};

/// For many bins beside few keys, where one tile of the last pass could have too many to write.
struct find_offsets_kernel {
  using math = sort_kernel::math;
  static constexpr int max_threads = 8 * hw::warp_size;
  static constexpr int resident_blocks = 4;
  static constexpr bool starts_early = true;

  integer_list keys;  ///< of 2 or 4 bytes
  offsets_search search;

  WF_INLINE void operator()() const {
    const uint32_t warp =
        (hw::block_index().x * max_threads + hw::thread_index().x) / hw::warp_size;
    const uint32_t bin = warp * search.group_bins;
    if (bin >= search.end_bin) return;
    if (keys.bytes == 2) {
      search.run([&](uint32_t at) -> uint32_t { return static_cast<uint16_t*>(keys.at)[at]; }, bin);
    } else {
      search.run([&](uint32_t at) { return static_cast<uint32_t*>(keys.at)[at]; }, bin);
    }
  }
};

}  // namespace warpfold::detail
