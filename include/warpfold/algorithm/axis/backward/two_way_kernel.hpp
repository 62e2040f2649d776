// The kernels of a scan's backward call. A thread has a run in registers, and a block whole groups.
#pragma once

#include <warpfold/algorithm/axis/backward/two_way.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

template <class Formula>
struct two_way_job {
  two_way_schedule schedule;
  Formula formula;
};

/// A binary tree over the runs of each of a block's groups, in shared memory. Node h has the
/// children 2h and 2h + 1, and the groups' nodes are interleaved.
template <class Math>
class run_trees {
 public:
  using value = typename Math::value;

  WF_INLINE run_trees(int group_bits, int group, int run)
      : groups_(1 << group_bits),
        group_(group),
        leaf_(two_way_threads + (run << group_bits) + group) {}

  /// Returns the group's total.
  WF_INLINE value grow(const value& of_run) const {
    nodes()[leaf_] = of_run;
    hw::sync_block();
    WF_NO_UNROLL
    for (int parents = two_way_threads / 2; parents >= groups_; parents /= 2) {
      if (thread() < parents) {
        const int left = left_child(parents + thread());
        nodes()[parents + thread()] = Math{}.combine(nodes()[left], nodes()[left + groups_]);
      }
      hw::sync_block();
    }
    return nodes()[groups_ + group_];
  }

  /// Returns what reaches the thread's run. One thread of each group, which `leads`, has the start.
  WF_INLINE value share_out(bool leads, const value& start) const {
    hw::sync_block();
    if (leads) nodes()[groups_ + group_] = start;
    hw::sync_block();
    WF_NO_UNROLL
    for (int parents = groups_; parents < two_way_threads; parents *= 2) {
      if (thread() < parents) {
        const int left = left_child(parents + thread());
        const value reaching = nodes()[parents + thread()];
        nodes()[left + groups_] = Math{}.combine(reaching, nodes()[left]);
        nodes()[left] = reaching;
      }
      hw::sync_block();
    }
    const value own = nodes()[leaf_];
    hw::sync_block();  // before the other way's tree takes the memory
    return own;
  }

 private:
  static WF_INLINE value* nodes() { return reinterpret_cast<value*>(hw::dynamic_shared()); }
  static WF_INLINE int thread() { return int(hw::thread_index().x); }
  WF_INLINE int left_child(int node) const { return 2 * node - (node & (groups_ - 1)); }

  int groups_, group_, leaf_;
};

template <class Form, bool HasMarks, bool IsJoined>
struct two_way_kernel {
  using math = no_math;
  using formula = typename Form::formula;
  using own_run = two_way_run<formula, HasMarks>;
  static constexpr int max_threads = two_way_threads;
  static constexpr int resident_blocks = sizeof(own_run) <= 256   ? 3
                                         : sizeof(own_run) <= 560 ? 2
                                                                  : 1;

  two_way_job<formula> job;

  WF_INLINE void operator()() const {
    const two_way_schedule& schedule = job.schedule;
    const int runs = 1 << schedule.run_bits;
    const int group_bits = log2_of(two_way_threads) - schedule.run_bits;
    const auto thread = int(hw::thread_index().x);
    const int own_group =
        schedule.has_runs_abreast ? thread >> schedule.run_bits : thread & ((1 << group_bits) - 1);
    const int place = schedule.has_runs_abreast ? thread & (runs - 1) : thread >> group_bits;
    const line_group group =
        schedule.group_numbered((hw::block_index().x << group_bits) + own_group);
    position_range positions = schedule.positions_from(group);
    positions.first += place * two_way_run_items;

    // A block whose sequences are single runs needs no trees, and one with no items nothing at all.
    const bool is_final = schedule.pass == two_way_pass::gradients;
    const auto origins = schedule.origins_of(group.line);
    own_run run;
    load(run, origins, positions);
    const bool has_trees =
        hw::any_in_block(group.segment.end - group.segment.begin > two_way_run_items);
    if (!has_trees && !is_final) return;

    auto reaching = there::identity();
    if (has_trees) {
      const sequence_slots<there, false> slots(schedule.there, group.line, group.segment);
      const run_trees<there> trees(group_bits, own_group, place);
      const bool is_last_step = schedule.pass == two_way_pass::totals_there;
      if (place == 0 && !is_last_step) reaching = slots.reaching(group.number);
      const auto total = trees.grow(run.advance(job.formula, there::identity()));
      if (is_last_step) return place == 0 ? slots.set_total(group.number, total) : void();
      reaching = trees.share_out(place == 0, reaching);
    }
    run.advance(job.formula, reaching);

    auto behind = back::identity();
    if (has_trees) {
      const sequence_slots<back, true> slots(schedule.back, group.line, group.segment);
      const run_trees<back> trees(group_bits, own_group, runs - 1 - place);
      if (place == 0 && is_final) behind = slots.reaching(group.number);
      const auto total = trees.grow(run.template retreat<false>(back::identity()));
      if (!is_final) return place == 0 ? slots.set_total(group.number, total) : void();
      behind = trees.share_out(place == 0, behind);
    }
    run.template retreat<true>(behind);
    store(run, origins[formula::out], positions.first);
  }

