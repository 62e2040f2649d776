// Input, accumulator and output of different types.
#include <complex>
#include <numeric>

#include "support/calls.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using MixedTypes = backend_test;
using Brief = backend_test;
using sum = wf::plus;

using widening = inclusive<sum, uint8_t, uint64_t, uint64_t>;
using widening_in_reverse = exclusive<sum, int8_t, int32_t, int32_t, reversed>;
using narrowing = inclusive<sum, int64_t, int64_t, int16_t>;
using narrowing_in_reverse =
    exclusive<sum, int32_t, int32_t, uint8_t, reversed | named_accumulator>;

TEST_F(MixedTypes, WiderOutput) {
  EXPECT_TRUE(matches_oracle(widening(on)));
  EXPECT_TRUE(matches_at_every_alignment(widening(on)));
  EXPECT_TRUE(matches_oracle(inclusive<sum, int32_t, int64_t, int64_t>(on)));
}

TEST_F(MixedTypes, WiderOutputInReverse) {
  EXPECT_TRUE(matches_oracle(widening_in_reverse(on)));
  EXPECT_TRUE(matches_at_every_alignment(widening_in_reverse(on)));
}

TEST_F(MixedTypes, NarrowerOutput) {
  EXPECT_TRUE(matches_oracle(narrowing(on)));
  EXPECT_TRUE(matches_at_every_alignment(narrowing(on)));
}

TEST_F(MixedTypes, NarrowerOutputInReverse) {
  EXPECT_TRUE(matches_oracle(narrowing_in_reverse(on)));
  EXPECT_TRUE(matches_at_every_alignment(narrowing_in_reverse(on)));
}

TEST_F(MixedTypes, BytesIntoTheWidestIntegers) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, int8_t, int128, int128, reversed>(on)));
  EXPECT_TRUE(matches_oracle(inclusive<sum, uint8_t, int128, int128>(on)));
}

struct moments {
  int64_t power[5];  // NOLINT(modernize-use-default-member-init): it depends on the item

  WF_HOST_DEVICE explicit moments(int64_t x) : power{1, x, x * x, x * x * x, x * x * x * x} {}
};

/// Keeps its working value in a member, which each thread must therefore have to itself.
struct add_moments {
  moments sum{0};

  WF_HOST_DEVICE moments operator()(const moments& left, const moments& right) {
    for (int i = 0; i < 5; ++i) sum.power[i] = left.power[i] + right.power[i];
    return sum;
  }
};

TEST_F(MixedTypes, NumbersIntoAStructUnderAnOperatorWithState) {
  constexpr int n = 1237;
  std::vector<int32_t> items(n);
  std::vector<moments> expected;
  for (int i = 0; i < n; ++i) {
    items[i] = i % 97;
    expected.push_back(i == 0 ? moments(0) : add_moments{}(expected.back(), moments(items[i])));
  }
  const buffer<int32_t> in(items);
  const buffer<moments> out(n);
  wf::inclusive_scan<moments>(on, in.data(), out.data(), n, add_moments{});
  EXPECT_TRUE(out.holds(expected));
}

TEST_F(MixedTypes, FloatSummedInDouble) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, float, double, float, named_accumulator>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, float, double, double>(on)));
}

TEST_F(MixedTypes, AccumulatorNarrowerThanItsItems) {
  EXPECT_TRUE(matches_oracle(exclusive<sum, int32_t, int8_t, int32_t, named_accumulator>(on)));
}

TEST_F(MixedTypes, FloatsIntoIntegers) {
  const inclusive<sum, float, double, int32_t> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of<float>({-1.9F, 3e9F, -9e9F, NAN})));
}

TEST_F(MixedTypes, RealsIntoComplex) {
  using complex = std::complex<float>;
  EXPECT_TRUE(matches_oracle(exclusive<sum, int16_t, complex, complex>(on)));
}

TEST_F(MixedTypes, BoolsAreCounted) {
  EXPECT_TRUE(matches_oracle(reduction<sum, bool, int32_t, int32_t>(on)));
}

TEST_F(MixedTypes, BytesCountPast255) {
  const buffer<uint8_t> ones(std::vector<uint8_t>(260, 1));
  const buffer<uint64_t> out(260);
  wf::inclusive_scan(on, ones.data(), out.data(), 260);
  std::vector<uint64_t> expected(260);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_TRUE(out.holds(expected));
}

TEST_F(MixedTypes, TwoItemsJustPastABoundary) {
  const buffer<int32_t> in{1, 2};
  const buffer<int64_t> out(2, 1);
  wf::inclusive_scan(on, in.data(), out.data(), 2);
  EXPECT_TRUE(out.holds({1, 3}));
}

TEST_F(MixedTypes, InPlaceNeedsItemsOfOneSize) {
  const buffer<int64_t> data(4);
  const auto* narrow = reinterpret_cast<const int32_t*>(data.data());
  EXPECT_TRUE(is_refused("of one size", [&] { wf::inclusive_scan(on, narrow, data.data(), 4); }));
  EXPECT_TRUE(data.is_untouched());
}

TEST_F(Brief, MixedTypes) {
  EXPECT_TRUE(matches_briefly(widening(on)));
  EXPECT_TRUE(matches_briefly(widening_in_reverse(on)));
  EXPECT_TRUE(matches_briefly(narrowing_in_reverse(on)));
}

}  // namespace
}  // namespace wf_test
