#include "gpu/faults.hpp"

#include <map>
#include <warpfold/runtime/fault_report.hpp>

#include "errors.hpp"
#include "without_gil.hpp"

namespace warpfold::python {
namespace {

using detail::fault_log;
using detail::fault_reader;

/// The page is the program's and not CUDA's, so it can still be read after a trap.
struct alignas(4096) log_page {
  fault_log log;
};
log_page page;

fault_log* map_log(const gpu_device& device) {
  const without_gil released;
  const context_scope scope(device.primary);
  const relaxed_capture relaxed;
  const CUresult code = cuda().cuMemHostRegister(
      &page, sizeof page, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  if (code != CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
    require(code, "pin a page for the GPU's faults");
  }
  CUdeviceptr on_device = 0;
  require(cuda().cuMemHostGetDevicePointer(&on_device, &page, 0),
          "map the page for the GPU's faults");
  return pointer_at<fault_log*>(on_device);
}

}  // namespace

fault_log* fault_log_on(const gpu_device& device) {
  return find_with_gil(device.index, [&] {
    static auto& mapped = *new std::map<int, fault_log*>;
    fault_log*& log = mapped[device.index];
    if (log == nullptr) log = map_log(device);
    return log;
  });
}

uint64_t fault_key_of(const stream_identity& identity) {
  return identity.is_capturing() ? fault_log::any_stream : fault_log::key_of(identity.id);
}

void report_faults(const stream_place& place, const char* when) {
  const fault_reader reader(page.log);
  if (reader.is_empty() || defers_faults) return;
  const with_gil held;  // so that one thread takes each fault
  // First, since a trap spoils the context, and then the stream can no longer be asked for its id.
  require(reader.take(fault_log::any_stream, when));
  const uint64_t key = fault_key_of(stream_identity(place));
  if (!reader.has_entry_for(key)) return;
  {
    const without_gil released;
    const context_scope scope(place.context);
    const relaxed_capture relaxed;
    cuda().cuStreamSynchronize(place.stream);  // the kernel may yet find an earlier fault
  }
  require(reader.take(key, when));
}

void print_unreported_faults() { fault_reader(page.log).print_unreported(); }

}  // namespace warpfold::python
