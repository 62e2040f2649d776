// The kernel in which a few lanes reduce one part of a bundle of lines, straight from global
// memory.
//
// As in kernel.hpp, a part before a tail publishes one node, every window publishes, and lanes wait
// only for earlier windows. But a node grows by a whole group of parts at a time, which the lanes
// read together, so a tail's wait is short.
#pragma once

#include <warpfold/algorithm/axis/direct/lane_loads.hpp>
#include <warpfold/algorithm/axis/direct/parts.hpp>

namespace warpfold::detail {

template <class Form, lane_unit Unit>
struct reduce_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = 2 * direct_warps * hw::warp_size;  // as a direct_line_kernel
  static constexpr int resident_blocks =
      lane_sizes(Form::sizes, Unit).resident_threads / max_threads;

  direct_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const direct_schedule& schedule = job.schedule;
    bundle<Form> own{schedule.lines, schedule.across, schedule.packed, schedule.interleaved.by};
    const direct_parts<Form, lines> parts{job};
    block_on_board block(schedule);
    const thread_part mine = parts.find_part(block.number(), own);
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent

    const op_type op{job.fold.op, own.lines};
    values totals = total_of_part(op, own, mine);
    if (schedule.board.exists()) totals = with_earlier_parts(op, mine, totals, block.await_epoch());
    if (mine.is_tail && own.lines != 0 && rank() == 0) {
      parts.finish(own, op, totals, mine.items != 0);
    }
    block.leave();
  }

 private:
  using loader = lane_loader<Form, Unit>;
  static constexpr int lines = loader::sizes::lines, run_items = loader::sizes::run_items;
  using op_type = bundle_math<Form, lines>;
  using values = typename op_type::value;
  /// How many nodes a lane reads at a time.
  static constexpr int lane_nodes = sizeof(values) <= 8 ? 4 : 2;

  WF_INLINE int width() const { return 1 << job.schedule.lane_bits; }
  WF_INLINE int rank() const { return int(hw::thread_index().x) & (width() - 1); }
  static WF_INLINE bool in_any_lane(bool holds) { return hw::ballot(hw::all_lanes, holds) != 0; }

  /// For the whole warp. The first of the lanes that share a part gets the tree of the valid ones.
  WF_INLINE values fold_lanes(const op_type& op, values own, int valid_lanes) const {
    const int lanes_left = valid_lanes - rank();
    WF_NO_UNROLL
    for (int half = 1; half < width(); half *= 2) {
      const values right = lanes<>{0}.from_across(own, half);
      if (half < lanes_left && (rank() & (2 * half - 1)) == 0) own = op.combine(own, right);
    }
    return own;
  }

  /// For the whole warp, and the result is as fold_lanes'.
  WF_INLINE values total_of_part(const op_type& op, const bundle<Form>& own,
                                 const thread_part& mine) const {
    const int step_items = run_items << job.schedule.lane_bits;
    uninitialized<array<values, max_step_bits>> counter;
    levels_in_memory<values> levels{counter.object.at};
    auto totals = blank<values>();
    lane_step step{int(mine.first), mine.items, rank(), 0};
    WF_NO_UNROLL
    for (uint32_t steps = 0; in_any_lane(step.items > 0); ++steps) {
      step.valid = clamped(step.items - step.rank * run_items, 0, +run_items);
      const auto run = loader::load(job.schedule, own, step);
      // A warp whose lanes took both ways would take twice as long.
      const bool are_whole = !in_any_lane(step.valid % run_items != 0);
      auto of_step = blank<values>();
      if (step.valid != 0) {
        of_step = are_whole ? run.totals(job.fold.formula, op, own)
                            : run.totals_of_first(step.valid, job.fold.formula, op, own);
      }

      if constexpr (grouping_is_hidden<math>) {
        if (step.valid != 0) totals = combine_if(steps != 0, op, totals, of_step, of_step);
      } else {
        of_step = fold_lanes(op, of_step, covering(greater(step.items, 0), run_items));
        if (step.items > 0 && step.rank == 0) {
          // The total of an even step waits in registers, which halves the counter's traffic.
          const bool is_odd = steps % 2 != 0;
          const bool is_last = step.items <= step_items;
          totals = combine_if(is_odd, op, totals, of_step, of_step);
          if (is_odd || is_last) totals = merge_step(op, levels, steps / 2, is_last, totals);
        }
      }
      step.items -= step_items;
      if (step.items > 0) step.first += step_items;
    }
    if constexpr (grouping_is_hidden<math>) {
      totals = fold_lanes(op, totals, covering(mine.items, run_items));
    }
    return totals;
  }

  /// For the whole warp. A tail gets the total of its sequence, and any other part publishes its
  /// node. One part may need that of another in its warp, so none waits by itself.
  WF_INLINE values with_earlier_parts(const op_type& op, const thread_part& mine, values node,
                                      const shared_epoch& shared) const {
    const int group_bits = job.schedule.lane_bits + log2_of(lane_nodes);
    const int last_in_group = (1 << group_bits) - 1;
    const int first_lane = hw::lane_index() - rank();
    const unsigned own_lanes = hw::all_lanes >> (hw::warp_size - width()) << first_lane;
    uint32_t blocks = mine.number;  // like this node's, before it
    int level = 0;                  // the bits of their parts
    bool is_due = mine.has_slot || blocks != 0;
    WF_NO_UNROLL
    while (in_any_lane(is_due)) {
      const uint64_t epoch = shared.get();
      const int earlier = int(blocks) & last_in_group;
      if (is_due && mine.has_slot && earlier != last_in_group) {
        if (rank() == 0) slot_before(mine, 0).publish(node, epoch);
        is_due = false;
      }
      if (!in_any_lane(is_due)) break;

      const values last = lanes<>::from_lane(node, first_lane);
      auto nodes = blank<array<values, lane_nodes>>();
      bool has_all = is_due;
      WF_UNROLL
      for (int i = 0; i < lane_nodes; ++i) {
        nodes[i] = last;
        const int place = rank() * lane_nodes + i;
        if (!is_due || place >= earlier) continue;
        const uint32_t part = ((blocks - uint32_t(earlier - place) + 1) << level) - 1;
        has_all &= slot_before(mine, mine.number - part).try_read(epoch, nodes[i]);
      }
      has_all = (hw::ballot(hw::all_lanes, has_all) & own_lanes) == own_lanes;
      if (!in_any_lane(has_all)) {
        hw::keep_waiting();
        continue;
      }

      const int valid = has_all ? earlier + 1 : 0;
      const values group = fold_lanes(op, tree_of_array(op, nodes, valid - rank() * lane_nodes),
                                      covering(valid, lane_nodes));
      if (!has_all) continue;
      node = group;
      blocks >>= group_bits;
      level += group_bits;
      is_due = mine.has_slot || blocks != 0;
    }
    return node;
  }

  WF_INLINE board_slot<values> slot_before(const thread_part& mine, uint32_t parts) const {
    return {job.schedule.board, mine.slot - parts * job.schedule.abreast.by};
  }
};

template <class Form>
using reduce_chunks_kernel = reduce_kernel<Form, lane_unit::chunks>;
template <class Form>
using reduce_words_kernel = reduce_kernel<Form, lane_unit::words>;
template <class Form>
using reduce_packs_kernel = reduce_kernel<Form, lane_unit::packs>;

}  // namespace warpfold::detail
