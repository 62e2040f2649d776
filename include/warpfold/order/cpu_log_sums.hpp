// Log-sums of rows on the CPU. As in log_sum_math::tree_of_items, a block of items shares one
// scale, so that its terms are summed as plain reals.
#pragma once

#include <limits>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/op/math.hpp>
#include <warpfold/order/grid_loops.hpp>

namespace warpfold::detail::on_cpu {

/// Loops over a multiple of this have no remainder in any size of vector.
constexpr int group_items = 32;

/// A NaN wins. It compares integers, since compilers do not reorder a maximum of reals.
template <class Real>
Real largest_of_groups(const Real* items, int64_t groups) {
  using key = ordered_key<Real, true>;
  auto largest = key::of(items[0]);
  for (int64_t i = 0; i < groups * (group_items / 2); ++i) {
    largest = greater(largest,
                      greater(key::of(items[i]), key::of(items[groups * (group_items / 2) + i])));
  }
  return key::real(largest);
}

/// totals[row] = the tree of that row. The rows have no gaps.
template <class Real>
void sum_packed_rows(Real* terms, grid_shape shape, Real* totals, Real* spare) {
  const auto grid_at = [](Real* first, int64_t pitch) {
    return value_grid{reinterpret_cast<char*>(first), 0, 0, pitch};
  };
  grid_loops<plain_math<operation::sum, Real>>::template total_in_vectors<void>(
      grid_at(terms, shape.columns), grid_at(totals, 1), grid_at(spare, 1), shape);
}

template <class Real>
class log_sum_rows {
 public:
  /// As wide_folds::total_rows, for a grid of Reals.
  [[gnu::noinline]] static void total(const value_grid& from, const value_grid& to,
                                      const value_grid& /*spare*/, grid_shape shape) {
    const int width = lesser(round_up(shape.columns, group_items), block_items);
    const int row_blocks = covering(shape.columns, width);
    block_totals<math> blocks;
    place filled{};
    place totalled{};
    while (filled.row < shape.rows) {
      alignas(64) Real terms[batch_items];
      Real tops[batch_items / group_items];
      int count = 0;
      hw::with_widest_vectors([&] {
        for (; (count + 1) * width <= batch_items && filled.row < shape.rows; ++count) {
          const int first = filled.block * width;
          const Real* const items =
              reinterpret_cast<const Real*>(from.base) + from.from_row(filled.row).first + first;
          tops[count] =
              find_terms(items, lesser(shape.columns - first, width), terms + count * width, width);
          filled.advance(row_blocks);
        }
      });
      alignas(64) Real spare[batch_items];
      Real sums[batch_items / group_items];
      sum_packed_rows(terms, {count, width}, sums, spare);
      hw::with_vectors([&] {  // for the instruction that multiplies and adds
        for (int i = 0; i < count; ++i, totalled.advance(row_blocks)) {
          blocks.append({}, value_of(sums[i], tops[i]), totalled.block);
          if (totalled.block + 1 < row_blocks) continue;
          typed_grid<math>(to, totalled.row).set(0, blocks.take_tree({}));
        }
      });
    }
  }

 private:
  using math = log_sum_math<Real>;
  static constexpr int block_items = 256;
  static constexpr int batch_items = 8192 / sizeof(Real);

  struct place {
    int row, block;

    void advance(int row_blocks) {
      if (++block == row_blocks) *this = {row + 1, 0};
    }
  };

  static bool is_moderate(Real top) { return hw::absolute(top) < math::never_folded; }
  static Real scale_of(Real top) { return is_moderate(top) ? top : math::folded(top); }

  static log_sum<Real> value_of(Real sum, Real top) {
    const log_sum<Real> total = math::template tree_of_terms<1>({{sum}}, scale_of(top));
    return {top, hw::is_equal(top, top) ? total.sum : top, total.field};
  }

  /// Fills `width` terms, and returns the largest item.
  static Real find_terms(const Real* items, int count, Real* terms, int width) {
    constexpr Real lowest = -std::numeric_limits<Real>::infinity();
    const int64_t groups = covering(count, group_items);
    if (count < width) {
      const int last = int(groups - 1) * group_items;
      for (int i = 0; i < group_items; ++i) terms[last + i] = lowest;
      for (int i = last + group_items; i < width; ++i) terms[i] = 0;
      hw::copy_bytes(terms, items, size_t(count) * sizeof(Real));
      items = terms;
    }
    const Real top = largest_of_groups(items, groups);
    const Real scale = scale_of(top);
    Real least = hw::subtract(scale, math::reach);
    if (!is_moderate(top)) {
      WF_INDEPENDENT
      for (int64_t i = 0; i < groups * group_items; ++i) {
        terms[i] = math::reach < hw::subtract(top, items[i]) ? least : math::folded(items[i]);
      }
      items = terms;
      least = lowest;
    }
    WF_INDEPENDENT
    for (int64_t i = 0; i < groups * group_items; ++i) {
      const Real raised = items[i] > least ? items[i] : least;
      terms[i] = math::template terms_of_raised<1>({{raised}}, scale)[0];
    }
    return top;
  }
};

}  // namespace warpfold::detail::on_cpu
