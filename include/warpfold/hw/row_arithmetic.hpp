// Instructions that the row kernels spend on every item.
#pragma once

#include <warpfold/hw/arithmetic.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {
#else
inline namespace host_target {
#endif

/// Passes over a NaN, unless both are. Of two zeros it may give either.
template <class Real>
WF_INLINE Real larger(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(Real) == sizeof(float)) {
    asm("max.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
    return a;
  } else {
    return ::fmax(a, b);
  }
#else
  return a < b || __builtin_isnan(a) ? b : a;
#endif
}

/// Two conversions in one instruction.
WF_INLINE uint32_t to_halves(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return to_half(low) | uint32_t{to_half(high)} << 16;
#endif
}

WF_INLINE uint32_t to_bfloats(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return to_bfloat(low) | uint32_t{to_bfloat(high)} << 16;
#endif
}

}  // namespace cuda_target or host_target
}  // namespace warpfold::detail::hw
