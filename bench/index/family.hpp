// Sorts of positions by their bins: what a contender supplies. The data and the checks are in
// cases.cu.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/device.hpp"
#include "harness/registry.hpp"

namespace bench::index {

struct operands {
  std::uint32_t *index, *positions;  ///< the second counts from 0
  std::uint32_t *order, *sorted_index, *offsets;
  int n, bits;
  cudaStream_t stream;
};

using call = std::function<void()>;

/// Does what is not timed, such as allocating scratch, and returns what is.
using call_factory = std::function<call(const operands&)>;

/// Every contender writes the order, and only ours must also write the offsets.
BENCH_EXPORT void add(const contender& who, const call_factory& prepare);

}  // namespace bench::index
