// Misuse that only shows at run time stops the kernel with a message.
#include <warpfold/group.hpp>

#include "group/fixture.hpp"
#include "support/errors.hpp"
#if defined(WF_TEST_GPU)
#include "support/cuda_objects.hpp"
#endif

namespace wf_test {
namespace {

WF_KERNEL void sum_over_grid(wf::grid_scratch scratch, int* out) {
  out[thread_in_grid()] = wf::sum(wf::this_grid(scratch), 1);
}

using CooperativeGrid = backend_test;

TEST_F(CooperativeGrid, OfOneBlockMoreThanFitsIsRefused) {
  int blocks = 0;
  on.cooperative_capacity({1, 64}, sum_over_grid, blocks);
  const buffer<int> out(64 * blocks);
  EXPECT_TRUE(is_refused(std::to_string(blocks), [&] {
    on.launch_cooperative({unsigned(blocks) + 1, 64}, sum_over_grid, out.data());
  }));
  EXPECT_TRUE(out.is_untouched());

  on.launch_cooperative({wf::as_many_as_fit, 64}, sum_over_grid, out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(64 * blocks, 64 * blocks)));
}

#if defined(WF_TEST_GPU)

// A stop destroys the CUDA context, and the buffers with it.
using ProcessThatStops = backend_test;

TEST_F(ProcessThatStops, AtAGridThatIsNotCooperative) {
  auto* const out = reinterpret_cast<int*>(memory::allocate(256));
  testing::internal::CaptureStderr();
  on.launch({2, 32}, sum_over_grid, wf::grid_scratch{}, out);
  const cudaError_t outcome = cudaDeviceSynchronize();
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(outcome, cudaErrorAssert);
  EXPECT_NE(printed.find("launch_cooperative"), std::string::npos) << printed;
}

WF_KERNEL void sum_many_times(wf::grid_scratch scratch, int* out) {
  const auto grid = wf::this_grid(scratch);
  for (int round = 0; round < 10'000; ++round) *out = wf::sum(grid, round);
}

using ProcessThatOverlapsAGrid = backend_test;

TEST_F(ProcessThatOverlapsAGrid, StopsWithTheCause) {
  auto* const out = reinterpret_cast<int*>(memory::allocate(256));
  const cuda_stream streams[2];
  const cuda_graph graph(streams[0], [&] {
    wf::gpu{streams[0].get()}.launch_cooperative({4, 32}, sum_many_times, out);
  });
  const cuda_graph twin(graph, cuda_graph::another_instance{});
  for (const cuda_graph* instance : {&graph, &twin, &graph}) instance->replay(streams[0]);
  streams[0].finish();
  testing::internal::CaptureStderr();
  graph.try_replay(streams[0]);
  twin.try_replay(streams[1]);
  const cudaError_t outcome = cudaDeviceSynchronize();
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(outcome, cudaErrorAssert);
  EXPECT_NE(printed.find("two instances of one CUDA graph"), std::string::npos) << printed;
}

#else

class Stop : public backend_test {
 protected:
  /// `kernel` takes an int, and runs to its end with `good` but not with `bad`.
  template <class Kernel>
  testing::AssertionResult stops(const char* phrase, unsigned threads, int good, int bad,
                                 Kernel kernel) {
    on.launch({1, threads}, kernel, good);
    return fails_with(wf::errc::kernel_fault, phrase,
                      [&] { on.launch({1, threads}, kernel, bad); });
  }

  /// The same for two sizes of block.
  template <class Kernel>
  testing::AssertionResult stops_in_block(const char* phrase, unsigned good, unsigned bad,
                                          Kernel kernel) {
    on.launch({1, good}, kernel);
    return fails_with(wf::errc::kernel_fault, phrase, [&] { on.launch({1, bad}, kernel); });
  }
};

struct first_of {
  int operator()(int left, int /*right*/) const { return left; }
};

TEST_F(Stop, AtAGridThatIsNotCooperative) {
  const buffer<int> out(64);
  EXPECT_TRUE(fails_with(wf::errc::kernel_fault, "launch_cooperative", [&] {
    on.launch({2, 32}, sum_over_grid, wf::grid_scratch{}, out.data());
  }));
  EXPECT_TRUE(out.is_untouched());

  on.launch_cooperative({2, 32}, sum_over_grid, out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(64, 64)));
}

TEST_F(Stop, AtABlockOfAnotherSize) {
  EXPECT_TRUE(stops_in_block("this_block", 64, 96, [] { wf::this_block<64>().sync(); }));
  EXPECT_TRUE(stops_in_block("this_block", 64, 32, [] { wf::this_block<64>().sync(); }));
  EXPECT_TRUE(stops_in_block("this_row", 128, 192, [] { wf::this_row<64, 128>().sync(); }));
}

TEST_F(Stop, AtAPartialRow) {
  EXPECT_TRUE(stops_in_block("whole number of rows", 128, 96, [] { wf::this_row<64>().sync(); }));
  EXPECT_TRUE(stops_in_block("whole number of rows", 48, 49, [] { wf::this_row<8>().sync(); }));
}

TEST_F(Stop, AtABroadcastFromOutside) {
  const auto in_block = [](int source) { wf::broadcast(wf::this_block(), 1, source); };
  const auto in_quad = [](int source) { wf::broadcast(wf::this_warp<4>(), 1, source); };
  EXPECT_TRUE(stops("broadcast", 40, 39, 40, in_block));
  EXPECT_TRUE(stops("broadcast", 40, 0, -1, in_block));
  EXPECT_TRUE(stops("broadcast", 32, 3, 4, in_quad));
}

TEST_F(Stop, AtAScatterToTooFewMembers) {
  EXPECT_TRUE(stops_in_block("reduce_scatter", 3, 2, [] {
    const int values[3] = {};
    wf::reduce_scatter(wf::this_block(), values, wf::plus{});
  }));
}

TEST_F(Stop, AtANegativeN) {
  EXPECT_TRUE(stops("negative", 40, 0, -1, [](int n) {
    wf::reduce_n(wf::this_block(), n, [](std::int64_t /*i*/) { return 1; });
  }));
}

TEST_F(Stop, AtNoItemsAndNoIdentity) {
  EXPECT_TRUE(stops("give an init", 32, 1, 0, [](int n) {
    wf::reduce_n(wf::this_warp(), n, [](std::int64_t /*i*/) { return 1; }, first_of{});
  }));
  EXPECT_TRUE(stops("give an init", 32, 1, 0, [](int count) {
    wf::reduce(wf::this_warp(), 1, first_of{}, wf::valid(count));
  }));
  EXPECT_TRUE(stops("give an init", 32, 1, 0, [](int count) {
    int total = 0;
    wf::inclusive_scan(wf::this_warp(), 1, first_of{}, wf::valid(count), wf::total(&total));
  }));
}

TEST_F(Stop, AtACarryThatIsFull) {
  EXPECT_TRUE(stops("carry", 32, 3, 4, [](int tiles) {
    wf::carry<float, wf::plus, 2> carry;
    for (int tile = 0; tile < tiles; ++tile) wf::sum(wf::this_warp(), 1.0F, carry);
  }));
}

TEST_F(Stop, NeverAtACarryOfIntegers) {
  int total = 0;
  on.launch({1, 4}, [&] {
    wf::carry<int, wf::plus, 2> carry;
    for (int tile = 0; tile < 10; ++tile) total = wf::sum(wf::this_warp<4>(), 1, carry);
  });
  EXPECT_EQ(total, 40);
}

#endif

}  // namespace
}  // namespace wf_test
