// The kernel that scans or reduces along an axis: one block a box, one pass over memory.
#pragma once

#include <warpfold/algorithm/axis/earlier.hpp>
#include <warpfold/algorithm/axis/exchange.hpp>
#include <warpfold/algorithm/axis/joined_transfer.hpp>
#include <warpfold/algorithm/axis/transfer.hpp>

namespace warpfold::detail {

template <class Form, class Inputs = typename Form::inputs,
          class Outputs = typename Form::item_outputs>
struct line_kernel;

template <class Form, int... In, int... Out>
struct line_kernel<Form, operand_list<In...>, operand_list<Out...>> {
  using math = typename Form::math;
  using value = typename Form::value;
  static constexpr bool has_long_runs = Form::sizes.has_long_runs();
  static constexpr int max_threads =
      (has_long_runs ? long_run_warps : max_box_warps) * hw::warp_size;
  // With short runs that is four blocks of eight warps. With a fifth, a patch's loads would spill.
  static constexpr int resident_blocks = has_long_runs                                 ? 6
                                         : sizeof(value) <= (math::is_plain ? 24 : 16) ? 3
                                                                                       : 1;

  line_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const line_schedule& schedule = job.schedule;
    auto& shared = hw::static_shared<shared_state, void>();
    const bool leads = hw::thread_index().x == 0;
    const bool keeps_epoch = leads && schedule.board.exists();
    const uint32_t block =
        claim_block(schedule.board, schedule.levels.by_ticket != 0, shared.ticket);
    if (keeps_epoch) shared.epoch.start_reading(schedule.board);
    const box at(schedule, block);

    if (leads) (at.prefetch(box_buffer<Form, In>::walk(job).ahead), ...);
    if (at.exists) load(at);
    if (schedule.lines.has_offsets()) {
      schedule.check.run(schedule.lines.offsets, block);
    }
    hw::wait_for_copies();
    hw::sync_block();

    if (at.exists) fold_box(shared, at);

    const uint32_t arrivals = keeps_epoch ? count_in(schedule.board) : 0;
    if constexpr (is_scan) {
      hw::sync_block();
      if (at.exists) store(at);
    }
    if (keeps_epoch && arrivals + 1 == hw::grid_extent().x) {
      retire_epoch(schedule.board, shared.epoch.get());
    }
  }

 private:
  using formula = typename Form::formula;
  static constexpr int run_items = Form::sizes.run_items;
  static constexpr bool is_scan = Form::kind != line_kind::reduce;
  using place = place_in_box<run_items>;
  using own_run = line_run<Form, run_items>;

  struct shared_state {
    // For lines that have several warps.
    value warp_total[max_box_warps];
    end_prefixes<value> ends[max_box_warps];
    shared_epoch epoch;
    uint32_t ticket;
  };

  WF_INLINE void load(const box& at) const {
    if constexpr (Form::is_joined) {
      if (job.schedule.lines.joined.count != 0) {
        return (move_joined_box<true, box_buffer<Form, In>>(job, at), ...);
      }
    }
    load_boxes<box_buffer<Form, In>...>(job, at);
  }
  WF_INLINE void store(const box& at) const {
    if constexpr (Form::is_joined) {
      if (job.schedule.lines.joined.count != 0) {
        return (move_joined_box<false, box_buffer<Form, Out>>(job, at), ...);
      }
    }
    (move_box<false, box_buffer<Form, Out>>(job, at), ...);
  }

  WF_INLINE void fold_box(shared_state& shared, const box& at) const {
    (turn_chunks_round<box_buffer<Form, In>>(job), ...);
    if (at.side(along_axis) < run_items) {
      fold_short_lines(at);
    } else if constexpr (is_scan && is_monotone<math>) {
      scan_float_sums(shared, at);
    } else if constexpr (is_scan) {
      scan_lines(shared, at);
    } else {
      reduce_lines(shared, at);
    }
    (turn_chunks_round<box_buffer<Form, Out>>(job), ...);
  }

