// What each operator does in each accumulator, stated plainly. It shares no code with the library.
//
// An arithmetic has a `value` type, lift(accumulator), join(left, right), result<Out>(value) and,
// if it is built in, identity().
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/oracle_numbers.hpp"

namespace oracle {

enum class operation { callers, sum, product, min, max, and_bits, or_bits, xor_bits, all, any };

template <class T>
T sum(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    return T(sum(a.real(), b.real()), sum(a.imag(), b.imag()));
  } else if constexpr (is_real<T>) {
    // A double has over twice the digits of the narrower reals, so rounding twice does no harm.
    return convert<T>(settled(convert<double>(a)) + settled(convert<double>(b)));
  } else {
    return T(convert<uint128>(a) + convert<uint128>(b));
  }
}

template <class T>
T product(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    return T(sum(product(a.real(), b.real()), -product(a.imag(), b.imag())),
             sum(product(a.real(), b.imag()), product(a.imag(), b.real())));
  } else if constexpr (is_real<T>) {
    return convert<T>(settled(convert<double>(a) * convert<double>(b)));
  } else {
    const uint128 wrapped = convert<uint128>(a) * convert<uint128>(b);
    return T(wrapped);
  }
}

template <class T>
T extreme(bool larger, const T& a, const T& b) {
  if constexpr (is_real<T>) {
    const auto x = convert<double>(a);
    const auto y = convert<double>(b);
    if (std::isnan(x)) return a;
    if (std::isnan(y)) return b;
    const bool a_is_lower = x == y ? std::signbit(x) : x < y;
    return a_is_lower == larger ? b : a;
  } else {
    return (a < b) == larger ? b : a;
  }
}

template <class Acc>
struct values_as_they_are {
  /// A struct, to keep std::vector<bool> out.
  struct value {
    Acc is;
  };
  static value lift(const Acc& x) { return {x}; }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(x.is);
  }
};

template <class Op, class Acc>
struct callers : values_as_they_are<Acc> {
  using typename values_as_they_are<Acc>::value;
  static value join(const value& a, const value& b) { return {Op{}(a.is, b.is)}; }
};

template <operation Which, class Acc, class = void>
struct built_in : values_as_they_are<Acc> {
  using typename values_as_they_are<Acc>::value;
  static constexpr bool is_extreme = Which == operation::min || Which == operation::max;

  static value join(const value& a, const value& b) {
    if constexpr (Which == operation::sum) {
      return {sum(a.is, b.is)};
    } else if constexpr (Which == operation::product) {
      return {product(a.is, b.is)};
    } else if constexpr (is_extreme) {
      return {extreme(Which == operation::max, a.is, b.is)};
    } else if constexpr (Which == operation::and_bits) {
      return {Acc(a.is & b.is)};
    } else if constexpr (Which == operation::or_bits) {
      return {Acc(a.is | b.is)};
    } else if constexpr (Which == operation::xor_bits) {
      return {Acc(a.is ^ b.is)};
    } else {
      return {Acc(Which == operation::all ? a.is && b.is : a.is || b.is)};
    }
  }

  static value identity() {
    if constexpr (is_extreme && is_real<Acc>) {
      return {convert<Acc>(Which == operation::min ? HUGE_VAL : -HUGE_VAL)};
    } else if constexpr (is_extreme && is_integer<Acc>) {
      return {Which == operation::min ? highest<Acc>() : lowest<Acc>()};
    } else if constexpr (Which == operation::and_bits) {
      return {Acc(~uint128{0})};
    } else {
      const bool is_one =
          Which == operation::product || Which == operation::all || Which == operation::min;
      return {convert<Acc>(is_one ? 1 : 0)};
    }
  }
};

template <class Arithmetic>
inline constexpr bool is_float_sum = false;
template <class Acc>
inline constexpr bool is_float_sum<built_in<operation::sum, Acc>> = is_real<Acc> || is_complex<Acc>;

/// A real product carries its exponent apart, so that only a result can overflow.
template <class Real>
struct built_in<operation::product, Real, std::enable_if_t<is_real<Real>>> {
  struct value {
    double fraction;
    std::int64_t exponent;
  };

  static value lift(const Real& x) {
    const auto wide = convert<double>(x);
    int exponent = 0;
    const double fraction = std::isfinite(wide) ? std::frexp(wide, &exponent) : wide;
    return {fraction, exponent};
  }
  static value join(const value& a, const value& b) {
    const value joined = lift(convert<Real>(a.fraction * b.fraction));
    return {joined.fraction, joined.exponent + a.exponent + b.exponent};
  }
  template <class Out>
  static Out result(const value& x) {
    const auto exponent = int(std::clamp<std::int64_t>(x.exponent, -5000, 5000));
    return convert<Out>(std::ldexp(x.fraction, exponent));
  }
  static value identity() { return {0.5, 1}; }
};

}  // namespace oracle
