// Clusters and cooperative grids on the simulator.
#pragma once

#include <warpfold/hw/sim/threads.hpp>

namespace warpfold::detail::hw {
inline namespace sim_target {

WF_INLINE int cluster_blocks() { return simulator::current_cluster_size(); }
WF_INLINE int block_in_cluster() { return simulator::current_rank_in_cluster(); }

/// Waits for every thread of the cluster.
WF_INLINE void sync_cluster(call_site site = call_site::here()) {
  simulator::cluster_barrier(site);
}

/// The same shared variable in another block of the cluster, which must not have exited.
template <class T>
WF_INLINE T* in_cluster_block(T* shared, int block, call_site site = call_site::here()) {
  return static_cast<T*>(simulator::map_to_cluster_block(shared, block, site));
}

/// Returns the value before.
WF_INLINE uint64_t add_release(uint64_t* counter, uint64_t amount) {
  return simulator::update_atomically(counter, amount,
                                      [amount](uint64_t count) { return count + amount; });
}

/// The simulator runs one launch at a time.
WF_INLINE uint32_t launch_number() { return 0xfedc; }

template <class Word>
WF_INLINE Word load_acquire(const Word* counter) {
  simulator::require_aligned("load_acquire", counter, sizeof(Word));
  simulator::yield();
  const Word seen = *counter;
  simulator::note_read(counter, seen);
  return seen;
}

WF_INLINE void keep_waiting_eagerly() { simulator::wait_for_write(); }

}  // namespace sim_target
}  // namespace warpfold::detail::hw
