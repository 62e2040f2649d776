// The kernel in which a few lanes, or up to a block, reduce one part of a bundle of lines, straight
// from global memory.
//
// As in kernel.hpp, a part before a tail publishes one node, every window publishes, and threads
// wait only for earlier windows. But a node grows by a whole group of parts at a time, which the
// threads read together, so a tail's wait is short.
#pragma once

#include <warpfold/algorithm/axis/direct/lane_loads.hpp>
#include <warpfold/algorithm/axis/direct/part_sharers.hpp>
#include <warpfold/algorithm/axis/direct/parts.hpp>

namespace warpfold::detail {

/// With WholeLines there are no parts or offsets. Short rows are bound by their instructions, and a
/// third of those would go on finding that out.
template <class Form, lane_unit Unit, bool WholeLines = false>
struct reduce_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = max_reduce_threads;
  static constexpr int resident_blocks =
      lane_sizes(Form::sizes, Unit).resident_threads / max_threads;
  static constexpr bool has_scratch = !WholeLines;

  direct_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const direct_schedule& schedule = job.schedule;
    bundle<Form> own{schedule.lines, schedule.across, schedule.packed, schedule.interleaved.by};
    if constexpr (WholeLines) {
      take_line(own);
    } else {
      take_part(own);
    }
  }

 private:
  using loader = lane_loader<Form, Unit>;
  static constexpr int lines = loader::sizes::lines, run_items = loader::sizes::run_items;
  using sharers_type = part_sharers<Unit != lane_unit::chunks>;
  using op_type = bundle_math<Form, lines>;
  using values = typename op_type::value;
  /// How many nodes a lane reads at a time.
  static constexpr int lane_nodes = sizeof(values) <= 8 ? 4 : 2;

  WF_INLINE direct_parts<Form, lines> parts() const { return {job}; }
  WF_INLINE sharers_type sharers() const { return {job.schedule}; }

  WF_INLINE uint32_t number_in(uint32_t block) const {
    return block * job.schedule.slices.parts.by + uint32_t(sharers().part_in_block());
  }

  WF_INLINE void take_line(bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    const uint32_t number = number_in(hw::block_index().x);
    own.last = int(schedule.lines.length);
    // Spare lanes repeat the last line, and write nothing.
    parts().enter_bundle(own, lesser(number, schedule.tail_threads - 1), 0);
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent
    const op_type op{job.fold.op, own.lines};
    const values totals = total_of_slice(op, own, 0, own.last);
    if (number < schedule.tail_threads && sharers().rank() == 0)
      parts().finish(own, op, totals, true);
  }

  WF_INLINE void take_part(bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    block_on_board block(schedule);
    const thread_part mine = find_part(block.number(), own);
    if (mine.has_slot && sharers().index() == 0) slot_before(mine, 0).prefetch();
    hw::sync_warp();  // or ptxas would take every later shuffle as divergent

    const op_type op{job.fold.op, own.lines};
    values totals = total_of_part(op, own, mine);
    if (schedule.board.exists()) totals = with_earlier_parts(op, mine, totals, block.await_epoch());
    if (mine.is_tail && own.lines != 0 && sharers().index() == 0) {
      parts().finish(own, op, totals, mine.items != 0);
    }
    block.leave();
  }

  WF_INLINE thread_part find_part(uint32_t block, bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    const bool is_tail = block >= schedule.part_blocks;
    if (is_tail) block -= schedule.part_blocks;
    const uint32_t number = number_in(block);
    if (number >= (is_tail ? schedule.tail_threads : schedule.part_threads)) return {is_tail};
    return parts().part_numbered(is_tail, number, own);
  }

  /// The part's first thread gets it.
  WF_INLINE values total_of_part(const op_type& op, const bundle<Form>& own,
                                 const thread_part& mine) const {
    const int bits = job.schedule.slices.item_bits;
    const int skipped = lesser(sharers().slice() << bits, mine.items);
    const values of_slice =
        total_of_slice(op, own, int(mine.first) + skipped, lesser(mine.items - skipped, 1 << bits));
    return sharers().fold_slices(op, of_slice, (mine.items + (1 << bits) - 1) >> bits);
  }

  /// For the whole warp. The slice's first lane gets it.
  WF_INLINE values total_of_slice(const op_type& op, const bundle<Form>& own, int first,
                                  int items) const {
    const int step_items = run_items << job.schedule.lane_bits;
    uninitialized<array<values, max_step_bits>> counter;
    levels_in_memory<values> levels{counter.object.at};
    auto totals = blank<values>();
    lane_step step{first, items, sharers().rank(), 0};
    WF_NO_UNROLL
    for (uint32_t steps = 0; sharers_type::in_any_lane(step.items > 0); ++steps) {
      step.valid = clamped(step.items - step.rank * run_items, 0, +run_items);
      const auto run = loader::load(job.schedule, own, step);
      // A warp whose lanes took both ways would take twice as long.
      const bool are_whole = !sharers_type::in_any_lane(step.valid % run_items != 0);
      auto of_step = blank<values>();
      if (step.valid != 0) {
        of_step = are_whole ? run.totals(job.fold.formula, op, own)
                            : run.totals_of_first(step.valid, job.fold.formula, op, own);
      }

      if constexpr (grouping_is_hidden<math>) {
        if (step.valid != 0) totals = combine_if(steps != 0, op, totals, of_step, of_step);
      } else {
        totals = count_in(op, levels, step, steps, totals, of_step);
      }
      step.items -= step_items;
      if (step.items > 0) step.first += step_items;
    }
    if constexpr (grouping_is_hidden<math>) {
      totals = sharers().fold_lanes(op, totals, covering(items, run_items));
    }
    return totals;
  }

  /// For the whole warp, in a step that follows that many `steps`. It returns the slice's total
  /// after the last. An even step's waits there too, which halves the counter's traffic.
  WF_INLINE values count_in(const op_type& op, levels_in_memory<values>& levels,
                            const lane_step& step, uint32_t steps, const values& totals,
                            values of_step) const {
    const int step_items = run_items << job.schedule.lane_bits;
    const twins_math<Form, lines> twins{op};
    if (!math::is_plain || sharers_type::in_any_lane(step.items > 0 && step.items < step_items)) {
      of_step = sharers().fold_lanes(op, of_step, covering(greater(step.items, 0), run_items));
    } else {
      of_step = sharers().fold_lanes(twins, of_step, all_valid{});
    }
    if (step.rank != 0 || step.items <= 0) return totals;
    const bool is_odd = steps % 2 != 0;
    if (step.items <= step_items) {
      return merge_step(op, levels, steps / 2, true,
                        combine_if(is_odd, op, totals, of_step, of_step));
    }
    if (!is_odd) return of_step;
    return merge_step(twins, levels, steps / 2, false, twins.combine(totals, of_step));
  }

  /// A tail gets the total of its sequence, and any other part publishes its node. One part may
  /// need that of another in its warp, so none waits by itself. In a block with slices, none needs
  /// another's.
  WF_INLINE values with_earlier_parts(const op_type& op, const thread_part& mine, values node,
                                      const shared_epoch& shared) const {
    const sharers_type all = sharers();
    const int group_bits = all.index_bits() + log2_of(lane_nodes);
    const int last_in_group = (1 << group_bits) - 1;
    const int first_place = all.index() * lane_nodes;
    uint32_t blocks = mine.number;  // like this node's, before it
    int level = 0;                  // the bits of their parts
    bool is_due = mine.has_slot || blocks != 0;
    WF_NO_UNROLL
    while (true) {
      const uint64_t epoch = shared.get();
      const int earlier = int(blocks) & last_in_group;
      if (is_due && mine.has_slot && earlier != last_in_group) {
        if (first_place == 0) slot_before(mine, 0).publish(node, epoch);
        is_due = false;
      }
      if (!all.in_any(is_due)) return node;

      const values last = all.from_first(node);
      auto nodes = blank<array<values, lane_nodes>>();
      bool has_all = true;
      WF_UNROLL
      for (int i = 0; i < lane_nodes; ++i) {
        nodes[i] = last;
        const int place = first_place + i;
        if (!is_due || place >= earlier) continue;
        const uint32_t part = ((blocks - uint32_t(earlier - place) + 1) << level) - 1;
        has_all &= slot_before(mine, mine.number - part).try_read(epoch, nodes[i]);
      }
      has_all = all.in_all(has_all) && is_due;
      if (!all.in_any(has_all)) {
        hw::keep_waiting();
        continue;
      }

      const int valid = has_all ? earlier + 1 : 0;
      const int in_slice = greater(valid - (first_place - all.rank() * lane_nodes), 0);
      const values of_slice = all.fold_lanes(op, tree_of_array(op, nodes, valid - first_place),
                                             covering(in_slice, lane_nodes));
      const int valid_slices = ((covering(valid, lane_nodes) - 1) >> job.schedule.lane_bits) + 1;
      const values group = all.fold_slices(op, of_slice, valid_slices);
      if (!has_all) continue;
      node = group;
      blocks >>= group_bits;
      level += group_bits;
      is_due = mine.has_slot || blocks != 0;
    }
  }

  WF_INLINE board_slot<values> slot_before(const thread_part& mine, uint32_t parts) const {
    return {job.schedule.board, mine.slot - parts * job.schedule.abreast.by};
  }
};

template <class Form>
using reduce_rows_kernel = reduce_kernel<Form, lane_unit::chunks, true>;
template <class Form>
using reduce_chunks_kernel = reduce_kernel<Form, lane_unit::chunks>;
template <class Form>
using reduce_words_kernel = reduce_kernel<Form, lane_unit::words>;
template <class Form>
using reduce_packs_kernel = reduce_kernel<Form, lane_unit::packs>;

}  // namespace warpfold::detail
