// What the row kernels are told: the arrays, and how the planner has cut them up.
#pragma once

#include <warpfold/algorithm/rows/formulas.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail {

constexpr int max_leading_axes = 7;

/// An array of rows, or a single row. Strides are in bytes.
struct row_array {
  uintptr_t address;  ///< 0 if it was not given
  int64_t item_stride;
  int64_t row_strides[max_leading_axes];  ///< the innermost first
  uintptr_t begin, end;                   ///< of the bytes that it spans
  bool starts_chunks;                     ///< whether every row is dense and starts a chunk
  bool is_aligned;                        ///< whether it ends one too

  WF_INLINE bool is_given() const { return address != 0; }
};

struct row_arrays {
  int64_t rows, width;
  int leading_axes;
  int64_t extents[max_leading_axes];
  double epsilon;
  row_array in, gradient, residual, out, sum;  ///< backward, `residual` is the sum's gradient
  row_array weight, bias, weight_gradient, bias_gradient;
};

/// Where one row starts in each array.
struct row_starts {
  uintptr_t in, gradient, residual, out, sum;

  row_starts() = default;
  WF_INLINE row_starts(const row_arrays& of, int64_t row)
      : in(of.in.address),
        gradient(of.gradient.address),
        residual(of.residual.address),
        out(of.out.address),
        sum(of.sum.address) {
    WF_NO_UNROLL
    for (int axis = 1; axis < of.leading_axes; ++axis) {
      const auto outer = int64_t(uint64_t(row) / uint64_t(of.extents[axis - 1]));
      advance(of, axis - 1, row - outer * of.extents[axis - 1]);
      row = outer;
    }
    advance(of, of.leading_axes - 1, row);
  }

 private:
  WF_INLINE void advance(const row_arrays& of, int axis, int64_t index) {
    in += uintptr_t(index * of.in.row_strides[axis]);
    gradient += uintptr_t(index * of.gradient.row_strides[axis]);
    residual += uintptr_t(index * of.residual.row_strides[axis]);
    out += uintptr_t(index * of.out.row_strides[axis]);
    sum += uintptr_t(index * of.sum.row_strides[axis]);
  }
};

/// A lane totals this many chunks at once, which then share their shuffles.
constexpr int batch_chunks = 4;
constexpr int max_piece_batches = 4;
/// The most teams in a band of a norm's backward pass.
constexpr int max_band_rows = 4;

WF_HOST_DEVICE constexpr int weight_arrays_of(row_function function, bool is_backward) {
  return function == row_function::layer_norm && !is_backward ? 2 : int{is_norm(function)};
}

/// The registers that weight gradients take leave room for fewer threads.
WF_HOST_DEVICE constexpr int max_row_threads(row_function function, bool is_backward) {
  return is_backward && is_norm(function) ? 768 : hw::max_block_threads;
}

/// A row is cut into pieces, each for the lanes of a warp or a sub-warp. A team is the pieces of
/// one row in one block, and a cluster has a team for each slice of the row. If even that is too
/// little, they cover the row in several rounds.
///
/// A band is some teams on neighbouring rows. It goes down `tiles` times as many rows.
struct row_layout {
  int lane_bits;    ///< log2 of the lanes of a piece, from 2 to 5
  int piece_items;  ///< a power of two
  int pieces;       ///< in a team; a power of two if there are several slices
  int teams;        ///< in a block
  int slices;       ///< blocks in a cluster; a power of two if there are several rounds
  int rounds;
  int band_bits;  ///< log2 of the teams in a band
  int tiles;      ///< a power of two
  int64_t prefetch_rows;
  bool stages_weights;  ///< or else only the piece that ends inside a chunk does

  // The block's shared memory, in chunks.
  int piece_pitch, team_pitch, input_pitch;
  int weights_at, weight_pitch;
  int mailboxes_at;
  int totals_at, totals_pitch;
  int statistics_at;
  int levels_at, level_pitch;
};

struct row_job {
  row_arrays arrays;
  row_layout layout;
  /// Gets a row from each band, if weight gradients are wanted. Its first half is the weight's, and
  /// with LayerNorm a second is the bias's.
  void* partials;
  int64_t partial_width;  ///< of a half
};

/// For the direct kernel. It is small, since each line of parameters is one more wait for memory.
struct direct_row_job {
  struct rows {
    uintptr_t address;
    int64_t stride;

    WF_INLINE uintptr_t row() const { return address + uintptr_t(hw::block_index().x * stride); }
  };

  unsigned chunks;
  double epsilon;
  uintptr_t weight, bias;
  rows in, out, residual, sum;
};

/// One level of the sum of the partials.
struct partials_job {
  const void* from;
  void* to;  ///< null at the last level, which writes the gradients
  int64_t rows;
  int64_t width, partial_width;
  int halves;
  uintptr_t weight_gradient, bias_gradient;  ///< 0 if not wanted
  int64_t weight_stride, bias_stride;
};

/// What a team tells the rest of its band.
template <class Formula>
struct alignas(hw::chunk_bytes) posted_row {
  Formula statistics;
  uintptr_t out;
};
constexpr int posted_row_chunks = 3;

constexpr int partials_a_thread = 32;

}  // namespace warpfold::detail
