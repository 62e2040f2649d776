// The kernels of bucket: a radix sort from the lowest digit up, and a search for the offsets.
//
// In each pass a block has one share of consecutive tiles. A first kernel counts the digits of each
// share, and from those counts a second knows where its keys go. So no block waits for another.
#pragma once

#include <warpfold/algorithm/index/offsets.hpp>
#include <warpfold/algorithm/index/tile.hpp>
#include <warpfold/tile/order_check.hpp>

namespace warpfold::detail {

/// What the kernels of one pass share.
struct sort_pass {
  integer_list keys, items;        ///< with no items, the keys' positions stand for them
  integer_list to_keys, to_items;  ///< a lone pass writes no keys
  uint32_t length, share;
  int rows;
  key_digit digit;
  bool reads_index;  ///< whether the keys are the caller's, and so may be out of range
  uint32_t last_bin;
  fault_sink faults;

  /// A row of digit_values for each share, and one more. If it `is_summed`, each row has the sum of
  /// those before it.
  uint32_t* counts;
  uint32_t shares;
  bool is_summed;

  WF_INLINE uint32_t tile_items() const { return uint32_t(rows) * sort_threads; }
  WF_INLINE uint32_t begin() const { return hw::block_index().x * share; }
  WF_INLINE uint32_t end() const { return lesser(begin() + share, length); }

  /// For a whole block, and its share.
  WF_INLINE void report_outside() const {
    report_above(keys, last_bin, begin(), end(), faults, fault_kind::index_outside);
  }
};

struct sort_kernel {
  using math = plain_math<operation::sum, uint32_t>;
  static constexpr int max_threads = sort_threads;
  static constexpr int resident_blocks = sort_blocks;
};

struct count_digits_kernel : sort_kernel {
  sort_pass pass;

  WF_INLINE void operator()() const {
    auto& counts = hw::static_shared<array<int32_t, digit_values>, void>();
    const auto thread = int(hw::thread_index().x);
    if (thread < digit_values) counts[thread] = 0;
    hw::sync_block();
    if (hw::any_in_block(pass.keys.hand_to(*this, counts))) pass.report_outside();
    if (thread < digit_values) {
      pass.counts[hw::block_index().x * digit_values + thread] = uint32_t(counts[thread]);
    }
  }

  /// Counts the share. Returns whether a key was out of range.
  template <class Key>
  WF_INLINE bool with_items(const Key* keys, array<int32_t, digit_values>& counts) const {
    constexpr int batch = 16;
    Key greatest = 0;
    keys += pass.begin() + hw::thread_index().x;
    WF_NO_UNROLL
    for (int left = int(pass.end() - pass.begin() - hw::thread_index().x); left > 0;
         left -= batch * sort_threads, keys += batch * sort_threads) {
      array<Key, batch> loaded;
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        loaded[i] = i * sort_threads < left ? integer_list::read(keys + i * sort_threads) : Key{0};
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i * sort_threads >= left) break;
        greatest = greater(greatest, loaded[i]);
        const uint32_t key = lesser(uint32_t(loaded[i]), pass.last_bin);
        hw::add_atomically(&counts[int(pass.digit.of(key))], 1);
      }
    }
    return greatest > pass.last_bin;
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
  offsets_search search;  ///< has offsets only where the digits are the bins

  WF_INLINE void operator()() const {
    tile_sorter& sorter = tile_sorter::of_block();
    const tile_column column(pass.rows);
    tile_column::words keys;
    tile_column::words items;
    const auto count_from = [&](uint32_t start) {
      return lesser(pass.end() - start, pass.tile_items());
    };
    // The first turn only loads, so that each tile loads while the one before it is written.
    uint32_t next_place = 0;
    uint32_t sorted = 0;
    WF_NO_UNROLL
    for (uint32_t start = pass.begin();; start += sorted) {
      const uint32_t count = count_from(start);
      column.load(keys, pass.keys, start, count);
      column.load_items(items, pass.items, start, count);
      if (sorted == 0) {
        next_place = first_place(sorter);
      } else {
        hw::sync_block();
        write_tile(sorter, sorted);
      }
      if (count == 0) return;
      if (pass.reads_index) column.clamp(keys, pass.last_bin, count);
      sorter.sort(column, keys, items, pass.digit, [&](uint32_t first, uint32_t with_digit) {
        sorter.moves[hw::thread_index().x] = next_place - first;
        next_place += with_digit;
      });
      sorted = count;
    }
  }

