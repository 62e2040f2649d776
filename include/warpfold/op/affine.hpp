// The steps of a linear recurrence, and the operator that chains them.
#pragma once

#include <warpfold/op/in_range.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold {

/// The map from h to gate * h + state. T is float, double or a complex of them.
template <class T>
struct affine {
  T gate;
  T state;  ///< what the map gives for an h of 0
};

namespace detail {

/// Steps whose product of gates is gate * 2^exponent. The larger part of `gate` has a magnitude in
/// [1, 2), unless it is 0, infinite or NaN.
template <class T>
struct chained_steps {
  T gate, state;
  /// It fits an int. Padding after that would make nvcc move the struct byte by byte.
  stl::conditional_t<alignof(T) <= sizeof(int), int, int64_t> exponent;
};

/// The bits of |x|, or of the larger part of a complex x. They compare as magnitudes do.
template <class T>
WF_INLINE auto magnitude_bits(const T& x) {
  if constexpr (is_complex<T>) {
    const auto parts = detail::bit_cast<complex_parts<T>>(x);
    return greater(detail::magnitude_bits(parts.real), detail::magnitude_bits(parts.imag));
  } else {
    return words::bits_of(x) & ~real_format<T>::sign;
  }
}

template <class T>
WF_INLINE bool is_zero(const T& x) {
  return detail::magnitude_bits(x) == 0;
}

template <class T, class Function>
WF_INLINE T each_part(const T& x, Function function) {
  if constexpr (is_complex<T>) {
    const auto parts = detail::bit_cast<complex_parts<T>>(x);
    return detail::bit_cast<T>(complex_parts<T>{function(parts.real), function(parts.imag)});
  } else {
    return function(x);
  }
}

template <class T>
struct affine_math {
  static_assert(is_one_of<part_of<T>, float, double>,
                "warpfold: a wf::affine holds float, double or complex numbers");
  using accumulator = affine<T>;
  using value = chained_steps<T>;
  static constexpr bool is_plain = true;
  /// Exponents stop here, so that two add up within an int.
  static constexpr int max_exponent = 1 << 29;

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return normalized(detail::convert<T>(item.gate), detail::convert<T>(item.state), 0);
  }
  static WF_INLINE value identity() { return {detail::convert<T>(1), blank<T>(), 0}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    const bool resets = detail::is_zero(left.gate) || detail::is_zero(right.gate);
    const T product = detail::choose(resets, blank<T>(), detail::multiply(left.gate, right.gate));
    const T state = applied(right, left.state);
    if constexpr (is_complex<T>) {
      return normalized(product, state, limited(int(left.exponent) + int(right.exponent)));
    } else {
      const auto split = scaled<real>::of_product(product, 0);
      return {split.significand, state,
              limited(int(left.exponent) + int(right.exponent) + int(split.exponent))};
    }
  }

  /// The state after `steps`, from the one before them.
  static WF_INLINE T applied(const value& steps, const T& before) {
    // The gate takes as much of the exponent as it can. The state takes the rest, which is exact
    // unless the product is out of range anyway. So a real product is rounded once.
    const int near =
        clamped(int(steps.exponent), 1 - real_format<real>::bias, +real_format<real>::bias);
    const real factor = words::power_of_two<real>(near);
    const T gate = detail::each_part(steps.gate, [&](real x) { return hw::multiply(x, factor); });
    const bool is_near = !hw::device_pass && near == int(steps.exponent);  // a GPU does not branch
    const T product =
        detail::multiply(gate, is_near ? before : shifted(before, int(steps.exponent) - near));
    // Nothing crosses a zero gate. A zero state gives +0, or NaN if the gate is not finite.
    const T of_zero = detail::add(detail::multiply(gate, blank<T>()), blank<T>());
    const bool has_zero = detail::is_zero(steps.gate) || detail::is_zero(before);
    return detail::add(detail::choose(has_zero, of_zero, product), steps.state);
  }

  template <class Out>
  static WF_INLINE Out result(const value& x) {
    using part = decltype(Out::state);
    return {detail::convert<part>(shifted(x.gate, int(x.exponent))),
            detail::convert<part>(x.state)};
  }

  /// Carries of version 1 have no exponents. An infinite gate there is one that has overflowed, and
  /// must still leave a zero state as it is. A complex one may also have overflowed to NaN.
  using first_value = affine<T>;
  static WF_INLINE value from_first(const first_value& saved) {
    const auto size = detail::magnitude_bits(saved.gate);
    if (size < real_format<real>::infinity) return lift(saved);
    if constexpr (is_complex<T>) {
      return {detail::convert<T>(1), saved.state, max_exponent};
    } else {
      if (size != real_format<real>::infinity) return lift(saved);
      return {words::or_sign_of(T{1}, saved.gate), saved.state, max_exponent};
    }
  }

