// The planner, at sizes that no test could allocate.
#include <gtest/gtest.h>

#include <algorithm>
#include <warpfold/algorithm/tile_plan.hpp>

namespace wf_test {
namespace {

using wf::detail::tile_plan;
using wf::detail::tile_problem;

tile_plan plan_for(const tile_problem& problem, const wf::policy& policy = {}) {
  tile_plan plan;
  const wf::status outcome = wf::detail::plan_tiles(problem, {}, policy, plan);
  EXPECT_TRUE(outcome.ok()) << outcome.message();
  return plan;
}

TEST(TilePlan, ScratchIsUnderAFifthOfAPercentOfTheInput) {
  struct sizes {
    size_t item, value;
  };
  // Of the sums of the built-in types.
  for (const sizes bytes : {sizes{1, 4}, {2, 4}, {4, 4}, {4, 8}, {8, 8}, {16, 16}}) {
    for (const bool is_scan : {true, false}) {
      for (int64_t n = 1 << 16; n < int64_t{1} << 36; n += n / 7) {
        const size_t scratch =
            std::max(plan_for({is_scan, n, bytes.item, bytes.value, {}, false}).scratch_bytes,
                     plan_for({is_scan, n, bytes.item, bytes.value, {}, true}).scratch_bytes);
        if (scratch * 500 < size_t(n) * bytes.item) continue;
        ADD_FAILURE() << scratch << " bytes to " << (is_scan ? "scan " : "reduce ") << n
                      << " items of " << bytes.item;
        break;
      }
    }
  }
}

TEST(TilePlan, OneTileNeedsNoScratch) {
  for (const int64_t n : {0, 1, 1024}) {
    const tile_plan plan = plan_for({true, n, 4, 4}, {1, 2, wf::tile_claim::ticket});
    EXPECT_EQ(plan.shape.grid.x, 1U);
    EXPECT_EQ(plan.scratch_bytes, 0U);
    EXPECT_FALSE(plan.schedule.by_ticket);
  }
}

TEST(TilePlan, FollowsThePolicy) {
  const tile_plan plan = plan_for({true, 10 * 2048 + 1, 4, 4}, {2, 4, wf::tile_claim::ticket, 0});
  EXPECT_EQ(plan.shape.grid.x, 11U);
  EXPECT_EQ(plan.shape.block.x, 64U);
  EXPECT_EQ(plan.schedule.fan_in_bits, 2);
  EXPECT_EQ(plan.schedule.prefetch_tiles, 0);
  EXPECT_TRUE(plan.schedule.by_ticket);
}

TEST(TilePlan, AWholeArrayHasAShorterLeadUnlessAsked) {
  constexpr int tile_bytes = 32 << 10;
  tile_problem problem{true, 1 << 28, 4, 4};
  EXPECT_EQ(plan_for(problem).schedule.prefetch_tiles * tile_bytes, 4 << 20);
  problem.is_whole_array = true;
  EXPECT_EQ(plan_for(problem).schedule.prefetch_tiles * tile_bytes, 3 << 20);
  wf::policy asked;
  asked.prefetch_bytes = 4 << 20;
  EXPECT_EQ(plan_for(problem, asked).schedule.prefetch_tiles * tile_bytes, 4 << 20);
}

TEST(TilePlan, AWholeArrayHasALongerLeadOnAWiderBus) {
  const auto lead_on = [](int bus_bits, int64_t n) {
    tile_plan plan;
    EXPECT_TRUE(
        wf::detail::plan_tiles({true, n, 4, 4, {}, true}, {90, 132, 0, bus_bits}, {}, plan).ok());
    return plan.schedule.prefetch_tiles * (32 << 10);
  };
  EXPECT_EQ(lead_on(5120, 1 << 28), 3 << 20);
  EXPECT_EQ(lead_on(6016, 1 << 28), 5 << 20);
  EXPECT_EQ(lead_on(6016, 1 << 21), 0);
}

TEST(TilePlan, AWholeArrayGrowsItsTilesBeforeItPrefetches) {
  const tile_plan small = plan_for({true, 1 << 19, 4, 4, {}, true});
  EXPECT_EQ(small.shape.block.x, 128U);
  EXPECT_EQ(small.schedule.prefetch_tiles, 0);
  const tile_plan middling = plan_for({true, 1 << 21, 4, 4, {}, true});
  EXPECT_EQ(middling.shape.block.x, 256U);
  EXPECT_EQ(middling.schedule.prefetch_tiles, 0);
}

TEST(TilePlan, EveryItemSizeFitsTheSharedMemoryOfEveryGpu) {
  for (size_t item_bytes = 1; item_bytes <= 256; ++item_bytes) {
    const tile_plan plan = plan_for({true, 1 << 24, item_bytes, 256}, {8});
    // Beside the stage lie some forty totals.
    EXPECT_LE(plan.shape.shared_bytes + size_t{40} * 256, size_t{48} << 10) << item_bytes;
  }
}

TEST(TilePlan, RefusesMoreThanOneLaunchCovers) {
  tile_plan plan;
  const wf::status outcome = wf::detail::plan_tiles({true, INT64_MAX, 1, 4}, {}, {}, plan);
  EXPECT_EQ(outcome.code(), wf::errc::invalid_argument);
  EXPECT_NE(outcome.message().find("more than one launch covers"), std::string::npos);
}

}  // namespace
}  // namespace wf_test
