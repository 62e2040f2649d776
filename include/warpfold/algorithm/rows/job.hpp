// What the row kernels are told: the operands, and how the planner has divided the rows.
#pragma once

#include <warpfold/algorithm/rows/formula.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/tile/divisor.hpp>

namespace warpfold::detail {

/// The first three are row_kernel's. Each takes more rows than the one before, and is longer and
/// slower. Aligned rows are whole chunks. Dense ones have any alignment. Both are read once.
enum class row_kernel_kind { aligned, dense, general, direct, short_rows, tiny, softmax, bands };

struct row_array : line_array {
  uintptr_t begin, end;  ///< of the bytes that it spans
  float absent;          ///< as declared
  bool starts_chunks;    ///< whether every row is dense and starts a chunk
  /// Whether neighbouring rows are dense, and leave no gap inside any four items.
  bool is_in_quads;
};

struct row_operands : line_operands<row_array> {
  int64_t rows;
  divisor divisors[max_line_dimensions];  ///< of the extents, if there are fewer than 2^31 rows

  /// Where that row starts in each array.
  template <int... K>
  WF_INLINE array<uintptr_t, sizeof...(K)> starts_of(int64_t row,
                                                     operand_list<K...> /*all*/) const {
    array<uintptr_t, sizeof...(K)> starts{{arrays[K].origin...}};
    WF_NO_UNROLL
    for (int next = 1; next < dimensions; ++next) {
      const auto outer = rows >> 31 == 0 ? int64_t{divisors[next - 1].quotient(uint32_t(row))}
                                         : int64_t(uint64_t(row) / uint64_t(extents[next - 1]));
      const int64_t index = row - outer * extents[next - 1];
      ((starts[K] += uintptr_t(index * arrays[K].across[next - 1])), ...);
      row = outer;
    }
    return {{starts[K] + uintptr_t(row * arrays[K].across[dimensions - 1])...}};
  }

  /// The same for several of fewer than 2^31 rows.
  template <int N, int... K>
  WF_INLINE auto starts_of(array<uint32_t, N> indices, operand_list<K...> /*all*/) const {
    array<array<uintptr_t, sizeof...(K)>, N> starts;
    WF_UNROLL
    for (auto& of_row : starts) of_row = {{arrays[K].origin...}};
    WF_NO_UNROLL
    for (int at = 0; at < dimensions - 1; ++at) {
      WF_UNROLL
      for (int i = 0; i < N; ++i) {
        const uint64_t index = divisors[at].split(indices[i]);
        ((starts[i][K] += index * uint64_t(arrays[K].across[at])), ...);
      }
    }
    WF_UNROLL
    for (int i = 0; i < N; ++i) {
      ((starts[i][K] += indices[i] * uint64_t(arrays[K].across[dimensions - 1])), ...);
    }
    return starts;
  }
};

/// A lane totals this many chunks at once, which then share their shuffles.
constexpr int batch_chunks = 4;
constexpr int max_section_batches = 4;
constexpr int max_band_rows = 4;  ///< where a formula has outputs per column
constexpr int max_band_threads = 512;
constexpr int softmax_lane_chunks = 16, max_softmax_warps = 20;

/// A row is divided into sections, each for the lanes of a warp or a sub-warp. A team is the lanes
/// that have one row in one block, and a cluster has a team for each slice of the row. If a cluster
/// cannot hold the row, its teams cover it in several rounds. A few such rows are spread instead:
/// each block takes a piece of one, and each pass is a launch that leaves the pieces' totals in
/// global memory.
///
/// A band is some teams on neighbouring rows. It takes `tiles` such sets of rows in turn. In
/// band_kernel it is one team, with several rows in each tile.
struct row_layout {
  int lane_bits;      ///< log2 of the lanes of a section, from 2 to 5
  int section_items;  ///< a power of two
  int sections;       ///< in a team; a power of two if there are several rounds or pieces
  int teams;          ///< in a block
  int slices;         ///< blocks in a cluster; a power of two if there are several rounds
  int rounds;         ///< a power of two if there are several pieces
  int pieces;
  int band_bits;  ///< log2 of the teams in a band
  int tiles;      ///< a power of two
  int64_t prefetch_rows;
  /// Whether, in an array whose rows are not dense, neighbouring threads move neighbouring rows.
  bool moves_across;
  /// A slice's total is of no use unless its sections are a power of two.
  bool mails_sections;
  bool buffers_weights;  ///< if not, only a section that ends inside a chunk buffers them

