// What a row formula is made of. The kernels, wf::cpu and callers' kernels all share the formulas.
//
// An object of a formula has the statistics of one row. Beside its declaration (tile/operands.hpp)
// it has
//   accumulator
//   passes                      0, 1 or 2. The terms of the first of two are the main input
//   start(row)                  optional: reads scalars and inputs per line
//   terms(pass, item)           an array of summands, a log_sum, or the main input for its maximum
//   take(pass, totals, row)     gets their totals over the row
//   result(item)                if the main output is per item
//   column_terms(item)          a summand for each output per column, which is summed down the rows
//   finish(row)                 optional: writes the outputs per line
//
// Only a formula that always reads a second array per item has the weights in its `terms`.
//
// A formula may have `rescue_passes` for the rare rows that its ordinary passes get wrong. After
// the last of those, `needs_rescue(totals, row)` says whether this is such a row, and prepares for
// them.
//
// If it `keeps_terms`, its last pass has one summand, and `result_of_term(that)` gives `result`.
//
// Up to two inputs per column, the weights, come right after the main output. Up to two outputs per
// column come last, and such a formula has no arrays per line. An array per line holds
// accumulators, or indices of 64 bits.
#pragma once

#include <warpfold/hw/arithmetic.hpp>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail {

struct first_pass {};
struct second_pass {};
struct rescue_pass {
  int index;
};
template <class Formula>
using last_pass_of = stl::conditional_t<Formula::passes == 2, second_pass, first_pass>;
constexpr int max_row_sums = 3;
constexpr int first_weight = 2;

/// One column of one row: `item[k]` is the value of array k there.
template <class Acc>
struct row_item {
  const Acc* values;
  int pitch;
  int64_t column;

  WF_INLINE Acc operator[](int k) const { return values[k * pitch]; }
};

/// A row as a whole: its width, the call's scalars and the arrays per line.
template <class Acc>
struct whole_row {
  int64_t width;
  const double* scalars;
  const uintptr_t* starts;  ///< of this row in each array

  WF_INLINE Acc mean(Acc total) const { return hw::divide(total, Acc(width)); }
  WF_INLINE Acc scalar(int k) const { return detail::convert<Acc>(scalars[k]); }
  WF_INLINE bool has(int k) const { return starts[k] != 0; }
  WF_INLINE Acc read(int k) const { return load_item<Acc>(starts[k]); }
  WF_INLINE int64_t read_index(int k) const { return load_item<int64_t>(starts[k]); }
  WF_INLINE void write(int k, Acc value) const { store_item<Acc>(starts[k], value); }
};

/// What a formula has unless it says otherwise.
struct row_formula {
  /// The last input per item may be an optional addend. If there is a `rounded_sum`, the addend is
  /// added to the main input, and that output gets the sum. Otherwise it is added to the result.
  static constexpr int addend = -1, rounded_sum = -1;
  /// Whether the output may have a wider type than the input, which is then the only one.
  static constexpr bool may_widen = false;
  static constexpr int rescue_passes = 0;
  static constexpr bool keeps_terms = false;
  /// Whether it is the softmax or its logarithm, whose totals an item of -inf does not change.
  static constexpr bool is_softmax = false;

  template <class Row>
  static WF_INLINE void start(const Row& /*row*/) {}
  template <class Row>
  static WF_INLINE void finish(const Row& /*row*/) {}
};

/// What the kernels and the planner both read from a formula.
struct row_needs {
  unsigned inputs;  ///< the set of those per item
  int weights, column_results, first_column_result;
  int max_threads;  ///< the registers that the columns' totals take leave room for fewer
  bool writes_items;
  int passes;  ///< with the rescue's
  bool keeps_terms, is_softmax;
  bool is_backward = false;  ///< whether it always reads a second array per item

