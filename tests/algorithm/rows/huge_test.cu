// More than 2^31 items, made and checked on the GPU.
#include <memory>

#include "algorithm/rows/subjects.hpp"

namespace wf_test::rows {
namespace {

constexpr int width = 512;

/// A row is a power of two with alternating signs, so that its norm is exactly 1 or -1.
__global__ void visit(__half* rows, int* mismatch) {
  __half& item = rows[std::int64_t{blockIdx.x} * width + threadIdx.x];
  const float sign = (blockIdx.x + threadIdx.x) % 2 == 0 ? 1 : -1;
  if (mismatch == nullptr) {
    item = __float2half(sign * float(2 << blockIdx.x % 7));
  } else if (__half2float(item) != sign) {
    *mismatch = 1;
  }
}

using HugeRows = backend_test;

TEST_F(HugeRows, EveryRowIsNormalised) {
  constexpr unsigned rows = 4194305;
  __half* data = nullptr;
  if (cudaMalloc(&data, sizeof(__half) * rows * width) != cudaSuccess) {
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    GTEST_SKIP() << "the GPU has too little memory";
  }
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner{data, cudaFree};
  const buffer<int> mismatch{0};
  const wf::view<__half> array{data, {rows, width}};
  on.launch({rows, width}, visit, data, nullptr);
  wf::rms_norm(on, array, array);
  on.launch({rows, width}, visit, data, mismatch.data());
  EXPECT_TRUE(mismatch.holds({0}));
  EXPECT_EQ(on.scratch_bytes(), 0U);
}

}  // namespace
}  // namespace wf_test::rows
