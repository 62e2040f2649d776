// Minimum, maximum and product of reals, with their special values.
#include <cfloat>

#include "support/calls.hpp"

namespace wf_test {
namespace {

using RealExtremes = backend_test;
using RealProducts = backend_test;

/// `filler`, with `item` at one place.
template <class Real>
bytes planted(Real filler, Real item, int at) {
  std::vector<Real> items(9000, filler);
  items[at] = item;
  return bytes_of(items);
}

template <class Real>
void expect_special_values(const subject& call) {
  constexpr Real tiny = std::numeric_limits<Real>::denorm_min();
  const std::vector<Real> specials = {0.0, -0.0, tiny, -tiny, INFINITY, -INFINITY, NAN, -NAN, 1};
  int at = 0;
  for (const Real filler : specials) {
    for (const Real item : specials) {
      EXPECT_TRUE(matches_oracle_on(call, planted(filler, item, at)))
          << item << " at " << at << " among " << filler;
      at = (at + 1023) % 9000;
    }
  }
}

TEST_F(RealExtremes, Minimum) {
  const exclusive<wf::minimum, float> call(on);
  EXPECT_TRUE(matches_oracle(call));
  expect_special_values<float>(call);
}

TEST_F(RealExtremes, Maximum) {
  const exclusive<wf::maximum, double> scan(on);
  EXPECT_TRUE(matches_oracle(scan));
  expect_special_values<double>(scan);
  const reduction<wf::maximum, float> reduce(on);
  EXPECT_TRUE(matches_oracle(reduce));
  expect_special_values<float>(reduce);
}

TEST_F(RealProducts, OfFloat) {
  const inclusive<wf::multiplies, float> call(on);
  EXPECT_TRUE(matches_oracle(call));
  expect_special_values<float>(call);
}

TEST_F(RealProducts, OfDouble) {
  const reduction<wf::multiplies, double> call(on);
  EXPECT_TRUE(matches_oracle(call));
  expect_special_values<double>(call);
}

TEST_F(RealProducts, OnlyAResultOverflows) {
  const buffer<float> items{0x1p100F, 0x1p100F, 0x1p-120F, 0x1p-120F, 0x1p-120F, 0x1p20F, 0x1p127F};
  wf::inclusive_scan(on, items.data(), items.data(), 7, wf::multiplies{});
  EXPECT_TRUE(items.holds({0x1p100F, INFINITY, 0x1p80F, 0x1p-40F, 0, 0x1p-140F, 0x1p-13F}));
}

TEST_F(RealProducts, ZeroIsNotLostToALaterOverflow) {
  for (const int n : {100, 100000}) {
    std::vector<float> items(n);
    for (int i = 0; i < n; ++i) items[i] = 0.5F * float(i);
    const buffer<float> data(items);
    wf::inclusive_scan(on, data.data(), data.data(), n, wf::multiplies{});
    EXPECT_TRUE(data.holds(std::vector<float>(n, 0)));
  }
}

TEST_F(RealProducts, ExponentGoesFarOutAndComesBack) {
  std::vector<double> items(20000, 0x1p1000);
  std::fill(items.begin() + 10000, items.end(), 0x1p-1000);
  items.push_back(-3);
  const buffer<double> in(items);
  const buffer<double> result(1);
  wf::reduce(on, in.data(), result.data(), 20001, wf::multiplies{});
  EXPECT_TRUE(result.holds({-3}));
}

TEST_F(RealProducts, SubnormalResultsAreRoundedOnce) {
  random_source random(1);
  std::vector<float> items = {FLT_MIN};
  while (items.size() < 5000) {
    const double factor = random.between(1, 1e6);
    items.insert(items.end(), {float(1 / factor), float(factor)});
  }
  EXPECT_TRUE(matches_oracle_on(inclusive<wf::multiplies, float>(on), bytes_of(items)));
}

}  // namespace
}  // namespace wf_test
