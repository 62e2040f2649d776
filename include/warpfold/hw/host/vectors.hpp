// Loops that the host's compiler turns into vector instructions.
//
// A program gets the instructions that its flags allow. With WF_DETAIL_CHOOSES_VECTORS, which the
// Python extension defines, each loop is also compiled for AVX2 and chosen at run time. Such a
// build must pass -ffp-contract=off, which takes the place of the barriers in arithmetic.hpp.
#pragma once

#include <warpfold/hw/target.hpp>

/// Before a loop in which no round reads what another writes.
#if defined(__CUDACC__) || defined(__clang__)
#define WF_INDEPENDENT
#else
#define WF_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace warpfold::detail::hw {

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)

inline bool has_wide_vectors() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/// Tests turn it off, between calls.
inline bool uses_wide_vectors = has_wide_vectors();

/// Only this function has the wide instructions, with all that is inlined into it. Any copy of an
/// inline function that the linker may share stays fit for every processor.
template <class Loops>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_wide_vectors(Loops loops) {
  loops();
}

/// Calls `loops()`, which is compiled twice. So it should hold little but the loops.
template <class Loops>
void with_vectors(Loops loops) {
  if (uses_wide_vectors) return with_wide_vectors(loops);
  loops();
}

#else

inline bool has_wide_vectors() { return false; }
inline bool uses_wide_vectors = false;

template <class Loops>
[[gnu::flatten]] void with_vectors(Loops loops) {
  loops();
}

#endif

}  // namespace warpfold::detail::hw
