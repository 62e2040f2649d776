// What the planner tells the kernel that reduces segments whose positions an order names.
//
// A thread folds a bundle of lines. Long segments are first totalled in whole parts, counted from
// their start, then those totals in larger parts, and so on, with a launch for each level. So no
// thread has many items, whatever the lengths, and none waits for another.
#pragma once

#include <warpfold/algorithm/axis/direct/schedule.hpp>

namespace warpfold::detail {

constexpr int gathered_threads = 128;
constexpr int max_gathered_part_bits = 10;
/// A part above the first level has 32 totals of the level below.
constexpr int gathered_level_bits = 5;
constexpr int max_gathered_levels = 5;

/// How a thread reads the lines of its bundle: one by one, or in one access. Rows of narrow items
/// that do not divide into whole packs may still divide into halves.
enum class row_access { by_item, half_pack, whole_pack };

/// What a thread holds at a time: a run of positions of each line in its bundle.
struct gathered_sizes {
  int bundle_lines, run_items = 8;

  WF_HOST_DEVICE constexpr gathered_sizes(const line_sizes& sizes, row_access access)
      : bundle_lines(access == row_access::whole_pack ? 8 : 4) {
    int held_bytes = 0;
    for (const int bytes : sizes.item_bytes) {
      held_bytes += access != row_access::by_item ? bytes : round_up(bytes, 4);
    }
    while (bundle_lines > 1 && (bundle_lines * sizes.value_bytes > max_bundle_bytes ||
                                bundle_lines * sizes.item_bytes[main_input] > hw::chunk_bytes)) {
      bundle_lines /= 2;
    }
    // A run is unrolled, so wide values take long to compile.
    while (run_items > 2 &&
           (bundle_lines * run_items * held_bytes > 128 || run_items * sizes.value_bytes > 32)) {
      run_items /= 2;
    }
  }
};

/// Whether there is a kernel for it. Halves are only for the narrowest items.
WF_HOST_DEVICE constexpr bool has_access(const line_sizes& sizes, row_access access) {
  const int most = gathered_sizes(sizes, row_access::whole_pack).bundle_lines;
  return access == row_access::whole_pack ? most > 1
                                          : most > gathered_sizes(sizes, access).bundle_lines;
}

struct alignas(8) gathered_range {
  uint32_t first, count;
};

/// A thread's number is, from its lowest digit: a bundle if `abreast`, its turn, a bundle if not,
/// and then the further dimensions. In the last launch it takes the segment of its turn, and every
/// `turns`-th after that. In an earlier one it takes the part that starts in that window, if any.
struct gathered_schedule {
  int levels;  ///< that earlier launches have totalled
  bool is_last;
  bool finds_segments;  ///< whether it only fills `window_segments`, with a thread for each
  int part_bits;        ///< of the first level
  uint32_t threads, all_bundles;
  divisor abreast, turns, across[max_line_dimensions];
  /// Unless they are packed they take turns at the lines, so that neighbouring lanes share sectors.
  divisor bundles;
  uintptr_t totals[max_gathered_levels];
  /// For each window of the first level, the segment that has its last position.
  gathered_range* window_segments;
  gather_order offsets;  ///< those of the lines, for quicker access
  line_set lines;

  WF_INLINE int bits_of(int level) const { return part_bits + level * gathered_level_bits; }
};

template <class Formula>
struct gathered_job {
  gathered_schedule schedule;
  line_fold<Formula> fold;
};

}  // namespace warpfold::detail
