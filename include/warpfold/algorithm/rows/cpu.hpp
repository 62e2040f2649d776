// A row formula on a team of threads, which share out rows, and columns for the outputs per column.
#pragma once

#include <warpfold/algorithm/rows/cpu_strips.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/runtime/cpu/team.hpp>

namespace warpfold::detail::on_cpu {

template <class Formula>
class row_runner {
 public:
  using acc = typename Formula::accumulator;

  row_runner(const row_problem& problem, const row_codecs<acc>& codecs)
      : problem_(problem), operands_(problem.operands), codecs_(codecs) {}

  status run(team& workers) const {
    if (operands_.length == 0) return {};
    const bool keeps = problem_.column_sums != 0;  // every row's statistics
    const int64_t busy = operands_.rows * operands_.length / (8 * task_items);
    const auto members = int(clamped<int64_t>(busy, 1, workers.threads()));
    if (members > 1 || keeps) {
      WF_DETAIL_TRY(workers.prepare(members, keeps ? size_t(operands_.rows) * sizeof(Formula) : 0));
    }
    auto* const kept = workers.scratch<Formula>();
    if constexpr (needs.column_results != 0) {
      // Before any result, which may overwrite an input.
      if (keeps) {
        for_each_strip(workers, members, [&](strip& at, int64_t row) {
          alignas(64) statistics of_lane{};
          measure(at, of_lane);
          for (int lane = 0; lane < at.rows(); ++lane) kept[row + lane] = of_lane.get(lane);
        });
        for_each(workers, members, (operands_.length - 1) / task_columns + 1, false,
                 [&](strip& at, int64_t i) { total_columns(at, i * task_columns, kept); });
      }
    }
    for_each_strip(workers, members, [&](strip& at, int64_t row) {
      alignas(64) statistics of_lane;
      for (int i = 0; i < covering(at.rows(), group_items); ++i) of_lane.groups[i].fill({});
      if (needs.column_results != 0 && keeps) {
        for (int lane = 0; lane < at.rows(); ++lane) of_lane.set(lane, kept[row + lane]);
      } else {
        measure(at, of_lane);
      }
      if constexpr (needs.writes_items) write_results(at, of_lane);
    });
    return {};
  }

 private:
  using strip = row_strip<acc>;
  using group_of_formulas = value_group<Formula, acc>;
  /// A lane for each row of a strip.
  struct statistics {
    group_of_formulas groups[max_strip_groups];

    Formula get(int row) const { return groups[row / group_items].get(row % group_items); }
    void set(int row, const Formula& formula) {
      groups[row / group_items].set(row % group_items, formula);
    }
  };
  static constexpr row_needs needs = needs_of<Formula>;
  static constexpr int64_t task_items = 1 << 14;
  static constexpr int task_columns = 2 * group_items;
  static constexpr int prefetched_groups = 8;  ///< at once

  template <class Work>
  void for_each(team& workers, int members, int64_t tasks, bool is_across, const Work& work) const {
    tile_queue queue(tasks);
    workers.share(members, queue, [&](int /*member*/) {
      strip at(problem_, codecs_, pacer(workers.watched_by()), is_across);
      for (int64_t task = 0; queue.claim(task);) work(at, task);
    });
  }

  /// The shortest rows go across, and those whose neighbours are nearer than their own items.
  template <class Work>
  void for_each_strip(team& workers, int members, const Work& work) const {
    const bool is_across = (operands_.length < group_items && operands_.rows > operands_.length) ||
                           (problem_.lies_across && operands_.extents[0] >= 8);
    const int rows = strip::most_rows(operands_.length, is_across);
    const int64_t task_rows = rows * greater<int64_t>(task_items / rows / operands_.length, 1);
    for_each(workers, members, (operands_.rows + task_rows - 1) / task_rows, is_across,
             [&](strip& at, int64_t task) {
               const int64_t last = lesser(operands_.rows, (task + 1) * task_rows);
               for (int64_t row = task * task_rows; row < last; row += rows) {
                 at.go_to_rows(row, int(lesser<int64_t>(last - row, rows)));
                 work(at, row);
               }
             });
  }

  bool has(int k) const { return k >= 0 && operands_.arrays[k].is_given(); }

