// What the planner tells the direct kernels, in which a thread walks along its own lines.
//
// A thread takes a bundle of a few lines, and of those one part of a sequence. Parts are counted
// from the sequence's start and their length is a power of two, so they never change a result. The
// last part of a sequence is its tail, and a short sequence has no other.
#pragma once

#include <warpfold/algorithm/axis/direct/prefetch.hpp>
#include <warpfold/algorithm/axis/schedule.hpp>

namespace warpfold::detail {

constexpr int direct_warps = 4;
/// Of a thread's counter of runs. With values of up to these bytes for all its lines together, it
/// fits the local memory that CUDA reserves for every thread anyway.
constexpr int counter_levels = 28;
constexpr int max_bundle_bytes = 32;

/// What a thread takes. Each is a kernel, since a thread has so few items that every instruction
/// for a case that is not its own shows.
enum class thread_work {
  whole_lines,   ///< a bundle of short lines, with no offsets
  bundled_part,  ///< a part of a bundle
  single_part,   ///< a part of one line
};

/// What a thread holds at a time: a run of positions of each line in its bundle.
struct direct_sizes {
  int bundle_lines = 4, run_items = 8;

  WF_HOST_DEVICE constexpr direct_sizes(const line_sizes& sizes, thread_work work) {
    int read = 0;
    int written = 0;
    for (int k = 0; k < max_operands; ++k) {
      (is_in(sizes.inputs, k) ? read : written) += round_up(sizes.item_bytes[k], 4);
    }
    const int item_bytes = greater(read, written);
    if (sizes.value_bytes > max_bundle_bytes || item_bytes > max_bundle_bytes) {
      bundle_lines = 0;
      return;
    }
    // A scan keeps several values of each line, and so has half the registers to spare.
    const int share = written != 0 ? 2 : 1;
    if (work == thread_work::whole_lines && sizes.input_bytes <= 2) bundle_lines = 8;
    if (work == thread_work::single_part) {
      bundle_lines = 1;
      if (written == 0 && sizes.value_bytes <= 16 && item_bytes <= 8) run_items = 16;
    }
    while (bundle_lines > 1 && bundle_lines * sizes.value_bytes * share > max_bundle_bytes) {
      bundle_lines /= 2;
    }
    while (bundle_lines * run_items * item_bytes * (bundle_lines > 1 ? share : 1) > 128) {
      (run_items > 4 ? run_items : bundle_lines) /= 2;
    }
  }

  /// Large values and items are left to the boxes.
  WF_HOST_DEVICE constexpr bool exists() const { return bundle_lines != 0; }
};

/// A warp whose items lie close together passes them through shared memory, in whole chunks.
struct warp_buffers {
  unsigned arrays;  ///< the set of those that have a buffer
  uint32_t warp_bytes;
  uint32_t first[max_operands], bytes[max_operands];
};

/// How a reduce_kernel loads its runs.
enum class lane_unit {
  chunks,  ///< of one line whose items are adjacent
  words,   ///< one for each position, with an item of each line in the bundle
  packs,   ///< the same with up to a chunk, where that is one aligned access
};

constexpr int max_run_words = 16;

struct lane_loads {
  /// Words: the lanes take turns at the positions, and then trade them in shared memory.
  bool take_turns;
  /// Words and packs of joined axes: the bytes from a lane's first position in a step to each.
  /// Unless all steps `are_alike`, these hold only where there is no jump.
  bool are_alike;
  int64_t distances[max_run_words];
  /// Chunks: whether a run may start or end inside one. None is read that leaves these addresses.
  bool are_unaligned;
  uintptr_t lowest, end;
};

/// How a block of a reduce_kernel divides its parts. A thread's index is, from its lowest digit:
/// its lane in its slice, its part and its slice.
struct part_slices {
  divisor parts;  ///< of a block
  int count;      ///< a power of two, unless no line has several parts
  int item_bits;
  int thread_words;  ///< of shared memory
};
constexpr int max_reduce_threads = 2 * direct_warps * hw::warp_size;

/// What a lane of a reduce_kernel holds at a time.
struct lane_sizes {
  int bundle_lines = 1, run_items = max_run_words, position_bytes;
  int resident_threads = 1024;  ///< of a multiprocessor, which sets their registers

