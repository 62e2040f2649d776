// Seeds, residency and start orders.
#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include "support.hpp"

namespace sim_test {
namespace {

std::vector<unsigned> trace(std::uint64_t seed) {
  std::vector<unsigned> steps;
  wf::sim::device({seed}).launch({4, 64}, [&] {
    steps.push_back(block() * 64 + thread());
    hw::sync_block();
    steps.push_back(block() * 64 + thread());
  });
  return steps;
}

std::vector<unsigned> starts(unsigned blocks, start_order order, std::uint64_t seed = 0) {
  std::vector<unsigned> started;
  wf::sim::device({seed, 1, order}).launch({blocks, 1}, [&] { started.push_back(block()); });
  return started;
}

TEST(SimSchedule, ASeedFixesTheInterleaving) {
  std::set<std::vector<unsigned>> traces;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    EXPECT_EQ(trace(seed), trace(seed));
    traces.insert(trace(seed));
  }
  EXPECT_EQ(traces.size(), seeds);
}

TEST(SimSchedule, AnyBlockWarpOrLaneCanComeFirst) {
  std::set<unsigned> blocks;
  std::set<unsigned> warps;
  std::set<unsigned> lanes;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const unsigned first = trace(seed).front();
    blocks.insert(first / 64);
    warps.insert(first / 32);
    lanes.insert(first % 32);
  }
  EXPECT_EQ(blocks.size(), 4U);
  EXPECT_EQ(warps.size(), 8U);
  EXPECT_EQ(lanes.size(), 32U);
}

/// In how many seeds thread 0 reads what `writer` wrote, with only `sync` between them.
std::uint64_t seeds_that_see(unsigned writer, void (*sync)()) {
  std::uint64_t seen = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({1, 64}, [&] {
      hw::sync_block();
      if (thread() == writer) wf::shared<int>() = 1;
      sync();
      if (thread() == 0 && wf::shared<int>() == 1) ++seen;
    });
  }
  return seen;
}

TEST(SimSchedule, AMissingWarpSyncShows) {
  const std::uint64_t seen = seeds_that_see(1, [] {});
  EXPECT_GT(seen, 0U);
  EXPECT_LT(seen, seeds);
  EXPECT_EQ(seeds_that_see(1, [] { hw::sync_warp(); }), seeds);
}

TEST(SimSchedule, AMissingBarrierShows) {
  const std::uint64_t seen = seeds_that_see(32, [] { hw::sync_warp(); });
  EXPECT_GT(seen, 0U);
  EXPECT_LT(seen, seeds);
  EXPECT_EQ(seeds_that_see(32, [] { hw::sync_block(); }), seeds);
}

TEST(SimSchedule, ResidentBlocksOverlapUpToTheLimit) {
  for (const int resident : {1, 2, 5}) {
    int live = 0;
    int most_live = 0;
    wf::sim::device({0, resident}).launch({60, 64}, [&] {
      if (thread() == 0) most_live = std::max(most_live, ++live);
      for (int round = 0; round < 10; ++round) hw::sync_block();
      if (thread() == 0) --live;
    });
    EXPECT_EQ(most_live, resident);
  }
}

TEST(SimSchedule, HoldsMoreStacksThanAProcessHasMappings) {
  constexpr unsigned blocks = 132;
  constexpr unsigned threads = 256;
  std::uint32_t arrived = 0;
  hw::chunk all_here{};
  wf::sim::device({0, blocks}).launch({blocks, threads}, [&] {
    hw::sync_block();
    if (thread() == 0) {
      if (hw::wrapping_increment(&arrived, blocks) == blocks - 1) raise_flag(all_here);
      wait_for(all_here);
    }
    hw::sync_block();
  });
  EXPECT_EQ(arrived, blocks);
}

TEST(SimSchedule, BlocksStartInTheChosenOrder) {
  EXPECT_EQ(starts(4, start_order::ascending), (std::vector<unsigned>{0, 1, 2, 3}));
  EXPECT_EQ(starts(4, start_order::descending), (std::vector<unsigned>{3, 2, 1, 0}));
  EXPECT_NE(starts(50, start_order::shuffled), starts(50, start_order::ascending));
  EXPECT_NE(starts(50, start_order::shuffled, 1), starts(50, start_order::shuffled, 2));
  EXPECT_EQ(starts(50, start_order::shuffled, 1), starts(50, start_order::shuffled, 1));
}

TEST(SimSchedule, AShuffledOrderStartsEachBlockOnce) {
  for (const unsigned blocks : {1, 2, 3, 15, 16, 17, 64, 65, 1000}) {
    std::vector<unsigned> started = starts(blocks, start_order::shuffled, blocks);
    std::sort(started.begin(), started.end());
    std::vector<unsigned> every_block(blocks);
    std::iota(every_block.begin(), every_block.end(), 0U);
    EXPECT_EQ(started, every_block);
  }
}

}  // namespace
}  // namespace sim_test
