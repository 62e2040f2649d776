// Turns a row problem into launches.
#pragma once

#include <warpfold/algorithm/rows/layout.hpp>

namespace warpfold::detail {

constexpr int64_t max_row_blocks = 0x7fffffff;

inline launch_shape shape_of(const row_layout& layout, int64_t blocks, size_t shared_bytes) {
  return {unsigned(blocks),
          {1U << layout.lane_bits, unsigned(layout.sections), unsigned(layout.teams)},
          shared_bytes,
          unsigned(layout.slices)};
}

struct row_plan {
  static constexpr int max_levels = 5;

  row_kernel_kind kernel = row_kernel_kind::general;
  launch_shape shape;
  row_job job{};
  // In place of `job`, for those kernels.
  direct_row_job direct_job{};
  short_row_job short_job{};
  tiny_row_job tiny_job{};
  int tiny_width = 0;  ///< of that kernel, if it is the one
  int launches = 1;    ///< one for each turn, if the rows are in pieces

  /// The launch of column_kernel, where those only measure the rows.
  bool measures_first = false;
  column_job columns{};
  launch_shape columns_shape;

  /// The launches of partials_kernel that follow.
  int levels = 0;
  partials_job level_jobs[max_levels] = {};
  launch_shape level_shapes[max_levels];

  size_t workspace_bytes = 0;
  size_t level_offsets[max_levels] = {};
  size_t piece_totals_offset = 0;

