// The two kernels of a reduction over axes that have another order in memory. The first totals
// short parts of each line, in the order of memory, and the second folds those totals.
#pragma once

#include <warpfold/algorithm/axis/direct/walk.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>

namespace warpfold::detail {

template <class Form>
struct row_parts_kernel {
  using math = typename Form::math;
  static constexpr int max_threads = 2 * direct_warps * hw::warp_size;
  static constexpr int resident_blocks = 3;

  row_parts_job<typename Form::formula> job;

  WF_INLINE void operator()() const {
    using value = typename Form::value;
    constexpr int run_items = direct_sizes(Form::sizes, thread_work::single_part).run_items;
    const row_parts_schedule& schedule = job.schedule;
    uint32_t rest = hw::block_index().x * hw::block_extent().x + hw::thread_index().x;
    if (rest >= schedule.threads) return;
    if (schedule.ahead.share_bytes != 0) schedule.ahead.ask(0, rest);
    const uint32_t close_row = schedule.close_rows.split(rest);
    const uint32_t in_row = schedule.parts_in_row.split(rest);
    const auto row = int(schedule.far_rows.split(rest) * schedule.close_rows.by + close_row);
    const int part_items = 1 << schedule.part_bits;
    const int part =
        ((row * schedule.row_items + part_items - 1) >> schedule.part_bits) + int(in_row);
    const int first = part * part_items;
    const int into_row = first - row * schedule.row_items;
    if (into_row >= schedule.row_items) return;
    const uintptr_t total =
        schedule.totals + (size_t{rest} * schedule.parts + part) * sizeof(value);

    bundle<Form> own{schedule.lines, schedule.across, 0, 0, 1, 0, int(schedule.lines.length)};
    const uint32_t line = schedule.across[0].split(rest);
    own.enter(line, rest);
    using walk = bundle_walk<Form, 1, run_items>;
    typename walk::counter counter;
    const walk along{job.fold.formula, {job.fold.op, 1}, own, counter.object.at};
    // Lanes whose parts start later in their rows hold back, so that all read the same sectors.
    const int delay = (into_row & (part_items - 1)) / run_items;
    const int items = lesser(own.last - first, part_items);
    detail::store_item<value>(
        total, along.go(first, items, 0, false, blank<prefix<typename walk::values>>(), delay)[0]);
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
