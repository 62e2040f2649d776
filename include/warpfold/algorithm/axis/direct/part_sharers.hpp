// The threads of a reduce_kernel that share a part, and how they fold their totals.
//
// A part is divided into consecutive slices, and a few neighbouring lanes take each. With one slice
// a warp never waits for another. With more, they meet in shared memory.
#pragma once

#include <warpfold/algorithm/axis/direct/schedule.hpp>
#include <warpfold/order/lanes.hpp>

namespace warpfold::detail {

/// The whole warp makes each call that exchanges something, and with several slices the whole
/// block.
template <bool MaySlice>
struct part_sharers {
  const direct_schedule& schedule;

  WF_INLINE int width() const { return 1 << schedule.lane_bits; }
  /// Among the lanes of its slice.
  WF_INLINE int rank() const { return int(hw::thread_index().x) & (width() - 1); }
  /// The spare threads of a block's last warp come after the last slice.
  WF_INLINE int slice() const {
    return MaySlice ? int(schedule.slices.parts.quotient(set_of_lanes())) : 0;
  }
  WF_INLINE int part_in_block() const {
    uint32_t rest = set_of_lanes();
    return int(MaySlice ? schedule.slices.parts.split(rest) : rest);
  }
  /// Among all that share the part.
  WF_INLINE int index() const { return (slice() << schedule.lane_bits) + rank(); }
  WF_INLINE int index_bits() const {
    return schedule.lane_bits + schedule.part_bits - schedule.slices.item_bits;
  }

  static WF_INLINE bool in_any_lane(bool holds) { return hw::ballot(hw::all_lanes, holds) != 0; }
  /// Of the threads that make the call.
  WF_INLINE bool in_any(bool holds) const {
    return are_sliced() ? hw::any_in_block(holds) : in_any_lane(holds);
  }
  /// Of those that share this part. A block with slices answers for all its parts at once.
  WF_INLINE bool in_all(bool holds) const {
    if (are_sliced()) return !hw::any_in_block(!holds);
    const unsigned own_lanes = hw::all_lanes >> (hw::warp_size - width()) << first_lane();
    return (hw::ballot(hw::all_lanes, holds) & own_lanes) == own_lanes;
  }

  /// For the whole warp. The first lane of each slice gets the tree of its `valid` ones.
  template <class Math, class Value, class Valid>
  WF_INLINE Value fold_lanes(const Math& math, Value own, Valid valid) const {
    WF_NO_UNROLL
    for (int half = 1; half < width(); half *= 2) {
      const Value right = lanes<>{0}.from_across(own, half);
      const bool is_left = (rank() & (2 * half - 1)) == 0;
      if (has_item(valid, rank() + half) && (Math::is_plain || is_left))
        own = math.combine(own, right);
    }
    return own;
  }

  /// The part's first thread gets the tree of what the first lanes of its `valid` slices have.
  template <class Math, class Value>
  WF_INLINE Value fold_slices(const Math& math, Value own, int valid) const {
    const int own_slice = slice();
    WF_NO_UNROLL
    for (int half = 1; MaySlice && half < schedule.slices.count; half *= 2) {
      const int place = own_slice & (2 * half - 1);
      if (place == half) post(own);
      hw::sync_block();
      if (place == 0 && rank() == 0 && own_slice + half < valid) {
        own =
            math.combine(own, posted_by<Value>(int(hw::thread_index().x) + half * slice_threads()));
      }
    }
    return own;
  }

  /// From the part's first thread. An in_any must come between two of these.
  template <class Value>
  WF_INLINE Value from_first(const Value& own) const {
    if (!are_sliced()) return lanes<>::from_lane(own, first_lane());
    if (index() == 0) post(own);
    hw::sync_block();
    return posted_by<Value>(part_in_block() << schedule.lane_bits);
  }

 private:
  WF_INLINE bool are_sliced() const { return MaySlice && schedule.slices.count > 1; }
  WF_INLINE uint32_t set_of_lanes() const { return hw::thread_index().x >> schedule.lane_bits; }
  WF_INLINE int first_lane() const { return hw::lane_index() - rank(); }
  /// That have the same slice of each of the block's parts.
  WF_INLINE int slice_threads() const {
    return int(schedule.slices.parts.by) << schedule.lane_bits;
  }

  WF_INLINE uint32_t* words_of_thread(int thread) const {
    return reinterpret_cast<uint32_t*>(hw::dynamic_shared()) +
           thread * schedule.slices.thread_words;
  }
  template <class Value>
  WF_INLINE void post(const Value& own) const {
    const auto words = detail::bit_cast<words_of<Value>>(own);
    uint32_t* const to = words_of_thread(int(hw::thread_index().x));
    WF_UNROLL
    for (int i = 0; i < words.size(); ++i) to[i] = words[i];
  }
  template <class Value>
  WF_INLINE Value posted_by(int thread) const {
    const uint32_t* const from = words_of_thread(thread);
    words_of<Value> words;
    WF_UNROLL
    for (int i = 0; i < words.size(); ++i) words[i] = from[i];
    return detail::bit_cast<Value>(words);
  }
};

}  // namespace warpfold::detail
