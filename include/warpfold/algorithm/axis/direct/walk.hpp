// What one thread does with a part of its bundle: total it or scan it, a run at a time.
#pragma once

#include <warpfold/algorithm/axis/direct/bundle.hpp>
#include <warpfold/algorithm/axis/direct/schedule.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

/// A Math on all the lines of a bundle at once, so that they share the order's tests and loops.
template <class Form, int Lines, class Inputs = typename Form::inputs>
struct bundle_math;

template <class Form, int Lines, int... In>
struct bundle_math<Form, Lines, operand_list<In...>> {
  using value = array<typename Form::value, Lines>;
  static constexpr bool is_plain = false;
  static constexpr bool reads_values_of_lines =
      rank_in(Form::formula::declared.inputs(per::line)) > int{Form::formula::init >= 0};
  /// Whether it is harmless to work on the lines that a bundle lacks, and cheaper than a test.
  static constexpr bool is_blind =
      (order_is_hidden<typename Form::math> || is_monotone<typename Form::math>) &&
      Form::formula::lifts_any_bits && !reads_values_of_lines &&
      (is_number<typename Form::template type<In>> && ...);

  const typename Form::math& op;
  int lines;

  /// Calls `visit(line)` with a constant.
  template <class Visit>
  WF_INLINE void for_each_line(Visit visit) const {
    WF_UNROLL
    for (int line = 0; line < Lines; ++line) {
      if (is_blind || line == 0 || line < lines) visit(line);
    }
  }
  template <class Make>
  WF_INLINE value of_each_line(Make make) const {
    auto values = blank<value>();
    for_each_line([&](int line) { values[line] = make(line); });
    return values;
  }

  WF_INLINE value combine(const value& left, const value& right) const {
    return of_each_line([&](int line) { return op.combine(left[line], right[line]); });
  }
};

template <class Form, int Lines, int Run>
struct bundle_walk {
  using math = bundle_math<Form, Lines>;
  using values = typename math::value;
  /// The totals of the blocks of runs so far. They lie in local memory, which a sequence of one run
  /// never touches.
  using counter = uninitialized<array<values, counter_levels>>;

  const typename Form::formula& formula;
  math op;
  bundle<Form>& own;
  values* blocks;

  /// Goes through `items` positions from `first` on, which follow the `runs` that the counter has.
  /// Returns the tree of them all or, if it `scans`, the scan's total. The first `delay` turns do
  /// nothing.
  WF_INLINE values go(int first, int items, uint32_t runs, [[maybe_unused]] bool scans,
                      [[maybe_unused]] const prefix<values>& start, int delay = 0) const {
    values totals = start.folded;
    own.next_jump = 0;
    WF_NO_UNROLL
    for (int done = -delay * Run; done < items; done += Run) {
      if (done < 0) continue;
      const int valid = lesser(items - done, Run);
      own.reach(first + done);
      run loaded(own, first + done, valid);
      loaded.load(typename Form::inputs{});
      if constexpr (is_scan) {
        if (scans) {
          if constexpr (is_monotone<typename Form::math>) {
            totals = scan_sums(loaded, valid, runs++, items - done <= Run, start);
          } else {
            totals = scan(loaded, valid, runs++, start);
          }
          loaded.store(typename Form::item_outputs{});
          continue;
        }
      }
      // The total of an even run waits in registers, which halves the counter's traffic.
      const values of_run = total(loaded, valid);
      const bool is_odd = runs % 2 != 0;
      const bool is_last = items - done <= Run;
      totals = combine_if(is_odd, op, totals, of_run, of_run);
      if (is_odd || is_last) totals = count_in(runs / 2, is_last, totals, 1);
      ++runs;
    }
    return totals;
  }

 private:
  static constexpr bool is_scan = Form::kind != line_kind::reduce;
  static constexpr bool is_inclusive = Form::kind == line_kind::inclusive;
  using run = bundle_run<Form, Run, Lines, operands_in<Form::sizes.inputs | Form::sizes.outputs>>;

  /// Of a block on that level, which follows that many like it.
  WF_INLINE values count_in(uint32_t before, bool is_last, const values& total,
                            int level = 0) const {
    levels_in_memory<values> levels{blocks + level};
    return merge_step(op, levels, before, is_last, total);
  }

  WF_INLINE values lift(run& loaded, int i) const {
    return op.of_each_line([&](int line) { return formula.lift(loaded.at(line, i)); });
  }

