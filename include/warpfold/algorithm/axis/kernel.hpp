// The kernel that scans or reduces along an axis: one block a box, one pass over memory.
#pragma once

#include <warpfold/algorithm/axis/exchange.hpp>
#include <warpfold/algorithm/axis/run.hpp>
#include <warpfold/algorithm/axis/transfer.hpp>

namespace warpfold::detail {

template <class Form, line_kind Kind>
struct line_kernel {
  using math = typename Form::math;
  using value = typename Form::value;
  static constexpr int max_threads = max_box_warps * hw::warp_size;
  // That is four blocks of eight warps. With a fifth, the loads of a patch would spill.
  static constexpr int resident_blocks = sizeof(value) <= 16 ? 3 : 1;

  line_schedule schedule;
  prefix<value> init;  ///< of every sequence, unless there is an array of them
  math op;

  WF_INLINE void operator()() const {
    auto& shared = hw::static_shared<shared_state, void>();
    const bool leads = hw::thread_index().x == 0;
    const bool keeps_epoch = leads && schedule.board.exists();
    const uint32_t block =
        claim_block(schedule.board, schedule.levels.by_ticket != 0, shared.ticket);
    if (keeps_epoch) shared.epoch.start_reading(schedule.board);
    const box at(schedule, block);

    if (leads) {
      at.prefetch(first_input);
      if (is_given<typename Form::gate>) at.prefetch(second_input);
    }
    if (at.exists) load_boxes<typename staged::input, typename staged::gate>(schedule, at);
    if (schedule.lines.segments.offsets != nullptr) {
      schedule.check.run(schedule.lines.offsets(), block);
    }
    hw::wait_for_copies();
    hw::sync_block();

    if (at.exists) fold_box(shared, at);

    const uint32_t arrivals = keeps_epoch ? count_in(schedule.board) : 0;
    if constexpr (is_scan) {
      hw::sync_block();
      if (at.exists) {
        move_box<false, typename staged::output>(schedule, at);
        move_box<false, typename staged::index>(schedule, at);
      }
    }
    if (keeps_epoch && arrivals + 1 == hw::grid_extent().x) {
      retire_epoch(schedule.board, shared.epoch.get());
    }
  }

 private:
  using staged = stages<Form, Kind>;
  static constexpr int run_items = staged::input::run_items;
  static constexpr bool is_scan = Kind != line_kind::reduce;
  using quick = quick_math<math>;
  using place = seat<run_items>;
  using own_run = line_run<Form, Kind, run_items>;

  struct shared_state {
    // For lines that have several warps.
    value crew_total[max_box_warps];
    edges_of<value> edges[max_box_warps];
    shared_epoch epoch;
    uint32_t ticket;
  };

  WF_INLINE void fold_box(shared_state& shared, const box& at) const {
    turn_chunks_round<typename staged::input>(schedule);
    turn_chunks_round<typename staged::gate>(schedule);
    if (at.side(along_axis) < run_items) {
      fold_short_lines(at);
    } else if constexpr (is_scan) {
      scan_lines(shared, at);
    } else {
      reduce_lines(shared, at);
    }
    turn_chunks_round<typename staged::output>(schedule);
    turn_chunks_round<typename staged::index>(schedule);
  }

  WF_INLINE bool has(int role) const { return schedule.lines.arrays[role].origin != 0; }

  WF_INLINE prefix<value> start_of([[maybe_unused]] const box& at,
                                   [[maybe_unused]] int line) const {
    if constexpr (is_given<typename Form::start>) {
      if (has(line_start) && at.has_line(line)) {
        const uintptr_t address = at.address_of_line(line_start, line);
        return {Form::lift_start(load_item<typename Form::start>(address)), false};
      }
    }
    return init;
  }

  /// The shuffle makes the read finish before the box publishes, so a total may overwrite its init.
  WF_INLINE prefix<value> start_for_crew(const box& at, const place& me) const {
    if (!has(line_start)) return init;
    return {me.own_crew().from_last(start_of(at, me.line).folded), false};
  }

  WF_INLINE void finish_line(const box& at, int line, const value& folded) const {
    if constexpr (is_scan) {
      if (has(line_total)) store_total<Form>(at.address_of_line(line_total, line), folded);
    } else {
      store_result<Form>(at.address_of_line(first_output, line),
                         at.address_of_line(second_output, line), folded);
    }
  }

  /// Lines that are shorter than a run go to one thread each.
  WF_INLINE void fold_short_lines([[maybe_unused]] const box& at) const {
    if constexpr (run_items > 1) {
      const int items = at.valid[along_axis];
      const int lines = at.side(inner_lines) * at.side(outer_lines);
      // A thread's lines are not those of its run, whose chunks it may have to turn round.
      hw::sync_block();
      WF_NO_UNROLL
      for (int line = int(hw::thread_index().x); line < lines; line += int(hw::block_extent().x)) {
        if (!at.has_line(line)) continue;
        const own_run run(schedule.lines, line << at.bits(along_axis), 0);
        const prefix<value> start = start_of(at, line);
        if (items == 0) {
          finish_line(at, line, start.folded);
        } else if constexpr (is_scan) {
          finish_line(at, line, run.scan_alone(op, items, start));
        } else {
          finish_line(at, line, start.then(op, run.total_alone(op, items)).folded);
        }
      }
      hw::sync_block();
    }
  }

  WF_INLINE own_run run_of(const box& at, const place& me) const {
    return {schedule.lines, me.thread * run_items, at.first() + me.run * run_items};
  }

