// This file is built for sm_75 alone, as nvcc does when it is told no architecture. Its kernels
// have no clusters on any GPU.
#include <vector>
#include <warpfold/rows.hpp>

#include "support/fixture.hpp"

namespace wf_test::rows {
namespace {

using OlderBuild = backend_test;

TEST_F(OlderBuild, WideRowsHaveTheBitsOfTheCpu) {
  for (const std::int64_t width : {50257, 32768, 131072}) {
    std::vector<float> items(std::size_t(2 * width));
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = float(i % 1009) / 7 - 50;
    const buffer<float> on_gpu(items);
    const wf::view<float> device{on_gpu.data(), {2, width}};
    const wf::view<float> host{items.data(), {2, width}};
    wf::rms_norm(on, device, device);
    wf::rms_norm(wf::cpu{1}, host, host);
    EXPECT_TRUE(on_gpu.holds(items)) << "at width " << width;
  }
}

}  // namespace
}  // namespace wf_test::rows
