// wf::log_add_exp against long double: by itself, along an axis, on a flat array and in a group.
#include <warpfold/group.hpp>

#include "algorithm/axis/calls.hpp"

namespace wf_test {
namespace {

using LogAddExp = backend_test;

template <class Real>
void expect_pairs_within(double epsilons) {
  using limits = std::numeric_limits<Real>;
  std::vector<Real> values{
      0,          limits::max(),      limits::lowest(),    limits::min(),
      Real(1e30), limits::infinity(), -limits::infinity(), limits::quiet_NaN()};
  random_source random(1);
  for (int i = 0; i < 100; ++i) values.push_back(Real(random_addend(random) * (i % 4 ? 1 : 100)));
  for (const Real a : values) {
    for (const Real b : values) {
      const Real found = wf::log_add_exp{}(a, b);
      const long double wanted = oracle::log_sum::join(a, b);
      if (std::isnan(wanted)) {
        ASSERT_TRUE(std::isnan(found)) << a << ", " << b;
      } else if (std::isinf(a) || std::isinf(b)) {
        ASSERT_EQ(found, wanted) << a << ", " << b;
      } else {
        const long double slack = epsilons * limits::epsilon() * std::max(1.0L, std::abs(wanted));
        ASSERT_LE(std::abs(found - wanted), slack) << a << ", " << b;
      }
    }
  }
}

TEST_F(LogAddExp, Pairs) {
  expect_pairs_within<float>(2);
  expect_pairs_within<double>(2);
}

TEST_F(LogAddExp, ScanAlongAnAxis) {
  EXPECT_TRUE(matches_oracle(exclusive_along<wf::log_add_exp, float>(on)));
}

TEST_F(LogAddExp, ReductionOfDoubles) {
  const reduction_along<wf::log_add_exp, double> reduction(on);
  EXPECT_TRUE(matches_oracle(reduction));
  EXPECT_TRUE(matches_when_empty(reduction));
}

/// Three masked items, and then so large a one, again and again, that its exponential overflows.
std::vector<float> masked_then_level(std::size_t count) {
  std::vector<float> items(count, 200);
  std::fill_n(items.begin(), 3, -HUGE_VALF);
  return items;
}

void expect_logs_of_counts(const std::vector<float>& exclusive_results) {
  for (int i = 0; i < 4; ++i) EXPECT_EQ(exclusive_results[i], -HUGE_VALF);
  for (std::size_t i = 4; i < exclusive_results.size(); ++i) {
    ASSERT_NEAR(exclusive_results[i], 200 + std::log(double(i - 3)), 2e-4) << i;
  }
}

TEST_F(LogAddExp, FlatScan) {
  const buffer<float> items(masked_then_level(20'000));
  wf::exclusive_scan(on, items.data(), items.data(), 20'000, wf::log_add_exp{});
  expect_logs_of_counts(items.read());
}

#if !defined(WF_TEST_CPU)
WF_KERNEL void scan_in_block(float* items) {
  const auto block = wf::this_block();
  items[block.rank()] = wf::exclusive_scan(block, items[block.rank()], wf::log_add_exp{});
}

TEST_F(LogAddExp, BlockScan) {
  const buffer<float> items(masked_then_level(100));
  on.launch({1, 100}, scan_in_block, items.data());
  expect_logs_of_counts(items.read());
}
#endif

}  // namespace
}  // namespace wf_test
