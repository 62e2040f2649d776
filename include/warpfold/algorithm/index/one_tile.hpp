// The whole of bucket in one kernel, for up to a tile of indices.
#pragma once

#include <warpfold/algorithm/index/offsets.hpp>
#include <warpfold/algorithm/index/pass.hpp>

namespace warpfold::detail {

/// Every block reads all the keys, and sorts those in its own range of bins. They are mostly few,
/// and have fewer bits. So the blocks soon get to the offsets, which may be most of the work.
struct one_tile_kernel : sort_kernel {
  static constexpr int resident_blocks = 1;
  /// Up to this many keys, to compare each with all is quicker than a pass of the radix sort.
  static constexpr uint32_t few = 256;

  sort_pass pass;
  uint32_t block_bins;
  offsets_search search;

  WF_INLINE void operator()() const {
    const tile_column column(pass.rows);
    tile_column::words keys;
    column.load(keys, pass.keys, 0, pass.length);
    pass.report_outside();
    column.clamp(keys, pass.last_bin, pass.length);

    tile_sorter& sorter = tile_sorter::of_block();
    keyed_item* const sorted = sorter.sorted();
    const uint32_t first_bin = hw::block_index().x * block_bins;
    offsets_search own = search;
    own.end_bin = lesser(first_bin + block_bins, search.end_bin);
    pick_keys(column, keys, first_bin, own, sorted + few);
    if (own.length <= few) {
      sort_few(sorted + few, own.length, sorted);
    } else {
      sort_many(sorter, column, keys);
    }

    const uint32_t thread = hw::thread_index().x;
    for (uint32_t at = thread; at < own.length; at += sort_threads) {
      const uint32_t item = sorted[at].item;
      pass.to_items.set(own.earlier + at,
                        pass.items.at != nullptr ? uint32_t(pass.items.get(item)) : item);
    }
    WF_NO_UNROLL
    for (uint32_t bin = first_bin + thread / hw::warp_size * own.group_bins; bin < own.end_bin;
         bin += sort_warps * own.group_bins) {
      own.run([&](uint32_t at) { return sorted[at].key + first_bin; }, bin);
    }
  }

 private:
  /// Makes the block's keys count from its first bin, and the others sort behind them. It lists the
  /// first `few` in any order, and sets how many there are and how many come earlier.
  WF_INLINE void pick_keys(const tile_column& column, tile_column::words& keys, uint32_t first_bin,
                           offsets_search& own, keyed_item* picked) const {
    auto& counts = hw::static_shared<array<int32_t, 2>, void>();
    if (hw::thread_index().x == 0) counts = {};
    hw::sync_block();
    int32_t earlier = 0;
    int32_t inside = 0;
    column.for_each_row([&](int row, uint32_t /*position*/) {
      earlier += int{keys[row] < first_bin};
      keys[row] = lesser(keys[row] - first_bin, block_bins);
      inside += int{keys[row] != block_bins};
    });
    hw::add_atomically(&counts[0], earlier);
    auto place = uint32_t(hw::add_atomically(&counts[1], inside));
    column.for_each_row([&](int row, uint32_t position) {
      if (keys[row] != block_bins && place < few) picked[place++] = {keys[row], position};
    });
    hw::sync_block();
    own.earlier = uint32_t(counts[0]);
    own.length = uint32_t(counts[1]);
  }

  static WF_INLINE void sort_few(const keyed_item* picked, uint32_t count, keyed_item* sorted) {
    const auto joined = [](keyed_item pair) { return uint64_t{pair.key} << 32 | pair.item; };
    if (const uint32_t thread = hw::thread_index().x; thread < count) {
      const keyed_item own = picked[thread];
      int place = 0;
      WF_UNROLL_BY(8)
      for (uint32_t at = 0; at < count; ++at) place += int{joined(picked[at]) < joined(own)};
      sorted[place] = own;
    }
    hw::sync_block();
  }

  WF_INLINE void sort_many(tile_sorter& sorter, const tile_column& column,
                           tile_column::words& keys) const {
    tile_column::words items;
    column.load_items(items, {}, 0, pass.length);
    WF_NO_UNROLL
    for (key_digit digit{0, digit_values - 1};; digit.shift += max_digit_bits) {
      sorter.sort(column, keys, items, digit);
      hw::sync_block();
      if (block_bins >> digit.shift < digit_values) return;
      column.for_each_row([&](int row, uint32_t position) {
        const keyed_item pair = sorter.sorted()[position];
        keys[row] = pair.key;
        items[row] = pair.item;
      });
    }
  }
};

}  // namespace warpfold::detail
