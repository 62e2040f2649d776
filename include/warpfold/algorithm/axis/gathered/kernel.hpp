// The kernel that reduces segments whose positions an order names. Rows are read where they lie.
#pragma once

#include <warpfold/algorithm/axis/gathered/run.hpp>
#include <warpfold/algorithm/axis/gathered/schedule.hpp>
#include <warpfold/order/counter.hpp>

namespace warpfold::detail {

template <class Form, row_access Access>
struct gathered_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = 2 * gathered_threads;
  static constexpr int resident_blocks =
      sizeof(typename Form::value) <= 4 ? 4 : (sizeof(typename Form::value) <= 8 ? 3 : 1);
  static constexpr bool starts_early = true;

  gathered_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const gathered_schedule& schedule = job.schedule;
    uint32_t number = hw::block_index().x * gathered_threads + hw::thread_index().x;
    if (number >= schedule.threads) return;
    if (schedule.finds_segments) {
      schedule.window_segments[number] = segment_with(((number + 1) << schedule.part_bits) - 1);
      return;
    }
    const uint32_t beside = schedule.abreast.split(number);
    const uint32_t turn = schedule.turns.split(number);
    const uint32_t column = number * schedule.abreast.by + beside;
    range next = schedule.is_last ? range_of(turn) : part_in(turn);
    if (!schedule.is_last && next.count == 0) return;

