// Cooperative launches and clusters, through the backend.
#include "runtime/cooperative_test.hpp"

#include <climits>
#include <string>
#include <warpfold/runtime/launch_rules.hpp>
#include <warpfold/thread.hpp>

#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

using Cooperative = backend_test;
using SharedMemory = backend_test;

class Clusters : public backend_test {
 protected:
  void SetUp() override {
    backend_test::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (traits_of(on).architecture < 90) GTEST_SKIP() << "clusters need sm_90";
  }
};

int capacity_of(backend& on, const wf::launch_shape& shape) {
  int blocks = -1;
  on.cooperative_capacity(shape, pass_around, blocks);
  return blocks;
}

/// `blocks` is how many the launch should turn out to have.
testing::AssertionResult passes_around(backend& on, const wf::launch_shape& shape,
                                       unsigned blocks) {
  const buffer<uint32_t> out(blocks);
  on.launch_cooperative(shape, pass_around, out.data(), 3);
  return out.holds(passed_around(blocks, 3));
}

WF_KERNEL void report_launch(wf::grid_scratch scratch, int* out) {
  *out = grid_memory{scratch}.exists() ? 1 : 0;
}

TEST_F(Cooperative, AKernelCanTellHowItWasLaunched) {
  const buffer<int> out(1);
  on.launch_cooperative({1, 1}, report_launch, out.data());
  EXPECT_TRUE(out.holds({1}));
  on.launch({1, 1}, report_launch, wf::grid_scratch{}, out.data());
  EXPECT_TRUE(out.holds({0}));
}

TEST_F(Cooperative, OneBackendRunsGridsOfChangingShapes) {
  EXPECT_TRUE(passes_around(on, {1, 32}, 1));
  EXPECT_TRUE(passes_around(on, {7, 100}, 7));
  EXPECT_TRUE(passes_around(on, {{3, 2}, {8, 4}}, 6));
  EXPECT_TRUE(passes_around(on, {{2, 2, 2}, {4, 4, 4}}, 8));
  EXPECT_TRUE(passes_around(on, {2, 1}, 2));
}

TEST_F(Cooperative, FillsTheDevice) {
  const int capacity = capacity_of(on, {wf::as_many_as_fit, 256});
  ASSERT_GE(capacity, 3);
  EXPECT_TRUE(passes_around(on, {wf::as_many_as_fit, 256}, capacity));
  EXPECT_TRUE(passes_around(on, {{wf::as_many_as_fit, 3}, 256}, capacity / 3 * 3));
}

TEST_F(Cooperative, RefusesOneBlockTooMany) {
  const unsigned capacity = capacity_of(on, {1, 256});
  const buffer<uint32_t> out(capacity + 1);
  for (const wf::index3 grid :
       {wf::index3{capacity + 1}, wf::index3{1, capacity + 1},
        wf::index3{wf::as_many_as_fit, capacity + 1}, wf::index3{INT_MAX, 65535, 65535}}) {
    EXPECT_TRUE(is_refused("the largest that fits has " + std::to_string(capacity), [&] {
      on.launch_cooperative({grid, 256}, pass_around, out.data(), 1);
    }));
  }
  EXPECT_TRUE(out.is_untouched());
  EXPECT_TRUE(passes_around(on, {capacity, 256}, capacity));
}

TEST_F(Cooperative, RefusesBadShapes) {
  const buffer<int> out(2);
  const auto refuses = [&](const wf::launch_shape& shape, const char* phrase) {
    return is_refused(phrase, [&] { on.launch_cooperative(shape, report_launch, out.data()); });
  };
  EXPECT_TRUE(refuses({0, 32}, "grid.x is 0"));
  EXPECT_TRUE(refuses({UINT_MAX, 32}, "grid.x is 4294967295"));
  EXPECT_TRUE(refuses({{wf::as_many_as_fit, 0}, 32}, "grid.y is 0"));
  EXPECT_TRUE(refuses({wf::as_many_as_fit, 0}, "block.x is 0"));
  EXPECT_TRUE(refuses({1, {64, 32}}, "threads in a block is 2048"));
  EXPECT_TRUE(refuses({1, 32, size_t{1} << 20}, "shared_bytes is 1048576"));
  EXPECT_TRUE(refuses({1, 32, 0, 0}, "cluster.x is 0"));
  EXPECT_TRUE(is_refused("only for launch_cooperative", [&] {
    on.launch({wf::as_many_as_fit, 1}, report_launch, wf::grid_scratch{}, out.data());
  }));
  EXPECT_TRUE(out.is_untouched());
}

TEST_F(Cooperative, RefusesANullKernel) {
  void (*const kernel)(wf::grid_scratch) = nullptr;
  int blocks = 0;
  EXPECT_TRUE(is_refused("null", [&] { on.launch_cooperative({1, 1}, kernel); }));
  EXPECT_TRUE(is_refused("null", [&] { on.cooperative_capacity({1, 1}, kernel, blocks); }));
}

constexpr unsigned static_words = 8192;

/// Touches the far ends of 32 KiB of static shared memory and of the dynamic.
WF_KERNEL void use_both_kinds(wf::grid_scratch /*scratch*/, unsigned* out, size_t dynamic_words) {
  auto& fixed = wf::shared<unsigned[static_words]>();
  auto* const dynamic = wf::dynamic_shared<unsigned>();
  const unsigned rank = hw::thread_index().x;
  fixed[static_words - 1 - rank] = 10 + rank;
  dynamic[dynamic_words - 1 - rank] = 100 * (rank + 1);
  hw::sync_block();
  out[rank] = fixed[static_words - 2 + rank] + dynamic[dynamic_words - 2 + rank];
}

