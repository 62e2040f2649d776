// What a cooperative launch does on the simulator alone.
#include <algorithm>
#include <warpfold/hw/blocks.hpp>

#include "support.hpp"
#include "support/errors.hpp"

namespace sim_test {
namespace {

using wf::detail::grid_memory;

TEST(SimCooperative, TheCapacityIsResidentBlocksInWholeClusters) {
  const auto capacity = [](int resident, unsigned cluster) {
    int blocks = 0;
    wf::sim::device({0, resident})
        .cooperative_capacity({1, 32, 0, cluster}, [](wf::grid_scratch) {}, blocks);
    return blocks;
  };
  EXPECT_EQ(capacity(13, 1), 13);
  EXPECT_EQ(capacity(13, 4), 12);
  EXPECT_EQ(capacity(3, 4), 4);
  EXPECT_TRUE(wf_test::is_refused("resident_blocks is 0", [&] { capacity(0, 1); }));
}

TEST(SimCooperative, OnlyTheCounterSurvivesALaunch) {
  wf::sim::device on;
  for (std::uint32_t launch = 0; launch < 3; ++launch) {
    on.launch_cooperative({1, 1}, [launch](wf::grid_scratch scratch) {
      const grid_memory memory{scratch};
      EXPECT_EQ(hw::add_release(memory.counter(), 1), launch);
      const auto bytes = grid_memory::bytes_for(1, 1) - hw::cache_line_bytes;
      unsigned char* const rest = memory.slots(0, 1);
      EXPECT_TRUE(std::all_of(rest, rest + bytes, [](int byte) { return byte == 0xff; }));
      std::fill_n(rest, bytes, 0);
    });
  }
}

TEST(SimCooperative, ABlockThatSkipsAMeetingIsADeadlockAndTheCounterIsReset) {
  wf::sim::device on;
  const auto meet = [](wf::grid_scratch scratch, unsigned absent) {
    if (block() == absent) return;
    std::uint64_t* const counter = grid_memory{scratch}.counter();
    EXPECT_LT(hw::add_release(counter, 1), 3U);
    while (hw::load_acquire(counter) < 3) hw::keep_waiting_eagerly();
  };
  EXPECT_TRUE(wf_test::fails_with(wf::errc::kernel_fault, "Every block has started",
                                  [&] { on.launch_cooperative({3, 1}, meet, 1U); }));
  on.launch_cooperative({3, 1}, meet, 3U);
}

TEST(SimCooperative, TheScansScratchIsApart) {
  wf::sim::device on;
  wf::detail::board_memory board{};
  ASSERT_TRUE(driver::board(on, 1024, board).ok());
  on.launch_cooperative({1, 1},
                        [](wf::grid_scratch scratch) { *grid_memory{scratch}.counter() = 1; });
  const auto* const bytes = reinterpret_cast<const unsigned char*>(board.header);
  EXPECT_EQ(std::count(bytes, bytes + 1024, 0), 1024);
}

TEST(SimStop, NamesTheCauseTheBlockAndTheThread) {
  const auto kernel = [] {
    if (block() == 2 && thread() == 5) hw::stop("the reason");
  };
  EXPECT_EQ(fault_of({3, 8}, kernel), "warpfold: stopped in block 2, thread 5: the reason");
}

}  // namespace
}  // namespace sim_test
