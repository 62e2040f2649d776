// The total of a run whose gates are at most 1, and so small that their products underflow.
#pragma once

#include <warpfold/op/affine.hpp>

namespace warpfold::detail {

/// Such a product leaves too little of a moderate state to change a moderate one that it is added
/// to. So the states need no exponents, and only the product of all the gates does. This Math
/// watches the steps of one run, to tell whether that holds.
template <class Real>
class decaying_steps {
 public:
  struct value {
    affine<Real> steps;
    Real significand;
    int fields;  ///< the sum of the gates' biased exponents
  };
  WF_INLINE value combine(const value& left, const value& right) const {
    const affine<Real> steps = finite_affine_math<Real>::combine(left.steps, right.steps);
    minus_least_state_ = hw::larger(minus_least_state_, hw::negate(hw::absolute(steps.state)));
    return {steps, hw::fma(left.significand, right.significand, Real{0}),
            left.fields + right.fields};
  }

  WF_INLINE value lift(const affine<Real>& next) const {
    states_ = hw::add(states_, hw::absolute(next.state));
    highest_gate_ = hw::larger(highest_gate_, hw::absolute(next.gate));
    const auto bits = words::bits_of(hw::multiply(next.gate, words::power_of_two<Real>(shift)));
    const auto field = bits & format::infinity;
    const auto significand = detail::bit_cast<Real>(bits ^ field ^ words::bits_of(Real{1}));
    return {next, field == 0 ? 0 : significand, int(field >> format::fraction_bits)};
  }

  /// From the tree of `all` Count steps. Returns whether the total is right.
  template <int Count>
  WF_INLINE bool finish(const value& all, chained_steps<Real>& total) const {
    total = affine_math<Real>::lift(affine<Real>{all.significand, all.steps.state});
    total.exponent += all.fields - Count * (format::bias + shift);
    return hw::is_less(minus_least_state_, -words::power_of_two<Real>(-reach)) &&
           !hw::is_less(Real{1}, highest_gate_) && is_moderate(states_) &&
           is_moderate(all.steps.gate);
  }

  static WF_INLINE bool can_follow(Real before) { return is_moderate(before); }

 private:
  using format = real_format<Real>;
  static constexpr int shift = digits_of<Real>();  ///< makes a subnormal gate normal
  static constexpr int reach = format::bias / 3;

  static WF_INLINE bool is_moderate(Real x) {
    return hw::is_less(hw::absolute(x), words::power_of_two<Real>(reach));
  }

  mutable Real states_ = 0, highest_gate_ = 0;
  mutable Real minus_least_state_ = -1;  ///< of the blocks that have been combined
};

}  // namespace warpfold::detail