  WF_INLINE values total(run& loaded, int valid) const {
    if constexpr (math::is_blind) {
      auto item = [&](int i) { return lift(loaded, i); };
      return tree_total<Run>(op, valid, item);
    } else {
      return op.of_each_line([&](int line) { return total_of_line(loaded, line, valid); });
    }
  }

  /// A reduction's whole runs have cheaper ways, or much of a wide value is known at compile time.
  WF_INLINE typename Form::value total_of_line(run& loaded, int line, int valid) const {
    auto item = [&](int i) { return formula.lift(loaded.at(line, i)); };
    if constexpr (!is_scan && tries_plain_product<typename Form::formula>) {
      auto stored = [&](int i) { return value_at<main_input>(loaded.at(line, i)); };
      if (valid == Run) return product_of_run<Run>(op.op, stored);
    } else if constexpr (!is_scan && Form::formula::takes_tree_of_items) {
      if (valid == Run) return total_of_lifted<Run>(op.op, all_valid{}, item);
    } else if constexpr (!is_scan && sizeof(typename Form::value) > 8) {
      if (valid == Run) return tree_total<Run>(op.op, all_valid{}, item);
    }
    return tree_total<Run>(op.op, valid, item);
  }

  WF_INLINE void write(run& loaded, int i, const values& folded) const {
    op.for_each_line([&](int line) {
      write_results<Form>(formula, loaded.at(line, i), folded[line], typename Form::item_outputs{});
    });
  }

  /// Returns the scan's total so far, as does `scan`.
  WF_INLINE values scan_sums(run& loaded, int valid, uint32_t runs_before, bool is_last,
                             const prefix<values>& start) const {
    using sum = typename Form::math;
    const auto all_lines = [&](const typename sum::value& x) {
      return op.of_each_line([&](int /*line*/) { return x; });
    };
    array<values, Run> trees;
    WF_UNROLL
    for (int i = 0; i < Run; ++i)
      trees[i] = i < valid ? lift(loaded, i) : all_lines(neutral<sum>());
    grow_trees(op, trees);

    array<values, Run + 1> edges;  // the results before each item, and after the last
    edges[0] = all_lines(empty_tree<sum>(runs_before == 0 && start.is_empty));
    WF_UNROLL
    for (int i = 0; i < Run; ++i) edges[i + 1] = trees[i];
    add_blocks(op, blocks, runs_before, edges);
    if (!start.is_empty) add_to_each(op, start.folded, edges);
    if (!is_last) count_in(runs_before, false, trees[Run - 1]);
    WF_UNROLL
    for (int i = 0; i < Run; ++i) {
      if (math::is_blind || i < valid) write(loaded, i, edges[i + int{is_inclusive}]);
    }
    return edges[Run];
  }

  WF_INLINE values scan(run& loaded, int valid, uint32_t runs_before,
                        const prefix<values>& start) const {
    const uint32_t merged = merged_levels(runs_before);
    // The block that this run completes follows the larger ones.
    const prefix<values> larger = fold_prefix(op, start, blocks, runs_before ^ merged);
    const prefix<values> before = fold_prefix(op, larger, blocks, merged);
    const auto after = [&](const values& tree) {
      return larger.then(op, count_in(runs_before, false, tree)).folded;
    };
    if constexpr (tries_one_scale<typename Form::formula> && Lines == 1) {
      using value = typename Form::value;
      using result = typename Form::template type<main_output>;
      return {{scan_few_at_one_scale<Run, is_inclusive, result>(
          op.op, valid, valid, own.set.has_any(typename Form::line_outputs{}),
          prefix<value>{before.folded[0], before.is_empty},
          [&](int i) { return value_at<main_input>(loaded.at(0, i)); },
          [&](int i, const result& x) { loaded.at(0, i).template put<main_output>(x); },
          [&](const value& tree) { return after({{tree}})[0]; })}};
    } else if constexpr (Form::formula::has_scan_run && Lines == 1 && sizeof(values) <= 16) {
      // Wider values would spill from the registers.
      using value = typename Form::value;
      return {{formula.template scan_run<Run>(
          valid, prefix<value>{before.folded[0], before.is_empty},
          [&](int i) { return loaded.at(0, i); },
          [&](int i, const value& folded) { write(loaded, i, {{folded}}); },
          [&](const value& tree) { return after({{tree}})[0]; })}};
    } else {
      auto item = [&](int i) { return lift(loaded, i); };
      const auto put = [&](int i, const values& folded) { write(loaded, i, folded); };
      return scan_from<Run, is_inclusive>(op, valid, before, item, put, after);
    }
  }
};

}  // namespace warpfold::detail
