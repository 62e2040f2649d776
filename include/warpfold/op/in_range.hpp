// Cheaper arithmetic with the same bits, for a run in which nothing can overflow or underflow.
//
// An in_range_math stands in for another Math in one run, and is made from the prefix before that
// run. Beyond what any Math has, it has
//   gauge                  is shown every item, and then says whether the run is_in_range()
//   can_follow(prefix)     whether the run stays in range after that prefix
//   start                  that prefix, as one of its own values
//   widened(value)         the total of a run, as a value of the Math that it stands in for
//   gives<Out>             whether it has result<Out>
#pragma once

#include <warpfold/number/double_word/finite.hpp>
#include <warpfold/op/math.hpp>

namespace warpfold::detail {

/// A product of reals with no separate exponent. A scan applies the prefix's exponent to each
/// result.
template <class Real>
class in_range_product {
 public:
  using value = Real;
  static constexpr bool is_plain = true;
  template <class Out>
  static constexpr bool gives = stl::is_same_v<Out, Real>;

  /// Within this, an exponent that times_power_of_two clamps still gives zero or infinity.
  static constexpr int reach = real_format<Real>::bias - digits_of<Real>() - 7;

  /// `bound` is the product of 1 + |item|, and `all` that of the items. So the product of any of
  /// them lies between |all| / bound and bound.
  struct gauge {
    Real bound = 1, all = 1;

    WF_INLINE void see(Real x) {
      bound = hw::fma(bound, hw::absolute(x), bound);
      all = hw::multiply(all, x);
    }
    WF_INLINE bool is_in_range() const {
      return hw::is_less(bound, words::power_of_two<Real>(reach)) &&
             hw::is_less(hw::multiply(bound, words::power_of_two<Real>(-reach)), hw::absolute(all));
    }
  };

  static WF_INLINE bool can_follow(const scaled<Real>& /*before*/) { return true; }

  WF_INLINE explicit in_range_product(const scaled<Real>& before)
      : start(before.significand),
        exponent_(int(clamped<int64_t>(before.exponent, -2 * bias, 2 * bias))) {}

  template <class Item>
  static WF_INLINE Real lift(const Item& item) {
    return detail::convert<Real>(item);
  }
  static WF_INLINE Real combine(Real left, Real right) { return hw::multiply(left, right); }
  static WF_INLINE scaled<Real> widened(Real total) { return scaled<Real>::of(total); }
  template <class Out>
  WF_INLINE Out result(Real x) const {
    return words::times_power_of_two(x, exponent_);
  }

  Real start;

 private:
  static constexpr int64_t bias = real_format<Real>::bias;

  int exponent_;
};

/// A sum of floats or doubles in a double word. It checks for no overflow, and skips the steps that
/// would add an item's low word.
template <class Real>
struct in_range_sum {
  using pair = double_word<Real>;
  struct value {
    pair sum;
    bool is_item;  ///< a constant, once the run is unrolled
  };
  static constexpr bool is_plain = true;
  template <class Out>
  static constexpr bool gives = true;

  struct gauge {
    Real bound = 0;

    WF_INLINE void see(const value& x) { bound = hw::add(bound, hw::absolute(x.sum.hi)); }
    WF_INLINE bool is_in_range() const { return leaves_room(bound); }
  };

  static WF_INLINE bool can_follow(const pair& before) { return leaves_room(before.hi); }

  WF_INLINE explicit in_range_sum(const pair& before) : start{before, false} {}

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return {{detail::convert<Real>(item), Real{0}}, true};
  }

  /// As ieee::add of two pairs. The error of a two_sum is never -0, so adding 0 to it does nothing.
  static WF_INLINE value combine(const value& left, const value& right) {
    const pair highs = words::two_sum(left.sum.hi, right.sum.hi);
    if (left.is_item && right.is_item) return {highs, false};
    const pair lead = words::fast_two_sum(highs.hi, hw::add(left.sum.lo, Real{0}));
    const pair sum = right.is_item ? words::fast_two_sum(lead.hi, hw::add(highs.lo, lead.lo))
                                   : words::add(left.sum, right.sum);
    return {{words::or_sign_of(sum.hi, highs.hi), sum.lo}, false};
  }

  static WF_INLINE pair widened(const value& total) { return total.sum; }
  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(x.sum);
  }

  value start;

 private:
  static WF_INLINE bool leaves_room(Real x) {
    return hw::is_less(hw::absolute(x), words::power_of_two<Real>(real_format<Real>::bias - 2));
  }
};

template <class Math, class Item>
struct in_range_math_of {
  using type = none;
};
template <class Real, class Item>
struct in_range_math_of<plain_math<operation::product, Real>, Item> {
  using type = stl::conditional_t<is_one_of<Real, float, double>, in_range_product<Real>, none>;
};
template <class Real>
struct in_range_math_of<plain_math<operation::sum, double_word<Real>>, Real> {
  using type = in_range_sum<Real>;
};

/// For runs of such Items, or none.
template <class Math, class Item>
using in_range_math = typename in_range_math_of<Math, Item>::type;

}  // namespace warpfold::detail
