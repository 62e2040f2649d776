// wf::log_add_exp against long double and its oracle: by itself, along an axis, on a flat array and
// in a group.
#include <warpfold/group.hpp>

#if defined(WF_TEST_TOOLKIT)
#include <cuda_fp16.h>
#endif

#include "algorithm/axis/calls.hpp"
#include "support/oracle_exponential.hpp"
#include "support/oracle_order.hpp"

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

TEST_F(LogAddExp, APairKeepsTheDigitsOfASmallResult) {
  EXPECT_NEAR(wf::log_add_exp{}(0.0F, -50.0F), std::exp(-50.0), 1e-28);
}

/// Runs of items around every size at which the arithmetic changes, with gaps of every size.
template <class Real>
std::vector<Real> items_around(double middle, double spread, std::size_t count) {
  random_source random(count);
  std::vector<Real> items(count);
  for (Real& item : items) item = Real(middle + spread * random.between(-1, 1));
  std::fill_n(items.begin() + 64, 100, -std::numeric_limits<Real>::infinity());
  std::fill_n(items.begin() + 200, 100, std::numeric_limits<Real>::lowest());
  return items;
}

TEST_F(LogAddExp, ReductionsHaveTheBitsOfTheOracle) {
  using stated = oracle::exponentials<double>;
  constexpr std::int64_t count = 3001;
  const buffer<double> result(1);
  for (const double middle : {0.0, -0x1p42, 0x1p43 * std::log(2), 1e15, -0x1p61, 1e300}) {
    for (const double spread : {3.0, 2000.0}) {
      const std::vector<double> items = items_around<double>(middle, spread, count);
      std::vector<stated::sum> terms(count);
      std::transform(items.begin(), items.end(), terms.begin(), stated::term);
      const stated::sum total = oracle::tree(stated::join, terms, 0, count);
      const buffer<double> given(items);
      wf::reduce(on, wf::view(given.data(), {1, count}), wf::view(result.data(), {1}), wf::axis(1),
                 wf::log_add_exp{});
      EXPECT_TRUE(result.holds({total.top + stated::excess(total)})) << middle << ", " << spread;
    }
  }
}