  using group = array<uint32_t, row_group>;

  template <class Word>
  static WF_INLINE void with_items(Word* to, const group& places, const group& words) {
    WF_UNROLL
    for (int i = 0; i < row_group; ++i) integer_list::write(to + places[i], words[i]);
  }

 private:
  /// Thread d gets the place of this share's first key with digit d.
  WF_INLINE uint32_t first_place(tile_sorter& sorter) const {
    const uint32_t value = hw::thread_index().x;
    const uint32_t own = hw::block_index().x;
    uint32_t earlier = 0;
    uint32_t all = 0;
    if (value < digit_values && pass.is_summed) {
      earlier = pass.counts[own * digit_values + value];
      all = pass.counts[pass.shares * digit_values + value];
    } else if (value < digit_values) {
      WF_UNROLL_BY(16)
      for (uint32_t row = 0; row < pass.shares; ++row) {
        if (row == own) earlier = all;
        all += pass.counts[row * digit_values + value];
      }
    }
    const uint32_t start = sorter.count_lesser(all);
    if (search.offsets.at != nullptr && own == 0 && value < search.bins) {
      search.offsets.set(value, start);
      if (value == 0) search.offsets.set(search.bins, pass.length);
    }
    return start + earlier;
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

struct find_offsets_kernel {
  using math = sort_kernel::math;
  static constexpr int max_threads = 4 * hw::warp_size;
  static constexpr int resident_blocks = 1;

  integer_list keys;  ///< of 2 or 4 bytes
  offsets_search search;

  WF_INLINE void operator()() const {
    if (keys.bytes == 2) {
      search.run([&](uint32_t at) -> uint32_t { return static_cast<uint16_t*>(keys.at)[at]; });
    } else {
      search.run([&](uint32_t at) { return static_cast<uint32_t*>(keys.at)[at]; });
    }
  }
};

/// The whole call, for up to a tile of indices. Every block sorts all of them in its shared memory,
/// and finds its share of the offsets there.
struct one_tile_kernel : sort_kernel {
  static constexpr int resident_blocks = 1;

  sort_pass pass;
  int digit_bits, key_bits;
  offsets_search search;

  WF_INLINE void operator()() const {
    tile_sorter& sorter = tile_sorter::of_block();
    const keyed_item* const sorted = sorter.sorted();
    const tile_column column(pass.rows);
    tile_column::words keys;
    tile_column::words items;
    column.load(keys, pass.keys, 0, pass.length);
    column.load_items(items, pass.items, 0, pass.length);
    column.clamp(keys, pass.last_bin, pass.length);
    WF_NO_UNROLL
    for (key_digit digit = pass.digit;;) {
      sorter.sort(column, keys, items, digit, [](uint32_t /*first*/, uint32_t /*count*/) {});
      hw::sync_block();
      digit.shift += digit_bits;
      if (int(digit.shift) >= key_bits) break;
      column.for_each_row([&](int row, uint32_t position) {
        const keyed_item pair = sorted[position];
        keys[row] = pair.key;
        items[row] = pair.item;
      });
    }
    for (uint32_t at = pass.begin() + hw::thread_index().x; at < pass.end(); at += sort_threads) {
      pass.to_items.set(at, sorted[at].item);
    }
    search.run([&](uint32_t at) { return sorted[at].key; });
    pass.report_outside();
  }
};

}  // namespace warpfold::detail
