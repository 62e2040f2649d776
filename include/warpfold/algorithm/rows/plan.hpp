// Turns a row problem into launches.
#pragma once

#include <warpfold/algorithm/rows/tuning.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

constexpr int64_t groups_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

struct row_plan {
  static constexpr int max_levels = 5;

  row_job job{};
  launch_shape shape;  ///< of the row kernel, which an empty array does without

  bool is_aligned = false;  ///< whether that may be the kernel for aligned rows of one round

  /// Whether direct_row_kernel is quicker, with these in place of `job` and `shape`.
  bool is_direct = false;
  direct_row_job direct_job{};
  launch_shape direct_shape;

  /// The launches of partials_kernel that follow.
  int levels = 0;
  partials_job level_jobs[max_levels] = {};
  launch_shape level_shapes[max_levels];

  size_t workspace_bytes = 0;
  size_t level_offsets[max_levels] = {};

  bool has_rows() const { return job.arrays.rows != 0; }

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
  const int spare = problem.is_aligned() ? 0 : 1;  // for the shift
  const int piece_chunks = layout.piece_items * item_bytes / hw::chunk_bytes;
  const auto slice = int(lesser<int64_t>(problem.chunks(), int64_t{layout.pieces} * piece_chunks));
  layout.piece_pitch = lesser(piece_chunks, slice) + spare;
  layout.team_pitch = slice + layout.pieces * spare;

  layout.input_pitch = layout.teams * layout.team_pitch;
  layout.weights_at = problem.inputs() * layout.input_pitch;
  layout.weight_pitch = (layout.stages_weights ? layout.team_pitch : spare * layout.piece_pitch) *
                        int(problem.weight_bytes) / item_bytes;
  layout.levels_at = layout.weights_at + problem.weights() * layout.weight_pitch;
  layout.level_pitch = layout.input_pitch >> layout.band_bits;
  const int level_parts = problem.gradient_halves() * acc_bytes / item_bytes;
  layout.statistics_at =
      layout.levels_at + log2_of(layout.tiles) * level_parts * layout.level_pitch;
  const bool posts_rows = problem.is_backward && is_norm(problem.function);
  layout.mailboxes_at = layout.statistics_at + (posts_rows ? layout.teams * posted_row_chunks : 0);
  layout.totals_at = layout.mailboxes_at + 1;
  const int slots = layout.pieces * layout.slices == 1 ? 0 : layout.pieces + layout.slices;
  layout.totals_pitch = covering(layout.teams * slots * max_row_sums * acc_bytes, hw::chunk_bytes);
  return size_t(layout.totals_at + 2 * layout.totals_pitch) * hw::chunk_bytes;
}

/// Cuts a row into slices of `wish.slice_chunks`, whatever the device has.
inline row_layout layout_for(const row_problem& problem, const row_tuning& wish) {
  constexpr int max_teams = 64;  // a block's z
  const bool goes_by_columns = problem.is_backward && is_norm(problem.function);
  const int band_rows = goes_by_columns ? wish.band_rows : 1;
  const int64_t slices = groups_of(problem.chunks(), wish.slice_chunks);
  const int slice = int(lesser<int64_t>(problem.chunks(), wish.slice_chunks));

  int lane_chunks = batch_chunks * wish.batches;
  while (band_rows * slice > lane_chunks * max_row_threads(problem.function, problem.is_backward))
    lane_chunks *= 2;
  int lanes =
      clamped(power_of_two_from(covering(slice, lane_chunks)), +batch_chunks, +hw::warp_size);
  if (slices > 1) {
    lanes = hw::warp_size;
    lane_chunks = lesser(lane_chunks, slice / lanes);
  }

  row_layout layout{};
  layout.lane_bits = log2_of(lanes);
  layout.piece_items = lanes * lane_chunks * hw::chunk_bytes / int(problem.item_bytes);
  layout.pieces = covering(slice, lanes * lane_chunks);
  layout.slices = int(lesser<int64_t>(slices, wish.most_slices));
  layout.rounds = int(groups_of(slices, layout.slices));
  layout.teams = greater(band_rows, hw::warp_size / lanes);
  while (layout.teams < max_teams && 2 * layout.teams * layout.pieces * lanes <= wish.threads &&
         layout.teams < problem.arrays.rows) {
    layout.teams *= 2;
  }
  layout.band_bits = log2_of(goes_by_columns ? band_rows : layout.teams);
  layout.stages_weights = wish.stages_weights || !problem.arrays.weight.starts_chunks ||
                          (problem.weights() == 2 && !problem.arrays.bias.starts_chunks);
  layout.tiles = layout.rounds > 1 ? 1 : wish.tiles;
  return layout;
}

