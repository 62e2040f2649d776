// Types and operators of the caller's, and arg_min and arg_max.
#include <array>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "group/calls.hpp"
#include "support/words.hpp"

namespace wf_test {

using indexed_float = wf::indexed<float>;

/// Few distinct values, so that most comparisons are ties. The indices are in no order.
template <>
indexed_float random_item_in<operation::callers, indexed_float, indexed_float>(
    random_source& random, const group_arithmetic::sequence& in, int position) {
  const bool is_nan = in.character % 3 == 0 && random.one_in(in.length / 3 + 1);
  const float nan = position % 2 == 0 ? NAN : -NAN;
  const auto size = float(random.below(in.length / 4 + 2));
  return {is_nan                          ? nan
          : size == 0 && random.one_in(2) ? -size
                                          : size,
          (position + 1) * 7919 % 100003};
}

namespace {

using namespace call;
using GroupStructs = backend_test;
using ArgExtremes = backend_test;
using Brief = backend_test;

group_subject large_items_in_grids() {
  return calls<scope::grid, under<mix, words<std::uint64_t, 25>>, reduce, broadcast>();
}

TEST_F(GroupStructs, Of3Bytes) {
  EXPECT_TRUE(matches_oracle(
      calls<scope::block<>, under<mix, words<std::uint8_t, 3>>, reduce_n | init | leader,
            inclusive | reverse | items(3) | c_array, broadcast | items(2)>()));
}

TEST_F(GroupStructs, Of200Bytes) {
  for (const wf::launch_shape& shape : {wf::launch_shape{1, 1}, {3, 40}, {9, 4}, {2, 1000}}) {
    EXPECT_TRUE(matches_oracle_at(large_items_in_grids(), shape));
  }
}

TEST_F(GroupStructs, Of40BytesScanned) {
  const group_subject subject =
      calls<scope::grid, under<mix, words<std::uint64_t, 5>>, inclusive | reverse | valid>();
  for (const wf::launch_shape& shape : {wf::launch_shape{1, 7}, {3, 40}, {9, 4}}) {
    for (const int seed : {1, 2, 3}) EXPECT_TRUE(matches_oracle_at(subject, shape, seed));
  }
}

TEST_F(Brief, LargeItems) { EXPECT_TRUE(matches_briefly(large_items_in_grids())); }

WF_KERNEL void scan_under_lambda(int* items, int count, int* stranger) {
  const auto watchful_minimum = [stranger](int left, int right) {
    if (left > 9 || right > 9) *stranger = 1;
    return right < left ? right : left;
  };
  int& own = items[thread_in_grid()];
  const int lowest = wf::inclusive_scan(wf::this_block(), own, watchful_minimum, wf::valid(count));
  if (thread_in_grid() < count) own = lowest;
}

TEST_F(GroupStructs, LambdaSeesOnlyValidItems) {
  const buffer<int> items{9, 8, 9, 7, 8, 100, 101};
  const buffer<int> stranger{0};
  on.launch({1, 7}, scan_under_lambda, items.data(), 5, stranger.data());
  EXPECT_TRUE(items.holds({9, 8, 8, 7, 7, 100, 101}));
  EXPECT_TRUE(stranger.holds({0}));
}

using two_ints = std::array<int, 2>;

WF_KERNEL void fold_standard_arrays(const two_ints* in, int* sums, two_ints* lasts) {
  const int rank = thread_in_grid();
  const auto last = [](const two_ints& /*left*/, const two_ints& right) { return right; };
  sums[rank] = wf::sum(wf::this_warp<2>(), in[rank]);
  lasts[rank] = wf::reduce(wf::this_warp<2>(), in[rank], last);
}

TEST_F(GroupStructs, StandardArrayIsOneItemOnlyUnderTheCallersOperator) {
  const buffer<two_ints> in{{1, 20}, {300, 4000}};
  const buffer<int> sums(2);
  const buffer<two_ints> lasts(2);
  on.launch({1, 2}, fold_standard_arrays, in.data(), sums.data(), lasts.data());
  EXPECT_TRUE(sums.holds({4321, 4321}));
  EXPECT_TRUE(lasts.holds({{300, 4000}, {300, 4000}}));
}

template <bool Largest>
struct plain_arg_extreme {
  indexed_float operator()(const indexed_float& a, const indexed_float& b) const {
    if (std::isnan(a.value) != std::isnan(b.value)) return std::isnan(a.value) ? a : b;
    if (std::isnan(a.value) || a.value == b.value) return b.index < a.index ? b : a;
    return (a.value < b.value) == Largest ? b : a;
  }
};

template <class Op, bool Largest>
using under_arg =
    under<Op, indexed_float, indexed_float, indexed_float, plain_arg_extreme<Largest>>;

TEST_F(ArgExtremes, InGroups) {
  EXPECT_TRUE(
      matches_oracle(calls<scope::warp<>, under_arg<wf::arg_min, false>, reduce, inclusive>()));
  EXPECT_TRUE(
      matches_oracle(calls<scope::block<>, under_arg<wf::arg_max, true>, reduce | valid>()));
}

TEST_F(ArgExtremes, OnWholeArrays) {
  constexpr int n = 20001;
  random_source random(1);
  // The second character has NaN among its items.
  for (const std::uint64_t character : {1, 3}) {
    std::vector<indexed_float> items;
    std::vector<indexed_float> smallest;
    indexed_float largest{-1, 0};
    for (int i = 0; i < n; ++i) {
      const auto item = random_item_in<operation::callers, indexed_float, indexed_float>(
          random, {character, n}, i);
      items.push_back(item);
      smallest.push_back(i == 0 ? item : plain_arg_extreme<false>{}(smallest.back(), item));
      largest = plain_arg_extreme<true>{}(largest, item);
    }
    ASSERT_EQ(std::isnan(largest.value), character == 3);
    const buffer<indexed_float> in(items);
    const buffer<indexed_float> out(n);
    const buffer<indexed_float> result(1);
    wf::inclusive_scan(on, in.data(), out.data(), n, wf::arg_min{});
    wf::reduce(on, in.data(), result.data(), n, wf::arg_max{});
    EXPECT_TRUE(out.holds(smallest));
    EXPECT_TRUE(result.holds({largest}));
  }
}

}  // namespace
}  // namespace wf_test
