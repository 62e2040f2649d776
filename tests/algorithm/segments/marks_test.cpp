// Segments by flags and by keys.
#include <algorithm>
#include <cmath>

#include "algorithm/segments/calls.hpp"
#include "support/errors.hpp"
#include "support/float_sums.hpp"
#include "support/stretch.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Flags = backend_test;
using Keys = backend_test;
using Brief = backend_test;

template <algorithm Kind, marked_by Marking, bool Reverse, class Item>
using marked_mixing = segment_call<Kind, Marking, Reverse, Item, Item, mix, operation::callers>;

using flag_scan = segment_call<algorithm::inclusive, marked_by::flags, forward, float>;
using key_reduction = segment_call<algorithm::reduce, marked_by::keys, forward, float>;
using short_scan = segment_call<algorithm::exclusive, marked_by::keys, backward, int16_t>;

TEST_F(Flags, ScanFloats) {
  EXPECT_TRUE(matches_oracle(flag_scan(on)));
  EXPECT_TRUE(matches_oracle_in(flag_scan(on), large_mix()));
}

TEST_F(Keys, ReduceFloats) {
  EXPECT_TRUE(matches_oracle(key_reduction(on)));
  EXPECT_TRUE(matches_oracle_in(key_reduction(on), large_mix()));
}

TEST_F(Flags, SumsOfEveryKindOfSegmentNeverStepDown) {
  constexpr int n = 36'000;
  for (std::uint64_t seed = 0; seed < 2 * weight_seeds; ++seed) {
    const int length = seed < weight_seeds ? 45 : 12'000;
    std::vector<int> numbers(n);
    std::vector<int> starts;
    std::vector<uint8_t> heads(n);
    for (int i = 0; i < n; ++i) numbers[i] = i / length << 4;
    for (int i = 0; i <= n; i += length) starts.push_back(i);
    for (int i = 0; i < n; i += length) heads[i] = 1;
    const std::vector<float> items = random_weights(n, seed);
    const buffer<float> in(items);
    const buffer<int> keys(numbers);
    const buffer<int> offsets(starts);
    const buffer<uint8_t> flags(heads);
    const auto scanned = [&](const auto& segments) {
      const buffer<float> out(n);
      wf::inclusive_scan(on, in.data(), out.data(), n, segments);
      return out.read();
    };
    const std::vector<float> sums = scanned(wf::by_flags(flags.data()));
    EXPECT_TRUE(is_monotone_sum(items, sums, length));
    EXPECT_EQ(scanned(wf::by_keys(keys.data(), same_high_bits{})), sums);
    EXPECT_TRUE(
        is_monotone_sum(items, scanned(wf::by_offsets(offsets.data(), n / length)), length));
  }
}

TEST_F(Keys, ScanShortsBackward) { EXPECT_TRUE(matches_oracle(short_scan(on))); }

TEST_F(Keys, ReduceBackwardInTheExactOrder) {
  using item = words<uint16_t, 9>;
  EXPECT_TRUE(
      matches_oracle(marked_mixing<algorithm::reduce, marked_by::keys, backward, item>(on)));
}

TEST_F(Brief, FlagsAndKeys) {
  EXPECT_TRUE(matches_briefly(flag_scan(on)));
  EXPECT_TRUE(matches_briefly(key_reduction(on)));
  EXPECT_TRUE(matches_briefly(short_scan(on)));
}

TEST_F(Flags, ANanStaysInItsSegment) {
  const buffer<float> in{1, NAN, 2, 3, INFINITY, -0.0F};
  const buffer<uint8_t> heads{0, 0, 1, 0, 1, 1};
  const buffer<float> out(6);
  wf::inclusive_scan(on, in.data(), out.data(), 6, wf::by_flags(heads.data()));
  std::vector<float> results = out.read();
  EXPECT_TRUE(std::isnan(std::exchange(results[1], 0.0F)));
  EXPECT_EQ(bytes_of(results), bytes_of(std::vector<float>{1, 0, 2, 5, INFINITY, -0.0F}));
}

