// Scratch that belongs to a captured graph, so that its replays race with no other call.
//
// It comes from a pool, never from the caller's resource: a graph can outlive the resource, and
// CUDA tells of a graph's end at a moment when nothing may be freed.
#pragma once

#include <warpfold/runtime/gpu/capture.hpp>
#include <warpfold/runtime/gpu/pool.hpp>
#include <warpfold/tile/replay_guard.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// Each use has memory of its own, since a kernel relies on what the last of its kind left there.
enum scratch_use { for_board, for_grid, for_workspace, for_buckets, scratch_uses };

/// The spare quarter keeps a slowly growing length from allocating at every call.
constexpr size_t with_room_to_grow(size_t bytes) { return bytes + bytes / 4; }

/// Serves the calls that follow each other on one path through a graph.
class graph_scratch {
 public:
  /// The one that a call on this stream can share with earlier calls, or else a new one.
  __attribute__((cold)) static status find(const stream_capture& capture, cudaStream_t stream,
                                           int device, scratch_pool from, graph_scratch*& found) {
    // A graph that is being captured cannot end, so its entries stay when the lock is gone.
    found = newest([&](const graph_scratch& it) {
      return it.capture_id_ == capture.id && it.stream_ == stream && it.from_.pool == from.pool;
    });
    if (found != nullptr && capture.comes_after(found->last_user_)) return {};

    found = new graph_scratch(capture.id, stream, device, from);
    const cudaHostFn_t end = [](void* owned) {
      const scoped_lock lock(all().mutex);
      static_cast<graph_scratch*>(owned)->has_graph_ = false;
    };
    cudaUserObject_t owner = nullptr;
    cudaError_t code = cudaUserObjectCreate(&owner, found, end, 1, cudaUserObjectNoDestructorSync);
    if (code == cudaSuccess) {
      code = cudaGraphRetainUserObject(capture.graph, owner, 1, 0);
      cudaUserObjectRelease(owner, 1);
    } else {
      end(found);
    }
    return check_cuda(code, "tie the scratch to the graph");
  }

  /// Frees what the device's ended graphs had, on a stream that is not capturing.
  __attribute__((cold)) static void release_ended(int device, cudaStream_t stream) {
    while (graph_scratch* const ended = unlink_ended(device)) {
      while (const block* const first = ended->blocks_) {
        ended->from_.deallocate(first->at, stream);
        ended->blocks_ = first->next;
        delete first;
      }
      delete ended;
    }
  }

  status get(scratch_use use, size_t bytes, void*& at) {
    if (bytes > largest_[use].bytes) {
      WF_DETAIL_TRY(add_block(with_room_to_grow(bytes), largest_[use].at));
      largest_[use].bytes = with_room_to_grow(bytes);
    }
    at = largest_[use].at;
    return {};
  }

  /// Makes the guard for the first kernel of the next call.
  status start_call(fault_log* log, replay_guard& guard) {
    if (state_ == nullptr) WF_DETAIL_TRY(add_block(sizeof(replay_state), state_));
    guard = {static_cast<replay_state*>(state_), log, ++calls_, true};
    return {};
  }

  /// After each launch that uses the scratch.
  status note_user() {
    stream_capture capture;
    WF_DETAIL_TRY(capture.read(stream_));
    last_user_ = capture.last;
    return {};
  }

 private:
  struct block {
    void* at;
    const block* next;
  };
  struct memory {
    void* at;
    size_t bytes;
  };

  /// It has no destructor, because CUDA may end a graph while the program is ending. The lock is
  /// never held during a CUDA call, which a graph's destructor must not wait for.
  struct registry {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    graph_scratch* newest = nullptr;
  };
  static registry& all() {
    static registry only;
    return only;
  }

  graph_scratch(unsigned long long capture_id, cudaStream_t stream, int device, scratch_pool from)
      : capture_id_(capture_id), stream_(stream), device_(device), from_(from) {
    const scoped_lock lock(all().mutex);
    older_ = stl::exchange(all().newest, this);
  }

  template <class Fits>
  static graph_scratch* newest(const Fits& fits) {
    const scoped_lock lock(all().mutex);
    graph_scratch* it = all().newest;
    while (it != nullptr && !(it->has_graph_ && fits(*it))) it = it->older_;
    return it;
  }

  static graph_scratch* unlink_ended(int device) {
    const scoped_lock lock(all().mutex);
    for (graph_scratch** link = &all().newest; *link != nullptr; link = &(*link)->older_) {
      if (!(*link)->has_graph_ && (*link)->device_ == device) {
        return stl::exchange(*link, (*link)->older_);
      }
    }
    return nullptr;
  }

  /// It is zeroed now, so that the graph gains only kernels. Earlier blocks stay for earlier nodes.
  __attribute__((cold)) status add_block(size_t bytes, void*& at) {
    uncaptured_stream aside;
    WF_DETAIL_TRY(aside.open());
    release_ended(device_, aside.get());
    void* added = nullptr;
    WF_DETAIL_TRY(from_.allocate(bytes, aside.get(), added));
    blocks_ = new block{added, blocks_};
    WF_DETAIL_TRY(check_cuda(cudaMemsetAsync(added, 0, bytes, aside.get()), "zero the scratch"));
    WF_DETAIL_TRY(aside.finish());
    at = added;
    return {};
  }

  unsigned long long capture_id_;
  cudaStream_t stream_;
  int device_;
  scratch_pool from_;
  graph_scratch* older_ = nullptr;
  bool has_graph_ = true;

  const block* blocks_ = nullptr;
  memory largest_[scratch_uses] = {};
  void* state_ = nullptr;
  uint32_t calls_ = 0;
  cudaGraphNode_t last_user_ = nullptr;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
