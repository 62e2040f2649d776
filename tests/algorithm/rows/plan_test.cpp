// The planner's launches are ones that each device can run, and cover the rows.
#include <gtest/gtest.h>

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
    ASSERT_NO_FATAL_FAILURE(expect_sound_plan(problem, device, plan)) << round;
  }
}

TEST(RowPlan, AnH100ReadsARowOnceUpTo131072Floats) {
  random_source source(2);
  for (int round = 0; round < 2000; ++round) {
    const row_problem problem = random_row_problem(source, 1 + source.below(131072));
    if (problem.item_bytes == 8 || problem.inputs == 3 || problem.lies_across) continue;
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, {}, tuning_for(problem, {}), plan).ok());
    ASSERT_LE(plan.job.layout.rounds * plan.job.layout.pieces, 1) << problem.operands.length;
  }
}

TEST(RowPlan, AWeightsGradientTakesUnderHalfOfTheInput) {
  random_source source(3);
  for (int round = 0; round < 20000; ++round) {
    const row_problem problem =
        random_row_problem(source, 1 + source.below(int64_t{1} << source.below(23)));
    const row_operands& operands = problem.operands;
    const auto bytes = size_t(operands.rows * operands.length) * problem.item_bytes;
    if (problem.column_sums == 0 || bytes < 1 << 15) continue;
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, {}, tuning_for(problem, {}), plan).ok());
    ASSERT_LT(2 * plan.workspace_bytes, bytes)
        << operands.rows << " rows of " << operands.length << " items of " << problem.item_bytes;
  }
}

}  // namespace
}  // namespace wf_test
