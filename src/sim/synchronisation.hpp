// Barriers and warp operations. Kernels reach them through hw/sim/runtime.hpp.
#pragma once

#include <cstring>

#include "state.hpp"

namespace warpfold::detail::simulator {

inline bool same_site(call_site a, call_site b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

/// Marks a thread as gone, and fails the launch if others are waiting for it.
void record_exit(thread_state& self);

/// Fails the launch if a barrier is known to wait for this thread. Which warps a named barrier
/// waits for is not known, so the exit of a whole warp shows only as a hang.
void require_no_barrier_needs(const thread_state& leaving);

}  // namespace warpfold::detail::simulator
