// A row formula on a team of threads, which share out rows, and columns for the outputs per column.
#pragma once

#include <warpfold/algorithm/rows/cpu_strips.hpp>
#include <warpfold/algorithm/rows/problem.hpp>
#include <warpfold/order/cpu.hpp>
#include <warpfold/runtime/cpu/team.hpp>

namespace warpfold::detail::on_cpu {

template <class Formula>
class row_runner {
 public:
  using acc = typename Formula::accumulator;

  row_runner(const row_problem& problem, const row_codecs<acc>& codecs)
      : operands_(problem.operands), codecs_(codecs), keeps_(problem.column_sums != 0) {}

  status run(team& workers) const {
    if (operands_.length == 0) return {};
    const int64_t busy = operands_.rows * operands_.length / (8 * task_items);
    const auto members = int(clamped<int64_t>(busy, 1, workers.threads()));
    if (members > 1 || keeps_) {
      WF_DETAIL_TRY(
          workers.prepare(members, keeps_ ? size_t(operands_.rows) * sizeof(Formula) : 0));
    }
    const auto task_rows = greater<int64_t>(task_items / operands_.length, 1);
    auto* const kept = workers.scratch<Formula>();
    if constexpr (needs.column_results != 0) {
      // Before any result, which may overwrite an input.
      if (keeps_) {
        for_each(workers, members, operands_.rows, task_rows,
                 [&](strip& at, int64_t row) { kept[row] = measure(at, row); });
        for_each(workers, members, (operands_.length - 1) / task_columns + 1, 1,
                 [&](strip& at, int64_t i) { total_columns(at, i * task_columns, kept); });
      }
    }
    for_each(workers, members, operands_.rows, task_rows, [&](strip& at, int64_t row) {
      [[maybe_unused]] const Formula statistics = keeps_ ? kept[row] : measure(at, row);
      if constexpr (needs.writes_items) {
        for (int64_t first = 0; first < operands_.length; first += strip_items) {
          at.load(row, first);
          at.write_results(statistics);
        }
      }
    });
    return {};
  }

 private:
  using strip = row_strip<Formula>;
  static constexpr row_needs needs = needs_of<Formula>;
  static constexpr int64_t task_items = 1 << 14;
  static constexpr int task_columns = 64;

  template <class Work>
  void for_each(team& workers, int members, int64_t count, int64_t each, const Work& work) const {
    tile_queue queue((count + each - 1) / each);
    workers.share(members, queue, [&](int /*member*/) {
      strip at(operands_, codecs_, pacer(workers.watched_by()));
      for (int64_t task = 0; queue.claim(task);) {
        for (int64_t i = task * each; i < lesser(count, (task + 1) * each); ++i) work(at, i);
      }
    });
  }

  template <class Pass>
  void fold(Pass pass, strip& at, int64_t row, Formula& statistics) const {
    using math = pass_math_of<Formula, Pass>;
    block_totals<math> blocks;
    typename math::value terms[strip_items];
    for (int64_t first = 0; first < operands_.length; first += strip_items) {
      at.load(row, first);
      const int count = at.size();
      for (int i = 0; i < count; ++i) terms[i] = statistics.terms(pass, at[i]);
      blocks.append(math{}, tree_in_place(math{}, terms, count), first / strip_items);
    }
    statistics.take(pass, blocks.take_tree(math{}), at.row());
  }

  Formula measure(strip& at, int64_t row) const {
    Formula statistics{};
    at.load(row, 0);
    statistics.start(at.row());
    fold(first_pass{}, at, row, statistics);
    if constexpr (Formula::passes > 1) fold(second_pass{}, at, row, statistics);
    statistics.finish(at.row());
    return statistics;
  }

  void total_columns(strip& at, int64_t first, const Formula* of_row) const {
    using math = sums_math<acc, needs.column_results * task_columns>;
    block_totals<math> blocks;
    typename math::value totals{};
    for (int64_t row = 0; row < operands_.rows; ++row) {
      at.load(row, first, task_columns);
      for (int i = 0; i < at.size(); ++i) {
        const auto terms = of_row[row].column_terms(at[i]);
        for (int j = 0; j < terms.size(); ++j) totals[j * task_columns + i] = terms[j];
      }
      blocks.append(math{}, totals, row);
    }
    if (operands_.rows != 0) totals = blocks.take_tree(math{});
    for (int j = 0; j < needs.column_results; ++j) {
      const row_array& to = operands_.arrays[needs.first_column_result + j];
      if (!to.is_given()) continue;
      codecs_.weight.write(to.origin + uintptr_t(first * to.along), to.along,
                           int(lesser<int64_t>(operands_.length - first, task_columns)),
                           &totals[j * task_columns]);
    }
  }

  const row_operands& operands_;
  row_codecs<acc> codecs_;
  bool keeps_;  ///< whether every row's statistics are kept, for the sums down the columns
};

}  // namespace warpfold::detail::on_cpu
