// Calls CUB at its best: temporary storage allocated beforehand, and 32-bit counts where they do.
#pragma once

#include <cub/version.cuh>
#include <limits>
#include <string>

#include "arrays/family.hpp"
#include "harness/cub_storage.cuh"

namespace bench::arrays {

/// The build names the key, because these files are compiled once for each CUB.
inline contender this_cub() {
  return {BENCH_CUB_KEY,
          "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) +
              "." + std::to_string(CUB_SUBMINOR_VERSION),
          role::peer};
}

/// `algorithm` takes CUB's usual (storage, bytes, in, out, n, stream).
template <class Input, class Output, class Count, class Algorithm>
call prepare_cub(Algorithm algorithm, const operands& with) {
  const auto* in = static_cast<const Input*>(with.in);
  auto* out = static_cast<Output*>(with.out);
  const auto n = static_cast<Count>(with.n);
  if (n != with.n) throw std::logic_error("the count does not fit the type compiled for it");

  return with_cub_storage([=, stream = with.stream](void* storage, std::size_t& bytes) {
    return algorithm(storage, bytes, in, out, n, stream);
  });
}

/// For a case with no size past 2^31, which saves compiling the 64-bit kernels.
template <class Input, class Output = Input, class Algorithm>
void add_cub_32(const char* name, const char* type, Algorithm algorithm) {
  add(name, type, this_cub(), [algorithm](const operands& with) {
    return prepare_cub<Input, Output, int>(algorithm, with);
  });
}

template <class T, class Algorithm>
void add_cub(const char* name, const char* type, Algorithm algorithm) {
  add(name, type, this_cub(), [algorithm](const operands& with) {
    return with.n <= std::numeric_limits<int>::max()
               ? prepare_cub<T, T, int>(algorithm, with)
               : prepare_cub<T, T, std::int64_t>(algorithm, with);
  });
}

}  // namespace bench::arrays
