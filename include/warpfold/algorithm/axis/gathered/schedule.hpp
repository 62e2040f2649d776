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

/// What a thread holds at a time: a run of positions of each line in its bundle. Where it can, it
/// reads those lines in one `packed` access.
struct gathered_sizes {
  int bundle_lines, run_items = 8;

  WF_HOST_DEVICE constexpr gathered_sizes(const line_sizes& sizes, bool packed)
      : bundle_lines(packed ? 8 : 4) {
    int held_bytes = 0;
    for (const int bytes : sizes.item_bytes) held_bytes += packed ? bytes : round_up(bytes, 4);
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

/// A thread's number is, from its lowest digit: a bundle if `abreast`, its turn, a bundle if not,
/// and then the further dimensions. In the last launch it takes the segment of its turn, and every
/// `turns`-th after that. In an earlier one it takes the part that starts in that window, if any.
struct gathered_schedule {
  int levels;  ///< that earlier launches have totalled
  bool is_last;
  int part_bits;  ///< of the first level
  uint32_t threads, all_bundles;
  divisor abreast, turns, across[max_line_dimensions];
  /// Unless they are packed they take turns at the lines, so that neighbouring lanes share sectors.
  divisor bundles;
  uintptr_t totals[max_gathered_levels];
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
