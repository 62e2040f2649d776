// The names that any C++ fragment in the docs may use without declaring them. Nothing defines them,
// since fragments are only compiled.
#pragma once

#include <cstdint>
#include <warpfold/backends.hpp>
#include <warpfold/hw/sim/cuda_names.hpp>

namespace docs {

#if defined(__CUDACC__)
extern wf::gpu& on;
extern cudaStream_t stream;
#else
extern wf::cpu& on;
#endif

extern float* in;
extern float* out;
extern std::int64_t n;

}  // namespace docs
