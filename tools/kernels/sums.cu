// The tuned sum kernels, which must not spill registers. .ci/run expects three for each type, and
// two more for each of up to two bytes, where the pipelined schedule can pay.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/complex>
#include <warpfold/warpfold.hpp>

template <class T>
void sums(wf::gpu& on, T* items, std::int64_t n) {
  wf::inclusive_scan(on, items, items, n);
  wf::exclusive_scan(on, items, items, n);
  wf::reduce(on, items, items, n);
  if constexpr (sizeof(T) <= 2) {
    wf::inclusive_scan(on, items, items, n, wf::policy{});
    wf::exclusive_scan(on, items, items, n, wf::policy{});
  }
}

template void sums(wf::gpu&, std::int8_t*, std::int64_t);
template void sums(wf::gpu&, std::int16_t*, std::int64_t);
template void sums(wf::gpu&, std::int32_t*, std::int64_t);
template void sums(wf::gpu&, std::int64_t*, std::int64_t);
template void sums(wf::gpu&, __int128*, std::int64_t);
template void sums(wf::gpu&, __half*, std::int64_t);
template void sums(wf::gpu&, __nv_bfloat16*, std::int64_t);
template void sums(wf::gpu&, float*, std::int64_t);
template void sums(wf::gpu&, double*, std::int64_t);
template void sums(wf::gpu&, cuda::std::complex<float>*, std::int64_t);
