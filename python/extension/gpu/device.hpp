// A GPU, and the context in which a stream's work runs on it.
#pragma once

#include <string>
#include <warpfold/runtime/launch_shape.hpp>

#include "gpu/driver.hpp"

namespace warpfold::python {

int count_devices();
std::string name_of_device(int device);
int attribute_of(int device, CUdevice_attribute which);

/// With no tables. It opens no context.
detail::device_traits read_traits(int device);

/// What calls keep of a GPU that they have used.
struct gpu_device {
  int index;
  detail::device_traits traits;  ///< with the shipped table
  CUcontext primary;             ///< the context that the array libraries share

  /// The result lasts as long as the process.
  static const gpu_device& numbered(int index);
};

/// Where a call's work goes.
struct stream_place {
  /// A default stream is that of the thread's context if that is on the device, and otherwise that
  /// of the primary context.
  stream_place(int device_index, CUstream handle);

  const gpu_device& device;
  CUstream stream;
  CUcontext context = nullptr;

  bool is_in_primary_context() const { return context == device.primary; }

  /// A green context shares the primary one's memory. Any other has its own.
  bool reaches_primary_memory() const;
};

/// Makes a context current while it lives, and leaves the thread as it found it.
class context_scope {
 public:
  explicit context_scope(CUcontext context);
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

 private:
  PFN_cuCtxPopCurrent_v4000 pop_ = nullptr;  ///< null if the context was current already
};

/// Which stream this is, or which graph it is capturing.
struct stream_identity {
  explicit stream_identity(const stream_place& place);

  CUgraph graph = nullptr;
  unsigned long long id = 0;  ///< of the capture, or else of the stream. Neither is ever reused.

  bool is_capturing() const { return graph != nullptr; }
};

}  // namespace warpfold::python
