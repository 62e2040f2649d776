// wf::gpu, which runs calls on a CUDA stream. A host compiler can make one and pass it on, given
// the toolkit's headers; a scan or a reduction on it must be compiled by nvcc.
#pragma once

#include <warpfold/runtime/gpu/gpu.hpp>
