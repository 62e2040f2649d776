// The kernels under schedules that a GPU seldom shows.
#include "support/common_calls.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using wf::sim::start_order;

void expect_right_results(const wf::sim::config& settings, wf::tile_claim claim) {
  SCOPED_TRACE(testing::Message() << "seed " << settings.seed << ", " << settings.resident_blocks
                                  << " resident, order " << int(settings.order));
  wf::sim::device on(settings);
  for (const wf::policy& policy : {wf::policy{1, 2, claim}, wf::policy{2, 4, claim}}) {
    trial how;
    how.length = 19000 + 997 * int64_t(settings.seed);
    how.policy = policy;
    how.seed = settings.seed;
    how.with_init = settings.seed % 2 == 0;
    EXPECT_TRUE(matches_oracle_in(reduction<wf::plus, float>(on), how));
    how.in_place = true;
    EXPECT_TRUE(matches_oracle_in(inclusive<wf::plus, float>(on), how));
  }
}

TEST(SimSchedule, RisingOrderAtAnyResidency) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    for (const int resident : {1, 2, 5, 64}) {
      expect_right_results({seed, resident}, wf::tile_claim::block_index);
    }
  }
}

// At this size, the planner's other rules would choose 128 threads.
TEST(SimSchedule, AScanIsPlannedAsAWholeArray) {
  wf::sim::device on;
  std::vector<unsigned> items(size_t{1} << 20);
  const auto threads = [](unsigned, unsigned) { return wf::detail::hw::block_extent().x; };
  ASSERT_TRUE(wf::inclusive_scan(on, items.data(), items.data(), items.size(), threads).ok());
  EXPECT_EQ(items.back(), 256U);
}

TEST(SimSchedule, TicketsInAnyOrder) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    for (const start_order order : {start_order::descending, start_order::shuffled}) {
      for (const int resident : {1, 3}) {
        expect_right_results({seed, resident, order}, wf::tile_claim::ticket);
      }
    }
  }
}

TEST(SimSchedule, BlockIndexInAnyOrderIfAllAreResident) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    for (const start_order order : {start_order::descending, start_order::shuffled}) {
      expect_right_results({seed, 64, order}, wf::tile_claim::block_index);
    }
  }
}

TEST(SimSchedule, HelpersAtAnyResidency) {
  for (const int resident : {1, 3, 64}) {
    SCOPED_TRACE(testing::Message() << resident << " resident");
    wf::sim::device on({uint64_t(resident), resident, start_order::shuffled});
    const float_scan scan(90000, resident);
    scan.run(on, {4, 4, wf::tile_claim::ticket});
    EXPECT_TRUE(scan.is_right());
  }
}

TEST(SimSchedule, BlockIndexDeadlocksInFallingOrder) {
  wf::sim::device on({0, 2, start_order::descending});
  const float_scan scan(20000);
  EXPECT_TRUE(fails_with(wf::errc::kernel_fault, "deadlock", [&] { scan.run(on, small_tiles); }));
  scan.run(on, {1, 2, wf::tile_claim::ticket});
  EXPECT_TRUE(scan.is_right());
}

// The policy's claim is block_index, under which the other schedule would deadlock in these orders.
TEST(SimSchedule, PipelineInAnyOrderAtAnyResidency) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    for (const start_order order : {start_order::descending, start_order::shuffled}) {
      for (const int resident : {1, 2, 5}) {
        SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << resident << " resident");
        wf::sim::device on({seed, resident, order});
        const float_scan scan(60000 + 997 * int64_t(seed), seed);
        scan.run(on, pipelined_policy(1 + int(seed % 2), 2 + int(seed), 4));
        EXPECT_TRUE(scan.is_right());
      }
    }
  }
}

}  // namespace
}  // namespace wf_test
