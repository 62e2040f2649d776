// The gradients of running products, log-sums and extremes.
//
// An item's gradient follows from a fold of the items before it, and one of the gradients after it.
// So a sequence is gone through both ways. Beside its declaration, such a formula has
//   accumulator
//   of(scalar, is_reverse)          makes one
//   there, back                     the Maths of the two folds. That of the way back gets the later
//                                   block on the left, where its identity must change no result
//   advance(reached, item)          steps forward, and returns what the step back will need
//   retreat(behind, that, gradient) steps back, and returns the item's gradient
//   has_ordinary_steps              whether retreat_ordinary gives the same bits sooner. It serves
//                                   a run if is_ordinary(behind), and if the run's steps leave
//                                   gauged(so far, that, gradient) finite
//   padding()                       an item that may follow the last, with a gradient of 0
//   shortcut                        none, or quicker steps with the same bits for most whole runs
//   back_depends_on_start           whether a run's total back depends on what reaches its start
//   resident_blocks                 how many blocks' runs of floats fit a multiprocessor
#pragma once

#include <warpfold/algorithm/axis/backward/reductions.hpp>
#include <warpfold/algorithm/axis/backward/split_sum.hpp>
#include <warpfold/op/segmented.hpp>

namespace warpfold::detail {

/// An item that sets a new extreme gets the gradients from its own up to the next such item's.
template <class Acc>
struct running_extreme_backward_formula : backward_operands {
  using accumulator = Acc;
  using key = typename ordered_key<Acc, true>::type;
  using there = plain_math<operation::maximum, key>;
  using back = segmented_math<split_sum_math<Acc>, uint32_t>;
  using shortcut = none;
  static constexpr bool has_ordinary_steps = true;
  static constexpr bool back_depends_on_start = true;
  static constexpr int resident_blocks = 4;
  static constexpr declaration declared{
      "running_extreme_backward", {input, input_gradient, item_gradient}, {sign}};

  Acc item_sign;
  key wins_ties;  ///< 1 in reverse, since of equal items the lower index wins

  static WF_INLINE running_extreme_backward_formula of(double item_sign, bool is_reverse) {
    return {{}, Acc(item_sign), key{is_reverse}};
  }
  static WF_INLINE Acc padding() { return 0; }

  WF_INLINE bool advance(key& best, Acc item) const {
    // Adding 0 makes the two zeros equal, and the limit does so for all NaNs. Adding 1 lets even
    // -inf beat the identity.
    const key own = 1 + lesser<key>(ordered_key<Acc, true>::of(hw::fma(item, item_sign, Acc{0})),
                                    ordered_key<Acc, true>::of(words::infinity<Acc>()) + 1);
    const bool is_new = own + wins_ties > best;
    best = greater(best, own);
    return is_new;
  }

  static WF_INLINE Acc retreat(typename back::value& behind, bool is_new, Acc of_result) {
    const auto sum = behind.folded.plus(split_sum<Acc>::of(of_result));
    behind = {detail::choose(is_new, back::identity().folded, sum),
              behind.heads | uint32_t{is_new}};
    return is_new ? sum.rounded() : 0;
  }

  static WF_INLINE Acc gauged(Acc so_far, bool /*is_new*/, Acc of_result) {
    return hw::fma(of_result, of_result, so_far);
  }
  static WF_INLINE bool is_ordinary(const typename back::value& behind) {
    return behind.folded.is_ordinary();
  }
  static WF_INLINE Acc retreat_ordinary(typename back::value& behind, bool is_new, Acc of_result) {
    const Acc sum = hw::add(behind.folded.ordinary, of_result);
    behind = {{is_new ? 0 : sum, 0}, behind.heads | uint32_t{is_new}};
    return is_new ? sum : 0;
  }
};

/// Item i gets the sum of gradient[j] * exp(item[i] - result[j]) over all j from i on. Every
/// exponential is taken from the largest item so far, so no result's rounding can show.
template <class Acc>
struct running_log_sum_backward_formula : backward_operands {
  using accumulator = Acc;
  using shortcut = none;
  static constexpr bool has_ordinary_steps = true;
  static constexpr bool back_depends_on_start = true;
  static constexpr int resident_blocks = 3;
  static constexpr declaration declared{"running_log_sum_backward",
                                        {input, input_gradient, item_gradient}};

  struct sum_beside_top {
    Acc top, sum;
  };

  /// The sum of exp(item - top).
  struct there {
    using accumulator = Acc;
    using value = sum_beside_top;
    static constexpr bool is_plain = true;

    static WF_INLINE value identity() { return {padding(), 0}; }
    static WF_INLINE value combine(const value& left, const value& right) {
      const bool rises = hw::is_less(left.top, right.top);
      const value high = detail::choose(rises, right, left);
      const Acc low_sum = rises ? left.sum : right.sum;
      return {high.top, hw::fma(low_sum, ratio_between(left.top, right.top), high.sum)};
    }
  };

  /// The sum of gradient * exp(top - result), where `top` is that of the items before the block.
  struct back {
    using accumulator = Acc;
    struct value {
      Acc top;
      split_sum<Acc> sum;
    };
    static constexpr bool is_plain = true;