  void load(strip& at, int64_t first, bool with_weights) const {
    if (at.load(first, with_weights) && has(Formula::rounded_sum)) {
      at.add(Formula::addend, main_input);
      at.round_input();
    }
  }

  struct place {
    int64_t index;  ///< in a buffer of the strip
    acc* result;    ///< in the main output
  };

  // These two call `visit(formula, item, place)` for each lane of each group of the strip. They
  // work on copies, which no store in their loops can change.

  template <bool Prefetches, class Visit, int... K>
  static void for_each_along(const strip_view<acc>& given, const statistics& of_lane,
                             const Visit& visitor, operand_list<K...> /*inputs*/) {
    hw::with_widest_vectors([&] {
      const Visit visit = visitor;
      const int64_t first_column = given.first_column;
      const int groups = given.groups;
      const int whole = given.valid / group_items;
      for (int line = 0; line < given.lines; ++line) {
        const Formula formula = of_lane.groups[0].get(line);
        // The whole groups lie together in every array. A last one that is not whole is buffered.
        for (int group = 0, end = 0; group < groups; group = end) {
          end = greater(lesser(whole, Prefetches ? group + prefetched_groups : whole), group + 1);
          if (Prefetches) given.prefetch(line, group, end);
          const acc* from[max_operands];
          ((from[K] = given.arrays[K].at(line, group)), ...);
          acc* const results = given.arrays[main_output].at(line, group);
          const int64_t first = int64_t{group} * group_items;
          const int64_t count = int64_t{end - group} * group_items;
          WF_INDEPENDENT
          for (int64_t i = 0; i < count; ++i) {
            acc values[max_operands];
            ((values[K] = from[K][i]), ...);
            visit(formula, {values, 1, first_column + first + i},
                  {int64_t{line} * groups * group_items + first + i, results + i});
          }
        }
      }
    });
  }

  template <bool Prefetches, class Visit, int... K>
  static void for_each_across(const strip_view<acc>& given, const statistics& of_lane,
                              const Visit& visitor, operand_list<K...> /*inputs*/) {
    hw::with_widest_vectors([&] {
      const Visit visit = visitor;
      const int64_t first_column = given.first_column;
      const int groups = given.groups;
      for (int line = 0; line < given.lines; ++line) {
        if (Prefetches) given.prefetch(line, 0, groups);
        for (int group = 0; group < groups; ++group) {
          const acc* from[max_operands];
          acc of_column[max_operands];
          ((is_in(needs.inputs, K) ? void(from[K] = given.arrays[K].at(line, group))
                                   : void(of_column[K] = given.arrays[K].buffered[line])),
           ...);
          acc* const results = given.arrays[main_output].at(line, group);
          const int64_t first = (int64_t{line} * groups + group) * group_items;
          WF_INDEPENDENT
          for (int lane = 0; lane < group_items; ++lane) {
            acc values[max_operands];
            ((values[K] = is_in(needs.inputs, K) ? from[K][lane] : of_column[K]), ...);
            visit(of_lane.groups[group].get(lane), {values, 1, first_column + line},
                  {first + lane, results + lane}, line * groups + group, lane);
          }
        }
      }
    });
  }

  template <class Visit, class Inputs>
  static void for_each_item(const strip_view<acc>& view, const statistics& of_lane,
                            const Visit& visit, Inputs inputs) {
    if (!view.is_across) return for_each_along<false>(view, of_lane, visit, inputs);
    const auto in_any_lane = [visit](const Formula& formula, const row_item<acc>& item, place here,
                                     int /*group*/, int /*lane*/) { visit(formula, item, here); };
    for_each_across<false>(view, of_lane, in_any_lane, inputs);
  }
  using item_inputs = operands_in<needs.inputs>;
  using all_inputs = operands_in<needs.inputs | Formula::declared.inputs(per::column)>;

