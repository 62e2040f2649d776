// How the threads of a part, and the parts of a sequence, pass their totals to each other.
//
// Each keeps its node: the total of the largest aligned block that ends with it. Those of lanes
// pass by shuffles, those of warps through shared memory, and those of parts through the board. A
// part then needs one node for each set bit of its number, and no prefix, so no chain of waits runs
// along a sequence.
#pragma once

#include <warpfold/algorithm/axis/recurrence/run.hpp>
#include <warpfold/algorithm/axis/recurrence/schedule.hpp>
#include <warpfold/order/lanes.hpp>
#include <warpfold/tile/board.hpp>

namespace warpfold::detail {

/// The states on either side of a thread's items.
template <class State>
struct thread_ends {
  prefix<State> before;
  State after;
};

/// The threads that share a part. Every call is for the whole block.
struct part_threads {
  const part_schedule& schedule;
  int rank;

  /// Turns the total of this thread's items into its node. `shared` has a place for each thread,
  /// and gets the nodes that other warps need.
  template <class Math, class Value>
  WF_INLINE Value node_of(Value total, Value* shared) const {
    WF_NO_UNROLL
    for (int half = 1; half < schedule.lanes_of_part; half *= 2) {
      const Value earlier = lanes<>{0}.from_below(total, half << schedule.rank_shift);
      total = select_words(ends_block_of(2 * half), Math::combine(earlier, total), total);
    }
    WF_NO_UNROLL
    for (int half = schedule.lanes_of_part; half < 1 << schedule.rank_bits; half *= 2) {
      if ((rank & (2 * half - 1)) == half - 1) shared[hw::thread_index().x] = total;
      hw::sync_block();
      if (ends_block_of(2 * half)) total = Math::combine(shared[thread_below(half)], total);
    }
    return total;
  }

  /// After node_of. `before` is the state before the part. So is `before_node`, except in a last
  /// thread whose node also covers earlier parts.
  template <class State>
  WF_INLINE thread_ends<State> ends_of(const chained_steps<State>& node,
                                       const chained_steps<State>* shared, prefix<State> before,
                                       prefix<State> before_node) const {
    using math = affine_math<State>;
    const int first = rank & (rank + 1);  // of the ranks that the node covers
    WF_NO_UNROLL
    for (int size = 1 << schedule.rank_bits >> 1; size >= schedule.lanes_of_part; size /= 2) {
      if ((rank & size) == 0) continue;
      before = {state_after<math>(shared[thread_below((rank & (size - 1)) + 1)], before), false};
      if ((first & size) != 0) before_node = before;
    }
    State after = state_after<math>(node, before_node);
    if (schedule.lanes_of_part == 1) return {before, after};

    // After each round, the lanes whose `first` has one more set bit are right.
    const int in_warp = schedule.lanes_of_part - 1;
    const int source = int(thread_below(rank + 1 - first) % hw::warp_size);
    WF_NO_UNROLL
    for (int size = 2; size < schedule.lanes_of_part; size *= 2) {
      const State chained = math::applied(node, lanes<>::from_lane(after, source));
      after = select_words((first & in_warp) != 0, chained, after);
    }
    const State of_previous = lanes<>{0}.from_below(after, 1 << schedule.rank_shift);
    if ((rank & in_warp) != 0) before = {of_previous, false};
    return {before, after};
  }

  WF_INLINE uint32_t thread_below(int ranks) const {
    return hw::thread_index().x - (uint32_t(ranks) << schedule.rank_shift);
  }

 private:
  WF_INLINE bool ends_block_of(int ranks) const { return (~rank & (ranks - 1)) == 0; }
};

template <class Value>
struct part_board {
  board_memory board;
  const sequence_part& part;
  uint64_t epoch;

  /// The node that ends that many parts earlier.
  WF_INLINE Value await(uint32_t earlier) const {
    return board_slot<Value>(board, part.slot(earlier)).await(epoch);
  }

  /// A lane that `climbs` turns its part's total into its node, and publishes that. Meanwhile
  /// another may fetch the node that ends `earlier` parts before, unless that is 0. No lane holds up
  /// the others, since one may wait for another.
  template <class Math>
  WF_INLINE void trade(bool climbs, Value& total, uint32_t earlier, Value& fetched) const {
    if (climbs) earlier = 1;
    WF_NO_UNROLL
    for (;;) {
      if (climbs && (part.number & earlier) == 0) {
        if (!part.ends_sequence) board_slot<Value>(board, part.slot(0)).publish(total, epoch);
        climbs = false;
        earlier = 0;
      }
      if (!hw::holds_in_warp(earlier != 0)) return;
      auto seen = blank<Value>();
      const bool is_fresh =
          earlier != 0 && board_slot<Value>(board, part.slot(earlier)).try_read(epoch, seen);
      if (!hw::holds_in_warp(is_fresh)) hw::keep_waiting();
      if (!is_fresh) continue;
      if (climbs) {
        total = Math::combine(seen, total);
      } else {
        fetched = seen;
      }
      earlier = climbs ? 2 * earlier : 0;
    }
  }
};

}  // namespace warpfold::detail
