// Shared memory, asynchronous copies and chunk accesses.
#include <cmath>
#include <vector>

#include "support.hpp"

namespace sim_test {
namespace {

constexpr std::uint32_t poison = 0xffffffff;

TEST(SimShared, StartsPoisonedInEveryBlock) {
  wf::sim::device({0, 2}).launch({6, 1, 8}, [] {
    EXPECT_EQ(std::exchange(wf::shared<std::uint32_t>(), 0), poison);
    EXPECT_TRUE(std::isnan(std::exchange(wf::shared<double>(), 0)));
    EXPECT_EQ(std::exchange(wf::dynamic_shared<std::uint32_t>()[1], 0), poison);
  });
}

TEST(SimShared, BelongsToOneBlockTypeAndTag) {
  struct other;
  wf::sim::device().launch({20, 40}, [] {
    auto& plain = wf::shared<unsigned>();
    auto& tagged = wf::shared<unsigned, other>();
    if (thread() == 0) plain = block();
    if (thread() == 39) tagged = block() + 100;
    hw::sync_block();
    EXPECT_EQ(plain, block());
    EXPECT_EQ(tagged, block() + 100);
  });
}

TEST(SimShared, IsAlignedForItsType) {
  struct alignas(256) wide {
    char byte;
  };
  wf::sim::device().launch({4, 1, 1}, [] {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&wf::shared<wide>()) % 256, 0U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(wf::dynamic_shared<char>()) % 16, 0U);
  });
}

TEST(SimShared, HasTheLimitsOfAGpu) {
  const auto largest = [] { wf::shared<char[48 << 10]>(); };
  EXPECT_TRUE(wf::sim::device().launch({2, 1, 179 << 10}, largest).ok());
  EXPECT_TRUE(says(fault_of({1, 1, 180 << 10}, largest),
                   {"too much shared memory", "block 0, thread 0", "184320 dynamic"}));
  EXPECT_TRUE(says(fault_of({1, 1}, [] { wf::shared<char[49 << 10]>(); }), {"50176 static"}));
}

TEST(SimCopy, LandsOnlyAtTheWaitOfItsOwnThread) {
  const hw::chunk source{{1, 2, 3, 4}};
  wf::sim::device().launch({3, 2}, [&] {
    auto& landing = wf::shared<hw::chunk>();
    if (thread() == 0) {
      landing = {};
      hw::copy_async(&landing, &source);
    }
    hw::sync_block();
    if (thread() == 1) hw::wait_for_copies();
    hw::sync_block();
    EXPECT_EQ(landing.word[3], poison);
    hw::sync_block();
    hw::wait_for_copies();
    hw::sync_block();
    EXPECT_EQ(landing.word[3], 4U);
  });
}

TEST(SimCopy, OneNeverAwaitedDoesNotReachTheNextBlock) {
  const hw::chunk source{{1, 2, 3, 4}};
  wf::sim::device({0, 1}).launch({2, 1, 16}, [&] {
    hw::wait_for_copies();
    EXPECT_EQ(hw::dynamic_shared()->word[0], poison);
    hw::copy_async(hw::dynamic_shared(), &source);
  });
}

TEST(SimCopy, NeedsADestinationInSharedMemory) {
  const hw::chunk source{};
  EXPECT_TRUE(
      says(fault_of({1, 3, 40}, [&] { hw::copy_async(hw::dynamic_shared() + thread(), &source); }),
           {"block 0, thread 2", "outside the block's shared memory"}));
}

TEST(SimChunk, MisalignedAccessesAreReported) {
  hw::chunk room[2] = {};
  auto* askew = reinterpret_cast<hw::chunk*>(&room[0].word[1]);
  const auto reports = [](const char* access, auto kernel) {
    return says(fault_of({1, 1, 32}, kernel),
                {"misaligned", "block 0, thread 0", access, "4 bytes"});
  };
  EXPECT_TRUE(reports("load_relaxed", [&] { hw::load_relaxed(askew); }));
  EXPECT_TRUE(reports("store_relaxed", [&] { hw::store_relaxed(askew, {}); }));
  EXPECT_TRUE(reports("prefetch_to_l2", [&] { hw::prefetch_to_l2(askew, 1); }));
  EXPECT_TRUE(reports("copy_async", [&] { hw::copy_async(hw::dynamic_shared(), askew); }));
  EXPECT_TRUE(reports("copy_async", [&] {
    hw::copy_async(reinterpret_cast<hw::chunk*>(wf::dynamic_shared<int>() + 1), room);
  }));
}

TEST(SimChunk, AWrappingIncrementHandsOutEachCountOnce) {
  std::uint32_t counter = 0;
  std::vector<int> taken(120);
  wf::sim::device().launch({3, 40}, [&] { ++taken.at(hw::wrapping_increment(&counter, 119)); });
  EXPECT_EQ(taken, std::vector<int>(120, 1));
  EXPECT_EQ(counter, 0U);
}

#if defined(__SANITIZE_ADDRESS__)

TEST(SimSanitizerDeathTest, SeesAnOverrunOfSharedMemory) {
  wf::sim::device on;
  const auto overrun = [](int* items) { items[thread()] = 0; };
  EXPECT_DEATH(on.launch({1, 6}, [&] { overrun(wf::shared<int[5]>()); }), "heap-buffer-overflow");
  EXPECT_DEATH(on.launch({1, 6, 20}, [&] { overrun(wf::dynamic_shared<int>()); }),
               "heap-buffer-overflow");
}

TEST(SimSanitizerDeathTest, SeesAPrefetchPastTheEnd) {
  wf::sim::device on;
  const std::vector<hw::chunk> chunks(4);
  EXPECT_TRUE(on.launch({1, 1}, hw::prefetch_to_l2, chunks.data(), 4).ok());
  EXPECT_DEATH(on.launch({1, 1}, hw::prefetch_to_l2, chunks.data(), 5), "heap-buffer-overflow");
}

#endif

}  // namespace
}  // namespace sim_test
