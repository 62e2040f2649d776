// wf::sim::device, which runs kernels on the CPU. Link warpfold::sim to use it.
#pragma once

#include <warpfold/runtime/sim/device.hpp>
