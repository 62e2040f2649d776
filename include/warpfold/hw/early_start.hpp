// Lets a kernel start as soon as the blocks of the one before it have ended, on sm_90 and later.
// That shortens the gap between the short kernels of one call. CUDA calls it a programmatic
// dependent launch. To let it start still sooner, while those blocks run, was no quicker on an
// H200.
#pragma once

#include <warpfold/hw/target.hpp>

namespace warpfold::detail::hw {

constexpr int least_architecture_to_start_early = 90;

/// Returns once the earlier kernel has ended and its writes are visible. In any other launch it
/// does nothing.
WF_INLINE void wait_for_earlier_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace warpfold::detail::hw
