// Hands a call to the backend that its arrays are on.
#pragma once

#include <nanobind/nanobind.h>

#include "arrays/arguments.hpp"
#include "cpu/dispatch.hpp"
#include "gpu/turn.hpp"
#include "xla/recording.hpp"

namespace warpfold::python {

/// While this is set, the thread's calls are planned for an H100, and leave their kernels here.
inline thread_local std::optional<std::vector<rehearsed_launch>> rehearsed;

/// `queue` is a pair of a stream and an allocator, as Adapter.queue gives.
inline gpu_turn turn_on(int device, nanobind::handle queue) {
  const auto pair = nanobind::cast<nanobind::tuple>(queue);
  return {device, pointer_at<CUstream>(nanobind::cast<uintptr_t>(pair[0])), allocator(pair[1])};
}

/// Calls `run(backend)`, which returns a status. Other Python threads run while it works or waits.
template <class Run>
void dispatch(const call_arrays& arrays, nanobind::handle queue, const Run& run) {
  if (arrays.device() == host_device && !rehearsed) return dispatch_to_cpu(arrays, run);
  const auto tables = tables_in_use();
  gpu_turn on = rehearsed ? gpu_turn(*rehearsed) : turn_on(arrays.device(), queue);
  if (tables != nullptr) on.follow(*tables);
  require(run(on));
  on.finish();
}

/// The same for `run(backend, call)`, which holds no reference. On placeholders, `queue` is a
/// recording, and keeps a copy of both.
template <class Call, class Run>
void dispatch(const call_arrays& arrays, nanobind::handle queue, Call& call, const Run& run) {
  if (arrays.device() == placeholder_device) {
    nanobind::cast<recording&>(queue).calls.push_back(
        std::make_shared<recorded_as<Call, Run>>(call, run));
    return;
  }
  dispatch(arrays, queue, [&](auto& on) { return run(on, call); });
}

void bind_tables(nanobind::module_& module);
void bind_workbench(nanobind::module_& module);
void bind_folds(nanobind::module_& module);
void bind_formulas(nanobind::module_& module);
void bind_index(nanobind::module_& module);
void bind_backward(nanobind::module_& module);
void bind_keeping(nanobind::module_& module);
void bind_logprobs(nanobind::module_& module);
void bind_select(nanobind::module_& module);
void bind_shards(nanobind::module_& module);
void bind_short_cuts(nanobind::module_& module);

}  // namespace warpfold::python
