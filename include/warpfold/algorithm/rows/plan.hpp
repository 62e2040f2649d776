// Turns a row problem into launches.
#pragma once

#include <warpfold/algorithm/rows/tuning.hpp>

namespace warpfold::detail {

constexpr int64_t groups_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

enum class row_kernel_kind { general, aligned, direct };

struct row_plan {
  static constexpr int max_levels = 5;

  row_kernel_kind kernel = row_kernel_kind::general;
  launch_shape shape;
  row_job job{};
  direct_row_job direct_job{};  ///< in place of `job`, for that kernel

  /// The launches of partials_kernel that follow.
  int levels = 0;
  partials_job level_jobs[max_levels] = {};
  launch_shape level_shapes[max_levels];

  size_t workspace_bytes = 0;
  size_t level_offsets[max_levels] = {};

  void use_workspace(void* workspace) {
    job.partials = workspace;
    for (int level = 0; level < levels; ++level) {
      void* const from = static_cast<char*>(workspace) + level_offsets[level];
      level_jobs[level].from = from;
      if (level > 0) level_jobs[level - 1].to = from;
    }
  }
};

/// Fills in where things lie in shared memory, and returns the bytes of it all.
inline size_t lay_out_shared(const row_problem& problem, row_layout& layout) {
  const auto item_bytes = int(problem.item_bytes);
  const auto acc_bytes = int(problem.accumulator_bytes());
  const int spare = problem.is_aligned ? 0 : 1;  // for the shift
  const int section_chunks = layout.section_items * item_bytes / hw::chunk_bytes;
  const auto slice =
      int(lesser<int64_t>(problem.chunks(), int64_t{layout.sections} * section_chunks));
  layout.section_pitch = lesser(section_chunks, slice) + spare;
  layout.team_pitch = slice + layout.sections * spare;

  layout.input_pitch = layout.teams * layout.team_pitch;
  layout.weights_at = problem.inputs * layout.input_pitch;
  layout.weight_pitch =
      (layout.buffers_weights ? layout.team_pitch : spare * layout.section_pitch) *
      int(problem.weight_bytes) / item_bytes;
  layout.levels_at = layout.weights_at + problem.needs.weights * layout.weight_pitch;
  layout.level_pitch = layout.input_pitch >> layout.band_bits;
  const int level_parts = problem.column_sums * acc_bytes / item_bytes;
  layout.statistics_at =
      layout.levels_at + log2_of(layout.tiles) * level_parts * layout.level_pitch;
  const bool posts_rows = problem.needs.column_results != 0;
  layout.mailboxes_at = layout.statistics_at + (posts_rows ? layout.teams * posted_row_chunks : 0);
  layout.totals_at = layout.mailboxes_at + 1;
  const int slots = layout.sections * layout.slices == 1 ? 0 : layout.sections + layout.slices;
  layout.totals_pitch = covering(layout.teams * slots * max_row_sums * acc_bytes, hw::chunk_bytes);
  return size_t(layout.totals_at + 2 * layout.totals_pitch) * hw::chunk_bytes;
}

/// Divides a row into slices of `wish.slice_chunks`, whatever the device has.
inline row_layout layout_for(const row_problem& problem, const row_tuning& wish) {
  constexpr int max_teams = 64;  // a block's z
  const bool goes_by_columns = problem.needs.column_results != 0;
  const int band_rows = goes_by_columns ? wish.band_rows : 1;
  const int64_t slices = groups_of(problem.chunks(), wish.slice_chunks);
  const int slice = int(lesser<int64_t>(problem.chunks(), wish.slice_chunks));

  int lane_chunks = batch_chunks * wish.batches;
  while (band_rows * slice > lane_chunks * problem.needs.max_threads()) lane_chunks *= 2;
  int lanes =
      clamped(power_of_two_from(covering(slice, lane_chunks)), +batch_chunks, +hw::warp_size);
  if (slices > 1) {
    lanes = hw::warp_size;
    lane_chunks = lesser(lane_chunks, slice / lanes);
  }

  row_layout layout{};
  layout.lane_bits = log2_of(lanes);
  layout.section_items = lanes * lane_chunks * hw::chunk_bytes / int(problem.item_bytes);
  layout.sections = covering(slice, lanes * lane_chunks);
  layout.slices = int(lesser<int64_t>(slices, wish.most_slices));
  layout.rounds = int(groups_of(slices, layout.slices));
  layout.teams = greater(band_rows, hw::warp_size / lanes);
  while (layout.teams < max_teams && 2 * layout.teams * layout.sections * lanes <= wish.threads &&
         layout.teams < problem.operands.rows) {
    layout.teams *= 2;
  }
  layout.band_bits = log2_of(goes_by_columns ? band_rows : layout.teams);
  layout.buffers_weights = wish.stages_weights;
  for (int k = first_weight; k < first_weight + problem.needs.weights; ++k) {
    if (!problem.operands.arrays[k].starts_chunks) layout.buffers_weights = true;
  }
  layout.tiles = layout.rounds > 1 ? 1 : wish.tiles;
  return layout;
}

/// The layout nearest to the wish that fits the device. It has one round if any layout has.
inline row_layout fitting_layout(const row_problem& problem, const device_traits& device,
                                 const row_tuning& wish) {
  constexpr int least_slice = batch_chunks * hw::warp_size;
  constexpr int most_lane_chunks = batch_chunks * max_section_batches;
  row_layout layout{};
  const auto fits = [&](const row_tuning& trial) {
    layout = layout_for(problem, trial);
    return lay_out_shared(problem, layout) <= device.max_shared_bytes &&
           layout.section_items * int(problem.item_bytes) <=
               most_lane_chunks * hw::warp_size * hw::chunk_bytes;
  };

  row_tuning trial = wish;
  const auto largest_slice = int(device.max_shared_bytes / hw::chunk_bytes);
  while (trial.slice_chunks <= largest_slice &&
         int64_t{trial.slice_chunks} * wish.most_slices < problem.chunks()) {
    trial.slice_chunks *= 2;
  }
  for (; trial.slice_chunks >= least_slice; trial.slice_chunks /= 2) {
    if (int64_t{trial.slice_chunks} * wish.most_slices < problem.chunks()) break;
    // Fewer rows in a band and fewer tiles both mean more partials. The first saves more room.
    for (row_tuning less = trial; less.band_rows != 0;) {
      if (fits(less)) return layout;
      (less.band_rows > 2 || less.tiles == 1 ? less.band_rows : less.tiles) /= 2;
      if (problem.column_sums != 0 && less.band_rows == 1) break;
    }
  }
  trial = wish;
  trial.tiles = 1;
  while (!fits(trial) && (trial.slice_chunks > least_slice || trial.threads > hw::warp_size)) {
    trial.slice_chunks = greater(trial.slice_chunks / 2, least_slice);
    trial.threads /= 2;
  }
  return layout;
}

inline void plan_partials(const row_problem& problem, int64_t bands, row_plan& plan) {
  const row_operands& operands = problem.operands;
  const int sums = problem.column_sums;
  partials_job job{nullptr, nullptr, 0, operands.length, 0, sums, {}};
  for (int sum = 0; sum < sums; ++sum) {
    const row_array& output = operands.arrays[problem.needs.first_column_result + sum];
    job.outputs[sum] = {output.origin, output.along};
  }
  plan.job.partial_width = job.partial_width =
      problem.chunks() * int64_t(hw::chunk_bytes / problem.item_bytes);
  for (int64_t rows = bands; plan.levels == 0 || rows > 1; ++plan.levels) {
    // Small blocks keep memory busier, and a large one may save a launch.
    const auto needed = greater<int64_t>(groups_of(rows, partials_a_thread), 1);
    const int64_t warps = needed <= 16 ? needed : 8;
    const auto groups = greater<int64_t>(groups_of(rows, warps * partials_a_thread), 1);
    job.rows = rows;
    plan.level_jobs[plan.levels] = job;
    plan.level_shapes[plan.levels] = {
        {unsigned(groups * groups_of(operands.length, hw::warp_size)), unsigned(sums)},
        {hw::warp_size, unsigned(warps)}};
    plan.level_offsets[plan.levels] = plan.workspace_bytes;
    plan.workspace_bytes += size_t(rows * sums * job.partial_width * problem.accumulator_bytes());
    rows = groups;
  }
}

inline void plan_direct(const row_problem& problem, row_plan& plan) {
  const row_operands& operands = problem.operands;
  direct_row_job& job = plan.direct_job;
  job.chunks = unsigned(problem.chunks());
  for (int k = 0; k < max_scalars; ++k) job.scalars[k] = operands.scalars[k];
  for (int k = 0; k < max_operands; ++k) {
    job.arrays[k] = {operands.arrays[k].origin, operands.arrays[k].across[0]};
  }
  plan.kernel = row_kernel_kind::direct;
  plan.shape = {unsigned(operands.rows),
                {hw::warp_size, unsigned(covering(int(job.chunks), hw::warp_size))}};
}

/// The rows have at least one item, though there may be no rows.
inline status plan_rows(const row_problem& problem, const device_traits& device,
                        const row_tuning& wish, row_plan& plan) {
  const row_operands& operands = problem.operands;
  row_layout layout = fitting_layout(problem, device, wish);
  const auto blocks = [&] {
    return groups_of(operands.rows, int64_t{layout.teams} * layout.tiles) * layout.slices;
  };
  while (layout.tiles > 1 && layout.teams * (layout.tiles / 2) >= operands.rows) layout.tiles /= 2;
  constexpr int64_t most_blocks = 0x7fffffff;
  if (blocks() > most_blocks || groups_of(operands.length, hw::warp_size) > most_blocks) {
    return invalid_argument("the input has more items than a launch can cover");
  }

  if (wish.prefetch_bytes != 0 && operands.dimensions == 1 && layout.rounds == 1) {
    const int64_t row_bytes = problem.chunks() * hw::chunk_bytes * problem.inputs;
    layout.prefetch_rows =
        layout.tiles > 1 ? 1 << layout.band_bits : groups_of(wish.prefetch_bytes, row_bytes);
  }
  if (problem.is_aligned && layout.rounds == 1) plan.kernel = row_kernel_kind::aligned;
  plan.shape = {unsigned(blocks()),
                {1U << layout.lane_bits, unsigned(layout.sections), unsigned(layout.teams)},
                lay_out_shared(problem, layout),
                unsigned(layout.slices)};
  plan.job = {operands, layout, nullptr, 0};

  if (wish.goes_direct &&
      problem.needs.has_direct_kernel(problem.result_bytes > problem.item_bytes) &&
      plan.kernel == row_kernel_kind::aligned && operands.dimensions == 1 &&
      problem.chunks() <= hw::max_block_threads) {
    plan_direct(problem, plan);
  }
  if (problem.column_sums != 0) {
    plan_partials(problem, groups_of(operands.rows, layout.tiles << layout.band_bits), plan);
  }
  return {};
}

}  // namespace warpfold::detail
