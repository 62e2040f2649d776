// A scan or a reduction under any operator.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail {

struct fold_operands : line_formula {
  enum { x, out, init, total };
  static constexpr declaration declared{
      "fold",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output"),
       reads(per::line, "initial", "init").optional(),
       writes(per::line, "total", "the total").optional()}};
};

template <class Math>
struct fold_formula : fold_operands {
  using math = Math;
  using accumulator = typename Math::accumulator;
  static constexpr bool takes_any_order = order_is_hidden<Math>;
  static constexpr bool takes_tree_of_items = has_tree_of_items<Math>;

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<x>(at));
  }
  template <class Init>
  static WF_INLINE auto lift_init(const Init& given) {
    return math::lift(given);
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& folded) {
    return math::template result<T>(folded);
  }
};

template <class Math>
inline constexpr bool only_lifts_input<fold_formula<Math>> = true;
template <class Math>
inline constexpr bool ignores_sequences<fold_formula<Math>> = true;

}  // namespace warpfold::detail
