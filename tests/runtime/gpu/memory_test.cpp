// Where wf::gpu takes its scratch from, and which pointers it accepts.
#include <memory>
#include <thread>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"
#include "support/errors.hpp"
#include "support/green_context.hpp"

namespace wf_test {
namespace {

using GpuScratch = backend_test;
using GpuPointers = backend_test;

constexpr int64_t n = 100003;

TEST_F(GpuScratch, ComesFromTheCallersPoolAndGoesBack) {
  const cuda_pool pool;
  const cuda_stream stream;
  const float_scan scan(n);
  const float_scan larger(10 * n);
  {
    wf::gpu gpu{stream.get(), pool.get()};
    EXPECT_EQ(pool.used_bytes(), 0U);
    scan.run(gpu);
    const size_t first = gpu.scratch_bytes();
    EXPECT_GT(first, 0U);
    EXPECT_GE(pool.used_bytes(), first);
    larger.run(gpu, small_tiles);
    EXPECT_GT(gpu.scratch_bytes(), first);
    EXPECT_GE(pool.used_bytes(), gpu.scratch_bytes());
  }
  EXPECT_EQ(pool.used_bytes(), 0U);
  EXPECT_TRUE(scan.is_right());
  EXPECT_TRUE(larger.is_right());
}

TEST_F(GpuScratch, IsNotKeptForThreadsThatHaveEnded) {
  const cuda_pool pool;
  const float_scan scan(n);
  wf::gpu gpu{cudaStreamPerThread, pool.get()};
  const auto run = [&] { scan.run(gpu); };
  run();
  const auto held_by_one = pool.used_bytes();
  for (int thread = 0; thread < 20; ++thread) std::thread(run).join();
  EXPECT_EQ(pool.used_bytes(), held_by_one);
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuScratch, OfATemporaryLetsItsThreadEnd) {
  const cuda_pool pool;
  const float_scan scan(n);
  const auto run = [&] {
    inclusive_sum(wf::gpu{cudaStreamPerThread, pool.get()}, scan.in.data(), scan.out.data(), n);
  };
  for (int thread = 0; thread < 60; ++thread) std::thread(run).join();
  EXPECT_EQ(pool.used_bytes(), 0U);
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuScratch, LeavesAGreenContextCurrent) {
  const float_scan scan(n);
  std::thread([&] {
    const green_context few(8);
    {
      wf::gpu gpu;
      scan.run(gpu);
      gpu.synchronize();
    }
    EXPECT_TRUE(few.is_current());
  }).join();
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuScratch, IsNotAllocatedAgainOnceWarm) {
  const cuda_pool pool;
  const cuda_stream stream;
  wf::gpu gpu{stream.get(), pool.get()};
  const float_scan scan(n);
  const buffer<float> result(1);
  scan.run(gpu);
  const size_t held = gpu.scratch_bytes();
  const uint64_t peak = pool.peak_bytes();
  for (int round = 0; round < 20; ++round) {
    scan.run(gpu);
    reduce_sum(gpu, scan.in.data(), result.data(), n - round);
  }
  EXPECT_EQ(gpu.scratch_bytes(), held);
  EXPECT_EQ(pool.peak_bytes(), peak);
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuScratch, OfATemporaryIsReleasedInStreamOrder) {
  const cuda_pool pool;
  const cuda_stream stream;
  const float_scan first(10 * n, 1);
  const float_scan second(10 * n, 2);
  for (int round = 0; round < 20; ++round) {
    for (const float_scan* scan : {&first, &second}) {
      inclusive_sum(wf::gpu{stream.get(), pool.get()}, scan->in.data(), scan->out.data(), 10 * n);
    }
  }
  EXPECT_GT(pool.peak_bytes(), 0U);
  EXPECT_EQ(pool.used_bytes(), 0U);
  EXPECT_TRUE(first.is_right());
  EXPECT_TRUE(second.is_right());
}

TEST_F(GpuScratch, MovesWithItsBackend) {
  const cuda_pool pool;
  const cuda_stream stream;
  float_scan scan(n);
  {
    wf::gpu first{stream.get(), pool.get()};
    scan.run(first);
    const uint64_t used = pool.used_bytes();
    wf::gpu second;
    second = std::move(first);
    scan.renew(1);
    scan.run(second);
    EXPECT_EQ(second.stream(), stream.get());
    EXPECT_EQ(pool.used_bytes(), used);
    EXPECT_TRUE(scan.is_right());
  }
  EXPECT_EQ(pool.used_bytes(), 0U);
}

/// Allocates until not even the smallest block is left. CUDA rounds a pool's limit up.
std::vector<void*> exhaust(const cuda_pool& pool, const cuda_stream& stream) {
  std::vector<void*> blocks;
  for (size_t size = size_t{1} << 20; size >= 256; size /= 2) {
    void* block = nullptr;
    while (blocks.size() < 2000 &&
           cudaMallocFromPoolAsync(&block, size, pool.get(), stream.get()) == cudaSuccess) {
      blocks.push_back(block);
    }
  }
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation) << "the pool has no limit";
  return blocks;
}

TEST_F(GpuScratch, FailedAllocationIsReportedAndSurvived) {
  const cuda_pool pool(size_t{2} << 20);
  const cuda_stream stream;
  wf::gpu gpu{stream.get(), pool.get()};
  float_scan small(n);
  const float_scan large(10 * n);
  small.run(gpu);

  const std::vector<void*> blocks = exhaust(pool, stream);
  EXPECT_TRUE(fails_with(wf::errc::out_of_memory, "bytes of scratch",
                         [&] { large.run(gpu, small_tiles); }));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_TRUE(large.out.is_untouched());
  small.renew(1);
  small.run(gpu);
  EXPECT_TRUE(small.is_right());

  for (void* block : blocks) must(cudaFreeAsync(block, stream.get()));
  stream.finish();
  large.run(gpu, small_tiles);
  EXPECT_TRUE(large.is_right());
}

TEST_F(GpuPointers, HostOnesAreRefused) {
  const float_scan scan(n);
  std::vector<float> host(n, 1);
  EXPECT_TRUE(is_refused("the input is a host pointer",
                         [&] { inclusive_sum(on, host.data(), scan.out.data(), n); }));
  EXPECT_TRUE(is_refused("the output is a host pointer",
                         [&] { inclusive_sum(on, scan.in.data(), host.data(), n); }));
  EXPECT_TRUE(is_refused("the result is a host pointer",
                         [&] { reduce_sum(on, scan.in.data(), host.data(), n); }));
  EXPECT_TRUE(scan.out.is_untouched());
  EXPECT_TRUE(host == std::vector<float>(n, 1));
  scan.run(on);
  EXPECT_TRUE(scan.is_right());
}

void expect_scan_in_place(wf::gpu& gpu, void* memory) {
  const std::vector<float> items = random_floats(n);
  float* const data = static_cast<float*>(memory) + 1;
  std::copy(items.begin(), items.end(), data);
  inclusive_sum(gpu, data, data, n);
  gpu.synchronize();
  EXPECT_TRUE(
      same_bits(bytes_of(data, n * sizeof(float)), bytes_of(prefix_sums(items)), sizeof(float)));
}

TEST_F(GpuPointers, PinnedOnesWork) {
  void* memory = nullptr;
  must(cudaMallocHost(&memory, (n + 1) * sizeof(float)));
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(memory, cudaFreeHost);
  expect_scan_in_place(on, memory);
}

TEST_F(GpuPointers, ManagedOnesWork) {
  void* memory = nullptr;
  const cudaError_t code = cudaMallocManaged(&memory, (n + 1) * sizeof(float));
  if (code == cudaErrorNotSupported) {
    cudaGetLastError();
    GTEST_SKIP() << "this machine has no managed memory";
  }
  must(code);
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(memory, cudaFree);
  expect_scan_in_place(on, memory);
}

TEST(ProcessWithNoGpu, EveryCallSaysSo) {
  if (has_gpu()) GTEST_SKIP() << "this needs CUDA_VISIBLE_DEVICES to be empty";
  wf::gpu gpu;
  std::vector<float> items = {1, 2, 3};
  const auto lacks_gpu = [](const auto& call) {
    return fails_with(wf::errc::no_device, "no usable GPU or driver", call);
  };
  EXPECT_TRUE(lacks_gpu([&] { inclusive_sum(gpu, items.data(), items.data(), 3); }));
  EXPECT_TRUE(lacks_gpu([&] { reduce_sum(gpu, items.data(), &items[2], 2); }));
  EXPECT_TRUE(lacks_gpu([&] { gpu.synchronize(); }));
  EXPECT_EQ(items, (std::vector<float>{1, 2, 3}));
}

}  // namespace
}  // namespace wf_test
