// The kernel in which each thread scans or reduces one part of a bundle of lines, in registers.
//
// The thread of a part before a tail publishes its node: the total of the largest aligned block of
// parts that ends with it (Fenwick's tree). A later part then reads one node for each set bit of
// its number. Every window publishes, if only a blank, and a thread waits only for earlier windows.
// So no offsets can make it wait for ever.
#pragma once

#include <warpfold/algorithm/axis/direct/staging.hpp>
#include <warpfold/algorithm/axis/direct/walk.hpp>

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

  struct shared_state {
    shared_epoch epoch;
    uint32_t ticket;
  };

  struct part {
    bool is_tail;
    bool has_slot = false;
    uint32_t number = 0;  ///< in its sequence
    uint32_t slot = 0;    ///< on the board, which for a tail is where its node would be
    uint32_t first = 0;
    int items = 0;
  };

  WF_INLINE void take_lines(bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    uint32_t number = 0;
    own.last = int(schedule.lines.length);
    if (find_thread(hw::block_index().x, schedule.tail_lanes, schedule.tail_threads, number)) {
      enter_bundle(own, 0, number);
    }
    const int items = own.lines != 0 ? own.last : 0;
    warp_staging<Form, staged_arrays> staging;
    staging.begin(schedule.buffers, own, 0, items);
    if (own.lines != 0) {
      typename walk::counter counter;
      const walk along{job.fold.formula, {job.fold.op, own.lines}, own, counter.object.at};
      const auto start = is_scan ? start_of(own, false) : blank<prefix<values>>();
      finish(along, along.go(0, items, 0, true, start), items != 0);
    }
    staging.finish(schedule.buffers);
  }

  WF_INLINE void take_part(bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    auto& shared = hw::static_shared<shared_state, void>();
    const bool keeps_epoch = hw::thread_index().x == 0 && schedule.board.exists();
    const uint32_t block = claim_block(schedule.board, schedule.by_ticket != 0, shared.ticket);
    if (keeps_epoch) shared.epoch.start_reading(schedule.board);
    const part mine = find_part(block, own);
    uint32_t arrivals = 0;
    if (schedule.board.exists()) {
      hw::wait_for_copies();
      hw::sync_block();
      if (keeps_epoch) arrivals = count_in(schedule.board);
    }

    warp_staging<Form, staged_arrays> staging;
    if (mine.is_tail) staging.begin(schedule.buffers, own, int(mine.first), mine.items);
    fold_part(own, mine, shared.epoch);
    if (mine.is_tail) staging.finish(schedule.buffers);

    if (keeps_epoch && arrivals + 1 == hw::grid_extent().x) {
      retire_epoch(schedule.board, shared.epoch.get());
    }
  }

  /// False for a spare thread. Only that many `lanes` of each warp have a number.
  static WF_INLINE bool find_thread(uint32_t block, uint32_t lanes, uint32_t threads,
                                    uint32_t& number) {
    const uint32_t lane = hw::thread_index().x % hw::warp_size;
    number = (block * direct_warps + hw::thread_index().x / hw::warp_size) * lanes + lane;
    return lane < lanes && number < threads;
  }

  WF_INLINE void enter_bundle(bundle<Form>& own, uint32_t beside, uint32_t rest) const {
    const direct_schedule& schedule = job.schedule;
    uint32_t line = beside + schedule.across[0].split(rest);
    own.lines = 1;
    if constexpr (lines > 1) {
      const uint32_t among_them = schedule.interleaved.split(line);
      line = line * own.apart * schedule.bundle_lines + among_them;
      const uint32_t lines_left = uint32_t(schedule.lines.extents[0]) - line + own.apart - 1;
      own.lines = int(lesser(schedule.bundle_lines, schedule.interleaved.quotient(lines_left)));
    }
    own.enter(line, rest);
  }

  /// A spare thread's bundle has no lines.
  WF_INLINE part find_part(uint32_t block, bundle<Form>& own) const {
    const direct_schedule& schedule = job.schedule;
    const line_set& set = schedule.lines;
    part mine{block >= schedule.part_blocks};
    const uint32_t lanes = mine.is_tail ? schedule.tail_lanes : hw::warp_size;
    if (mine.is_tail) block -= schedule.part_blocks;
    uint32_t rest = 0;
    if (!find_thread(block, lanes, mine.is_tail ? schedule.tail_threads : schedule.part_threads,
                     rest)) {
      return mine;
    }

    const uint32_t beside = schedule.abreast.split(rest);
    const int bits = schedule.part_bits;
    uint32_t window = 0;
    uint32_t begin = 0;
    auto end = uint32_t(set.length);
    if (!mine.is_tail) window = schedule.windows.split(rest);
    const uint32_t end_of_window = (window + 1) << bits;
    if (set.has_offsets()) {
      own.segment = mine.is_tail ? schedule.segments.split(rest) : segment_at(end_of_window - 1);
      read_offsets(own.segment, mine.is_tail && (beside | rest) == 0, begin, end);
    }
    mine.first = begin;
    own.first = int(begin);
    own.last = int(end);
    if (schedule.board.exists()) {
      const uint32_t reached = mine.is_tail ? end : end_of_window;
      const uint32_t number = reached > begin ? (reached - begin - 1) >> bits : 0;
      mine.first += number << bits;
      if (mine.is_tail) window = mine.first >> bits;
      mine.slot = (rest * schedule.windows.by + window) * schedule.abreast.by + beside;
      mine.has_slot = !mine.is_tail;
      if (!mine.is_tail && (reached <= begin || mine.first + (1U << bits) >= end)) return mine;
      mine.number = number;
    }

    enter_bundle(own, beside, rest);
    if (own.lines == 0) mine.number = 0;
    if (own.lines != 0) mine.items = mine.is_tail ? int(end - mine.first) : 1 << bits;
    return mine;
  }

  /// As line_set::positions_of. If it `checks`, it also records any fault of those two offsets.
  WF_INLINE void read_offsets(uint32_t segment, bool checks, uint32_t& begin, uint32_t& end) const {
    const direct_schedule& schedule = job.schedule;
    const offset_list& offsets = schedule.lines.offsets;
    const auto length = uint32_t(offsets.length);
    const auto low = uint64_t(offsets.stored_at(segment));
    const auto high = uint64_t(offsets.stored_at(int64_t{segment} + 1));
    const bool is_at_an_end = segment == 0 || segment + 1 == schedule.segments.by;
    if (checks && (is_at_an_end || low > high || high > length)) {
      const device_fault fault =
          first_offset_fault(offsets, schedule.offsets_must_span, segment, segment + 2, 1);
      if (fault.word != 0) schedule.faults.record(fault);
    }
    const auto lowest = uint32_t(lesser<uint64_t>(low, length));
    const auto highest = greater(lowest, uint32_t(lesser<uint64_t>(high, length)));
    begin = offsets.is_reverse ? length - highest : lowest;
    end = offsets.is_reverse ? length - lowest : highest;
  }

  WF_INLINE uint32_t segment_at(uint32_t position) const {
    const line_set& set = job.schedule.lines;
    return detail::segment_at(set.index_of(position), uint32_t(set.offsets.segments),
                              [&](uint32_t segment) { return set.offset(segment); });
  }

  /// A part before a tail is totalled first, and in a scan then read again.
  WF_INLINE void fold_part(bundle<Form>& own, const part& mine, const shared_epoch& epoch) const {
    typename walk::counter counter;
    const walk along{job.fold.formula, {job.fold.op, own.lines}, own, counter.object.at};
    auto start = blank<prefix<values>>();
    if constexpr (is_scan) start = start_of(own, !mine.is_tail);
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
    finish(along, totals, mine.items != 0);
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

  /// A total may overwrite its init. So a warp that `will_publish` shuffles the inits, which makes
  /// it wait until they are read.
  WF_INLINE prefix<values> start_of([[maybe_unused]] const bundle<Form>& own,
                                    [[maybe_unused]] bool will_publish) const {
    auto inits = blank<values>();
    WF_UNROLL
    for (value& init : inits) init = job.fold.init.folded;
    if constexpr (formula::init >= 0) {
      if (job.schedule.lines.arrays[formula::init].is_given()) {
        WF_UNROLL
        for (int line = 0; line < lines; ++line) {
          if (line >= own.lines) break;
          inits[line] =
              formula::lift_init(value_at<formula::init>(line_in_bundle<Form>{own, line}));
        }
        return {will_publish ? lanes<>::from_lane(inits, hw::lane_index()) : inits, false};
      }
    }
    return {inits, job.fold.init.is_empty};
  }

  /// A scan's totals have their init already.
  WF_INLINE void finish(const walk& along, values totals, bool has_items) const {
    if (!is_scan) totals = start_of(along.own, false).then(along.op, totals, has_items).folded;
    using outputs = typename Form::line_outputs;
    if constexpr (!stl::is_same_v<outputs, operand_list<>>) {
      if (is_scan && !job.schedule.lines.has_any(outputs{})) return;
      bundle_run<Form, 1, lines, outputs> results(along.own, 0, 1);
      WF_UNROLL
      for (int line = 0; line < lines; ++line) {
        if (line != 0 && line >= along.own.lines) break;
        write_results<Form>(job.fold.formula, results.at(line, 0), totals[line], outputs{});
      }
      results.store(outputs{});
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
