// Finds where each bin starts among sorted keys. Each bin costs about the same, however the keys
// are spread.
#pragma once

#include <warpfold/hw/threads.hpp>
#include <warpfold/tile/integer_list.hpp>

namespace warpfold::detail {

struct offsets_search {
  /// The offsets that a warp finds at a time.
  static constexpr uint32_t each_lane = 4;
  static constexpr uint32_t each_warp = each_lane * hw::warp_size;

  integer_list offsets;
  uint32_t bins, length;

  /// For every thread of a grid. `key_at(position)` reads a key.
  template <class KeyAt>
  WF_INLINE void run(const KeyAt& key_at) const {
    const uint32_t block_warps = hw::block_extent().x / hw::warp_size;
    const uint32_t groups = bins / each_warp + 1;
    WF_NO_UNROLL
    for (uint32_t group = hw::block_index().x * block_warps + hw::thread_index().x / hw::warp_size;
         group < groups; group += hw::grid_extent().x * block_warps) {
      const uint32_t first_bin = group * each_warp;
      const bool finds_end = hw::lane_index() >= half_warp;
      const uint32_t edge = find_together(key_at, first_bin + (finds_end ? each_warp : 0));
      find_each(key_at, first_bin + hw::lane_index(), hw::shuffle(hw::all_lanes, edge, 0),
                hw::shuffle(hw::all_lanes, edge, half_warp));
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

  /// A lane's searches go in step, so that their loads overlap.
  template <class KeyAt>
  WF_INLINE void find_each(const KeyAt& key_at, uint32_t bin, uint32_t begin, uint32_t end) const {
    array<uint32_t, each_lane> found;
    WF_UNROLL
    for (uint32_t& place : found) place = begin;
    WF_NO_UNROLL
    for (uint32_t among = end - begin + 1; among > 1; among -= among / 2) {
      WF_UNROLL
      for (int i = 0; i < found.size(); ++i) {
        if (key_at(found[i] + among / 2 - 1) < bin + i * hw::warp_size) found[i] += among / 2;
      }
    }
    WF_UNROLL
    for (int i = 0; i < found.size(); ++i) {
      if (bin + i * hw::warp_size <= bins) offsets.set(bin + i * hw::warp_size, found[i]);
    }
  }
};

}  // namespace warpfold::detail
