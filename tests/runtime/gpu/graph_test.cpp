// Calls captured in CUDA graphs.
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using GpuGraph = backend_test;
using ProcessThatStartsWithCapture = backend_test;
using ProcessThatOverlapsAGraph = backend_test;
using node_types = std::vector<cudaGraphNodeType>;

constexpr int64_t scan_size = 100003;

void expect_replays(const cuda_graph& graph, const cuda_stream& stream, float_scan& scan) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    scan.renew(seed);
    graph.replay(stream);
    EXPECT_TRUE(scan.is_right()) << "replay " << seed;
  }
}

/// What a graph or a capture held back is released by a later call that allocates. CUDA tells of a
/// graph's end from a thread of its own, so that can take several.
bool drains(const cuda_pool& pool, const cuda_stream& stream) {
  const float_scan scan(scan_size);
  for (int attempt = 0; attempt < 2000; ++attempt) {
    inclusive_sum(wf::gpu{stream.get()}, scan.in.data(), scan.out.data(), scan_size);
    if (pool.used_bytes() == 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

void wait_only_for(const cuda_stream& stream, cudaGraphNode_t* nodes, size_t count) {
#if CUDART_VERSION >= 13000
  const auto update = cudaStreamUpdateCaptureDependencies;
#else
  const auto update = cudaStreamUpdateCaptureDependencies_v2;
#endif
  must(update(stream.get(), nodes, nullptr, count, cudaStreamSetCaptureDependencies));
}

// No kernel is loaded yet and the library has no pool.
TEST_F(ProcessThatStartsWithCapture, CapturesAndReplays) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  float_scan scan(scan_size);
  const cuda_graph graph(stream, [&] { scan.run(gpu); });
  EXPECT_EQ(graph.nodes(), node_types{cudaGraphNodeTypeKernel});
  EXPECT_TRUE(scan.out.is_untouched());
  expect_replays(graph, stream, scan);
}

TEST_F(GpuGraph, CallIsOneKernelAndNothingElse) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  for (const int64_t length : {int64_t{5}, scan_size, scan_size}) {
    const float_scan scan(length);
    const buffer<float> result(1);
    const cuda_graph scanning(stream, [&] { scan.run(gpu); });
    const cuda_graph reducing(stream,
                              [&] { reduce_sum(gpu, scan.in.data(), result.data(), length); });
    EXPECT_EQ(scanning.nodes(), node_types{cudaGraphNodeTypeKernel});
    EXPECT_EQ(reducing.nodes(), node_types{cudaGraphNodeTypeKernel});
    reducing.replay(stream);
    EXPECT_TRUE(result.holds({tree_sum(scan.items)}));
    scan.run(gpu);  // so that the next round finds it warm
    EXPECT_TRUE(scan.is_right());
  }
}

TEST_F(GpuGraph, ReplaysAfterALargerScan) {
  for (const auto claim : {wf::tile_claim::block_index, wf::tile_claim::ticket}) {
    const cuda_stream stream;
    wf::gpu gpu{stream.get()};
    float_scan scan(scan_size);
    const float_scan larger(5 * scan_size);
    scan.run(gpu);
    const cuda_graph graph(stream, [&] { scan.run(gpu, {2, 4, claim}); });
    expect_replays(graph, stream, scan);
    larger.run(gpu, small_tiles);
    expect_replays(graph, stream, scan);
    EXPECT_TRUE(larger.is_right());
  }
}

TEST_F(GpuGraph, TwoFromOneBackendReplayAtOnce) {
  const cuda_stream first_stream;
  const cuda_stream second_stream;
  const cuda_stream third_stream;
  wf::gpu gpu{third_stream.get()};
  const float_scan first(10 * scan_size, 1);
  const float_scan second(10 * scan_size, 2);
  const float_scan direct(10 * scan_size, 3);
  direct.run(gpu, small_tiles);
  const cuda_graph first_graph(third_stream, [&] { first.run(gpu, small_tiles); });
  const cuda_graph second_graph(third_stream, [&] { second.run(gpu, small_tiles); });
  for (int round = 0; round < 50; ++round) {
    first_graph.replay(first_stream);
    second_graph.replay(second_stream);
    direct.run(gpu, small_tiles);
  }
  EXPECT_TRUE(first.is_right());
  EXPECT_TRUE(second.is_right());
  EXPECT_TRUE(direct.is_right());
}

TEST_F(GpuGraph, CallsThatFollowEachOtherShareScratch) {
  const cuda_stream stream;
  float_scan scan(10 * scan_size);
  const auto scratch_of = [&](int calls) {
    const cuda_pool pool;
    uint64_t bytes = 0;
    {
      const cuda_graph graph(stream, [&] {
        for (int call = 0; call < calls; ++call) {
          inclusive_sum(wf::gpu{stream.get(), pool.get()}, scan.in.data(), scan.out.data(),
                        scan.length);
        }
      });
      expect_replays(graph, stream, scan);
      bytes = pool.used_bytes();
    }
    EXPECT_TRUE(drains(pool, stream));
    return bytes;
  };
  EXPECT_EQ(scratch_of(50), scratch_of(1));
}

TEST_F(GpuGraph, CallsOnParallelPathsOfOneStreamDoNot) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  const float_scan first(10 * scan_size, 1);
  const float_scan second(10 * scan_size, 2);
  const cuda_graph graph(stream, [&] {
    first.run(gpu, small_tiles);
    const auto last_node = [&] {
      wf::detail::stream_capture capture;
      EXPECT_TRUE(capture.read(stream.get()).ok());
      return capture.last;
    };
    cudaGraphNode_t ends[2] = {last_node(), nullptr};
    wait_only_for(stream, ends, 0);
    second.run(gpu, small_tiles);
    ends[1] = last_node();
    wait_only_for(stream, ends, 2);
  });
  for (int round = 0; round < 50; ++round) graph.replay(stream);
  gpu.synchronize();
  EXPECT_TRUE(first.is_right());
  EXPECT_TRUE(second.is_right());
}

