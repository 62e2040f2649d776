// The row functions on a team of threads, which share out rows, and columns for weight gradients.
#pragma once

#include <warpfold/algorithm/rows/cpu_strips.hpp>
#include <warpfold/algorithm/rows/tuning.hpp>
#include <warpfold/order/cpu.hpp>
#include <warpfold/runtime/cpu/team.hpp>

namespace warpfold::detail::on_cpu {

template <row_function Function, bool Backward, class Acc>
class row_runner {
 public:
  row_runner(const row_problem& problem, const strip_codec<Acc>& items,
             const strip_codec<Acc>& weights)
      : problem_(problem), arrays_(problem.arrays), items_(items), weights_(weights) {}

  status run(team& workers) const {
    const int64_t busy = arrays_.rows * arrays_.width / (8 * task_items);
    const auto members = int(clamped<int64_t>(busy, 1, workers.threads()));
    const bool keeps = problem_.gradient_halves() != 0;
    if (members > 1 || keeps) {
      WF_DETAIL_TRY(workers.prepare(members, keeps ? size_t(arrays_.rows) * sizeof(formula) : 0));
    }
    const auto task_rows = greater<int64_t>(task_items / arrays_.width, 1);
    auto* const kept = workers.scratch<formula>();
    if constexpr (Backward && is_norm(Function)) {
      // Before any result, which may overwrite an input.
      if (keeps) {
        for_each(workers, members, arrays_.rows, task_rows,
                 [&](strip& at, int64_t row) { kept[row] = measure(at, row); });
        for_each(workers, members, (arrays_.width - 1) / gradient_columns + 1, 1,
                 [&](strip& at, int64_t i) { total_columns(at, i * gradient_columns, kept); });
      }
    }
    for_each(workers, members, arrays_.rows, task_rows, [&](strip& at, int64_t row) {
      write_results(at, row, keeps ? kept[row] : measure(at, row));
    });
    return {};
  }

 private:
  using formula = row_formula<Function, Backward, Acc>;
  using strip = row_strip<Acc>;
  static constexpr int64_t task_items = 1 << 14;
  static constexpr int gradient_columns = 64;

  template <class Work>
  void for_each(team& workers, int members, int64_t count, int64_t each, const Work& work) const {
    tile_queue queue((count + each - 1) / each);
    const auto serve = [&](int /*member*/) {
      strip at(arrays_, Backward, items_, weights_, pacer(workers.watched_by()));
      for (int64_t task = 0; queue.claim(task);) {
        for (int64_t i = task * each; i < lesser(count, (task + 1) * each); ++i) work(at, i);
      }
    };
    if (members == 1) return serve(0);
    workers.share(members, queue, serve);
  }

  template <class Pass>
  void fold(Pass pass, strip& at, int64_t row, formula& statistics) const {
    using math = pass_math_of<formula, Pass>;
    block_totals<math> blocks;
    typename math::value terms[strip_items];
    for (int64_t first = 0; first < arrays_.width; first += strip_items) {
      at.load(row, first);
      int count = at.size();
      for (int i = 0; i < count; ++i) terms[i] = statistics.terms(pass, at[i]);
      for (; count > 1; count = (count + 1) / 2) {
        for (int i = 0; i + 1 < count; i += 2) terms[i / 2] = math::combine(terms[i], terms[i + 1]);
        if (count % 2 != 0) terms[count / 2] = terms[count - 1];
      }
      blocks.append(math{}, terms[0], first / strip_items);
    }
    statistics.take(pass, blocks.take_tree(math{}), {Acc(arrays_.width), Acc(arrays_.epsilon)});
  }

  formula measure(strip& at, int64_t row) const {
    formula statistics{};
    fold(first_pass{}, at, row, statistics);
    if constexpr (formula::passes > 1) fold(second_pass{}, at, row, statistics);
    return statistics;
  }

  void write_results(strip& at, int64_t row, const formula& statistics) const {
    Acc results[strip_items];
    for (int64_t first = 0; first < arrays_.width; first += strip_items) {
      at.load(row, first);
      for (int i = 0; i < at.size(); ++i) results[i] = statistics.result(at[i]);
      at.store(results);
    }
  }

  void total_columns(strip& at, int64_t first, const formula* of_row) const {
    using math = sums_math<Acc, 2 * gradient_columns>;
    block_totals<math> blocks;
    typename math::value terms{};
    for (int64_t row = 0; row < arrays_.rows; ++row) {
      at.load(row, first, gradient_columns);
      for (int i = 0; i < at.size(); ++i) {
        terms[i] = of_row[row].weight_term(at[i]);
        terms[gradient_columns + i] = at[i].gradient;
      }
      blocks.append(math{}, terms, row);
    }
    if (arrays_.rows != 0) terms = blocks.take_tree(math{});
    const Acc* half = terms.at;
    for (const row_array* to : {&arrays_.weight_gradient, &arrays_.bias_gradient}) {
      if (to->is_given()) {
        weights_.write(to->address + uintptr_t(first * to->item_stride), to->item_stride,
                       int(lesser<int64_t>(arrays_.width - first, gradient_columns)), half);
      }
      half += gradient_columns;
    }
  }

  const row_problem& problem_;
  const row_arrays& arrays_;
  strip_codec<Acc> items_, weights_;
};

/// The rows have at least one item.
template <row_function Function, bool Backward, class Item, class Weight>
status run_rows([[maybe_unused]] team& workers, [[maybe_unused]] const row_problem& problem) {
  if constexpr (hw::device_pass) {
    return {};
  } else {
    return row_runner<Function, Backward, native_real<Item>>(problem, codec_of<Item>(),
                                                             codec_of<Weight>())
        .run(workers);
  }
}

}  // namespace warpfold::detail::on_cpu
