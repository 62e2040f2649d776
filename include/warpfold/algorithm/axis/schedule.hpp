// What the planner tells the kernel that scans or reduces the lines of a strided array.
//
// A block takes a box of the array: some positions along the axis, of some lines along each of two
// other dimensions. All three sides are powers of two, so they never change a result. In shared
// memory the box lies line after line, and each thread has a run of it.
#pragma once

#include <warpfold/algorithm/axis/joined.hpp>
#include <warpfold/order/tree.hpp>
#include <warpfold/tile/integer_list.hpp>
#include <warpfold/tile/offset_check.hpp>
#include <warpfold/tile/operands.hpp>
#include <warpfold/tile/tiling.hpp>

namespace warpfold::detail {

enum box_side { along_axis, inner_lines, outer_lines };
constexpr int box_sides = 3;

/// From `first` up to `last`.
struct position_range {
  int64_t first, last;

  WF_INLINE int64_t size() const { return last - first; }
};

/// Positions count in the direction of the scan. There are at least two dimensions.
struct line_set : line_operands<line_array> {
  /// The same for every line. With none, `at` is null and there is one segment.
  offset_list offsets;
  init_rows further_inits;
  joined_axes joined;
  gather_order order;  ///< if it is given, it says where on the axis each position lies

  template <int... K>
  WF_INLINE bool has_any(operand_list<K...> /*which*/) const {
    return (arrays[K].is_given() || ...);
  }

  /// Where a position lies on the axis.
  WF_INLINE int64_t index_of(int64_t position) const {
    return offsets.is_reverse ? length - 1 - position : position;
  }

  WF_INLINE bool has_offsets() const { return offsets.at != nullptr; }
  /// Clamped, so that no access is out of bounds. A negative one counts as very large.
  WF_INLINE int64_t offset(int64_t index) const {
    return int64_t(lesser(uint64_t(offsets.stored_at(index)), uint64_t(length)));
  }

  WF_INLINE position_range positions_of(int64_t segment) const {
    if (!has_offsets()) return {0, length};
    const int64_t begin = offset(segment);
    const int64_t end = greater(begin, offset(segment + 1));
    return offsets.is_reverse ? position_range{length - end, length - begin}
                              : position_range{begin, end};
  }
};

/// The most shared memory that a thread has in a scan. Long runs are for formulas whose values are
/// costly to combine across lanes. A reduction's are always short.
constexpr int short_run_bytes = hw::cache_line_bytes + hw::chunk_bytes;
constexpr int long_run_bytes = 2 * hw::cache_line_bytes;
constexpr int long_run_warps = 4;

/// The layout of shared memory, which the kernel and the planner both derive from a declaration.
/// Each array per item has a buffer there, with a slot for each item of the box.
struct line_sizes {
  unsigned inputs, outputs;             ///< the sets of those arrays
  int item_bytes[max_operands] = {};    ///< 0 for any other array
  int bytes_before[max_operands] = {};  ///< of the earlier buffers, for each item of the box
  int input_bytes = 0, buffered_bytes = 0, value_bytes;
  int run_items = 1;  ///< as many as leave room for several blocks, and are worth unrolling

  WF_HOST_DEVICE constexpr line_sizes(const declaration& declared, line_kind kind,
                                      const array<int, max_operands>& bytes, int of_value,
                                      int run_value_bytes, int run_bytes = short_run_bytes)
      : inputs(declared.inputs(per::item)),
        outputs(kind == line_kind::reduce ? 0 : declared.outputs(per::item)),
        value_bytes(of_value) {
    unsigned spare = 0;  // results overwrite the items of an earlier input with slots of their size
    for (int k = 0; (inputs | outputs) >> k != 0; ++k) {
      if (!is_in(inputs | outputs, k)) continue;
      item_bytes[k] = bytes[k];
      int shared = is_in(inputs, k) ? k : 0;
      while (shared < k && (!is_in(spare, shared) || slot_bytes(shared) != slot_bytes(k))) ++shared;
      bytes_before[k] = buffered_bytes;
      if (shared < k) {
        bytes_before[k] = bytes_before[shared];
        spare ^= 1U << shared;
        continue;
      }
      buffered_bytes += slot_bytes(k);
      spare |= inputs & 1U << k;
      if (is_in(inputs, k)) input_bytes += bytes[k];
    }
    // Beside wider results, a short run would have too few items to pay for a thread's other work.
    const bool widens =
        inputs == 1U << main_input && item_bytes[main_output] == 8 && item_bytes[main_input] < 8;
    if (widens) run_bytes = long_run_bytes;
    while (2 * run_items * buffered_bytes <= (outputs != 0 ? run_bytes : short_run_bytes) &&
           2 * run_items * value_bytes <= run_value_bytes) {
      run_items *= 2;
    }
  }

  /// A block then has at most long_run_warps.
  WF_HOST_DEVICE constexpr bool has_long_runs() const {
    return run_items > 1 && run_items * buffered_bytes > short_run_bytes;
  }

  WF_HOST_DEVICE constexpr int slot_bytes(int k) const {
    return item_bytes[k] == 0 ? 0 : power_of_two_from(item_bytes[k]);
  }

  /// Whether no output has that array's buffer.
  WF_HOST_DEVICE constexpr bool is_only_read(int k) const {
    for (int other = 0; outputs >> other != 0; ++other) {
      if (is_in(outputs, other) && bytes_before[other] == bytes_before[k]) return false;
    }
    return true;
  }

