// Lets a kernel start while the one before it in the stream still runs, on sm_90 and later. That
// hides most of the gap between the short kernels of one call. CUDA calls it a programmatic
// dependent launch. In any other launch these do nothing.
#pragma once

#include <warpfold/hw/target.hpp>

namespace warpfold::detail::hw {

constexpr int least_architecture_to_start_early = 90;

/// Returns once the earlier kernel has ended and its writes are visible.
WF_INLINE void wait_for_earlier_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// The next kernel may start once every block has called this or ended.
WF_INLINE void let_next_kernel_start() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace warpfold::detail::hw
