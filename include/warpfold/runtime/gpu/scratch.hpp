// A wf::gpu's own scratch: allocated and released in stream order, and zeroed once.
#pragma once

#include <utility>
#include <warpfold/runtime/gpu/graph_scratch.hpp>
#include <warpfold/runtime/gpu/resource.hpp>
#include <warpfold/runtime/gpu/thread_stream.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

class stream_scratch {
 public:
  stream_scratch(cudaStream_t stream, cudaMemPool_t pool, scratch_resource resource)
      : stream_(stream), callers_pool_(pool), resource_(std::move(resource)) {}
  stream_scratch(stream_scratch&& other) noexcept { swap(other); }
  stream_scratch& operator=(stream_scratch&& other) noexcept {
    stream_scratch(std::move(other)).swap(*this);
    return *this;
  }
  ~stream_scratch() { clear(); }

  cudaStream_t stream() const { return stream_; }
  cudaMemPool_t callers_pool() const { return callers_pool_; }

  size_t bytes() const {
    size_t all = 0;
    for (const block& each : owned_.blocks) all += each.bytes;
    return all;
  }

  /// The stream is not capturing.
  status get(int device, scratch_use use, size_t bytes, void*& at) {
    if (is_threads_own(stream_)) finish_own_stream_at_exit();
    if (this->bytes() != 0 && !is_on_same_stream()) WF_DETAIL_TRY(follow_stream());
    if (bytes > owned_.blocks[use].bytes) {
      WF_DETAIL_TRY(grow(device, use, with_room_to_grow(bytes)));
    }
    at = owned_.blocks[use].at;
    return {};
  }

  /// Gives everything back, after the work that uses it.
  void clear() {
    if (bytes() == 0) return;
    const context_scope where_allocated(owned_.context);
    const relaxed_capture relaxed;
    if (!may_be_capturing(stream_) && is_on_same_stream()) {
      release_all(stream_);
    } else {
      release_after_waiting();
    }
  }

 private:
  struct block {
    void* at = nullptr;
    size_t bytes = 0;
  };
  struct owned_blocks {
    block blocks[scratch_uses];
    scratch_pool from;
    CUcontext context = nullptr;
    unsigned long long stream_id = 0;
  };

  void swap(stream_scratch& other) noexcept {
    std::swap(stream_, other.stream_);
    std::swap(callers_pool_, other.callers_pool_);
    std::swap(resource_, other.resource_);
    std::swap(owned_, other.owned_);
  }

  bool is_default_stream() const {
    return stream_ == nullptr || stream_ == cudaStreamLegacy || stream_ == cudaStreamPerThread;
  }

  /// A default stream's handle names another stream in each context, and may on each host thread.
  bool is_on_same_stream() const {
    unsigned long long id = 0;
    return !is_default_stream() ||
           (ignore(cudaStreamGetId(stream_, &id)) && id == owned_.stream_id);
  }

  /// The old block goes only once the new one is there, so a failure changes nothing.
  __attribute__((cold)) status grow(int device, scratch_use use, size_t bytes) {
    const relaxed_capture relaxed;
    WF_DETAIL_TRY(check_cuda(cudaStreamGetId(stream_, &owned_.stream_id), "query the stream"));
    owned_.context = current_context();
    graph_scratch::release_ended(device, stream_);
    block larger{nullptr, bytes};
    if (resource_.exists()) {
      WF_DETAIL_TRY(resource_.allocate(bytes, stream_, larger.at));
    } else {
      owned_.from = {callers_pool_};
      WF_DETAIL_TRY(owned_.from.open(device));
      WF_DETAIL_TRY(owned_.from.allocate(bytes, stream_, larger.at));
    }
    const cudaError_t code = cudaMemsetAsync(larger.at, 0, bytes, stream_);
    if (code == cudaSuccess) std::swap(larger, owned_.blocks[use]);
    release(larger, stream_);
    return check_cuda(code, "zero the scratch");
  }

  void release(block& given, cudaStream_t stream) const {
    if (given.at == nullptr) return;
    if (resource_.exists()) {
      resource_.deallocate(given.at, given.bytes, stream);
    } else {
      owned_.from.deallocate(given.at, stream);
    }
    given = {};
  }

  void release_all(cudaStream_t stream) {
    for (block& each : owned_.blocks) release(each, stream);
  }

  /// For a default stream that is now another thread's, or another context's.
  __attribute__((cold)) status follow_stream() {
    const relaxed_capture relaxed;
    if (owned_.context != current_context() || !wait_for_device()) clear();
    return check_cuda(cudaStreamGetId(stream_, &owned_.stream_id), "query the stream");
  }

  __attribute__((cold)) void release_after_waiting() {
    uncaptured_stream aside;
    if (wait_for_device() && aside.open().ok()) {
      release_all(aside.get());
      aside.finish();
    }
    owned_ = {};
  }

  /// Nothing can be queued behind the work from before a capture, nor behind that on the default
  /// stream of another thread, which may have ended. A free waits for the device, and unlike a
  /// synchronisation it spoils no capture. The device's own memory may all be taken.
  static bool wait_for_device() {
    void* decoy = nullptr;
    if (ignore(cudaMalloc(&decoy, 1))) return ignore(cudaFree(decoy));
    return ignore(cudaMallocHost(&decoy, 1)) && ignore(cudaFreeHost(decoy));
  }

  cudaStream_t stream_ = nullptr;
  cudaMemPool_t callers_pool_ = nullptr;
  scratch_resource resource_;
  owned_blocks owned_;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
