// Sixteen bytes of floats or doubles, which one instruction adds on every CPU that we support.
// hw::add hides its operands from the vectoriser, so code that needs vectors has to name them.
#pragma once

#include <warpfold/hw/arithmetic.hpp>

namespace warpfold::detail::hw {

template <class Real>
struct sum_vector {
  static constexpr int size = 16 / sizeof(Real);
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a dependent type
  typedef Real reals __attribute__((vector_size(16)));

  reals at;

  /// {part(0), part(1), ...}. Compilers turn this into one load or shuffle where they can.
  template <class Part>
  static sum_vector of(const Part& part) {
    if constexpr (size == 2) {
      return {reals{part(0), part(1)}};
    } else {
      return {reals{part(0), part(1), part(2), part(3)}};
    }
  }

  /// No multiply that made its parts can be fused with an addition after this.
  sum_vector settled() const {
#if defined(__CUDA_ARCH__)
    return *this;  // never run, and that pass knows no such asm
#else
    return {rounded(at)};
#endif
  }

  sum_vector operator+(const sum_vector& other) const { return {at + other.at}; }
};

}  // namespace warpfold::detail::hw
