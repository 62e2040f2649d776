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
    return numbered(search(index, entry_up_to(index), entry_from(index)));
  }

  /// Of the nearest window that starts at that index or before it. Bad offsets may have left it
  /// unwritten.
  WF_INLINE uint32_t entry_up_to(int64_t index) const {
    return lesser(table[index >> window_bits], uint32_t(offsets.segments - 1));
  }
  WF_INLINE uint32_t entry_from(int64_t index) const {
    return entry_up_to(index + (int64_t{1} << window_bits) - 1);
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

/// Fills a finder's table, and checks the offsets. The table is divided into pages, and wherever a
/// bundle of 32 segments starts. A warp fills one such part, so long segments hold no warp up.
struct segment_table_kernel {
  using math = no_math;
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 6;
  static constexpr int page_bits = 9;

  segment_finder finder;
  offset_check check;

  WF_INLINE int64_t pages() const { return ((finder.table_size() - 1) >> page_bits) + 1; }
  WF_INLINE int64_t bundles() const { return (finder.offsets.segments - 1) / hw::warp_size + 1; }

  WF_INLINE void operator()() const {
    const int64_t warp =
        (int64_t{hw::block_index().x} * max_threads + hw::thread_index().x) / hw::warp_size;
    if (warp < pages()) {
      const int64_t window = warp << page_bits;
      fill(finder.search(window << finder.window_bits, 0U, last_segment()) / hw::warp_size, window);
    } else if (warp - pages() < bundles()) {
      const auto bundle = uint32_t(warp - pages());
      const int64_t window = first_window_of(bundle * hw::warp_size);
      if (window % (1 << page_bits) != 0) fill(bundle, window);
    }
    check.run(finder.offsets, hw::block_index().x);
  }

 private:
  WF_INLINE uint32_t last_segment() const { return uint32_t(finder.offsets.segments - 1); }

  /// The first that starts in that segment or after it.
  WF_INLINE int64_t first_window_of(uint32_t segment) const {
    if (segment > last_segment()) return finder.table_size();
    return (finder.offset(segment) + (int64_t{1} << finder.window_bits) - 1) >> finder.window_bits;
  }

  /// From that window to the end of its page or of the bundle.
  WF_INLINE void fill(uint32_t bundle, int64_t first) const {
    const uint32_t lowest = bundle * hw::warp_size;
    const int64_t page_end = lesser(((first >> page_bits) + 1) << page_bits, finder.table_size());
    const auto from_first = [&](uint32_t segment) {
      return uint32_t(clamped(first_window_of(segment), first, page_end) - first);
    };
    const uint32_t own_start = from_first(lowest + hw::lane_index());
    const uint32_t count = from_first(lowest + hw::warp_size);
    for (uint32_t done = 0; done < count; done += hw::warp_size) {
      const uint32_t window = done + hw::lane_index();
      int lane = 0;
      WF_UNROLL
      for (int step = hw::warp_size / 2; step > 0; step /= 2) {
        if (hw::shuffle(hw::all_lanes, own_start, lane + step, hw::warp_size) <= window)
          lane += step;
      }
      if (window < count) finder.table[first + window] = lowest + lane;
    }
  }
};

}  // namespace warpfold::detail
