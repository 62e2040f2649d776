// Where flags or keys cut a sequence into segments, and what a call so cut writes.
//
// `cuts(index)`, for an index from 1 to n - 1, says whether that item is in another segment than
// the one below it.
#pragma once

#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Flags>
struct flag_cuts {
  Flags marks;

  WF_INLINE bool operator()(int64_t index) const { return read_item<bool>(marks, index); }
};

template <class Keys, class Equal>
struct key_cuts {
  Keys marks;
  mutable Equal equal;

  WF_INLINE value_of<Keys> key(int64_t index) const { return marks[index]; }
  WF_INLINE bool operator()(int64_t index) const { return !equal(key(index - 1), key(index)); }
};
WF_DETAIL_END_CALLERS_CODE

/// For a position from 1 to n - 1.
template <bool Reverse, class Cuts>
WF_INLINE bool is_cut_before(const Cuts& cuts, int64_t position, int64_t n) {
  return cuts(Reverse ? n - position : position);
}

/// Whether a segment starts there. Each position past the end counts as one, which ends the last
/// segment and keeps the operator from what lies beyond.
template <bool Reverse, class Cuts>
WF_INLINE bool is_head(const Cuts& cuts, int64_t position, int64_t n) {
  return position == 0 || position >= n || is_cut_before<Reverse>(cuts, position, n);
}

/// A scan's result, from the segmented prefix before an item or after it.
template <class Out, bool Inclusive, class Math, class Value>
WF_INLINE Out segment_result(const Math& math, const prefix<Value>& start, const Value& folded,
                             bool at_head) {
  return Math::template result<Out>(start.then(math, folded, Inclusive || !at_head).folded);
}

/// A reduction that learns its segments as it goes. Count and Keys are outputs, or none.
template <class Sequence, class Out, class Count, class Keys>
struct reduce_cut_job {
  using sequence_type = Sequence;
  using output_type = Out;
  static constexpr bool is_inclusive = true;
  static constexpr bool writes_keys = is_given<Keys>;

  Out out;
  Sequence items;
  Count count;
  Keys keys;

  WF_INLINE void write_count([[maybe_unused]] int64_t segments) const {
    if constexpr (is_given<Count>) write_item(count, 0, segments);
  }

  /// `folded` is the segmented prefix after the segment's tail.
  template <class Value>
  WF_INLINE void write_result(int64_t segment, const prefix<Value>& start,
                              const Value& folded) const {
    using result = buffered_type<Out, typename Sequence::math_type>;
    write_item(out, segment, segment_result<result, true>(items.math, start, folded, false));
  }

  /// The index of the first key that lies beside a segment's tail, or n if there is none. Going
  /// forward it is the next segment's, which leaves out the opening key.
  static WF_INLINE int64_t key_beside(int64_t tail, int64_t n) {
    return Sequence::is_reverse ? n - 1 - tail : tail + 1;
  }
  template <class Key>
  WF_INLINE void write_key_beside(int64_t segment, const Key& key) const {
    write_item(keys, segment + int{!Sequence::is_reverse}, key);
  }
  template <class Cuts>
  WF_INLINE void write_opening_key([[maybe_unused]] const Cuts& cuts) const {
    if constexpr (!Sequence::is_reverse) write_item(keys, 0, cuts.key(0));
  }
};

template <class Job>
inline constexpr bool reduces_cuts = false;
template <class... Parts>
inline constexpr bool reduces_cuts<reduce_cut_job<Parts...>> = true;

}  // namespace warpfold::detail
