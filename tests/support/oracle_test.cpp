// The oracle itself, and the data that it is given.
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <string>

#include "support/float_sums.hpp"
#include "support/oracle_group_order.hpp"

namespace wf_test {
namespace {

using text = std::string;

text bracket(const text& left, const text& right) { return "(" + left + "+" + right + ")"; }

TEST(Oracle, GivesTheDocumentedOrderOfSevenItems) {
  const std::vector<text> x = {"a", "b", "c", "d", "e", "f", "g"};
  EXPECT_EQ(oracle::reduce<text>(bracket, x, {}), "(((a+b)+(c+d))+((e+f)+g))");
  EXPECT_EQ(oracle::reduce<text>(bracket, x, "i"), "(i+(((a+b)+(c+d))+((e+f)+g)))");
  EXPECT_EQ(oracle::prefix<text>(bracket, x, {}, 7), "((((a+b)+(c+d))+(e+f))+g)");
  EXPECT_EQ(oracle::prefix<text>(bracket, x, "i", 7), "(((i+((a+b)+(c+d)))+(e+f))+g)");
}

TEST(Oracle, QuickPrefixesAreTheLiteralOnes) {
  std::vector<text> x;
  for (size_t n = 0; n <= 70; ++n) {
    for (const std::optional<text>& init : {std::optional<text>{}, std::optional<text>{"i"}}) {
      const std::vector<text> quick = oracle::prefixes(bracket, x, init);
      ASSERT_EQ(quick.size(), n);
      for (size_t m = 1; m <= n; ++m) ASSERT_EQ(quick[m - 1], oracle::prefix(bracket, x, init, m));
    }
    x.push_back(std::to_string(n));
  }
}

TEST(Oracle, SumsOfFloatsAreTheReductionsSoFar) {
  constexpr size_t n = 70;
  std::vector<text> x(n);
  for (size_t i = 0; i < n; ++i) x[i] = std::to_string(i);
  const oracle::nested_order<text, decltype(&bracket)> group(bracket, {30, 15, 3, 1}, x);
  for (const std::optional<text>& init : {std::optional<text>{}, std::optional<text>{"i"}}) {
    const std::vector<text> quick = oracle::reductions(bracket, x, init);
    const auto in_group = group.bases(true, init);
    for (size_t m = 1; m <= n; ++m) {
      ASSERT_EQ(quick[m - 1], oracle::after(bracket, init, oracle::tree(bracket, x, 0, m)));
      ASSERT_EQ(in_group[m], group.reduce(init, m));
    }
  }
}

TEST(Oracle, PrefixesOfTheRandomWeightsAreNotMonotone) {
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    const std::vector<float> items = random_weights(3000, seed);
    EXPECT_TRUE(is_monotone_sum(items, prefix_sums(items)));
    EXPECT_FALSE(is_monotone_sum(items, oracle::prefixes<float>(std::plus<>{}, items, {})));
  }
}

TEST(Oracle, OrderShowsOnTheRandomFloats) {
  const std::vector<float> items = random_floats(1000);
  const std::vector<float> in_order = prefix_sums(items);
  std::vector<float> from_the_left(items.size());
  std::partial_sum(items.begin(), items.end(), from_the_left.begin());
  int differing = 0;
  for (size_t i = 0; i < items.size(); ++i) differing += in_order[i] != from_the_left[i] ? 1 : 0;
  EXPECT_GT(differing, 500);
}

}  // namespace
}  // namespace wf_test
