// Sums of each integer type. The items take the whole range, so the sums wrap.
#include <functional>

#include "support/common_calls.hpp"

namespace wf_test {
namespace {

using IntegerSums = backend_test;
using sum = wf::plus;

TEST_F(IntegerSums, Of8Bits) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, uint8_t>(on)));
  EXPECT_TRUE(matches_oracle(exclusive_with<sum, int8_t, reversed>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, int8_t>(on)));
}

TEST_F(IntegerSums, Of8BitsInReverseAtEveryAlignment) {
  EXPECT_TRUE(matches_at_every_alignment(exclusive_with<sum, int8_t, reversed>(on)));
}

TEST_F(IntegerSums, Of16Bits) {
  EXPECT_TRUE(matches_oracle(exclusive<sum, int16_t>(on)));
  EXPECT_TRUE(matches_at_every_alignment(exclusive<sum, int16_t>(on)));
  EXPECT_TRUE(matches_oracle(inclusive_with<sum, uint16_t, reversed>(on)));
}

TEST_F(IntegerSums, Of32Bits) {
  EXPECT_TRUE(matches_oracle(exclusive<sum, int32_t>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, uint32_t>(on)));
}

TEST_F(IntegerSums, Of64Bits) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, int64_t>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<sum, int64_t>(on)));
}

TEST_F(IntegerSums, Of128Bits) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, int128>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, uint128>(on)));
}

TEST_F(IntegerSums, OfBoolAreOr) { EXPECT_TRUE(matches_oracle(inclusive<sum, bool>(on))); }

TEST_F(IntegerSums, LiteralZeroAsInitDoesNotNarrow) {
  constexpr int64_t large = int64_t{1} << 40;
  const buffer<int64_t> in{large, large, 1};
  const buffer<int64_t> out(3);
  wf::exclusive_scan(on, in.data(), out.data(), 3, wf::plus{}, 0);
  EXPECT_TRUE(out.holds({0, large, 2 * large}));
}

TEST_F(IntegerSums, IntAsInitConvertsToTheAccumulator) {
  const buffer<unsigned> in{7, 3, 9};
  const buffer<unsigned> least(1);
  wf::reduce(on, in.data(), least.data(), 3, wf::minimum{}, -1);
  EXPECT_TRUE(least.holds({3}));
}

TEST_F(IntegerSums, TakeStdPlus) {
  const buffer<int32_t> items{3, 4, 5};
  wf::exclusive_scan(on, items.data(), items.data(), 3, std::plus<>{}, 10);
  EXPECT_TRUE(items.holds({10, 13, 17}));
}

}  // namespace
}  // namespace wf_test