  /// 1 where the array can only move item by item.
  WF_HOST_DEVICE constexpr int chunk_items(int k) const {
    const int bytes = item_bytes[k];
    const bool fills_chunks = is_power_of_two(bytes) && run_items * bytes >= hw::chunk_bytes;
    return fills_chunks && bytes < hw::chunk_bytes ? hw::chunk_bytes / bytes : 1;
  }

  WF_HOST_DEVICE constexpr int most_chunk_items() const {
    int most = 1;
    for (int k = 0; k < max_operands; ++k) most = greater(most, chunk_items(k));
    return most;
  }

  /// The positions in a patch, which is a chunk of lines wide.
  WF_HOST_DEVICE constexpr int patch_positions(int k) const {
    return lesser(chunk_items(k), run_items / chunk_items(k));
  }
};

/// Reorders the chunks of each 128 bytes, so that eight chunks any power of two apart use different
/// banks. swizzled(a ^ b) is swizzled(a) ^ swizzled(b).
WF_INLINE constexpr uint32_t swizzled(uint32_t byte) {
  return byte ^ ((byte >> 3 ^ byte >> 6 ^ byte >> 9) & 0x70);
}

/// What a thread moves at a time between global and shared memory.
enum class box_unit {
  item,
  chunk,     ///< along the axis
  spread,    ///< a chunk's worth of an unaligned line, as items that lie a warp's width apart
  repeated,  ///< its own run of an input that is broadcast along the axis
  column,    ///< a chunk of positions of one line, which lie apart in global memory
  patch,     ///< chunks across the axis, from a few positions, which it transposes
};

/// Each block asks L2 for a share of a dense input that a later block will load.
struct line_prefetch {
  uint32_t chunks;  ///< 0 for none
  int64_t first;    ///< in bytes from `lowest`, for the first box
  int64_t box_bytes[box_sides];
  int64_t position_bytes;  ///< for where a segment starts
  uintptr_t lowest;
  uint64_t last;  ///< the last place at which a share is inside the array
};

/// How the threads of a block visit a box in the order that one array has in memory.
///
/// The units are numbered in that order. A thread's index is the low bits of a number, and its turn
/// the high bits. Each bit moves a unit by the same amount wherever it is, so one addition takes a
/// thread from each turn to the next.
struct box_walk {
  /// A unit's coordinate along a side is a field of its number.
  struct field {
    uint32_t shift, mask;
    uint32_t slot_bytes, coordinates;  ///< for each unit
    int64_t bytes, box_bytes;          ///< for each unit, and for each box
  };
  struct step {
    int64_t bytes;
    uint32_t place;  ///< to be xor-ed in
    uint32_t coordinates;
  };

  uintptr_t origin;  ///< of the first box's first unit
  box_unit unit;
  int is_mirrored;  ///< the axis runs down through memory, so a chunk starts at its last position
  /// Lines of a broadcast input can share their slots. It then moves in fewer turns, and each slot
  /// is masked as it is read.
  int item_turns;
  uint32_t slot_mask;
  field fields[box_sides];
  uint32_t line_places[hw::chunk_bytes];  ///< in a patch, to be xor-ed in
  step to_turn[8];                        ///< by the lowest set bit of the next turn, up to 128
  line_prefetch ahead;
};

/// All three coordinates in a box fit one word, each with a bit above it to overflow into.
struct box_edge {
  uint32_t bits, items;
  uint32_t last_box, last_items;  ///< the last box may be partial
  uint32_t weight;                ///< of a step along this side, in the word of coordinates
};

/// Where the slots of a line lie on the board: the totals of each level, and then the prefixes.
struct line_levels {
  uint32_t fan_in_bits, direct_bits;
  uint32_t whole_boxes, first_prefix, slots;
  uint32_t together_bits;  ///< of the lines whose slots are interleaved, since a warp has them all
  int by_ticket;
  int listed_totals;  ///< how many a line has room for in shared memory, in a scan of float sums
};

/// A box that is as wide as the array, and little more than half full, has threads and shared
/// memory only for the lines that exist.
struct box_trim {
  divisor lines;         ///< by 0 if the box is not trimmed
  uint32_t thread_bits;  ///< of the threads that share a line
};
constexpr int max_box_warps = max_tile_warps + max_tile_warps / 4;

struct line_schedule {
  board_memory board;  ///< none if no sequence spans boxes
  line_levels levels;
  /// Boxes are numbered across the axis first, so that a box's predecessor started long before it.
  divisor beside, across[max_line_dimensions];
  box_edge edges[box_sides];
  uint32_t overflow_bits;  ///< of the word of coordinates
  box_trim trim;
  line_set lines;
  offset_check check;
};

/// The part of a call that has types, other than those of its arrays.
template <class Formula>
struct line_fold {
  prefix<typename Formula::math::value> init;  ///< of every sequence, unless an array gives them
  typename Formula::math op;
  Formula formula;
};

template <class Formula>
struct line_job {
  /// Only the arrays per item have a walk, since a launch takes longer with more parameters.
  static constexpr unsigned walked =
      Formula::declared.inputs(per::item) | Formula::declared.outputs(per::item);

  line_schedule schedule;
  box_walk walks[rank_in(walked)];
  line_fold<Formula> fold;
};

}  // namespace warpfold::detail
