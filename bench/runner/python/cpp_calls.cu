// The C++ calls that the Python package's are timed against. Each returns 0 if it was queued.
#include <cuda_bf16.h>

#include <warpfold/axis.hpp>
#include <warpfold/rows.hpp>
#include <warpfold/scan.hpp>

extern "C" {

wf::gpu* open_stream(cudaStream_t stream) { return new wf::gpu{stream}; }
void close_stream(wf::gpu* on) { delete on; }

int cumsum(wf::gpu* on, const float* x, const void* /*weight*/, float* y, long rows, long width,
           int axis) {
  if (rows == 1) return int(wf::inclusive_scan(*on, x, y, width).code());
  const wf::view<const float> in{x, {rows, width}};
  return int(wf::inclusive_scan(*on, in, wf::view<float>{y, {rows, width}}, wf::axis(axis)).code());
}

int rms_norm(wf::gpu* on, const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y,
             long rows, long width, int /*axis*/) {
  using items = wf::view<const __nv_bfloat16>;
  return int(wf::rms_norm(*on, items{x, {rows, width}}, wf::view<__nv_bfloat16>{y, {rows, width}},
                          wf::weight(items{weight, {width}}))
                 .code());
}
}
