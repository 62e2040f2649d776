// Keeps a host thread from ending while its own default stream still has our work.
//
// CUDA's driver destroys that stream with the thread. Version 580 hangs for ever there if the
// stream has allocated with cudaMallocAsync and has not been waited for since.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <warpfold/runtime/gpu/context.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

inline bool is_threads_own(cudaStream_t stream) {
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
  if (stream == nullptr) return true;
#endif
  return stream == cudaStreamPerThread;
}

/// The wait comes before the driver's own clean-up, as every thread_local's destructor does.
inline void finish_own_stream_at_exit() {
  struct finisher {
    ~finisher() {
      // The main thread ends with the process. With no context, the runtime would make one.
      if (syscall(SYS_gettid) == getpid() || current_context() == nullptr) return;
      const relaxed_capture relaxed;
      ignore(cudaStreamSynchronize(cudaStreamPerThread));
    }
  };
  static thread_local const finisher at_exit;
}

}  // namespace warpfold::detail
#pragma GCC visibility pop
