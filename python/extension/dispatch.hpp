// Hands a call to the backend that its arrays are on.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "arguments.hpp"
#include "cpu_turn.hpp"
#include "gpu_turn.hpp"

namespace warpfold::python {

/// While this is set, the thread's calls are planned for an H100, and leave their kernels here.
inline thread_local std::optional<std::vector<rehearsed_launch>> rehearsed;

/// Releases the GIL while it lives.
class without_gil {
 public:
  without_gil() = default;
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;

  ~without_gil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // Python is exiting, and ends a daemon thread by unwinding it, which would abort from here.
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Calls `run(backend)`, which returns a status, without the GIL.
template <class Run>
void dispatch(const call_arrays& arrays, uintptr_t stream, const Run& run) {
  const bool is_on_cpu = arrays.device() == host_device && !rehearsed;
  const auto tables = is_on_cpu ? nullptr : tables_in_use();
  const without_gil released;
  if (is_on_cpu) {
    require(run(cpu_turn().backend()));
  } else {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream as a number
    auto* const handle = reinterpret_cast<cudaStream_t>(stream);
    gpu_turn on = rehearsed ? gpu_turn(*rehearsed) : gpu_turn(arrays.device(), handle);
    if (tables != nullptr) on.follow(*tables);
    require(run(on));
  }
}

void bind_tables(nanobind::module_& module);
void bind_workbench(nanobind::module_& module);
void bind_folds(nanobind::module_& module);
void bind_rows(nanobind::module_& module);
void bind_shards(nanobind::module_& module);

}  // namespace warpfold::python
