// The pipelined schedule gives the bits of the order.
#include "support/common_calls.hpp"
#include "support/iterators.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Pipelined = backend_test;
using Brief = backend_test;

using pipelined_sum = inclusive_with<wf::plus, float, pipelined>;
using pipelined_bytes = exclusive_with<wf::plus, uint8_t, pipelined | reversed>;
using pipelined_widening = inclusive<wf::plus, int16_t, int64_t, int64_t,
                                     pipelined | with_total | stored_init | stored_count>;
using pipelined_mix = exclusive_with<mix, words<uint32_t, 3>, pipelined | reversed | with_total>;

/// A GPU has so many blocks that only a long array takes each of them round its stages.
#if defined(WF_TEST_GPU)
constexpr int64_t many_rounds = 20'000'003;
#else
constexpr int64_t many_rounds = 200'003;
#endif

TEST_F(Pipelined, Floats) {
  EXPECT_TRUE(matches_oracle(pipelined_sum(on)));
  EXPECT_TRUE(matches_at_every_alignment(pipelined_sum(on)));
  EXPECT_TRUE(matches_in_random_trials(pipelined_sum(on), 40));
}

TEST_F(Pipelined, BytesInReverse) {
  EXPECT_TRUE(matches_oracle(pipelined_bytes(on)));
  EXPECT_TRUE(matches_at_every_alignment(pipelined_bytes(on)));
}

TEST_F(Pipelined, NarrowItemsIntoWideWithAllOptionsInMemory) {
  const pipelined_widening call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_in_random_trials(call, 40));
  trial how;
  how.length = 9000;
  for (const int64_t count : {-1, 0, 1, 4096, 9001}) {
    how.valid = count;
    EXPECT_TRUE(matches_oracle_in(call, how));
  }
}

TEST_F(Pipelined, AnOperatorThatNeitherCommutesNorAssociates) {
  EXPECT_TRUE(matches_oracle(pipelined_mix(on)));
  EXPECT_TRUE(matches_in_random_trials(pipelined_mix(on), 40));
}

TEST_F(Pipelined, TheWidestAccumulator) {
  EXPECT_TRUE(matches_oracle(inclusive_with<mix, words<uint64_t, 4>, pipelined>(on)));
}

TEST_F(Pipelined, ManyRoundsOfEveryRing) {
  trial how;
  how.length = many_rounds;
  for (const auto& [warps, stages] : {std::pair{1, 2}, {1, 3}, {2, 4}, {1, 16}, {8, 2}, {8, 16}}) {
    how.policy = pipelined_policy(warps, stages);
    how.in_place = stages % 2 == 0;
    how.in_offset = how.out_offset = stages % 4 == 0 ? 0 : 4;
    EXPECT_TRUE(matches_oracle_in(pipelined_sum(on), how));
  }
}

TEST_F(Pipelined, TakesTurnsWithTheOtherScheduleOnOneScratch) {
  float_scan scan(50000);
  uint64_t seed = 0;
  for (const wf::policy& policy :
       {pipelined_policy(1, 2, 2), wf::policy{1, 2, wf::tile_claim::ticket}, pipelined_policy(),
        pipelined_policy(2), small_tiles}) {
    scan.renew(++seed);
    scan.run(on, policy);
    EXPECT_TRUE(scan.is_right());
  }
}

TEST_F(Pipelined, TotalMayOverwriteTheInit) {
  constexpr int n = 40000;
  const buffer<int16_t> ones(std::vector<int16_t>(n, 1));
  const buffer<int64_t> count{n};
  const buffer<int64_t> running{5};
  const buffer<int64_t> out(n);
  for (int round = 0; round < 3; ++round) {
    wf::inclusive_scan(on, ones.data(), out.data(), n, wf::plus{}, wf::from_device(running.data()),
                       wf::total(running.data()), wf::valid(wf::from_device(count.data())),
                       pipelined_policy(1));
  }
  std::vector<int64_t> expected(n);
  for (int i = 0; i < n; ++i) expected[i] = 6 + 2 * n + i;
  EXPECT_TRUE(out.holds(expected));
  EXPECT_TRUE(running.holds({5 + 3 * n}));
}

TEST_F(Pipelined, WritesThroughAnIteratorOnce) {
  const float_scan scan(30001);
  const buffer<int> writes(std::vector<int>(30001, 0));
  wf::inclusive_scan(on, scan.in.data(), counted_output<float>{scan.out.data(), writes.data()},
                     scan.length, pipelined_policy(2));
  EXPECT_TRUE(scan.is_right());
  EXPECT_TRUE(writes.holds(std::vector<int>(30001, 1)));
}

TEST_F(Pipelined, AnInputIteratorRunsUnderTheOtherSchedule) {
  const float_scan scan(30001);
  const buffer<float> ones(std::vector<float>(30001, 1));
  wf::inclusive_scan(on, products<float>{scan.in.data(), ones.data()}, scan.out.data(), scan.length,
                     pipelined_policy());
  EXPECT_TRUE(scan.is_right());
}

TEST_F(Brief, Pipelined) {
  EXPECT_TRUE(matches_briefly(pipelined_sum(on)));
  EXPECT_TRUE(matches_briefly(pipelined_widening(on)));
  EXPECT_TRUE(matches_briefly(pipelined_mix(on)));
}

}  // namespace
}  // namespace wf_test
