// A group's passes over one row of any width.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>
#include <warpfold/group/blocks_fold.hpp>

namespace warpfold::detail {

/// What a caller gets: the function from an item of the row to its result.
template <class Formula>
class measured_row {
  using acc = typename Formula::accumulator;
  static constexpr int weights = needs_of<Formula>.weights;

 public:
  WF_INLINE explicit measured_row(const Formula& statistics) : statistics_(statistics) {}

  template <class X, class... Weights>
  WF_INLINE acc operator()(const X& x, const Weights&... given) const {
    static_assert(sizeof...(Weights) <= weights,
                  "warpfold: only a norm takes a weight, and only LayerNorm a bias");
    return result(detail::convert<acc>(x), detail::convert<acc>(given)...);
  }

 private:
  WF_INLINE acc result(acc x, acc weight = 1, acc bias = -acc{0}) const {
    const acc values[] = {x, 0, weight, bias};
    return statistics_.result({values, 1, 0});
  }

  Formula statistics_;
};

WF_DETAIL_BEGIN_CALLERS_CODE
/// Not a lambda, from which nvcc would refuse to call a kernel's own lambda.
template <class Formula, class Pass, class Item>
struct row_terms {
  const Formula& statistics;
  Pass pass;
  Item& item;

  WF_INLINE auto operator()(int64_t index) const {
    const auto x = detail::convert<typename Formula::accumulator>(item(index));
    return statistics.terms(pass, {&x, 0, index});
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Scope, class Item>
struct totals_by_group {
  const Scope& scope;
  int64_t width;
  Item& item;

  template <class Pass, class Formula>
  WF_INLINE auto total(Pass pass, const Formula& statistics) const {
    row_terms<Formula, Pass, Item> terms{statistics, pass, item};
    return reduce_range(scope, pass_math_of<Formula, Pass>{}, 0, width, terms);
  }
};

template <class Item>
struct accumulator_of_row {
  using given =
      stl::remove_cv_t<stl::remove_reference_t<decltype(stl::declval<Item&>()(int64_t{}))>>;
  static_assert(is_real<given>, "warpfold: a row's items must be half, bfloat16, float or double");
  using type = native_real<given>;
};

/// For a formula whose terms need only the main input, and at most one scalar.
template <class Formula, class Scope, class Item>
WF_INLINE auto measure_row(const Scope& scope, int64_t width, Item& item, double scalar = 0) {
  if (width < 1) hw::stop("warpfold: a row needs at least one item");
  const whole_row<typename Formula::accumulator> row{width, &scalar, nullptr};
  Formula statistics{};
  scope.sync();  // any member may get any index, and so read what another has written
  make_passes(statistics, row, totals_by_group<Scope, Item>{scope, width, item});
  if (is_lanes<Scope>) scope.sync();  // so that a result may overwrite an item
  return measured_row<Formula>(statistics);
}

}  // namespace warpfold::detail
