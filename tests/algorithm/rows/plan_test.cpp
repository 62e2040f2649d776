// The planner's launches are ones that each device can run, and cover the rows.
#include <gtest/gtest.h>

#include <warpfold/runtime/launch_rules.hpp>

#include "algorithm/rows/problems.hpp"

namespace wf_test {
namespace {

using namespace wf::detail;  // NOLINT(google-build-using-namespace)

TEST(RowPlan, FitsEveryDeviceAndCoversTheRows) {
  const device_traits devices[] = {
      {}, {75, 40, 64 << 10}, {80, 108, 163 << 10}, {120, 170, 99 << 10}};
  random_source source(1);
  for (int round = 0; round < 20000; ++round) {
    const device_traits& device = devices[round % 4];
    const row_problem problem =
        random_row_problem(source, 1 + source.below(int64_t{1} << source.below(23)));
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, device, tuning_for(problem, device), plan).ok());
    const row_layout& layout = plan.job.layout;
    ASSERT_EQ(check_blocks(plan.shape, device).message(), "") << round;
    ASSERT_EQ(check_grid(plan.shape.grid, plan.shape.cluster).message(), "") << round;
    ASSERT_LE(int(volume(plan.shape.block)), problem.needs.max_threads());
    ASSERT_EQ(volume(plan.shape.block) % 32, 0U) << round;
    ASSERT_GE(int64_t{layout.section_items} * layout.sections * layout.slices * layout.rounds,
              problem.operands.length);
    ASSERT_GE(int64_t{plan.shape.grid.x} / layout.slices * layout.teams * layout.tiles,
              problem.operands.rows);
    ASSERT_TRUE(layout.slices * layout.rounds == 1 || is_power_of_two(layout.sections)) << round;
    ASSERT_TRUE(layout.rounds == 1 || is_power_of_two(layout.slices)) << round;
    ASSERT_EQ(plan.workspace_bytes != 0, problem.column_sums != 0) << round;
  }
}

TEST(RowPlan, AnH100ReadsARowOnceUpTo131072Floats) {
  random_source source(2);
  for (int round = 0; round < 2000; ++round) {
    const row_problem problem = random_row_problem(source, 1 + source.below(131072));
    if (problem.item_bytes == 8 || problem.inputs == 3) continue;
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, {}, tuning_for(problem, {}), plan).ok());
    ASSERT_EQ(plan.job.layout.rounds, 1) << problem.operands.length;
  }
}

}  // namespace
}  // namespace wf_test
