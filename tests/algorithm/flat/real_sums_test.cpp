// Sums of float, double and std::complex.
#include <cfloat>
#include <complex>

#include "support/common_calls.hpp"

namespace wf_test {
namespace {

using RealSums = backend_test;
using sum = wf::plus;

TEST_F(RealSums, OfFloat) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, float>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<sum, float>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, float>(on)));
}

TEST_F(RealSums, OfDouble) {
  EXPECT_TRUE(matches_oracle(inclusive_with<sum, double, reversed>(on)));
  EXPECT_TRUE(matches_oracle(reduction_with<sum, double, reversed>(on)));
}

TEST_F(RealSums, InReverseAtEveryBoundary) {
  EXPECT_TRUE(matches_at_every_boundary(inclusive_with<sum, double, reversed>(on)));
}

TEST_F(RealSums, OfComplex) {
  EXPECT_TRUE(matches_oracle(inclusive_with<sum, std::complex<float>, with_total>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, std::complex<double>>(on)));
}

TEST_F(RealSums, NeverStepDownAndEndAtTheSum) {
  constexpr int n = 40'001;
  const buffer<float> out(n);
  const buffer<float> result(1);
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    const std::vector<float> items = random_weights(n, seed);
    const buffer<float> in(items);
    reduce_sum(on, in.data(), result.data(), n);
    for (const wf::policy& policy : {wf::policy{}, small_tiles, pipelined_policy()}) {
      inclusive_sum(on, in.data(), out.data(), n, policy);
      EXPECT_TRUE(is_monotone_sum(items, out.read()));
      EXPECT_TRUE(result.holds({out.read().back()}));
    }
  }
}

TEST_F(RealSums, ALastZeroChangesNothing) {
  const buffer<float> items{0.1F, 0.7F, 0.3F, 0.1F, 0.2F, 0.9F, 0.7F, 0};
  inclusive_sum(on, items.data(), items.data(), 8);
  EXPECT_EQ(items.read()[7], items.read()[6]);
}

TEST_F(RealSums, IdentityIsPlusZeroAndJoinsNoOtherResult) {
  constexpr int n = 9000;
  std::vector<float> zeros(n, -0.0F);
  const buffer<float> in(zeros);
  const buffer<float> out(n);
  const buffer<float> result(1);
  inclusive_sum(on, in.data(), out.data(), n);
  EXPECT_TRUE(out.holds(zeros));
  reduce_sum(on, in.data(), result.data(), n);
  EXPECT_TRUE(result.holds({-0.0F}));
  reduce_sum(on, in.data(), result.data(), 0);
  EXPECT_TRUE(result.holds({0.0F}));
  wf::exclusive_scan(on, in.data(), out.data(), n);
  zeros[0] = 0.0F;
  EXPECT_TRUE(out.holds(zeros));
}

TEST_F(RealSums, InfinitiesAndNanAreThoseOfTheOrder) {
  const std::vector<std::vector<float>> plants = {
      {NAN}, {INFINITY}, {INFINITY, 1, -INFINITY}, {FLT_MAX, FLT_MAX, -FLT_MAX, -FLT_MAX}};
  for (const std::vector<float>& plant : plants) {
    for (const int at : {0, 31, 1022, 2048}) {
      std::vector<float> items = random_floats(3000);
      std::copy(plant.begin(), plant.end(), items.begin() + at);
      trial how;
      how.policy = small_tiles;
      EXPECT_TRUE(matches_oracle_on(inclusive<sum, float>(on), bytes_of(items), how));
      EXPECT_TRUE(matches_oracle_on(exclusive<sum, float>(on), bytes_of(items), how));
      EXPECT_TRUE(matches_oracle_on(reduction<sum, float>(on), bytes_of(items), how));
    }
  }
}

}  // namespace
}  // namespace wf_test
