// The barriers of some of a block's warps.
#include "support.hpp"

namespace sim_test {
namespace {

void sync_row() { hw::sync_part_of_block<64>(1 + static_cast<int>(thread() / 64)); }

TEST(SimNamedBarrier, HoldsEachRowInStepAtItsOwnPace) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    wf::sim::device({seed, 1}).launch({2, 960}, [] {
      auto& slots = wf::shared<unsigned[960]>();
      const unsigned partner = thread() ^ 32;
      for (unsigned round = 0; round < thread() / 64 % 4; ++round) {
        slots[thread()] = thread() + round;
        sync_row();
        EXPECT_EQ(slots[partner], partner + round);
        sync_row();
      }
    });
  }
}

TEST(SimNamedBarrier, OneRowRunsWhileAnotherWaitsForTheBlock) {
  int passed = 0;
  wf::sim::device().launch({1, 128}, [&] {
    if (thread() >= 64) {
      sync_row();
      ++passed;
    }
    hw::sync_block();
    EXPECT_EQ(passed, 64);
  });
}

template <class Kernel>
void expect_under_every_seed(Kernel kernel, std::initializer_list<std::string> phrases) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    EXPECT_TRUE(says(fault_of({1, 128}, kernel, {seed}), phrases));
  }
}

TEST(SimDivergentNamedBarrier, ALaneThatExits) {
  expect_under_every_seed(
      [] {
        if (thread() != 70) sync_row();
      },
      {"divergent barrier", "waits at barrier 2 at", "thread 70 has exited"});
}

TEST(SimDivergentNamedBarrier, AWarpThatExits) {
  expect_under_every_seed(
      [] {
        if (thread() < 96) sync_row();
      },
      {"divergent barrier", "waits at barrier 2 at", "thread 96 has exited"});
}

TEST(SimDivergentNamedBarrier, AWarpThatWaitsForTheBlock) {
  expect_under_every_seed(
      [] {
        if (thread() < 96) sync_row();
        hw::sync_block();
      },
      {"waits at barrier 2 at", "thread 96 waits at the barrier at"});
}

TEST(SimDivergentNamedBarrier, LanesOfAWarpAtDifferentNumbers) {
  expect_under_every_seed([] { hw::sync_part_of_block<64>(1 + static_cast<int>(thread() % 2)); },
                          {"divergent barrier", "barrier 1 at", "barrier 2 at"});
}

TEST(SimDivergentNamedBarrier, WarpsOnDifferentLines) {
  constexpr int line = __LINE__;
  const auto kernel = [] {
    if (thread() < 32) hw::sync_part_of_block<128>(1);
    if (thread() >= 32) hw::sync_part_of_block<128>(1);
  };
  expect_under_every_seed(kernel,
                          {".cpp:" + std::to_string(line + 2), ".cpp:" + std::to_string(line + 3)});
}

TEST(SimDivergentNamedBarrier, WarpsThatExpectDifferentCounts) {
  const auto kernel = [] {
    const hw::call_site site = hw::call_site::here();
    if (thread() < 32) hw::sync_part_of_block<64>(1, site);
    if (thread() >= 32) hw::sync_part_of_block<128>(1, site);
  };
  expect_under_every_seed(kernel, {"waits there for another number of threads"});
}

TEST(SimNamedBarrier, RefusesABadNumberOrCount) {
  EXPECT_TRUE(says(fault_of({1, 128}, [] { hw::sync_part_of_block<64>(0); }),
                   {"bad barrier", "barrier 0"}));
  EXPECT_TRUE(says(fault_of({1, 64}, [] { hw::sync_part_of_block<64>(16); }), {"from 1 to 15"}));
  EXPECT_TRUE(says(fault_of({1, 64}, [] { hw::sync_part_of_block<48>(1); }), {"48 threads"}));
  EXPECT_TRUE(says(fault_of({1, 64}, [] { hw::sync_part_of_block<96>(1); }), {"96 threads"}));
}

TEST(SimNamedBarrier, AWaitInVainBeforeItIsADeadlock) {
  const hw::chunk never{};
  const auto kernel = [&] {
    if (thread() == 40) wait_for(never);
    sync_row();
  };
  EXPECT_TRUE(says(fault_of({1, 64}, kernel), {"deadlock", "block 0, thread 40"}));
}

}  // namespace
}  // namespace sim_test
