// Shared libraries in one program keep their own kernels.
#include <numeric>

#include "support/fixture.hpp"

extern "C" void scan_for_another_gpu(wf::gpu& on, int* items, std::int64_t length);
extern "C" void scan_for_this_gpu(wf::gpu& on, int* items, std::int64_t length);

namespace wf_test {
namespace {

using TwoLibraries = backend_test;

TEST_F(TwoLibraries, RunTheirOwnKernelsOnOneBackend) {
  std::vector<int> expected(100003, 1);
  const buffer<int> items(expected);
  std::iota(expected.begin(), expected.end(), 1);
  if (traits_of(on).architecture != 75) {
    EXPECT_THROW(scan_for_another_gpu(on, items.data(), 100003), wf::error);
  }
  scan_for_this_gpu(on, items.data(), 100003);
  EXPECT_TRUE(items.holds(expected));
}

}  // namespace
}  // namespace wf_test
