// The kernel that scans or reduces along an axis: one block a box, one pass over memory.
#pragma once

#include <warpfold/kernel/lines/exchange.hpp>
#include <warpfold/kernel/lines/run.hpp>
#include <warpfold/kernel/lines/transfer.hpp>

#ifndef WF_X_BLOCKS
#define WF_X_BLOCKS 5
#endif

namespace warpfold::detail {

template <class Form, line_kind Kind>
struct line_kernel {
  using math = typename Form::math;
  using value = typename Form::value;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks =
      lesser(resident_blocks_for(sizeof(value), math::is_plain), WF_X_BLOCKS);

  line_schedule schedule;
  prefix<value> init;  ///< of every sequence, unless there is an array of them
  math op;

  WF_INLINE void operator()() const {
    auto& shared = hw::static_shared<shared_state, void>();
    const bool leads = hw::thread_index().x == 0;
    const bool keeps_epoch = leads && schedule.board != nullptr;
    const uint32_t block =
        claim_block(schedule.board, schedule.levels.by_ticket != 0, shared.ticket);
    if (keeps_epoch) shared.epoch.start_reading(schedule.board);
    const box at(schedule, block);

    if (leads) {
      prefetch_share(schedule.prefetches[first_input], block);
      if (is_given<typename Form::gate>) prefetch_share(schedule.prefetches[second_input], block);
    }
    if (at.exists) {
      move_box<true, typename staged::input>(schedule, at);
      move_box<true, typename staged::gate>(schedule, at);
    }
    hw::wait_for_copies();
    hw::sync_block();

    const uint32_t arrivals = keeps_epoch ? count_in(schedule.board) : 0;
    if (at.exists) fold_box(shared, at);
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
  using whole_run = line_run<Form, Kind, run_items>;

  struct shared_state {
    // For lines that have several warps.
    value crew_total[max_tile_warps];
    prefix<value> edges[max_tile_warps / 2][2];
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
    if constexpr (is_scan) {
      turn_chunks_round<typename staged::output>(schedule);
      turn_chunks_round<typename staged::index>(schedule);
      hw::sync_block();
      move_box<false, typename staged::output>(schedule, at);
      move_box<false, typename staged::index>(schedule, at);
    }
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
        const line_run<Form, Kind, run_items / 2> run(schedule.lines, line << at.bits(along_axis),
                                                      0);
        const prefix<value> start = start_of(at, line);
        if (items == 0) {
          finish_line(at, line, start.folded);
        } else if constexpr (is_scan) {
          finish_line(at, line, run.scan_alone(op, items, start));
        } else {
          finish_line(at, line, start.then(op, run.total(op, items)).folded);
        }
      }
      hw::sync_block();
    }
  }

  WF_INLINE whole_run run_of(const box& at, const place& me) const {
    return {schedule.lines, me.thread * run_items, at.first() + me.run * run_items};
  }

  /// No prefix depends on a later item, so where garbage is harmless a scan needs no counts.
  static constexpr bool ignores_ends = is_scan && math::is_plain;

  /// The nodes of the lanes of a crew, and of the crews of a line, as from lane_nodes.
  struct line_nodes {
    value of_lane, of_crew, total;
    bool is_quick;  ///< whether quick_math gives this thread's run the same bits
  };

  WF_INLINE line_nodes nodes_of(shared_state& shared, const box& at, const place& me) const {
    const crew members = me.own_crew();
    if (schedule.board != nullptr && me.crew_index() == 0) exchange_of(at, me).prefetch();
    const int items = me.items_in_run();
    auto node = blank<value>();
    bool is_quick = items == run_items || (ignores_ends && items != 0);
    if (is_quick) {
      node = run_of(at, me).total(quick::of(op), all_valid{});
      is_quick = quick::is_right(node);
    }
    if constexpr (!ignores_ends || quick::can_be_wrong) {
      if (!is_quick && items != 0) node = run_of(at, me).total(op, items);
    }
    node = lane_nodes(op, members.rank, node, counted(me.runs_in_crew()), members.width);
    if (me.crews() == 1) return {node, node, members.from_last(node), is_quick};

    const int warp = me.thread / hw::warp_size;
    if (members.is_last()) shared.crew_total[warp] = node;
    hw::sync_block();
    const crew crews{members.rank & (me.crews() - 1), me.crews()};
    const value of_crew =
        lane_nodes(op, crews.rank, shared.crew_total[warp - me.crew_index() + crews.rank],
                   counted(me.crews_in_line()), crews.width);
    return {node, of_crew, crews.from_last(of_crew), is_quick};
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
    value total = nodes_of(shared, at, me).total;
    if (me.crew_index() != 0) return;
    if (spans_boxes(at)) total = exchange_of(at, me).total_so_far(op, total, shared.epoch.get());
    if (at.ends_sequence && me.run == 0 && at.has_line(me.line)) {
      finish_line(at, me.line, start_of(at, me.line).then(op, total, me.line_items != 0).folded);
    }
  }

  /// The prefix after the box for the last thread of a line, and before it for the others.
  WF_INLINE prefix<value> edge_of_box(shared_state& shared, const box& at, const place& me,
                                      const value& total) const {
    const crew members = me.own_crew();
    prefix<value> edge = init;
    if (me.crew_index() == 0) {
      edge = start_for_crew(at, me);
      edge = spans_boxes(at) ? exchange_of(at, me).edge(op, total, shared.epoch.get(), edge)
                             : edge.then(op, total, members.is_last() && me.line_items != 0);
    }
    if (me.crews() == 1) return edge;
    if (me.run == 0 || me.run == hw::warp_size - 1) shared.edges[me.line][me.run != 0] = edge;
    hw::sync_block();
    return shared.edges[me.line][me.run == me.threads - 1];
  }

  WF_INLINE void scan_lines(shared_state& shared, const box& at) const {
    const place me(at);
    if (me.crews() == 1 && hw::ballot(hw::all_lanes, at.has_line(me.line)) == 0) return;
    const crew members = me.own_crew();
    const int items = me.items_in_run();
    const line_nodes nodes = nodes_of(shared, at, me);
    // A line's only thread has no neighbour to learn from where its run starts.
    const prefix<value> own_start = me.threads == 1 ? start_of(at, me.line) : init;

    // The last lane's run ends where the next crew starts, and that prefix is not this crew's plus
    // its total.
    prefix<value> base = edge_of_box(shared, at, me, nodes.total);
    base = fold_lanes(op, base, nodes.of_crew,
                      items == 0 ? 0 : me.crew_index() + int{members.is_last()}, me.crews(), 0);
    const value after = fold_lanes(op, base, nodes.of_lane, items == 0 ? 0 : members.rank + 1,
                                   members.width, members.first_lane())
                            .folded;
    const prefix<value> after_lane_below{lanes<>{0}.from_below(after, 1), false};
    const prefix<value> before = detail::choose(members.rank != 0, after_lane_below,
                                                detail::choose(me.threads == 1, own_start, base));

    const bool ends_line = at.ends_sequence && me.run == greater(me.line_items - 1, 0) / run_items;
    const bool has_total = has(line_total) && ends_line && at.has_line(me.line);
    value last = detail::choose(items == 0, before.folded, after);
    if (nodes.is_quick && (items == run_items || !has_total)) {
      run_of(at, me).scan(quick::of(op), all_valid{}, before, after);
    } else if (items != 0) {
      last = run_of(at, me).scan(op, items, before, after);
    }
    if (has_total) finish_line(at, me.line, last);
  }
};

}  // namespace warpfold::detail