  /// Calls `change(formula, group, lane, row)` for each row of the strip.
  template <class Change>
  void update(const strip& at, statistics& of_lane, const Change& given) const {
    constexpr bool has_arrays_per_line =
        Formula::declared.inputs(per::line) != 0 || Formula::declared.outputs(per::line) != 0;
    hw::with_vectors([&] {
      const Change change = given;
      const auto scalars = detail::bit_cast<array<double, max_scalars>>(operands_.scalars);
      const int64_t width = operands_.length;
      const int rows = at.rows();
      for (int group = 0; group * group_items < rows; ++group) {
        group_of_formulas* const formulas = &of_lane.groups[group];
        const int lanes = lesser(rows - group * group_items, group_items);
        WF_INDEPENDENT
        for (int lane = 0; lane < lanes; ++lane) {
          array<uintptr_t, max_operands> starts;
          if (has_arrays_per_line) starts = at.starts_of(group * group_items + lane);
          Formula formula = formulas->get(lane);
          change(formula, group, lane, whole_row<acc>{width, scalars.at, starts.at});
          formulas->set(lane, formula);
        }
      }
    });
  }

  template <class Pass>
  using math_of = lanewise_math<pass_math_of<Formula, Pass>>;
  template <class Pass>
  using term_groups = typename math_of<Pass>::value[strip::slots / group_items];

  /// Leaves the totals of the strip from that column in the first groups of `terms`.
  template <class Pass>
  [[gnu::noinline]] void total_strip(Pass pass, strip& at, int64_t first, const statistics& of_lane,
                                     term_groups<Pass>& terms) const {
    using inputs = stl::conditional_t<needs.is_backward, all_inputs, item_inputs>;
    load(at, first, needs.is_backward);
    const strip_view<acc>& view = at.view();
    // The last pass has the most arithmetic, behind which memory can work.
    constexpr bool is_last = stl::is_same_v<Pass, last_pass_of<Formula>>;
    if (is_last) at.look_ahead();
    // A term that serves the result too waits in the output's buffer.
    constexpr bool keeps = Formula::keeps_terms && is_last;
    acc* const kept = view.arrays[main_output].buffered;
    if (view.is_across) {
      const auto keep = [=, to = terms](const Formula& formula, const row_item<acc>& item,
                                        place here, int group, int lane) {
        const auto own = formula.terms(pass, item);
        to[group].set(lane, own);
        if constexpr (keeps) kept[here.index] = own[0];
      };
      for_each_across<is_last>(view, of_lane, keep, inputs{});
      math_of<Pass>::total_across(terms, view.lines, view.groups);
    } else {
      using in_rows = row_terms<pass_math_of<Formula, Pass>>;
      alignas(64) acc planes[in_rows::planes * strip::slots];
      // A first pass of two totals the input itself, which may lie as its terms would.
      acc* const packed = Formula::passes == 2 && stl::is_same_v<Pass, first_pass>
                              ? view.packed(main_input)
                              : nullptr;
      const in_rows to{packed != nullptr ? packed : keeps ? kept : planes};
      const auto keep = [pass, to](const Formula& formula, const row_item<acc>& item, place here) {
        to.set(here.index, formula.terms(pass, item));
      };
      if (packed == nullptr) for_each_along<is_last>(view, of_lane, keep, inputs{});
      to.total(view.lines, view.valid, terms[0]);
    }
  }

  /// After the last ordinary pass, `is_rescued` has 1 for each row that needs a rescue.
  template <class Pass>
  void make_pass(Pass pass, strip& at, statistics& of_lane, acc* is_rescued = nullptr) const {
    alignas(64) term_groups<Pass> terms;
    auto* const totals = terms;
    total_strip(pass, at, 0, of_lane, terms);
    if (operands_.length > at.most_columns()) {  // then the strip has one group of rows
      const math_of<Pass> math{at.rows()};
      block_totals<math_of<Pass>> blocks;
      blocks.append(math, *totals, 0);
      for (int64_t index = 1; index * at.most_columns() < operands_.length; ++index) {
        total_strip(pass, at, index * at.most_columns(), of_lane, terms);
        blocks.append(math, *totals, index);
      }
      *totals = blocks.take_tree(math);
    }
    update(at, of_lane, [=](Formula& formula, int group, int lane, const whole_row<acc>& row) {
      formula.take(pass, totals[group].get(lane), row);
      if constexpr (Formula::rescue_passes != 0 && stl::is_same_v<Pass, last_pass_of<Formula>>) {
        is_rescued[group * group_items + lane] =
            formula.needs_rescue(totals[group].get(lane), row) ? 1 : 0;
      }
    });
  }

