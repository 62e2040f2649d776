// Runs a call whose arrays are in the host's memory.
#pragma once

#include "arrays/arguments.hpp"
#include "cpu/signals.hpp"
#include "cpu/turn.hpp"
#include "errors.hpp"

namespace warpfold::python {

/// How many threads a call may use whose largest array has these items, and is not PyTorch's.
int threads_for(int64_t items);

/// How many threads a call on these arrays may use. Needs the GIL.
int threads_for(const call_arrays& arrays);

/// Calls `run(backend)`, which returns a status, without the GIL. Raises what a signal handler
/// raises meanwhile.
template <class Run>
void dispatch_to_cpu(const call_arrays& arrays, const Run& run) {
  signal_watcher signals;
  cpu_turn turn(threads_for(arrays), signals.if_needed());
  try {
    const without_gil released;
    signals.borrow_gil_from(released);
    require(run(turn.backend()));
  } catch (const interrupted&) {
    throw nanobind::python_error();
  }
}

void bind_cpu(nanobind::module_& module);

}  // namespace warpfold::python
