// What the tests of collectives share: a backend for each schedule, and a thread's place.
#pragma once

#include <warpfold/hw/threads.hpp>

#include "support/fixture.hpp"

// Holds a kernel to the registers that the largest block leaves a thread.
#if defined(__CUDACC__)
#define WF_TEST_ANY_BLOCK __launch_bounds__(1024)
#else
#define WF_TEST_ANY_BLOCK
#endif

namespace wf_test {

#if defined(WF_TEST_GPU)
inline backend make_seeded_backend(std::uint64_t /*seed*/) { return make_backend(); }

inline bool has_clusters() {
  int answer = 0;
  return cudaDeviceGetAttribute(&answer, cudaDevAttrClusterLaunch, 0) == cudaSuccess && answer != 0;
}
#else
/// Has room for the tests' largest cooperative grid.
inline backend make_seeded_backend(std::uint64_t seed) {
  return backend{{seed, 160, wf::sim::start_order(seed % 3)}};
}

inline bool has_clusters() { return true; }
#endif

WF_DEVICE inline int linear(const wf::index3& at, const wf::index3& extent) {
  return int((at.z * extent.y + at.y) * extent.x + at.x);
}

/// Counted without the library's groups, x fastest.
WF_DEVICE inline int thread_in_grid() {
  namespace hw = wf::detail::hw;
  const wf::index3 block = hw::block_extent();
  return linear(hw::block_index(), hw::grid_extent()) * int(block.x * block.y * block.z) +
         linear(hw::thread_index(), block);
}

}  // namespace wf_test
