// wf::log_add_exp: sums of numbers that are kept as their logarithms.
#pragma once

#include <warpfold/number/exponential.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold {

struct log_add_exp;

namespace detail {

/// A sum of exponentials, counted in the power of two that is nearest to exp(top).
template <class Acc>
struct log_sum {
  Acc top;  ///< the largest item
  Acc sum;
  /// Of that power of two, as doublings_of gives it. It only serves to compare sums that are near.
  unsigned_like<Acc> field;
};

/// Adds exp(x) as if an Acc's exponent had no limits. An item's term depends on that item alone,
/// and scaling by a power of two is exact. So an item costs one exponential and a result one
/// logarithm, a row is read once, and it can be split anywhere.
template <class Acc>
struct log_sum_math {
  static_assert(is_one_of<Acc, float, double>,
                "warpfold: wf::log_add_exp accumulates in float or double");
  using accumulator = Acc;
  using value = log_sum<Acc>;
  static constexpr bool is_plain = true;
  /// Items that share a scale are raised to this far below their top.
  static constexpr Acc reach = sizeof(Acc) == 4 ? 150 : 400;
  /// Within `reach` of anything smaller than this, `folded` changes nothing.
  static constexpr auto never_folded = Acc(uint64_t{1} << (digits_of<Acc>() - 11));

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    const Acc x = detail::convert<Acc>(item);
    const doublings_of<Acc> parts(folded(x), 0);
    return {x, exp_near_zero(parts.remainder), parts.field};
  }
  static WF_INLINE value identity() { return {identity_of<operation::maximum, Acc>(), 1, 0}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    const bool right_is_higher = hw::is_less(left.top, right.top);
    const Acc top = right_is_higher ? right.top : left.top;
    const Acc high = right_is_higher ? right.sum : left.sum;
    const Acc low = right_is_higher ? left.sum : right.sum;
    const auto field = right_is_higher ? right.field : left.field;
    const auto ratio = left.field + right.field - 2 * field + words::bits_of(Acc{1});
    // From this far below, even 2^63 items change no bit.
    const bool is_far = hw::is_less(Acc{86}, hw::absolute(hw::subtract(left.top, right.top)));
    return {top, hw::fma(low, is_far ? 0 : bit_cast<Acc>(ratio), high), field};
  }

  /// The tree of Count lifted items, for one scale and one addition each.
  ///
  /// Items far below the top are raised, to keep their terms in range. A change in one operand of
  /// an addition is lost if the other is 2^(digits + 1) times as large, so it climbs no further
  /// than that at each level, and here never reaches the total.
  template <int Count, class Item>
  static WF_INLINE value tree_of_items(Item& item, int first) {
    static_assert(Count <= 256);
    array<Acc, Count> x;
    WF_UNROLL
    for (int i = 0; i < Count; ++i) x[i] = item(first + i).top;
    const Acc top = tree_of(x, [](Acc a, Acc b) { return hw::larger_or_nan(a, b); });

    Acc folded_top = top;
    if (hw::is_less(hw::absolute(top), never_folded)) {
      WF_UNROLL
      for (Acc& each : x) each = hw::larger(each, hw::subtract(top, reach));
    } else {
      folded_top = folded(top);
      WF_UNROLL
      for (Acc& each : x) {
        const bool is_far = hw::is_less(reach, hw::subtract(top, each));
        each = is_far ? hw::subtract(folded_top, reach) : folded(each);
      }
    }
    value total = tree_of_raised(x, folded_top);
    total.sum = hw::is_equal(top, top) ? total.sum : top;
    total.top = top;
    return total;
  }

  /// The rest of tree_of_items, for items that it need not raise or fold.
  template <int Count>
  static WF_INLINE value tree_of_raised(const array<Acc, Count>& x, Acc top) {
    return tree_of_terms(terms_of_raised(x, top), top);
  }

  /// A term times this is in the unit of a value's sum.
  static constexpr double term_unit = 0x1p-100;

