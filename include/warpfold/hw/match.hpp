// Finds the lanes of a warp that have the same value.
#pragma once

#include <warpfold/hw/threads.hpp>

namespace warpfold::detail::hw {

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

/// The set of lanes whose `byte` equals this one's. All 32 must call. It votes on each bit, since
/// the match instruction takes a step for each distinct value.
__device__ __forceinline__ unsigned lanes_with_same(uint32_t byte) {
  // -1, but hidden from ptxas, so that x * -1 + -1 inverts bits in the multipliers, which are idle.
  unsigned ones;
  asm("{.reg .b32 t; mov.u32 t, %%lanemask_le; mov.u32 %0, %%lanemask_gt; or.b32 %0, %0, t;}"
      : "=r"(ones));
  const auto agreeing_on = [byte, ones](uint32_t bit) {
    unsigned lanes;
    asm volatile(
        "{.reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
        " vote.sync.ballot.b32 %0, p, 0xffffffff; @!p mad.lo.s32 %0, %0, %3, %3;}"
        : "=r"(lanes)
        : "r"(byte), "r"(bit), "r"(ones));
    return lanes;
  };
  unsigned same = all_lanes;
  WF_UNROLL
  for (uint32_t bit = 1; bit < 256; bit *= 4) {
    const unsigned low = agreeing_on(bit);
    const unsigned high = agreeing_on(2 * bit);
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(same) : "r"(low), "r"(high));  // and of all three
  }
  return same;
}

}  // namespace cuda_target
#else
inline namespace sim_target {

inline constexpr simulator::warp_operation same_operation{"lanes_with_same", nullptr, true};

WF_INLINE unsigned lanes_with_same(uint32_t byte, call_site site = call_site::here()) {
  return simulator::meet_lanes(same_operation, all_lanes, byte, simulator::current_lane(), site);
}

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
