// How to divide each size of row: rules that were measured on an H100, and over them a tuning
// table's entry. No choice here changes a bit.
#pragma once

#include <warpfold/algorithm/rows/problem.hpp>
#include <warpfold/runtime/tables/tuning_table.hpp>

namespace warpfold::detail {

/// Wishes, which the planner trims to what the row needs and the device has. All are powers of two.
struct row_tuning {
  int batches;       ///< of a lane
  int slice_chunks;  ///< of a row in one block
  int threads;       ///< of a block, unless a band needs more
  int tiles;
  int band_rows = max_band_rows;  ///< in a norm's backward pass
  int most_slices = 8;
  int prefetch_bytes = 0;
  bool stages_weights = true;
  bool goes_direct = false;  ///< if it can
  int short_width = 0;       ///< up to which a row goes to one thread, if it can
  unsigned tiny_widths = 0;  ///< the sum of those for which tiny_row_kernel may be used
  int busy_blocks = 12;      ///< on each multiprocessor; with fewer, long rows are spread
  /// Of a block of softmax_kernel, and at least 2 of band_kernel. With 0, row_kernel takes the
  /// rows.
  int softmax_warps = 0, band_warps = 0;
  /// Whether a norm's backward pass takes two steps even if it need not. The other wishes are then
  /// for the first.
  bool measures_first = false;
  int column_blocks = 16;  ///< on each multiprocessor; with fewer, column_kernel takes fewer rows
};

constexpr int largest_slice_chunks = 1 << 13;

/// Slices so small that several blocks share a multiprocessor, as far as a cluster allows.
inline int slice_for(int64_t chunks, int least, int most_slices) {
  return greater(least, power_of_two_from(int(lesser<int64_t>((chunks - 1) / most_slices + 1,
                                                              largest_slice_chunks))));
}

/// With more tiles, a band keeps more totals in shared memory. With fewer, it writes more partials.
inline int gradient_tiles(const row_problem& problem) {
  const int64_t chunks = problem.chunks();
  const bool is_short = problem.item_bytes == 2;
  const bool totals_are_large = problem.column_sums == 2 && is_short;
  if (problem.column_sums == 0) return 2;
  if (!problem.is_dense && !totals_are_large) return 2;
  if (!problem.is_aligned) return totals_are_large && chunks > 256 ? 2 : 4;
  if (totals_are_large && chunks > 128) return chunks <= 1024 ? 4 : 2;
  return chunks <= (is_short ? 1024 : 2048) ? 8 : 4;
}

inline void tune_norm_backward(const row_problem& problem, row_tuning& wish) {
  const int64_t chunks = problem.chunks();
  const bool is_short = problem.item_bytes == 2;
  wish.threads = 128;
  wish.tiles = gradient_tiles(problem);
  if (problem.operands.rows <= 2) wish.band_rows = problem.operands.rows == 2 ? 2 : 1;
  wish.slice_chunks = slice_for(chunks, chunks > 2048 ? 512 : 256, wish.most_slices);
  if (is_short && chunks > 512 && chunks <= 1024 && wish.most_slices >= 8) wish.slice_chunks = 128;
  if (!problem.is_aligned) {
    if (chunks <= 1280) wish.slice_chunks = 2048;
    if (chunks > 576 && chunks <= 1024 && wish.most_slices >= 8) wish.slice_chunks = 128;
  } else if (wish.slice_chunks <= 256 && (!is_short || chunks <= 1024)) {
    wish.batches = 1;
  }
}

/// Two blocks of this many warps fit a multiprocessor. A row that needs more goes to a cluster of
/// small blocks, which overlap each other's waits.
constexpr int most_warps_with_no_cluster = 10;

/// With wide items, row_kernel is quicker for rows of a few warps, and for LayerNorm on the
/// widest.
inline void tune_bands(const row_problem& problem, row_tuning& wish) {
  constexpr int most_warps = max_band_threads / hw::warp_size;
  const int64_t chunks = problem.chunks();
  const int64_t warps = (chunks - 1) / hw::warp_size + 1;
  const bool is_short = problem.item_bytes == 2;
  const bool is_layer_norm = problem.needs.column_results == 2;
  if (!problem.is_aligned || problem.operands.dimensions != 1 ||
      problem.operands.rows <= max_band_rows || warps > most_warps * wish.most_slices ||
      (!is_short && ((chunks > 8 && warps <= 3) || (is_layer_norm && warps > 64)))) {
    return;
  }
  const bool fills_block = (is_short && warps == most_warps) ||
                           (warps == 2 * most_warps && (is_short || !is_layer_norm));
  wish.band_warps = warps <= most_warps_with_no_cluster || fills_block ? most_warps : 4;
  wish.tiles = fills_block ? 16 : 8;
}

/// Four of the widest rows leave room for only one block on a multiprocessor. With no more rows
/// than that, one step needs no partials.
inline bool gains_from_two_steps(const row_problem& problem) {
  if (problem.operands.rows <= max_band_rows) return false;
  const bool totals_are_large = problem.column_sums == 2 && problem.item_bytes == 2;
  if (problem.is_dense && !problem.is_aligned && totals_are_large) return problem.chunks() > 512;
  if (!problem.is_aligned) return problem.chunks() > 4096;
  return problem.needs.column_results == 1 ? problem.operands.length > 131072
                                           : problem.chunks() > 8192;
}

/// For rows of only a few warps, softmax_kernel needs the last one nearly full.
inline int softmax_warps_for(const row_problem& problem) {
  constexpr int64_t warp_chunks = softmax_lane_chunks * hw::warp_size;
  const int64_t chunks = problem.chunks();
  const int64_t warps = (chunks - 1) / warp_chunks + 1;
  if (warps < 4 && 16 * chunks < 15 * warps * warp_chunks) return 0;
  return warps <= most_warps_with_no_cluster ? 16 : 4;
}

/// A softmax of 16-bit items is bound by instructions, so it spreads a lane's set-up over many
/// chunks, unless its kept terms leave no room for that. Wide rows gain from that in any type.
inline void tune_exponentials(const row_problem& problem, row_tuning& wish) {
  const int64_t chunks = problem.chunks();
  const bool is_short = problem.item_bytes == 2;
  wish.threads = 128;
  if (chunks <= (is_short ? 32 : 64)) {
    wish.batches = 1;
  } else if (problem.buffers() == 1 && (is_short ? !problem.widens() : chunks > 16384)) {
    wish.batches = 4;
    if (is_short) wish.slice_chunks = 4096;
  }
}

/// Weights in shared memory crowd out rows, unless several rows share them.
inline void tune_aligned(const row_problem& problem, row_tuning& wish) {
  const int64_t chunks = problem.chunks();
  wish.prefetch_bytes = problem.needs.is_backward ? 0 : 4 << 20;
  if (problem.needs.weights == 0 && !problem.needs.is_backward) tune_exponentials(problem, wish);
  if ((problem.needs.weights < 2 && !wish.measures_first) || chunks <= 1024) return;
  wish.stages_weights = false;
  wish.slice_chunks = wish.measures_first ? slice_for(chunks, 1024, wish.most_slices)
                                          : slice_for(chunks, 2048, lesser(wish.most_slices, 8));
}

/// There, the second of two batches would be nearly empty.
inline bool is_just_past_a_power(int64_t chunks) {
  return chunks > 64 && chunks <= 512 && 8 * chunks <= 5 * power_of_two_from(int(chunks));
}

/// Shifting takes instructions, so each warp's set-up is spread over more items.
inline void tune_unaligned(const row_problem& problem, row_tuning& wish) {
  const int64_t chunks = problem.chunks();
  const bool is_short = problem.item_bytes == 2;
  const bool always_stages = problem.needs.weights == 1 && !wish.measures_first;
  wish.threads = 128;
  wish.prefetch_bytes = problem.needs.is_backward && chunks > 64 ? 0 : 2 << 20;
  wish.tiles = problem.needs.weights == 0 && chunks > 64 ? 1 : 2;
  if (problem.needs.weights == 0) {
    if (chunks > (is_short ? 256 : 512) && problem.buffers() == 1) wish.batches = 4;
    if (chunks > 2048 && chunks <= 8192) wish.slice_chunks = 1024;
  } else if (chunks > 2048) {
    wish.slice_chunks = slice_for(chunks, 512 * problem.needs.weights, wish.most_slices);
    wish.stages_weights = always_stages;
  } else {
    wish.stages_weights = chunks <= 256 || always_stages;
  }
  if (problem.needs.is_backward && chunks <= 64) wish.batches = 1;
  if (!problem.needs.is_backward && is_just_past_a_power(chunks) &&
      (is_short || problem.needs.weights == 0)) {
    wish.batches = 4;
    if (problem.needs.keeps_terms && chunks <= 256) wish.threads = 32;
  }
}

/// Rows that no cluster holds are loaded again for each pass, and then several small blocks should
/// share a multiprocessor.
inline void tune_long_rows(const row_problem& problem, row_tuning& wish) {
  const bool has_weights = problem.needs.weights != 0;
  const int most_chunks = largest_slice_chunks / (wish.measures_first ? 2 : 1);
  if (problem.chunks() <= int64_t{most_chunks} * wish.most_slices) return;
  if (!has_weights && problem.buffers() == problem.inputs) return;
  wish.slice_chunks = 1024;
  wish.batches = 2;
  // Each block of a rescue pass finds out for itself that it has nothing to do.
  if (problem.needs.passes > 2) wish.busy_blocks = 4;
}

inline void set_block(row_tuning& wish, int slice_chunks, int batches, int threads) {
  wish.slice_chunks = slice_chunks;
  wish.batches = batches;
  wish.threads = threads;
}

/// The more sections a team has, the more pieces its row can have.
inline void tune_few_long_across(const row_problem& problem, row_tuning& wish) {
  const bool is_short = problem.item_bytes == 2;
  const int teams =
      power_of_two_from(int(lesser<int64_t>(problem.rows_abreast(), is_short ? 16 : 8)));
  const int sections = greater((is_short && teams == 8 ? 16 : 8) / teams, 1);
  const int batches = problem.inputs == 1 ? 2 : 1;
  set_block(wish, 128 * batches * sections, batches, teams * sections * hw::warp_size);
}

/// For more than 128 chunks.
inline void tune_wide_across(const row_problem& problem, row_tuning& wish) {
  const bool is_short = problem.item_bytes == 2;
  const int64_t chunks = problem.chunks();
  const bool keeps_halves = problem.buffers() > problem.inputs;
  if (problem.writes_dense() && chunks <= (is_short ? 384 : 512)) {
    wish.slice_chunks = 512;  // where only loads go across, fewer rows in a block beat a cluster
  } else if (!is_short) {
    if (!problem.writes_dense() && chunks > 256) set_block(wish, 256, 2, chunks > 2048 ? 512 : 256);
  } else if (chunks <= 256) {
    set_block(wish, 256, problem.buffers() == 1 ? 4 : 2, keeps_halves ? 256 : 512);
  } else if (problem.writes_dense() && chunks <= 512) {
    wish.batches = 2;
  } else {
    set_block(wish, keeps_halves && chunks <= 1024 ? 128 : 256, 2, 512);
  }
}

/// A block takes enough rows to fill a sector of memory with each column.
inline void tune_across(const row_problem& problem, row_tuning& wish) {
  const bool is_short = problem.item_bytes == 2;
  const int64_t chunks = problem.chunks();
  if (chunks > 256 * wish.most_slices && problem.operands.rows <= 16) {
    tune_few_long_across(problem, wish);
    return;
  }
  set_block(wish, 256, 4, 256);
  if (chunks <= 32) {
    wish.threads = 128;
  } else if (problem.inputs > 1 && chunks <= (is_short ? 128 : 2048)) {
    set_block(wish, 128, is_short ? 2 : 1, 256);
  } else if (chunks > 128) {
    tune_wide_across(problem, wish);
  } else if (!is_short && problem.writes_dense()) {
    set_block(wish, 256, 2, 128);
  } else if (problem.buffers() > problem.inputs) {
    wish.batches = 2;
  }
  if (problem.rows_abreast() < 8 && chunks > 128) wish.threads = 128;
}

/// If so, a few lanes for each row shorten the wait.
inline bool has_few_short_rows(const row_problem& problem, const device_traits& device) {
  return problem.operands.rows < 128 * device.multiprocessors;
}

/// A thread's own row is quicker than a few lanes' until its buffer crowds out other threads.
inline int short_width_for(const row_problem& problem, const device_traits& device) {
  if (has_few_short_rows(problem, device)) return 16;
  if (problem.needs.column_results != 0) return problem.is_aligned ? 16 : 48;
  // A thread that reads its own stepped row shares no sector with its neighbours.
  const bool is_stepped =
      magnitude(problem.operands.arrays[main_input].along) > int64_t(problem.item_bytes);
  if (is_stepped && !problem.lies_across) return 32;
  // A warp stores its rows together only if they are evenly spaced.
  const int64_t abreast = problem.rows_abreast();
  if (problem.lies_across && problem.writes_dense() && abreast < 256 &&
      abreast % hw::warp_size != 0)
    return 16;
  if (!problem.is_aligned) return 80;
  return problem.item_bytes == 2 ? 56 : 28;
}

/// The table may be another GPU's, so it cannot ask for larger clusters than this one has.
inline void follow(const row_policy& tuned, row_tuning& wish) {
  wish.batches = given_or(tuned.batches, wish.batches);
  if (tuned.batches != policy::automatic) {  // only row_kernel takes batches
    wish.short_width = wish.softmax_warps = wish.band_warps = 0;
    wish.tiny_widths = 0;
  }
  wish.slice_chunks = given_or(tuned.slice_chunks, wish.slice_chunks);
  wish.threads = given_or(tuned.threads, wish.threads);
  wish.tiles = given_or(tuned.tiles, wish.tiles);
  wish.band_rows = given_or(tuned.band_rows, wish.band_rows);
  wish.most_slices = lesser(given_or(tuned.most_slices, wish.most_slices), wish.most_slices);
  wish.prefetch_bytes = given_or(tuned.prefetch_bytes, wish.prefetch_bytes);
  wish.stages_weights = given_or(tuned.stages_weights, int{wish.stages_weights}) != 0;
  wish.goes_direct = given_or(tuned.goes_direct, int{wish.goes_direct}) != 0;
}

inline row_tuning tuning_for(const row_problem& problem, const device_traits& device) {
  row_tuning wish{2, 2048, 256, 1};
  // Clusters of more than eight are not promised, but every whole H100 and B200 has them.
  const bool has_large_clusters = device.architecture < 110 && device.multiprocessors >= 100;
  wish.most_slices =
      device.architecture < 90 ? 1 : lesser(has_large_clusters ? 16 : 8, device.max_cluster_blocks);
  wish.measures_first = problem.needs.column_results != 0 && gains_from_two_steps(problem);
  if (problem.needs.column_results != 0 && !wish.measures_first) {
    tune_norm_backward(problem, wish);
    tune_bands(problem, wish);
  } else if (problem.lies_across) {
    tune_across(problem, wish);
  } else {
    problem.is_aligned ? tune_aligned(problem, wish) : tune_unaligned(problem, wish);
    tune_long_rows(problem, wish);
  }

  // A small problem is spread over all the multiprocessors.
  const int64_t chunks_each = problem.operands.rows * problem.chunks() / device.multiprocessors;
  const int tile_chunks = wish.band_warps != 0 ? 1024 : 2048;
  while (wish.tiles > 1 && chunks_each < tile_chunks * wish.tiles) wish.tiles /= 2;
  if (!wish.measures_first)
    wish.tiles = greater(wish.tiles, problem.least_band_rows() / max_band_rows);
  if (chunks_each < 2048 && !problem.lies_across) {
    wish.batches = 1;
    wish.threads = 64;
    wish.prefetch_bytes = 0;
    wish.goes_direct = problem.operands.rows <= 16 * device.multiprocessors;
  } else if (chunks_each < 2048 && problem.chunks() <= 1024 && problem.column_sums == 0) {
    set_block(wish, 128, 1, 256);
  }

  wish.short_width = short_width_for(problem, device);
  wish.tiny_widths = tiny_row_job::all_widths;
  if (has_few_short_rows(problem, device) || (wish.band_warps != 0 && problem.item_bytes == 2))
    wish.tiny_widths -= tiny_row_job::max_width;
  if (chunks_each >= 2048) wish.softmax_warps = softmax_warps_for(problem);

  const int64_t width = problem.operands.length;
  const auto* const entry = entry_for(device, problem.calls, problem.operands.rows * width, width);
  if (entry != nullptr) follow(entry->rows, wish);
  return wish;
}

}  // namespace warpfold::detail
