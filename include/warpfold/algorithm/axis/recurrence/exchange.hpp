// How the threads of a part, and the parts of a sequence, pass their totals to each other.
//
// Each keeps its node: the total of the largest aligned block that ends with it. Those of threads
// lie in shared memory, and those of parts on the board. A part then needs one node for each set
// bit of its number, and no prefix, so no chain of waits runs along a sequence.
#pragma once

#include <warpfold/algorithm/axis/recurrence/run.hpp>
#include <warpfold/algorithm/axis/recurrence/schedule.hpp>
#include <warpfold/tile/board.hpp>

namespace warpfold::detail {

/// Calls `visit(thread, distance)` for each aligned pair of blocks of 2^level ranks, in the lowest
/// threads. `thread` has the pair's last rank, and the first block ends `distance` threads lower.
template <class Visit>
WF_INLINE void for_each_pair(const part_schedule& schedule, int level, Visit visit) {
  const uint32_t pair = hw::thread_index().x;
  if (pair >= hw::block_extent().x >> (level + 1)) return;
  const uint32_t unit = 1U << schedule.rank_shift;
  const uint32_t below = pair & (unit - 1);
  visit(((pair - below + unit) << (level + 1)) - unit + below, unit << level);
}

/// Whether the first warp has all the pairs of that level, so that it need wait for no other.
WF_INLINE bool fits_one_warp(int level) {
  return hw::block_extent().x >> (level + 1) <= hw::warp_size;
}

/// Turns the total of each thread's items into its node. It starts and ends with a barrier.
template <class Math, class Value>
WF_INLINE void make_thread_nodes(const part_schedule& schedule, Value* nodes) {
  hw::sync_block();
  WF_NO_UNROLL
  for (int level = 0; level < schedule.rank_bits; ++level) {
    const bool is_narrow = fits_one_warp(level);
    if (hw::holds_in_warp(is_narrow && hw::thread_index().x >= hw::warp_size)) break;
    for_each_pair(schedule, level, [&](uint32_t thread, uint32_t distance) {
      nodes[thread] = Math::combine(nodes[thread - distance], nodes[thread]);
    });
    is_narrow ? hw::sync_warp() : hw::sync_block();
  }
  hw::sync_block();
}

/// Gives each node the state after its thread's items. The last of each part has that already, and
/// `before` is by the part's place in the block. It starts and ends with a barrier.
template <class State>
WF_INLINE void spread_states(const part_schedule& schedule, chained_steps<State>* nodes,
                             const prefix<State>* before) {
  hw::sync_block();
  int level = schedule.rank_bits - 1;
  if (hw::holds_in_warp(hw::thread_index().x >= hw::warp_size)) {
    level = lesser(level, hw::highest_bit(hw::block_extent().x / (2 * hw::warp_size)) - 1);
  }
  WF_NO_UNROLL
  for (; level >= 0; --level) {
    fits_one_warp(level) ? hw::sync_warp() : hw::sync_block();
    for_each_pair(schedule, level, [&](uint32_t thread, uint32_t distance) {
      const uint32_t rank = thread >> schedule.rank_shift & ((1U << schedule.rank_bits) - 1);
      prefix<State> earlier =
          before[thread >> schedule.part_shift & ((1U << schedule.block_part_bits) - 1)];
      if (rank >> (level + 1) != 0) earlier = {nodes[thread - 2 * distance].state, false};
      chained_steps<State>& node = nodes[thread - distance];
      node.state = state_after<affine_math<State>>(node, earlier);
    });
  }
  hw::sync_block();
}

template <class Value>
struct part_board {
  board_memory board;
  const sequence_part& part;
  uint64_t epoch;

  /// The node that ends that many parts earlier.
  WF_INLINE Value await(uint32_t earlier) const {
    return board_slot<Value>(board, part.slot(earlier)).await(epoch);
  }

  /// Turns a part's total into its node, and publishes that, in the lanes that `take_part`. The
  /// whole warp goes level by level, since one lane may wait for another.
  template <class Math>
  WF_INLINE void climb(bool take_part, Value& total) const {
    WF_NO_UNROLL
    for (uint32_t half = 1; hw::ballot(hw::all_lanes, take_part) != 0; half *= 2) {
      if (take_part && (part.number & half) == 0) {
        if (!part.ends_sequence) board_slot<Value>(board, part.slot(0)).publish(total, epoch);
        take_part = false;
      }
      hw::sync_warp();
      if (take_part) total = Math::combine(await(half), total);
    }
  }
};

}  // namespace warpfold::detail
