// Arithmetic on the CPU, for wf::cpu and the simulator.
#pragma once

#include <warpfold/hw/short_float.hpp>

#define WF_DETAIL_RARELY_CALLED WF_HOST_DEVICE __attribute__((noinline))

namespace warpfold::detail::hw {
inline namespace host_target {

/// Hides where `x` came from. A loop that does so cannot become vector instructions.
template <class Real>
WF_INLINE Real opaque(Real x) {
#if defined(__x86_64__)
  asm("" : "+x"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

/// No multiply and add are fused across this. vectors.hpp says which builds need no barrier.
template <class Real>
WF_INLINE Real rounded(Real x) {
#if defined(WF_DETAIL_CHOOSES_VECTORS)
  return x;
#else
  return opaque(x);
#endif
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

// The conversions of halves have no branches, so that loops of them become vector instructions.
WF_INLINE float half_to_float(uint16_t bits) {
  const uint32_t sign = uint32_t{bits} >> 15 << 31;
  const int32_t magnitude = bits & 0x7fff;
  const int32_t rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
  const auto subnormal = bit_cast<int32_t>(float(magnitude) * 0x1p-24F);
  const int32_t normal = (magnitude << 13) + (rebias << 23);
  return bit_cast<float>(sign | uint32_t(magnitude < 0x400 ? subnormal : normal));
}

WF_INLINE uint16_t to_half(float x) {
  const auto bits = bit_cast<uint32_t>(x);
  const auto magnitude = int32_t(bits & 0x7fffffff);
  const int32_t finite = lesser(magnitude, 0x47800000);  // 2^16 rounds to infinity
  // Beside 0.5, a float's last place is that of a subnormal half.
  const int32_t subnormal = bit_cast<int32_t>(bit_cast<float>(finite) + 0.5F) - 0x3f000000;
  const int32_t normal = (finite - ((127 - 15) << 23) + 0xfff + (finite >> 13 & 1)) >> 13;
  const auto number = uint32_t(finite < 0x38800000 ? subnormal : normal) | bits >> 31 << 15;
  return uint16_t(magnitude > 0x7f800000 ? 0x7fff : number);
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
  return -opaque(x);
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
template <class Real>
WF_INLINE Real larger_or_nan(Real a, Real b) {
  return a < b || __builtin_isnan(b) ? b : a;
}

}  // namespace host_target
}  // namespace warpfold::detail::hw
