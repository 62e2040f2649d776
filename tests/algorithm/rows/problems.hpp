// Problems for the row planner, at sizes that no test could allocate.
#pragma once

#include <gtest/gtest.h>

#include <utility>
#include <warpfold/algorithm/rows/norms.hpp>
#include <warpfold/algorithm/rows/plan.hpp>
#include <warpfold/algorithm/rows/softmax.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#include "support/random.hpp"

namespace wf_test {

/// Any formula on any type, aligned or not, along either axis, with any of its optional arrays.
inline wf::detail::row_problem random_row_problem(random_source& source, std::int64_t width) {
  using namespace wf::detail;  // NOLINT(google-build-using-namespace)
  const auto describe = [](auto formula) {
    return std::pair(&decltype(formula)::declared, needs_of<decltype(formula)>);
  };
  const std::pair<const declaration*, row_needs> formulas[] = {
      describe(rms_norm_formula<float>{}),   describe(rms_norm_backward_formula<float>{}),
      describe(layer_norm_formula<float>{}), describe(layer_norm_backward_formula<float>{}),
      describe(softmax_formula<float>{}),    describe(softmax_backward_formula<float, false>{}),
      describe(log_softmax_formula<float>{})};
  const auto& [formula, needs] = formulas[source.below(7)];
  formula_call call(*formula);
  const size_t item_bytes = size_t{2} << source.below(3);
  const size_t weight_bytes = source.one_in(2) ? item_bytes : greater(item_bytes, sizeof(float));
  const int64_t rows = 1 + source.below(int64_t{1} << source.below(20));
  const bool is_aligned = source.one_in(2);
  if (is_aligned) width = (width + 7) / 8 * 8;
  call.axis = int64_t{!source.one_in(4)};
  for (int k = 0; k < call.declared->count(); ++k) {
    const operand& declared = call.declared->arrays[k];
    if (declared.is_optional && source.one_in(2)) continue;
    const bool is_column = declared.scope == per::column;
    const size_t size = is_column ? weight_bytes : item_bytes;
    void* const data = hw::global_pointer<void>(is_aligned ? 16 : 8);
    call.arrays[k] = {declared.name, data, size, size, 2, 2, {}};
    call.arrays[k].extents[call.axis] = width;
    call.arrays[k].extents[1 - call.axis] = is_column ? 1 : rows;
    call.arrays[k].make_dense();
  }
  return {call, needs, weight_bytes, tuned_type::none};
}

/// The device can run it, and it covers the rows in aligned blocks.
inline void expect_sound_plan(const wf::detail::row_problem& problem,
                              const wf::detail::device_traits& device,
                              const wf::detail::row_plan& plan) {
  using namespace wf::detail;  // NOLINT(google-build-using-namespace)
  ASSERT_EQ(check_blocks(plan.shape, device).message(), "");
  ASSERT_EQ(check_grid(plan.shape.grid, plan.shape.cluster).message(), "");
  ASSERT_EQ(volume(plan.shape.block) % 32, 0U);
  if (plan.kernel == row_kernel_kind::tiny) {
    ASSERT_GE(plan.tiny_width, problem.operands.length);
    ASSERT_GE(int64_t(plan.shape.grid.x * volume(plan.shape.block)) *
                  tiny_row_job::rows_a_thread(plan.tiny_width),
              problem.operands.rows);
    return;
  }
  if (plan.kernel == row_kernel_kind::short_rows) {
    ASSERT_GE(int64_t(plan.shape.grid.x * volume(plan.shape.block)), problem.operands.rows);
    return;
  }
  if (plan.kernel == row_kernel_kind::direct) {
    ASSERT_EQ(int64_t{plan.shape.grid.x}, problem.operands.rows);
    ASSERT_GE(int64_t(volume(plan.shape.block)), problem.chunks());
    ASSERT_EQ(plan.workspace_bytes, 0U);
    return;
  }
  const row_layout& layout = plan.job.layout;
  const int64_t blocks_a_row = layout.slices * layout.pieces;
  ASSERT_GE(blocks_a_row * layout.section_items * layout.sections * layout.rounds,
            problem.operands.length);
  const bool is_in_bands = plan.kernel == row_kernel_kind::bands;
  const bool is_softmax = plan.kernel == row_kernel_kind::softmax;
  ASSERT_LE(int(volume(plan.shape.block)), is_in_bands  ? max_band_threads
                                           : is_softmax ? max_softmax_warps * 32
                                                        : problem.needs.max_threads);
  ASSERT_GE(plan.shape.grid.x / blocks_a_row * layout.teams * layout.tiles *
                (is_in_bands ? max_band_rows : 1),
            problem.operands.rows);
  ASSERT_TRUE(blocks_a_row * layout.rounds == 1 ||
              is_power_of_two(layout.sections) != layout.mails_sections);
  ASSERT_TRUE(layout.rounds == 1 || (is_power_of_two(layout.slices) && !layout.mails_sections));
  ASSERT_TRUE(layout.pieces == 1 || (is_power_of_two(layout.rounds) && layout.slices == 1));
  ASSERT_EQ(plan.workspace_bytes != 0, (problem.column_sums != 0 && !plan.job.writes_columns) ||
                                           plan.measures_first || layout.pieces > 1);
  if (!plan.measures_first) return;
  ASSERT_GE(int64_t{plan.columns_shape.grid.x} * plan.columns.band_rows * column_job::threads * 16,
            problem.operands.rows * problem.operands.length * problem.accumulator_bytes());
}

}  // namespace wf_test
