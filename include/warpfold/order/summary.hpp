// What a part of a sequence leaves for other calls: the totals of the largest aligned blocks that
// cover it. This is the counter of counter.hpp, for a range that need not start at 0.
//
// A block is the left or the right half of a block of the next level. A range has at most one of
// each on each level: first come right halves that grow, and then left halves that shrink. One that
// starts at 0 has only the left halves, one for each set bit of its length.
#pragma once

#include <warpfold/order/counter.hpp>

namespace warpfold::detail {

constexpr int summary_levels = 63;
constexpr int64_t max_position = int64_t{1} << (summary_levels - 1);

/// Of the items from `first` up to `last`. A total that is not among its blocks is garbage.
template <class Value>
struct summary {
  int64_t first, last;
  Value left[summary_levels], right[summary_levels];
};

/// The level of the largest aligned block that starts at `position` and ends by `last`, which is
/// later.
WF_INLINE int level_at(int64_t position, int64_t last) {
  const int longest = highest_bit_of(last - position);
  return position == 0 ? longest : lesser(longest, lowest_bit_of(position));
}

/// Whether the summary from `first` up to `last` has a left half on that level.
WF_INLINE bool has_left_half(int64_t first, int64_t last, int level) {
  return (last >> level & 1) != 0 && (last >> level ^ 1) << level >= first;
}

WF_INLINE bool has_right_half(int64_t first, int64_t last, int level) {
  const int64_t index = ((first - 1) >> level) + 1;
  return (index & 1) != 0 && index < last >> level;
}

/// Adds the block of `level` at `position` to the totals of the items from `first` up to there.
template <class Math, class Value, class Index>
WF_INLINE void append_block(const Math& math, Value* left, Value* right, Index first,
                            Index position, int level, Value total) {
  const Index end = position + (Index{1} << level);
  const int top = lesser(lowest_bit_of(end), highest_bit_of(end - first));
  total = fold_tree(math, left, (Index{1} << top) - (Index{1} << level), total);
  if ((end >> top & 1) != 0) {
    left[top] = total;
  } else {
    right[top] = total;
  }
}

/// Where a summary that ends at `middle` meets one that starts there, and has items.
struct seam {
  int64_t first, middle, last;

  /// Of the largest block that lies within the two and has item `middle`.
  WF_INLINE int top_level() const {
    return lesser(highest_bit_of(middle ^ (first - 1)), highest_bit_of(middle ^ last));
  }
  WF_INLINE bool is_inside_block() const {
    return middle != first && top_level() > lowest_bit_of(middle);
  }
};

/// The total of the block around a seam that is_inside_block. Each level adds one half to it.
template <class Math, class Value>
WF_INLINE Value total_across(const Math& math, const seam& at, const summary<Value>& earlier,
                             const summary<Value>& later) {
  const int lowest = lowest_bit_of(at.middle);
  const int top = at.top_level();
  Value total = later.right[lowest];
  [[maybe_unused]] constexpr int loads_at_once = sizeof(Value) <= 16 ? 8 : 1;
  WF_UNROLL_BY(loads_at_once)
  for (int level = lowest; level < top; ++level) {
    const bool is_earlier = (at.middle >> level & 1) != 0;
    const Value half = (is_earlier ? earlier.left : later.right)[level];
    total = math.combine(detail::choose(is_earlier, half, total),
                         detail::choose(is_earlier, total, half));
  }
  return total;
}

/// One level of a merge: `earlier` takes the halves of `later` that stay as they are, and the block
/// across the seam.
template <class Value>
WF_INLINE void merge_level(const seam& at, int level, summary<Value>& earlier,
                           const summary<Value>& later, const Value& across) {
  const int joined_below = at.is_inside_block() ? at.top_level() : 0;
  if (has_left_half(at.middle, at.last, level)) earlier.left[level] = later.left[level];
  if (has_right_half(at.middle, at.last, level) && level >= joined_below) {
    earlier.right[level] = later.right[level];
  }
  if (at.is_inside_block() && level == joined_below) {
    ((at.middle >> level & 1) != 0 ? earlier.right : earlier.left)[level] = across;
  }
}

}  // namespace warpfold::detail
