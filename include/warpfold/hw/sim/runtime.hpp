// What a simulated thread asks of the simulator. Defined in the warpfold::sim library.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold::detail::simulator {

struct position {
  index3 thread, block, block_extent, grid_extent;
};

const position& current_position();

/// Has `observer` told of each thread as it starts or resumes. Call it before main().
void observe_switches(void (*observer)(const position&));

/// Where a kernel made a call. As a default argument, here() gives the caller's line.
struct call_site {
  const char* file;
  int line;

  WF_HOST_DEVICE static constexpr call_site here(const char* caller_file = __builtin_FILE(),
                                                 int caller_line = __builtin_LINE()) {
    return {caller_file, caller_line};
  }
};

void block_barrier(call_site site);
void cluster_barrier(call_site site);

/// A block_barrier that returns how many threads voted true.
int count_at_block_barrier(bool vote, call_site site);

/// Waits for `threads` threads, in whole warps, at the block's barrier `number`, from 1 to 15, or
/// for the whole block at 0.
void named_barrier(int number, int threads, call_site site);

/// Something that the lanes named in a mask do together. Its address is its identity.
struct warp_operation {
  const char* name;
  /// The result for every lane, from the words of `lanes`. If null, each gets its source's word.
  uint32_t (*combine)(const uint32_t* word_of_lane, unsigned lanes);
  bool matches = false;  ///< each lane gets the set of lanes that offer its word instead
};

/// Waits until all of `lanes` have called this with the same operation and mask.
uint32_t meet_lanes(const warp_operation& operation, unsigned lanes, uint32_t word, int source,
                    call_site site);

/// Waits a while for other lanes to reach the same line, and returns those that leave it together.
unsigned converge_lanes(call_site site);

int current_lane();
int current_cluster_size();
int current_rank_in_cluster();

/// The block's one poisoned allocation for this key.
void* static_shared_bytes(const void* key, size_t bytes, size_t alignment);
void* dynamic_shared_bytes();

/// The same place in the shared memory of the cluster's block of that rank.
void* map_to_cluster_block(const volatile void* shared, int rank, call_site site);

void begin_copy(void* shared, const void* global);
void begin_copy(void* shared, const void* global, size_t bytes);
void finish_copies();

/// These copies belong to the block. Finishing those of a mailbox returns their bytes.
void begin_bulk_copy(void* shared, const void* global, size_t bytes, const void* mailbox);
size_t finish_bulk_copies(const void* mailbox);

/// Lets other threads run.
void yield();

/// Lets other threads run, because this one can do nothing until one of them writes.
void wait_for_write();

/// Follows an atomic access that changed memory.
void note_write();

/// Follows one that did not. A thread that keeps repeating the same one is taken to be waiting.
void note_read(const void* address, uint64_t digest_of_values);

/// Each of these ends the launch with a fault in the calling thread.
[[noreturn]] void fail_misaligned(const char* access, const void* address, size_t alignment);
[[noreturn]] void fail_shuffle_width(int width, call_site site);
[[noreturn]] void fail_stopped(const char* cause);

inline void require_aligned(const char* access, const void* address, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0) {
    fail_misaligned(access, address, alignment);
  }
}

/// Replaces `*address` with `update(*address)` and returns the value before. Fibers switch only
/// when asked to, so plain accesses are atomic. `operand` tells a repeated call from a new one.
template <class T, class Update>
T update_atomically(T* address, T operand, Update update) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  require_aligned("an atomic", address, sizeof(T));
  yield();
  const T before = *address;
  const T after = update(before);
  if (__builtin_memcmp(&before, &after, sizeof(T)) != 0) {
    *address = after;
    note_write();
  } else {
    uint64_t seen = 0;
    uint64_t offered = 0;
    __builtin_memcpy(&seen, &before, sizeof(T));
    __builtin_memcpy(&offered, &operand, sizeof(T));
    note_read(address, seen * 0x9e3779b97f4a7c15U + offered);
  }
  return before;
}

}  // namespace warpfold::detail::simulator
