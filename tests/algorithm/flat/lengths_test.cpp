// Lengths, alignments and policies, in depth, on the commonest kernels.
#include "support/common_calls.hpp"

namespace wf_test {
namespace {

using Lengths = backend_test;
using Alignment = backend_test;
using Policy = backend_test;
using Brief = backend_test;

TEST_F(Lengths, FloatScanAtEveryBoundary) {
  EXPECT_TRUE(matches_at_every_boundary(inclusive<wf::plus, float>(on)));
}

TEST_F(Lengths, FloatReduceAtEveryBoundary) {
  EXPECT_TRUE(matches_at_every_boundary(reduction<wf::plus, float>(on)));
}

TEST_F(Lengths, RandomTrials) {
  EXPECT_TRUE(matches_in_random_trials(inclusive<wf::plus, float>(on), 100));
  EXPECT_TRUE(matches_in_random_trials(reduction<wf::plus, float>(on), 60));
  EXPECT_TRUE(matches_in_random_trials(inclusive<wf::plus, int64_t>(on), 40));
  EXPECT_TRUE(matches_in_random_trials(inclusive<wf::plus, uint8_t>(on), 40));
}

TEST_F(Lengths, ShorterScanIsTheStartOfALongerOne) {
  const float_scan whole(70001);
  whole.run(on);
  const std::vector<float> longer = whole.out.read();
  for (const int64_t n : {1, 1000, 8193, 65536}) {
    const buffer<float> out(n);
    inclusive_sum(on, whole.in.data(), out.data(), n);
    EXPECT_TRUE(out.holds({longer.begin(), longer.begin() + n})) << n;
  }
}

TEST_F(Alignment, Bytes) {
  EXPECT_TRUE(matches_at_every_alignment(inclusive<wf::plus, uint8_t>(on)));
}

TEST_F(Alignment, Floats) {
  EXPECT_TRUE(matches_at_every_alignment(inclusive<wf::plus, float>(on)));
  EXPECT_TRUE(matches_at_every_alignment(reduction<wf::plus, float>(on)));
}

TEST_F(Alignment, Int64) {
  EXPECT_TRUE(matches_at_every_alignment(inclusive<wf::plus, int64_t>(on)));
}

TEST_F(Policy, NeverChangesABit) {
  float_scan scan(45678);
  const std::vector<float> prefixes = prefix_sums(scan.items);
  const float total = tree_sum(scan.items);
  for (const int warps : {1, 2, 4, 8}) {
    for (const int fan_in : {2, 4, 8, 16, 32}) {
      for (const auto claim : {wf::tile_claim::block_index, wf::tile_claim::ticket}) {
        SCOPED_TRACE(testing::Message() << warps << " warps, fan-in " << fan_in);
        const wf::policy policy{warps, fan_in, claim, (fan_in - 2) * 4096};
        const buffer<float> result(1);
        scan.out.wipe();
        scan.run(on, policy);
        reduce_sum(on, scan.in.data(), result.data(), scan.length, policy);
        ASSERT_TRUE(scan.out.holds(prefixes));
        ASSERT_TRUE(result.holds({total}));
      }
    }
  }
}

TEST_F(Brief, CommonKernels) {
  EXPECT_TRUE(matches_briefly(inclusive<wf::plus, float>(on)));
  EXPECT_TRUE(matches_briefly(reduction<wf::plus, float>(on)));
  EXPECT_TRUE(matches_briefly(inclusive<wf::plus, uint8_t>(on)));
}

}  // namespace
}  // namespace wf_test
