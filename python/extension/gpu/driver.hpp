// CUDA's driver, loaded at its first use. The extension has no CUDA runtime, which would tie it to
// one major version of the driver and choose the thread's context.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdint>

namespace warpfold::python {

// Each function, and the version of CUDA that gave it the signature used here.
#define WF_DRIVER_FUNCTIONS(X)                \
  X(cuInit, 2000)                             \
  X(cuDriverGetVersion, 2020)                 \
  X(cuGetErrorName, 6000)                     \
  X(cuGetErrorString, 6000)                   \
  X(cuDeviceGetCount, 2000)                   \
  X(cuDeviceGetName, 2000)                    \
  X(cuDeviceGetAttribute, 2000)               \
  X(cuDevicePrimaryCtxRetain, 7000)           \
  X(cuCtxGetCurrent, 4000)                    \
  X(cuCtxGetDevice, 2000)                     \
  X(cuCtxPushCurrent, 4000)                   \
  X(cuCtxPopCurrent, 4000)                    \
  X(cuCtxFromGreenCtx, 12040)                 \
  X(cuStreamCreate, 2000)                     \
  X(cuStreamDestroy, 4000)                    \
  X(cuStreamGetCtx, 9020)                     \
  X(cuStreamGetGreenCtx, 12040)               \
  X(cuStreamGetId, 12000)                     \
  X(cuStreamGetCaptureInfo, 11030)            \
  X(cuStreamSynchronize, 2000)                \
  X(cuThreadExchangeStreamCaptureMode, 10010) \
  X(cuEventCreate, 2000)                      \
  X(cuEventDestroy, 4000)                     \
  X(cuEventRecord, 2000)                      \
  X(cuEventQuery, 2000)                       \
  X(cuEventElapsedTime, 2000)                 \
  X(cuMemAlloc, 3020)                         \
  X(cuMemFree, 3020)                          \
  X(cuMemGetInfo, 3020)                       \
  X(cuMemcpyAsync, 4000)                      \
  X(cuMemsetD8Async, 3020)                    \
  X(cuMemHostRegister, 6050)                  \
  X(cuMemHostGetDevicePointer, 3020)          \
  X(cuUserObjectCreate, 11030)                \
  X(cuUserObjectRelease, 11030)               \
  X(cuGraphRetainUserObject, 11030)           \
  X(cuLibraryLoadData, 12000)                 \
  X(cuLibraryGetKernel, 12000)                \
  X(cuKernelGetFunction, 12000)               \
  X(cuKernelGetAttribute, 12000)              \
  X(cuKernelSetAttribute, 12000)              \
  X(cuOccupancyMaxActiveClusters, 11070)      \
  X(cuLaunchKernelEx, 11060)

/// A function is null if it is newer than the driver.
struct driver_functions {
#define WF_DECLARE_FUNCTION(name, version) PFN_##name##_v##version name;
  WF_DRIVER_FUNCTIONS(WF_DECLARE_FUNCTION)
#undef WF_DECLARE_FUNCTION
};

/// Starts the driver, and throws if there is none for CUDA 12.0 or later.
const driver_functions& cuda();

/// 12040 is 12.4, and 0 is no driver. It does not start the driver, so the process may still fork.
int driver_version();

[[noreturn]] void raise(CUresult code, const char* doing);

/// `doing` completes "cannot ...".
inline void require(CUresult code, const char* doing) {
  if (code != CUDA_SUCCESS) raise(code, doing);
}

/// Python and the driver have pointers as numbers.
template <class Pointer = void*>
Pointer pointer_at(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Lets this thread allocate, and use other streams, while any thread captures a graph.
class relaxed_capture {
 public:
  relaxed_capture() { exchange_(&mode_); }
  ~relaxed_capture() { exchange_(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

 private:
  PFN_cuThreadExchangeStreamCaptureMode_v10010 exchange_ = cuda().cuThreadExchangeStreamCaptureMode;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace warpfold::python
