// One call's scratch: from the stream's desk if it is small, and otherwise from the array library.
#pragma once

#include <optional>

#include "gpu/desks.hpp"

namespace warpfold::python {

/// A call that asks for nothing makes no CUDA call here.
class call_scratch {
 public:
  call_scratch(const stream_place& place, allocator library) : place_(place), library_(library) {}
  call_scratch(const call_scratch&) = delete;
  call_scratch& operator=(const call_scratch&) = delete;
  ~call_scratch();

  /// With no desk there is no lasting header, and all `bytes` must be zeroed before each launch.
  detail::board_memory board(size_t bytes, bool& needs_zeros);
  void* workspace(size_t bytes) { return memory_for(workspace_, bytes); }

  const stream_identity& identity();

  bool was_used() const { return identity_.has_value(); }

  /// Null until the call has asked for scratch.
  desk* own_desk() const { return desk_; }

 private:
  struct span {
    void* at = nullptr;
    size_t bytes = 0;
  };

  void find_desk();
  void* memory_for(span& use, size_t bytes);
  span from_graph(size_t bytes, const span& other_use);

  const stream_place& place_;
  allocator library_;
  std::optional<stream_identity> identity_;
  desk* desk_ = nullptr;
  bool has_looked_for_desk_ = false;
  size_t drawer_used_ = 0;
  span slots_, workspace_;  ///< a call's launches follow each other, so each can use the last one's
  std::vector<allocator::memory> taken_;
};

}  // namespace warpfold::python
