// Shuffles and ballots, and the report of a missing lane.
#include <vector>

#include "support.hpp"

namespace sim_test {
namespace {

using hw::all_lanes;

template <class Operation>
std::vector<unsigned> on_eight_lanes(Operation operation) {
  std::vector<unsigned> results(8);
  wf::sim::device().launch({1, 8}, [&] { results[thread()] = operation(thread()); });
  return results;
}

TEST(SimWarp, ShufflesStayInTheirSegment) {
  using lanes = std::vector<unsigned>;
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle(0xff, x, 5); }),
            (lanes{5, 5, 5, 5, 5, 5, 5, 5}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle(0xff, x, 5, 4); }),
            (lanes{1, 1, 1, 1, 5, 5, 5, 5}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle(0xff, x, -1, 4); }),
            (lanes{3, 3, 3, 3, 7, 7, 7, 7}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle_up(0xff, x, 1, 4); }),
            (lanes{0, 0, 1, 2, 4, 4, 5, 6}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle_down(0xff, x, 2, 4); }),
            (lanes{2, 3, 2, 3, 6, 7, 6, 7}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle_xor(0xff, x, 3, 4); }),
            (lanes{3, 2, 1, 0, 7, 6, 5, 4}));
  EXPECT_EQ(on_eight_lanes([](unsigned x) { return hw::shuffle_xor(0xff, x, 4, 4); }),
            (lanes{0, 1, 2, 3, 0, 1, 2, 3}));
}

TEST(SimWarp, AChainOfShufflesSumsEachWarp) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({2, 96}, [] {
      unsigned total = thread();
      for (int bit = 1; bit < 32; bit *= 2) total += hw::shuffle_xor(all_lanes, total, bit);
      EXPECT_EQ(total, thread() / 32 * 1024 + 496);
    });
  }
}

TEST(SimWarp, APartialWarpMayNameLanesThatDoNotExist) {
  wf::sim::device().launch({1, 37}, [] {
    hw::sync_warp();
    EXPECT_EQ(hw::ballot(all_lanes, thread() % 2 == 0), thread() < 32 ? 0x55555555U : 0x15U);
    EXPECT_EQ(hw::shuffle(all_lanes, thread(), 4), thread() / 32 * 32 + 4);
  });
}

TEST(SimWarp, SubWarpsDivergeAndMeetAgain) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({1, 32}, [] {
      const unsigned quad = thread() / 4;
      const unsigned mask = 0xfU << quad * 4;
      for (unsigned round = 0; round < quad; ++round) {
        EXPECT_EQ(hw::shuffle_xor(mask, thread() + round, 1, 4), (thread() ^ 1) + round);
        EXPECT_EQ(hw::ballot(mask, true), mask);
      }
      EXPECT_EQ(hw::ballot(all_lanes, true), all_lanes);
    });
  }
}

TEST(SimWarp, LanesMayReachOneShuffleFromDifferentLines) {
  wf::sim::device().launch({1, 2}, [] {
    if (thread() == 0) {
      EXPECT_EQ(hw::shuffle(3, 10, 1), 11U);
    } else {
      EXPECT_EQ(hw::shuffle(3, 11, 0), 10U);
    }
  });
}

TEST(SimMissingLane, ALaneThatExits) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const auto kernel = [] {
      if (block() != 2 || thread() != 37) hw::shuffle(all_lanes, 0, 0);
    };
    EXPECT_TRUE(says(fault_of({3, 64}, kernel, {seed}),
                     {"missing lane: block 2, thread ", "shuffle with mask 0xffffffff",
                      "warp_test.cpp:", "lane 5 (thread 37) has exited"}));
  }
}

TEST(SimMissingLane, ALaneThatSkipsABallotOrASync) {
  const auto votes = [] { return thread() == 1 ? 0 : hw::ballot(3, true); };
  EXPECT_TRUE(says(fault_of({1, 2}, votes), {"block 0, thread 0 calls ballot", "(thread 1)"}));
  const auto syncs = [] {
    if (thread() == 1) hw::sync_warp();
  };
  EXPECT_TRUE(says(fault_of({1, 2}, syncs), {"block 0, thread 1 calls sync_warp", "(thread 0)"}));
}

TEST(SimMissingLane, ReadingPastAPartialWarp) {
  EXPECT_TRUE(says(fault_of({1, 37}, [] { hw::shuffle_down(all_lanes, 0, 1); }),
                   {"block 0, thread 36", "lane 5 is read but does not exist"}));
}

TEST(SimMissingLane, ReadingOutsideTheMask) {
  const auto kernel = [] {
    if (thread() < 4) hw::shuffle_down(0xf, 0, 1);
  };
  EXPECT_TRUE(says(fault_of({1, 32}, kernel),
                   {"block 0, thread 3", "lane 4 (thread 4) is read but is not in the mask"}));
}

TEST(SimMissingLane, ACallerOutsideItsOwnMask) {
  EXPECT_TRUE(says(fault_of({1, 5}, [] { hw::sync_warp(0xf); }),
                   {"block 0, thread 4", "is the caller and is not in the mask"}));
}

TEST(SimMissingLane, ALaneAtAnotherOperation) {
  const auto kernel = [] {
    thread() == 9 ? hw::ballot(all_lanes, true) : hw::shuffle(all_lanes, 0, 0);
  };
  EXPECT_TRUE(says(fault_of({1, 32}, kernel),
                   {"missing lane: block 0", "thread 9", "ballot with", "shuffle with"}));
}

TEST(SimMissingLane, ALaneWithAnotherMask) {
  EXPECT_TRUE(says(fault_of({1, 3}, [] { hw::sync_warp(thread() == 1 ? 3 : 7); }),
                   {"missing lane: block 0", "thread 1", "0x00000003", "0x00000007"}));
}

TEST(SimMissingLane, IsNamedAsTheCauseWhenOtherBlocksWaitForIt) {
  hw::chunk flag{};
  const auto kernel = [&] {
    if (block() == 0) {
      wait_for(flag);
      return;
    }
    if (thread() != 6) hw::sync_warp();
    hw::sync_block();
    raise_flag(flag);
  };
  EXPECT_TRUE(says(fault_of({2, 32}, kernel),
                   {"missing lane: block 1, thread 0", "lane 6 (thread 6) waits at the barrier"}));
}

TEST(SimWarp, RefusesAWidthThatIsNoPowerOfTwo) {
  for (const int width : {0, 7, 64}) {
    EXPECT_TRUE(says(fault_of({1, 1}, [=] { hw::shuffle(1, 0, 0, width); }),
                     {"block 0, thread 0", "width of " + std::to_string(width)}));
  }
}

}  // namespace
}  // namespace sim_test