 private:
  using acc = typename formula::accumulator;
  using there = typename own_run::there;
  using back = typename own_run::back;
  template <class T>
  using stored_run = array<hw::storage_of<T>, two_way_run_items>;

  WF_INLINE uintptr_t address_of(int k, uintptr_t origin, int64_t position) const {
    const line_set& lines = job.schedule.lines;
    int64_t bytes = position * lines.arrays[k].along;
    if constexpr (IsJoined) bytes += lines.joined.jumped(k, position);
    return origin + uintptr_t(bytes);
  }

  template <class T>
  WF_INLINE bool is_in_chunks(int k, uintptr_t origin, int64_t first, int count) const {
    const line_set& lines = job.schedule.lines;
    return count == two_way_run_items && lines.arrays[k].along == sizeof(T) &&
           address_of(k, origin, first) % hw::chunk_bytes == 0 &&
           (!IsJoined || lines.joined.count == 0 || lines.joined.until_jump(first) >= count);
  }

  template <class T>
  WF_INLINE stored_run<T> load_run(int k, uintptr_t origin, int64_t first, int count,
                                   const acc& padding) const {
    if (is_in_chunks<T>(k, origin, first, count)) {
      return load_item<hw::storage_of<stored_run<T>>, stored_run<T>>(address_of(k, origin, first));
    }
    stored_run<T> stored;
    WF_UNROLL
    for (int i = 0; i < two_way_run_items; ++i) {
      stored[i] = detail::bit_cast<hw::storage_of<T>>(narrowed<T>(padding));
      if (i < count) stored[i] = load_item<T, hw::storage_of<T>>(address_of(k, origin, first + i));
    }
    return stored;
  }

  /// The padding is real, and so fits any type.
  template <class T>
  static WF_INLINE T narrowed(const acc& padding) {
    return detail::convert<T>(detail::bit_cast<part_of<acc>>(padding));
  }

  WF_INLINE void load(own_run& run, const array<uintptr_t, formula::summary>& origins,
                      position_range positions) const {
    const two_way_schedule& schedule = job.schedule;
    const auto count_from = [&](int64_t first) {
      return int(clamped<int64_t>(positions.last - first, 0, two_way_run_items));
    };
    run.count = count_from(positions.first);
    const auto items = load_run<typename Form::item>(
        formula::x, origins[formula::x], positions.first, run.count, formula::padding());
    const int64_t first = positions.first + int{schedule.is_exclusive};
    const auto gradients = load_run<typename Form::gradient>(
        formula::gradient, origins[formula::gradient], first,
        schedule.pass == two_way_pass::totals_there ? 0 : count_from(first), blank<acc>());
    WF_UNROLL
    for (int i = 0; i < two_way_run_items; ++i) {
      run.items[i] = detail::convert<acc>(detail::bit_cast<typename Form::item>(items[i]));
      run.gradients[i] =
          detail::convert<acc>(detail::bit_cast<typename Form::gradient>(gradients[i]));
    }
    run.heads = 0;
    if (HasMarks && run.count != 0) {
      set_heads(run, schedule.heads_from(positions.first), schedule.is_exclusive);
    }
  }

  WF_INLINE void store(const own_run& run, uintptr_t origin, int64_t first) const {
    using out = typename Form::out;
    stored_run<out> stored;
    WF_UNROLL
    for (int i = 0; i < two_way_run_items; ++i) {
      stored[i] = detail::bit_cast<hw::storage_of<out>>(detail::convert<out>(run.gradients[i]));
    }
    if (is_in_chunks<out>(formula::out, origin, first, run.count)) {
      return detail::store_item<hw::storage_of<stored_run<out>>>(
          address_of(formula::out, origin, first), stored);
    }
    WF_UNROLL
    for (int i = 0; i < two_way_run_items; ++i) {
      if (i < run.count)
        detail::store_item<out>(address_of(formula::out, origin, first + i), stored[i]);
    }
  }
};

template <class Formula, bool HasMarks>
struct two_way_level_kernel {
  using math = no_math;
  static constexpr int max_threads = 128;
  static constexpr int resident_blocks = 1;

  level_job job;
  bool is_back;

  WF_INLINE void operator()() const {
    const uint32_t number = hw::block_index().x * max_threads + hw::thread_index().x;
    if (is_back) {
      job.take<way_math<typename Formula::back, HasMarks>, true>(number);
    } else {
      job.take<way_math<typename Formula::there, HasMarks>, false>(number);
    }
  }
};

}  // namespace warpfold::detail
