// Finds the segment or the bin that an item of an axis belongs to.
#pragma once

#include <warpfold/algorithm/axis/backward/operands.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/tile/offset_check.hpp>

namespace warpfold::detail {

/// One integer for each item of the axis.
struct item_marks {
  enum meaning { flags, keys, bins };

  uintptr_t origin;  ///< 0 if there are none
  int64_t step;
  int bytes;
  meaning are;

  /// With no sign, so a negative bin is a very high one.
  WF_INLINE uint64_t at(int64_t index) const {
    const uintptr_t address = origin + uintptr_t(index * step);
    return bytes == 1   ? load_item<uint8_t>(address)
           : bytes == 2 ? load_item<uint16_t>(address)
           : bytes == 4 ? load_item<uint32_t>(address)
                        : load_item<uint64_t>(address);
  }
};

/// A segment, and its indices on the axis from `begin` up to `end`.
struct found_segment {
  int64_t number, begin, end;

  WF_INLINE bool has(int64_t index) const { return index >= begin && index < end; }
};

/// Whatever the offsets hold, it gives a segment that exists and indices that are on the axis.
struct segment_finder {
  offset_list offsets;
  /// The segment at the start of each window of indices, which leaves little to search. The CPU has
  /// no such table.
  uint32_t* table;
  int window_bits;

  WF_INLINE int64_t table_size() const { return (offsets.length >> window_bits) + 2; }

  WF_INLINE int64_t offset(int64_t number) const {
    return int64_t(lesser(uint64_t(offsets.stored_at(number)), uint64_t(offsets.length)));
  }

  WF_INLINE found_segment numbered(int64_t number) const {
    if (offsets.at == nullptr) return {0, 0, offsets.length};
    const int64_t begin = offset(number);
    return {number, begin, greater(begin, offset(number + 1))};
  }

  /// The segment that has this index.
  WF_INLINE found_segment find(int64_t index) const {
    if (table == nullptr) return numbered(search(index, int64_t{0}, offsets.segments - 1));
    const int64_t window = index >> window_bits;
    const uint32_t lowest = table[window];
    return numbered(window << window_bits == index ? lowest
                                                   : search(index, lowest, table[window + 1]));
  }

  template <class Number>
  WF_INLINE Number search(int64_t index, Number lowest, Number highest) const {
    WF_NO_UNROLL
    while (lowest < highest) {
      const Number middle = highest - (highest - lowest) / 2;
      if (offset(middle) <= index) {
        lowest = middle;
      } else {
        highest = middle - 1;
      }
    }
    return lowest;
  }
};

/// Fills a finder's table, and checks the offsets.
struct segment_table_kernel {
  using math = no_math;
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 6;

  segment_finder finder;
  offset_check check;

  WF_INLINE void operator()() const {
    check.run(finder.offsets, hw::block_index().x);
    const int64_t window = int64_t{hw::block_index().x} * max_threads + hw::thread_index().x;
    if (window >= finder.table_size()) return;
    finder.table[window] =
        finder.search(window << finder.window_bits, 0U, uint32_t(finder.offsets.segments - 1));
  }
};

}  // namespace warpfold::detail