    static WF_INLINE value identity() { return {words::infinity<Acc>(), {0, 0}}; }
    static WF_INLINE value combine(const value& later, const value& earlier) {
      const Acc decay = ratio_of_exponentials(earlier.top, later.top);
      return {earlier.top, scaled_by(decay, later.sum).plus(earlier.sum)};
    }
  };

  struct step {
    Acc top_before;
    Acc reciprocal_of_sum;  ///< negative if the item is masked
    Acc ratio;  ///< between the item and that top, and negative if the item is the larger
  };

  static WF_INLINE running_log_sum_backward_formula of(double /*scalar*/, bool /*is_reverse*/) {
    return {};
  }
  static WF_INLINE Acc padding() { return identity_of<operation::maximum, Acc>(); }

  static WF_INLINE step advance(sum_beside_top& reached, Acc item) {
    const Acc top = reached.top;
    const bool rises = hw::is_less(top, item);
    const Acc ratio = ratio_between(top, item);
    reached = {rises ? item : top,
               hw::fma(reached.sum, rises ? ratio : Acc{1}, rises ? Acc{1} : ratio)};
    const Acc size = is_masked(item) ? 0 : hw::absolute(ratio);
    return {top, negative_if(is_masked(item), hw::absolute(reciprocal_of(reached.sum))),
            negative_if(rises, size)};
  }

  /// Results that have no gradient pass none on, even if they are NaN. Nothing reaches a masked
  /// item.
  static WF_INLINE Acc retreat(typename back::value& behind, const step& taken, Acc of_result) {
    const bool rises = words::has_sign(taken.ratio);
    const Acc weight = words::is_zero(of_result) ? 0 : hw::absolute(taken.reciprocal_of_sum);
    const auto own = split_sum<Acc>::of(of_result);
    const split_sum<Acc> whole{hw::fma(own.ordinary, weight, behind.sum.ordinary),
                               hw::fma(own.huge, weight, behind.sum.huge)};
    const auto part = scaled_by(hw::absolute(taken.ratio), whole);
    behind = {taken.top_before, detail::choose(rises, part, whole)};
    const Acc found = detail::choose(rises, whole, part).rounded();
    return words::has_sign(taken.reciprocal_of_sum) ? 0 : found;
  }

  static WF_INLINE Acc gauged(Acc so_far, const step& taken, Acc of_result) {
    return hw::add(hw::fma(of_result, of_result, so_far), taken.reciprocal_of_sum);
  }
  static WF_INLINE bool is_ordinary(const typename back::value& behind) {
    return behind.sum.is_ordinary();
  }
  static WF_INLINE Acc retreat_ordinary(typename back::value& behind, const step& taken,
                                        Acc of_result) {
    const bool rises = words::has_sign(taken.ratio);
    const Acc whole =
        hw::fma(of_result, hw::absolute(taken.reciprocal_of_sum), behind.sum.ordinary);
    const Acc part = hw::multiply(hw::absolute(taken.ratio), whole);
    behind = {taken.top_before, {rises ? part : whole, 0}};
    return rises ? whole : part;
  }

 private:
  static WF_INLINE Acc negative_if(bool is_negative, Acc size) {
    return words::or_sign_of(size, is_negative ? Acc{-1} : Acc{1});
  }

  /// Of the lower one's exponential to the higher one's.
  static WF_INLINE Acc ratio_between(Acc a, Acc b) {
    const Acc gap = hw::is_equal(a, b) ? 0 : hw::subtract(a, b);
    return exp_of_non_positive(hw::negate(hw::absolute(gap)));
  }

  /// A sum is NaN, or from 1 to 2^63. So a GPU takes the steps of its hw::reciprocal without the
  /// branch for extreme numbers, which would keep the items of a run from overlapping.
  static WF_INLINE Acc reciprocal_of(Acc sum) {
    if constexpr (hw::device_pass && sizeof(Acc) == 4) {
      const float near = hw::approximate_reciprocal(sum);
      return hw::fma(near, hw::negate(hw::fma(sum, near, -1.0F)), near);
    } else {
      return hw::reciprocal(sum);
    }
  }

  /// A ratio of 0 has only underflowed, so an infinity or a NaN gets past it.
  static WF_INLINE split_sum<Acc> scaled_by(Acc ratio, const split_sum<Acc>& sum) {
    const auto scale = [&](Acc x) { return words::is_regular(x) ? hw::multiply(ratio, x) : x; };
    return {scale(sum.ordinary), scale(sum.huge)};
  }
};

/// The steps of a real running product with no exponents. Each call returns whether all its values
/// were so moderate that none overflowed or underflowed, and otherwise changes no array.
template <class Real>
struct running_product_in_range {
  using number = unbounded<Real>;

  template <class Items>
  static WF_INLINE bool total_there(const Items& items, number& total) {
    gauge seen;
    Real product = 1;
    WF_UNROLL
    for (const Real item : items) product = seen.product(product, item);
    total = number::of(product);
    return seen.is_in_range();
  }

