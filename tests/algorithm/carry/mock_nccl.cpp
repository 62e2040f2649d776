#include "algorithm/carry/mock_nccl.hpp"

#include <sched.h>

#include <cstdlib>
#include <cstring>

std::string& wf_test::queued_work() {
  static std::string work;
  return work;
}

namespace {

thread_local int current_device = 0;
thread_local int group_depth = 0;

cudaError_t note(const char* work, cudaStream_t stream) {
  const char* const name = stream == nullptr               ? "null"
                           : stream == cudaStreamPerThread ? "thread's"
                                                           : "side";
  wf_test::queued_work() += std::string(work) + " on " + name + "; ";
  return cudaSuccess;
}

template <class Handle>
cudaError_t make(Handle* made, size_t bytes = 1) {
  *made = static_cast<Handle>(std::malloc(bytes));
  return cudaSuccess;
}

cudaError_t release(void* made) {
  std::free(made);
  return cudaSuccess;
}

ncclResult_t answer(int* to, int value) {
  *to = value;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming,*-named-parameter,*-parameter-name)
extern "C" {

ncclResult_t ncclCommUserRank(ncclComm_t, int* rank) { return answer(rank, 0); }
ncclResult_t ncclCommCount(ncclComm_t, int* count) { return answer(count, 2); }
ncclResult_t ncclCommCuDevice(ncclComm_t, int* device) { return answer(device, ncclComm::device); }
const char* ncclGetErrorString(ncclResult_t) { return "the mock's error"; }
const char* ncclGetLastError(ncclComm_t) { return ""; }
ncclResult_t ncclGroupStart() { return answer(&group_depth, group_depth + 1); }
ncclResult_t ncclGroupEnd() { return answer(&group_depth, group_depth - 1); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (comm->polls_left > 0 && !comm->has_dead_rank) --comm->polls_left;
  *state = comm->polls_left > 0 ? ncclInProgress : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* own, void* all, size_t bytes, ncclDataType_t,
                           ncclComm_t comm, cudaStream_t stream) {
  if (comm->polls_left > 0) return ncclInvalidUsage;
  if (group_depth > 0) comm->is_in_group = true;
  if (comm->is_in_group) return ncclSuccess;
  if (current_device != ncclComm::device) return ncclUnhandledCudaError;
  comm->is_in_gather = true;
  while (comm->is_blocking && comm->has_dead_rank) sched_yield();
  const std::vector<unsigned char>& other = comm->from_rank_1;
  if (!other.empty() && other.size() != bytes) return ncclInvalidUsage;
  std::memcpy(static_cast<char*>(all) + bytes, other.empty() ? own : other.data(), bytes);
  note("gather", stream);
  comm->polls_left = comm->is_blocking ? 0 : 3;
  const ncclResult_t code = comm->is_blocking ? ncclSuccess : ncclInProgress;
  comm->is_in_gather = false;
  return code;
}

cudaError_t __wrap_cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}
cudaError_t __wrap_cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}
cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                                   cudaStream_t) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
cudaError_t __wrap_cudaMalloc(void** at, size_t bytes) { return make(at, bytes); }
cudaError_t __wrap_cudaMallocHost(void** at, size_t bytes) { return make(at, bytes); }
cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t* made, unsigned) { return make(made); }
cudaError_t __wrap_cudaEventCreateWithFlags(cudaEvent_t* made, unsigned) { return make(made); }
cudaError_t __wrap_cudaFree(void* at) { return release(at); }
cudaError_t __wrap_cudaFreeHost(void* at) { return release(at); }
cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) { return release(stream); }
cudaError_t __wrap_cudaEventDestroy(cudaEvent_t event) { return release(event); }
cudaError_t __wrap_cudaEventRecord(cudaEvent_t, cudaStream_t on) { return note("mark", on); }
cudaError_t __wrap_cudaStreamWaitEvent(cudaStream_t on, cudaEvent_t, unsigned) {
  return note("wait", on);
}
cudaError_t __wrap_cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
cudaError_t __wrap_cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) {
  return cudaSuccess;
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier,*-identifier-naming,*-named-parameter,*-parameter-name)
