// Hands a call of wf::sample to the library's planner, or to wf::cpu.
#pragma once

#include "arrays/typed_call.hpp"
#include "cpu/turn.hpp"

namespace warpfold::python {

status sample_on_gpu(gpu_turn& on, typed_call& call);
status sample_on_cpu(cpu& on, typed_call& call);

}  // namespace warpfold::python
