// The kernels of a scan's backward call. A thread has a run in registers, and a block whole groups.
#pragma once

#include <warpfold/algorithm/axis/backward/run_trees.hpp>
#include <warpfold/algorithm/axis/backward/staged_runs.hpp>

namespace warpfold::detail {

template <class Formula>
struct two_way_job {
  two_way_schedule schedule;
  Formula formula;
};

/// Each pass has its own kernel, since the lighter ones need more threads to keep memory busy.
template <class Form, bool HasMarks, bool IsJoined, two_way_pass Pass>
struct two_way_kernel {
  using math = no_math;
  using formula = typename Form::formula;
  using acc = typename formula::accumulator;
  static constexpr bool is_short = Pass == two_way_pass::short_lines;
  static constexpr bool reads_gradients = Pass != two_way_pass::totals_there;
  static constexpr int max_threads = two_way_threads;
  static constexpr int resident_floats = is_short || !reads_gradients  ? 5
                                         : Pass == two_way_pass::walks ? 3
                                                                       : formula::resident_blocks;
  static constexpr int resident_blocks = is_complex<acc>    ? 1
                                         : sizeof(acc) == 4 ? resident_floats
                                                            : (resident_floats + 1) / 2;

  two_way_job<formula> job;

  WF_INLINE void operator()() const {
    if constexpr (Pass == two_way_pass::walks) {
      walk_line();
    } else {
      take_run();
    }
  }

 private:
  /// The slots keep what reaches each run. No total is needed of the run at which a way ends.
  WF_INLINE void walk_line() const {
    const two_way_schedule& schedule = job.schedule;
    const uint32_t own = block_number() * two_way_threads + hw::thread_index().x;
    if (own >= schedule.numbering.count) return;
    const int64_t length = schedule.lines.length;
    const sequence_slots<there, false> slots(schedule.there, own, {0, 0, length});
    const auto origins = schedule.origins_of(own);
    const int last = int(length - 1) / run_items;
    own_run run;
    typename run_counter<there>::memory blocks_there;
    run_counter<there> before(blocks_there, 0);
    WF_NO_UNROLL
    for (int number = 0; number < last; ++number) {
      const int64_t first = number * int64_t{run_items};
      load<false>(run, origins, {first, first + run_items});
      before.add(run.total_there(job.formula));
      slots.set_total(number, before.reaching);
    }
    typename run_counter<back>::memory blocks_back;
    run_counter<back> behind(blocks_back, (2U << hw::highest_bit(last)) - 1 - last);
    WF_NO_UNROLL
    for (int number = last; number >= 0; --number) {
      const position_range positions{number * int64_t{run_items}, length};
      const auto reaching = slots.reaching(number);
      load<true>(run, origins, positions);
      run.start_from(job.formula, reaching);
      const auto reaches_back = behind.reaching;
      if (number != 0) behind.add(run.total_back(job.formula));
      run.finish(job.formula, reaches_back);
      store(run, origins[formula::out], positions);
    }
  }

  WF_INLINE void take_run() const {
    const two_way_schedule& schedule = job.schedule;
    const auto own =
        team_place::of_thread(is_short ? 0 : schedule.run_bits, schedule.has_runs_abreast);
    const line_group group = schedule.group_numbered(own.number(block_number()));
    position_range positions = schedule.positions_from(group);
    positions.first += own.place * two_way_run_items;
    const sequence_slots<there, false> slots_there(schedule.there, group.line, group.segment);
    const sequence_slots<back, true> slots_back(schedule.back, group.line, group.segment);
    auto reaching = there::identity();
    auto behind = back::identity();
    const bool reads_slots = !is_short && reads_gradients && schedule.numbering.windows != 0;
    const bool reads_both = reads_slots && Pass == two_way_pass::gradients;
    if (reads_slots && own.place == 0) reaching = slots_there.reaching(group.number);
    if (reads_both && own.reversed().place == 0) behind = slots_back.reaching(group.number);

    const auto origins = schedule.origins_of(group.line);
    own_run run;
    load<reads_gradients>(run, origins, positions);
    // A block whose sequences are single runs needs no trees, and has no totals to pass on.
    const bool has_trees =
        !is_short && hw::any_in_block(group.segment.end - group.segment.begin > two_way_run_items);
    const run_trees<there> trees_there(own);
    const run_trees<back> trees_back(own.reversed());

    if constexpr (Pass == two_way_pass::totals_there) {
      if (!has_trees) return;
      const auto total = trees_there.total(run.total_there(job.formula));
      if (own.place == 0) slots_there.set_total(group.number, total);
    } else if constexpr (Pass == two_way_pass::totals_back) {
      if (!has_trees) return;
      if (formula::back_depends_on_start)
        reaching = trees_there.reaching(run.total_there(job.formula), reaching);
      run.start_from(job.formula, reaching);
      const auto total = trees_back.total(run.total_back(job.formula));
      if (own.place == 0) slots_back.set_total(group.number, total);
    } else {
      if (has_trees) reaching = trees_there.reaching(run.total_there(job.formula), reaching);
      run.start_from(job.formula, reaching);
      if (has_trees) behind = trees_back.reaching(run.total_back(job.formula), behind);
      run.finish(job.formula, behind);
      store(run, origins[formula::out], positions);
    }
  }

