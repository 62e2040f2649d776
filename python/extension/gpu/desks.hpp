// The little memory that must last from one call to the next, and so cannot be the array library's.
//
// A desk is one stream's or one graph's share of it. Desks lie in pages of 4 MiB, and a second page
// is needed only beside thousands of live graphs. The GIL guards all of this.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>
#include <warpfold/tile/board.hpp>
#include <warpfold/tile/replay_guard.hpp>

#include "gpu/allocator.hpp"

namespace warpfold::python {

/// In a GPU's memory. Its epochs start at a random number, so a board's slots need no clearing.
struct alignas(64) desk_header {
  detail::hw::chunk board[detail::header_chunks];
  detail::replay_state replays;
};

struct desk {
  /// Scratch for a call that the GPU finishes sooner than the host queues it. The array library's
  /// allocator would add a microsecond or two to such a call.
  static constexpr size_t drawer_bytes = size_t{32} << 10;

  desk_header* header = nullptr;
  char* drawer = nullptr;  ///< null for a graph, and when a page has none left

  /// Calls that have taken the desk and not yet queued their launches.
  std::atomic<int> users{0};
  /// Held while a call queues its launches, so that no other's come between them.
  std::mutex launching;

  /// Nothing tells of a stream's end. So one that may end records this after each call, and another
  /// stream may have its desk once the event has passed.
  CUevent last_use = nullptr;

  // Of a graph.
  uint32_t calls = 0;
  std::vector<allocator::memory> kept;  ///< where the array library has no pools for graphs
  std::atomic<bool> has_ended{false};
};

/// Null if the GPU has no memory for one, or the stream's context could not reach it.
desk* desk_for(const stream_place& place, const stream_identity& identity, allocator library);

/// For the end of the program, after which Python can no longer be told of a graph's end.
void stop_watching_graphs();

}  // namespace warpfold::python