  WF_INLINE bool has_inits() const {
    return formula::init >= 0 &&
           job.schedule.lines.arrays[greater<int>(formula::init, 0)].is_given();
  }
  WF_INLINE bool has_totals() const {
    return !is_scan || job.schedule.lines.has_any(typename Form::line_outputs{});
  }

  WF_INLINE prefix<value> start_of([[maybe_unused]] const box& at,
                                   [[maybe_unused]] int line) const {
    if constexpr (formula::init >= 0) {
      if (has_inits() && at.has_line(line)) {
        return {formula::lift_init(value_at<formula::init>(line_in_box<Form>{job, at, line})),
                false};
      }
    }
    return job.fold.init;
  }

  /// The shuffle makes the read finish before the box publishes, so a total may overwrite its init.
  WF_INLINE prefix<value> start_for_lanes(const box& at, const place& me) const {
    if (!has_inits()) return job.fold.init;
    return {me.own_lanes().from_last(start_of(at, me.line).folded), false};
  }

  WF_INLINE void finish_line(const box& at, int line, const value& folded) const {
    write_results<Form>(job.fold.formula, line_in_box<Form>{job, at, line}, folded,
                        typename Form::line_outputs{});
  }

  /// Lines that are shorter than a run go to one thread each.
  WF_INLINE void fold_short_lines([[maybe_unused]] const box& at) const {
    if constexpr (run_items > 1) {
      const int items = at.valid[along_axis];
      const int lines = at.side(inner_lines) * at.side(outer_lines);
      // turn_chunks_round works by runs, so another thread may have turned this one's lines.
      hw::sync_block();
      WF_NO_UNROLL
      for (int line = int(hw::thread_index().x); line < lines; line += int(hw::block_extent().x)) {
        if (!at.has_line(line)) continue;
        const own_run run{{job, at, line}, line << at.bits(along_axis), 0};
        const prefix<value> start = start_of(at, line);
        if (items == 0) {
          finish_line(at, line, start.folded);
        } else if constexpr (is_scan && is_monotone<math>) {
          if (has_totals()) {
            finish_line(at, line,
                        start.then(job.fold.op, run.total_by_items(job.fold.op, items)).folded);
          }
          run.scan_monotone(items, start.is_empty, line_start<Form>{run.line, start});
        } else if constexpr (is_scan) {
          finish_line(at, line, run.scan_short(job.fold.op, items, start));
        } else {
          finish_line(at, line, start.then(job.fold.op, run.total(job.fold.op, items)).folded);
        }
      }
      hw::sync_block();
    }
  }

  WF_INLINE own_run run_of(const box& at, const place& me) const {
    return {{job, at, me.line}, me.thread * run_items, me.run * run_items};
  }

  /// No prefix depends on a later item, so where garbage is harmless a scan needs no counts. An
  /// item that is not a number may have a conversion of the caller's.
  static constexpr bool ignores_ends = is_scan && math::is_plain && formula::lifts_any_bits &&
                                       (is_number<typename Form::template type<In>> && ...);

  struct run_node {
    value node;  ///< as from lane_nodes
    typename own_run::attempt whole;
  };

  /// Every line may end in part of a run, so that is unrolled for a small value, unless a plain
  /// scan can take it whole.
  WF_INLINE value slow_total(const own_run& run, int items) const {
    constexpr bool is_small = math::is_plain ? !is_scan && sizeof(value) <= 16 : is_number<value>;
    constexpr bool unrolls =
        is_small && run_items > 1 && ((Form::template array<In>.shift == 0) && ...);
    constexpr bool has_shortcut = is_given<typename formula::shortcut>;
    if constexpr (unrolls && (!has_shortcut || sizeof(value) <= 8)) {
      if (!has_shortcut || items != run_items) return run.total_of_part(job.fold.op, items);
    }
    return run.total_by_items(job.fold.op, items);
  }