  static constexpr int run_items = is_short ? two_way_run_items / 2 : two_way_run_items;
  using own_run = two_way_run<formula, HasMarks, run_items>;
  using there = typename own_run::there;
  using back = typename own_run::back;
  using item = typename Form::item;
  using gradient = typename Form::gradient;
  using out = typename Form::out;
  template <class T>
  using stored_run = array<hw::storage_of<T>, run_items>;

  static constexpr int warp_bytes =
      hw::warp_size *
      staged_run_bytes(greater(sizeof(item), greater(sizeof(out), sizeof(gradient))));
  static constexpr bool may_stage =
      Pass < two_way_pass::short_lines && !IsJoined && warp_bytes != 0;

  /// Each pass starts where the last one ended, which is still in L2.
  static WF_INLINE uint32_t block_number() {
    const uint32_t block = hw::block_index().x;
    return Pass == two_way_pass::totals_back ? hw::grid_extent().x - 1 - block : block;
  }

  WF_INLINE run_span span_of(int k, uintptr_t origin, const position_range& positions) const {
    const int64_t step = job.schedule.lines.arrays[k].along;
    const auto to_end = int(clamped<int64_t>(positions.size(), -warp_run_items, warp_run_items));
    return {origin + uintptr_t(positions.first * step), step, clamped(to_end, 0, +run_items),
            to_end,
            job.schedule.has_runs_abreast && job.schedule.run_bits >= log2_of(hw::warp_size)};
  }

  /// Calls `visit(i, address)` for each item of a run that starts at that position.
  template <class Visit>
  WF_INLINE void for_each_item([[maybe_unused]] int k, run_span span,
                               [[maybe_unused]] int64_t position, const Visit& visit) const {
    WF_UNROLL
    for (int i = 0; i < run_items; ++i, span.first += uintptr_t(span.step)) {
      if (i >= span.count) continue;
      visit(i, span.first +
                   uintptr_t(IsJoined ? job.schedule.lines.joined.jumped(k, position + i) : 0));
    }
  }

  template <class T>
  static WF_INLINE void widen(array<acc, run_items>& to, const stored_run<T>& stored) {
    WF_UNROLL
    for (int i = 0; i < run_items; ++i)
      to[i] = detail::convert<acc>(detail::bit_cast<T>(stored[i]));
  }

  template <class T, bool InChunks>
  using staged = staged_runs<T, InChunks, warp_bytes>;

  WF_INLINE bool is_staged(int k) const { return is_in(job.schedule.staged, k); }

  /// Returns whether the runs allow that.
  template <bool WithGradients>
  WF_INLINE bool load_chunks([[maybe_unused]] own_run& run, [[maybe_unused]] const run_span& items,
                             [[maybe_unused]] const run_span& gradients) const {
    if constexpr (may_stage) {
      if (!is_staged(formula::x)) return false;
      if (!holds_for_all(items.is_in_chunks(sizeof(item)) &&
                         (!WithGradients || gradients.is_in_chunks(sizeof(gradient)))))
        return false;
      const auto of_items = staged<item, true>::load(items);
      typename staged<gradient, true>::units of_gradients{};
      if (WithGradients) of_gradients = staged<gradient, true>::load(gradients);
      widen<item>(run.items, staged<item, true>::own_run(of_items));
      if (WithGradients)
        widen<gradient>(run.gradients, staged<gradient, true>::own_run(of_gradients));
    }
    return may_stage;
  }

