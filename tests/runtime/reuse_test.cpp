// One backend over many calls, and several at once.
#include <atomic>
#include <future>
#include <numeric>

#include "support/common_calls.hpp"

namespace wf_test {
namespace {

using Reuse = backend_test;

#if defined(WF_TEST_GPU)
constexpr int repeats = 100;
#else
constexpr int repeats = 4;
#endif

TEST_F(Reuse, StaleTotalsAreNotTakenForFreshOnes) {
  constexpr int64_t n = 20000;
  const float_scan floats(n);
  for (int64_t round = 0; round < 12; ++round) {
    floats.run(on, small_tiles);
    // Tile totals near the count of launches, which could pass for a stamp of one.
    std::vector<int64_t> items(n);
    for (int64_t i = 0; i < n; i += 512) items[i] = 2 * round + i / 512 % 5;
    const buffer<int64_t> data(items);
    inclusive_sum(on, data.data(), data.data(), n, small_tiles);
    std::partial_sum(items.begin(), items.end(), items.begin());
    ASSERT_TRUE(data.holds(items)) << "round " << round;
  }
  EXPECT_TRUE(floats.is_right());
}

TEST_F(Reuse, LengthsGrowAndShrink) {
  for (const int64_t n : {3000, 100000, 1, 5000, 200000, 0, 100000}) {
    const float_scan scan(n, n);
    scan.run(on, {1, 2, n % 3 == 0 ? wf::tile_claim::ticket : wf::tile_claim::block_index});
    EXPECT_TRUE(scan.is_right()) << n;
  }
}

TEST_F(Reuse, CallsInARowSeeEachOthersResults) {
  std::vector<float> items = random_floats(50000);
  const buffer<float> data(items);
  for (int round = 0; round < 4; ++round) {
    inclusive_sum(on, data.data(), data.data(), 50000, small_tiles);
    items = prefix_sums(items);
  }
  EXPECT_TRUE(data.holds(items));
}

TEST_F(Reuse, TemporaryBackend) {
  float_scan scan(100000);
  for (uint64_t seed = 0; seed < 3; ++seed) {
    scan.renew(seed);
    inclusive_sum(make_backend(), scan.in.data(), scan.out.data(), scan.length);
    EXPECT_TRUE(scan.is_right());
  }
}

TEST_F(Reuse, TwoHostThreadsWithABackendEach) {
  const auto work = [](uint64_t seed) {
    backend own = make_backend();
    float_scan scan(300000);
    for (uint64_t round = 0; round < 3; ++round) {
      scan.renew(seed + round);
      for (int i = 0; i < repeats / 4; ++i) scan.run(own);
      EXPECT_TRUE(scan.is_right());
    }
  };
  auto other = std::async(std::launch::async, work, 100);
  work(200);
  other.get();
}

TEST_F(Reuse, SameBitsEachTimeBesideOtherWork) {
  constexpr int n = 1000000;
  std::vector<float> items(n);
  for (int i = 0; i < n; ++i) items[i] = float(i * M_PI - std::floor(i * M_PI));
  const std::vector<float> expected = prefix_sums(items);
  const buffer<float> in(items);
  buffer<float> out(n);

  // Stops the other work on every way out, before its future waits for it.
  struct other_work {
    std::atomic<bool> is_wanted{true};
    std::future<void> running;
    ~other_work() { is_wanted = false; }
  } other;
  other.running = std::async(std::launch::async, [&other] {
    backend own = make_backend();
    const float_scan scan(n);
    do {
      for (int i = 0; i < repeats / 4; ++i) scan.run(own, small_tiles);
      float first = 0;
      memory::download(&first, scan.out.data(), sizeof(first));  // keeps the queue short
    } while (other.is_wanted);
    EXPECT_TRUE(scan.is_right());
  });
  for (int round = 0; round < repeats; ++round) {
    out.wipe();
    inclusive_sum(on, in.data(), out.data(), n);
    ASSERT_TRUE(out.holds(expected)) << "round " << round;
  }
  other.is_wanted = false;
  other.running.get();
}

}  // namespace
}  // namespace wf_test
