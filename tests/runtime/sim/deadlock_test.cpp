// Waiting for other threads: what is reported as a deadlock, and what must not be.
#include <vector>

#include "support.hpp"

namespace sim_test {
namespace {

/// Each block waits for the one before it.
struct relay {
  hw::chunk* done;

  void operator()() const {
    if (thread() == 5 && block() > 0) wait_for(done[block() - 1]);
    hw::sync_block();
    if (thread() == 0) raise_flag(done[block()]);
  }
};

TEST(SimDeadlock, NotWhenBlocksWaitForEarlierOnes) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    std::vector<hw::chunk> done(40);
    wf::sim::device({seed, 1 + static_cast<int>(seed)}).launch({40, 33}, relay{done.data()});
    EXPECT_EQ(done.back().word[0], 1U);
  }
}

TEST(SimDeadlock, WhenTheAwaitedBlockCannotBecomeResident) {
  std::vector<hw::chunk> done(4);
  EXPECT_TRUE(says(fault_of({4, 64}, relay{done.data()}, {0, 2, start_order::descending}),
                   {"deadlock", "block 3, thread 5", "block 2, thread 5",
                    "Cannot start, with resident_blocks = 2: block 1, block 0."}));
  wf::sim::device({0, 4, start_order::descending}).launch({4, 64}, relay{done.data()});
  EXPECT_EQ(done.back().word[0], 1U);
}

TEST(SimDeadlock, WhenEveryThreadOfManyWarpsWaits) {
  const hw::chunk never{};
  EXPECT_TRUE(says(fault_of({10, 256}, [&] { wait_for(never); }, {0, 10}),
                   {"deadlock", "block 0, thread 0", "and 2 more", "Every block has started"}));
}

TEST(SimDeadlock, WhenOneLanePollsForItsWarp) {
  const hw::chunk never{};
  const auto kernel = [&] {
    bool raised = false;
    while (hw::ballot(hw::all_lanes, raised) == 0) {
      if (thread() != 2) continue;
      raised = is_raised(never);
      hw::keep_waiting();
    }
  };
  EXPECT_TRUE(says(fault_of({1, 4}, kernel), {"deadlock", "block 0, thread 2"}));
}

TEST(SimDeadlock, NotWhileAnotherThreadWorksForLong) {
  hw::chunk done{};
  int released = 0;
  wf::sim::device().launch({2, 32}, [&] {
    if (block() == 0) {
      for (int step = 0; step < 20000; ++step) hw::sync_warp();
      raise_flag(done);
    }
    wait_for(done);
    ++released;
  });
  EXPECT_EQ(released, 64);
}

TEST(SimDeadlock, NotWhenThreadsTakeTurnsThroughPlainStores) {
  unsigned turn = 0;
  wf::sim::device().launch({1, 1024}, [&] {
    while (turn != thread()) hw::keep_waiting();
    ++turn;
    hw::sync_block();
  });
  EXPECT_EQ(turn, 1024U);
}

TEST(SimDeadlock, NotWhenABusyThreadWaitsForAPoller) {
  bool asked = false;
  bool answered = false;
  wf::sim::device().launch({2, 1}, [&] {
    if (block() == 0) {
      while (!asked) hw::keep_waiting();
      answered = true;
    } else {
      for (int step = 0; step < 10000; ++step) hw::sync_warp();
      asked = true;
      while (!answered) hw::sync_warp();
    }
  });
  EXPECT_TRUE(answered);
}

TEST(SimDeadlock, NotWhenAThreadRereadsAWordAndMovesOn) {
  const hw::chunk constant{{3, 0, 0, 0}};
  unsigned total = 0;
  wf::sim::device().launch({1, 1}, [&] {
    for (int step = 0; step < 500000; ++step) total += hw::load_relaxed(&constant).word[0];
  });
  EXPECT_EQ(total, 1500000U);
}

}  // namespace
}  // namespace sim_test