  /// No prefix depends on a later item, so where garbage is harmless a scan needs no counts. An
  /// item that is not a number may have a conversion of the caller's.
  static constexpr bool ignores_ends =
      is_scan && math::is_plain && is_number<typename Form::input> &&
      (is_number<typename Form::gate> || !is_given<typename Form::gate>);

  struct run_node {
    value node;     ///< as from lane_nodes
    bool is_quick;  ///< whether quick_math gives this run the right bits
  };

  WF_INLINE run_node node_of_run(const box& at, const place& me) const {
    if (schedule.board.exists() && me.crew_index() == 0) exchange_of(at, me).prefetch();
    const int items = me.items_in_run();
    auto total = blank<value>();
    bool is_quick = items == run_items || (ignores_ends && items != 0);
    if (is_quick) {
      total = run_of(at, me).total(quick::of(op));
      is_quick = quick::is_right(total);
    }
    if constexpr (!ignores_ends || quick::can_be_wrong) {
      if (!is_quick && items != 0) total = run_of(at, me).total_by_items(op, items);
    }
    const crew members = me.own_crew();
    return {lane_nodes(op, members.rank, total, counted(me.runs_in_crew()), members.width),
            is_quick};
  }

  /// Where a line has several crews, the first lanes of its first crew stand for them.
  static WF_INLINE void post_crew_total(shared_state& shared, const place& me, const value& node) {
    if (me.crews() == 1) return;
    if (me.own_crew().is_last()) shared.crew_total[me.warp()] = node;
    hw::sync_block();
  }
  static WF_INLINE crew crews_of(const place& me) {
    return {me.run & (me.crews() - 1), me.crews()};
  }

  /// For a line's first crew.
  WF_INLINE value node_of_crew(const shared_state& shared, const place& me,
                               const value& node) const {
    if (me.crews() == 1) return me.own_crew().from_last(node);
    const crew crews = crews_of(me);
    return lane_nodes(op, crews.rank, shared.crew_total[me.warp() + crews.rank],
                      counted(me.crews_in_line()), crews.width);
  }

  static WF_INLINE auto counted([[maybe_unused]] int valid) {
    if constexpr (ignores_ends) {
      return all_valid{};
    } else {
      return valid;
    }
  }

  WF_INLINE line_exchange<math> exchange_of(const box& at, const place& me) const {
    return {schedule, at, me.line, me.own_crew()};
  }
  static WF_INLINE bool spans_boxes(const box& at) { return at.number != 0 || !at.ends_sequence; }

  WF_INLINE void reduce_lines(shared_state& shared, const box& at) const {
    const place me(at);
    const value node = node_of_run(at, me).node;
    post_crew_total(shared, me, node);
    if (me.crew_index() != 0) return;
    value total = crews_of(me).from_last(node_of_crew(shared, me, node));
    if (spans_boxes(at)) total = exchange_of(at, me).total_so_far(op, total, shared.epoch.get());
    if (at.ends_sequence && me.run == 0 && at.has_line(me.line)) {
      finish_line(at, me.line, start_of(at, me.line).then(op, total, me.line_items != 0).folded);
    }
  }

  /// For a line's first crew.
  WF_INLINE edges_of<value> edges_of_box(const shared_state& shared, const box& at, const place& me,
                                         const value& total) const {
    const prefix<value> start = start_for_crew(at, me);
    if (spans_boxes(at)) return exchange_of(at, me).edges(op, total, shared.epoch.get(), start);
    return {start, start.then(op, total, me.line_items != 0).folded};
  }

  /// The edges of each member of a crew. The last one's end is the crew's, and that prefix is not
  /// the one before the crew plus its total.
  WF_INLINE edges_of<value> share_out(crew members, const edges_of<value>& whole, const value& node,
                                      int valid) const {
    const value after = lane_prefixes(op, members.rank, whole.before, node,
                                      counted(lesser(valid, members.width - 1)), members.width);
    const prefix<value> after_lane_below{lanes<>{0}.from_below(after, 1), false};
    return {detail::choose(members.rank == 0, whole.before, after_lane_below),
            detail::choose(members.is_last(), whole.after, after)};
  }

  WF_INLINE edges_of<value> edges_of_crew(shared_state& shared, const box& at, const place& me,
                                          const value& lane_node) const {
    post_crew_total(shared, me, lane_node);
    if (me.crew_index() == 0) {
      const crew crews = crews_of(me);
      const value node = node_of_crew(shared, me, lane_node);
      const edges_of<value> whole = edges_of_box(shared, at, me, crews.from_last(node));
      if (crews.width == 1) return whole;
      const edges_of<value> each = share_out(crews, whole, node, me.crews_in_line());
      if (me.run < crews.width) shared.edges[me.warp() + me.run] = each;
    }
    hw::sync_block();
    return shared.edges[me.warp()];
  }

  WF_INLINE void scan_lines(shared_state& shared, const box& at) const {
    const place me(at);
    if (me.crews() == 1 && hw::ballot(hw::all_lanes, at.has_line(me.line)) == 0) return;
    const auto [node, is_quick] = node_of_run(at, me);
    const auto [before, after] =
        share_out(me.own_crew(), edges_of_crew(shared, at, me, node), node, me.runs_in_crew());

    const int items = me.items_in_run();
    const bool ends_line = at.ends_sequence && me.run == greater(me.line_items - 1, 0) / run_items;
    const bool has_total = has(line_total) && ends_line && at.has_line(me.line);
    value last = detail::choose(items == 0, before.folded, after);
    if (is_quick && (items == run_items || !has_total)) {
      run_of(at, me).scan(quick::of(op), before, after);
    } else if (items != 0) {
      last = run_of(at, me).scan_by_items(op, items, before, after);
    }
    if (has_total) finish_line(at, me.line, last);
  }
};

}  // namespace warpfold::detail
