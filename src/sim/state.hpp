// The state of the resident threads, warps and blocks. Sets of lanes are bit masks.
#pragma once

#include <vector>
#include <warpfold/hw/sim/runtime.hpp>
#include <warpfold/runtime/launch_shape.hpp>

#include "fiber.hpp"
#include "shared_memory.hpp"
#include "stall_watch.hpp"

namespace warpfold::detail::simulator {

class scheduler;
struct warp_state;
struct block_state;
struct cluster_state;
struct barrier_state;

struct pending_copy {
  void* to;
  const void* from;
  size_t bytes;
};

struct bulk_copy {
  pending_copy copy;
  const void* mailbox;
};

struct thread_state {
  fiber context;
  scheduler* run = nullptr;
  warp_state* warp = nullptr;
  int lane = 0;
  call_site waits_at{};                     ///< its latest barrier or warp operation
  const barrier_state* waits_in = nullptr;  ///< its latest barrier
  block_state* block = nullptr;
  position place;
  read_history reads;
  std::vector<pending_copy> copies;

  unsigned lane_bit() const { return 1U << lane; }
};

/// A warp operation that some of its lanes have reached.
struct meeting {
  const warp_operation* operation;
  unsigned lanes;
  unsigned arrived;
};

struct warp_state {
  thread_state* threads = nullptr;  ///< by lane
  unsigned existing = 0;
  unsigned ready = 0;
  unsigned polling = 0;
  unsigned at_barrier = 0;
  unsigned converging = 0;  ///< in converge_lanes, where they stay ready
  unsigned exited = 0;
  bool listed = false;  ///< among the scheduler's candidates
  uint32_t longest_turn = 0;
  std::vector<meeting> meetings;  ///< several, where sub-warps have diverged
  uint32_t offered[hw::warp_size] = {};
  uint32_t received[hw::warp_size] = {};
  uint8_t source[hw::warp_size] = {};
};

struct barrier_state {
  const thread_state* first = nullptr;  ///< to arrive; null while nobody waits
  std::vector<warp_state*> full_warps;
  size_t named_warps = 0;  ///< how many the first expects, at a named barrier
  int votes = 0;           ///< of the threads that wait
  int last_votes = 0;      ///< when it last opened, which it cannot again until all have read this
};

/// A place for one resident block. The blocks that take it in turn reuse its fibers.
struct block_state {
  std::vector<thread_state> threads;
  std::vector<warp_state> warps;
  shared_memory shared;
  void* dynamic_shared = nullptr;
  std::vector<bulk_copy> bulk_copies;
  size_t exited = 0;
  const thread_state* last_exited = nullptr;
  cluster_state* cluster = nullptr;
  barrier_state barriers[hw::last_barrier + 1];  ///< the whole block's, then the named ones

  bool finished() const { return exited == threads.size(); }
};

/// A place for one resident cluster, which is one block in a launch without clusters.
struct cluster_state {
  std::vector<block_state> blocks;  ///< by rank
  size_t live_blocks = 0;
  const thread_state* last_exited = nullptr;
  barrier_state barrier;
};

inline int lowest_lane(unsigned lanes) { return __builtin_ctz(lanes); }

inline index3 index_of_rank(uint64_t rank, index3 extent) {
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(rank / extent.x % extent.y),
          static_cast<unsigned>(rank / extent.x / extent.y)};
}

/// The index in the grid of a block, given by its rank in its cluster and that cluster's rank.
inline index3 index_of_block(const launch_shape& shape, uint64_t cluster, uint64_t rank) {
  const index3 size = shape.cluster;
  const index3 outer =
      index_of_rank(cluster, {shape.grid.x / size.x, shape.grid.y / size.y, shape.grid.z / size.z});
  const index3 inner = index_of_rank(rank, size);
  return {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z};
}

}  // namespace warpfold::detail::simulator
