// Every policy gives a pipelined launch that the device can take.
#include <gtest/gtest.h>

#include <warpfold/algorithm/flat/plan.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#include "support/subject.hpp"

namespace wf_test {
namespace {

wf::detail::tile_plan pipeline_for(const wf::detail::tile_problem& problem,
                                   const wf::policy& policy,
                                   const wf::detail::device_traits& device = {}) {
  wf::detail::tile_plan plan;
  EXPECT_TRUE(wf::detail::plan_pipeline(problem, device, policy, plan).ok());
  return plan;
}

void expect_pipeline_fits(const wf::detail::device_traits& device, size_t item_bytes,
                          const wf::policy& policy) {
  const auto plan = pipeline_for(
      {true, int64_t{1} << 30, item_bytes, wf::detail::max_pipelined_value_bytes}, policy, device);
  EXPECT_TRUE(wf::detail::check_blocks(plan.shape, device).ok());
  EXPECT_GE(plan.schedule.stages, 2);
  EXPECT_LE(plan.schedule.stages, policy.stages);
  EXPECT_GE(plan.shape.grid.x, unsigned(device.multiprocessors));
}

TEST(PipelinePlan, StagesThatDoNotFitAreLeftOut) {
  const wf::detail::device_traits small_memory{120, 48, size_t{99} << 10};
  for (const size_t item_bytes : {1, 3, 12, 17, 24, 32}) {
    for (const int warps : {1, 2, 4, 8}) {
      for (int stages = 2; stages <= wf::detail::max_stages; ++stages) {
        expect_pipeline_fits({}, item_bytes, pipelined_policy(warps, stages));
        expect_pipeline_fits(small_memory, item_bytes, pipelined_policy(warps, stages));
      }
    }
  }
}

TEST(PipelinePlan, FollowsThePolicy) {
  const auto plan = pipeline_for({true, 1 << 28, 4, 4}, pipelined_policy(4, 5, 8));
  EXPECT_EQ(plan.schedule.warps, 4);
  EXPECT_EQ(plan.schedule.stages, 5);
  EXPECT_EQ(plan.schedule.fan_in_bits, 3);
  EXPECT_EQ(plan.shape.grid.x, 2U * 132);
}

TEST(PipelinePlan, HasNoMoreBlocksThanTiles) {
  EXPECT_EQ(pipeline_for({true, 3 * 1024 + 1, 4, 4}, pipelined_policy(1)).shape.grid.x, 4U);
  EXPECT_EQ(pipeline_for({true, 0, 4, 4}, pipelined_policy()).shape.grid.x, 1U);
}

TEST(PipelinePlan, IsChosenOnlyWhereItCanRun) {
  const auto stages_of = [](const wf::detail::flat_problem& problem, int architecture = 90) {
    wf::detail::tile_plan plan;
    EXPECT_TRUE(wf::detail::plan_flat(problem, {architecture}, plan).ok());
    return int{plan.schedule.stages};
  };
  const wf::detail::tile_problem floats{true, 1 << 20, 4, 4};
  const wf::policy asked = pipelined_policy(4, 5);
  const auto built_for_sm80 = [](int& architecture) {
    architecture = 80;
    return wf::status{};
  };
  EXPECT_EQ(stages_of({floats, asked, 4}), 5);
  EXPECT_EQ(stages_of({floats, {}, 4}), 0);
  EXPECT_EQ(stages_of({floats, asked, 0}), 0);
  EXPECT_EQ(stages_of({floats, asked, 4}, 80), 0);
  EXPECT_EQ(stages_of({floats, asked, 4, built_for_sm80}), 0);
  EXPECT_EQ(stages_of({{false, 1 << 20, 4, 4}, asked, 4}), 0);
  EXPECT_EQ(stages_of({{true, 1 << 20, 16, 16}, asked, 1}), 0);
}

TEST(PipelinePlan, IsNotChosenUnaskedForLongSumsOfFloats) {
  using wf::detail::tuned_type;
  const auto schedule_for = [](tuned_type type, size_t bytes) {
    wf::detail::flat_problem problem{{true, int64_t{1} << 28, bytes, 4}, {}, bytes};
    problem.tiles.calls = {wf::detail::tuned_kernel::scan, wf::detail::tuned_operation::cumsum,
                           type, wf::detail::tuned_layout::aligned};
    wf::detail::device_traits device{90};
    device.memory_bus_bits = 6016;
    wf::detail::tile_plan plan;
    EXPECT_TRUE(wf::detail::plan_flat(problem, device, plan).ok());
    return plan.schedule;
  };
  EXPECT_EQ(schedule_for(tuned_type::float32, 4).stages, 0);
  EXPECT_EQ(schedule_for(tuned_type::float32, 4).warps, 8);
  EXPECT_EQ(schedule_for(tuned_type::bfloat16, 2).stages, 0);
  EXPECT_EQ(schedule_for(tuned_type::bfloat16, 2).warps, 4);
}

TEST(PipelinePlan, BadFieldsAreNamed) {
  const auto refusal = [](const wf::policy& policy) {
    return std::string(wf::detail::check_policy(policy).message());
  };
  for (const int stages : {-2, 0, 1, 17}) {
    EXPECT_NE(refusal(pipelined_policy(1, stages))
                  .find("policy.stages must be from 2 to 16, not " + std::to_string(stages)),
              std::string::npos);
  }
  wf::policy unknown;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the fault
  unknown.schedule = wf::scan_schedule(3);
  EXPECT_NE(refusal(unknown).find("policy.schedule"), std::string::npos);
}

}  // namespace
}  // namespace wf_test
