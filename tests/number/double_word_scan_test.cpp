// Double words as the items and the accumulators of scans and reductions.
#include <cfloat>

#include "number/pairs.hpp"
#include "support/calls.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {

using wf::dbldbl;
using wf::fltflt;

template <>
fltflt random_item<operation::callers, fltflt>(random_source& random, std::int64_t /*position*/,
                                               std::int64_t /*length*/) {
  return random_pair<float>(random, -8, 8);
}
template <>
fltflt random_item<operation::callers, fltflt, dbldbl>(random_source& random, std::int64_t position,
                                                       std::int64_t length) {
  return random_item<operation::callers, fltflt>(random, position, length);
}
template <>
dbldbl random_item<operation::callers, dbldbl>(random_source& random, std::int64_t /*position*/,
                                               std::int64_t /*length*/) {
  return random_pair<double>(random, -8, 8);
}

namespace {

/// To the oracle they are a caller's type, whose operator the tests against MPFR vouch for.
struct own_sum {
  template <class Pair>
  Pair operator()(const Pair& a, const Pair& b) const {
    return a + b;
  }
};

template <algorithm Kind, class In, class Acc, class Out, unsigned Features>
using sum_in = array_call<Kind, wf::plus, In, Acc, Out, Features, own_sum>;

class DoubleWordScan : public backend_test {
 protected:
  void scan_floats(const buffer<float>& items, std::int64_t n) {
    wf::inclusive_scan<fltflt>(on, items.data(), items.data(), n);
  }
};

TEST_F(DoubleWordScan, SumsFollowTheOrder) {
  EXPECT_TRUE(
      matches_oracle(sum_in<algorithm::inclusive, float, fltflt, float, named_accumulator>(on)));
  EXPECT_TRUE(
      matches_oracle(sum_in<algorithm::reduce, double, dbldbl, double, named_accumulator>(on)));
  EXPECT_TRUE(matches_oracle(sum_in<algorithm::exclusive, fltflt, dbldbl, dbldbl, with_total>(on)));
}

TEST_F(DoubleWordScan, AFloatScanIsWithinAnUlp) {
#if defined(WF_TEST_GPU)
  constexpr std::int64_t n = std::int64_t{1} << 28;
#else
  constexpr std::int64_t n = std::int64_t{1} << 18;
#endif
  // Whole numbers below 2^35 of every size, so that 64 bits hold the exact sums.
  random_source random(10);
  std::vector<float> items(n);
  for (float& item : items) item = float(std::int64_t(random.bits() >> (29 + random.bits() % 16)));
  const buffer<float> scanned(items);
  scan_floats(scanned, n);

  const std::vector<float> found = scanned.read();
  std::int64_t total = 0;
  double worst = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    total += std::int64_t(items[i]);
    const double ulp = stepped(float(total), 1) - float(total);
    worst = std::max(worst, double(std::abs(std::int64_t(found[i]) - total)) / ulp);
  }
  std::printf("the worst of %lld sums is %.7f ulp off\n", static_cast<long long>(n), worst);
  EXPECT_LT(worst, 0.5001);
}

TEST_F(DoubleWordScan, SumsKeepSpecialValues) {
  const buffer<float> items{-0.0F, -0.0F, FLT_MAX, -FLT_MAX, 0x1p-149F, FLT_MAX, FLT_MAX, 1};
  scan_floats(items, 8);
  EXPECT_TRUE(items.holds({-0.0F, -0.0F, FLT_MAX, 0, 0x1p-149F, FLT_MAX, INFINITY, INFINITY}));
}

// Runs of single words that cannot overflow are summed by fewer steps.
TEST_F(DoubleWordScan, BothWordsFollowTheOrderThroughZerosCancellationAndOverflow) {
  const sum_in<algorithm::inclusive, float, fltflt, fltflt, 0> call(on);
  const std::vector<std::vector<float>> palettes = {{-0.0F},
                                                    {0.0F, -0.0F, -0.0F, -0.0F},
                                                    {1, -1, 0x1p-24F, -0x1p-24F, 0x1p-50F, -0.0F},
                                                    {0x1p-149F, -0x1p-149F, FLT_MIN, -0x1.8p-102F},
                                                    {0x1.1p119F, 0x1.fp119F, -0x1p118F, 1},
                                                    {FLT_MAX, -1, 1, 1, 1, 1, 1, 1}};
  random_source random(3);
  for (const std::vector<float>& palette : palettes) {
    std::vector<float> items(5000);
    for (float& item : items) item = palette[std::size_t(random.below(int64_t(palette.size())))];
    EXPECT_TRUE(matches_oracle_on(call, bytes_of(items))) << "among " << palette[0];
  }
}

