// Finds where each bin starts among sorted keys, by binary searches. So each bin costs about the
// same, however the keys are spread.
#pragma once

#include <warpfold/hw/threads.hpp>
#include <warpfold/tile/integer_list.hpp>

namespace warpfold::detail {

/// For Count bins a warp's width apart, the first place from `begin` up to `end` whose key is not
/// less. The searches go in step, so that their loads overlap.
template <int Count, class KeyAt>
WF_INLINE array<uint32_t, Count> find_starts(const KeyAt& key_at, uint32_t bin, uint32_t begin,
                                             uint32_t end) {
  array<uint32_t, Count> found;
  WF_UNROLL
  for (uint32_t& place : found) place = begin;
  WF_NO_UNROLL
  for (uint32_t among = end - begin + 1; among > 1; among -= among / 2) {
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (key_at(found[i] + among / 2 - 1) < bin + i * hw::warp_size) found[i] += among / 2;
    }
  }
  return found;
}

/// A warp takes a group of bins. It finds the group's ends, and then searches only between those.
struct offsets_search {
  static constexpr int most_lane_bins = 16;

  integer_list offsets;
  uint32_t group_bins;  ///< one for each lane, or most_lane_bins
  uint32_t end_bin;     ///< after the last to get an offset
  uint32_t length;      ///< of the keys
  uint32_t earlier;     ///< is added to each offset

  /// For a whole warp. `key_at(place)` reads a key.
  template <class KeyAt>
  WF_INLINE void run(const KeyAt& key_at, uint32_t first_bin) const {
    const auto lane = uint32_t(hw::lane_index());
    const uint32_t edge = find_together(key_at, first_bin + (lane < half_warp ? 0 : group_bins));
    const uint32_t begin = hw::shuffle(hw::all_lanes, edge, 0);
    const uint32_t end = hw::shuffle(hw::all_lanes, edge, half_warp);
    const uint32_t bin = first_bin + lane;
    if (group_bins == hw::warp_size) {
      offsets.hand_to(*this, bin, find_starts<1>(key_at, bin, begin, end));
    } else {
      offsets.hand_to(*this, bin, find_starts<most_lane_bins>(key_at, bin, begin, end));
    }
  }

  template <class Offset, int Count>
  WF_INLINE void with_items(Offset* to, uint32_t bin, const array<uint32_t, Count>& found) const {
    if constexpr (sizeof(Offset) >= 4) {
      to += bin;
      WF_UNROLL
      for (int i = 0; i < Count; ++i) {
        const uint32_t step = i * hw::warp_size;
        if (bin + step < end_bin) integer_list::write(to + step, earlier + found[i]);
      }
    }
  }

 private:
  static constexpr int half_warp = hw::warp_size / 2;

  /// How many keys are less than `bin`. Each half of the warp has one, and probes 16 keys a step.
  template <class KeyAt>
  WF_INLINE uint32_t find_together(const KeyAt& key_at, uint32_t bin) const {
    const int lane = hw::lane_index();
    const unsigned own_half = 0xffffU << (lane & half_warp);
    uint32_t found = 0;
    WF_NO_UNROLL
    for (uint32_t step = length; step > 0;) {
      step = (step + half_warp - 1) / half_warp;
      const uint32_t reach = found + (lane % half_warp + 1) * step;
      const bool is_less = reach <= length && key_at(reach - 1) < bin;
      found += hw::set_bits(hw::ballot(hw::all_lanes, is_less) & own_half) * step;
      if (step == 1) break;
    }
    return found;
  }
};

}  // namespace warpfold::detail
