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

struct aligned_block {
  int64_t position;
  int level;

  WF_INLINE int64_t end() const { return position + (int64_t{1} << level); }
  WF_INLINE int64_t index() const { return position >> level; }
  WF_INLINE bool is_right_half() const { return index() % 2 != 0; }

  template <class Summary>
  WF_INLINE auto& total_in(Summary& totals) const {
    return (is_right_half() ? totals.right : totals.left)[level];
  }
};

/// Walks the largest aligned blocks of a range, up to a size.
class block_walk {
 public:
  WF_INLINE block_walk(int64_t first, int64_t last, int top_level = summary_levels)
      : position_(first), last_(last), top_level_(top_level) {}

  WF_INLINE bool is_done() const { return position_ == last_; }
  WF_INLINE int64_t taken() const { return taken_; }

  WF_INLINE aligned_block take() {
    const int longest = lesser(highest_bit_of(last_ - position_), top_level_);
    const aligned_block next{position_,
                             position_ == 0 ? longest : lesser(longest, lowest_bit_of(position_))};
    position_ = next.end();
    ++taken_;
    return next;
  }

  /// How many blocks the whole range has.
  WF_INLINE int64_t count() const {
    block_walk rest = *this;
    while (!rest.is_done()) rest.take();
    return rest.taken();
  }

 private:
  int64_t position_, last_, taken_ = 0;
  int top_level_;
};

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

/// The total of the block around a seam that is_inside_block. It grows from the later summary's
/// first block by one half on each level. `half(level, is_earlier, total so far)` gives that: a
/// left half of the earlier summary, or a right half of the later one.
template <class Math, class Value, class Half>
WF_INLINE Value total_across(const Math& math, const seam& at, Value total, const Half& half) {
  const int top = at.top_level();
  [[maybe_unused]] constexpr int loads_at_once = sizeof(Value) <= 16 ? 8 : 1;
  WF_UNROLL_BY(loads_at_once)
  for (int level = lowest_bit_of(at.middle); level < top; ++level) {
    const bool is_earlier = (at.middle >> level & 1) != 0;
    const Value other = half(level, is_earlier, total);
    total = math.combine(detail::choose(is_earlier, other, total),
                         detail::choose(is_earlier, total, other));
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
