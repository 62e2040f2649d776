// The kernel in which each thread scans or reduces one part of a bundle of lines, in registers.
//
// The thread of a part before a tail publishes its node: the total of the largest aligned block of
// parts that ends with it (Fenwick's tree). A later part then reads one node for each set bit of
// its number. Every window publishes, if only a blank, and a thread waits only for earlier windows.
// So no offsets can make it wait for ever.
#pragma once

#include <warpfold/algorithm/axis/direct/parts.hpp>
#include <warpfold/algorithm/axis/direct/staging.hpp>

namespace warpfold::detail {

template <class Form, thread_work Work>
struct direct_line_kernel {
  using math = typename Form::math;
  // Blocks are half of this, but an entry can ask for no more than six of them.
  static constexpr int max_threads = 2 * direct_warps * hw::warp_size;
  static constexpr int resident_blocks = Work == thread_work::single_part &&
                                                 Form::kind == line_kind::reduce &&
                                                 sizeof(typename Form::value) <= 4
                                             ? 4
                                             : 3;

  direct_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const direct_schedule& schedule = job.schedule;
    bundle<Form> own{schedule.lines, schedule.across, schedule.packed, schedule.interleaved.by};
    if constexpr (Work == thread_work::whole_lines) {
      take_lines(own);
    } else {
      take_part(own);
    }
  }

 private:
  using formula = typename Form::formula;
  using value = typename Form::value;
  static constexpr bool is_scan = Form::kind != line_kind::reduce;
  static constexpr int lines = direct_sizes(Form::sizes, Work).bundle_lines;
  static constexpr int run_items = direct_sizes(Form::sizes, Work).run_items;
  using walk = bundle_walk<Form, lines, run_items>;
  using values = typename walk::values;
  using staged_arrays =
      operands_in<is_scan && !Form::is_joined ? Form::sizes.inputs | Form::sizes.outputs : 0>;
  using part = thread_part;

  WF_INLINE direct_parts<Form, lines> parts() const { return {job}; }

  WF_INLINE void take_lines(bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    uint32_t number = 0;
    own.last = int(schedule.lines.length);
    if (parts().find_thread(hw::block_index().x, schedule.tail_lanes, schedule.tail_threads,
                            number)) {
      parts().enter_bundle(own, 0, number);
      if (schedule.ahead.share_bytes != 0) {
        const uint32_t place = schedule.across[0].split(number);
        schedule.ahead.ask(number, place);
      }
    }
    const int items = own.lines != 0 ? own.last : 0;
    warp_staging<Form, staged_arrays> staging;
    staging.begin(schedule.buffers, own, 0, items);
    if (own.lines != 0) {
      typename walk::counter counter;
      const walk along{job.fold.formula, {job.fold.op, own.lines}, own, counter.object.at};
      const auto start = is_scan ? parts().start_of(own, false) : blank<prefix<values>>();
      parts().finish(own, along.op, along.go(0, items, 0, true, start), items != 0);
    }
    staging.finish(schedule.buffers);
  }

  WF_INLINE void take_part(bundle<Form>& own) const {
    const warp_buffers& buffers = job.schedule.buffers;
    block_on_board block(job.schedule);
    const part mine = parts().find_part(block.number(), own);
    const shared_epoch& epoch = block.await_epoch();

    warp_staging<Form, staged_arrays> staging;
    if (mine.is_tail) staging.begin(buffers, own, int(mine.first), mine.items);
    fold_part(own, mine, epoch);
    if (mine.is_tail) staging.finish(buffers);
    block.leave();
  }

  /// A part before a tail is totalled first, and in a scan then read again.
  WF_INLINE void fold_part(bundle<Form>& own, const part& mine, const shared_epoch& epoch) const {
    typename walk::counter counter;
    const walk along{job.fold.formula, {job.fold.op, own.lines}, own, counter.object.at};
    auto start = blank<prefix<values>>();
    if constexpr (is_scan) start = parts().start_of(own, !mine.is_tail);
    const int run_bits = job.schedule.part_bits - log2_of(run_items);
    auto totals = blank<values>();
    WF_NO_UNROLL
    for (bool is_final = mine.is_tail;; is_final = true) {
      const uint32_t earlier = is_final ? mine.number : 0;
      WF_NO_UNROLL
      for (uint32_t left = earlier; left != 0; left &= left - 1) {
        along.blocks[run_bits + hw::lowest_bit(left)] =
            slot_before(mine, earlier - left + 1).await(epoch.get());
      }
      totals = along.go(int(mine.first), mine.items, earlier << run_bits, is_final, start);
      if (is_final) break;
      publish_node(along.op, mine, totals, epoch.get());
      if (!is_scan) break;
    }
    if (!mine.is_tail || own.lines == 0) return;
    parts().finish(own, along.op, totals, mine.items != 0);
  }

  WF_INLINE board_slot<values> slot_before(const part& mine, uint32_t parts) const {
    return {job.schedule.board, mine.slot - parts * job.schedule.abreast.by};
  }

  /// For the whole warp. One lane may need another's node, so none waits by itself.
  WF_INLINE void publish_node(const typename walk::math& op, const part& mine, values node,
                              uint64_t epoch) const {
    uint32_t size = 1;
    WF_NO_UNROLL
    for (bool is_due = mine.has_slot; hw::ballot(hw::all_lanes, is_due) != 0;) {
      auto left = blank<values>();
      const bool grows = is_due && (mine.number & size) != 0;
      const bool has_left = grows && slot_before(mine, size).try_read(epoch, left);
      if (has_left) {
        node = op.combine(left, node);
        size *= 2;
      }
      const bool publishes = is_due && (mine.number & size) == 0;
      if (publishes) slot_before(mine, 0).publish(node, epoch);
      is_due = is_due && !publishes;
      if (hw::ballot(hw::all_lanes, has_left || publishes) == 0) hw::keep_waiting();
    }
  }
};

template <class Form>
using whole_lines_kernel = direct_line_kernel<Form, thread_work::whole_lines>;
template <class Form>
using bundled_part_kernel = direct_line_kernel<Form, thread_work::bundled_part>;
template <class Form>
using single_part_kernel = direct_line_kernel<Form, thread_work::single_part>;

}  // namespace warpfold::detail
