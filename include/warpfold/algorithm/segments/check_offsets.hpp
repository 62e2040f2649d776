// Finds the first offset that is out of place, and brings it to the host.
#pragma once

#include <warpfold/algorithm/segments/checks.hpp>
#include <warpfold/runtime/owned_memory.hpp>
#include <warpfold/tile/offset_check.hpp>
#if defined(__CUDACC__)
#include <warpfold/runtime/gpu/owned_memory.hpp>
#endif

namespace warpfold::detail {

constexpr int64_t no_fault = highest_integer<int64_t>();

/// An input whose minimum is the index of the first offset out of place, or no_fault.
struct offset_faults {
  using value_type = int64_t;

  offset_list offsets;

  WF_INLINE int64_t operator[](int64_t index) const {
    return fault_of_offset(offsets, index, false) != fault_kind::none ? index : no_fault;
  }
};

template <class Backend>
status check_can_wait(const Backend& /*on*/) {
  return {};
}

#if defined(__CUDACC__)
WF_LOCAL inline status check_can_wait(const gpu_backend& on) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  WF_DETAIL_TRY(check_cuda(cudaStreamIsCapturing(on.stream(), &capture), "query the stream"));
  if (capture == cudaStreamCaptureStatusNone) return {};
  return invalid_argument("wf::check_offsets waits for its stream, so no graph can capture it");
}
#endif

/// The offsets before `index` are in order.
template <class Backend, class Offset>
status describe_fault(Backend& on, const Offset* offsets, int64_t index, int64_t length) {
  Offset pair[2] = {0, 0};
  const int read = index == 0 ? 1 : 2;
  WF_DETAIL_TRY(memory_of<Backend>::download(on, pair + 2 - read, offsets + index + 1 - read,
                                             read * sizeof(Offset)));
  const std::string fault = "offset " + std::to_string(index) + " is " + std::to_string(pair[1]);
  if (pair[1] >= pair[0]) {
    return invalid_argument(fault + ", which is past the length " + std::to_string(length));
  }
  return invalid_argument(index == 0 ? fault + ", which is negative"
                                     : fault + ", which is less than the " +
                                           std::to_string(pair[0]) + " before it");
}

}  // namespace warpfold::detail
