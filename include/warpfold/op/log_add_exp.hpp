// wf::log_add_exp: sums of numbers that are kept as their logarithms.
#pragma once

#include <warpfold/hw/exponential.hpp>
#include <warpfold/op/math.hpp>

namespace warpfold {

struct log_add_exp;

namespace detail {

/// A step costs one exponential, and only a result costs a logarithm.
template <class Acc>
struct log_sum_math {
  static_assert(is_one_of<Acc, float, double>,
                "warpfold: wf::log_add_exp accumulates in float or double");
  using accumulator = Acc;
  static constexpr bool is_plain = true;

  /// top + log(1 + rest), where top is the largest item.
  struct value {
    Acc top, rest;
  };

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return {detail::convert<Acc>(item), 0};
  }
  static WF_INLINE value identity() { return lift(identity_of<operation::maximum, Acc>()); }

  static WF_INLINE value combine(const value& left, const value& right) {
    const bool right_is_higher = left.top < right.top;
    const value high = detail::choose(right_is_higher, right, left);
    const value low = detail::choose(right_is_higher, left, right);
    // Equal infinities are no distance apart.
    const Acc scale = hw::exponential(low.top == high.top ? 0 : hw::subtract(low.top, high.top));
    return {high.top, hw::add(hw::add(high.rest, hw::multiply(low.rest, scale)), scale)};
  }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(hw::add(x.top, hw::log_one_plus(x.rest)));
  }
};

template <>
inline constexpr bool widens_short_floats<log_add_exp> = true;
template <class Acc>
struct own_math<log_add_exp, Acc> {
  using type = log_sum_math<Acc>;
};

}  // namespace detail

/// log(exp(a) + exp(b)), with no overflow on the way. Its identity is -inf.
struct log_add_exp {
  template <class A, class B>
  WF_INLINE auto operator()(const A& a, const B& b) const {
    using common = detail::narrowest_holder<A, B>;
    using math = detail::log_sum_math<detail::native_real<common>>;
    return math::template result<common>(math::combine(math::lift(a), math::lift(b)));
  }
};

}  // namespace warpfold
