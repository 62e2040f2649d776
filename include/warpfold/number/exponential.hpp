// exp and log of float and double, within 3 ulp. They are made of IEEE operations alone, so every
// target gives the same bits, and they have no branches, so a CPU's loops of them vectorise.
#pragma once

#include <warpfold/number/double_word/word.hpp>

namespace warpfold::detail {

template <class Real>
struct exp_constants {
  static constexpr Real log2_e = Real(0x1.71547652b82fep0);
  static constexpr Real ln2 = Real(0x1.62e42fefa39efp-1);
  static constexpr Real ln2_rest = Real(sizeof(Real) == 4 ? -0x1.05c61p-29 : 0x1.abc9e3b39803fp-56);
  /// Adding it rounds a number to an integer, which is then in the lowest bits of the sum.
  static constexpr Real rounder = Real(uint64_t{3} << (digits_of<Real>() - 2));
};

/// Horner's rule. `unit` is a power of two, and multiplies every coefficient.
template <class Real, class... Lower>
WF_INLINE Real polynomial(Real x, double unit, double highest, Lower... lower) {
  auto sum = Real(highest * unit);
  ((sum = hw::fma(sum, x, Real(lower * unit))), ...);
  return sum;
}

/// unit * exp(x), for |x| up to ln(2) / 2. The coefficients minimise the largest relative error.
WF_INLINE float exp_near_zero(float x, double unit = 1) {
  return polynomial(x, unit, 0x1.10625ep-7, 0x1.572a9ep-5, 0x1.5557bp-3, 0x1.fffdfap-2, 1.0, 1.0);
}
WF_INLINE double exp_near_zero(double x, double unit = 1) {
  return polynomial(x, unit, 0x1.ad80ad860dd6bp-26, 0x1.28adb4925785cp-22, 0x1.71df24c41220dp-19,
                    0x1.a01999c79df73p-16, 0x1.a01a012a80badp-13, 0x1.6c16c184427f3p-10,
                    0x1.1111111127ba4p-7, 0x1.5555555550811p-5, 0x1.55555555554fap-3,
                    0x1.000000000000ap-1, 1.0, 1.0);
}

/// x as a whole number of doublings, n * ln(2), and a remainder.
template <class Real>
struct doublings_of {
  using constants = exp_constants<Real>;

  Real count;
  /// count + offset, moved to the place of a Real's exponent. Higher bits are lost.
  unsigned_like<Real> field;
  /// With ln(2) rounded to a Real. For that it is exact.
  Real remainder;

  /// `offset` is an integer.
  WF_INLINE doublings_of(Real x, Real offset) {
    const Real rounder = constants::rounder + offset;
    const Real rounded = hw::fma(x, constants::log2_e, rounder);
    count = hw::subtract(rounded, rounder);
    field = words::bits_of(rounded) << real_format<Real>::fraction_bits;
    remainder = hw::fma(count, -constants::ln2, x);
  }

  WF_INLINE Real true_remainder() const { return hw::fma(count, -constants::ln2_rest, remainder); }
};

/// 2^n is not always a normal number, so 2^64 of it moves to the other factor. Only their product
/// rounds to a subnormal. At this x and below, the power of two is 0.
template <class Real>
WF_INLINE Real at_least_lowest_exponent(Real x) {
  return hw::larger_or_nan(x, -(real_format<Real>::bias + 64) * exp_constants<Real>::ln2);
}

/// The bits of `exponential`, in fewer instructions.
template <class Real>
WF_INLINE Real exp_of_non_positive(Real x) {
  const doublings_of<Real> parts(at_least_lowest_exponent(x), real_format<Real>::bias + 64);
  return hw::multiply(exp_near_zero(parts.true_remainder(), 0x1p-64), bit_cast<Real>(parts.field));
}

template <class Real>
WF_INLINE Real exponential(Real x) {
  constexpr Real bias = real_format<Real>::bias;
  constexpr Real overflows = (bias + 2) * exp_constants<Real>::ln2;
  const bool is_positive = hw::is_less(Real{0}, x);
  const doublings_of<Real> parts(
      hw::is_less(overflows, x) ? overflows : at_least_lowest_exponent(x),
      is_positive ? bias - 64 : bias + 64);
  const Real factor = hw::multiply(exp_near_zero(parts.true_remainder()),
                                   is_positive ? Real(0x1p64) : Real(0x1p-64));
  return hw::multiply(factor, bit_cast<Real>(parts.field));
}

/// (2 * atanh(s) - 2 * s) / s^3 as a function of s^2, for |s| up to 0.2.
WF_INLINE float atanh_tail(float square) {
  return polynomial(square, 1, 0x1.37224cp-2, 0x1.992826p-2, 0x1.5555b8p-1);
}
WF_INLINE double atanh_tail(double square) {
  return polynomial(square, 1, 0x1.1c025a1f86788p-3, 0x1.0db846f6e97d1p-3, 0x1.3b36ebac71b61p-3,
                    0x1.745c418994a66p-3, 0x1.c71c74b868782p-3, 0x1.24924921b5302p-2,
                    0x1.999999999c4afp-2, 0x1.555555555554ep-1);
}

/// log(a / b * 2^more_doublings), with no rounding of the quotient. Both are positive and far from
/// the ends of the range, or `a` is NaN.
template <class Real>
WF_INLINE Real log_of_ratio(Real a, Real b, int more_doublings = 0) {
  using constants = exp_constants<Real>;
  constexpr int fraction_bits = real_format<Real>::fraction_bits;
  // The bits of a number are roughly its logarithm. This brings the ratio between 2/3 and 3/2.
  const auto gap = words::bits_of(a) - words::bits_of(b) + (uint64_t{1} << (fraction_bits - 1));
  const auto field = unsigned_like<Real>(gap >> fraction_bits << fraction_bits);
  const auto near = bit_cast<Real>(words::bits_of(b) + field);
  const auto upper = int32_t(words::upper_bits(bit_cast<Real>(field)));
  const auto count = Real((upper >> fraction_bits % 32) + more_doublings);

  const Real s = hw::divide_moderate(hw::subtract(a, near), hw::add(a, near));
  const Real square = hw::multiply(s, s);
  const Real tail = hw::fma(hw::multiply(s, square), atanh_tail(square),
                            hw::multiply(count, constants::ln2_rest));
  return hw::fma(count, constants::ln2, hw::fma(s, Real{2}, tail));
}

template <class Real>
WF_INLINE Real logarithm(Real x) {
  const bool is_small = hw::is_less(x, Real{1});
  const Real moderate = hw::multiply(x, is_small ? Real(0x1p64) : Real(0x1p-64));
  const Real found = log_of_ratio(moderate, Real{1}, is_small ? -64 : 64);
  // The root keeps infinity and NaN, and makes NaN of a negative number.
  const Real special = words::is_zero(x) ? -words::infinity<Real>() : hw::square_root(x);
  return hw::is_less(Real{0}, x) && words::is_finite(x) ? found : special;
}

}  // namespace warpfold::detail
