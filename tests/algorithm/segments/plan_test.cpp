// What the plans for segments ask of a device.
#include <gtest/gtest.h>

#include <warpfold/algorithm/segments/plan.hpp>
#include <warpfold/op/segmented.hpp>

namespace {

using namespace wf::detail;

segments_problem by_offsets(int64_t length, int64_t segments, size_t item_bytes,
                            wf::policy asked = {}) {
  return {{true, length, size_t(slot_bytes_for(item_bytes, item_bytes)),
           greater<size_t>(item_bytes, 4)},
          asked,
          {nullptr, segments, length, offset_format::int32, false}};
}

TEST(SegmentPlans, ExtraMemoryIsUnderSevenPercentOfTheInput) {
  for (size_t item_bytes = 1; item_bytes <= max_item_bytes; ++item_bytes) {
    for (const int64_t length : {10'000, 1'000'000, 100'000'000}) {
      const auto input_bytes = size_t(length) * item_bytes;
      for (const int64_t segments : {int64_t{1}, length / 4}) {
        offset_plan plan;
        ASSERT_TRUE(plan_offsets(by_offsets(length, segments, item_bytes), {}, plan).ok());
        EXPECT_LT(plan.workspace_bytes, input_bytes * 7 / 100) << item_bytes << " " << length;
      }
      tile_plan plan;
      const size_t counted_bytes = (item_bytes + 7) / 8 * 8 + 8;
      ASSERT_TRUE(
          plan_tiles({true, length, greater(item_bytes, +narrowest_segment_item), counted_bytes},
                     {}, {}, plan)
              .ok());
      EXPECT_LT(plan.scratch_bytes, input_bytes * 7 / 100) << item_bytes << " " << length;
    }
  }
}

TEST(SegmentPlans, ABlockFitsEveryGpu) {
  for (size_t item_bytes = 1; item_bytes <= max_item_bytes; ++item_bytes) {
    offset_plan plan;
    ASSERT_TRUE(plan_offsets(by_offsets(1 << 30, 1, item_bytes, {8}), {}, plan).ok());
    const size_t totals_bytes = 42 * item_bytes + 32;
    EXPECT_LE(plan.shape.shared_bytes + totals_bytes, size_t{48} << 10) << item_bytes;
  }
}

TEST(SegmentPlans, EmptySegmentsGetTheirShareOfBlocks) {
  offset_plan plan;
  ASSERT_TRUE(plan_offsets(by_offsets(1, 100'000'000, 4), {}, plan).ok());
  EXPECT_GT(plan.shape.grid.x, 10'000U);
}

TEST(SegmentPlans, MoreThanOneLaunchIsRefused) {
  offset_plan plan;
  const wf::status refusal = plan_offsets(by_offsets(int64_t{1} << 50, 1, 4), {}, plan);
  EXPECT_NE(refusal.message().find("one launch covers"), std::string::npos);
}

}  // namespace
