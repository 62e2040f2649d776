// What the planner tells the recurrence's kernel.
//
// Every sequence is divided into parts of a power of two of items, counted from its start. A thread
// has a few runs of one part, and a block some consecutive parts. Parts are numbered across the
// lines first, so that those which a part waits for started long before it.
#pragma once

#include <warpfold/algorithm/axis/recurrence/run.hpp>
#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/tile/divisor.hpp>

namespace warpfold::detail {

/// The places of both passes' arrays. The backward pass is a recurrence that runs the other way:
/// its `b` is the gradient of the states, its `h` that of b, and its `init` and `total` those of
/// the final and the initial state. Only it has the last three.
struct recurrence_arrays {
  enum { b, h, init, total, a, states, gate_gradient, initial };
};

/// What becomes of the gates' gradients.
enum class gate_sums {
  none,         ///< each is stored
  by_sequence,  ///< the tree of each sequence's is stored, in the accumulator
  whole_group,  ///< the trees across a group of lines are stored
  by_group,     ///< the same in the accumulator, since other groups are still to be added
};

WF_HOST_DEVICE constexpr bool stores_each_gate(gate_sums sums) {
  return sums == gate_sums::none || sums == gate_sums::whole_group;
}

/// Lines that share their gates lie in groups, which one warp adds up. The first dimensions of the
/// lines run over all that share them, in C order.
struct line_groups {
  int bits;               ///< of the lines in a group; 0 if there are no groups
  uint32_t sharing;       ///< the lines that share their gates
  divisor faster;         ///< the groups, or else the gates, whichever is numbered first
  int are_groups_faster;  ///< as where those lines are neighbours in memory
  int64_t bytes_apart;    ///< from one group's sums to the next one's
};

/// Neighbouring lanes whose parts have the same number look for its segment together.
struct segment_search {
  int lanes;
  int step_bits;    ///< of a segment's index, which each step finds
  int first_shift;  ///< of the highest such digit
};

constexpr int max_part_threads = 128;

/// A thread has several runs, since finding its items and passing on their total cost as much as
/// the arithmetic of two.
WF_HOST_DEVICE constexpr int recurrence_thread_items(size_t state_bytes, size_t widest_item) {
  const int run = recurrence_run_items(state_bytes);
  return clamped(hw::cache_line_bytes / power_of_two_from(int(widest_item)), run, 4 * run);
}

enum class buffer_layout {
  across,    ///< the lanes' first items, then their second ones
  columns,   ///< the same for 16-bit items, with the lanes in the order of hw::load_column
  along,     ///< lane after lane, for an array whose items lie side by side along the axis
  turned,    ///< the same if they run down through memory. A chunk then has its last item first
  repeated,  ///< no buffer, for an input that is broadcast along the axis
  any,       ///< only in place of one of those, which is then looked up
};

struct buffer_plan {
  buffer_layout layout;
  int first_byte;
  int lanes_of_part;  ///< that are neighbours in a warp, and so have consecutive items
  /// A lane whose first item lies in this range may load any chunk that touches its own.
  uintptr_t inner_first, inner_bytes;
};

/// Whether runs of such items can lie along a buffer.
WF_HOST_DEVICE constexpr bool fills_chunks(size_t item_bytes, int run_items) {
  return item_bytes >= 2 && item_bytes <= hw::chunk_bytes && is_power_of_two(int(item_bytes)) &&
         item_bytes * size_t(run_items) >= hw::chunk_bytes;
}

struct part_schedule {
  board_memory board;  ///< none if no sequence has several parts
  size_t sum_slots;    ///< the chunks from the totals of steps to those of the gates' gradients
  int by_ticket;
  uint32_t parts;
  int rank_bits;  ///< of the threads that share a part
  /// A thread's index has a field for its part in the block, and one for its rank in the part.
  /// These are their lowest bits, so one of them is 0.
  int part_shift, rank_shift;
  int block_part_bits;
  int has_columns;    ///< whether a warp's parts are in the order of that layout
  int lanes_of_part;  ///< that one warp has
  buffer_plan buffers[max_operands];
  /// If every array per item is there and has it, the kernel need not look up each one's in its
  /// loops.
  buffer_layout common_layout;
  divisor beside, across[max_line_dimensions];
  gate_sums sums;
  line_groups groups;
  segment_search search;
  /// The initial state of every sequence, as a value of the accumulator, unless an array has them.
  hw::chunk initial;
  int has_initial;
  line_set lines;
  offset_check check;
};

/// Where one part lies.
class sequence_part {
 public:
  uint32_t number;  ///< among the parts of its sequence
  int items = 0;
  bool exists, ends_sequence = false;

