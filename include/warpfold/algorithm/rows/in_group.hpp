// A group's passes over one row of any width.
#pragma once

#include <warpfold/algorithm/rows/formulas.hpp>
#include <warpfold/group/blocks_fold.hpp>

namespace warpfold::detail {

/// What a caller gets: the function from an item of the row to its result.
template <row_function Function, class Acc>
class measured_row {
 public:
  WF_INLINE explicit measured_row(const row_formula<Function, false, Acc>& statistics)
      : statistics_(statistics) {}

  template <class X, class... Affine>
  WF_INLINE Acc operator()(const X& x, const Affine&... affine) const {
    static_assert(
        sizeof...(Affine) <= (Function == row_function::layer_norm ? 2 : is_norm(Function)),
        "warpfold: only a norm takes a weight, and only LayerNorm a bias");
    return result(detail::convert<Acc>(x), detail::convert<Acc>(affine)...);
  }

 private:
  WF_INLINE Acc result(Acc x, Acc weight = 1, Acc bias = -Acc{0}) const {
    return statistics_.result({x, 0, weight, bias});
  }

  row_formula<Function, false, Acc> statistics_;
};

WF_DETAIL_BEGIN_CALLERS_CODE
/// Not a lambda, from which nvcc would refuse to call a kernel's own lambda.
template <class Acc, class Formula, class Pass, class Item>
struct row_terms {
  const Formula& statistics;
  Item& item;

  WF_INLINE auto operator()(int64_t index) const {
    return statistics.terms(Pass{}, {detail::convert<Acc>(item(index)), 0, 0, 0});
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Pass, class Scope, class Formula, class Item, class Acc>
WF_INLINE void pass_over_row(const Scope& scope, Formula& statistics, int64_t width, Item& item,
                             Acc epsilon) {
  row_terms<Acc, Formula, Pass, Item> terms{statistics, item};
  statistics.take(Pass{}, reduce_range(scope, pass_math_of<Formula, Pass>{}, 0, width, terms),
                  {Acc(width), epsilon});
}

template <row_function Function, class Scope, class Item>
WF_INLINE auto measure_row(const Scope& scope, int64_t width, Item& item, double epsilon) {
  using given = stl::remove_cv_t<stl::remove_reference_t<decltype(item(width))>>;
  static_assert(is_real<given>, "warpfold: a row's items must be half, bfloat16, float or double");
  using acc = native_real<given>;
  if (width < 1) hw::stop("warpfold: a row needs at least one item");
  row_formula<Function, false, acc> statistics{};
  scope.sync();  // any member may get any index, and so read what another has written
  pass_over_row<first_pass>(scope, statistics, width, item, detail::convert<acc>(epsilon));
  if constexpr (decltype(statistics)::passes > 1) {
    pass_over_row<second_pass>(scope, statistics, width, item, detail::convert<acc>(epsilon));
  }
  if (is_lanes<Scope>) scope.sync();  // so that a result may overwrite an item
  return measured_row<Function, acc>(statistics);
}

}  // namespace warpfold::detail
