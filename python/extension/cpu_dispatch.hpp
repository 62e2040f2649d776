// Runs a call whose arrays are in the host's memory.
#pragma once

#include "arguments.hpp"
#include "cpu_turn.hpp"
#include "errors.hpp"
#include "without_gil.hpp"

namespace warpfold::python {

/// Calls `run(backend)`, which returns a status, without the GIL.
template <class Run>
void dispatch_to_cpu(const call_arrays& /*arrays*/, const Run& run) {
  const without_gil released;
  require(run(cpu_turn().backend()));
}

void bind_cpu(nanobind::module_& module);

}  // namespace warpfold::python