TEST_F(SharedMemory, StaticAndDynamicMayPass48KiBOnlyTogether) {
  constexpr size_t words = 6144;
  const buffer<unsigned> out(2);
  on.launch({1, 2, 4 * words}, use_both_kinds, wf::grid_scratch{}, out.data(), words);
  EXPECT_TRUE(out.holds({211, 110}));
  out.wipe();
  on.launch_cooperative({1, 2, 4 * words}, use_both_kinds, out.data(), words);
  EXPECT_TRUE(out.holds({211, 110}));
}

TEST_F(SharedMemory, ACooperativeGridTakesMoreThan48KiB) {
  const wf::launch_shape shape{wf::as_many_as_fit, 64, size_t{60} << 10};
  const int capacity = capacity_of(on, shape);
  ASSERT_GT(capacity, 0);
  EXPECT_LE(capacity, capacity_of(on, {1, 64}));
  EXPECT_TRUE(passes_around(on, shape, capacity));
}

/// Each block gives its cluster's size, its own rank, and the grid rank of the next in the cluster.
WF_KERNEL void greet_next_block(unsigned* out) {
  const unsigned block = rank_in(hw::block_index(), hw::grid_extent());
  auto* const own = wf::dynamic_shared<unsigned>();
  if (hw::thread_index().x == 0) own[1] = block;
  hw::sync_cluster();
  if (hw::thread_index().x == 32) {
    const int next = (hw::block_in_cluster() + 1) % hw::cluster_blocks();
    out[3 * block] = hw::cluster_blocks();
    out[3 * block + 1] = hw::block_in_cluster();
    out[3 * block + 2] = *hw::in_cluster_block(own + 1, next);
  }
  hw::sync_cluster();
}

std::vector<unsigned> greetings(wf::index3 grid, wf::index3 cluster) {
  const unsigned size = wf::detail::volume(cluster);
  std::vector<unsigned> expected;
  for (unsigned block = 0; block < wf::detail::volume(grid); ++block) {
    const wf::index3 at{block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
    const wf::index3 inner{at.x % cluster.x, at.y % cluster.y, at.z % cluster.z};
    const unsigned rank = rank_in(inner, cluster);
    const unsigned next = (rank + 1) % size;
    const wf::index3 next_at{at.x - inner.x + next % cluster.x,
                             at.y - inner.y + next / cluster.x % cluster.y,
                             at.z - inner.z + next / cluster.x / cluster.y};
    expected.insert(expected.end(), {size, rank, rank_in(next_at, grid)});
  }
  return expected;
}

testing::AssertionResult greets(backend& on, wf::index3 grid, wf::index3 cluster) {
  const std::vector<unsigned> expected = greetings(grid, cluster);
  const buffer<unsigned> out(int64_t(expected.size()));
  on.launch({grid, 40, 8, cluster}, greet_next_block, out.data());
  return out.holds(expected);
}

TEST_F(Clusters, HaveCudasRanksInEveryDimension) {
  EXPECT_TRUE(greets(on, 3, 1));
  EXPECT_TRUE(greets(on, 12, 3));
  EXPECT_TRUE(greets(on, 24, 8));
  EXPECT_TRUE(greets(on, {4, 6}, {2, 3}));
  EXPECT_TRUE(greets(on, {3, 2, 4}, {1, 1, 2}));
  EXPECT_TRUE(greets(on, {4, 2, 6}, {2, 2, 2}));
}

TEST_F(Clusters, MayHaveSixteenBlocksWhereTheDeviceAllows) {
  try {
    EXPECT_TRUE(greets(on, 32, 16));
  } catch (const wf::error& refusal) {
    if (std::string(refusal.what()).find("no room for a cluster") == std::string::npos) throw;
    GTEST_SKIP() << refusal.what();
  }
}

TEST_F(Clusters, MustTileTheGridAndNotBeTooLarge) {
  EXPECT_TRUE(is_refused("the grid (6, 1, 1) is not a multiple of the cluster (4, 1, 1)",
                         [&] { greets(on, 6, 4); }));
  EXPECT_TRUE(is_refused("not a multiple", [&] { greets(on, {4, 3}, {2, 2}); }));
  EXPECT_TRUE(is_refused("cluster.x is 17", [&] { greets(on, 17, 17); }));
  EXPECT_TRUE(is_refused("blocks in a cluster is 32", [&] { greets(on, {8, 4}, {8, 4}); }));
}

TEST_F(Clusters, WorkInACooperativeLaunch) {
  for (const unsigned size : {2U, 3U, 8U}) {
    const wf::launch_shape shape{wf::as_many_as_fit, 256, 0, size};
    const unsigned capacity = capacity_of(on, shape);
    ASSERT_GE(capacity, size);
    EXPECT_EQ(capacity % size, 0U);
    EXPECT_TRUE(passes_around(on, shape, capacity));
    EXPECT_TRUE(is_refused("the largest that fits has " + std::to_string(capacity),
                           [&] { passes_around(on, {capacity + size, 256, 0, size}, 1); }));
  }
}

TEST(LaunchRules, ClustersNeedSm90) {
  const wf::detail::device_traits ampere{80, 108};
  EXPECT_TRUE(wf::detail::check_blocks({2, 32}, ampere).ok());
  EXPECT_EQ(wf::detail::check_blocks({2, 32, 0, 2}, ampere).message(),
            "warpfold: clusters need sm_90 or later, and the device is sm_80");
}

}  // namespace
}  // namespace wf_test
