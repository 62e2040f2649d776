// Loops that the host's compiler turns into vector instructions.
//
// A program's plain loops get the instructions that its flags allow. With
// WF_DETAIL_CHOOSES_VECTORS, which the Python extension defines, each loop is also compiled for
// AVX2 and chosen at run time. Such a build must pass -ffp-contract=off, which takes the place of
// the barriers in arithmetic.hpp.
#pragma once

#include <warpfold/hw/types.hpp>

/// Before a loop in which no round reads what another writes.
#if defined(__clang__) || defined(__CUDA_ARCH__)
#define WF_INDEPENDENT
#elif defined(__CUDACC__)  // nvcc hands the pragma on, but warns that it does not know it
#define WF_INDEPENDENT _Pragma("nv_diag_suppress 1675") _Pragma("GCC ivdep")
#else
#define WF_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace warpfold::detail::hw {

/// Picks each lane of `to` from a compiler's vectors `a` and `b`, whose lanes are numbered in turn.
template <int... Lanes, class Vector>
void pick_lanes(const Vector& a, const Vector& b, Vector& to) {
// Device code never calls this, and nvcc cannot pass a pack on to Clang's built-in.
#if defined(__CUDA_ARCH__) || (defined(__NVCC__) && defined(__clang__))
  to = Vector{(Lanes < int{sizeof...(Lanes)} ? a : b)[Lanes % sizeof...(Lanes)]...};
#elif defined(__clang__)
  to = __builtin_shufflevector(a, b, Lanes...);
#else
  to = __builtin_shuffle(a, b, decltype(a < b){Lanes...});
#endif
}

/// Asks the CPU's cache for what lies there. Any address will do.
inline void prefetch_on_host(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// g++ 12 may address a loop's arrays from a null base, then take the function for one that stores
/// nothing, and drop the call of it. This first shows it a store.
template <class Loops>
void run_loops(Loops& loops) {
  asm volatile("" ::: "memory");
  loops();
}

#if defined(__x86_64__) && !defined(__CUDA_ARCH__)

/// Every processor with AVX2 has F16C too.
inline bool has_wide_vectors() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/// Tests turn it off, between calls.
inline bool uses_wide_vectors = has_wide_vectors();

/// Only this function has the wide instructions, with all that is inlined into it. Any copy of an
/// inline function that the linker may share stays fit for every processor.
template <class Loops>
[[gnu::target("avx2,fma,f16c"), gnu::flatten]] void with_wide_vectors(Loops loops) {
  run_loops(loops);
}

/// Calls `loops(bytes)` with the size of a wide vector, or nothing on a CPU that has none. Any
/// program may use it, for loops that name their vectors and have no multiply to fuse.
template <class Loops>
void if_has_wide_vectors(Loops loops) {
  if (uses_wide_vectors) with_wide_vectors([&] { loops(stl::integral_constant<int, 32>{}); });
}

#else

inline bool has_wide_vectors() { return false; }
inline bool uses_wide_vectors = false;

template <class Loops>
void if_has_wide_vectors(Loops /*loops*/) {}

#endif

#if defined(WF_DETAIL_CHOOSES_VECTORS) && defined(__x86_64__)

/// Calls `loops()`, which is compiled twice. So it should hold little but the loops.
template <class Loops>
void with_vectors(Loops loops) {
  uses_wide_vectors ? with_wide_vectors(loops) : run_loops(loops);
}

/// The same for `loops(bytes)`, where that constant is the size of a vector.
template <class Loops>
void with_vector_size(Loops loops) {
  if (uses_wide_vectors) {
    with_wide_vectors([&] { loops(stl::integral_constant<int, 32>{}); });
  } else {
    loops(stl::integral_constant<int, 16>{});
  }
}

inline const bool has_widest_vectors = has_wide_vectors() && __builtin_cpu_supports("avx512vl") &&
                                       __builtin_cpu_supports("avx512bw") &&
                                       __builtin_cpu_supports("avx512dq");

template <class Loops>
[[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c"), gnu::flatten]] void with_avx512(
    Loops loops) {
  run_loops(loops);
}

/// with_vectors, and a third copy for AVX-512. It is for loops that are bound by their arithmetic.
template <class Loops>
void with_widest_vectors(Loops loops) {
  if (uses_wide_vectors && has_widest_vectors) return with_avx512(loops);
  with_vectors(loops);
}

/// with_vector_size, and AVX-512 if the loops are `long_enough` for it.
template <class Loops>
void with_widest_vector_size(bool long_enough, Loops loops) {
  if (!long_enough || !uses_wide_vectors || !has_widest_vectors) return with_vector_size(loops);
  with_avx512([&] { loops(stl::integral_constant<int, 64>{}); });
}

#else

/// At -O2, g++ would leave out any loop whose length it does not know. Before version 12 this
/// attribute would also reset the program's other flags.
#if __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#define WF_DETAIL_VECTORIZE [[gnu::optimize("tree-vectorize", "vect-cost-model=cheap")]]
#else
#define WF_DETAIL_VECTORIZE
#endif

template <class Loops>
WF_DETAIL_VECTORIZE [[gnu::flatten]] void with_vectors(Loops loops) {
  run_loops(loops);
}

template <class Loops>
void with_vector_size(Loops loops) {
  with_vectors([&] { loops(stl::integral_constant<int, 16>{}); });
}

template <class Loops>
void with_widest_vectors(Loops loops) {
  with_vectors(loops);
}

template <class Loops>
void with_widest_vector_size(bool /*long_enough*/, Loops loops) {
  with_vector_size(loops);
}

#endif

}  // namespace warpfold::detail::hw
