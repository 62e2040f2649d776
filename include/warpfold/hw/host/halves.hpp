// Converts arrays of halves by the processor's own instructions, which no compiler picks by itself.
#pragma once

#include <warpfold/hw/arithmetic.hpp>
#include <warpfold/hw/host/vectors.hpp>

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
#include <immintrin.h>
#endif

namespace warpfold::detail::hw {

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
[[gnu::target("avx2,f16c")]] inline void convert_eight_halves(const void* from, void* to) {
  const __m128i halves = _mm_loadu_si128(static_cast<const __m128i*>(from));
  _mm256_storeu_ps(static_cast<float*>(to), _mm256_cvtph_ps(halves));
}

[[gnu::target("avx512f")]] inline void convert_sixteen_halves(const void* from, void* to) {
  // The unmasked form reads an undefined vector, of which g++ 12 warns.
  const __m256i halves = _mm256_loadu_si256(static_cast<const __m256i*>(from));
  _mm512_storeu_ps(to, _mm512_maskz_cvtph_ps(0xffff, halves));
}

template <bool ToFloats>
[[gnu::target("avx2,f16c")]] int convert_wide_halves(const char* from, char* to, int count) {
  int done = 0;
  for (; done + 8 <= count; done += 8, from += ToFloats ? 16 : 32, to += ToFloats ? 32 : 16) {
    if constexpr (ToFloats) {
      convert_eight_halves(from, to);
    } else {
      const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                       _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
  }
  return done;
}
#endif

/// Converts as many of the first items as it can, to floats or from them, and returns their number.
template <bool ToFloats>
int convert_some_halves([[maybe_unused]] const char* from, [[maybe_unused]] char* to,
                        [[maybe_unused]] int count) {
#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
  if (uses_wide_vectors) return convert_wide_halves<ToFloats>(from, to, count);
#endif
  return 0;
}

/// Fills a compiler's vector of floats, of a size that with_vector_size gave.
template <class Floats>
void load_halves(const char* from, Floats& to) {
#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
  if constexpr (sizeof to == 64) return convert_sixteen_halves(from, &to);
  if constexpr (sizeof to == 32) return convert_eight_halves(from, &to);
#endif
  uint16_t halves[sizeof to / sizeof(float)];
  float floats[sizeof to / sizeof(float)];
  copy_bytes(halves, from, sizeof halves);
  for (size_t i = 0; i < sizeof to / sizeof(float); ++i) floats[i] = half_to_float(halves[i]);
  copy_bytes(&to, floats, sizeof to);
}

}  // namespace warpfold::detail::hw
