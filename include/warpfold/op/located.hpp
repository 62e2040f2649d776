// The Math of a minimum or a maximum that also says where it is.
#pragma once

#include <warpfold/op/indexed.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail {

/// Extreme is the plain Math of the minimum or the maximum. Items compare as under wf::arg_min and
/// wf::arg_max.
template <class Extreme, class Index = int64_t>
struct located_math {
  using accumulator = typename Extreme::accumulator;
  using number =
      stl::conditional_t<is_real<accumulator>, native_real<accumulator>, typename Extreme::value>;
  using value = indexed<number, Index>;
  static constexpr bool is_plain = true;
  // On bool, the two are `and` and `or`.
  using op = arg_extreme<is_operation<Extreme, operation::maximum> ||
                         is_operation<Extreme, operation::bit_or>>;

  template <class Item>
  static WF_INLINE value lift(const Item& item, int64_t index) {
    return {detail::convert<number>(detail::convert<accumulator>(item)), Index(index)};
  }
  static WF_INLINE value identity() {
    return lift(Extreme::template result<accumulator>(Extreme::identity()), -1);
  }
  static WF_INLINE value combine(const value& left, const value& right) {
    return op{}(left, right);
  }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(x.value);
  }
};

template <class Extreme, class Index>
inline constexpr bool grouping_is_hidden<located_math<Extreme, Index>> = true;

}  // namespace warpfold::detail
