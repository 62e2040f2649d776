// Keeps a stream's later work from starting, for as long as it lives.
#pragma once

#include <future>

#include "support/cuda_objects.hpp"

namespace wf_test {

class blocked_stream : immovable {
 public:
  explicit blocked_stream(const cuda_stream& stream) : stream_(stream) {
    const cudaHostFn_t wait = [](void* released) {
      // Gives up at last, so that a call which wrongly waits fails its test and does not hang it.
      static_cast<std::future<void>*>(released)->wait_for(std::chrono::seconds(10));
    };
    must(cudaLaunchHostFunc(stream.get(), wait, &released_));
  }
  ~blocked_stream() {
    release_.set_value();
    cudaStreamSynchronize(stream_.get());
  }

 private:
  const cuda_stream& stream_;
  std::promise<void> release_;
  std::future<void> released_ = release_.get_future();
};

}  // namespace wf_test
