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

  WF_INLINE bool fit_one_warp() const { return schedule.lanes_of_part == 1 << schedule.rank_bits; }

 private:
  WF_INLINE uint32_t thread_below(int ranks) const {
    return hw::thread_index().x - (uint32_t(ranks) << schedule.rank_shift);
  }
  WF_INLINE bool ends_block_of(int ranks) const { return (~rank & (ranks - 1)) == 0; }
};

/// A part's nodes on the board.
template <class Value>
struct part_board {
  using slot = board_slot<Value>;
  /// For the node that ends `earlier` parts before this one, or with 0 for none.
  struct request {
    uint32_t earlier;
    typename slot::snapshot seen;
  };

  board_memory board;
  const sequence_part& part;

  WF_INLINE slot slot_of(uint32_t earlier) const { return {board, part.slot(earlier)}; }

  WF_INLINE request ask(uint32_t earlier) const {
    request made{earlier, {}};
    if (earlier != 0) made.seen = slot_of(earlier).look();
    return made;
  }
  /// What a lane that climbs must ask for.
  WF_INLINE uint32_t first_step() const { return part.number & 1; }

  /// A lane that `climbs` turns its part's total into its node, and publishes that. Any other gives
  /// `fetched` the node that it asked for. No lane holds up the rest, since one may wait for
  /// another.
  template <class Math>
  WF_INLINE void trade(request wanted, uint64_t epoch, bool climbs, Value& total,
                       Value& fetched) const {
    WF_NO_UNROLL
    for (bool is_again = false;; is_again = true) {
      uint32_t earlier = wanted.earlier;
      auto node = blank<Value>();
      const bool is_fresh = slot::unpack(wanted.seen, epoch, node) && earlier != 0;
      if (is_fresh && climbs) total = Math::combine(node, total);
      if (is_fresh && !climbs) fetched = node;
      if (is_fresh) earlier = climbs ? part.number & 2 * earlier : 0;
      if (climbs && earlier == 0) {
        if (!part.ends_sequence) slot_of(0).publish(total, epoch);
        climbs = false;
      }
      if (!hw::holds_in_warp(earlier != 0)) return;
      if (is_again && !hw::holds_in_warp(is_fresh)) hw::keep_waiting();
      wanted = ask(earlier);
    }
  }
};

}  // namespace warpfold::detail
