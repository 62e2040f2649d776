// The log through which kernels report bad input to the calls that follow them.
#pragma once

#include <warpfold/tile/faults.hpp>

#include "gpu/device.hpp"

namespace warpfold::python {

/// As the device addresses it.
detail::fault_log* fault_log_on(const gpu_device& device);

uint64_t fault_key_of(const stream_identity& identity);

/// Set between a sharded call's collectives, where an error on one rank would leave the others
/// waiting.
inline thread_local bool defers_faults = false;

/// Throws, once, a fault that the stream's work or a graph has met so far. `when` starts the
/// message.
void report_faults(const stream_place& place, const char* when);

/// For the end of the program: writes to stderr what no call has reported.
void print_unreported_faults();

}  // namespace warpfold::python
