// wf::arg_min and wf::arg_max over whole arrays.
#include <cmath>
#include <limits>

#include "support/calls.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace wf_test {
namespace {

using Extremes = backend_test;

/// The documented rule: the first NaN, or else the first of the largest, where -0 equals +0.
wf::indexed<float> first_largest(const std::vector<float>& items) {
  int best = 0;
  for (int i = 0; i < int(items.size()) && !std::isnan(items[best]); ++i) {
    if (std::isnan(items[i]) || items[i] > items[best]) best = i;
  }
  return {items[best], best};
}

struct indexing_iterator {
  using value_type = wf::indexed<float>;

  const float* items;

  WF_HOST_DEVICE value_type operator[](int64_t i) const { return {items[i], int(i)}; }
};

TEST_F(Extremes, OfPlainItemsOfIndexedOnesAndOfAnIterator) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<std::vector<float>> rare_values = {
      {2.5F, 3.5F},
      {-0.0F, 0.0F},
      {-0.0F, -infinity},
      {infinity, std::nanf("1"), -std::nanf("7"), std::nanf("9")},
      {-infinity}};
  random_source random(1);
  for (const int n : {1, 700, 1024, 9000, 20480}) {
    for (const std::vector<float>& rare : rare_values) {
      std::vector<float> items(n, rare.size() == 1 ? -infinity : -1.0F);
      for (int i = 0; i < 40; ++i)
        items[random.below(n)] = rare[random.below(int64_t(rare.size()))];
      // Backwards, so that the lowest index is not the first item.
      std::vector<wf::indexed<float>> pairs(n);
      for (int i = 0; i < n; ++i) pairs[n - 1 - i] = {items[i], i};
      const buffer<float> in(items, n % 3);
      const buffer<wf::indexed<float>> indexed_in(pairs);
      const buffer<wf::indexed<float>> best(3);
      wf::reduce(on, in.data(), best.data(), n, wf::arg_max{});
      wf::reduce(on, indexed_in.data(), best.data() + 1, n, wf::arg_max{});
      wf::reduce(on, indexing_iterator{in.data()}, best.data() + 2, n, wf::arg_max{});
      EXPECT_TRUE(best.holds(std::vector(3, first_largest(items)))) << n << " items, " << rare[0];
    }
  }
}

struct distance_from_ten {
  WF_HOST_DEVICE int16_t operator()(int16_t x) const { return int16_t(x < 10 ? 10 - x : x - 10); }
};

TEST_F(Extremes, OfAMapInReverseHaveIndicesInTheArray) {
  using nearest = wf::indexed<int16_t, int16_t>;
  constexpr int most = 32768;
  std::vector<int16_t> items(most + 1, -500);
  items[4000] = items[most - 1] = 13;
  items[4001] = items[30000] = 7;
  const buffer<int16_t> in(items);
  const buffer<nearest> best(1);
  const auto search = [&](int n) {
    wf::reduce(on, wf::map(distance_from_ten{}, in.data()), best.data(), n, wf::arg_min{},
               wf::reverse);
  };
  search(most);
  EXPECT_TRUE(best.holds({{3, 4000}}));
  EXPECT_TRUE(is_refused("cannot count 32769 items", [&] { search(most + 1); }));
}

TEST_F(Extremes, ZerosAreEqual) {
  const buffer<float> in{-0.0F, 0.0F, -0.0F};
  const buffer<wf::indexed<float>> best(2);
  wf::reduce(on, in.data(), best.data(), 2, wf::arg_max{});
  wf::reduce(on, in.data() + 1, best.data() + 1, 2, wf::arg_min{});
  EXPECT_TRUE(best.holds({{-0.0F, 0}, {0.0F, 0}}));
}

TEST_F(Extremes, InAScan) {
  const buffer<int> in{4, 9, 2, 9, 11};
  const buffer<wf::indexed<int>> out(5);
  wf::inclusive_scan(on, in.data(), out.data(), 5, wf::arg_max{});
  EXPECT_TRUE(out.holds({{4, 0}, {9, 1}, {9, 1}, {9, 1}, {11, 4}}));
}

}  // namespace
}  // namespace wf_test
