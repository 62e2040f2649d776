// Billions of items, made and checked on the GPU.
#include <memory>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"

namespace wf_test {
namespace {

constexpr int64_t past_2_to_30 = (int64_t{1} << 30) + 1;
constexpr int64_t past_2_to_32 = (int64_t{1} << 32) + 1;

/// prefix(m), which is 0 at the start and depends on every bit of m.
__device__ uint8_t prefix_at(int64_t m) { return uint8_t(uint64_t(m) * 0x9e3779b97f4a7c15 >> 56); }

struct pattern {
  int64_t length;
  bool is_reverse, is_scanned;

  __device__ uint8_t operator()(int64_t index) const {
    const int64_t position = is_reverse ? length - 1 - index : index;
    return uint8_t(prefix_at(position + 1) - (is_scanned ? 0 : prefix_at(position)));
  }
};

/// Writes the pattern, or with `mismatch` compares with it. It moves sixteen bytes at a time,
/// because compute-sanitizer charges for each access.
__global__ void visit(uint8_t* data, pattern wanted, int* mismatch) {
  const int64_t first = 16 * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  if (first + 16 > wanted.length) {
    for (int64_t i = first; i < wanted.length; ++i) {
      if (mismatch == nullptr) {
        data[i] = wanted(i);
      } else if (data[i] != wanted(i)) {
        *mismatch = 1;
      }
    }
    return;
  }
  ulonglong2 words{0, 0};
  for (int i = 0; i < 8; ++i) {
    words.x |= uint64_t{wanted(first + i)} << 8 * i;
    words.y |= uint64_t{wanted(first + 8 + i)} << 8 * i;
  }
  auto* const at = reinterpret_cast<ulonglong2*>(data + first);
  if (mismatch == nullptr) {
    *at = words;
  } else if (const ulonglong2 found = *at; found.x != words.x || found.y != words.y) {
    *mismatch = 1;
  }
}

class Huge : public backend_test {
 protected:
  /// Exactly that many bytes, or null if the GPU has too few.
  uint8_t* allocate(int64_t length) {
    void* at = nullptr;
    if (cudaMalloc(&at, size_t(length)) != cudaSuccess) {
      EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
      return nullptr;
    }
    owner_.reset(at);
    return static_cast<uint8_t*>(at);
  }

  void expect_scan(int64_t length, bool is_reverse, const wf::policy& policy = {}) {
    uint8_t* const data = allocate(length);
    if (data == nullptr) GTEST_SKIP() << "the GPU has too little memory";
    const buffer<int> mismatch{0};
    const wf::launch_shape shape{unsigned(length / (16 * 256) + 1), 256};
    on.launch(shape, visit, data, pattern{length, is_reverse, false}, nullptr);
    if (is_reverse) {
      wf::inclusive_scan(on, data, data, length, wf::reverse, policy);
    } else {
      inclusive_sum(on, data, data, length);
    }
    on.launch(shape, visit, data, pattern{length, is_reverse, true}, mismatch.data());
    EXPECT_TRUE(mismatch.holds({0}));
  }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> owner_{nullptr, cudaFree};
};

TEST_F(Huge, ByteScanPast2To30) { expect_scan(past_2_to_30, false); }

TEST_F(Huge, ByteScanPast2To32) { expect_scan(past_2_to_32, false); }

TEST_F(Huge, ReverseByteScanPast2To32) { expect_scan(past_2_to_32, true); }

TEST_F(Huge, PipelinedReverseByteScanPast2To32) {
  expect_scan(past_2_to_32, true, pipelined_policy());
}

TEST_F(Huge, ReductionCountsPast2To32) {
  uint8_t* const data = allocate(past_2_to_32);
  if (data == nullptr) GTEST_SKIP() << "the GPU has too little memory";
  const buffer<int64_t> result(1);
  must(cudaMemsetAsync(data, 1, past_2_to_32 - 1, on.stream()));
  must(cudaMemsetAsync(data + past_2_to_32 - 1, 200, 1, on.stream()));
  wf::reduce(on, data, result.data(), past_2_to_32);
  EXPECT_TRUE(result.holds({past_2_to_32 + 199}));
}

}  // namespace
}  // namespace wf_test
