// Sums of gradients that cannot overflow on the way to a finite result.
#pragma once

#include <warpfold/number/double_word/word.hpp>

namespace warpfold::detail {

/// The root of the end of the range. Even 2^63 smaller numbers have a finite sum.
template <class Real>
WF_INLINE Real huge_unit() {
  return words::power_of_two<Real>((real_format<Real>::bias + 1) / 2);
}

/// Huge terms are summed apart from the others, in that unit. Scaling all of them would lose the
/// tiny ones.
template <class Real>
struct split_sum {
  Real ordinary, huge;

  static WF_INLINE split_sum of(Real x) {
    const bool is_ordinary = hw::is_less(hw::absolute(x), huge_unit<Real>());
    const Real per_unit = words::power_of_two<Real>(-(real_format<Real>::bias + 1) / 2);
    return {is_ordinary ? x : 0, is_ordinary ? 0 : hw::multiply(x, per_unit)};
  }

  WF_INLINE split_sum plus(const split_sum& other) const {
    return {hw::add(ordinary, other.ordinary), hw::add(huge, other.huge)};
  }
  WF_INLINE Real rounded() const { return hw::fma(huge, huge_unit<Real>(), ordinary); }
  WF_INLINE bool is_ordinary() const { return words::is_zero(huge) && words::is_finite(ordinary); }
};

template <class Real>
struct split_sum_math {
  using accumulator = Real;
  using value = split_sum<Real>;
  static constexpr bool is_plain = true;

  static WF_INLINE value identity() { return {0, 0}; }
  static WF_INLINE value combine(const value& left, const value& right) { return left.plus(right); }
};

}  // namespace warpfold::detail
