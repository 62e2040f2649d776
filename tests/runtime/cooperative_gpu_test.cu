// Cooperative launches in graphs, on several streams, and beside the library's own kernels.
#include <warpfold/thread.hpp>

#include "runtime/cooperative_test.hpp"
#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"
#include "support/errors.hpp"
#include "support/green_context.hpp"

namespace wf_test {
namespace {

using GpuCooperative = backend_test;

TEST_F(GpuCooperative, IsCapturedAsOneKernelAndReplays) {
  const cuda_stream stream;
  int blocks = 0;
  on.cooperative_capacity({1, 256}, pass_around, blocks);
  const buffer<uint32_t> out(blocks);
  const cuda_graph graph(stream, [&] {
    wf::gpu{stream.get()}.launch_cooperative({wf::as_many_as_fit, 256}, pass_around, out.data(), 5);
  });
  EXPECT_EQ(graph.nodes(), std::vector<cudaGraphNodeType>{cudaGraphNodeTypeKernel});
  EXPECT_TRUE(out.is_untouched());
  for (int replay = 0; replay < 3; ++replay) {
    out.wipe();
    graph.replay(stream);
    EXPECT_TRUE(out.holds(passed_around(blocks, 5)));
  }
}

TEST_F(GpuCooperative, FillsOnlyAGreenContextsShare) {
  int on_all = 0;
  on.cooperative_capacity({1, 256}, pass_around, on_all);
  const int each = on_all / traits_of(on).multiprocessors;
  const green_context few(8);
  const buffer<uint32_t> out(int64_t{each} * few.multiprocessors());
  wf::gpu{}.launch_cooperative({wf::as_many_as_fit, 256}, pass_around, out.data(), 5);
  EXPECT_TRUE(out.holds(passed_around(each * few.multiprocessors(), 5)));
}

WF_KERNEL void report_scratch(wf::grid_scratch scratch, uintptr_t* out) {
  *out = uintptr_t(grid_memory{scratch}.counter());
}

TEST_F(GpuCooperative, EachGraphAndEachBackendHasItsOwnScratch) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  const buffer<uintptr_t> out(4);
  on.launch_cooperative({1, 1}, report_scratch, out.data());
  gpu.launch_cooperative({1, 1}, report_scratch, out.data() + 1);
  const cuda_graph first(stream,
                         [&] { gpu.launch_cooperative({1, 1}, report_scratch, out.data() + 2); });
  const cuda_graph second(stream,
                          [&] { gpu.launch_cooperative({1, 1}, report_scratch, out.data() + 3); });
  first.replay(stream);
  second.replay(stream);
  const std::vector<uintptr_t> addresses = out.read();
  for (size_t i = 0; i < addresses.size(); ++i) {
    EXPECT_NE(addresses[i], 0U) << i;
    for (size_t j = 0; j < i; ++j) EXPECT_NE(addresses[i], addresses[j]) << i << ", " << j;
  }
}

TEST_F(GpuCooperative, TwoStreamsAndAGraphRunAtOnce) {
  const cuda_stream streams[3];
  wf::gpu first{streams[0].get()};
  wf::gpu second{streams[1].get()};
  const buffer<uint32_t> first_out(7);
  const buffer<uint32_t> second_out(11);
  const buffer<uint32_t> graph_out(13);
  const cuda_graph graph(
      streams[0], [&] { first.launch_cooperative({13, 64}, pass_around, graph_out.data(), 200); });
  for (int round = 0; round < 10; ++round) {
    first.launch_cooperative({7, 64}, pass_around, first_out.data(), 200);
    second.launch_cooperative({11, 64}, pass_around, second_out.data(), 200);
    graph.replay(streams[2]);
  }
  EXPECT_TRUE(first_out.holds(passed_around(7, 200)));
  EXPECT_TRUE(second_out.holds(passed_around(11, 200)));
  EXPECT_TRUE(graph_out.holds(passed_around(13, 200)));
}

TEST_F(GpuCooperative, AlternatesWithScans) {
  float_scan scan(100003);
  const buffer<uint32_t> out(9);
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    scan.renew(seed);
    scan.run(on, small_tiles);
    on.launch_cooperative({dim3(3, 3), dim3(8, 4)}, pass_around, out.data(), 4);
    EXPECT_TRUE(scan.is_right());
    EXPECT_TRUE(out.holds(passed_around(9, 4)));
  }
}

TEST_F(GpuCooperative, ARefusalLeavesTheCaptureEmptyAndValid) {
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  const cuda_graph graph(stream, [&] {
    EXPECT_TRUE(is_refused(
        "does not fit", [&] { gpu.launch_cooperative({1 << 20, 32}, pass_around, nullptr, 1); }));
  });
  EXPECT_TRUE(graph.nodes().empty());
}

WF_KERNEL void use_static_shared(int* out) {
  auto& words = wf::shared<int[1024]>();
  words[hw::thread_index().x] = 1;
  hw::sync_block();
  *out = words[0];
}

TEST_F(GpuCooperative, StaticSharedMemoryCountsAgainstTheDevicesLimit) {
  const size_t room = traits_of(on).max_shared_bytes - 1024 * sizeof(int);
  const buffer<int> out(1);
  EXPECT_TRUE(is_refused("the kernel's own 4096",
                         [&] { on.launch({1, 1, room + 1}, use_static_shared, out.data()); }));
  on.launch({1, 1, room}, use_static_shared, out.data());
  EXPECT_TRUE(out.holds({1}));
}

}  // namespace
}  // namespace wf_test
