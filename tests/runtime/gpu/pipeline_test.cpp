// The pipelined schedule in graphs, and beside other work.
#include <deque>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"

namespace wf_test {
namespace {

using GpuPipeline = backend_test;
using Brief = backend_test;

// Only the pipelined schedule needs scratch for a single tile.
TEST_F(GpuPipeline, RunsWhereItIsAskedForFromSm90On) {
  int major = 0;
  must(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  const float_scan scan(100);
  scan.run(on);
  EXPECT_EQ(on.scratch_bytes(), 0U);
  scan.run(on, pipelined_policy());
  EXPECT_EQ(on.scratch_bytes() != 0, major >= 9);
  EXPECT_TRUE(scan.is_right());
}

TEST_F(GpuPipeline, IsOneKernelInAGraphAndReplays) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  float_scan scan(1000003);
  const cuda_graph graph(stream, [&] { scan.run(gpu, pipelined_policy(2)); });
  EXPECT_EQ(graph.nodes(), std::vector<cudaGraphNodeType>{cudaGraphNodeTypeKernel});
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    scan.renew(seed);
    graph.replay(stream);
    EXPECT_TRUE(scan.is_right()) << "replay " << seed;
  }
}

// Each asks for the whole GPU, so none has all its blocks resident.
TEST_F(GpuPipeline, SeveralShareTheGpu) {
  struct worker {
    explicit worker(int stage_count) : stages(stage_count), scan(6000001, uint64_t(stage_count)) {}

    int stages;
    float_scan scan;
    cuda_stream stream;
    wf::gpu gpu{stream.get()};
  };
  std::deque<worker> workers;
  for (const int stages : {2, 3, 4, 6}) workers.emplace_back(stages);
  for (int round = 0; round < 20; ++round) {
    for (worker& each : workers) each.scan.run(each.gpu, pipelined_policy(8, each.stages));
  }
  for (const worker& each : workers) {
    each.stream.finish();
    EXPECT_TRUE(each.scan.is_right());
  }
}

// Long enough for blocks to load a stage again.
TEST_F(Brief, PipelineGoesRound) {
  const float_scan scan(2500003);
  scan.run(on, pipelined_policy(1, 2));
  EXPECT_TRUE(scan.is_right());
}

}  // namespace
}  // namespace wf_test