/// A GPU first totals parts of the line in the order of memory, and then folds those totals.
TEST_F(LogAddExp, AxesThatArePermutedInMemory) {
  using stated = oracle::exponentials<float>;
  constexpr std::int64_t channels = 16;
  constexpr std::int64_t pixels = 1000;
  const std::vector<float> items = items_around<float>(0, 3, channels * pixels);
  std::vector<stated::sum> terms(items.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = stated::term(items[i % pixels * channels + i / pixels]);
  const stated::sum total = oracle::tree(stated::join, terms, 0, terms.size());
  const buffer<float> given(items);
  const buffer<float> result(1);
  wf::reduce(on, wf::view(given.data(), {1, channels, pixels}, {0, 1, channels}),
             wf::view(result.data(), {1}), wf::axes{1, 2}, wf::log_add_exp{});
  EXPECT_TRUE(result.holds({total.top + stated::excess(total)}));
}

#if defined(WF_TEST_TOOLKIT)
/// Enough rows for the streaming kernel, which are all the same one.
TEST_F(LogAddExp, ManyAlignedRowsOf16BitItems) {
  using stated = oracle::exponentials<float>;
  for (const auto& [rows, width] : {std::pair{2113, 1056}, {710, 8224}}) {
    std::vector<__half> items;
    std::vector<stated::sum> terms;
    std::vector<float> wide = items_around<float>(-20, 200, width);
    std::fill_n(wide.begin() + 100, 70, -HUGE_VALF);
    if (width > 5000) std::fill_n(wide.begin() + 4600, 70, -9000);  // too large for a quick run
    for (const float item : wide) {
      items.push_back(__float2half(item));
      terms.push_back(stated::term(__half2float(items.back())));
    }
    const stated::sum total =
        stated::join(stated::term(178), oracle::tree(stated::join, terms, 0, width));
    const buffer<__half> given(items);
    const buffer<float> results(rows);
    wf::reduce(on, wf::view(given.data(), {rows, width}, {0, 1}), wf::view(results.data(), {rows}),
               wf::axis(1), wf::log_add_exp{}, 178.0F);
    EXPECT_TRUE(results.holds(std::vector(rows, total.top + stated::excess(total)))) << width;
  }
}

/// Windows that slide by one item, so that they start at every alignment and end inside a run.
template <class Item, class Backend>
void expect_log_sums_of_windows(Backend& on, int width) {
  using stated = oracle::exponentials<float>;
  constexpr int rows = 16900;
  std::vector<float> wide = items_around<float>(-20, 200, rows + width - 1);
  std::fill_n(wide.begin() + 100, 40, -HUGE_VALF);
  wide[500] = 9000;
  const std::vector<Item> items(wide.begin(), wide.end());
  std::vector<stated::sum> terms(items.size());
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = stated::term(float(items[i]));
  std::vector<float> expected(rows);
  for (int row = 0; row < rows; ++row) {
    const std::vector window(terms.begin() + row, terms.begin() + row + width);
    const stated::sum total = oracle::tree(stated::join, window, 0, width);
    expected[row] = total.top + stated::excess(total);
  }
  const buffer<Item> given(items);
  const buffer<float> results(rows);
  wf::reduce(on, wf::view(given.data(), {rows, width}, {1, 1}), wf::view(results.data(), {rows}),
             wf::axis(1), wf::log_add_exp{});
  EXPECT_TRUE(results.holds(expected));
}

TEST_F(LogAddExp, ManyRowsAtAnyAlignment) {
  expect_log_sums_of_windows<__half>(on, 77);
  expect_log_sums_of_windows<float>(on, 45);
}
#endif

TEST_F(LogAddExp, ScansHaveTheBitsOfTheOracle) {
  using stated = oracle::exponentials<float>;
  constexpr std::int64_t count = 9001;
  for (const double middle : {0.0, -8192.0, 11356.0, 1e7, -0x1p32}) {
    for (const double spread : {3.0, 600.0}) {
      std::vector<float> items = items_around<float>(middle, spread, count);
      const buffer<float> given(items);
      const buffer<float> along_row(count);
      wf::exclusive_scan(on, wf::view<const float>(given.data(), {1, count}),
                         wf::view(along_row.data(), {1, count}), wf::axis(1), wf::log_add_exp{});
      wf::exclusive_scan(on, given.data(), given.data(), count, wf::log_add_exp{});
      const std::vector<float> found = given.read();
      ASSERT_TRUE(along_row.holds(found)) << middle << ", " << spread;
      std::vector<stated::sum> terms(count);
      std::transform(items.begin(), items.end(), terms.begin(), stated::term);
      terms = oracle::prefixes<stated::sum>(stated::join, terms, {});
      for (std::size_t i = 1; i < count; ++i) {
        const stated::sum& before = terms[i - 1];
        ASSERT_EQ(found[i], before.top + stated::excess(before))
            << middle << ", " << spread << ", " << i;
      }
    }
  }
}

TEST_F(LogAddExp, ColumnsInThreadsHaveTheBitsOfBoxes) {
  for (const std::int64_t length : {3, 4, 32}) {
    for (const double spread : {3.0, 600.0}) {
      const index_vector extents{17, length, 19};
      const buffer<float> given(items_around<float>(-8192, spread, 17 * length * 19));
      const wf::view<const float> in(given.data(), extents, {1, 17, 17 * length});
      const buffer<float> by_threads(17 * length * 19);
      const buffer<float> by_boxes(17 * length * 19);
      wf::exclusive_scan(on, in, wf::view(by_threads.data(), extents), wf::axis(1),
                         wf::log_add_exp{});
      wf::exclusive_scan(on, in, wf::view(by_boxes.data(), extents), wf::axis(1), wf::log_add_exp{},
                         small_tiles);
      EXPECT_TRUE(by_threads.holds(by_boxes.read())) << length << ", " << spread;
    }
  }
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