  /// It does not wait for them, and `own_items` follows.
  template <class T>
  WF_INLINE stored_run<T> load_items(int k, const run_span& span, int64_t position) const {
    if constexpr (may_stage) {
      if (is_staged(k)) return staged<T, false>::load(span);
    }
    stored_run<T> stored{};
    for_each_item(k, span, position, [&](int i, uintptr_t address) {
      stored[i] = load_item<T, hw::storage_of<T>>(hw::kept_apart(address));
    });
    return stored;
  }

  template <class T>
  WF_INLINE void own_items(array<acc, run_items>& to, [[maybe_unused]] int k,
                           const stored_run<T>& loaded) const {
    if constexpr (may_stage) {
      if (is_staged(k)) {
        widen<T>(to, staged<T, false>::own_run(loaded));
        return;
      }
    }
    widen<T>(to, loaded);
  }

  static WF_INLINE bool holds_for_all(bool vote) { return hw::ballot(hw::all_lanes, !vote) == 0; }

  template <bool WithGradients>
  WF_INLINE void load(own_run& run, const array<uintptr_t, formula::summary>& origins,
                      const position_range& positions) const {
    const two_way_schedule& schedule = job.schedule;
    const position_range of_results{positions.first + int{schedule.is_exclusive}, positions.last};
    const run_span items = span_of(formula::x, origins[formula::x], positions);
    const run_span gradients = span_of(formula::gradient, origins[formula::gradient], of_results);
    run.gradients = blank<array<acc, run_items>>();
    if (!load_chunks<WithGradients>(run, items, gradients)) {
      const auto of_items = load_items<item>(formula::x, items, positions.first);
      stored_run<gradient> of_gradients{};
      if (WithGradients)
        of_gradients = load_items<gradient>(formula::gradient, gradients, of_results.first);
      own_items<item>(run.items, formula::x, of_items);
      if (WithGradients) own_items<gradient>(run.gradients, formula::gradient, of_gradients);
    }
    if (items.count < run_items) {
      WF_UNROLL
      for (int i = 0; i < run_items; ++i) {
        if (i >= items.count) run.items[i] = formula::padding();
      }
    }
    run.count = is_short ? items.count : run_items;
    run.heads = 0;
    if (HasMarks && items.count != 0) {
      run.set_heads(schedule.heads_from(positions.first), schedule.is_exclusive);
    }
  }

  WF_INLINE void store(const own_run& run, uintptr_t origin,
                       const position_range& positions) const {
    stored_run<out> stored;
    WF_UNROLL
    for (int i = 0; i < run_items; ++i) {
      stored[i] = detail::bit_cast<hw::storage_of<out>>(detail::convert<out>(run.gradients[i]));
    }
    const run_span span = span_of(formula::out, origin, positions);
    if constexpr (may_stage) {
      if (is_staged(formula::out)) {
        holds_for_all(span.is_in_chunks(sizeof(out))) ? staged<out, true>::store(span, stored)
                                                      : staged<out, false>::store(span, stored);
        return;
      }
    }
    for_each_item(formula::out, span, positions.first,
                  [&](int i, uintptr_t address) { detail::store_item<out>(address, stored[i]); });
  }
};

template <class Formula, bool HasMarks>
struct two_way_level_kernel {
  using math = no_math;
  static constexpr int max_threads = two_way_threads;
  static constexpr int resident_blocks = 1;

  level_job job;
  bool is_back;

  WF_INLINE void operator()() const {
    is_back ? take<typename Formula::back, true>() : take<typename Formula::there, false>();
  }

 private:
  template <class Math, bool IsBack>
  WF_INLINE void take() const {
    using way = way_math<Math, HasMarks>;
    const auto own = team_place::of_thread(job.team_bits, false);
    job.take<way, IsBack>(own.number(hw::block_index().x), own.place, run_trees<way>(own));
  }
};

}  // namespace warpfold::detail