/// The nearest to the wish that fits, which reads a row once if anything does.
inline row_layout fitting_layout(const row_problem& problem, const device_traits& device,
                                 const row_tuning& wish) {
  constexpr int least_slice = batch_chunks * hw::warp_size;
  constexpr int most_lane_chunks = batch_chunks * max_piece_batches;
  row_layout layout{};
  const auto fits = [&](const row_tuning& trial) {
    layout = layout_for(problem, trial);
    return lay_out_shared(problem, layout) <= device.max_shared_bytes &&
           layout.piece_items * int(problem.item_bytes) <=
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
    // Each of these costs partial results, and fewer rows in a band save the most room.
    for (row_tuning less = trial; less.band_rows != 0;) {
      if (fits(less)) return layout;
      (less.band_rows > 2 || less.tiles == 1 ? less.band_rows : less.tiles) /= 2;
      if (problem.gradient_halves() != 0 && less.band_rows == 1) break;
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
  const row_arrays& arrays = problem.arrays;
  const int halves = problem.gradient_halves();
  plan.job.partial_width = problem.chunks() * int64_t(hw::chunk_bytes / problem.item_bytes);
  for (int64_t rows = bands; plan.levels == 0 || rows > 1; ++plan.levels) {
    // Small blocks keep memory busier, and a large one may save a launch.
    const auto needed = greater<int64_t>(groups_of(rows, partials_a_thread), 1);
    const int64_t warps = needed <= 16 ? needed : 8;
    const auto groups = greater<int64_t>(groups_of(rows, warps * partials_a_thread), 1);
    plan.level_jobs[plan.levels] = {nullptr,
                                    nullptr,
                                    rows,
                                    arrays.width,
                                    plan.job.partial_width,
                                    halves,
                                    arrays.weight_gradient.address,
                                    arrays.bias_gradient.address,
                                    arrays.weight_gradient.item_stride,
                                    arrays.bias_gradient.item_stride};
    plan.level_shapes[plan.levels] = {
        {unsigned(groups * groups_of(arrays.width, hw::warp_size)), unsigned(halves)},
        {hw::warp_size, unsigned(warps)}};
    plan.level_offsets[plan.levels] = plan.workspace_bytes;
    plan.workspace_bytes +=
        size_t(rows * halves * plan.job.partial_width * problem.accumulator_bytes());
    rows = groups;
  }
}

inline void plan_direct(const row_problem& problem, row_plan& plan) {
  const row_arrays& arrays = problem.arrays;
  const auto rows_of = [](const row_array& array) {
    return direct_row_job::rows{array.address, array.row_strides[0]};
  };
  const auto chunks = int(problem.chunks());
  plan.is_direct = true;
  plan.direct_job = {unsigned(chunks),         arrays.epsilon,     arrays.weight.address,
                     arrays.bias.address,      rows_of(arrays.in), rows_of(arrays.out),
                     rows_of(arrays.residual), rows_of(arrays.sum)};
  plan.direct_shape = {unsigned(arrays.rows),
                       {hw::warp_size, unsigned(covering(chunks, hw::warp_size))}};
}

/// The rows have at least one item, though there may be no rows.
inline status plan_rows(const row_problem& problem, const device_traits& device,
                        const row_tuning& wish, row_plan& plan) {
  const row_arrays& arrays = problem.arrays;
  row_layout layout = fitting_layout(problem, device, wish);
  const auto blocks = [&] {
    return groups_of(arrays.rows, int64_t{layout.teams} * layout.tiles) * layout.slices;
  };
  while (layout.tiles > 1 && layout.teams * (layout.tiles / 2) >= arrays.rows) layout.tiles /= 2;
  constexpr int64_t most_blocks = 0x7fffffff;
  if (blocks() > most_blocks || groups_of(arrays.width, hw::warp_size) > most_blocks) {
    return invalid_argument("the input has more items than a launch can cover");
  }

  if (wish.prefetch_bytes != 0 && arrays.leading_axes == 1 && layout.rounds == 1) {
    const int64_t row_bytes = problem.chunks() * hw::chunk_bytes * problem.inputs();
    layout.prefetch_rows =
        layout.tiles > 1 ? 1 << layout.band_bits : groups_of(wish.prefetch_bytes, row_bytes);
  }
  plan.is_aligned = problem.is_aligned() && layout.rounds == 1;
  plan.shape = {unsigned(blocks()),
                {1U << layout.lane_bits, unsigned(layout.pieces), unsigned(layout.teams)},
                lay_out_shared(problem, layout),
                unsigned(layout.slices)};
  plan.job = {arrays, layout, nullptr, 0};

  if (wish.goes_direct && !problem.is_backward && plan.is_aligned && arrays.leading_axes == 1 &&
      problem.chunks() <= hw::max_block_threads) {
    plan_direct(problem, plan);
  }
  if (problem.gradient_halves() != 0) {
    plan_partials(problem, groups_of(arrays.rows, layout.tiles << layout.band_bits), plan);
  }
  return {};
}

}  // namespace warpfold::detail
