// Divides rows among row_kernel's lanes, warps and blocks, and lays out their shared memory.
#pragma once

#include <warpfold/algorithm/rows/tuning.hpp>

namespace warpfold::detail {

constexpr int64_t groups_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

constexpr int bank_chunks = 8;  ///< in all the banks of shared memory

/// Places the totals that sections and slices exchange, of so many `rows` a team, from chunk `at`
/// on. Returns the bytes of shared memory up to their end.
inline size_t lay_out_totals(const row_problem& problem, int rows, int at, row_layout& layout) {
  layout.mailboxes_at = at;
  layout.totals_at = layout.mailboxes_at + 1;
  const int in_row = layout.sections * layout.slices;
  const int slots = in_row == 1             ? 0
                    : layout.mails_sections ? in_row
                                            : layout.sections + layout.slices;
  layout.totals_pitch =
      covering(layout.teams * slots * rows * max_row_sums * int(problem.accumulator_bytes()),
               hw::chunk_bytes);
  return size_t(layout.totals_at + 2 * layout.totals_pitch) * hw::chunk_bytes;
}

/// Fills in where things lie in shared memory, and returns the bytes of it all.
inline size_t lay_out_shared(const row_problem& problem, row_layout& layout) {
  const auto item_bytes = int(problem.item_bytes);
  const auto acc_bytes = int(problem.accumulator_bytes());
  const int spare = problem.is_aligned ? 0 : 1;  // for the shift
  const int section_chunks = layout.section_items * item_bytes / hw::chunk_bytes;
  const auto slice =
      int(lesser<int64_t>(problem.chunks(), int64_t{layout.sections} * section_chunks));
  // Asynchronous copies are much slower where a warp's do not start at the first bank.
  const int unit = 1 << layout.lane_bits == hw::warp_size && !layout.moves_across ? bank_chunks : 1;
  layout.section_pitch = covering(lesser(section_chunks, slice) + spare, unit) * unit;
  layout.team_pitch = (covering(slice + spare, unit) + (layout.sections - 1) * spare) * unit;
  if (layout.moves_across) layout.team_pitch |= 1;  // so that neighbouring teams use other banks

  layout.input_pitch = layout.teams * layout.team_pitch;
  layout.kept_at = problem.inputs * layout.input_pitch;
  layout.weights_at = (layout.is_long() ? problem.inputs : problem.buffers()) * layout.input_pitch;
  layout.weight_pitch =
      (layout.buffers_weights ? layout.team_pitch : spare * layout.section_pitch) *
      int(problem.weight_bytes) / item_bytes;
  layout.levels_at = layout.weights_at + problem.needs.weights * layout.weight_pitch;
  layout.level_pitch = layout.input_pitch >> layout.band_bits;
  const int level_parts = problem.column_sums * acc_bytes / item_bytes;
  layout.statistics_at =
      layout.levels_at + log2_of(layout.tiles) * level_parts * layout.level_pitch;
  const bool posts_rows = problem.needs.column_results != 0 || layout.moves_across;
  const int posted = posts_rows ? layout.teams * posted_row_chunks : 0;
  return lay_out_totals(problem, 1, layout.statistics_at + posted, layout);
}

/// A last slice that is nearly empty would take the room of a full one, and clusters fill a GPU
/// best when their size is a power of two.
inline void even_out_slices(int64_t chunks, int section_chunks, row_layout& layout) {
  const int slices = power_of_two_from(layout.slices);
  const auto in_row = int(groups_of(chunks, section_chunks));
  const int sections = covering(in_row, slices);
  if (sections == layout.sections || sections * slices > max_gathered_totals) return;
  layout.sections = sections;
  layout.slices = covering(in_row, sections);
  layout.mails_sections = !is_power_of_two(sections);
}

/// Divides a row into slices of `wish.slice_chunks`, whatever the device has.
inline row_layout layout_for(const row_problem& problem, const row_tuning& wish) {
  constexpr int max_teams = 64;  // a block's z
  const bool goes_by_columns = problem.needs.column_results != 0;
  const int band_rows = goes_by_columns ? wish.band_rows : 1;
  const int64_t slices = groups_of(problem.chunks(), wish.slice_chunks);
  const int slice = int(lesser<int64_t>(problem.chunks(), wish.slice_chunks));

  int lane_chunks = batch_chunks * wish.batches;
  while (band_rows * slice > lane_chunks * problem.needs.max_threads) lane_chunks *= 2;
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
  layout.pieces = 1;
  if (layout.slices > 1 && layout.rounds == 1 && !goes_by_columns) {
    even_out_slices(problem.chunks(), lanes * lane_chunks, layout);
  }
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
  layout.moves_across = problem.lies_across;
  layout.tiles =
      layout.rounds > 1 || (!problem.is_dense && problem.column_sums == 0) ? 1 : wish.tiles;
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
  // Across rows, a block needs many of them more than it needs all of each.
  const int largest_slice =
      problem.lies_across ? 0 : int(device.max_shared_bytes / hw::chunk_bytes);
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

/// Turns rows of several rounds into pieces, if they are too few to keep the device busy.
inline void spread_rows(const row_problem& problem, int64_t busy_blocks, row_layout& layout) {
  const auto bands = greater<int64_t>(groups_of(problem.operands.rows, layout.teams), 1);
  if (layout.rounds == 1 || bands * layout.slices >= busy_blocks) return;
  const int64_t slices = groups_of(problem.operands.length, layout.sections * layout.section_items);
  const auto most =
      lesser<int64_t>(layout.sections * max_gathered_totals, groups_of(2 * busy_blocks, bands));
  layout.slices = layout.rounds = 1;
  while (groups_of(slices, layout.rounds) > most) layout.rounds *= 2;
  layout.pieces = int(groups_of(slices, layout.rounds));
}

/// For softmax_kernel. Returns false if no cluster holds a row.
inline bool lay_out_softmax(const row_problem& problem, const device_traits& device,
                            const row_tuning& wish, row_layout& layout, size_t& shared_bytes) {
  constexpr int section_chunks = softmax_lane_chunks * hw::warp_size;
  const int64_t in_row = groups_of(problem.chunks(), section_chunks);
  int warps = wish.softmax_warps;
  while (warps * wish.most_slices < in_row && 2 * warps <= max_softmax_warps) warps *= 2;
  if (warps * wish.most_slices < in_row) return false;

  layout = {};
  layout.lane_bits = log2_of(hw::warp_size);
  layout.section_items = section_chunks * hw::chunk_bytes / int(problem.item_bytes);
  layout.sections = lesser(int(in_row), warps);
  layout.slices = covering(int(in_row), layout.sections);
  layout.teams = layout.rounds = layout.pieces = layout.tiles = 1;
  layout.section_pitch = section_chunks;
  shared_bytes = lay_out_totals(problem, 1, layout.sections * layout.section_pitch, layout);
  return shared_bytes <= device.max_shared_bytes;
}

/// For band_kernel. Returns false if no cluster holds a row. Each warp has two tiles of each input,
/// and then the totals of its columns that wait to be merged.
inline bool lay_out_bands(const row_problem& problem, const device_traits& device,
                          const row_tuning& wish, row_layout& layout, size_t& shared_bytes) {
  const int lanes =
      power_of_two_from(int(clamped<int64_t>(problem.chunks(), max_band_rows, hw::warp_size)));
  const int64_t in_row = groups_of(problem.chunks(), lanes);
  int warps = wish.band_warps;
  while (warps * wish.most_slices < in_row && warps * hw::warp_size < max_band_threads) warps *= 2;
  if (warps * wish.most_slices < in_row) return false;

  layout = {};
  layout.lane_bits = log2_of(lanes);
  layout.section_items = lanes * hw::chunk_bytes / int(problem.item_bytes);
  layout.sections = lesser(int(in_row), warps);
  layout.slices = covering(int(in_row), layout.sections);
  layout.teams = in_row == 1 ? 2 * hw::warp_size / lanes : 1;
  layout.rounds = layout.pieces = 1;
  layout.tiles = wish.tiles;

  const int level_parts =
      problem.column_sums * int(problem.accumulator_bytes() / problem.item_bytes);
  layout.levels_at = 2 * problem.inputs * max_band_rows * hw::warp_size;
  layout.team_pitch =
      layout.levels_at + greater(log2_of(layout.tiles) - 1, 0) * level_parts * hw::warp_size;
  layout.statistics_at = layout.teams * layout.sections * lanes / hw::warp_size * layout.team_pitch;
  const int posted = layout.teams * max_band_rows * posted_row_chunks;
  shared_bytes = lay_out_totals(problem, max_band_rows, layout.statistics_at + posted, layout);
  return shared_bytes <= device.max_shared_bytes;
}

}  // namespace warpfold::detail