  /// The rows that need none take part, and are put back afterwards.
  void rescue(strip& at, statistics& of_lane, const acc* is_rescued) const {
    unsigned_like<acc> any = 0;
    for (int lane = 0; lane < at.rows(); ++lane) any |= words::bits_of(is_rescued[lane]);
    if (any == 0) return;
    const statistics before = of_lane;
    for (rescue_pass pass{0}; Formula::rescue_passes > pass.index; ++pass.index) {
      make_pass(pass, at, of_lane);
    }
    for (int lane = 0; lane < at.rows(); ++lane) {
      if (is_rescued[lane] == 0) of_lane.set(lane, before.get(lane));
    }
  }

  [[gnu::noinline]] void measure(strip& at, statistics& of_lane) const {
    update(at, of_lane, [](Formula& formula, int /*group*/, int /*lane*/, const auto& row) {
      formula.start(row);
    });
    if constexpr (Formula::passes == 2) make_pass(first_pass{}, at, of_lane);
    if constexpr (Formula::passes != 0) {
      acc is_rescued[max_strip_groups * group_items];
      make_pass(last_pass_of<Formula>{}, at, of_lane, is_rescued);
      if constexpr (Formula::rescue_passes != 0) rescue(at, of_lane, is_rescued);
    }
    if constexpr (Formula::declared.outputs(per::line) != 0) {
      update(at, of_lane, [](Formula& formula, int /*group*/, int /*lane*/, const auto& row) {
        formula.finish(row);
      });
    }
  }

  void find_results(const strip& at, const statistics& of_lane) const {
    const strip_view<acc>& view = at.view();
    if constexpr (Formula::keeps_terms) {
      const auto scale = [kept = view.arrays[main_output].buffered](
                             const Formula& formula, const row_item<acc>& /*item*/, place here) {
        *here.result = formula.result_of_term(kept[here.index]);
      };
      if (operands_.length <= at.most_columns())
        return for_each_item(view, of_lane, scale, item_inputs{});
    }
    const auto write = [](const Formula& formula, const row_item<acc>& item, place here) {
      *here.result = formula.result(item);
    };
    for_each_item(view, of_lane, write, all_inputs{});
  }

  void write_results(strip& at, const statistics& of_lane) const {
    for (int64_t first = 0; first < operands_.length; first += at.most_columns()) {
      load(at, first, true);
      find_results(at, of_lane);
      if (has(Formula::rounded_sum)) {
        at.write(Formula::rounded_sum, main_input);
      } else if (has(Formula::addend)) {
        at.add(Formula::addend, main_output);
      }
      at.write(main_output, main_output);
    }
  }

  void total_columns(strip& at, int64_t first, const Formula* of_row) const {
    using math = sums_math<acc, needs.column_results * task_columns>;
    block_totals<math> blocks;
    typename math::value totals{};
    const auto keep = [to = totals.at](const Formula& formula, const row_item<acc>& item,
                                       place here) {
      const auto terms = formula.column_terms(item);
      for (int j = 0; j < terms.size(); ++j) to[j * task_columns + here.index] = terms[j];
    };
    alignas(64) statistics of_lane{};
    for (int64_t row = 0; row < operands_.rows; ++row) {
      at.go_to_rows(row, 1);
      at.load(first, true, task_columns);
      of_lane.set(0, of_row[row]);
      for_each_along<false>(at.view(), of_lane, keep, all_inputs{});
      blocks.append(math{}, totals, row);
    }
    if (operands_.rows != 0) totals = blocks.take_tree(math{});
    for (int j = 0; j < needs.column_results; ++j) {
      const row_array& to = operands_.arrays[needs.first_column_result + j];
      if (!to.is_given()) continue;
      const auto columns = int(lesser<int64_t>(operands_.length - first, task_columns));
      codecs_.weight.write({to.origin + uintptr_t(first * to.along), to.along, 0, columns, 1, 0},
                           &totals[j * task_columns]);
    }
  }

  const row_problem& problem_;
  const row_operands& operands_;
  row_codecs<acc> codecs_;
};

}  // namespace warpfold::detail::on_cpu
