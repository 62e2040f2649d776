// wf::mean and wf::var, against the formulas of docs/order.md.
#include <cmath>
#include <warpfold/var.hpp>

#include "algorithm/axis/laid_out.hpp"
#include "support/errors.hpp"
#include "support/oracle_numbers.hpp"
#include "support/oracle_order.hpp"

namespace wf_test::statistics {
namespace {

using Mean = backend_test;
using Variance = backend_test;
using oracle::settled;

/// Along the axis and as a whole array, `call(in, out, axis or length)` must give `stated(line)`.
template <class Call, class Stated>
void check_every_shape(const Call& call, const Stated& stated) {
  random_source random(1);
  for (const line_shape& shape : shapes_of_lines()) {
    SCOPED_TRACE(text_of(shape.extents));
    const laid_out<float> x(shape, random, [&] { return random.between(99, 101); });
    const laid_out<float> results(shape.with_length(1), random);
    call(x.view(), results.view(), wf::axis(shape.axis));
    auto expected = x.read();
    const buffer<float> first_line(expected[0], 1);
    for (auto& line : expected) line = {stated(line)};
    ASSERT_EQ(results.read(), expected);

    const buffer<float> result(1);
    call(first_line.data(), result.data(), shape.length());
    ASSERT_TRUE(result.holds(expected[0]));
  }
}

TEST_F(Mean, IsTheTreeDividedByTheLength) {
  check_every_shape([&](const auto&... arguments) { wf::mean(on, arguments...); },
                    [](const std::vector<float>& x) {
                      const auto plus = [](float a, float b) { return settled(a + b); };
                      return oracle::tree(plus, x, 0, x.size()) / float(x.size());
                    });
}

TEST_F(Mean, OfSegmentsAndOfNothing) {
  const buffer<float> x{1, 2, 6, 10};
  const buffer<int> offsets{0, 3, 3, 4};
  const buffer<float> means(3);
  wf::mean(on, wf::view(x.data(), {4}), wf::view(means.data(), {3}), wf::axis(0),
           wf::by_offsets(offsets.data(), 3));
  EXPECT_EQ(means.read()[0], 3);
  EXPECT_TRUE(std::isnan(means.read()[1]));
  EXPECT_EQ(means.read()[2], 10);
  wf::mean(on, x.data(), means.data(), 0);
  EXPECT_TRUE(std::isnan(means.read()[0]));
}

struct difference {
  WF_HOST_DEVICE int operator()(int a, std::int8_t b) const { return a - b; }
};

TEST_F(Mean, OfIntegersFromAMapIsTakenInDouble) {
  const buffer<int> large{(1 << 30) + 2, -(1 << 30)};
  const buffer<std::int8_t> small{1, 0};
  const buffer<float> result(1);
  wf::mean(on, wf::map(difference{}, large.data(), small.data()), result.data(), 2);
  EXPECT_TRUE(result.holds({0.5F}));
}

TEST_F(Mean, BadInput) {
  const buffer<float> x(4);
  float* const nowhere = nullptr;
  EXPECT_TRUE(is_refused("the length is negative", [&] { wf::mean(on, x.data(), x.data(), -1); }));
  EXPECT_TRUE(
      is_refused("the result is a null pointer", [&] { wf::mean(on, x.data(), nowhere, 4); }));
  EXPECT_TRUE(
      is_refused("the result overlaps the input", [&] { wf::mean(on, x.data(), x.data(), 4); }));
  EXPECT_TRUE(x.is_untouched());
}

float stated_variance(const std::vector<float>& x, float correction) {
  struct block {
    float n, p, m, s;
  };
  const auto join = [](const block& a, const block& b) {
    const float d = settled(b.p - a.p) + settled(b.m - a.m);
    const float e = settled(d * settled(b.n / (a.n + b.n)));
    return block{a.n + b.n, a.p, a.m + e, settled(a.s + b.s) + settled(settled(d * e) * a.n)};
  };
  std::vector<block> blocks;
  blocks.reserve(x.size());
  for (const float item : x) blocks.push_back({1, item, 0, 0});
  return oracle::tree(join, blocks, 0, x.size()).s / (float(x.size()) - correction);
}

TEST_F(Variance, HasTheStatedRoundings) {
  check_every_shape(
      [&](const auto&... arguments) { wf::var(on, arguments..., wf::correction(0.5)); },
      [](const std::vector<float>& x) { return stated_variance(x, 0.5F); });
}

TEST_F(Variance, IsRightBesideALargeMeanOrAfterAnOutlier) {
  random_source random(2);
  for (const double center : {0.0, 1e4, -4e6}) {
    for (const double outlier : {0.0, 1e3}) {
      std::vector<float> items(20001);
      for (float& item : items) item = float(center + random.between(-1, 1));
      items[0] += float(outlier);
      double sum = 0;
      for (const float item : items) sum += item - center;
      double squares = 0;
      for (const float item : items) squares += std::pow(item - center - sum / 20001, 2);

      const buffer<float> x(items);
      const buffer<float> result(1);
      wf::var(on, x.data(), result.data(), 20001);
      EXPECT_NEAR(result.read()[0] / (squares / 20001), 1, 1e-6) << center << ", " << outlier;
    }
  }
}

TEST_F(Variance, OfTooFewOrInfiniteItems) {
  const auto variance = [&](const std::vector<float>& items, double correction) {
    const buffer<float> x(items);
    const buffer<float> result(1);
    wf::var(on, x.data(), result.data(), std::int64_t(items.size()), wf::correction(correction));
    return result.read()[0];
  };
  EXPECT_EQ(variance({3e38F}, 0), 0);
  EXPECT_EQ(variance({0.1F, 0.1F, 0.1F}, 1), 0);
  EXPECT_EQ(variance({1, 2}, 3), INFINITY);
  EXPECT_TRUE(std::isnan(variance({}, 0)));
  EXPECT_TRUE(std::isnan(variance({1}, 1)));
  EXPECT_TRUE(std::isnan(variance({INFINITY}, 0)));
  EXPECT_TRUE(std::isnan(variance({1, -INFINITY}, 0)));
  EXPECT_TRUE(is_refused("correction is -1, and must be", [&] { variance({1, 2}, -1); }));
}

}  // namespace
}  // namespace wf_test::statistics
