// Decides whether a scan takes the column_scan_kernel, and plans its tiles.
#pragma once

#include <algorithm>
#include <warpfold/algorithm/axis/direct/column_kernel.hpp>
#include <warpfold/algorithm/axis/direct/plan.hpp>
#include <warpfold/algorithm/axis/fold.hpp>

namespace warpfold::detail {

/// Whether a formula can take a column_scan_kernel. That of a map has more inputs, or minds its
/// garbage.
template <class Formula>
inline constexpr bool has_column_kernels =
    (stl::is_convertible_v<Formula*, fold_operands*> && Formula::lifts_any_bits &&
     sizeof(typename Formula::math::value) <= 16) ||
    (Formula::has_scan_run && is_real<typename Formula::accumulator>);

constexpr bool fits_column_kernels(const line_sizes& sizes) {
  const int bytes = sizes.item_bytes[main_input];
  return sizes.outputs != 0 && is_power_of_two(bytes) && bytes <= 16;
}

/// What the planner must know of a scan's formula.
struct column_math {
  size_t accumulator_bytes;
  bool counts_runs;    ///< whether it keeps the totals of blocks of runs
  bool has_one_scale;  ///< as tries_one_scale
  int short_lengths;   ///< the sum of the limits on the length that have a kernel
};

template <class Formula, bool HasAllLengths = false>
inline constexpr column_math column_math_of{
    column_accumulator_bytes<Formula>, !grouping_is_hidden<typename Formula::math>,
    tries_one_scale<Formula>,
    (HasAllLengths && !Formula::has_scan_run ? 2 + 4 + 8 : 4) &
        (column_items(0, column_accumulator_bytes<Formula>) - 1)};

class column_planner {
 public:
  column_planner(const line_set& lines, const line_sizes& sizes, const column_math& math,
                 bool has_init = false)
      : lines_(lines), sizes_(sizes), math_(math) {
    for (const int limit : {8, 4, 2}) {
      const bool has_kernel = (math.short_lengths & limit) != 0 && (!has_init || has_other());
      if (has_kernel && lines.length <= limit && limit < items_) limit_ = limit;
    }
    while (dimensions_ > 1 && lines.extents[dimensions_ - 1] == 1) --dimensions_;
    for (const int k : {main_input, main_output}) {
      for (int rank = 0; rank < max_tile_dimensions; ++rank) order_[k][rank] = rank;
    }
    const auto is_closer = [&](int a, int b) {
      return distance(main_output, a) < distance(main_output, b);
    };
    int* const order = order_[main_output];
    for (int rank = 1; rank < dimensions_; ++rank) {
      std::rotate(std::upper_bound(order, order + rank, order[rank], is_closer), order + rank,
                  order + rank + 1);
    }
  }

  bool is_best(const device_traits& device) const {
    const bool has_arrays_per_line = lines_.arrays[fold_operands::init].is_given() ||
                                     lines_.arrays[fold_operands::total].is_given();
    return fits_column_kernels(sizes_) && !lines_.has_offsets() && lines_.joined.count == 0 &&
           !has_arrays_per_line && lines_.dimensions <= max_tile_dimensions &&
           lines_.length <= 1 << 16 && double(count_lines(lines_)) <= max_direct_threads &&
           suits(device);
  }

  /// Returns false if another kernel is better.
  bool run(const device_traits& device, direct_plan<column_schedule>& plan) {
    if (!is_best(device)) return false;
    const int64_t lines_each = count_lines(lines_) / device.multiprocessors;
    const bool is_costly = math_.has_one_scale || (!has_other() && sizes_.value_bytes > 4);
    // Threads that trade need a tile that is wide in both arrays.
    const bool is_wide = !math_.has_one_scale && lines_each >= 512;
    lay_out(is_reordered() ? (is_wide ? 512 : 256) : (is_costly ? 128 : 256), plan);
    plan.schedule.prefetches = !is_reordered() && !has_other() && input().along != 0 &&
                               abreast(main_input) >= 256 &&
                               lines_each * clamped(item_bytes(), 2, 4) < 1024;
    return true;
  }

  /// The Length of the kernel.
  int limit() const { return limit_; }