 private:
  using real = part_of<T>;

  static WF_INLINE int limited(int exponent) {
    return clamped(exponent, -max_exponent, +max_exponent);
  }

  /// No exponent may turn the product of an infinite gate and a state into NaN. So a real one
  /// starts with the highest, which small gates cannot bring down, and a complex one keeps none.
  static WF_INLINE value normalized(const T& gate, const T& state, int exponent) {
    const auto size = detail::magnitude_bits(gate);
    const bool is_finite = size < real_format<real>::infinity;
    const auto split = scaled<real>::of(detail::bit_cast<real>(size));
    if constexpr (is_complex<T>) {
      return {shifted(gate, -int(split.exponent)), state,
              is_finite ? exponent + int(split.exponent) : 0};
    } else {
      return {words::or_sign_of(split.significand, gate), state,
              is_finite ? exponent + int(split.exponent) : max_exponent};
    }
  }

  static WF_INLINE T shifted(const T& x, int exponent) {
    return detail::each_part(x,
                             [&](real part) { return words::times_power_of_two(part, exponent); });
  }
};

/// Real steps with no exponents. These have the bits of affine_math where every value is finite and
/// no product of gates underflows.
template <class Real>
struct finite_affine_math {
  using value = affine<Real>;
  static constexpr bool is_plain = true;

  /// Adding +0 to a product is all that a zero then needs.
  static WF_INLINE value combine(const value& left, const value& right) {
    return {hw::fma(left.gate, right.gate, Real{0}),
            hw::add(hw::fma(right.gate, left.state, Real{0}), right.state)};
  }
};

/// The product of the gates that shrink a state without resetting it. No product of some of the
/// gates is smaller, unless it is an exact 0.
template <class Real>
class least_gate_product {
 public:
  WF_INLINE void see(Real gate) {
    // Doubling the bits drops the sign, and taking 1 from that sends the zeros to the top.
    if (2 * words::bits_of(gate) - 1 < 2 * words::bits_of(Real{1}) - 1) {
      least_ = hw::multiply(least_, gate);
    }
  }
  WF_INLINE bool is_in_range() const {
    return hw::is_less(words::power_of_two<Real>(4 - real_format<Real>::bias),
                       hw::absolute(least_));
  }

 private:
  Real least_ = 1;
};

/// The in_range_math of real steps. A scan applies the prefix's exponent to each result's gate.
template <class Real>
class in_range_affine : public finite_affine_math<Real> {
 public:
  using value = affine<Real>;
  template <class Out>
  static constexpr bool gives = stl::is_same_v<Out, value>;

  /// `growth` is the product of 1 + |gate|, and `states` the sum of |state|.
  struct gauge {
    least_gate_product<Real> least;
    Real growth = 1, states = 0;

    WF_INLINE void see(const value& step) {
      least.see(step.gate);
      growth = hw::fma(growth, hw::absolute(step.gate), growth);
      states = hw::add(states, hw::absolute(step.state));
    }
    WF_INLINE bool is_in_range() const {
      return least.is_in_range() && leaves_room(growth) && leaves_room(states);
    }
  };

  static WF_INLINE bool can_follow(const chained_steps<Real>& before) {
    return leaves_room(before.gate) && leaves_room(before.state);
  }

  WF_INLINE explicit in_range_affine(const chained_steps<Real>& before)
      : start{before.gate, before.state}, exponent_(int(before.exponent)) {}

  static WF_INLINE value lift(const value& item) { return item; }
  static WF_INLINE chained_steps<Real> widened(const value& total) {
    return affine_math<Real>::lift(total);
  }
  template <class Out>
  WF_INLINE Out result(const value& x) const {
    return {words::times_power_of_two(x.gate, exponent_), x.state};
  }

  value start;

 private:
  static WF_INLINE bool leaves_room(Real x) {
    return hw::is_less(hw::absolute(x), words::power_of_two<Real>(real_format<Real>::bias / 2 - 1));
  }

  int exponent_;
};

template <class Real>
struct in_range_math_of<affine_math<Real>, affine<Real>> {
  using type = stl::conditional_t<is_real<Real>, in_range_affine<Real>, none>;
};

}  // namespace detail

/// The map that applies `earlier` and then `later`. Its identity is {1, 0}. In a scan or a
/// reduction, a product of gates overflows or underflows only as a result.
struct compose {
  template <class T>
  WF_INLINE affine<T> operator()(const affine<T>& earlier, const affine<T>& later) const {
    using math = detail::affine_math<T>;
    return math::template result<affine<T>>(math::combine(math::lift(earlier), math::lift(later)));
  }
};

namespace detail {
template <class T>
struct own_math<compose, affine<T>> {
  using type = affine_math<T>;
};
}  // namespace detail

}  // namespace warpfold
