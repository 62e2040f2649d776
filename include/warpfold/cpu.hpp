// wf::cpu, which runs calls on the host's threads. It needs no CUDA.
#pragma once

#include <warpfold/runtime/cpu/cpu.hpp>