  void use_workspace(void* workspace) {
    if (levels != 0) job.partials.origin = static_cast<char*>(workspace) + level_offsets[0];
    short_job.partials = tiny_job.partials = columns.partials = job.partials;
    if (measures_first) job.statistics = columns.statistics = workspace;
    job.piece_totals = static_cast<char*>(workspace) + piece_totals_offset;
    for (int level = 0; level < levels; ++level) {
      void* const from = static_cast<char*>(workspace) + level_offsets[level];
      level_jobs[level].from = from;
      if (level > 0) level_jobs[level - 1].to = from;
    }
  }
};

inline void plan_partials(const row_problem& problem, int64_t bands, row_plan& plan) {
  const row_operands& operands = problem.operands;
  const int sums = problem.column_sums;
  partials_job job{nullptr, nullptr, 0, operands.length, 0, sums, {}};
  for (int sum = 0; sum < sums; ++sum) {
    const row_array& output = operands.arrays[problem.needs.first_column_result + sum];
    job.outputs[sum] = {output.origin, output.along};
  }
  plan.job.partials.width = job.partial_width =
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

/// Where two arrays have their nearest rows along different axes, a few rows along the first
/// dimension are followed by those along the second. A block then uses whole sectors of both. Rows
/// are near if they are nearer than their items, or than `near_bytes`.
inline void interleave_dimensions(row_operands& operands, int64_t near_bytes, int few) {
  bool is_wanted = false;
  for (const row_array& array : operands.arrays) {
    const int64_t second = magnitude(array.across[1]);
    const int64_t near = greater(magnitude(array.along), near_bytes);
    is_wanted = is_wanted || (second != 0 && second < lesser(near, magnitude(array.across[0])));
  }
  if (!is_wanted || operands.dimensions < 2 || operands.dimensions == max_line_dimensions) return;
  while (operands.extents[0] % few != 0) --few;
  if (few == 1 || few == operands.extents[0]) return;
  const auto insert = [&](int64_t* values, int64_t third) {
    for (int i = operands.dimensions; i > 2; --i) values[i] = values[i - 1];
    values[2] = third;
  };
  for (row_array& array : operands.arrays) insert(array.across, few * array.across[0]);
  insert(operands.extents, operands.extents[0] / few);
  operands.extents[0] = few;
  ++operands.dimensions;
  find_divisors(operands);
}

/// Whether its rows follow each other with no gap, from the start of a chunk.
inline bool has_no_gaps(const row_operands& operands, int k, int64_t item_bytes) {
  const row_array& array = operands.arrays[k];
  int64_t stride = operands.length * item_bytes;
  for (int i = 0; i < operands.dimensions; stride *= operands.extents[i++]) {
    if (array.across[i] != stride) return false;
  }
  return array.along == item_bytes && array.origin % hw::chunk_bytes == 0;
}

/// The least of the `widths` of the tiny kernel that takes the problem, or 0.
inline int tiny_width_for(const row_problem& problem, unsigned widths) {
  const row_operands& operands = problem.operands;
  if (problem.has_addend || operands.rows >> 31 != 0) return 0;
  if (operands.length * problem.accumulator_bytes() > tiny_row_job::max_width * 4) return 0;
  for (int k = 0; k < max_operands; ++k) {
    // A thread's accesses are slow if they fill several sectors, far from those of its neighbours.
    const int64_t along = magnitude(operands.arrays[k].along);
    const int64_t across = magnitude(operands.arrays[k].across[0]);
    if (along > across || along * operands.length <= 32) continue;
    if (k == main_output && problem.lies_across && across > hw::cache_line_bytes) return 0;
    if (operands.length <= 16) continue;
    // Staged rows of a cache line would all start at one bank.
    if (across == hw::cache_line_bytes || !has_no_gaps(operands, k, problem.bytes_of_item(k)))
      return 0;
  }
  for (int width = 2; width <= tiny_row_job::max_width; width *= 2) {
    if (width >= operands.length && (widths & unsigned(width)) != 0) return width;
  }
  return 0;
}

inline void plan_tiny_rows(const row_problem& problem, row_plan& plan) {
  const int width = plan.tiny_width;
  tiny_row_job& job = plan.tiny_job;
  const row_operands& operands = job.operands = plan.job.operands;
  for (int k = 0; k < max_operands; ++k) {
    const row_array& array = operands.arrays[k];
    const int64_t bytes = problem.bytes_of_item(k);
    const int pack = width > 8 && operands.length % 8 == 0 ? 8 : tiny_row_job::pack_items(width);
    uint64_t offsets = array.origin;
    for (int i = 0; i < operands.dimensions; ++i) offsets |= uint64_t(array.across[i]);
    const bool is_packed = array.along == bytes && operands.length % pack == 0 &&
                           offsets % lesser<int64_t>(pack * bytes, hw::chunk_bytes) == 0;
    // L1 joins a thread's loads from one sector, but not its stores.
    const bool is_direct =
        is_packed && (k != main_output || (pack == width && pack * bytes <= hw::chunk_bytes));
    job.packed |= unsigned{is_packed} << k;
    job.staged |= unsigned{!is_direct && has_no_gaps(operands, k, bytes)} << k;
  }
  plan.kernel = row_kernel_kind::tiny;
  const int64_t warps =
      groups_of(operands.rows, hw::warp_size * tiny_row_job::rows_a_thread(width));
  const int in_block = tiny_row_job::warps(width);
  plan.shape = {unsigned(groups_of(warps, in_block)), {hw::warp_size, unsigned(in_block)}};
  if (problem.column_sums != 0) plan_partials(problem, warps, plan);
}

/// Returns false if that kernel cannot take the problem.
inline bool plan_softmax(const row_problem& problem, const device_traits& device,
                         const row_tuning& wish, row_plan& plan) {
  const row_operands& operands = problem.operands;
  row_layout& layout = plan.job.layout;
  size_t shared_bytes = 0;
  if (!problem.needs.has_softmax_kernel(problem.result_bytes) || !problem.is_aligned ||
      operands.dimensions != 1 || !lay_out_softmax(problem, device, wish, layout, shared_bytes) ||
      operands.rows * layout.slices > max_row_blocks) {
    return false;
  }
  layout.prefetch_rows = groups_of(wish.prefetch_bytes, problem.chunks() * hw::chunk_bytes);
  plan.kernel = row_kernel_kind::softmax;
  plan.shape = shape_of(layout, operands.rows * layout.slices, shared_bytes);
  return true;
}

/// Returns false if that kernel cannot take the problem.
inline bool plan_short_rows(const row_problem& problem, row_plan& plan) {
  short_row_job& job = plan.short_job;
  constexpr int quad_items = short_row_job::quad_items;
  if (problem.has_addend || problem.operands.length > short_row_job::max_quads * quad_items) {
    return false;
  }
  for (const row_array& array : problem.operands.arrays) {
    if (array.along != int(array.along)) return false;
  }
  job.operands = plan.job.operands;
  job.pitch = job.width() % quad_items == 0 ? (job.quads() | 1) * quad_items : job.width();
  job.warp_pitch =
      problem.inputs * hw::warp_size * job.pitch + problem.needs.weights * job.quads() * quad_items;
  job.width_reciprocal = uint32_t(covering(1 << short_row_job::reciprocal_bits, job.width()));
  const int64_t warp_bytes = job.warp_pitch * problem.accumulator_bytes();
  const int64_t all_warps = groups_of(job.operands.rows, hw::warp_size);
  // Small blocks leave little of a multiprocessor's shared memory unused.
  const auto warps = clamped<int64_t>(lesser((16 << 10) / warp_bytes, all_warps / 256), 1,
                                      short_row_job::max_warps);
  if (size_t(warp_bytes) > max_unasked_shared_bytes || groups_of(all_warps, warps) > max_row_blocks)
    return false;
  plan.kernel = row_kernel_kind::short_rows;
  plan.shape = {unsigned(groups_of(all_warps, warps)),
                {hw::warp_size, unsigned(warps)},
                size_t(warps * warp_bytes)};
  if (problem.column_sums != 0) plan_partials(problem, all_warps, plan);
  return true;
}

/// Returns false if that kernel cannot take the problem.
inline bool plan_bands(const row_problem& problem, const device_traits& device,
                       const row_tuning& wish, row_plan& plan) {
  row_layout& layout = plan.job.layout;
  size_t shared_bytes = 0;
  if (!problem.is_aligned || problem.operands.dimensions != 1 ||
      !lay_out_bands(problem, device, wish, layout, shared_bytes)) {
    return false;
  }
  const int64_t bands = groups_of(problem.operands.rows, layout.tiles * max_band_rows);
  const int64_t blocks = groups_of(bands, layout.teams) * layout.slices;
  if (blocks > max_row_blocks) return false;
  plan.kernel = row_kernel_kind::bands;
  plan.shape = shape_of(layout, blocks, shared_bytes);
  if (problem.column_sums != 0) plan_partials(problem, bands, plan);
  return true;
}

/// For row_kernel, which takes any problem, or the direct kernel.
inline status plan_teams(const row_problem& problem, const device_traits& device,
                         const row_tuning& wish, row_plan& plan) {
  const row_operands& operands = problem.operands;
  row_layout& layout = plan.job.layout;
  layout = fitting_layout(problem, device, wish);
  spread_rows(problem, int64_t{wish.busy_blocks} * device.multiprocessors, layout);
  const auto blocks = [&] {
    return groups_of(operands.rows, int64_t{layout.teams} * layout.tiles) * layout.slices *
           layout.pieces;
  };
  while (layout.tiles > 1 && layout.teams * (layout.tiles / 2) >= operands.rows) layout.tiles /= 2;
  if (blocks() > max_row_blocks || groups_of(operands.length, hw::warp_size) > max_row_blocks) {
    return invalid_argument("the input has more items than a launch can cover");
  }

  const bool is_read_once = !layout.is_long();
  if (wish.prefetch_bytes != 0 && operands.dimensions == 1 && is_read_once) {
    const int64_t row_bytes = problem.chunks() * hw::chunk_bytes * problem.inputs;
    layout.prefetch_rows =
        layout.tiles > 1 ? 1 << layout.band_bits : groups_of(wish.prefetch_bytes, row_bytes);
  }
  const int64_t bands = groups_of(operands.rows, layout.tiles << layout.band_bits);
  plan.job.writes_columns = problem.column_sums != 0 && bands == 1;
  if (problem.is_dense && is_read_once && !plan.job.writes_columns) {
    plan.kernel = problem.is_aligned ? row_kernel_kind::aligned : row_kernel_kind::dense;
  }
  plan.shape = shape_of(layout, blocks(), lay_out_shared(problem, layout));

  if (wish.goes_direct && problem.needs.has_direct_kernel(problem.widens()) &&
      plan.kernel == row_kernel_kind::aligned && operands.dimensions == 1 &&
      problem.chunks() <= hw::max_block_threads) {
    plan_direct(problem, plan);
  }
  if (problem.column_sums != 0 && bands != 1) plan_partials(problem, bands, plan);
  if (layout.pieces > 1) {
    plan.launches = problem.needs.passes + 1;
    plan.piece_totals_offset = plan.workspace_bytes;
    plan.workspace_bytes += size_t(problem.needs.passes * operands.rows * layout.pieces *
                                   max_row_sums * problem.accumulator_bytes());
  }
  return {};
}

/// For a norm's backward pass: row_kernel measures the rows, and column_kernel does the rest.
inline status plan_two_steps(const row_problem& problem, const device_traits& device,
                             const row_tuning& wish, row_plan& plan) {
  const row_operands& operands = problem.operands;
  const row_problem measuring = problem.measuring();
  plan = {};
  plan.job.operands = measuring.operands;
  plan.measures_first = true;
  plan.workspace_bytes = size_t(operands.rows) * posted_row_chunks * hw::chunk_bytes;
  WF_DETAIL_TRY(plan_teams(measuring, device, wish, plan));

  const int64_t across = groups_of(operands.length * problem.accumulator_bytes(),
                                   column_job::threads * hw::chunk_bytes);
  int band_rows = column_job::max_band_rows;
  while (band_rows > greater(problem.least_band_rows(), max_band_rows) &&
         across * groups_of(operands.rows, band_rows) <
             wish.column_blocks * device.multiprocessors) {
    band_rows /= 2;
  }
  const int64_t bands = groups_of(operands.rows, band_rows);
  if (bands * across > max_row_blocks) {
    return invalid_argument("the input has more items than a launch can cover");
  }
  plan.columns = {operands, nullptr, {}, band_rows, divisor_of(across), problem.is_aligned};
  plan.columns_shape = {unsigned(bands * across), column_job::threads};
  if (problem.column_sums != 0 && bands != 1) plan_partials(problem, bands, plan);
  return {};
}

/// It takes one step if that needs no partials, or reads each row once and has partials of under
/// half of the input's bytes. The statistics of narrow rows would take as many.
inline status plan_norm_backward(const row_problem& problem, const device_traits& device,
                                 const row_tuning& wish, row_plan& plan) {
  if (!wish.measures_first) {
    if (wish.band_warps == 0 || !plan_bands(problem, device, wish, plan)) {
      WF_DETAIL_TRY(plan_teams(problem, device, wish, plan));
    }
    const auto bytes = size_t(problem.operands.rows * problem.operands.length) * problem.item_bytes;
    const bool is_small = 2 * plan.workspace_bytes < bytes || problem.chunks() < hw::warp_size;
    if (plan.job.writes_columns || (is_small && !plan.job.layout.is_long())) return {};
  }
  return plan_two_steps(problem, device, wish, plan);
}

/// The rows have at least one item, though there may be no rows.
inline status plan_rows(const row_problem& problem, const device_traits& device,
                        const row_tuning& wish, row_plan& plan) {
  const row_operands& operands = problem.operands;
  plan.job.operands = operands;
  plan.tiny_width = tiny_width_for(problem, wish.tiny_widths);
  if (problem.needs.column_results == 0) {
    // Rows that fill no sector of the output need their neighbours there in the same warp.
    const auto bytes = int64_t(problem.result_bytes);
    const bool is_tiny = plan.tiny_width != 0;
    const bool writes_scraps = problem.writes_dense() && operands.length * bytes < 32;
    const int few = !is_tiny ? 16 : writes_scraps && problem.lies_across ? 4 : bytes == 2 ? 16 : 8;
    interleave_dimensions(plan.job.operands, is_tiny ? hw::cache_line_bytes : 0, few);
  }
  if (plan.tiny_width != 0) {
    plan_tiny_rows(problem, plan);
    return {};
  }
  if (operands.length <= wish.short_width && plan_short_rows(problem, plan)) return {};
  if (problem.needs.column_results != 0) return plan_norm_backward(problem, device, wish, plan);
  if (wish.softmax_warps != 0 && plan_softmax(problem, device, wish, plan)) return {};
  return plan_teams(problem, device, wish, plan);
}

}  // namespace warpfold::detail
