// The two kernels of a reduction over axes that have another order in memory. The first totals
// short parts of each line, in the order of memory, and the second folds those totals.
#pragma once

#include <warpfold/algorithm/axis/direct/lane_run.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>

namespace warpfold::detail {

template <class Form>
struct row_parts_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = 2 * direct_warps * hw::warp_size;
  static constexpr int resident_blocks = 3;

  row_parts_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    const row_parts_schedule& schedule = job.schedule;
    uint32_t rest = hw::block_index().x * hw::block_extent().x + hw::thread_index().x;
    if (rest >= schedule.threads) return;
    if (schedule.ahead.share_bytes != 0) schedule.ahead.ask(0, rest);
    const uint32_t close_row = schedule.close_rows.split(rest);
    const uint32_t beside = schedule.abreast.split(rest);
    const uint32_t in_row = schedule.parts_in_row.split(rest);
    const auto row = int(schedule.far_rows.split(rest) * schedule.close_rows.by + close_row);
    const int part_items = 1 << schedule.part_bits;
    const int part =
        ((row * schedule.row_items + part_items - 1) >> schedule.part_bits) + int(in_row);
    const int first = part * part_items;
    const int into_row = first - row * schedule.row_items;
    if (into_row >= schedule.row_items) return;
    rest = rest * schedule.abreast.by + beside;
    const uintptr_t total =
        schedule.totals + (size_t{rest} * schedule.parts + part) * sizeof(value);

    bundle<Form> own{schedule.lines, schedule.across, 0, 0, 1, 0, int(schedule.lines.length)};
    const uint32_t line = schedule.across[0].split(rest);
    own.enter(line, rest);
    // Lanes whose parts start later in their rows hold back, so that all read the same sectors.
    const int delay = into_row & (part_items - 1);
    const int items = lesser(own.last - first, part_items);
    detail::store_item<value>(total, total_of_part(own, first, items, delay)[0]);
  }

 private:
  using value = typename Form::value;
  using values = array<value, 1>;
  static constexpr int item_bytes = Form::sizes.item_bytes[main_input];
  static constexpr int run_items = item_bytes <= 2 ? 32 : 16;

  /// `delay` counts positions.
  WF_INLINE values total_of_part(bundle<Form>& own, int first, int items, int delay) const {
    constexpr int walked_items = direct_sizes(Form::sizes, thread_work::single_part).run_items;
    using walk = bundle_walk<Form, 1, walked_items>;
    typename walk::counter counter;
    const walk along{job.fold.formula, {job.fold.op, 1}, own, counter.object.at};
    if constexpr (reduces_in_lanes(Form::formula::declared, Form::sizes)) {
      const int64_t step = own.set.arrays[main_input].along;
      if (items == 1 << job.schedule.part_bits && own.set.joined.periods[0] >= run_items &&
          step == uint32_t(step)) {
        levels_in_memory<values> levels{counter.object.at};
        auto total = blank<values>();
        WF_NO_UNROLL
        for (int run = -delay / run_items; run < items / run_items; ++run) {
          if (run < 0) continue;
          total = merge_step(
              twins_math<Form, 1>{along.op}, levels, uint32_t(run), false,
              load_run(own, first + run * run_items).totals(job.fold.formula, along.op, own));
        }
        return total;
      }
    }
    return along.go(first, items, 0, false, blank<prefix<values>>(), delay / walked_items);
  }

  /// A whole run with at most one jump. Neighbouring lanes' runs may start at any places in their
  /// rows. So each takes its items in a rotated order, in which a load touches few cache lines.
  WF_INLINE auto load_run(const bundle<Form>& own, int first) const {
    using bits = unsigned_like<typename Form::template type<main_input>>;
    using word = stl::conditional_t<item_bytes == 8, uint64_t, uint32_t>;
    const joined_axes& joined = own.set.joined;
    const auto step = uint32_t(own.set.arrays[main_input].along);
    const auto steps = [step](int count) { return uintptr_t{uint32_t(count)} * step; };
    const uintptr_t start = own.origins[main_input] + steps(first);
    const int unjumped = joined.until_jump(first);
    const bool jumps = unjumped < run_items;
    const int rotation = jumps ? 0 : (int(joined.periods[0]) - unjumped) % run_items;

    // The words before `split` count their steps from `low`, and the others from `high`.
    const int split = jumps ? unjumped : rotation;
    uintptr_t high = start + uintptr_t(joined.jumped(main_input, first)) - steps(rotation);
    const uintptr_t low = high + steps(jumps ? 0 : run_items);
    if (jumps) high = start + uintptr_t(joined.jumped(main_input, first + unjumped));
    array<word, run_items> words;
    WF_UNROLL
    for (int i = 0; i < run_items; ++i)
      words[i] = load_item<bits>((i < split ? low : high) + steps(i));

    WF_UNROLL
    for (int bit = 0; bit < log2_of(run_items); ++bit) {
      if (joined.periods[0] % (2 << bit) == 0) continue;
      const array<word, run_items> before = words;
      WF_UNROLL
      for (int i = 0; i < run_items; ++i) {
        words[i] =
            is_in(unsigned(rotation), bit) ? before[(i + (1 << bit)) % run_items] : before[i];
      }
    }
    using run = lane_run<Form, 1, sizeof(word), run_items>;
    return run{detail::bit_cast<decltype(run::words)>(words), first};
  }
};

/// The totals take the place of the main input, and the other inputs per item are not read.
WF_HOST_DEVICE constexpr declaration with_totals_as_input(declaration declared) {
  for (int k = main_output; k < max_operands; ++k) {
    if (!declared.arrays[k].is_written) declared.arrays[k].scope = per::line;
  }
  declared.arrays[main_input].shift = 0;
  return declared;
}

template <class Inner>
struct part_totals_formula : Inner {
  static constexpr declaration declared = with_totals_as_input(Inner::declared);
  using shortcut = none;
  static constexpr int run_value_bytes = 64;
  static constexpr bool takes_tree_of_items = false;  // totals are not items

  int64_t line_items;

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return value_at<main_input>(at);
  }
  template <int K, class T, class At>
  WF_INLINE T result(const At& at, const typename Inner::math::value& folded) const {
    return Inner::template result<K, T>(whole_line<At>{at, line_items}, folded);
  }

 private:
  template <class At>
  struct whole_line : At {
    int64_t items;

    WF_INLINE int64_t length() const { return items; }
  };
};

template <class Form>
struct part_totals_form;
template <class Formula, class Item, class... Others>
struct part_totals_form<joined_form<line_form<Formula, line_kind::reduce, Item, Others...>>> {
  using type = line_form<part_totals_formula<Formula>, line_kind::reduce,
                         typename Formula::math::value, Others...>;
};

template <class Form>
using part_totals_kernel = line_kernel<typename part_totals_form<Form>::type>;

}  // namespace warpfold::detail