  template <class Items, class Back>
  static WF_INLINE bool total_back(const Items& items, const Items& gradients, Back& total) {
    gauge seen;
    Real gate = 1;
    Real passed = 0;
    WF_UNROLL
    for (int i = Items::size() - 1; i >= 0; --i) {
      gate = seen.product(gate, items[i]);
      passed = hw::multiply(seen.sum(gradients[i], passed), items[i]);
    }
    total = {number::of(gate), number::of(passed)};
    return seen.is_in_range();
  }

  template <class Items, class Back>
  static WF_INLINE bool finish(const Items& items, Items& gradients, const number& start,
                               const Back& behind) {
    gauge seen;
    Items found;
    Real before = seen.product(start.significand, 1);
    WF_UNROLL
    for (int i = 0; i < Items::size(); ++i) {
      found[i] = before;
      before = seen.product(before, items[i]);
    }
    Real passed = behind.sum.rounded();
    WF_UNROLL
    for (int i = Items::size() - 1; i >= 0; --i) {
      const Real sum = seen.sum(gradients[i], passed);
      passed = hw::multiply(sum, items[i]);
      found[i] = hw::multiply(found[i], sum);
    }
    const bool came_exactly = behind.sum.is_zero() || behind.sum.exponent > -100;
    if (!came_exactly || !seen.is_in_range()) return false;
    WF_UNROLL
    for (int i = 0; i < Items::size(); ++i) {
      gradients[i] = hw::add(number::shifted(found[i], start.short_exponent()), Real{0});
    }
    return true;
  }

 private:
  /// Products lie between 2^-50 and 2^20, and so items between 2^-70 and 2^70. Sums lie between
  /// 2^-50 and 2^50, or are 0.
  class gauge {
   public:
    WF_INLINE Real product(Real a, Real b) {
      const Real found = hw::multiply(a, b);
      bound_ = hw::add(bound_, hw::absolute(found));
      is_tiny_ |= int{hw::is_less(hw::absolute(found), Real(0x1p-50))};
      return found;
    }
    WF_INLINE Real sum(Real a, Real b) {
      const Real found = hw::add(a, b);
      bound_ = hw::fma(hw::absolute(found), Real(0x1p-30), bound_);
      is_tiny_ |= int{hw::is_less(hw::absolute(found), Real(0x1p-50))} &
                  int{hw::is_less(Real{0}, hw::absolute(found))};
      return found;
    }
    WF_INLINE bool is_in_range() const {
      return is_tiny_ == 0 && hw::is_less(bound_, Real(0x1p20));
    }

   private:
    Real bound_ = 0;
    int is_tiny_ = 0;
  };
};

/// Item i gets the product of the items before it, times
/// t[i] = gradient[i] + item[i + 1] * t[i + 1].
/// Nothing is divided, so items may be 0. Complex items are conjugated, as in PyTorch.
template <class T>
struct running_product_backward_formula : backward_operands {
  using accumulator = T;
  using number = unbounded<T>;
  using shortcut = stl::conditional_t<is_complex<T>, none, running_product_in_range<T>>;
  static constexpr bool has_ordinary_steps = false;
  static constexpr bool back_depends_on_start = false;
  static constexpr int resident_blocks = 3;
  static constexpr declaration declared{"running_product_backward",
                                        {input, input_gradient, item_gradient}};

  struct there {
    using accumulator = T;
    using value = number;
    static constexpr bool is_plain = true;

    static WF_INLINE value identity() { return number::one(); }
    static WF_INLINE value combine(const value& left, const value& right) {
      return left.times(right).normalized();
    }
  };

  struct back {
    using accumulator = T;
    /// What comes back out of a block is `sum`, and `gate` times what comes into it.
    struct value {
      number gate, sum;
    };
    static constexpr bool is_plain = true;

    static WF_INLINE value identity() { return {number::one(), blank<number>()}; }
    static WF_INLINE value combine(const value& later, const value& earlier) {
      const number sum = earlier.sum.plus(earlier.gate.times(later.sum));
      return {there::combine(later.gate, earlier.gate),
              detail::choose(later.sum.is_zero(), earlier.sum, sum)};
    }
  };

  struct step {
    number before;
    T item;
  };

  static WF_INLINE running_product_backward_formula of(double /*scalar*/, bool /*is_reverse*/) {
    return {};
  }
  static WF_INLINE T padding() { return detail::convert<T>(1); }

  static WF_INLINE step advance(number& reached, const T& item) {
    const step taken{reached, detail::conjugate(item)};
    reached = reached.times(number::of(taken.item));
    return taken;
  }

  /// Results that have no gradient pass none on, even through an infinite item.
  static WF_INLINE T retreat(typename back::value& behind, const step& taken, const T& of_result) {
    const number item = number::of(taken.item);
    const number sum = number::of(of_result).plus(behind.sum);
    behind = {behind.gate.times(item), detail::choose(sum.is_zero(), sum, sum.times(item))};
    return detail::choose(sum.is_zero(), blank<T>(), taken.before.times(sum).rounded());
  }
};

}  // namespace warpfold::detail
