// A GPU's memory that outlives a call.
#pragma once

#include <warpfold/runtime/gpu/gpu.hpp>
#include <warpfold/runtime/owned_memory.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// cudaFree waits for the device, so the memory may outlive every stream that has used it.
inline status allocate_on_device(size_t bytes, erased_owner& memory) {
  const relaxed_capture relaxed;
  void* at = nullptr;
  WF_DETAIL_TRY(check_cuda(cudaMalloc(&at, bytes), "allocate device memory"));
  memory = {at, release_quietly<cudaFree, void*>};
  return {};
}

inline status allocate_pinned(size_t bytes, erased_owner& memory) {
  const relaxed_capture relaxed;
  void* at = nullptr;
  WF_DETAIL_TRY(check_cuda(cudaMallocHost(&at, bytes), "allocate pinned memory"));
  memory = {at, release_quietly<cudaFreeHost, void*>};
  return {};
}

/// A point in a stream's work. Until it is marked, it has passed.
class milestone {
 public:
  status open() {
    if (get() != nullptr) return {};
    cudaEvent_t made = nullptr;
    WF_DETAIL_TRY(
        check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "create an event"));
    event_ = {made, release_quietly<cudaEventDestroy, cudaEvent_t>};
    return {};
  }
  status mark(cudaStream_t stream) const {
    return check_cuda(cudaEventRecord(get(), stream), "record an event");
  }
  status hold_back(cudaStream_t stream) const {
    return check_cuda(cudaStreamWaitEvent(stream, get()), "make a stream wait");
  }
  status await() const { return check_cuda(cudaEventSynchronize(get()), "finish a chunk"); }

 private:
  cudaEvent_t get() const { return static_cast<cudaEvent_t>(event_.get()); }

  erased_owner event_;
};

template <>
struct memory_of<gpu_backend> {
  static constexpr bool is_hosts = false;

  static status locate(gpu_backend& on, int& device) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    WF_DETAIL_TRY(check_cuda(cudaStreamIsCapturing(on.stream(), &capture), "query the stream"));
    if (capture != cudaStreamCaptureStatusNone) {
      return failure(errc::invalid_argument,
                     "a call with a carry, staging or shards cannot be captured in a graph, since "
                     "a replay would not repeat the host's part of it");
    }
    return check_cuda(cudaGetDevice(&device), "find the current device");
  }

  static status allocate(gpu_backend& on, size_t bytes, erased_owner& memory) {
    WF_DETAIL_TRY(allocate_on_device(bytes, memory));
    return check_cuda(cudaMemsetAsync(memory.get(), 0, bytes, on.stream()), "zero device memory");
  }

  /// CUDA has read pageable memory by the time that it returns.
  static status upload(gpu_backend& on, void* to, const void* pageable, size_t bytes) {
    return check_cuda(cudaMemcpyAsync(to, pageable, bytes, cudaMemcpyHostToDevice, on.stream()),
                      "copy to the device");
  }

  static status download(gpu_backend& on, void* to, const void* from, size_t bytes) {
    WF_DETAIL_TRY(check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, on.stream()),
                             "copy from the device"));
    return check_cuda(cudaStreamSynchronize(on.stream()), "finish the stream's work");
  }
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
