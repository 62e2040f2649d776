// Clusters: their residence, their barrier and each other's shared memory.
#include <algorithm>
#include <warpfold/hw/blocks.hpp>

#include "support.hpp"

namespace sim_test {
namespace {

TEST(SimCluster, IsResidentAsAWholeInAnyOrder) {
  for (const start_order order :
       {start_order::ascending, start_order::descending, start_order::shuffled}) {
    for (const int resident : {1, 4, 11}) {
      int live = 0;
      int most = 0;
      unsigned seen = 0;
      wf::sim::device({1, resident, order}).launch({24, 1, 0, 4}, [&] {
        most = std::max(most, ++live);
        hw::sync_cluster();
        seen |= 1U << block();
        --live;
      });
      EXPECT_EQ(seen, 0xffffffU);
      EXPECT_GE(most, 4);
      EXPECT_LE(most, resident == 11 ? 8 : 4);
    }
  }
}

TEST(SimCluster, MapsAVariableThatItsOwnerHasNotTouched) {
  struct alignas(256) tile {
    int words[64];
  };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed, 2}).launch({6, 1, 0, 2}, [] {
      if (hw::block_in_cluster() == 0) {
        int* const own = &wf::shared<tile>().words[63];
        int* const other = hw::in_cluster_block(own, 1);
        EXPECT_EQ(*other, -1);
        EXPECT_EQ(hw::in_cluster_block(other, 0), own);
        *other = static_cast<int>(block());
      }
      hw::sync_cluster();
      const tile& own = wf::shared<tile>();
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&own) % alignof(tile), 0U);
      EXPECT_EQ(own.words[63], hw::block_in_cluster() == 1 ? static_cast<int>(block()) - 1 : -1);
    });
  }
}

TEST(SimCluster, AMissingBarrierShowsUnderSomeSeed) {
  int stale = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({2, 1, 0, 2}, [&] {
      wf::shared<int>() = 5;
      if (*hw::in_cluster_block(&wf::shared<int>(), 1 - hw::block_in_cluster()) != 5) ++stale;
      hw::sync_cluster();
    });
  }
  EXPECT_GT(stale, 0);
}

void let_others_finish() {
  for (int turn = 0; turn < 100; ++turn) hw::keep_waiting();
}

TEST(SimCluster, TheMemoryOfAnExitedBlockIsPoison) {
  int late = 0;
  wf::sim::device().launch({2, 1, 0, 2}, [&] {
    wf::shared<int>() = 5;
    const int* const other = hw::in_cluster_block(&wf::shared<int>(), 1);
    hw::sync_cluster();
    if (block() == 1) return;
    let_others_finish();
    late = *other;
  });
  EXPECT_EQ(late, -1);
}

TEST(SimBadClusterAccess, ABlockThatHasExited) {
  const auto kernel = [] {
    if (block() == 1) return;
    let_others_finish();
    hw::in_cluster_block(&wf::shared<int>(), 1);
  };
  EXPECT_TRUE(says(fault_of({2, 1, 0, 2}, kernel),
                   {"bad cluster access: block 0, thread 0", "that block has exited"}));
}

TEST(SimBadClusterAccess, ARankOutsideTheCluster) {
  for (const int rank : {-1, 2}) {
    EXPECT_TRUE(
        says(fault_of({4, 1, 0, 2}, [rank] { hw::in_cluster_block(&wf::shared<int>(), rank); }),
             {"rank " + std::to_string(rank) + " of a cluster of 2", "no such block"}));
  }
}

TEST(SimBadClusterAccess, AnAddressOutsideSharedMemory) {
  int global = 0;
  EXPECT_TRUE(
      says(fault_of({1, 1}, [&] { hw::in_cluster_block(&global, 0); }), {"not in shared memory"}));
}

TEST(SimDivergentCluster, ABlockThatExits) {
  const auto kernel = [] {
    if (block() != 3) hw::sync_cluster();
  };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    EXPECT_TRUE(says(fault_of({4, 1, 0, 2}, kernel, {seed}),
                     {"divergent barrier: block 2, thread 0 waits at the cluster's barrier",
                      "block 3, thread 0 has exited"}));
  }
}

TEST(SimDivergentCluster, BlocksOnDifferentLines) {
  constexpr int line = __LINE__;
  const auto kernel = [] {
    if (block() == 1) hw::sync_cluster();
    if (block() != 1) hw::sync_cluster();
  };
  EXPECT_TRUE(says(fault_of({2, 32, 0, 2}, kernel),
                   {".cpp:" + std::to_string(line + 2), ".cpp:" + std::to_string(line + 3)}));
}

TEST(SimDivergentCluster, AWarpAtTheBlocksBarrier) {
  const auto kernel = [] {
    if (block() == 1 && thread() < 32) hw::sync_block();
    hw::sync_cluster();
  };
  EXPECT_TRUE(says(fault_of({2, 64, 0, 2}, kernel),
                   {"divergent barrier: block 1", "thread 32 waits at the cluster's barrier"}));
}

TEST(SimCluster, ADeadlockNamesTheBlocksThatCannotStart) {
  hw::chunk flag{};
  const auto kernel = [&] {
    if (block() == 3) raise_flag(flag);
    if (block() == 1) wait_for(flag);
    hw::sync_cluster();
  };
  EXPECT_TRUE(says(fault_of({4, 1, 0, 2}, kernel, {0, 2}),
                   {"Waiting: block 1, thread 0.", "block 2, block 3."}));
}

}  // namespace
}  // namespace sim_test
