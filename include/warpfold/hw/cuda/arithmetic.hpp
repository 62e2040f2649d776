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

// Each defines a function of floats that is one instruction.
#define WF_DETAIL_OF_ONE(name, instruction)         \
  __device__ __forceinline__ float name(float x) {  \
    asm(instruction " %0, %1;" : "=f"(x) : "f"(x)); \
    return x;                                       \
  }
#define WF_DETAIL_OF_TWO(name, instruction)                     \
  __device__ __forceinline__ float name(float a, float b) {     \
    asm(instruction " %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b)); \
    return a;                                                   \
  }

WF_DETAIL_OF_TWO(add, "add.rn.f32")
WF_DETAIL_OF_TWO(subtract, "sub.rn.f32")
WF_DETAIL_OF_TWO(multiply, "mul.rn.f32")
WF_DETAIL_OF_TWO(divide, "div.rn.f32")
WF_DETAIL_OF_ONE(reciprocal, "rcp.rn.f32")
WF_DETAIL_OF_ONE(square_root, "sqrt.rn.f32")
WF_DETAIL_OF_ONE(round_down, "cvt.rmi.f32.f32")
WF_DETAIL_OF_ONE(negate, "neg.f32")
WF_DETAIL_OF_ONE(absolute, "abs.f32")

/// Passes over a NaN, unless both are. Of two zeros it may give either.
WF_DETAIL_OF_TWO(larger, "max.f32")

/// Within an ulp or two, for a normal operand and result.
WF_DETAIL_OF_ONE(approximate_reciprocal, "rcp.approx.ftz.f32")
WF_DETAIL_OF_ONE(approximate_reciprocal_root, "rsqrt.approx.ftz.f32")

#undef WF_DETAIL_OF_ONE
#undef WF_DETAIL_OF_TWO

__device__ __forceinline__ float fma(float a, float b, float c) {
  asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(a) : "f"(a), "f"(b), "f"(c));
  return a;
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

__device__ __forceinline__ float larger_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
#else
  return is_less(a, b) || !is_equal(b, b) ? b : a;
#endif
}

__device__ __forceinline__ double add(double a, double b) { return __dadd_rn(a, b); }
__device__ __forceinline__ double subtract(double a, double b) { return __dsub_rn(a, b); }
__device__ __forceinline__ double multiply(double a, double b) { return __dmul_rn(a, b); }
__device__ __forceinline__ double fma(double a, double b, double c) { return __fma_rn(a, b, c); }
__device__ __forceinline__ double divide(double a, double b) { return __ddiv_rn(a, b); }
__device__ __forceinline__ double reciprocal(double x) { return __drcp_rn(x); }
__device__ __forceinline__ double square_root(double x) { return __dsqrt_rn(x); }
__device__ __forceinline__ double round_down(double x) { return ::floor(x); }
__device__ __forceinline__ double negate(double x) { return -x; }
__device__ __forceinline__ double absolute(double x) { return ::fabs(x); }
__device__ __forceinline__ bool is_less(double a, double b) { return a < b; }
__device__ __forceinline__ bool is_equal(double a, double b) { return a == b; }
__device__ __forceinline__ double larger(double a, double b) { return ::fmax(a, b); }
__device__ __forceinline__ double larger_or_nan(double a, double b) {
  return a < b || ::isnan(b) ? b : a;
}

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

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