    bundle<Form> own{schedule.lines, schedule.across, 0, is_packed ? 1 : schedule.bundles.by};
    enter(own, beside, number);
    const auto segments = uint32_t(schedule.lines.offsets.segments);
    WF_NO_UNROLL
    for (uint32_t later = turn + 2 * schedule.turns.by; later < segments && schedule.is_last;
         later += schedule.turns.by) {
      prefetch(schedule.offsets, later);
    }
    WF_NO_UNROLL
    for (own.segment = turn; own.segment < segments || !schedule.is_last;) {
      const range mine = next;
      const uint32_t following = own.segment + schedule.turns.by;
      if (schedule.is_last && following < segments) next = range_of(following);
      own.first = int(mine.first);
      own.last = int(mine.first + mine.count);
      const values totals = fold(own, mine, column, next.first);
      if (!schedule.is_last) {
        return store_item<stored>(total_at(schedule.levels, turn, column), totals);
      }
      finish(own, totals);
      own.segment = following;
    }
  }

 private:
  using formula = typename Form::formula;
  static constexpr bool is_packed = Access != row_access::by_item;
  static constexpr int lines = gathered_sizes(Form::sizes, Access).bundle_lines;
  static constexpr int run_items = gathered_sizes(Form::sizes, Access).run_items;
  using values = array<typename Form::value, lines>;
  using stored = hw::storage_of<values>;
  using range = gathered_range;

  template <class Make>
  static WF_INLINE values of_each_line(const Make& make) {
    auto made = blank<values>();
    WF_UNROLL
    for (int line = 0; line < lines; ++line) made[line] = make(line);
    return made;
  }

  struct math_of_lines {
    using value = values;
    static constexpr bool is_plain = false;

    const math& op;

    WF_INLINE values combine(const values& left, const values& right) const {
      return of_each_line([&](int line) { return op.combine(left[line], right[line]); });
    }
  };

  WF_INLINE void enter(bundle<Form>& own, uint32_t beside, uint32_t rest) const {
    const gathered_schedule& schedule = job.schedule;
    const uint32_t number = beside + schedule.across[0].split(rest);
    const uint32_t lines_left = uint32_t(schedule.lines.extents[0]) - number + own.apart - 1;
    own.lines = is_packed ? lines : int(schedule.bundles.quotient(lines_left));
    own.enter(is_packed ? number * lines : number, rest);
    WF_UNROLL
    for (int k = 0; k < formula::declared.count(); ++k) {
      if (!is_in(Form::sizes.inputs, k)) own.origins[k] = own.address_of(k, 0);
    }
  }

  static WF_INLINE void prefetch(const gather_order& order, uint32_t position) {
    hw::prefetch_to_l1(static_cast<const uint8_t*>(order.places.at) +
                       uint64_t{position} * uint32_t(order.places.bytes));
  }

  WF_INLINE range range_of(uint32_t segment) const {
    const uint32_t begin = job.schedule.offsets[segment];
    return {begin, greater(begin, job.schedule.offsets[segment + 1]) - begin};
  }

  WF_INLINE range segment_with(uint32_t position) const {
    return range_of(segment_at(position, uint32_t(job.schedule.lines.offsets.segments),
                               [&](uint32_t at) { return job.schedule.offsets[at]; }));
  }

  /// The whole part that starts in the window, or no items. Such a part has the window's last
  /// position.
  WF_INLINE range part_in(uint32_t window) const {
    const int bits = job.schedule.bits_of(job.schedule.levels);
    const uint32_t position = ((window + 1) << bits) - 1;
    const range segment = job.schedule.window_segments[position >> job.schedule.part_bits];
    const uint32_t earlier_parts = (position - segment.first) >> bits;
    const bool is_whole = position >= segment.first && earlier_parts < segment.count >> bits;
    return {segment.first + (earlier_parts << bits), is_whole ? 1U << bits : 0};
  }

  WF_INLINE uintptr_t total_at(int level, uint32_t window, uint32_t column) const {
    const gathered_schedule& schedule = job.schedule;
    return schedule.totals[level] + (window * schedule.all_bundles + column) * sizeof(values);
  }

  /// The tree of `count` values, at least one. `total_of_run(first, valid)` is that of a run.
  template <int Run, class TotalOfRun>
  WF_INLINE values tree_of(int count, const TotalOfRun& total_of_run) const {
    uninitialized<array<values, max_gathered_part_bits + 1>> blocks;
    levels_in_memory<values> levels{blocks.object.at};
    WF_NO_UNROLL
    for (int step = 0;; ++step) {
      const int left = count - step * Run;
      const values tree = merge_step(math_of_lines{job.fold.op}, levels, step, left <= Run,
                                     total_of_run(step * Run, lesser(left, Run)));
      if (left <= Run) return tree;
    }
  }

  /// The tree of a range, from the right: the items after its last whole part, and then the parts
  /// of each level that no larger one covers.
  WF_INLINE values fold(const bundle<Form>& own, range all, uint32_t column,
                        uint32_t next_first) const {
    const gathered_schedule& schedule = job.schedule;
    const auto covered_by = [&](int level) {
      return level < schedule.levels ? all.count & ~0U << schedule.bits_of(level) : 0;
    };
    uint32_t left = covered_by(0);
    auto totals = blank<values>();
    if (left != all.count)
      totals = fold_items(own, {all.first + left, all.count - left}, next_first);
    WF_NO_UNROLL
    for (int level = 0; left != 0; ++level) {
      const uint32_t covered = covered_by(level + 1);
      const int bits = schedule.bits_of(level);
      const int parts = int((left - covered) >> bits);
      totals = fold_totals(total_at(level, (all.first + covered) >> bits, column), parts,
                           parts + int{left != all.count}, totals);
      left = covered;
    }
    return totals;
  }

  /// It prefetches the order of the next run, which may be that from `next_first` on.
  WF_INLINE values fold_items(const bundle<Form>& own, range items, uint32_t next_first) const {
    return tree_of<run_items>(int(items.count), [&](int first, int valid) {
      const uint32_t ahead = items.first + lesser<uint32_t>(first + 2 * run_items, items.count) - 1;
      prefetch(own.set.order, first + run_items < int(items.count) ? ahead : next_first);
      const gathered_run<Form, run_items, lines, is_packed> run(own, items.first + first, valid);
      auto lift = [&](int i) {
        return of_each_line([&](int line) { return job.fold.formula.lift(run.at(line, i)); });
      };
      return tree_total<run_items>(math_of_lines{job.fold.op}, valid, lift);
    });
  }

  /// The tree of `count` values: the totals of some `parts`, and then perhaps the `rest`.
  WF_INLINE values fold_totals(uintptr_t address, int parts, int count, const values& rest) const {
    constexpr int run = sizeof(typename Form::value) <= 8 ? 4 : 1;
    const uint64_t step = uint64_t{job.schedule.all_bundles} * sizeof(values);
    return tree_of<run>(count, [&](int first, int valid) {
      auto loaded = blank<array<values, run>>();
      WF_UNROLL
      for (int i = 0; i < run; ++i) {
        loaded[i] =
            first + i < parts ? load_item<stored, values>(address + (first + i) * step) : rest;
      }
      auto total = [&](int i) { return loaded[i]; };
      return tree_total<run>(math_of_lines{job.fold.op}, valid, total);
    });
  }

  WF_INLINE void finish(const bundle<Form>& own, values totals) const {
    prefix<values> start{of_each_line([&](int /*line*/) { return job.fold.init.folded; }),
                         job.fold.init.is_empty};
    if constexpr (formula::init >= 0) {
      if (job.schedule.lines.arrays[formula::init].is_given()) {
        start = {of_each_line([&](int line) {
                   const line_in_bundle<Form> at{own, lesser(line, own.lines - 1)};
                   return formula::lift_init(value_at<formula::init>(at));
                 }),
                 false};
      }
    }
    totals = start.then(math_of_lines{job.fold.op}, totals, own.first != own.last).folded;
    write(own, totals, typename Form::line_outputs{});
  }

  template <int... K>
  WF_INLINE void write(const bundle<Form>& own, const values& totals,
                       operand_list<K...> /*outputs*/) const {
    (write_output<K>(own, totals), ...);
  }

  template <int K>
  WF_INLINE void write_output(const bundle<Form>& own, const values& totals) const {
    using type = typename Form::template type<K>;
    const line_array& output = own.set.arrays[K];
    if (Form::template array<K>.is_optional && !output.is_given()) return;
    const uintptr_t address = own.origins[K] + own.segment * uintptr_t(output.along);
    auto results = blank<array<type, lines>>();
    WF_UNROLL
    for (int line = 0; line < lines; ++line) {
      if (line != 0 && line >= own.lines) break;
      results[line] =
          job.fold.formula.template result<K, type>(line_in_bundle<Form>{own, line}, totals[line]);
      if (!is_packed)
        store_item<type>(address + uintptr_t(line * own.line_bytes(K)), results[line]);
    }
    if (is_packed) store_item<hw::storage_of<decltype(results)>>(address, results);
  }
};

}  // namespace warpfold::detail