  /// For a whole warp. A part has 2^bits positions.
  WF_INLINE sequence_part(const part_schedule& schedule, uint32_t index, int bits)
      : number(index), exists(index < schedule.parts), schedule_(schedule) {
    uint32_t line = beside_ = schedule.beside.split(number);
    if (schedule.groups.bits != 0) line = line_in_groups();
    inner_ = schedule.across[0].split(line);
    outer_ = schedule.across[1].split(line);
    further_ = line;

    position_range sequence{0, schedule.lines.length};
    if (schedule.lines.has_offsets()) sequence = enter_segment(bits);
    first_ = sequence.first + (int64_t{number} << bits);
    const int64_t left = sequence.last - first_;
    exists = exists && (left > 0 || number == 0);
    if (exists) items = int(lesser(left, int64_t{1} << bits));
    ends_sequence = exists && left == items;
    slot_ = uint32_t(first_ >> bits);
  }

  WF_INLINE uintptr_t address_of_item(int k, int position) const {
    return address_of(k, first_ + position);
  }
  WF_INLINE uintptr_t address_of_sequence(int k) const { return address_of(k, segment_); }

  /// On the board, of the part that lies `earlier` parts before this one. Only whole parts publish,
  /// so slots by position keep the segments of a line apart.
  WF_INLINE size_t slot(uint32_t earlier) const {
    return size_t{slot_ - earlier} * schedule_.beside.by + beside_;
  }

  WF_INLINE bool leads_group() const {
    return (beside_ & ((1U << schedule_.groups.bits) - 1)) == 0;
  }
  WF_INLINE int64_t bytes_to_group() const { return group_ * schedule_.groups.bytes_apart; }

 private:
  WF_INLINE uint32_t line_in_groups() {
    const line_groups& groups = schedule_.groups;
    uint32_t slower = beside_ >> groups.bits;
    const uint32_t faster = groups.faster.split(slower);
    group_ = groups.are_groups_faster != 0 ? faster : slower;
    const uint32_t member = group_ << groups.bits | (beside_ & ((1U << groups.bits) - 1));
    exists = exists && member < groups.sharing;
    return (groups.are_groups_faster != 0 ? slower : faster) * groups.sharing + member;
  }

  /// Segment i has the parts from (its offset >> bits) + i on, which leaves room for all it needs.
  /// If the offsets decrease, a search may not lead all of those to it. Then it has none, so that
  /// no part waits for ever.
  WF_INLINE position_range enter_segment(int bits) {
    const line_set& lines = schedule_.lines;
    const auto first_part_of = [&](uint32_t i) { return uint32_t(lines.offset(i) >> bits) + i; };
    const segment_search& search = schedule_.search;
    const int rank = hw::lane_index() & (search.lanes - 1);
    const uint32_t probes = (1U << ((1 << search.step_bits) - 1)) - 1;  // the lanes that vote
    const auto votes_for = [&](bool holds) {
      return hw::ballot(hw::all_lanes, holds) >> (hw::lane_index() - rank) & probes;
    };
    uint32_t highest_passed = 0;
    WF_NO_UNROLL
    for (int shift = search.first_shift; shift >= 0; shift -= search.step_bits) {
      const uint64_t probed = segment_ + (uint64_t(rank + 1) << shift);
      const uint32_t its_first =
          probed < uint64_t(lines.offsets.segments) ? first_part_of(uint32_t(probed)) : ~0U;
      const int passed = hw::lowest_bit(~votes_for(its_first <= number));
      if (rank < passed) highest_passed = greater(highest_passed, its_first);
      segment_ += uint32_t(passed) << shift;
    }
    const uint32_t first = first_part_of(segment_);
    const bool is_reached = votes_for(highest_passed > first) == 0;
    exists = exists && is_reached && first <= number;
    number = exists ? number - first : 0;
    return lines.positions_of(segment_);
  }

  WF_INLINE uintptr_t address_of(int k, int64_t step) const {
    const line_array& array = schedule_.lines.arrays[k];
    uintptr_t address = array.origin + uintptr_t(step) * uintptr_t(array.along) +
                        inner_ * uintptr_t(array.across[0]) + outer_ * uintptr_t(array.across[1]);
    uint32_t rest = further_;
    WF_NO_UNROLL
    for (int dimension = 2; dimension < schedule_.lines.dimensions; ++dimension) {
      address += schedule_.across[dimension].split(rest) * uintptr_t(array.across[dimension]);
    }
    return address;
  }

  const part_schedule& schedule_;
  uint32_t beside_, inner_, outer_, further_, slot_;
  uint32_t segment_ = 0, group_ = 0;
  int64_t first_;
};

}  // namespace warpfold::detail
