// IEEE arithmetic that no compiler flag fuses or flushes, for the target of this compiler pass.
#pragma once

#if defined(__CUDA_ARCH__)
#include <warpfold/hw/cuda/arithmetic.hpp>
#else
#include <warpfold/hw/host/arithmetic.hpp>
#endif

namespace warpfold::detail::hw {

/// A product that a loop must not put in a vector: g++ 12.2 fuses those of a complex product there,
/// whatever its flags say.
template <class Real>
WF_INLINE Real multiply_alone(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  return multiply(a, b);
#else
  return opaque(a * b);
#endif
}

/// The bits of `divide`, where both are far from the ends of the range, or `a` is +0 or NaN. A GPU
/// takes the same steps without the branch for extreme numbers, which would keep the items of a run
/// from overlapping.
template <class Real>
WF_INLINE Real divide_moderate(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(Real) == sizeof(float)) {
    const float seed = approximate_reciprocal(b);
    const float inverse = fma(seed, fma(negate(b), seed, 1.0F), seed);
    const float near = multiply(a, inverse);
    return fma(fma(negate(b), near, a), inverse, near);
  }
#endif
  return divide(a, b);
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

/// Whether `a` is above `b`, or below it. A NaN is beyond every number in both directions.
template <bool Above, class Real>
WF_INLINE bool is_beyond(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(Real) == sizeof(float)) {
    int answer;
    asm("{.reg .pred p; setp.num.f32 p, %3, %3; setp.gtu.and.f32 p, %1, %2, p;"
        " selp.s32 %0, 1, 0, p;}"
        : "=r"(answer)
        : "f"(Above ? a : b), "f"(Above ? b : a), "f"(b));
    return answer != 0;
  }
#endif
  return !(Above ? a <= b : b <= a) && is_equal(b, b);
}

/// Item 0 or 1 of a pair of halves or bfloats.
template <bool AreHalves>
WF_INLINE float item_of_pair(uint32_t pair, int which) {
  if (AreHalves) return half_to_float(uint16_t(pair >> 16 * which));
  return bit_cast<float>(which == 0 ? pair << 16 : pair & 0xffff0000);
}

/// `larger` of each half of two pairs of halves or bfloats.
template <bool AreHalves>
WF_INLINE uint32_t larger_pair(uint32_t a, uint32_t b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (AreHalves) {
    asm("max.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
  } else {
    asm("max.bf16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
  }
  return a;
#else
  const float low = larger(item_of_pair<AreHalves>(a, 0), item_of_pair<AreHalves>(b, 0));
  const float high = larger(item_of_pair<AreHalves>(a, 1), item_of_pair<AreHalves>(b, 1));
  return AreHalves ? to_halves(low, high) : to_bfloats(low, high);
#endif
}

/// The same for `larger_or_nan`.
template <bool AreHalves>
WF_INLINE uint32_t larger_or_nan_pair(uint32_t a, uint32_t b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (AreHalves) {
    asm("max.NaN.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
  } else {
    asm("max.NaN.bf16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
  }
  return a;
#else
  const float low = larger_or_nan(item_of_pair<AreHalves>(a, 0), item_of_pair<AreHalves>(b, 0));
  const float high = larger_or_nan(item_of_pair<AreHalves>(a, 1), item_of_pair<AreHalves>(b, 1));
  return AreHalves ? to_halves(low, high) : to_bfloats(low, high);
#endif
}

/// Whether this is a constant expression, which cannot use the operations above.
WF_INLINE constexpr bool is_compile_time() { return __builtin_is_constant_evaluated(); }

/// Whether the host's compiler may break IEEE rules. A template, so that only a use is refused.
template <class Real>
inline constexpr bool host_has_fast_math =
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
    true;
#else
    false;
#endif

}  // namespace warpfold::detail::hw