/// Keys that are computed, and that a stretch carries itself.
struct segment_numbers {
  using value_type = uint32_t;

  const stretch* items;

  WF_HOST_DEVICE uint32_t operator[](int64_t i) const { return uint32_t(i) - items[i].first; }
};

TEST_F(Keys, TheOperatorJoinsOnlyNeighboursUpToACountFromTheDevice) {
  random_source random(2);
  std::vector<stretch> items;
  for (const int64_t length : lengths_of_every_scale(3000, 20000, 3)) {
    for (int i = 0; i < length; ++i) items.push_back(stretch::at_position(random, i));
  }
  constexpr int valid = 19001;
  const buffer<stretch> in(items);
  const buffer<stretch> out(valid);
  const buffer<int> count{valid};
  const buffer<int> complaint{0};
  wf::inclusive_scan(on, in.data(), out.data(), valid, join_stretches{complaint.data()},
                     wf::by_keys(segment_numbers{in.data()}), small_tiles,
                     wf::valid(wf::from_device(count.data())));
  count.write({700});
  const std::vector<stretch> results = out.read();
  EXPECT_TRUE(
      std::equal(results.begin(), results.end(), items.begin(),
                 [](stretch to, stretch item) { return to.first == 0 && to.end == item.end; }));

  out.wipe();
  std::vector<stretch> fewer = out.read();
  std::copy_n(results.begin(), 700, fewer.begin());
  wf::inclusive_scan(on, in.data(), out.data(), valid, join_stretches{complaint.data()},
                     wf::by_keys(segment_numbers{in.data()}),
                     wf::valid(wf::from_device(count.data())));
  EXPECT_TRUE(out.holds(fewer));
  EXPECT_TRUE(complaint.holds({0}));
}

TEST_F(Keys, OutputOverTheKeysIsRefusedAndApartIsRight) {
#if defined(WF_TEST_GPU)
  constexpr int n = 1 << 26;
#else
  constexpr int n = 1 << 16;
#endif
  const std::vector<int> ones(n, 1);
  const buffer<int> keys(ones);
  const buffer<int> values(ones);
  const auto scan_into = [&](int* out) {
    wf::exclusive_scan(on, values.data(), out, n, wf::by_keys(keys.data()));
  };
  EXPECT_TRUE(is_refused("the output overlaps the array of keys", [&] { scan_into(keys.data()); }));
  EXPECT_TRUE(keys.holds(ones));
  scan_into(values.data());
  EXPECT_EQ(values.read().back(), n - 1);
}

TEST_F(Keys, AWrongReductionWritesNothing) {
  const buffer<float> in{1, 2, 3, 4};
  const buffer<int> keys{0, 0, 16, 16};
  const buffer<float> out(2);
  const buffer<int64_t> count(1);
  const buffer<int> kept(2);
  const auto reduce = [&](const int* by, float* to, int64_t* count_to, int* keys_to) {
    return [&, by, to, count_to, keys_to] {
      wf::reduce(on, in.data(), to, 4, wf::by_keys(by, same_high_bits{}),
                 wf::segment_count(count_to), wf::segment_keys(keys_to));
    };
  };
  EXPECT_TRUE(is_refused("the array of keys is a null pointer",
                         reduce(nullptr, out.data(), count.data(), kept.data())));
  EXPECT_TRUE(is_refused("the segment count is a null pointer",
                         reduce(keys.data(), out.data(), nullptr, kept.data())));
  EXPECT_TRUE(is_refused("the output overlaps the input",
                         reduce(keys.data(), in.data(), count.data(), kept.data())));
  EXPECT_TRUE(is_refused("the output for the keys overlaps the array of keys",
                         reduce(keys.data(), out.data(), count.data(), keys.data())));
  EXPECT_TRUE(out.is_untouched() && count.is_untouched() && kept.is_untouched());
}

}  // namespace
}  // namespace wf_test
