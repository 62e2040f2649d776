// Selections: what a contender supplies. The data and the checks are in cases.cu.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/device.hpp"
#include "harness/registry.hpp"

namespace bench::selections {

enum class job { select, select_flags, partition, partition_one_output, unique };

/// A partition's other items may go to `others`, or to the end of `out` in either order.
struct operands {
  void *in, *out, *others;
  std::uint8_t* flags;
  int n;
  int* count;
  cudaStream_t stream;
};

enum class others_lie { apart, after_kept, backwards_from_end };

struct is_odd {
  template <class T>
  __host__ __device__ bool operator()(T item) const {
    return (item & 1) != 0;
  }
};

using call = std::function<void()>;

/// Does what is not timed, such as allocating scratch, and returns what is.
using call_factory = std::function<call(const operands&)>;

/// Adds the contender at every share of kept items.
BENCH_EXPORT void add(job what, int item_bytes, const contender& who, const call_factory& prepare,
                      others_lie others = others_lie::apart);

/// Calls `visit` with an item of each type that the build was asked for.
template <class Visit>
void for_each_type([[maybe_unused]] const Visit& visit) {
#if defined(BENCH_I8)
  visit(std::int8_t{});
#endif
#if defined(BENCH_I16)
  visit(std::int16_t{});
#endif
#if defined(BENCH_I32)
  visit(std::int32_t{});
#endif
#if defined(BENCH_I64)
  visit(std::int64_t{});
#endif
}

}  // namespace bench::selections
