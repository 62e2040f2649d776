// Converts arrays of halves by the processor's own instructions, which no compiler picks by itself.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/host/vectors.hpp>

namespace warpfold::detail::hw {

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)
template <bool ToFloats>
[[gnu::target("avx2,f16c")]] int convert_wide_halves(const char* from, char* to, int count) {
  using halves [[gnu::vector_size(16)]] = short;
  using floats [[gnu::vector_size(32)]] = float;
  int done = 0;
  for (; done + 8 <= count; done += 8) {
    halves narrow;
    floats wide;
    if constexpr (ToFloats) {
      __builtin_memcpy(&narrow, from + 2 * done, sizeof narrow);
      wide = __builtin_ia32_vcvtph2ps256(narrow);
      __builtin_memcpy(to + 4 * done, &wide, sizeof wide);
    } else {
      __builtin_memcpy(&wide, from + 4 * done, sizeof wide);
      narrow = __builtin_ia32_vcvtps2ph256(wide, 0);  // to the nearest
      __builtin_memcpy(to + 2 * done, &narrow, sizeof narrow);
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
