// Hands a call to the backend that its arrays are on.
#pragma once

#include <nanobind/nanobind.h>

#include "arguments.hpp"
#include "backends.hpp"

namespace warpfold::python {

/// While this is set, the thread's calls are planned for an H100, and leave their kernels here.
inline thread_local std::optional<std::vector<std::string>> rehearsed;

/// Calls `run(backend)`, which returns a status, without the GIL.
template <class Run>
void dispatch(const call_arrays& arrays, uintptr_t stream, const Run& run) {
  const nanobind::gil_scoped_release released;
  if (arrays.device() == host_device && !rehearsed) {
    require(run(cpu_turn().backend()));
  } else {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream as a number
    auto* const handle = reinterpret_cast<cudaStream_t>(stream);
    gpu_turn on = rehearsed ? gpu_turn(*rehearsed) : gpu_turn(arrays.device(), handle);
    require(run(on));
  }
}

void bind_folds(nanobind::module_& module);
void bind_rows(nanobind::module_& module);

}  // namespace warpfold::python
