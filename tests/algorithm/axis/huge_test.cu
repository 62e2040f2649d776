// Billions of items along an axis, made and checked on the GPU, and the scratch of large calls.
#include <memory>
#include <warpfold/axis.hpp>

#include "support/cuda_objects.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

/// Item i of a dense array is at place i / inner % length of its line.
struct lines {
  int64_t items, length, inner;
};

/// Writes ones, or with `mismatch` compares with their inclusive sums.
template <class T>
__global__ void visit(T* data, lines of, int* mismatch) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= of.items) return;
  if (mismatch == nullptr) {
    data[i] = 1;
  } else if (data[i] != T(i / of.inner % of.length + 1)) {
    *mismatch = 1;
  }
}

class HugeAxis : public backend_test {
 protected:
  /// Scans ones in place, on a backend of its own so that the scratch is this call's.
  template <class T>
  static void expect_counts(int64_t rows, int64_t width, int axis) {
    SCOPED_TRACE(testing::Message() << "(" << rows << ", " << width << "), axis " << axis);
    const lines of{rows * width, axis == 0 ? rows : width, axis == 0 ? width : 1};
    const size_t input_bytes = size_t(of.items) * sizeof(T);
    T* data = nullptr;
    if (cudaMalloc(&data, input_bytes) != cudaSuccess) {
      EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
      GTEST_SKIP() << "the GPU has too little memory";
    }
    const std::unique_ptr<void, cudaError_t (*)(void*)> owner{data, cudaFree};
    const buffer<int> mismatch{0};
    const wf::launch_shape shape{unsigned(of.items / 256 + 1), 256};
    const wf::view<T> array{data, {rows, width}};
    wf::gpu gpu = make_backend();
    gpu.launch(shape, visit<T>, data, of, nullptr);
    wf::inclusive_scan(gpu, array, array, wf::axis(axis));
    gpu.launch(shape, visit<T>, data, of, mismatch.data());
    EXPECT_TRUE(mismatch.holds({0}));
    EXPECT_LT(double(gpu.scratch_bytes()), 0.07 * double(input_bytes));
  }
};

constexpr int64_t past_2_to_32 = (int64_t{1} << 32) + 17;

TEST_F(HugeAxis, RowsOfDoubles) { expect_counts<double>(29, 150'039'552, 1); }

TEST_F(HugeAxis, LinesLongerThan2To32) {
  expect_counts<uint8_t>(2, past_2_to_32, 1);
  expect_counts<uint8_t>(past_2_to_32, 2, 0);
}

TEST_F(HugeAxis, MoreThan2To32Lines) {
  expect_counts<uint8_t>(past_2_to_32, 2, 1);
  expect_counts<uint8_t>(2, past_2_to_32, 0);
}

TEST_F(HugeAxis, ScratchIsSmallAtAnyWidth) {
  for (const int64_t width : {3, 33, 257, 1000, 4097, 32'769, 1'000'000}) {
    for (const int axis : {0, 1}) {
      expect_counts<uint8_t>((1 << 26) / width, width, axis);
      expect_counts<double>((1 << 23) / width, width, axis);
    }
  }
}

}  // namespace
}  // namespace wf_test
