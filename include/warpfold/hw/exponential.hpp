// Exponentials and logarithms. Their last bits differ between the CPU and a GPU, but on one GPU no
// compiler flag changes them.
#pragma once

#include <warpfold/hw/arithmetic.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

/// 2^x within 2 ulp, in one instruction. A result below the normal range is 0.
__device__ __forceinline__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}

/// For x that is not positive. Rounding x / ln 2 adds an error of under 2^-24, however small the
/// result.
__device__ __forceinline__ float exponential(float x) {
  return power_of_two(multiply(x, 1.44269504F));
}
__device__ __forceinline__ double exponential(double x) { return ::exp(x); }

/// For x that is 0 or normal.
__device__ __forceinline__ float log_one_plus(float x) { return ::log1pf(x); }
__device__ __forceinline__ double log_one_plus(double x) { return ::log1p(x); }

}  // namespace cuda_target
#else
inline namespace host_target {

WF_INLINE float power_of_two(float x) { return __builtin_exp2f(x); }
WF_INLINE float exponential(float x) { return __builtin_expf(x); }
WF_INLINE double exponential(double x) { return __builtin_exp(x); }
WF_INLINE float log_one_plus(float x) { return __builtin_log1pf(x); }
WF_INLINE double log_one_plus(double x) { return __builtin_log1p(x); }

}  // namespace host_target
#endif

}  // namespace warpfold::detail::hw
