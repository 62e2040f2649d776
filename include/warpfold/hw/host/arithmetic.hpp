// Arithmetic on the CPU, for wf::cpu and the simulator.
#pragma once

#include <warpfold/hw/short_float.hpp>

#define WF_DETAIL_RARELY_CALLED WF_HOST_DEVICE __attribute__((noinline))

namespace warpfold::detail::hw {
inline namespace host_target {

/// Hides where `x` came from, so that the compiler cannot fuse a multiply and an add across it.
template <class Real>
WF_INLINE Real rounded(Real x) {
#if defined(__x86_64__)
  asm("" : "+x"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

template <class Real>
WF_INLINE Real add(Real a, Real b) {
  return rounded(a) + rounded(b);
}
template <class Real>
WF_INLINE Real subtract(Real a, Real b) {
  return rounded(a) - rounded(b);
}
template <class Real>
WF_INLINE Real multiply(Real a, Real b) {
  return rounded(a * b);
}

WF_INLINE double to_double(float x) { return double{x}; }
WF_INLINE float to_float(double x) { return float(x); }

WF_INLINE float half_to_float(uint16_t bits) {
  const uint32_t sign = uint32_t{bits} >> 15 << 31;
  const uint32_t magnitude = bits & 0x7fffU;
  if (magnitude < 0x400)
    return bit_cast<float>(sign | bit_cast<uint32_t>(float(magnitude) * 0x1p-24F));
  const uint32_t rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
  return bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
}

WF_INLINE uint16_t to_half(double x) { return round_to_short_float<half_fraction_bits>(x); }
WF_INLINE uint16_t to_bfloat(double x) { return round_to_short_float<bfloat_fraction_bits>(x); }
WF_INLINE uint16_t to_bfloat(float x) { return round_float_to_bfloat(x); }

/// Rounded once in every build: without the instruction, it is a call to the C library.
WF_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WF_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

WF_INLINE float square_root(float x) { return __builtin_sqrtf(x); }
WF_INLINE double square_root(double x) { return __builtin_sqrt(x); }
WF_INLINE float round_down(float x) { return __builtin_floorf(x); }
WF_INLINE double round_down(double x) { return __builtin_floor(x); }
WF_INLINE float absolute(float x) { return __builtin_fabsf(x); }
WF_INLINE double absolute(double x) { return __builtin_fabs(x); }

template <class Real>
WF_INLINE Real divide(Real a, Real b) {
  return rounded(a / b);
}
template <class Real>
WF_INLINE Real reciprocal(Real x) {
  return divide(Real{1}, x);
}
/// The barrier keeps the sign out of a neighbouring fma, where it could change that of a zero.
template <class Real>
WF_INLINE Real negate(Real x) {
  return -rounded(x);
}
template <class Real>
WF_INLINE bool is_less(Real a, Real b) {
  return a < b;
}
template <class Real>
WF_INLINE bool is_equal(Real a, Real b) {
  return a == b;
}

WF_INLINE float approximate_reciprocal(float x) { return reciprocal(x); }
WF_INLINE float approximate_reciprocal_root(float x) { return reciprocal(square_root(x)); }

template <class Real>
WF_INLINE Real larger(Real a, Real b) {
  return a < b || __builtin_isnan(a) ? b : a;
}

}  // namespace host_target
}  // namespace warpfold::detail::hw