  WF_INLINE run_node node_of_run(const box& at, const place& me) const {
    if (job.schedule.board.exists() && me.warp_in_line() == 0) exchange_of(at, me).prefetch();
    const int items = me.items_in_run();
    typename own_run::attempt whole{blank<value>(), blank<value>(), false, false};
    if (items == run_items || (ignores_ends && items != 0))
      whole = run_of(at, me).try_total(job.fold.op);
    value total = whole.total;
    if constexpr (!ignores_ends || is_given<typename formula::shortcut>) {
      if (!whole.holds && items != 0) total = slow_total(run_of(at, me), items);
    }
    const line_lanes members = me.own_lanes();
    return {lane_nodes(job.fold.op, members.rank, total, counted(me.runs_in_warp()), members.width),
            whole};
  }

  /// Where a line has several warps, one lane of its first warp goes on for each of them.
  static WF_INLINE void post_warp_total(shared_state& shared, const place& me, const value& node) {
    if (me.warps() == 1) return;
    if (me.own_lanes().is_last()) shared.warp_total[me.warp()] = node;
    hw::sync_block();
  }
  static WF_INLINE line_lanes lanes_for_warps(const place& me) {
    return {me.run & (me.warps() - 1), me.warps()};
  }

  /// For a line's first warp.
  WF_INLINE value node_of_warp(const shared_state& shared, const place& me,
                               const value& node) const {
    if (me.warps() == 1) return me.own_lanes().from_last(node);
    const line_lanes warps = lanes_for_warps(me);
    return lane_nodes(job.fold.op, warps.rank, shared.warp_total[me.warp() + warps.rank],
                      counted(me.valid_warps()), warps.width);
  }

  static WF_INLINE auto counted([[maybe_unused]] int valid) {
    if constexpr (ignores_ends) {
      return all_valid{};
    } else {
      return valid;
    }
  }

  WF_INLINE line_exchange<math> exchange_of(const box& at, const place& me) const {
    return {job.schedule, at, me.line, me.own_lanes()};
  }
  static WF_INLINE bool spans_boxes(const box& at) { return at.number != 0 || !at.ends_sequence; }

  WF_INLINE void reduce_lines(shared_state& shared, const box& at) const {
    const place me(at);
    const value node = node_of_run(at, me).node;
    post_warp_total(shared, me, node);
    if (me.warp_in_line() != 0) return;
    value total = lanes_for_warps(me).from_last(node_of_warp(shared, me, node));
    if (spans_boxes(at))
      total = exchange_of(at, me).total_so_far(job.fold.op, total, shared.epoch.get());
    if (at.ends_sequence && me.run == 0 && at.has_line(me.line)) {
      finish_line(at, me.line,
                  start_of(at, me.line).then(job.fold.op, total, me.line_items != 0).folded);
    }
  }

  /// For a line's first warp.
  WF_INLINE end_prefixes<value> ends_of_box(const shared_state& shared, const box& at,
                                            const place& me, const value& total) const {
    const prefix<value> start = start_for_lanes(at, me);
    if (spans_boxes(at))
      return exchange_of(at, me).ends(job.fold.op, total, shared.epoch.get(), start);
    return {start, start.then(job.fold.op, total, me.line_items != 0).folded};
  }

  /// The prefixes at the ends of each lane's items. The last lane takes whole.after, which in the
  /// library's order is not whole.before plus the lanes' total.
  WF_INLINE end_prefixes<value> share_out(line_lanes members, const end_prefixes<value>& whole,
                                          const value& node, int valid) const {
    const value after = lane_prefixes(job.fold.op, members.rank, whole.before, node,
                                      counted(lesser(valid, members.width - 1)), members.width);
    const prefix<value> after_lane_below{lanes<>{0}.from_below(after, 1), false};
    return {detail::choose(members.rank == 0, whole.before, after_lane_below),
            detail::choose(members.is_last(), whole.after, after)};
  }

