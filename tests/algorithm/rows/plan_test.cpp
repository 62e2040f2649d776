// The planner's launches are ones that each device can run, and cover the rows.
#include <gtest/gtest.h>

#include <warpfold/algorithm/rows/plan.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#include "support/random.hpp"

namespace wf_test {
namespace {

using namespace wf::detail;  // NOLINT(google-build-using-namespace)

row_problem random_problem(random_source& source, int64_t width) {
  row_problem problem{
      row_function(source.below(4)), source.one_in(2), size_t{2} << source.below(3), 0, {}};
  problem.weight_bytes =
      source.one_in(2) ? problem.item_bytes : size_t(problem.accumulator_bytes());
  row_array given{};
  given.address = 16;
  given.starts_chunks = given.is_aligned = source.one_in(2);
  row_arrays& arrays = problem.arrays;
  arrays.rows = 1 + source.below(int64_t{1} << source.below(20));
  arrays.width = width;
  arrays.leading_axes = 1;
  arrays.in = given;
  if (source.one_in(2)) arrays.weight = arrays.bias = given;
  if (problem.function == row_function::rms_norm && source.one_in(2)) arrays.residual = given;
  if (is_norm(problem.function) && problem.is_backward && source.one_in(2))
    arrays.weight_gradient = given;
  return problem;
}

TEST(RowPlan, FitsEveryDeviceAndCoversTheRows) {
  const device_traits devices[] = {
      {}, {75, 40, 64 << 10}, {80, 108, 163 << 10}, {120, 170, 99 << 10}};
  random_source source(1);
  for (int round = 0; round < 20000; ++round) {
    const device_traits& device = devices[round % 4];
    const row_problem problem =
        random_problem(source, 1 + source.below(int64_t{1} << source.below(23)));
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, device, tuning_for(problem, device), plan).ok());
    const row_layout& layout = plan.job.layout;
    ASSERT_EQ(check_blocks(plan.shape, device).message(), "") << round;
    ASSERT_EQ(check_grid(plan.shape.grid, plan.shape.cluster).message(), "") << round;
    ASSERT_LE(int(volume(plan.shape.block)),
              max_row_threads(problem.function, problem.is_backward));
    ASSERT_EQ(volume(plan.shape.block) % 32, 0U) << round;
    ASSERT_GE(int64_t{layout.piece_items} * layout.pieces * layout.slices * layout.rounds,
              problem.arrays.width);
    ASSERT_GE(int64_t{plan.shape.grid.x} / layout.slices * layout.teams * layout.tiles,
              problem.arrays.rows);
    ASSERT_TRUE(layout.slices * layout.rounds == 1 || is_power_of_two(layout.pieces)) << round;
    ASSERT_TRUE(layout.rounds == 1 || is_power_of_two(layout.slices)) << round;
    ASSERT_EQ(plan.workspace_bytes != 0, problem.arrays.weight_gradient.is_given()) << round;
  }
}

TEST(RowPlan, AnH100ReadsARowOnceUpTo131072Floats) {
  random_source source(2);
  for (int round = 0; round < 2000; ++round) {
    const row_problem problem = random_problem(source, 1 + source.below(131072));
    if (problem.item_bytes == 8 || problem.inputs() == 3) continue;
    row_plan plan;
    ASSERT_TRUE(plan_rows(problem, {}, tuning_for(problem, {}), plan).ok());
    ASSERT_EQ(plan.job.layout.rounds, 1) << problem.arrays.width;
  }
}

}  // namespace
}  // namespace wf_test