TEST_F(GpuGraph, TwoInstancesMayTakeTurns) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  float_scan scan(10 * scan_size);
  const cuda_graph graph(stream, [&] { scan.run(gpu, small_tiles); });
  const cuda_graph twin(graph, cuda_graph::another_instance{});
  for (int round = 0; round < 200; ++round) (round % 2 == 0 ? graph : twin).replay(stream);
  gpu.synchronize();
  expect_replays(twin, stream, scan);
}

// The error is a trap, after which the process can no longer use the GPU.
TEST_F(ProcessThatOverlapsAGraph, GetsAnErrorThatSaysSo) {
  const cuda_stream streams[2];
  wf::gpu gpu{streams[0].get()};
  const float_scan scan(3 * scan_size);
  const cuda_graph graph(streams[0], [&] {
    for (int call = 0; call < 100; ++call) scan.run(gpu, small_tiles);
  });
  const cuda_graph twin(graph, cuda_graph::another_instance{});
  for (int round = 0; round < 20; ++round) {
    graph.try_replay(streams[0]);
    twin.try_replay(streams[1]);
  }
  cudaDeviceSynchronize();
  const bool is_named = fails_with(wf::errc::device_error, "two instances of one CUDA graph",
                                   [&] { gpu.synchronize(); });
  std::_Exit(is_named ? 0 : 1);
}

TEST_F(GpuGraph, BuffersAllocatedInsideTheCapture) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  float_scan scan(scan_size);
  const cuda_graph graph(stream, [&] {
    void* inner = nullptr;
    must(cudaMallocAsync(&inner, scan_size * sizeof(float), stream.get()));
    auto* const items = static_cast<float*>(inner);
    must(cudaMemcpyAsync(items, scan.in.data(), scan_size * sizeof(float), cudaMemcpyDeviceToDevice,
                         stream.get()));
    inclusive_sum(gpu, items, items, scan_size);
    must(cudaMemcpyAsync(scan.out.data(), items, scan_size * sizeof(float),
                         cudaMemcpyDeviceToDevice, stream.get()));
    must(cudaFreeAsync(inner, stream.get()));
  });
  expect_replays(graph, stream, scan);
}

TEST_F(GpuGraph, AHostPointerIsRefusedInsideACaptureToo) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  float on_host[4] = {};
  const cuda_graph graph(stream,
                         [&] { EXPECT_THROW(inclusive_sum(gpu, on_host, on_host, 4), wf::error); });
  EXPECT_EQ(graph.nodes(), node_types{});
}

TEST_F(GpuGraph, BackendMadeAndDestroyedInsideTheCapture) {
  const cuda_stream stream;
  float_scan scan(scan_size);
  const cuda_graph graph(stream, [&] {
    inclusive_sum(wf::gpu{stream.get()}, scan.in.data(), scan.out.data(), scan_size);
  });
  EXPECT_EQ(graph.nodes(), node_types{cudaGraphNodeTypeKernel});
  expect_replays(graph, stream, scan);
}

TEST_F(GpuGraph, WarmBackendDestroyedDuringTheCapture) {
  const cuda_pool pool;
  const cuda_stream stream;
  {
    auto gpu = std::make_unique<wf::gpu>(stream.get(), pool.get());
    float_scan scan(scan_size);
    scan.run(*gpu);
    const cuda_graph graph(stream, [&] {
      scan.run(*gpu);
      gpu.reset();
    });
    EXPECT_EQ(graph.nodes(), node_types{cudaGraphNodeTypeKernel});
    expect_replays(graph, stream, scan);
  }
  EXPECT_TRUE(drains(pool, stream));
}

TEST_F(GpuGraph, ScratchLivesAsLongAsTheGraph) {
  const cuda_pool pool;
  const cuda_stream stream;
  {
    float_scan scan(scan_size);
    const cuda_graph graph(stream, [&] {
      inclusive_sum(wf::gpu{stream.get(), pool.get()}, scan.in.data(), scan.out.data(), scan_size);
    });
    inclusive_sum(wf::gpu{stream.get()}, scan.in.data(), scan.out.data(), scan_size);
    EXPECT_GT(pool.used_bytes(), 0U);
    expect_replays(graph, stream, scan);
  }
  EXPECT_TRUE(drains(pool, stream));
}

}  // namespace
}  // namespace wf_test
