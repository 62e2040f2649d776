// This file is built for sm_75 alone, so its kernels have no bulk copies on any GPU.
#include <warpfold/scan.hpp>

#include "support/fixture.hpp"
#include "support/float_sums.hpp"
#include "support/subject.hpp"

namespace wf_test {
namespace {

using OlderBuild = backend_test;

TEST_F(OlderBuild, APipelinedScanRunsUnderTheOtherSchedule) {
  const std::vector<float> items = random_floats(100003, 1);
  const buffer<float> data(items);
  wf::inclusive_scan(on, data.data(), data.data(), 100003, pipelined_policy());
  EXPECT_TRUE(data.holds(prefix_sums(items)));
}

}  // namespace
}  // namespace wf_test
