// The order on one CPU thread for several lines at once, level by level, from a grid_math's loops.
#pragma once

#include <utility>
#include <warpfold/order/grid_math.hpp>

namespace warpfold::detail::on_cpu {

/// Some consecutive positions of some lines. Across the lines, a row of the grid has one position
/// of each. Along them, a row has one line.
struct line_values {
  value_grid grid;
  int lines, positions;
  bool is_across;
  const wide_folds* of_items = nullptr;  ///< if the grid has items, which these lift

  value_grid at(int position) const {
    return is_across ? grid.from_row(position) : grid + position;
  }
  line_values part(int first, int count) const { return {at(first), lines, count, is_across}; }

  grid_shape shape() const { return shape_of(positions); }
  grid_shape shape_of(int count) const {
    return is_across ? grid_shape{count, lines} : grid_shape{lines, count};
  }
  /// As many lines, with no gaps, in other memory.
  line_values packed_in(const value_grid& memory, int count) const {
    return {memory.pitched(is_across ? lines : count), lines, count, is_across};
  }
};

/// Folds the lines from their start, an aligned block of positions at a time. A `total` here is a
/// grid with a pitch of 1 that has one value for each line, so it fits a position of either layout.
class grid_folder {
 public:
  /// How many totals it keeps for lines of that many blocks.
  static int count_totals(int64_t blocks, bool scans) {
    const int levels = highest_bit_of(greater<int64_t>(blocks, 1)) + 2;
    return scans ? 2 * levels + 2 : levels + 1;
  }

  /// `spare` has room for a block of every line.
  grid_folder(const grid_math& math, const value_grid& spare, const value_grid& totals, bool scans)
      : math_(math), spare_(spare), totals_(totals.pitched(1)), scans_(scans) {}

  /// If the lines have inits, the caller then puts those in start().
  void begin(int lines, bool has_start) {
    lines_ = lines;
    blocks_ = 0;
    has_start_ = has_start;
  }
  value_grid start() const { return totals_; }
  bool is_empty() const { return blocks_ == 0 && !has_start_; }

  /// Where the next block's total goes.
  value_grid next() const { return block(blocks_); }

  /// Counts in next(), whose block starts `index` of its own lengths from the lines' start.
  void append(int64_t index) {
    for (; index % 2 != 0; index /= 2) merge_last_two();
    ++blocks_;
    if (!scans_ || math_.order == scan_order::monotone) return;
    if (blocks_ == 1 && !has_start_) {
      copy(block(0), prefix(1));
    } else {
      join(prefix(blocks_ - 1), block(blocks_ - 1), prefix(blocks_));
    }
  }

  /// The reduction of all that was appended, which ends the lines. It must not be empty.
  value_grid take_total() {
    if (blocks_ == 0) return start();
    for (--blocks_; blocks_ != 0;) merge_last_two();
    if (has_start_) join(start(), block(0), block(0));
    return block(0);
  }

  /// tree(values) of each line, which has at least one.
  void total(const line_values& values, const value_grid& to) const {
    if (values.positions == 1) {
      math_.copy(values.grid, to, values.shape());
    } else if (!values.is_across && wide_for(values).total_rows != nullptr) {
      wide_for(values).total_rows(values.grid, to, spare_, values.shape());
    } else {
      total_by_levels(values, to);
    }
  }

  /// Whether `scan` can take its values from another grid.
  bool scans_apart(bool is_across) const { return !is_across && math_.add_to_each != nullptr; }

  /// The inclusive scan of a block. One that is not whole is the last. `source` is as a rule the
  /// block's own grid, and `before` the result before it, unless is_empty().
  void scan(const value_grid& source, const line_values& values, const value_grid& before,
            int64_t index, bool is_whole) {
    const value_grid last = values.at(values.positions - 1);
    if (math_.order == scan_order::any) {
      // The source is not ours to change, so its first value cannot take `before` in.
      const bool is_apart = source.base != values.grid.base;
      if (!is_empty() && !is_apart) join(values, before, values.grid);
      scan_alone(source, values);
      if (!is_empty() && is_apart) add_to_each(before, values);
      has_start_ = true;
    } else if (math_.order == scan_order::monotone) {
      scan_alone(source, values);
      if (is_whole) math_.copy(last, next(), values.shape_of(1));
      add_earlier(values);
      if (is_whole) append(index);
    } else {
      scan_prefixes(values, spare_, is_whole);
      if (!is_whole) return;
      append(index);
      math_.copy(prefix(blocks_), last, values.shape_of(1));
    }
  }

  /// The inclusive scan of whole lines with no inits.
  void scan_alone(const value_grid& source, const line_values& values) const {
    if (math_.order == scan_order::prefixes) {
      scan_prefixes(values, spare_, false);
    } else if (!values.is_across) {
      math_.scan_rows(math_.math, source, values.grid, values.shape());
    } else if (math_.order == scan_order::monotone) {
      grow_trees_across(values);
    } else {
      math_.join(math_.math, values.at(0), values.at(1), values.at(1),
                 values.shape_of(values.positions - 1));
    }
  }

  /// The scan's result at the end of the blocks that were appended. It must not be empty.
  void find_reached(const value_grid& to) const {
    const bool has_prefix = math_.order != scan_order::monotone || blocks_ == 0;
    copy(has_prefix ? prefix(blocks_) : block(blocks_ - 1), to);
    if (has_prefix) return;
    for (int i = blocks_ - 2; i >= 0; --i) join(block(i), to, to);
    if (has_start_) join(start(), to, to);
  }

