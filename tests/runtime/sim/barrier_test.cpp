// Block barriers, and the report of a divergent one.
#include "support.hpp"

namespace sim_test {
namespace {

TEST(SimBarrier, HoldsBlocksOfAnySizeInStep) {
  for (const unsigned threads : {1, 7, 33, 65, 1000}) {
    wf::sim::device({threads}).launch({3, threads, threads * sizeof(unsigned)}, [threads] {
      auto* slots = wf::dynamic_shared<unsigned>();
      const unsigned neighbour = (thread() + 1) % threads;
      for (unsigned round = 0; round < 3; ++round) {
        slots[thread()] = thread() + block() + round;
        hw::sync_block();
        EXPECT_EQ(slots[neighbour], neighbour + block() + round);
        hw::sync_block();
      }
    });
  }
}

TEST(SimBarrier, AWholeBlockMayReturnEarly) {
  int passed = 0;
  wf::sim::device({0, 2}).launch({10, 64}, [&] {
    if (block() % 2 == 0) return;
    hw::sync_block();
    ++passed;
  });
  EXPECT_EQ(passed, 5 * 64);
}

TEST(SimDivergentBarrier, AThreadThatExits) {
  const auto kernel = [] {
    if (block() != 1 || thread() != 0) hw::sync_block();
  };
  // Some seeds have it exit before the other arrives, and some after.
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    EXPECT_TRUE(says(fault_of({3, 2}, kernel, {seed}),
                     {"divergent barrier: block 1, thread 1 waits", "thread 0 has exited"}));
  }
}

TEST(SimDivergentBarrier, ThreadsAtDifferentBarriers) {
  constexpr int line = __LINE__;
  const auto kernel = [] {
    if (block() == 2 && thread() == 70) hw::sync_block();
    if (block() != 2 || thread() != 70) hw::sync_block();
  };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    EXPECT_TRUE(says(
        fault_of({3, 96}, kernel, {seed}),
        {"divergent barrier: block 2", "thread 70", "barrier_test.cpp:" + std::to_string(line + 2),
         "barrier_test.cpp:" + std::to_string(line + 3)}));
  }
}

TEST(SimDivergentBarrier, ALoopWithUnequalTrips) {
  const auto kernel = [] {
    for (unsigned item = thread(); item < 65; item += 64) hw::sync_block();
  };
  EXPECT_TRUE(says(fault_of({1, 64}, kernel), {"divergent barrier: block 0, thread 0 waits"}));
}

TEST(SimDivergentBarrier, NamesPlacesInThreeDimensions) {
  const auto kernel = [] {
    if (hw::block_index().y == 1 && hw::thread_index().z == 1 && thread() == 2) hw::sync_block();
  };
  EXPECT_TRUE(says(fault_of({{1, 2}, {4, 1, 2}}, kernel), {"block (0, 1, 0), thread (2, 0, 1)"}));
}

}  // namespace
}  // namespace sim_test
