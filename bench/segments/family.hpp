// Sums of segments of floats: what a contender supplies. The data and the checks are in cases.cu,
// and are the same for all.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/device.hpp"
#include "harness/registry.hpp"

namespace bench::segments {

enum class job { scan, reduce };
enum class marked_by { offsets, flags, keys };

/// The same segments in each of their spellings. A reduction by flags or keys also writes `count`,
/// and one by keys `first_keys`.
struct operands {
  float *in, *out;
  int n, segments;
  int* offsets;
  std::uint8_t* flags;
  int *keys, *first_keys, *count;
  cudaStream_t stream;
};

using call = std::function<void()>;

/// Does what is not timed, such as allocating scratch, and returns what is.
using call_factory = std::function<call(const operands&)>;

/// Adds the contender at every mix of lengths. A scan is inclusive.
BENCH_EXPORT void add(job what, marked_by marking, const contender& who,
                      const call_factory& prepare);

}  // namespace bench::segments