  template <int Count>
  static WF_INLINE array<Acc, Count> terms_of_raised(array<Acc, Count> x, Acc top) {
    const Acc offset = hw::subtract(Acc{100}, doublings_of<Acc>(top, 0).count);
    WF_UNROLL
    for (Acc& each : x) {
      const doublings_of<Acc> parts(each, offset);
      each = bit_cast<Acc>(words::bits_of(exp_near_zero(parts.remainder)) + parts.field);
    }
    return x;
  }

  template <int Count>
  static WF_INLINE value tree_of_terms(const array<Acc, Count>& terms, Acc top) {
    const Acc sum = tree_of(terms, [](Acc a, Acc b) { return hw::add(a, b); });
    return {top, hw::multiply(sum, Acc(term_unit)), doublings_of<Acc>(top, 0).field};
  }

  /// The log-sum minus its largest item. It is 0 for one item, and never negative.
  static WF_INLINE Acc excess(const value& x) { return log_of_ratio(x.sum, lift(x.top).sum); }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    return detail::convert<Out>(hw::add(x.top, excess(x)));
  }

  /// What a saved carry of version 1 has: top + log(1 + rest).
  struct first_value {
    Acc top, rest;
  };
  static WF_INLINE value from_first(const first_value& saved) {
    const value of_top = lift(saved.top);
    return {saved.top, hw::multiply(of_top.sum, hw::add(Acc{1}, saved.rest)), of_top.field};
  }

  /// Takes so many doublings from a large x that `field` does not see them, exactly. Any x that
  /// is too large for that is far from all others but its equals, and counts as 0.
  static WF_INLINE Acc folded(Acc x) {
    using constants = exp_constants<Acc>;
    constexpr Acc rounder = constants::rounder * Acc(uint64_t{1} << (digits_of<Acc>() - 9));
    constexpr auto too_large = Acc(uint64_t{1} << (digits_of<Acc>() + 8));
    const Acc y = hw::is_less(too_large, hw::absolute(x)) ? 0 : x;
    return hw::fma(hw::subtract(hw::fma(y, constants::log2_e, rounder), rounder), -constants::ln2,
                   y);
  }

 private:
  template <int Count, class Join>
  static WF_INLINE Acc tree_of(array<Acc, Count> x, const Join& join) {
    WF_UNROLL
    for (int width = 1; width < Count; width *= 2) {
      WF_UNROLL
      for (int i = 0; i < Count; i += 2 * width) x[i] = join(x[i], x[i + width]);
    }
    return x[0];
  }
};

template <>
inline constexpr bool widens_short_floats<log_add_exp> = true;
template <class Acc>
struct own_math<log_add_exp, Acc> {
  using type = log_sum_math<Acc>;
};
template <class Acc>
inline constexpr bool has_neutral<log_sum_math<Acc>> = true;
template <class Acc>
inline constexpr bool has_tree_of_items<log_sum_math<Acc>> = true;

}  // namespace detail

/// log(exp(a) + exp(b)), with no overflow on the way. Its identity is -inf.
struct log_add_exp {
  template <class A, class B>
  WF_INLINE auto operator()(const A& a, const B& b) const {
    namespace hw = detail::hw;
    using common = detail::narrowest_holder<A, B>;
    using real = detail::native_real<common>;
    const auto x = detail::convert<real>(a);
    const auto y = detail::convert<real>(b);
    // Equal infinities are no distance apart.
    const real gap = hw::is_equal(x, y) ? 0 : hw::absolute(hw::subtract(x, y));
    const real rest = detail::exp_of_non_positive(hw::negate(gap));
    const real sum = hw::add(real{1}, rest);
    const real lost = hw::divide(hw::subtract(rest, hw::subtract(sum, real{1})), sum);
    return detail::convert<common>(
        hw::add(hw::is_less(x, y) ? y : x, hw::add(detail::logarithm(sum), lost)));
  }
};

}  // namespace warpfold
