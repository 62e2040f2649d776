// The backend that this build of a test runs on.
//
//   using Scan = backend_test;
//   TEST_F(Scan, Adds) {
//     const buffer<int> in{1, 2, 3};
//     const buffer<int> out(3);
//     wf::inclusive_scan(on, in.data(), out.data(), 3);
//     EXPECT_TRUE(out.holds({1, 3, 6}));
//   }
#pragma once

#include <gtest/gtest.h>

#include "support/buffer.hpp"
#include "support/memory.hpp"

#if defined(WF_TEST_GPU)
#include <warpfold/runtime/gpu/gpu.hpp>
#elif defined(WF_TEST_CPU)
#include <warpfold/runtime/cpu/cpu.hpp>
#else
#include <warpfold/runtime/sim/device.hpp>
#endif

namespace wf_test {

// make_backend() gives each host thread one that runs beside the others'.
#if defined(WF_TEST_GPU)
using backend = wf::gpu;
inline backend make_backend() { return backend{cudaStreamPerThread}; }
#elif defined(WF_TEST_CPU)
using backend = wf::cpu;
inline backend make_backend() { return backend{3}; }  // threaded on any machine, and unevenly
#else
using backend = wf::sim::device;
inline backend make_backend() { return backend{}; }
#endif

/// What the library's own functions take.
using inner_backend = wf::detail::public_backend<backend>::inner;

/// Has a GPU report what its kernels have met. The other backends have done so by now.
inline void finish([[maybe_unused]] backend& on) {
#if defined(WF_TEST_GPU)
  on.synchronize();
#endif
}

/// For the backends that run kernels.
template <class Backend>
wf::detail::device_traits traits_of(Backend& on) {
  using driver = wf::detail::driver<typename wf::detail::public_backend<Backend>::inner>;
  EXPECT_TRUE(driver::open(wf::detail::inner(on)).ok());
  return driver::traits(wf::detail::inner(on));
}

class backend_test : public testing::Test {
 protected:
  void SetUp() override { memory::require_backend(); }

  backend on = make_backend();
};

}  // namespace wf_test
