// A context with only a few of the GPU's multiprocessors.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "support/cuda_objects.hpp"

namespace wf_test {

/// It is current while it lives.
class green_context : immovable {
 public:
  /// With `splits_clusters`, its multiprocessors need not be able to form clusters of eight.
  explicit green_context(unsigned least_multiprocessors, bool splits_clusters = false) {
    must(cudaFree(nullptr));
    CUdevResource whole{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    const unsigned flags = splits_clusters ? 1 : 0;
    call<decltype(cuDeviceGetDevResource)>("cuDeviceGetDevResource", 0, &whole,
                                           CU_DEV_RESOURCE_TYPE_SM);
    call<decltype(cuDevSmResourceSplitByCount)>("cuDevSmResourceSplitByCount", &part, &parts,
                                                &whole, nullptr, flags, least_multiprocessors);
    call<decltype(cuDevResourceGenerateDesc)>("cuDevResourceGenerateDesc", &description, &part, 1U);
    call<decltype(cuGreenCtxCreate)>("cuGreenCtxCreate", &green_, description, 0,
                                     unsigned{CU_GREEN_CTX_DEFAULT_STREAM});
    call<decltype(cuCtxFromGreenCtx)>("cuCtxFromGreenCtx", &context_, green_);
    call<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2", context_);
    multiprocessors_ = int(part.sm.smCount);
  }
  ~green_context() {
    cudaDeviceSynchronize();
    find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2")(&context_);
    find<decltype(cuGreenCtxDestroy)>("cuGreenCtxDestroy")(green_);
  }

  int multiprocessors() const { return multiprocessors_; }
  bool is_current() const {
    CUcontext current = nullptr;
    call<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &current);
    return current == context_;
  }

 private:
  /// The tests must link on a machine that has no driver.
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
  }

  template <class Function, class... Arguments>
  static void call(const char* name, Arguments... arguments) {
    const CUresult code = find<Function>(name)(arguments...);
    if (code != CUDA_SUCCESS) throw std::runtime_error(name + (": " + std::to_string(code)));
  }

  CUgreenCtx green_ = nullptr;
  CUcontext context_ = nullptr;
  int multiprocessors_ = 0;
};

}  // namespace wf_test
