// The backends that this compiler can call: wf::cpu, wf::sim::device and, under nvcc, wf::gpu.
#pragma once

#include <warpfold/runtime/cpu/cpu.hpp>
#include <warpfold/runtime/sim/device.hpp>
#if defined(__CUDACC__)
#include <warpfold/runtime/gpu/gpu.hpp>
#endif