  // The block's shared memory, in chunks.
  int section_pitch, input_pitch;
  int team_pitch;  ///< in band_kernel, of a warp
  int kept_at;     ///< the second half of kept terms that are twice as wide as the items
  int weights_at, weight_pitch;
  int mailboxes_at;
  int totals_at, totals_pitch;
  int statistics_at;
  int levels_at, level_pitch;  ///< in band_kernel, within a warp's part

  /// Whether the items are loaded again for each pass.
  WF_INLINE bool is_long() const { return rounds > 1 || pieces > 1; }
};

/// Each band of rows writes a row of accumulators here for each sum down the columns.
struct partial_rows {
  void* origin;  ///< null unless those sums are wanted
  int64_t width;

  template <int Sums, class Acc>
  WF_INLINE Acc* at(int64_t band, int sum, int64_t column) const {
    return static_cast<Acc*>(origin) + ((band * Sums + sum) * width + column);
  }
};

struct row_job {
  row_operands operands;
  row_layout layout;
  partial_rows partials;
  bool writes_columns;  ///< in place of partials, if one band has all the rows
  void* statistics;     ///< unless null, the rows are only measured, and column_kernel reads these
  /// For rows in pieces: the turn that this launch takes, and the totals by turn, row and piece.
  int turn;
  void* piece_totals;
};

/// The most totals that a warp gathers from other blocks.
constexpr int max_gathered_totals = 8 * hw::warp_size;

struct column_job {
  static constexpr int threads = 128, max_band_rows = 64;

  row_operands operands;
  void* statistics;
  partial_rows partials;  ///< null if one band has all the rows
  int band_rows;
  divisor blocks_a_band;
  bool is_packed;
};

/// A thread has a row in shared memory, as accumulators, and takes it four items at a time.
struct short_row_job {
  static constexpr int quad_items = 4, max_quads = 32, max_warps = 8, reciprocal_bits = 20;

  row_operands operands;
  /// From a row to the next, in items. Rows of whole quads are an odd number of them apart, and
  /// others have no gap. Either way, few lanes meet at a bank.
  int pitch;
  int warp_pitch;
  uint32_t width_reciprocal;  ///< rounded up
  partial_rows partials;      ///< a band is a warp's rows

  WF_INLINE int width() const { return int(operands.length); }
  WF_INLINE int quads() const { return covering(width(), quad_items); }
};

/// A thread has one or several rows in registers.
struct tiny_row_job {
  static constexpr int max_width = 32;
  static constexpr unsigned all_widths = 2 + 4 + 8 + 16 + 32;
  static WF_HOST_DEVICE constexpr int warps(int width) { return width <= 8 ? 8 : 4; }
  static WF_HOST_DEVICE constexpr int rows_a_thread(int width) { return clamped(16 / width, 1, 4); }
  static WF_HOST_DEVICE constexpr int pack_items(int width) { return width <= 8 ? width : 4; }

  row_operands operands;
  /// The set of arrays whose rows are whole packs, and are aligned to those.
  unsigned packed;
  /// Those that a warp moves through shared memory. They have no gaps, and start a chunk.
  unsigned staged;
  partial_rows partials;  ///< a band is a warp's rows
};

/// It is small, since each cache line of a kernel's parameters is one more wait for memory.
struct direct_row_job {
  struct rows {
    uintptr_t origin;
    int64_t stride;

    WF_INLINE uintptr_t row() const { return origin + uintptr_t(hw::block_index().x * stride); }
  };

  double scalars[max_scalars];
  unsigned chunks;
  rows arrays[max_operands];
};

/// One level of the sum of the partials.
struct partials_job {
  struct output {
    uintptr_t origin;  ///< 0 if it is not wanted
    int64_t along;
  };

  const void* from;
  void* to;  ///< null at the last level, which writes the outputs
  int64_t rows, width, partial_width;
  int sums;
  output outputs[2];
};

/// What a team tells the rest of its band.
template <class Formula>
struct alignas(hw::chunk_bytes) posted_row {
  Formula statistics;
  uintptr_t out;
};
constexpr int posted_row_chunks = 4;

constexpr int partials_a_thread = 32;

}  // namespace warpfold::detail
