// Signs, classes and exponents of one word of a pair.
#pragma once

#include <warpfold/hw/arithmetic.hpp>
#include <warpfold/number/kinds.hpp>

namespace warpfold::detail::words {

template <class Real>
WF_INLINE unsigned_like<Real> bits_of(Real x) {
  return bit_cast<unsigned_like<Real>>(x);
}

/// `exponent` is that of a normal number.
template <class Real>
WF_INLINE Real power_of_two(int exponent) {
  using format = real_format<Real>;
  return bit_cast<Real>(typename format::bits(exponent + format::bias) << format::fraction_bits);
}

template <class Real>
WF_INLINE Real infinity() {
  return bit_cast<Real>(+real_format<Real>::infinity);
}

template <class Real>
WF_INLINE bool has_sign(Real x) {
  return (bits_of(x) & real_format<Real>::sign) != 0;
}

/// `x`, negative if either it or `other` is.
template <class Real>
WF_INLINE Real or_sign_of(Real x, Real other) {
  return bit_cast<Real>(bits_of(x) | (bits_of(other) & real_format<Real>::sign));
}

/// `x`, negated if `other` is negative.
template <class Real>
WF_INLINE Real times_sign_of(Real x, Real other) {
  return bit_cast<Real>(bits_of(x) ^ (bits_of(other) & real_format<Real>::sign));
}

template <class Real>
WF_INLINE bool is_zero(Real x) {
  return hw::is_equal(x, Real{0});
}

/// The top 32 bits, which have the sign and the exponent. Testing them as an integer leaves a GPU's
/// scarce double-precision units to the arithmetic.
template <class Real>
WF_INLINE uint32_t upper_bits(Real x) {
  return uint32_t(bits_of(x) >> (8 * sizeof(Real) - 32));
}

WF_INLINE bool is_finite(float x) { return hw::is_less(hw::absolute(x), infinity<float>()); }
WF_INLINE bool is_finite(double x) {
  return upper_bits(x) << 1 < upper_bits(infinity<double>()) << 1;
}

/// Neither zero, infinite nor NaN.
template <class Real>
WF_INLINE bool is_regular(Real x) {
  return is_finite(x) && !is_zero(x);
}

/// Whether every one is far enough from both ends of the range that its reciprocal is normal, and
/// that no rounding error of its size, nor the error of that, underflows. One comparison decides.
template <class Real, class... Others>
WF_INLINE bool are_moderate(Real first, Others... others) {
  constexpr int bias = real_format<Real>::bias;
  const uint32_t lowest = upper_bits(power_of_two<Real>(2 * digits_of<Real>() - bias + 1)) << 1;
  const uint32_t too_high = upper_bits(power_of_two<Real>(bias - 1)) << 1;
  uint32_t furthest = (upper_bits(first) << 1) - lowest;
  ((furthest = greater(furthest, (upper_bits(others) << 1) - lowest)), ...);
  return furthest < too_high - lowest;
}

/// floor(log2(|x|)), for a regular `x`.
template <class Real>
WF_INLINE int exponent_of(Real x) {
  using format = real_format<Real>;
  const int shift = (bits_of(x) & format::infinity) == 0 ? digits_of<Real>() : 0;
  const auto field = bits_of(hw::multiply(x, power_of_two<Real>(shift))) & format::infinity;
  return int(field >> format::fraction_bits) - format::bias - shift;
}

/// x * 2^exponent, rounded once if `x` is near 1. Beyond twice the range, the exponent is clamped.
template <class Real>
WF_INLINE Real times_power_of_two(Real x, int exponent) {
  constexpr int reach = real_format<Real>::bias - 1;
  const int last = clamped(exponent, -reach, reach);
  const int first = clamped(exponent - last, -reach, reach);
  return hw::multiply(hw::multiply(x, power_of_two<Real>(first)), power_of_two<Real>(last));
}

}  // namespace warpfold::detail::words
