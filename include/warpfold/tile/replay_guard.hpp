// Stops two instances of one CUDA graph from using its scratch at the same time.
//
// Instances have the same arguments, and the host never learns of them, so only the kernels can
// tell. By then they may be waiting for each other's totals, and only a trap ends such a wait.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/early_start.hpp>
#include <warpfold/tile/faults.hpp>

namespace warpfold::detail {

/// Of one graph's scratch. Between replays, `busy_warps` is 0.
struct replay_state {
  int32_t busy_warps;
  uint32_t call;  ///< the last to have started
};

struct alignas(hw::chunk_bytes) replay_guard {
  replay_state* state;  ///< null outside a graph, and in a call that has no scratch
  fault_log* log;
  uint32_t call;     ///< numbers the calls that share the scratch
  bool starts_call;  ///< a later kernel reads what the call's earlier ones left there

  WF_INLINE void enter() const {
    if (!is_origin(hw::block_index()) || !is_origin(hw::thread_index()) || state == nullptr) return;
    const auto warps = covering(int(volume(hw::block_extent())), hw::warp_size);
    const auto blocks = int(lesser(volume(hw::grid_extent()), +counted_blocks));
    const bool is_busy = hw::add_atomically(&state->busy_warps, blocks * warps) > 0;
    if (is_busy || (!starts_call && state->call != call)) {
      // No other fault can come before this one, so it needs no atomic.
      log->entries[0].fault = device_fault::of(fault_kind::graph_overlap, 0).word;
      hw::trap();
    }
    state->call = call;
  }

  WF_INLINE void leave() const {
    if (state == nullptr || hw::lane_index() != 0) return;
    if (volume(hw::grid_extent()) - block() <= counted_blocks) {
      hw::add_atomically(&state->busy_warps, -1);
    }
  }

 private:
  /// Blocks start in order, so the last ones stand for all, and the counter is not a bottleneck.
  static constexpr uint32_t counted_blocks = 1024;

  static WF_INLINE uint32_t volume(index3 extent) { return extent.x * extent.y * extent.z; }
  static WF_INLINE bool is_origin(index3 at) { return (at.x | at.y | at.z) == 0; }
  static WF_INLINE uint32_t block() {
    return hw::block_index().y * hw::grid_extent().x + hw::block_index().x;
  }
};

/// A kernel that never has scratch says so, and is spared the guard's instructions.
template <class Kernel, class = void>
inline constexpr bool may_use_scratch = true;
template <class Kernel>
inline constexpr bool may_use_scratch<Kernel, stl::enable_if_t<!Kernel::has_scratch>> = false;

/// A kernel that says so is launched before the earlier one has ended, and waits for it. But not in
/// a graph, whose kernels take turns at the guard.
template <class Kernel, class = void>
inline constexpr bool may_start_early = false;
template <class Kernel>
inline constexpr bool may_start_early<Kernel, stl::enable_if_t<Kernel::starts_early>> = true;

/// What a GPU launches for each of the library's kernels.
template <class Kernel>
struct guarded {
  static constexpr int max_threads = Kernel::max_threads;
  static constexpr int resident_blocks = Kernel::resident_blocks;

  /// First, so that all that a block needs to start loading is in one line of the constant cache.
  Kernel kernel;
  replay_guard guard;

  WF_INLINE void operator()() {
    if constexpr (may_start_early<Kernel>) hw::wait_for_earlier_kernel();
    if constexpr (may_use_scratch<Kernel>) {
      guard.enter();
      hw::sync_warp();  // or ptxas would take every later shuffle as divergent
    }
    kernel();
    if constexpr (may_use_scratch<Kernel>) guard.leave();
  }
};

}  // namespace warpfold::detail
