#include "gpu_turn.hpp"

#include <map>

namespace warpfold::python {
namespace {

using detail::check_cuda;
using gpu_driver = detail::driver<gpu>;

template <class Backend>
struct guarded {
  Backend backend;
  std::mutex mutex;
};

/// The stream's own scratch, or null if a call must bring its own. Nothing says when a stream is
/// destroyed, so only so many streams get any, and they are told apart by more than their address.
guarded<gpu>* shared_gpu(int device, cudaStream_t stream) {
  constexpr size_t max_streams = 256;
  static auto& known = *new std::map<std::pair<int, unsigned long long>, guarded<gpu>>;
  static std::mutex mutex;

  unsigned long long id = ~0ULL;
  if (stream != nullptr) {  // the default stream is never captured or destroyed
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    require(check_cuda(cudaStreamIsCapturing(stream, &capture), "query the stream"));
    if (capture != cudaStreamCaptureStatusNone) return nullptr;  // the graph will own the scratch
    require(check_cuda(cudaStreamGetId(stream, &id), "query the stream"));
  }

  const std::lock_guard lock(mutex);
  if (const auto found = known.find({device, id}); found != known.end()) return &found->second;
  if (known.size() == max_streams) return nullptr;
  guarded<gpu>& added = known[{device, id}];
  added.backend = gpu{stream};
  return &added;
}

}  // namespace

device_turn::device_turn(int device) : device_(device) {
  // A thread has no context until it sets a device, even the one that counts as current.
  thread_local bool has_context = false;
  require(check_cuda(cudaGetDevice(&before_), "find the current device"));
  if (device != before_ || !has_context) require(check_cuda(cudaSetDevice(device), "use the GPU"));
  has_context = true;
}

device_turn::~device_turn() {
  if (device_ != before_) cudaSetDevice(before_);
}

gpu_turn::gpu_turn(int device, cudaStream_t stream) : device_(device) {
  if (guarded<gpu>* const shared = shared_gpu(device, stream)) {
    lock_ = std::unique_lock(shared->mutex);
    backend_ = &shared->backend;
  } else {
    backend_ = &temporary_.emplace(stream);
  }
  require(gpu_driver::open(*backend_));
  traits_ = gpu_driver::traits(*backend_);
}

status gpu_turn::launch_bytes(const launch_shape& shape, const kernel_name& name, void* functor,
                              size_t bytes) {
  if (rehearsed_ != nullptr) {
    rehearsed_->push_back({source_of(name, bytes), shape});
    return {};
  }
  const void* const kernel = find_kernel(name, bytes, traits_.architecture);
  return gpu_driver::launch_handle(*backend_, shape, kernel, &functor);
}

}  // namespace warpfold::python