  void lay_out(int most_threads, direct_plan<column_schedule>& plan) {
    const int own_lines = limit_ != 0 ? items_ / limit_ : 1;
    const int run_bytes = items_ * greater(item_bytes(), sizes_.item_bytes[last_input_]);
    const int levels = math_.counts_runs ? bits_for(ceiling_of(lines_.length, items_) + 1) : 0;
    const int total_bytes = own_lines == 1 ? levels * sizes_.value_bytes : 0;
    while (most_threads * (run_bytes + total_bytes) > 48 << 10) most_threads /= 2;
    choose_sides(most_threads);
    repeated_ = side_to_repeat(own_lines);

    column_schedule& schedule = plan.schedule;
    const int threads = round_up(int(product_of(sides_)), hw::warp_size);
    schedule.length = int(lines_.length);
    schedule.dimensions = dimensions_;
    schedule.traded_bytes = trades() ? uint32_t(threads * run_bytes) : 0;
    const uint32_t blocks = plan_walks(own_lines, schedule);
    plan.shape = {blocks, unsigned(threads), schedule.traded_bytes + size_t(threads * total_bytes)};
  }

  /// After lay_out.
  following_walk walk_of_other() const {
    const line_array& array = lines_.arrays[last_input_];
    following_walk walk{array.origin, array.along, sides_[repeated_] * array.across[repeated_], {}};
    std::copy_n(array.across, dimensions_, walk.side_bytes);
    return walk;
  }

  /// In bytes, of the lines that lie closer together in that array than their positions do. A few
  /// positions between two lines hardly part them.
  int64_t abreast(int k) const {
    const int64_t along = magnitude(lines_.arrays[k].along);
    int64_t bytes = sizes_.item_bytes[k];
    for (int dimension = 0; dimension < dimensions_; ++dimension) {
      if (along == 0 || distance(k, dimension) < along || is_tiny()) {
        bytes *= lines_.extents[dimension];
      }
    }
    return bytes;
  }

 private:
  using tile_sides = array<int64_t, max_tile_dimensions>;

  int64_t distance(int k, int dimension) const {
    return lines_.extents[dimension] == 1 ? INT64_MAX
                                          : magnitude(lines_.arrays[k].across[dimension]);
  }
  bool is_reordered() const {
    return !std::is_sorted(order_[main_output], std::end(order_[main_output]));
  }

  const line_array& input() const { return lines_.arrays[main_input]; }
  int item_bytes() const { return sizes_.item_bytes[main_input]; }
  bool has_other() const { return last_input_ != main_input; }
  bool is_tiny() const { return limit_ != 0 && (lines_.length <= 4 || math_.has_one_scale); }

  // The limits in these rules were measured on an H200.

  bool suits(const device_traits& device) const {
    const int64_t length = lines_.length;
    const int64_t lines_each = count_lines(lines_) / device.multiprocessors;
    if (length < 2 || abreast(main_output) < 32) return false;
    if (limit_ != 0) return is_reordered() || (lines_each >= 256 && !suits_bundles());
    if (is_reordered()) {
      return abreast(main_input) > item_bytes() && (length <= 32 || lines_each >= 160);
    }
    if (abreast(main_input) < 16) return false;
    if (has_other()) return lines_each >= 256 && item_bytes() > 1;
    if (math_.has_one_scale) return length > items_ / 2 && lines_each >= 240;
    // Narrow items leave less time for a thread's own costs.
    const int result_bytes = sizes_.item_bytes[main_output];
    const int least_length = result_bytes == 1 ? 32 : result_bytes == 2 ? 12 : items_ / 2;
    return length > least_length && lines_each >= (item_bytes() < 4 ? 210 : 128);
  }

  /// Single threads move the short rows of cheap folds in whole chunks, unless they are broadcast.
  bool suits_bundles() const {
    if (input().across[0] == 0) return false;
    return !math_.has_one_scale && !has_other() && !lies_across(input()) &&
           !lies_across(lines_.arrays[main_output]);
  }

  static int64_t product_of(const tile_sides& sides) {
    int64_t product = 1;
    for (const int64_t side : sides) product *= side;
    return product;
  }

