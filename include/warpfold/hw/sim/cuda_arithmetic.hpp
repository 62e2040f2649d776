// CUDA's functions on numbers and their bits, for the simulator. Part of cuda_names.hpp.
#pragma once

#if !defined(__CUDACC__)

// As under nvcc, these put every overload of abs, sqrt, isnan and the rest in the global namespace.
#include <math.h>    // NOLINT(modernize-deprecated-headers)
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)

#include <cmath>
#include <limits>
#include <warpfold/hw/host/arithmetic.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpfold::detail::simulator {

/// The type in which C++ would compare two numbers.
template <class A, class B, class Sum = decltype(A() + B())>
using compared_as = std::enable_if_t<std::is_arithmetic_v<Sum>, Sum>;

/// A GPU takes -0 to be below +0.
template <class T>
bool is_below(T a, T b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

template <class Integer>
Integer saturate(double whole) {
  using limits = std::numeric_limits<Integer>;
  return std::isnan(whole) ? 0 : Integer(std::fmin(fmax(whole, limits::min()), limits::max()));
}

namespace cuda_names {

/// Of a NaN and a number, these give the number.
template <class A, class B, class T = compared_as<A, B>>
T min(A a, B b) {
  return std::isnan(T(a)) || is_below(T(b), T(a)) ? T(b) : T(a);
}
template <class A, class B, class T = compared_as<A, B>>
T max(A a, B b) {
  return std::isnan(T(a)) || is_below(T(a), T(b)) ? T(b) : T(a);
}

// Templates, so that they give way to those of a C library that has them, as C23 does.
template <class = void>
float rsqrtf(float x) {
  return float(1 / std::sqrt(double{x}));
}
template <class T, class Real = std::conditional_t<std::is_same_v<T, float>, float, double>,
          class = compared_as<T, T>>
Real rsqrt(T x) {
  return Real(1 / std::sqrt(double(x)));
}

inline float __fadd_rn(float a, float b) { return hw::add(a, b); }
inline float __fsub_rn(float a, float b) { return hw::subtract(a, b); }
inline float __fmul_rn(float a, float b) { return hw::multiply(a, b); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline double __dadd_rn(double a, double b) { return hw::add(a, b); }
inline double __dsub_rn(double a, double b) { return hw::subtract(a, b); }
inline double __dmul_rn(double a, double b) { return hw::multiply(a, b); }
inline double __fma_rn(double a, double b, double c) { return std::fma(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
/// A GPU multiplies by the reciprocal, which it takes as 0 below the normal range.
inline float __fdividef(float a, float b) {
  return fabsf(b) > 0x1p126F ? a * copysignf(0, b) : a / b;
}

inline int __float_as_int(float x) { return bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return bit_cast<unsigned>(x); }
inline float __int_as_float(int bits) { return bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return bit_cast<float>(bits); }
inline long long __double_as_longlong(double x) { return bit_cast<long long>(x); }
inline double __longlong_as_double(long long bits) { return bit_cast<double>(bits); }

inline int __float2int_rn(float x) { return saturate<int>(rintf(x)); }
inline int __float2int_rz(float x) { return saturate<int>(truncf(x)); }
inline int __float2int_rd(float x) { return saturate<int>(floorf(x)); }
inline int __float2int_ru(float x) { return saturate<int>(ceilf(x)); }
inline unsigned __float2uint_rn(float x) { return saturate<unsigned>(rintf(x)); }
inline unsigned __float2uint_rz(float x) { return saturate<unsigned>(truncf(x)); }
inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(unsigned(bits)); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(uint64_t(bits)); }
inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; ++i) reversed = reversed << 1 | (bits >> i & 1);
  return reversed;
}
inline unsigned __brev(unsigned bits) { return unsigned(__brevll(bits) >> 32); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t{high} << 32 | low) << shift % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t{high} << 32 | low) >> shift % 32);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint64_t chosen = 0;
  for (int i = 0; i < 4; ++i) chosen |= (bytes >> (selector >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return unsigned(chosen);
}
inline int __mulhi(int a, int b) { return int(int64_t{a} * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t{a} * b >> 32); }

}  // namespace cuda_names
}  // namespace warpfold::detail::simulator

// glibc declares these names and does not export them, so they have to be defined beside its own.
inline float __expf(float x) noexcept { return expf(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
/// By way of the logarithm, as on a GPU, so a negative `x` gives NaN.
inline float __powf(float x, float y) noexcept { return exp2f(y * log2f(x)); }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#endif
