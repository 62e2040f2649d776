// Arithmetic on a GPU. An instruction that names its rounding is never contracted into an fma, and
// one written as PTX keeps its subnormals under --use_fast_math. That flag flushes them even in
// C++'s signs and comparisons, so those are PTX too.
#pragma once

#include <warpfold/hw/short_float.hpp>

#if defined(WF_BRIDGE_NO_CALLS)
#define WF_DETAIL_RARELY_CALLED WF_INLINE
#else
#define WF_DETAIL_RARELY_CALLED __host__ __device__ __noinline__
#endif

namespace warpfold::detail::hw {
inline namespace cuda_target {

__device__ __forceinline__ float add(float a, float b) {
  asm("add.rn.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
__device__ __forceinline__ float subtract(float a, float b) {
  asm("sub.rn.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
__device__ __forceinline__ float multiply(float a, float b) {
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
__device__ __forceinline__ double add(double a, double b) { return __dadd_rn(a, b); }
__device__ __forceinline__ double subtract(double a, double b) { return __dsub_rn(a, b); }
__device__ __forceinline__ double multiply(double a, double b) { return __dmul_rn(a, b); }

__device__ __forceinline__ double to_double(float x) {
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
  return wide;
}
__device__ __forceinline__ float to_float(double x) {
  float narrow;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(x));
  return narrow;
}

__device__ __forceinline__ float half_to_float(uint16_t bits) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
  return wide;
}
__device__ __forceinline__ uint16_t to_half(float x) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
__device__ __forceinline__ uint16_t to_half(double x) {
  uint16_t bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}

__device__ __forceinline__ uint16_t to_bfloat(float x) {
#if __CUDA_ARCH__ >= 800
  uint16_t bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  return round_float_to_bfloat(x);
#endif
}
__device__ __forceinline__ uint16_t to_bfloat(double x) {
#if __CUDA_ARCH__ >= 900
  uint16_t bits;
  asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
#else
  return round_to_short_float<bfloat_fraction_bits>(x);
#endif
}

__device__ __forceinline__ float fma(float a, float b, float c) {
  asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(a) : "f"(a), "f"(b), "f"(c));
  return a;
}
__device__ __forceinline__ float divide(float a, float b) {
  asm("div.rn.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
__device__ __forceinline__ float reciprocal(float x) {
  asm("rcp.rn.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ float square_root(float x) {
  asm("sqrt.rn.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ float round_down(float x) {
  asm("cvt.rmi.f32.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ float negate(float x) {
  asm("neg.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ float absolute(float x) {
  asm("abs.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ bool is_less(float a, float b) {
  int answer;
  asm("{.reg .pred p; setp.lt.f32 p, %1, %2; selp.s32 %0, 1, 0, p;}"
      : "=r"(answer)
      : "f"(a), "f"(b));
  return answer != 0;
}
__device__ __forceinline__ bool is_equal(float a, float b) {
  int answer;
  asm("{.reg .pred p; setp.eq.f32 p, %1, %2; selp.s32 %0, 1, 0, p;}"
      : "=r"(answer)
      : "f"(a), "f"(b));
  return answer != 0;
}

__device__ __forceinline__ double fma(double a, double b, double c) { return __fma_rn(a, b, c); }
__device__ __forceinline__ double divide(double a, double b) { return __ddiv_rn(a, b); }
__device__ __forceinline__ double reciprocal(double x) { return __drcp_rn(x); }
__device__ __forceinline__ double square_root(double x) { return __dsqrt_rn(x); }
__device__ __forceinline__ double round_down(double x) { return ::floor(x); }
__device__ __forceinline__ double negate(double x) { return -x; }
__device__ __forceinline__ double absolute(double x) { return ::fabs(x); }
__device__ __forceinline__ bool is_less(double a, double b) { return a < b; }
__device__ __forceinline__ bool is_equal(double a, double b) { return a == b; }

/// One instruction each, within an ulp or two, for a normal operand and result.
__device__ __forceinline__ float approximate_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}
__device__ __forceinline__ float approximate_reciprocal_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}

/// Passes over a NaN, unless both are. Of two zeros it may give either.
__device__ __forceinline__ float larger(float a, float b) {
  asm("max.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}
__device__ __forceinline__ double larger(double a, double b) { return ::fmax(a, b); }

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
