// Converts arrays of halves by the processor's own instructions, which no compiler picks by itself.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/host/vectors.hpp>

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
#include <immintrin.h>
#endif

namespace warpfold::detail::hw {

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
/// Every processor with AVX2 has F16C.
template <bool ToFloats>
[[gnu::target("avx2,f16c")]] int convert_wide_halves(const char* from, char* to, int count) {
  int done = 0;
  for (; done + 8 <= count; done += 8, from += ToFloats ? 16 : 32, to += ToFloats ? 32 : 16) {
    if constexpr (ToFloats) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
      _mm256_storeu_ps(reinterpret_cast<float*>(to), _mm256_cvtph_ps(halves));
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

}  // namespace warpfold::detail::hw
