// How to cut up each size of row, as measured on an H100. No choice here changes a bit.
#pragma once

#include <warpfold/kernel/row_job.hpp>
#include <warpfold/plan/launch_shape.hpp>

namespace warpfold::detail {

struct row_problem {
  row_function function;
  bool is_backward;
  size_t item_bytes, weight_bytes;
  row_arrays arrays;

  int64_t chunks() const { return (arrays.width * int64_t(item_bytes) - 1) / hw::chunk_bytes + 1; }
  int64_t accumulator_bytes() const { return int64_t(greater(item_bytes, sizeof(float))); }
  int inputs() const { return 1 + int{is_backward} + int{arrays.residual.is_given()}; }
  int weights() const { return weight_arrays_of(function, is_backward); }

  /// Whether every row of every array is a whole number of chunks.
  bool is_aligned() const {
    const row_array* const moved[] = {&arrays.in,  &arrays.gradient, &arrays.residual, &arrays.out,
                                      &arrays.sum, &arrays.weight,   &arrays.bias};
    bool all = true;
    for (const row_array* array : moved) all = all && (!array->is_given() || array->is_aligned);
    return all;
  }

  /// The rows of a partial result.
  int gradient_halves() const {
    if (!arrays.weight_gradient.is_given() && !arrays.bias_gradient.is_given()) return 0;
    return function == row_function::layer_norm ? 2 : 1;
  }
};

/// Wishes, which the planner trims to what the row needs and the device has. All are powers of two.
struct row_tuning {
  int batches;       ///< of a lane
  int slice_chunks;  ///< of a row in one block
  int threads;       ///< of a block, unless a band needs more
  int tiles;
  int band_rows = max_band_rows;  ///< if weight gradients are wanted
  int most_slices = 8;
  int prefetch_bytes = 0;
  int least_lanes = batch_chunks;
  bool stages_weights = true;
};

inline row_tuning tuning_for(const row_problem& problem, const device_traits& device) {
  row_tuning wish{2, 2048, 256, 1};
  if (problem.gradient_halves() != 0) wish = {1, 512, 256, 8};
  // Larger clusters than eight are not promised, but every whole H100 and B200 has them.
  const bool has_large_clusters = device.architecture < 110 && device.multiprocessors >= 100;
  wish.most_slices = device.architecture < 90 ? 1 : (has_large_clusters ? 16 : 8);
  wish.prefetch_bytes = 4 << 20;
  return wish;
}

}  // namespace warpfold::detail