  WF_HOST_DEVICE constexpr lane_sizes(const line_sizes& sizes, lane_unit unit)
      : position_bytes(sizes.item_bytes[main_input]) {
    if (unit == lane_unit::chunks) {
      run_items = lesser(64 / position_bytes, sizes.value_bytes > 8 ? 32 : 64);
      if (sizes.value_bytes > 16) resident_threads = 768;
      return;
    }
    const int unit_bytes =
        unit == lane_unit::packs ? lesser(8 * position_bytes, +hw::chunk_bytes) : 4;
    while (2 * bundle_lines * position_bytes <= unit_bytes &&
           2 * bundle_lines * sizes.value_bytes <= max_bundle_bytes) {
      bundle_lines *= 2;
    }
    position_bytes = greater(bundle_lines * position_bytes, 4);
    if (unit == lane_unit::packs) run_items = 8;
    if (position_bytes >= 8 || bundle_lines * sizes.value_bytes > 16) resident_threads = 768;
  }
};
/// A slice of a reduce_kernel has at most 2^this steps, in each of which every lane loads a run.
constexpr int max_step_bits = 8;
/// Of the joined axes outside the innermost.
constexpr int max_joined_in_lanes = 2;

/// Whether a formula can take a reduce_kernel.
WF_HOST_DEVICE constexpr bool reduces_in_lanes(const declaration& declared,
                                               const line_sizes& sizes) {
  const int bytes = sizes.item_bytes[main_input];
  return sizes.inputs == 1U << main_input && sizes.outputs == 0 &&
         declared.arrays[main_input].shift == 0 && is_power_of_two(bytes) && bytes <= 8 &&
         sizes.value_bytes <= max_bundle_bytes;
}

/// The first blocks take the parts before the tails, one for each window of that many positions.
/// The others take a tail for each segment. A thread's number is, from its lowest digit: its place
/// among the bundles that are `abreast`, the window or the segment, and the rest of its bundle's.
struct direct_schedule {
  board_memory board;  ///< none if no sequence can have several parts
  int by_ticket;
  int part_bits;
  uint32_t part_blocks, part_threads, tail_threads;
  uint32_t tail_lanes;  ///< of each warp, that take a tail
  int lane_bits;        ///< of the lanes that share a slice
  part_slices slices;   ///< all their lanes count as one thread
  lane_loads loads;
  divisor abreast, windows, segments, across[max_line_dimensions];
  /// That many neighbouring bundles take turns at their lines.
  divisor interleaved;
  uint32_t bundle_lines;
  unsigned packed;  ///< the set of arrays in which a bundle is one aligned access
  warp_buffers buffers;
  direct_prefetch ahead;
  segment_prefetch segments_ahead;
  line_set lines;
  fault_sink faults;
  bool offsets_must_span;
};

template <class Formula>
struct direct_job {
  direct_schedule schedule;
  line_fold<Formula> fold;
};

/// For a reduction whose neighbours in memory lie along an outer one of its joined axes. A row is
/// the positions of one step along that axis. A thread totals one part, and its neighbours one that
/// starts as far into the next rows.
struct row_parts_schedule {
  uintptr_t totals;  ///< line after line
  int part_bits;
  uint32_t threads;
  int row_items, parts;
  direct_prefetch ahead;
  /// The digits of a thread's number, from the lowest. `abreast` counts the lines that lie closer
  /// together than a row's items.
  divisor close_rows, abreast, parts_in_row, far_rows, across[max_line_dimensions];
  line_set lines;
};

template <class Formula>
struct row_parts_job {
  row_parts_schedule schedule;
  line_fold<Formula> fold;
};

}  // namespace warpfold::detail
