// Shapes, arguments, bad input and the life of a device.
#include <array>
#include <cfenv>
#include <thread>
#include <vector>

#include "support.hpp"

namespace sim_test {
namespace {

unsigned rank_of(wf::index3 at, wf::index3 extent) {
  return at.x + extent.x * (at.y + extent.y * at.z);
}

TEST(SimLaunch, RunsEachThreadOfAThreeDimensionalGridOnce) {
  std::vector<int> visits(std::size_t{24} * 105);
  wf::sim::device().launch({{2, 3, 4}, {7, 5, 3}}, [&] {
    EXPECT_EQ(hw::grid_extent().z, 4U);
    EXPECT_EQ(hw::block_extent().z, 3U);
    ++visits.at(rank_of(hw::block_index(), hw::grid_extent()) * 105 +
                rank_of(hw::thread_index(), hw::block_extent()));
  });
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

TEST(SimLaunch, FormsWarpsAlongXFirst) {
  wf::sim::device().launch({1, {12, 8}}, [] {
    const unsigned rank = rank_of(hw::thread_index(), hw::block_extent());
    EXPECT_EQ(hw::shuffle(hw::all_lanes, rank, 0), rank / 32 * 32);
  });
}

WF_KERNEL void reverse_each_block(int* items, int added) {
  auto& tile = wf::shared<int[4]>();
  added += static_cast<int>(thread());  // a parameter is the thread's own
  tile[thread()] = items[block() * 4 + thread()] + added;
  hw::sync_block();
  items[block() * 4 + thread()] = tile[3 - thread()];
}

TEST(SimLaunch, RunsAKernelFunctionWithArguments) {
  std::vector<int> items{0, 10, 20, 30, 40, 50, 60, 70};
  EXPECT_TRUE(wf::sim::device().launch({2, 4}, reverse_each_block, items.data(), 100).ok());
  EXPECT_EQ(items, (std::vector<int>{133, 122, 111, 100, 173, 162, 151, 140}));
}

TEST(SimLaunch, GivesEachThreadItsOwnCopyOfAMutableKernel) {
  wf::sim::device().launch({2, 8}, [calls = 0]() mutable { EXPECT_EQ(++calls, 1); });
}

TEST(SimLaunch, RoundsToNearestWhateverTheHostDoes) {
  int in_kernel = FE_UPWARD;
  std::thread([&] {
    std::fesetround(FE_UPWARD);
    wf::sim::device().launch({1, 1}, [&] { in_kernel = std::fegetround(); });
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }).join();
  EXPECT_EQ(in_kernel, FE_TONEAREST);
}

TEST(SimLaunch, TakesTheLargestBlock) {
  int threads = 0;
  wf::sim::device().launch({2, 1024, 227 << 10}, [&] { ++threads; });
  EXPECT_EQ(threads, 2048);
}

TEST(SimLaunch, RefusesShapesThatAGpuWould) {
  const auto refusal = [](wf::launch_shape shape) {
    return error_of(wf::errc::invalid_argument, shape, [] { ADD_FAILURE() << "it ran"; });
  };
  EXPECT_TRUE(says(refusal({0, 1}), {"grid.x is 0"}));
  EXPECT_TRUE(says(refusal({1U << 31, 1}), {"grid.x is 2147483648"}));
  EXPECT_TRUE(says(refusal({{1, 65536}, 1}), {"grid.y is 65536"}));
  EXPECT_TRUE(says(refusal({{1, 1, 65536}, 1}), {"grid.z is 65536"}));
  EXPECT_TRUE(says(refusal({1, 0}), {"block.x is 0"}));
  EXPECT_TRUE(says(refusal({1, 1025}), {"block.x is 1025"}));
  EXPECT_TRUE(says(refusal({1, {1, 0}}), {"block.y is 0"}));
  EXPECT_TRUE(says(refusal({1, {1, 1, 65}}), {"block.z is 65"}));
  EXPECT_TRUE(says(refusal({1, {33, 32}}), {"threads in a block is 1056"}));
  EXPECT_TRUE(says(refusal({1, 1, (227 << 10) + 1}), {"shared_bytes is 232449"}));
}

TEST(SimLaunch, RefusesBadConfigs) {
  const auto refusal = [](wf::sim::config settings) {
    wf::sim::device on(settings);
    EXPECT_EQ(driver::open(on).code(), wf::errc::invalid_argument);
    return error_of(wf::errc::invalid_argument, {1, 1}, [] {}, settings);
  };
  EXPECT_TRUE(says(refusal({0, 0}), {"resident_blocks is 0"}));
  EXPECT_TRUE(says(refusal({0, -1}), {"resident_blocks is -1"}));
  EXPECT_TRUE(says(refusal({0, 1, static_cast<start_order>(7)}), {"order"}));
  EXPECT_TRUE(says(refusal({0, 1, start_order::ascending, 100}), {"stack_bytes is 100"}));
}

TEST(SimLaunch, RefusesANullKernel) {
  void (*kernel)() = nullptr;
  EXPECT_TRUE(says(error_of(wf::errc::invalid_argument, {1, 1}, kernel), {"kernel is null"}));
}

TEST(SimLaunch, RefusesALaunchFromAKernel) {
  const auto launches = [] { wf::sim::device().launch({1, 1}, [] {}); };
  EXPECT_TRUE(says(error_of(wf::errc::invalid_argument, {1, 1}, launches), {"cannot launch"}));
}

std::uint32_t* scratch_of(wf::sim::device& on, std::size_t bytes) {
  wf::detail::board_memory board{};
  EXPECT_TRUE(driver::board(on, bytes, board).ok());
  void* const at = board.header;
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(at) % 16, 0U);
  return static_cast<std::uint32_t*>(at);
}

TEST(SimScratch, PersistsUntilItGrows) {
  wf::sim::device on;
  on.launch({3, 5}, hw::wrapping_increment, scratch_of(on, 64), 100U);
  EXPECT_EQ(*scratch_of(on, 32), 15U);
  wf::sim::device moved = std::move(on);
  EXPECT_EQ(*scratch_of(moved, 64), 15U);
  EXPECT_EQ(*scratch_of(moved, 128), 0U);
}

TEST(SimScratch, IsZeroedByAFaultAndTheDeviceGoesOn) {
  wf::sim::device on;
  std::uint32_t* count = scratch_of(on, 16);
  const auto counts_then_diverges = [count] {
    ++*count;
    if (thread() != 0) hw::sync_block();
  };
  EXPECT_THROW(on.launch({4, 64}, counts_then_diverges), wf::error);
  EXPECT_EQ(*count, 0U);
  on.launch({4, 64}, hw::wrapping_increment, count, 1000U);
  EXPECT_EQ(*count, 256U);
}

TEST(SimLaunch, PassesAKernelsExceptionToTheCaller) {
  wf::sim::device on;
  std::uint32_t* count = scratch_of(on, 16);
  const auto throws = [count] {
    ++*count;
    hw::sync_block();
    if (block() == 2 && thread() == 40) throw std::out_of_range("planted");
    hw::sync_block();
  };
  EXPECT_THROW(on.launch({4, 64}, throws), std::out_of_range);
  on.launch({4, 64}, hw::wrapping_increment, count, 1000U);
  EXPECT_EQ(*count, 256U);
}

TEST(SimLaunch, DevicesOnSeparateHostThreadsDoNotMeet) {
  const auto trace = [](std::vector<unsigned>* steps) {
    wf::sim::device({7}).launch({100, 64}, [steps] {
      for (int round = 0; round < 10; ++round) {
        steps->push_back(block() * 64 + thread());
        hw::sync_block();
      }
    });
  };
  std::vector<unsigned> alone;
  trace(&alone);
  std::array<std::vector<unsigned>, 3> together;
  std::vector<std::thread> hosts;
  hosts.reserve(together.size());
  for (auto& steps : together) hosts.emplace_back(trace, &steps);
  for (std::thread& host : hosts) host.join();
  for (const auto& steps : together) EXPECT_EQ(steps, alone);
}

/// Puts `kibibytes` on the stack, then calls `at_bottom`.
[[gnu::noinline]] void descend(int kibibytes, void (*at_bottom)()) {
  // AddressSanitizer may move an array off the stack, but not this.
  auto* filler = static_cast<volatile char*>(__builtin_alloca(1024));
  filler[0] = 0;
  kibibytes > 1 ? descend(kibibytes - 1, at_bottom) : at_bottom();
  filler[1] = 0;
}

TEST(SimStack, OverflowIsReportedAndALargerStackCuresIt) {
  const auto deep = [] { descend(thread() == 3 ? 33 : 1, [] { hw::sync_warp(); }); };
  EXPECT_TRUE(says(fault_of({1, 8}, deep, {0, 1, start_order::ascending, 32 << 10}),
                   {"stack overflow", "block 0, thread 3", "32768"}));
  EXPECT_TRUE(wf::sim::device({0, 1, start_order::ascending, 128 << 10}).launch({1, 8}, deep).ok());
}

TEST(SimStackDeathTest, RunawayRecursionHitsTheGuard) {
  // The last thread has other stacks below its own, which it would otherwise overwrite unnoticed.
  const auto runaway = [] {
    if (thread() == 7) descend(1024, [] { std::_Exit(0); });
  };
  EXPECT_DEATH(wf::sim::device().launch({1, 8}, runaway), "");
}

TEST(SimLaunchDeathTest, AThreadFunctionOutsideALaunchStops) {
  EXPECT_DEATH(hw::sync_block(), "outside wf::sim::device::launch");
  EXPECT_DEATH(wf::shared<int>(), "outside wf::sim::device::launch");
}

}  // namespace
}  // namespace sim_test
