// Real and complex numbers whose exponent has no limits, with the roundings of ordinary ones.
#pragma once

#include <warpfold/op/affine.hpp>

namespace warpfold::detail {

template <class T>
WF_INLINE T conjugate(const T& x) {
  if constexpr (is_complex<T>) {
    const auto parts = detail::bit_cast<complex_parts<T>>(x);
    return detail::bit_cast<T>(
        complex_parts<T>{parts.real, words::times_sign_of(parts.imag, part_of<T>{-1})});
  } else {
    return x;
  }
}

/// significand * 2^exponent. Where the significand is 0, infinite or NaN, the exponent does not
/// matter.
template <class T>
struct unbounded {
  using real = part_of<T>;

  T significand;
  int64_t exponent;

  /// The larger part of its significand has a magnitude in [1, 2).
  static WF_INLINE unbounded of(const T& x, int64_t exponent = 0) {
    if constexpr (is_complex<T>) {
      const auto split = scaled<real>::of(detail::bit_cast<real>(detail::magnitude_bits(x)));
      return {shifted(x, -int(split.exponent)), exponent + split.exponent};
    } else {
      const auto split = scaled<real>::of(x);
      return {split.significand, exponent + split.exponent};
    }
  }
  static WF_INLINE unbounded one() { return {detail::convert<T>(1), 0}; }

  /// The significand may triple at each step, so a long product must be `normalized` on its way.
  WF_INLINE unbounded times(const unbounded& other) const {
    return {detail::multiply(significand, other.significand), exponent + other.exponent};
  }
  WF_INLINE unbounded normalized() const { return of(significand, exponent); }

  WF_INLINE unbounded plus(const unbounded& other) const {
    constexpr int64_t far = 100;  // from here on, the smaller one changes no bit
    int gap = int(clamped(exponent - other.exponent, -far, far));
    if (other.is_zero()) gap = far;
    if (is_zero()) gap = -far;
    const auto lowered = [](const T& x, int by) {
      const real factor = words::power_of_two<real>(lesser(by, 0));
      return detail::each_part(x, [&](real part) { return hw::multiply(part, factor); });
    };
    return of(detail::add(lowered(significand, gap), lowered(other.significand, -gap)),
              gap > 0 ? exponent : other.exponent);
  }

  WF_INLINE bool is_zero() const { return detail::is_zero(significand); }

  /// The exponent, or one that is as far out of range and fits 16 bits.
  WF_INLINE int short_exponent() const { return int(clamped<int64_t>(exponent, -8192, 8192)); }
  WF_INLINE T rounded() const { return shifted(significand, short_exponent()); }

  static WF_INLINE T shifted(const T& x, int by) {
    return detail::each_part(x, [&](real part) { return words::times_power_of_two(part, by); });
  }
};

}  // namespace warpfold::detail