  WF_INLINE end_prefixes<value> ends_of_warp(shared_state& shared, const box& at, const place& me,
                                             const value& lane_node) const {
    post_warp_total(shared, me, lane_node);
    if (me.warp_in_line() == 0) {
      const line_lanes warps = lanes_for_warps(me);
      const value node = node_of_warp(shared, me, lane_node);
      const end_prefixes<value> whole = ends_of_box(shared, at, me, warps.from_last(node));
      if (warps.width == 1) return whole;
      const end_prefixes<value> each = share_out(warps, whole, node, me.valid_warps());
      if (me.run < warps.width) shared.ends[me.warp() + me.run] = each;
    }
    hw::sync_block();
    return shared.ends[me.warp()];
  }

  WF_INLINE void scan_lines(shared_state& shared, const box& at) const {
    const place me(at);
    if (me.warps() == 1 && hw::ballot(hw::all_lanes, at.has_line(me.line)) == 0) return;
    const auto [node, whole] = node_of_run(at, me);
    const end_prefixes<value> ends =
        share_out(me.own_lanes(), ends_of_warp(shared, at, me, node), node, me.runs_in_warp());

    const int items = me.items_in_run();
    const bool ends_line = at.ends_sequence && me.run == greater(me.line_items - 1, 0) / run_items;
    const bool has_total = has_totals() && ends_line && at.has_line(me.line);
    value last = detail::choose(items == 0, ends.before.folded, ends.after);
    const bool may_be_whole = items == run_items || !has_total || formula::keeps_result;
    const bool is_done =
        may_be_whole && run_of(at, me).try_scan(job.fold.op, whole, ends, items - 1, last);
    if (!is_done && items != 0) {
      last = run_of(at, me).scan_part(job.fold.op, items, ends);
    }
    if (has_total) finish_line(at, me.line, last);
  }

  /// The line's first warp leaves the warps' nodes and the list of earlier boxes for the others.
  WF_INLINE earlier_in_line<Form> earlier_than_run(shared_state& shared, const box& at,
                                                   const place& me, const value& lane_node) const {
    const int first_warp = me.warp() - me.warp_in_line();
    value* const list = totals_before_box<Form>(job.schedule, me.line);
    prefix<value> start = job.fold.init;
    post_warp_total(shared, me, lane_node);
    if (me.warp_in_line() == 0) {
      const line_lanes warps = lanes_for_warps(me);
      const value node = node_of_warp(shared, me, lane_node);
      start = start_for_lanes(at, me);
      if (spans_boxes(at)) {
        exchange_of(at, me).list_earlier(job.fold.op, warps.from_last(node), shared.epoch.get(),
                                         list);
      }
      hw::sync_warp();
      if (warps.width > 1 && me.run < warps.width) {
        shared.warp_total[first_warp + me.run] = node;
        shared.ends[first_warp + me.run].before = start;
      }
    }
    if (me.warps() > 1) {
      hw::sync_block();
      start = shared.ends[me.warp()].before;
    }
    return {{hw::lane_index(), lane_node, me.own_lanes().width},
            shared.warp_total + first_warp,
            me.warp_in_line(),
            list,
            hw::set_bits(at.number),
            {{job, at, me.line}, start}};
  }

  WF_INLINE void scan_float_sums(shared_state& shared, const box& at) const {
    const place me(at);
    if (me.warps() == 1 && hw::ballot(hw::all_lanes, at.has_line(me.line)) == 0) return;
    const auto earlier = earlier_than_run(shared, at, me, node_of_run(at, me).node);

    const int items = me.items_in_run();
    const bool ends_line = at.ends_sequence && me.run == greater(me.line_items - 1, 0) / run_items;
    const bool has_total = has_totals() && ends_line && at.has_line(me.line);
    const bool is_bare_start = earlier.start.start.is_empty && at.number == 0 && me.run == 0;
    value tree = empty_tree<math>(is_bare_start);
    if (items == run_items || (ignores_ends && items != 0 && !has_total)) {
      tree = run_of(at, me).scan_monotone(all_valid{}, is_bare_start, earlier);
    } else if (items != 0) {
      tree = run_of(at, me).scan_monotone_by_items(items, is_bare_start, earlier);
    }
    if (has_total) finish_line(at, me.line, after_earlier(earlier, tree));
  }
};

}  // namespace warpfold::detail
