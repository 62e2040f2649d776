// CUDA's error codes as a status.
#pragma once

#include <cuda_runtime_api.h>

#include <warpfold/runtime/status.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

__attribute__((cold, noinline)) inline status cuda_failure(cudaError_t code, const char* doing) {
  cudaGetLastError();  // reported here, so the caller's next check should not find it again
  const char* const text = cudaGetErrorString(code);
  const char* const name = cudaGetErrorName(code);
  switch (code) {
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
      return failure(errc::no_device, "no usable GPU or driver: %s (%s)", text, name);
    default:
      return failure(code == cudaErrorMemoryAllocation ? errc::out_of_memory : errc::device_error,
                     "cannot %s: %s (%s)", doing, text, name);
  }
}

/// `doing` completes "cannot ...".
inline status check_cuda(cudaError_t code, const char* doing) {
  return code == cudaSuccess ? status{} : cuda_failure(code, doing);
}

/// For a failure that is not worth reporting, which the caller's next check should not find either.
/// Returns whether the call succeeded.
inline bool ignore(cudaError_t code) {
  if (code != cudaSuccess) cudaGetLastError();
  return code == cudaSuccess;
}

}  // namespace warpfold::detail
#pragma GCC visibility pop