  /// For a sum of floats or another cheap Math.
  void add_to_each(const value_grid& total, const line_values& values) const {
    if (values.is_across) {
      math_.join(math_.math, total.pitched(0), values.grid, values.grid, values.shape());
    } else {
      math_.add_to_each(math_.math, total, values.grid, values.shape());
    }
  }

 private:
  // A scan keeps the prefix before each block beside its total.
  value_grid block(int i) const { return totals_ + int64_t{lines_} * (scans_ ? 2 * i + 1 : i + 1); }
  value_grid prefix(int i) const { return totals_ + int64_t{lines_} * 2 * i; }

  void copy(const value_grid& from, const value_grid& to) const {
    math_.copy(from, to, {1, lines_});
  }
  void join(const value_grid& left, const value_grid& right, const value_grid& to) const {
    math_.join(math_.math, left, right, to, {1, lines_});
  }
  /// Extends `before` by one position of the values, in its place.
  void join(const line_values& values, const value_grid& before, const value_grid& at) const {
    math_.join(math_.math, before, at, at, values.shape_of(1));
  }

  void merge_last_two() {
    join(block(blocks_ - 1), block(blocks_), block(blocks_ - 1));
    --blocks_;
  }

  const wide_folds& wide_for(const line_values& values) const {
    return values.of_items != nullptr ? *values.of_items : math_.of_values;
  }

  void total_by_levels(line_values values, const value_grid& to) const {
    value_grid here = spare_;
    value_grid there = spare_ + int64_t{values.lines} * ((values.positions + 1) / 2);
    for (; values.positions > 1; std::swap(here, there)) {
      const auto join_eight_rows = wide_for(values).join_eight_rows;
      const bool by_eights =
          join_eight_rows != nullptr && (values.positions > 2 || values.of_items != nullptr);
      const int count = covering(values.positions, by_eights ? 8 : 2);
      const line_values upper = values.packed_in(count == 1 ? to : here, count);
      if (by_eights) {
        join_eight_rows(values.grid, upper.grid, values.shape());
      } else {
        halve(values, upper);
      }
      values = upper;
    }
  }

  /// One level of the tree. A value with no partner goes up as it is.
  void halve(const line_values& values, const line_values& to) const {
    const int pairs = values.positions / 2;
    const bool is_odd = values.positions % 2 != 0;
    int single = values.positions - 1;
    if (values.is_across) {
      const value_grid even = values.grid.pitched(2 * values.grid.pitch);
      math_.join(math_.math, even, even + values.grid.pitch, to.grid, values.shape_of(pairs));
    } else if (math_.order == scan_order::any && pairs >= 8) {
      // All such Maths commute too, and halves need no shuffles.
      single = pairs;
      math_.join(math_.math, values.grid, values.at(to.positions), to.grid, values.shape_of(pairs));
    } else if (!is_odd && values.grid.pitch == values.positions) {
      math_.join_pairs(math_.math, values.grid, to.grid, {1, values.lines * pairs});
    } else {
      math_.join_pairs(math_.math, values.grid, to.grid, values.shape_of(pairs));
    }
    if (is_odd) math_.copy(values.at(single), to.at(pairs), values.shape_of(1));
  }

  /// The prefixes after pairs are those of the pairs' totals, and the rest follow from them.
  void scan_prefixes(const line_values& values, const value_grid& spare, bool keeps_total) const {
    const int pairs = values.positions / 2;
    if (pairs == 0) {
      if (keeps_total) math_.copy(values.grid, next(), values.shape_of(1));
    } else if (values.is_across) {
      const value_grid even = values.grid.pitched(2 * values.grid.pitch);
      const value_grid odd = even + values.grid.pitch;
      math_.join(math_.math, even, odd, odd, values.shape_of(pairs));
      scan_prefixes({odd, values.lines, pairs, true}, spare, keeps_total);
      math_.join(math_.math, odd, even.from_row(1), even.from_row(1),
                 values.shape_of((values.positions - 1) / 2));
    } else {
      const line_values upper = values.packed_in(spare, pairs);
      math_.join_pairs(math_.math, values.grid, upper.grid, upper.shape());
      scan_prefixes(upper, spare + int64_t{values.lines} * pairs, keeps_total);
      math_.spread(math_.math, upper.grid, values.grid, values.shape());
    }
    if (!is_empty()) join(values, prefix(blocks_), values.grid);
  }

  /// At each level, the positions in the second half of a block get the first half's total.
  void grow_trees_across(const line_values& values) const {
    const int count = values.positions;
    for (int half = 1; half < count; half *= 2) {
      if (2 * half * half >= count) {  // whichever takes fewer calls
        for (int first = half; first < count; first += 2 * half) {
          add_to_each(values.at(first - 1), values.part(first, lesser(half, count - first)));
        }
        continue;
      }
      const int64_t block_pitch = 2 * half * values.grid.pitch;
      for (int first = half; first < 2 * half; ++first) {
        const value_grid later = values.at(first).pitched(block_pitch);
        math_.join(math_.math, values.at(half - 1).pitched(block_pitch), later, later,
                   values.shape_of(covering(count - first, 2 * half)));
      }
    }
  }

  void add_earlier(const line_values& values) const {
    for (int i = blocks_ - 1; i >= 0; --i) add_to_each(block(i), values);
    if (has_start_) add_to_each(start(), values);
  }

  grid_math math_;
  value_grid spare_, totals_;
  bool scans_;
  int lines_ = 0, blocks_ = 0;
  bool has_start_ = false;
};

}  // namespace warpfold::detail::on_cpu