TEST_F(DoubleWordScan, AReductionSurvivesCancellation) {
  const buffer<double> items{1e30, 1, -1e30};
  const buffer<double> total(1);
  wf::reduce<dbldbl>(on, items.data(), total.data(), 3);
  EXPECT_TRUE(total.holds({1}));
  wf::reduce<dbldbl>(on, items.data(), total.data(), 0);
  EXPECT_TRUE(total.holds({0}));
}

#if defined(WF_TEST_TOOLKIT)
// Through a float, 1 + 2^-11 + 2^-40 would be a tie, and round down.
TEST_F(DoubleWordScan, AHalfResultIsRoundedOnce) {
  const buffer<float> items{1, 0x1p-11F, 0x1p-40F};
  const buffer<__half> total(1);
  wf::reduce<fltflt>(on, items.data(), total.data(), 3);
  EXPECT_EQ(oracle::convert<float>(total.read()[0]), 1 + 0x1p-10F);
}
#endif

TEST_F(DoubleWordScan, MaximumOrdersZerosAndKeepsNan) {
  const fltflt below{1, -0x1p-40F};
  const fltflt above{1, 0x1p-40F};
  const buffer<fltflt> items{-0.0F, 0, below, above, 1, NAN, 2, 3};
  wf::exclusive_scan(on, items.data(), items.data(), 8, wf::maximum{});
  const fltflt wanted[] = {-INFINITY, -0.0F, 0, below, above, above, NAN, NAN};
  const std::vector<fltflt> found = items.read();
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(same_value(found[i], wanted[i])) << i;
}

TEST_F(DoubleWordScan, PaddingNeverBeatsAnInfiniteItem) {
  const auto expect_kept = [&](auto op, const fltflt& item) {
    for (const int n : {100, 9000}) {
      const std::vector<fltflt> items(n, item);
      const buffer<fltflt> in(items);
      const buffer<fltflt> out(n);
      const buffer<fltflt> total(1);
      wf::inclusive_scan(on, in.data(), out.data(), n, op, wf::policy{4, 2});
      wf::reduce(on, in.data(), total.data(), n, op, wf::policy{4, 2});
      for (const fltflt& found : {out.read().back(), total.read()[0]}) {
        EXPECT_EQ(found.hi, item.hi);
        EXPECT_EQ(std::signbit(found.lo), std::signbit(item.lo)) << n << " of " << item.hi;
      }
    }
  };
  for (const float zero : {0.0F, -0.0F}) {
    expect_kept(wf::maximum{}, {-INFINITY, zero});
    expect_kept(wf::minimum{}, {INFINITY, zero});
  }
}

class DoubleWordProduct : public backend_test {
 protected:
  template <class Out>
  std::vector<Out> products(const std::vector<fltflt>& factors) {
    const buffer<fltflt> in(factors);
    const buffer<Out> out(std::int64_t(factors.size()));
    wf::inclusive_scan(on, in.data(), out.data(), factors.size(), wf::multiplies{});
    return out.read();
  }
};

TEST_F(DoubleWordProduct, FollowsTheOrder) {
  random_source random(11);
  std::vector<fltflt> factors(20000);
  for (fltflt& factor : factors) {
    factor = random_pair_on(random, float(random_real<operation::product>(random, 0)));
  }
  EXPECT_EQ(products<fltflt>(factors), oracle::prefixes(std::multiplies<>{}, factors, {}));
}

TEST_F(DoubleWordProduct, OnlyAResultOverflows) {
  const std::vector<fltflt> factors = {0x1p100F,  0x3p100F,  0x1p-149F, 0x1p-149F,
                                       0x1p-149F, -0x1p127F, 0,         2};
  const std::vector<fltflt> wanted = {0x1p100F, INFINITY, 0x3p51F, 0x3p-98F, 0, -0x3p-120F, 0, 0};
  EXPECT_EQ(products<fltflt>(factors), wanted);
  EXPECT_TRUE(signbit(products<fltflt>(factors).back()));
}

// The high word falls midway between two subnormals, and the low word decides.
TEST_F(DoubleWordProduct, ASubnormalResultIsRoundedOnce) {
  EXPECT_EQ(products<float>({0x1p-149F, {2.5F, 0x1p-30F}}).back(), 0x3p-149F);
  EXPECT_EQ(products<float>({0x1p-149F, {1.5F, -0x1p-30F}}).back(), 0x1p-149F);
}

}  // namespace
}  // namespace wf_test
