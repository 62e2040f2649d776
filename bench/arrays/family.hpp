// Scans and reductions of whole arrays: what a contender supplies. The data and the checks are in
// cases.cu, and are the same for all.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/device.hpp"
#include "harness/registry.hpp"

namespace bench::arrays {

/// Untyped, because two versions of libcu++ do not have the same `complex`.
struct operands {
  const void* in;
  void* out;
  std::int64_t n;
  cudaStream_t stream;
};

using call = std::function<void()>;

/// Does what is not timed, such as allocating scratch, and returns what is.
using call_factory = std::function<call(const operands&)>;

/// Which items a peer's scan may combine first. A reduction may always combine any.
enum class grouping { neighbours, any };

/// Ours must give the bits of the library's order. A peer is checked on data whose result is the
/// same in every order.
BENCH_EXPORT void add(const std::string& name, const std::string& type, contender who,
                      call_factory prepare, grouping groups = grouping::neighbours);

}  // namespace bench::arrays