  /// Lengthens the sides until a tile has about that many neighbouring lines of array k.
  void cover(int k, int64_t wanted, tile_sides& sides) const {
    for (int rank = 0; rank < dimensions_ && wanted > 1; ++rank) {
      const int dimension = order_[k][rank];
      const int64_t extent = lines_.extents[dimension];
      // Equal tiles leave few threads spare, and aligned ones share no sectors.
      const int64_t aligned = lesser(extent & -extent, lesser<int64_t>(wanted, 16));
      const int64_t side = ceiling_of(extent / aligned, ceiling_of(extent, wanted)) * aligned;
      sides[dimension] = greater(sides[dimension], side);
      wanted >>= bits_for(extent);
    }
  }

  /// The array with fewer adjacent bytes in a tile doubles them, for as long as it can.
  void choose_sides(int most_threads) {
    int64_t wanted[] = {1, 1};
    bool is_done[] = {false, false};
    const auto need = [&](int k) {
      const int64_t bytes = wanted[k] * sizes_.item_bytes[k];
      return is_done[k] ? -INT64_MAX : bytes >= abreast(k) ? -bytes : (int64_t{1} << 20) - bytes;
    };
    while (!is_done[main_input] || !is_done[main_output]) {
      const int k = need(main_input) > need(main_output) ? main_input : main_output;
      tile_sides sides = sides_;
      cover(k, wanted[k] *= 2, sides);
      const bool fits = product_of(sides) <= most_threads;
      if (fits) sides_ = sides;
      is_done[k] = !fits || wanted[k] >= most_threads;
    }
  }

  bool trades() const {
    int latest = -1;
    for (const int dimension : order_[main_output]) {
      if (sides_[dimension] == 1) continue;
      if (dimension < latest) return true;
      latest = dimension;
    }
    return false;
  }

  /// The dimension along which a thread's lines lie: the one that leaves the fewest of them spare.
  int side_to_repeat(int own_lines) const {
    const auto used = [&](int dimension) {
      const int64_t tiles = ceiling_of(lines_.extents[dimension], sides_[dimension]);
      return 16 * tiles / ceiling_of(tiles, own_lines) / own_lines;  // in sixteenths
    };
    int best = 0;
    for (int dimension = 1; dimension < dimensions_; ++dimension) {
      if (used(dimension) > used(best) + 1) best = dimension;
    }
    return best;
  }

  /// Returns the number of tiles. They are numbered in the output's order, so that the stores to
  /// one sector meet in the cache.
  uint32_t plan_walks(int own_lines, column_schedule& schedule) const {
    tile_walk::side sides[max_tile_dimensions] = {};
    int64_t tiles = 1;
    for (int rank = 0; rank < dimensions_; ++rank) {
      const int dimension = order_[main_output][rank];
      const int64_t side = sides_[dimension];
      const int64_t tile_lines = dimension == repeated_ ? side * own_lines : side;
      const int64_t along = ceiling_of(lines_.extents[dimension], tile_lines);
      sides[dimension] = {divisor_of(side),
                          divisor_of(tiles),
                          divisor_of(along),
                          uint32_t(lines_.extents[dimension]),
                          uint32_t(tile_lines),
                          dimension == repeated_ ? uint32_t(side) : 0,
                          1,
                          0};
      for (int inner = 0; inner < dimension; ++inner) {
        sides[dimension].loaders_apart *= uint32_t(sides_[inner]);
      }
      tiles *= along;
    }
    for (const int k : {main_input, main_output}) {
      const line_array& array = lines_.arrays[k];
      tile_walk& walk = k == main_input ? schedule.input : schedule.output;
      walk = {array.origin, array.along, sides_[repeated_] * array.across[repeated_], {}};
      for (int rank = 0; rank < dimensions_; ++rank) {
        walk.sides[rank] = sides[order_[k][rank]];
        walk.sides[rank].bytes = array.across[order_[k][rank]];
      }
    }
    return uint32_t(tiles);
  }

  const line_set& lines_;
  const line_sizes& sizes_;
  column_math math_;
  int items_ = column_items(size_t(sizes_.item_bytes[main_input]), math_.accumulator_bytes);
  int dimensions_ = lesser(lines_.dimensions, +max_tile_dimensions);
  int order_[2][max_tile_dimensions] = {};  ///< of the input and the output, the closest first
  tile_sides sides_{{1, 1, 1, 1}};
  int limit_ = 0, repeated_ = 0;
  int last_input_ = log2_of(int(sizes_.inputs));
};

}  // namespace warpfold::detail
