#include "gpu/device.hpp"

#include <map>
#include <warpfold/runtime/tables/built_in_tables.hpp>

#include "without_gil.hpp"

namespace warpfold::python {
namespace {

bool is_default(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  require(cuda().cuCtxGetCurrent(&context), "find the current context");
  return context;
}

CUcontext context_of(CUstream stream) {
  CUcontext context = nullptr;
  CUresult code = cuda().cuStreamGetCtx(stream, &context);
  if (code == CUDA_ERROR_NOT_SUPPORTED && cuda().cuStreamGetGreenCtx != nullptr) {
    CUgreenCtx green = nullptr;  // whose streams a driver for CUDA 12 keeps apart
    code = cuda().cuStreamGetGreenCtx(stream, &green);
    if (code == CUDA_SUCCESS) code = cuda().cuCtxFromGreenCtx(&context, green);
  }
  require(code, "query the stream");
  return context;
}

}  // namespace

int count_devices() {
  int count = 0;
  require(cuda().cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

std::string name_of_device(int device) {
  char name[256] = {};
  require(cuda().cuDeviceGetName(name, sizeof name - 1, device), "query the device");
  return name;
}

int attribute_of(int device, CUdevice_attribute which) {
  int value = 0;
  require(cuda().cuDeviceGetAttribute(&value, which, device), "query the device");
  return value;
}

detail::device_traits read_traits(int device) {
  return {10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          size_t(attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
          attribute_of(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)};
}

const gpu_device& gpu_device::numbered(int index) {
  return *find_with_gil(index, [index] {
    // Never destroyed, since a daemon thread may be calling while the program ends.
    static auto& known = *new std::map<int, gpu_device>;
    if (const auto found = known.find(index); found != known.end()) return &found->second;
    gpu_device added{index, read_traits(index), nullptr};
    detail::choose_tables(added.traits, {}, detail::shipped_tables);
    require(cuda().cuDevicePrimaryCtxRetain(&added.primary, index), "use the GPU");
    return &known.emplace(index, added).first->second;
  });
}

stream_place::stream_place(int device_index, CUstream handle)
    : device(gpu_device::numbered(device_index)), stream(handle) {
  if (!is_default(stream)) {
    context = context_of(stream);
    return;
  }
  context = current_context();
  if (is_in_primary_context()) return;
  CUdevice current = -1;
  if (context != nullptr) require(cuda().cuCtxGetDevice(&current), "find the current device");
  if (current != device.index) context = device.primary;
}

bool stream_place::reaches_primary_memory() const {
  if (is_in_primary_context()) return true;
  const context_scope scope(context);
  CUgreenCtx green = nullptr;
  const auto green_context_of = cuda().cuStreamGetGreenCtx;
  return green_context_of != nullptr && green_context_of(stream, &green) == CUDA_SUCCESS &&
         green != nullptr;
}

context_scope::context_scope(CUcontext context) {
  if (context == current_context()) return;
  require(cuda().cuCtxPushCurrent(context), "use the GPU");
  pop_ = cuda().cuCtxPopCurrent;
}

context_scope::~context_scope() {
  CUcontext popped = nullptr;
  if (pop_ != nullptr) pop_(&popped);
}

stream_identity::stream_identity(const stream_place& place) {
  const context_scope scope(place.context);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture_id = 0;
  if (place.stream != nullptr) {  // which is never captured
    require(cuda().cuStreamGetCaptureInfo(place.stream, &capture, &capture_id, &graph, nullptr,
                                          nullptr),
            "query the stream");
  }
  if (capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    raise(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "add to the graph");
  }
  id = capture_id;
  if (capture == CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
  graph = nullptr;
  require(cuda().cuStreamGetId(place.stream, &id), "query the stream");
}

}  // namespace warpfold::python
