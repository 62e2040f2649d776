// Wide rows where the device has no room for the planner's first choice of cluster.
#include "support/green_context.hpp"

#include "algorithm/rows/subjects.hpp"

namespace wf_test::rows {
namespace {

using GreenContext = backend_test;

TEST_F(GreenContext, WideRowsArePlannedAgain) {
  if (traits_of(on).architecture < 90) GTEST_SKIP() << "clusters need sm_90";
  for (const bool splits_clusters : {false, true}) {
    const green_context few(splits_clusters ? 2 : 8, splits_clusters);
    wf::gpu gpu;
    for (const subject& tested : subjects_on(gpu)) {
      if (tested.item != format::f32) continue;
      for (const std::int64_t width : {50257, 128256}) check(tested, {{3, width}});
    }
    EXPECT_TRUE(few.is_current());
  }
}

}  // namespace
}  // namespace wf_test::rows
