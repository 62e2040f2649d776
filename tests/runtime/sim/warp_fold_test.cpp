// Folds of a word from each lane.
#include "support.hpp"

namespace sim_test {
namespace {

using fold_op = hw::word_operation;

TEST(SimWarpFold, GivesEveryLaneEachFold) {
  wf::sim::device().launch({1, {16, 4}}, [] {
    const int lane = hw::lane_index();
    EXPECT_EQ(lane, static_cast<int>(hw::thread_index().y % 2 * 16 + thread()));
    const std::int32_t word = lane - 10;
    const auto bits = static_cast<std::uint32_t>(word);
    EXPECT_EQ(hw::warp_fold<fold_op::sum>(word), 176);
    EXPECT_EQ(hw::warp_fold<fold_op::sum>(INT32_MAX), -32);
    EXPECT_EQ(hw::warp_fold<fold_op::minimum>(word), -10);
    EXPECT_EQ(hw::warp_fold<fold_op::maximum>(word), 21);
    EXPECT_EQ(hw::warp_fold<fold_op::minimum>(bits), 0U);
    EXPECT_EQ(hw::warp_fold<fold_op::maximum>(bits), UINT32_MAX);
    EXPECT_EQ(hw::warp_fold<fold_op::bit_and>(lane | 64), 64);
    EXPECT_EQ(hw::warp_fold<fold_op::bit_or>(lane), 31);
    EXPECT_EQ(hw::warp_fold<fold_op::bit_xor>(lane < 3 ? lane + 4 : 0), 7);
  });
}

TEST(SimWarpFold, FoldsTheLanesThatAShortWarpHas) {
  wf::sim::device{}.launch(
      {1, 40}, [] { EXPECT_EQ(hw::warp_fold<fold_op::sum>(1), thread() < 32 ? 32 : 8); });
}

TEST(SimWarpFold, NeedsEveryLaneAtOneFold) {
  const auto mixed = [] {
    return thread() == 7 ? hw::warp_fold<fold_op::minimum>(1) : hw::warp_fold<fold_op::sum>(1);
  };
  EXPECT_TRUE(says(fault_of({1, 32}, mixed), {"missing lane", "waits at warp_fold"}));
}

}  // namespace
}  // namespace sim_test