  WF_HOST_DEVICE constexpr row_needs(const declaration& declared, int all_passes, bool keeps,
                                     bool softmax)
      : inputs(declared.inputs(per::item)),
        weights(rank_in(declared.inputs(per::column))),
        column_results(rank_in(declared.outputs(per::column))),
        first_column_result(declared.count() - column_results),
        max_threads(column_results != 0 ? 768 : hw::max_block_threads),
        writes_items(is_in(declared.outputs(per::item), main_output)),
        passes(all_passes),
        keeps_terms(keeps),
        is_softmax(softmax) {
    for (int k = main_output; k < max_operands; ++k) {
      is_backward = is_backward || (is_in(inputs, k) && !declared.arrays[k].is_optional);
    }
  }

  WF_HOST_DEVICE constexpr bool has_direct_kernel(bool widens) const {
    return writes_items && !is_backward && !widens;
  }
  WF_HOST_DEVICE constexpr bool has_softmax_kernel(size_t result_bytes) const {
    return is_softmax && keeps_terms && result_bytes == 2;
  }
};

/// Device code may read a number from this only where a constant is required.
template <class Formula>
inline constexpr row_needs needs_of{Formula::declared, Formula::passes + Formula::rescue_passes,
                                    Formula::keeps_terms, Formula::is_softmax};

/// The Math of N independent sums.
template <class Acc, int N>
struct sums_math {
  using accumulator = Acc;
  using value = array<Acc, N>;
  static constexpr bool is_plain = true;

  static WF_INLINE value lift(Acc x) {
    value all{};
    WF_UNROLL
    for (Acc& each : all.at) each = x;
    return all;
  }
  static WF_INLINE value combine(value left, const value& right) {
    WF_UNROLL
    for (int i = 0; i < N; ++i) left[i] = hw::add(left[i], right[i]);
    return left;
  }
};
template <class Acc, int N>
inline constexpr bool is_real_sum<sums_math<Acc, N>> = true;

/// Cheaper than wf::maximum, since it drops NaN. A softmax finds that again in its sum.
template <class Acc>
struct peak_math {
  using accumulator = Acc;
  using value = Acc;
  static constexpr bool is_plain = true;

  static WF_INLINE value identity() { return identity_of<operation::maximum, Acc>(); }
  static WF_INLINE value combine(value left, value right) { return hw::larger(left, right); }
};
template <class Acc>
inline constexpr bool order_is_hidden<peak_math<Acc>> = true;

template <class Terms>
struct math_of_terms {
  using type = peak_math<Terms>;
};
template <class Acc, int N>
struct math_of_terms<array<Acc, N>> {
  using type = sums_math<Acc, N>;
};
template <class Acc>
struct math_of_terms<log_sum<Acc>> {
  using type = log_sum_math<Acc>;
};

template <class Formula, class Pass>
struct math_of_pass : math_of_terms<decltype(stl::declval<Formula>().terms(Pass{}, {}))> {};
template <class Formula, class Pass>
using pass_math_of = typename math_of_pass<Formula, Pass>::type;

/// All the passes over a row, for a thread or a group that has no other row to wait for.
/// `of_row.total(pass, statistics)` gives the totals of the terms.
template <class Formula, class Row, class Total>
WF_INLINE void make_passes(Formula& statistics, const Row& row,
                           [[maybe_unused]] const Total& of_row) {
  if constexpr (Formula::passes == 2)
    statistics.take(first_pass{}, of_row.total(first_pass{}, statistics), row);
  if constexpr (Formula::passes != 0) {
    const auto totals = of_row.total(last_pass_of<Formula>{}, statistics);
    statistics.take(last_pass_of<Formula>{}, totals, row);
    if constexpr (Formula::rescue_passes != 0) {
      if (!statistics.needs_rescue(totals, row)) return;
      WF_NO_UNROLL
      for (rescue_pass pass{0}; Formula::rescue_passes > pass.index; ++pass.index) {
        statistics.take(pass, of_row.total(pass, statistics), row);
      }
    }
  }
}

}  // namespace warpfold::detail
