// Minima or maxima, with their indices.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/op/located.hpp>

namespace warpfold::detail {

/// The shortcut of a located_math. Along a run the indices only rise or only fall, so it need not
/// compare them.
template <class Math>
struct best_so_far {
  using value = typename Math::value;

  template <int Count, class Items>
  static WF_INLINE bool total(Items& items, value& total) {
    const auto skip = [](int /*i*/, const value& /*best*/) {};
    const prefix<value> nothing{Math::identity(), true};
    total = items.is_reverse() ? walk<Count, true>(items, nothing, skip)
                               : walk<Count, false>(items, nothing, skip);
    return true;
  }

  template <int Count, bool Inclusive, class Items>
  static WF_INLINE void scan(Items& items, const end_prefixes<value>& ends) {
    value latest = ends.before.folded;
    const auto write = [&](int i, const value& best) {
      items.write(i, detail::choose(Inclusive, best, latest));
      latest = best;
    };
    if (items.is_reverse()) {
      walk<Count, true>(items, ends.before, write);
    } else {
      walk<Count, false>(items, ends.before, write);
    }
  }

 private:
  template <int Count, bool Reverse, class Items, class Reached>
  static WF_INLINE value walk(Items& items, const prefix<value>& before, const Reached& reached) {
    const value first = items(0);
    value best = before.folded;
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      const auto next = i == 0 ? first.value : items(i).value;
      const bool is_better = Math::op::template replaces<Reverse>(next, best.value);
      best = detail::choose(
          is_better || (i == 0 && before.is_empty),
          {next, detail::add(first.index, decltype(first.index){Reverse ? -i : i})}, best);
      reached(i, best);
    }
    return best;
  }
};

/// What the formulas of a located_math share. Their first operand is the input.
template <class Math, class Operands>
struct located_formula : Operands {
  using math = Math;
  using shortcut = best_so_far<Math>;
  static constexpr int run_bytes = long_run_bytes;
  static constexpr int run_value_bytes = 1024;  // the shortcut keeps few values

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<main_input>(at), at.index());
  }
};

/// Extreme is the Math of the minimum or the maximum.
template <class Extreme, class Index>
struct extreme_formula : located_formula<located_math<Extreme, Index>, line_formula> {
  using math = located_math<Extreme, Index>;
  using accumulator = typename math::accumulator;
  enum { x, out, indices, total };
  static constexpr declaration declared{
      "extreme",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output"),
       writes(per::item, "indices", "the indices").of_indices(),
       writes(per::line, "total", "the total").optional()}};

  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& folded) {
    if constexpr (K == indices) {
      return T(folded.index);
    } else {
      return math::template result<T>(folded);
    }
  }
};

}  // namespace warpfold::detail
