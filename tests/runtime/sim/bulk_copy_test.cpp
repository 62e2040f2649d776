// Bulk copies, and the mailboxes that they are awaited at.
#include <warpfold/hw/mailbox.hpp>

#include "support.hpp"

namespace sim_test {
namespace {

constexpr std::uint32_t not_landed = 0xffffffff;
constexpr hw::chunk two_chunks[] = {{{1, 2, 3, 4}}, {{5, 6, 7, 8}}};

/// For the whole block.
hw::mailbox* opened_mailbox(int senders) {
  auto& box = wf::shared<hw::mailbox>();
  if (thread() == 0) hw::open_mailbox(&box, senders);
  hw::sync_block();
  return &box;
}

void load_chunk(unsigned index, hw::mailbox* box) {
  hw::copy_in_bulk(hw::dynamic_shared(), two_chunks + index, 1, box);
  hw::announce_delivery(box, hw::chunk_bytes);
}

std::uint32_t landed_word() { return hw::dynamic_shared()->word[0]; }

TEST(SimBulkCopy, AReaderThatMissesTheWaitGetsPoison) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({2, 64, 16}, [] {
      hw::mailbox* box = opened_mailbox(1);
      if (thread() == 0) load_chunk(0, box);
      hw::sync_block();
      EXPECT_EQ(landed_word(), not_landed);
      hw::sync_block();
      hw::await_delivery(box, 0);
      EXPECT_EQ(landed_word(), 1U);
    });
  }
}

TEST(SimBulkCopy, NoOtherWaitLandsIt) {
  wf::sim::device().launch({1, 1, 16}, [] {
    hw::mailbox* box = opened_mailbox(1);
    auto& other = wf::shared<hw::mailbox, struct other_tag>();
    hw::open_mailbox(&other);
    load_chunk(0, box);
    hw::wait_for_copies();
    hw::announce_delivery(&other, 0);
    hw::await_delivery(&other, 0);
    hw::await_delivery(box, 1);  // the wrong parity, which a GPU takes for the one before the first
    EXPECT_EQ(landed_word(), not_landed);
    hw::await_delivery(box, 0);
    EXPECT_EQ(landed_word(), 1U);
  });
}

TEST(SimBulkCopy, LandsOnlyOnceEverySenderHasAnnounced) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({1, 2, 16}, [] {
      hw::mailbox* box = opened_mailbox(2);
      if (thread() == 0) load_chunk(1, box);
      hw::sync_block();
      if (thread() == 1) {
        for (int turn = 0; turn < 10; ++turn) hw::keep_waiting();
        EXPECT_EQ(landed_word(), not_landed);
        hw::announce_delivery(box, 0);
      }
      hw::await_delivery(box, 0);
      EXPECT_EQ(landed_word(), 5U);
    });
  }
}

TEST(SimBulkCopy, ALoaderThatMissesTheWaitPoisonsWhatIsStillToBeRead) {
  wf::sim::device().launch({1, 1, 16}, [] {
    hw::mailbox* box = opened_mailbox(1);
    load_chunk(0, box);
    hw::await_delivery(box, 0);
    load_chunk(1, box);
    EXPECT_EQ(landed_word(), not_landed);
    hw::await_delivery(box, 1);
    EXPECT_EQ(landed_word(), 5U);
  });
}

TEST(SimBulkCopy, OneNeverAwaitedIsReported) {
  EXPECT_TRUE(says(fault_of({1, 1, 16}, [] { load_chunk(0, opened_mailbox(1)); }),
                   {"bad copy", "block 0", "no thread has waited for a bulk copy"}));
}

TEST(SimBulkCopy, MoreBytesAnnouncedThanCopiedIsADeadlock) {
  const auto kernel = [] {
    hw::mailbox* box = opened_mailbox(1);
    hw::copy_in_bulk(hw::dynamic_shared(), two_chunks, 1, box);
    hw::announce_delivery(box, 2 * hw::chunk_bytes);
    hw::await_delivery(box, 0);
  };
  EXPECT_TRUE(says(fault_of({1, 1, 16}, kernel), {"deadlock"}));
}

TEST(SimBulkCopy, MisuseIsReported) {
  const auto too_long = [] {
    hw::copy_in_bulk(hw::dynamic_shared(), two_chunks, 2, opened_mailbox(1));
  };
  EXPECT_TRUE(says(fault_of({1, 1, 16}, too_long), {"copy_in_bulk", "outside the block's shared"}));
  const auto askew = [] {
    hw::copy_in_bulk(reinterpret_cast<hw::chunk*>(wf::dynamic_shared<int>() + 1), two_chunks, 1,
                     opened_mailbox(1));
  };
  EXPECT_TRUE(says(fault_of({1, 1, 32}, askew), {"misaligned", "copy_in_bulk"}));
  const auto two_senders = [] { load_chunk(0, opened_mailbox(1)); };
  EXPECT_TRUE(says(fault_of({1, 2, 16}, two_senders), {"more threads announce"}));
}

}  // namespace
}  // namespace sim_test
