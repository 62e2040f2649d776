// Hands a call to the backend that its arrays are on.
#pragma once

#include <nanobind/nanobind.h>

#include "arguments.hpp"
#include "cpu_dispatch.hpp"
#include "gpu_turn.hpp"
#include "without_gil.hpp"

namespace warpfold::python {

/// While this is set, the thread's calls are planned for an H100, and leave their kernels here.
inline thread_local std::optional<std::vector<rehearsed_launch>> rehearsed;

/// Calls `run(backend)`, which returns a status, without the GIL.
template <class Run>
void dispatch(const call_arrays& arrays, uintptr_t stream, const Run& run) {
  if (arrays.device() == host_device && !rehearsed) return dispatch_to_cpu(arrays, run);
  const auto tables = tables_in_use();
  const without_gil released;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream as a number
  auto* const handle = reinterpret_cast<cudaStream_t>(stream);
  gpu_turn on = rehearsed ? gpu_turn(*rehearsed) : gpu_turn(arrays.device(), handle);
  if (tables != nullptr) on.follow(*tables);
  require(run(on));
}

void bind_tables(nanobind::module_& module);
void bind_workbench(nanobind::module_& module);
void bind_folds(nanobind::module_& module);
void bind_rows(nanobind::module_& module);
void bind_shards(nanobind::module_& module);

}  // namespace warpfold::python
