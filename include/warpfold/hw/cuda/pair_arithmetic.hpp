// What double-word numbers need of a GPU beyond arithmetic.hpp. Even signs and comparisons are PTX,
// because --use_fast_math makes those of C++ flush subnormals.
#pragma once

#include <warpfold/hw/cuda/arithmetic.hpp>

#if defined(WF_BRIDGE_NO_CALLS)
#define WF_DETAIL_RARELY_CALLED WF_INLINE
#else
#define WF_DETAIL_RARELY_CALLED __host__ __device__ __noinline__
#endif

namespace warpfold::detail::hw {
inline namespace cuda_target {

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

}  // namespace cuda_target
}  // namespace warpfold::detail::hw
