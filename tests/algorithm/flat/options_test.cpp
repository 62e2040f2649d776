// wf::total, wf::valid and wf::from_device.
#include "support/calls.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using Options = backend_test;
using Brief = backend_test;
using sum = wf::plus;

constexpr unsigned all_stored = with_total | stored_init | stored_count;
using stored_scan = exclusive_with<sum, float, all_stored>;
using stored_reverse_scan = inclusive<sum, float, double, double, all_stored | reversed>;
using stored_reduce = reduction_with<sum, float, stored_init | stored_count>;

/// The call of stored_scan.
void scan_stored(backend& on, const float* in, float* out, int64_t n, const float* init,
                 const int64_t* count, float* total) {
  wf::exclusive_scan(on, in, out, n, wf::total(total), sum{}, small_tiles, wf::from_device(init),
                     wf::valid(wf::from_device(count)));
}

void expect_counts_are_clamped(const subject& call) {
  trial how;
  how.length = 9000;
  for (const wf::policy& policy : {small_tiles, wf::policy{2, 2, wf::tile_claim::ticket}}) {
    how.policy = policy;
    for (const int64_t count : {INT64_MIN, -1L, 0L, 1L, 1024L, 1025L, 4096L, 9001L, INT64_MAX}) {
      how.valid = count;
      EXPECT_TRUE(matches_oracle_in(call, how));
    }
  }
}

TEST_F(Options, TotalIsTheLastPrefixInTheAccumulatorsType) {
  const inclusive<sum, float, double, float, with_total | named_accumulator> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_in_random_trials(call, 30));
}

TEST_F(Options, TotalOfBytes) {
  EXPECT_TRUE(matches_oracle(exclusive_with<sum, uint8_t, with_total>(on)));
}

TEST_F(Options, FromDeviceInAScan) {
  EXPECT_TRUE(matches_oracle(stored_scan(on)));
  EXPECT_TRUE(matches_in_random_trials(stored_scan(on), 60));
  expect_counts_are_clamped(stored_scan(on));
}

TEST_F(Options, FromDeviceInAReverseScan) {
  EXPECT_TRUE(matches_in_random_trials(stored_reverse_scan(on), 60));
  expect_counts_are_clamped(stored_reverse_scan(on));
}

TEST_F(Options, FromDeviceInAReduction) {
  EXPECT_TRUE(matches_in_random_trials(stored_reduce(on), 60));
  expect_counts_are_clamped(stored_reduce(on));
}

TEST_F(Options, CountOfAnotherIntegerType) {
  const buffer<int64_t> in{1, 2, 4};
  for (const auto& [count, total] : {std::pair<int8_t, int64_t>{2, 3}, {-128, 0}, {127, 7}}) {
    const buffer<int8_t> valid{count};
    const buffer<int64_t> result(1);
    wf::reduce(on, in.data(), result.data(), 3, wf::valid(wf::from_device(valid.data())));
    EXPECT_TRUE(result.holds({total}));
  }
}

TEST_F(Options, TotalMayOverwriteTheInit) {
  constexpr int n = 40000;
  const buffer<float> ones(std::vector<float>(n, 1));
  const buffer<int64_t> count{n};
  const buffer<float> running{5};
  const buffer<float> out(n);
  for (int round = 0; round < 3; ++round) {
    scan_stored(on, ones.data(), out.data(), n, running.data(), count.data(), running.data());
  }
  std::vector<float> expected(n);
  for (int i = 0; i < n; ++i) expected[i] = float(5 + 2 * n + i);
  EXPECT_TRUE(out.holds(expected));
  EXPECT_TRUE(running.holds({5 + 3 * n}));
}

TEST_F(Options, ResultMayOverwriteTheInit) {
  constexpr int n = 40000;
  const buffer<float> ones(std::vector<float>(n, 1));
  const buffer<int64_t> count{n};
  const buffer<float> running{5};
  for (int round = 0; round < 3; ++round) {
    wf::reduce(on, ones.data(), running.data(), n, sum{}, wf::from_device(running.data()),
               wf::valid(wf::from_device(count.data())), small_tiles);
  }
  EXPECT_TRUE(running.holds({5 + 3 * n}));
}

TEST_F(Options, BadOnesAreRefused) {
  const buffer<float> in{1, 2, 3, 4};
  const buffer<float> init{0};
  const buffer<int64_t> count{4};
  const buffer<float> out(4);
  const buffer<float> total(1);
  const auto refused = [&](const char* phrase, const float* start, const int64_t* valid,
                           float* end) {
    return is_refused(phrase,
                      [&] { scan_stored(on, in.data(), out.data(), 4, start, valid, end); });
  };
  const auto* count_in_out = reinterpret_cast<const int64_t*>(out.data());
  auto* total_in_count = reinterpret_cast<float*>(count.data());
  EXPECT_TRUE(refused("init is a null", nullptr, count.data(), total.data()));
  EXPECT_TRUE(refused("count is a null", init.data(), nullptr, total.data()));
  EXPECT_TRUE(refused("total is a null", init.data(), count.data(), nullptr));
  EXPECT_TRUE(refused("overlaps init", out.data() + 3, count.data(), total.data()));
  EXPECT_TRUE(refused("overlaps the valid count", init.data(), count_in_out, total.data()));
  EXPECT_TRUE(refused("overlaps the total", init.data(), count.data(), out.data() + 1));
  EXPECT_TRUE(refused("overlaps the valid count", init.data(), count.data(), total_in_count));
  const buffer<uint8_t> bytes_in(4);
  const buffer<uint8_t> bytes_total(1);
  for (const int valid : {-1, 5}) {
    EXPECT_TRUE(is_refused("valid count " + std::to_string(valid), [&] {
      wf::exclusive_scan(on, bytes_in.data(), bytes_in.data(), 4, wf::valid(valid),
                         wf::total(bytes_total.data()));
    }));
  }
  EXPECT_TRUE(out.is_untouched());
  EXPECT_TRUE(total.is_untouched());

  scan_stored(on, in.data(), out.data(), 4, init.data(), count.data(), total.data());
  EXPECT_TRUE(out.holds({0, 1, 3, 6}));
  EXPECT_TRUE(total.holds({10}));
}

TEST_F(Brief, Options) {
  EXPECT_TRUE(matches_briefly(stored_reverse_scan(on)));
  expect_counts_are_clamped(stored_scan(on));
}

}  // namespace
}  // namespace wf_test
