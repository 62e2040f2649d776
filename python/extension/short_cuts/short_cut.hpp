// What the extension needs to repeat one call on PyTorch's tensors by itself.
#pragma once

#include "arrays/dtypes.hpp"
#include "short_cuts/call_key.hpp"
#include "short_cuts/launch_pattern.hpp"

namespace warpfold::python {

/// Functions of PyTorch's, and the allocator of its adapter.
struct tensor_library {
  nanobind::object current_gpu, current_stream, in_inference_mode, allocator;
};

/// _core.pyi describes the fields. It needs the GIL.
struct short_cut {
  recording recorded;
  std::vector<nanobind::object> allocations;
  int largest;
  dtype largest_type;
  nanobind::object gpu;
  int written;
  std::vector<size_t> spans;
  nanobind::object finish;

  // The first call that could use a pattern looks for one.
  mutable bool has_sought_pattern = false;
  mutable std::shared_ptr<const launch_pattern> pattern = nullptr;

  /// What the call returns, or null if it must go the long way this time.
  nanobind::object follow(const call_key& key, const tensor_library& library) const;
};

}  // namespace warpfold::python
