// The pipelined scan of one dense sequence. It is apart, so that no other kernel waits for its
// headers.
#pragma once

#include <kernels/flat.hpp>
#include <warpfold/algorithm/flat/pipelined_kernel.hpp>

namespace warpfold::python {

template <class Call, size_t ItemBytes, size_t ValueBytes,
          class Kernel = pipelined_scan_kernel<typename Call::job>>
struct pipelined_array : standing_for<Kernel, tile_schedule, ValueBytes> {
  static_assert(Kernel::layout::item_bytes == ItemBytes && can_pipeline<typename Call::job>);

  WF_INLINE void operator()() const { Kernel{this->schedule, Call::job_of(*this)}(); }
};

}  // namespace warpfold::python
