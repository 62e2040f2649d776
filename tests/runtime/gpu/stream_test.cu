// Calls are asynchronous on their stream.
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"

namespace wf_test {
namespace {

using GpuStream = backend_test;

struct gate_state {
  int is_open, gave_up;
};

/// Gives up after several seconds, so that a call that waits for it fails the test and no more.
__global__ void wait_at(volatile gate_state* gate) {
  const long long start = clock64();
  while (gate->is_open == 0) {
    if (clock64() - start > 10'000'000'000) {
      gate->gave_up = 1;
      return;
    }
  }
}

/// Holds a stream until it is opened.
class gate : immovable {
 public:
  explicit gate(const cuda_stream& stream) : stream_(stream) {
    must(cudaMallocHost(&state_, sizeof(gate_state)));
    *state_ = {};
    wait_at<<<1, 1, 0, stream.get()>>>(state_);
    must(cudaGetLastError());
  }
  ~gate() {
    open();
    cudaFreeHost(state_);
  }

  void let_through() { static_cast<volatile gate_state*>(state_)->is_open = 1; }

  /// Returns whether the stream was held until now.
  bool open() {
    const volatile gate_state* const state = state_;
    let_through();
    return cudaStreamSynchronize(stream_.get()) == cudaSuccess && state->gave_up == 0;
  }

 private:
  const cuda_stream& stream_;
  gate_state* state_ = nullptr;
};

TEST_F(GpuStream, CallsReturnWhileItIsHeld) {
  const cuda_stream stream;
  float_scan cold(100003, 1);
  const float_scan warm(100003, 2);
  const float_scan growing(1000003, 3);
  const float_scan temporary(100003, 4);
  buffer<float> result(1);
  // CUDA loads a kernel at its first launch, and may wait for the device to do so.
  cold.run(on);
  reduce_sum(on, cold.in.data(), result.data(), cold.length);
  cold.out.wipe();
  result.wipe();

  gate held(stream);
  {
    wf::gpu gpu{stream.get()};
    cold.run(gpu);
    warm.run(gpu);
    growing.run(gpu, small_tiles);
    reduce_sum(gpu, warm.in.data(), result.data(), warm.length);
    inclusive_sum(wf::gpu{stream.get()}, temporary.in.data(), temporary.out.data(),
                  temporary.length);
  }
  EXPECT_TRUE(held.open()) << "a call waited for the stream";
  EXPECT_TRUE(cold.is_right());
  EXPECT_TRUE(warm.is_right());
  EXPECT_TRUE(growing.is_right());
  EXPECT_TRUE(temporary.is_right());
  EXPECT_TRUE(result.holds({tree_sum(warm.items)}));
}

TEST_F(GpuStream, CallComesAfterEarlierWorkOnIt) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  const float_scan source(100003, 1);
  const float_scan scan(100003, 2);
  scan.run(gpu);

  gate held(stream);
  must(cudaMemcpyAsync(scan.in.data(), source.in.data(), source.length * sizeof(float),
                       cudaMemcpyDeviceToDevice, stream.get()));
  scan.run(gpu);
  held.open();
  EXPECT_TRUE(scan.out.holds(prefix_sums(source.items)));
}

TEST_F(GpuStream, AFirstCallByOffsetsReturnsWhileItIsHeld) {
  const cuda_stream stream;
  gate held(stream);
  wf::gpu gpu{stream.get()};
  wf::detail::fault_sink sink{};
  EXPECT_TRUE(wf::detail::driver<inner_backend>::faults(wf::detail::inner(gpu), sink).ok());
  EXPECT_TRUE(held.open()) << "pinning the log waited for the stream";
}

TEST_F(GpuStream, ABackendThatEndsInACaptureKeepsItsScratchForEarlierWork) {
  const cuda_pool pool;
  const cuda_stream stream;
  const float_scan scan(100003);
  auto gpu = std::make_unique<wf::gpu>(stream.get(), pool.get());
  scan.run(*gpu);
  gate held(stream);
  scan.run(*gpu);
  std::atomic<bool> was_opened{false};
  std::thread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    was_opened = true;
    held.let_through();
  });
  const cuda_graph graph(stream, [&] { gpu.reset(); });
  EXPECT_TRUE(was_opened) << "the scratch was freed under a queued kernel";
  opener.join();
  EXPECT_EQ(pool.used_bytes(), 0U);
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuStream, DefaultOneWorks) {
  wf::gpu gpu;
  const float_scan scan(100003);
  scan.run(gpu);
  EXPECT_TRUE(scan.is_right());
}

}  // namespace
}  // namespace wf_test
