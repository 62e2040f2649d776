// Flags and keys, which mark where segments start, and what a call with such marks writes.
//
// `marks(index)`, for an index from 1 to n - 1, says whether that item is in another segment than
// the one below it.
#pragma once

#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Flags>
struct flag_marks {
  Flags at;

  WF_INLINE bool operator()(int64_t index) const { return read_item<bool>(at, index); }
};

template <class Keys, class Equal>
struct key_marks {
  Keys at;
  mutable Equal equal;

  WF_INLINE value_of<Keys> key(int64_t index) const { return at[index]; }
  WF_INLINE bool operator()(int64_t index) const { return !equal(key(index - 1), key(index)); }
  WF_INLINE bool differ(value_of<Keys> lower, value_of<Keys> higher) const {
    return !equal(lower, higher);
  }
};
WF_DETAIL_END_CALLERS_CODE

/// For a position from 1 to n - 1.
template <bool Reverse, class Marks>
WF_INLINE bool starts_segment(const Marks& marks, int64_t position, int64_t n) {
  return marks(Reverse ? n - position : position);
}

/// Whether a segment starts there. Each position past the end counts as one, which ends the last
/// segment and keeps the operator from what lies beyond.
template <bool Reverse, class Marks>
WF_INLINE bool is_head(const Marks& marks, int64_t position, int64_t n) {
  return position == 0 || position >= n || starts_segment<Reverse>(marks, position, n);
}

/// A scan's result, from the segmented prefix before an item or after it.
template <class Out, bool Inclusive, class Math, class Value>
WF_INLINE Out segment_result(const Math& math, const prefix<Value>& start, const Value& folded,
                             bool at_head) {
  return Math::template result<Out>(start.then(math, folded, Inclusive || !at_head).folded);
}

/// A reduction that learns its segments as it goes. Count and Keys are outputs, or none.
template <class Sequence, class Out, class Count, class Keys>
struct marks_reduce_job {
  using sequence_type = Sequence;
  using output_type = Out;
  static constexpr bool is_scan = false;
  static constexpr bool is_inclusive = true;
  static constexpr bool writes_keys = is_given<Keys>;

  Out out;
  Sequence items;
  Count count;
  Keys keys;

  WF_INLINE void write_count([[maybe_unused]] int64_t segments) const {
    if constexpr (is_given<Count>) write_item(count, 0, segments);
  }
  WF_INLINE void write_for_no_items() const { write_count(0); }

  /// `folded` is the segmented prefix after the segment's tail.
  template <class Value>
  WF_INLINE void write_result(int64_t segment, const prefix<Value>& start,
                              const Value& folded) const {
    using result = buffered_type<Out, typename Sequence::math_type>;
    write_item(out, segment, segment_result<result, true>(items.math, start, folded, false));
  }

  /// The key to write at a segment's tail: going forward the next segment's first, and in reverse
  /// this segment's own. It is n if there is none. Going forward, segment 0 needs
  /// write_opening_key.
  static WF_INLINE int64_t key_beside(int64_t tail, int64_t n) {
    return Sequence::is_reverse ? n - 1 - tail : tail + 1;
  }
  template <class Key>
  WF_INLINE void write_key_beside(int64_t segment, const Key& key) const {
    write_item(keys, segment + int{!Sequence::is_reverse}, key);
  }
  template <class Marks>
  WF_INLINE void write_opening_key([[maybe_unused]] const Marks& marks) const {
    if constexpr (!Sequence::is_reverse) write_item(keys, 0, marks.key(0));
  }
};

/// Job is a scan_job or a marks_reduce_job.
template <class Job, class Marks>
struct marked_job : Job {
  using marks_type = Marks;

  Marks marks;
};

}  // namespace warpfold::detail
