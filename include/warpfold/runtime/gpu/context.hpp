// What only CUDA's driver knows of contexts. The runtime looks its functions up, so a program need
// not link the driver.
#pragma once

#include <cuda.h>

#include <warpfold/runtime/gpu/cuda_status.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// Each is null where the driver lacks it.
struct context_functions {
  decltype(&cuCtxGetCurrent) get_current;
  decltype(&cuCtxPushCurrent) push;
  decltype(&cuCtxPopCurrent) pop;
  decltype(&cuStreamGetGreenCtx) green_context_of;
  decltype(&cuGreenCtxGetDevResource) get_resource;

  static const context_functions& get() {
    static const context_functions found = [] {
      context_functions all{};
      look_up("cuCtxGetCurrent", 12000, all.get_current);
      look_up("cuCtxPushCurrent", 12000, all.push);
      look_up("cuCtxPopCurrent", 12000, all.pop);
      look_up("cuStreamGetGreenCtx", 12040, all.green_context_of);
      look_up("cuGreenCtxGetDevResource", 12040, all.get_resource);
      return all;
    }();
    return found;
  }

 private:
  template <class Function>
  static void look_up(const char* name, [[maybe_unused]] unsigned version, Function*& function) {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    ignore(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault));
#else
    ignore(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
    function = reinterpret_cast<Function*>(address);
  }
};

/// Null if the thread has none.
inline CUcontext current_context() {
  CUcontext context = nullptr;
  if (auto* const get = context_functions::get().get_current) get(&context);
  return context;
}

/// Makes a context current while it lives. cudaSetDevice could not restore a green context.
class context_scope {
 public:
  explicit context_scope(CUcontext context)
      : is_pushed_(context != nullptr && context != current_context() &&
                   context_functions::get().push(context) == CUDA_SUCCESS) {}
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() {
    CUcontext popped = nullptr;
    if (is_pushed_) context_functions::get().pop(&popped);
  }

 private:
  bool is_pushed_;
};

/// How many of the device's `all` multiprocessors run a stream's work. A green context has fewer.
inline int multiprocessors_of(cudaStream_t stream, int all) {
  const context_functions& driver = context_functions::get();
  CUgreenCtx green = nullptr;
  CUdevResource share{};
  const bool is_known = driver.get_resource != nullptr &&
                        driver.green_context_of(stream, &green) == CUDA_SUCCESS &&
                        green != nullptr &&
                        driver.get_resource(green, &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS;
  return is_known ? int(share.sm.smCount) : all;
}

/// Lets this thread allocate, and use other streams, while any thread captures a graph.
class relaxed_capture {
 public:
  relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
