// reduce_each and reduce_scatter.
#include "group/calls.hpp"
#include "support/stretch.hpp"

namespace wf_test {
namespace {

using namespace call;
using Batch = backend_test;
using Brief = backend_test;
using float_sum = under<wf::plus, float>;
using joined = under<join_stretches, stretch>;

/// The two calls share most of their work, so they take the values of N in turn.
template <unsigned... Less>
group_subject at_every_n(std::integer_sequence<unsigned, Less...> /*counts*/) {
  return calls<scope::warp<>, float_sum, ((Less % 3 == 1 ? each : scatter) | items(Less + 1))...>();
}

group_subject in_blocks() {
  return calls<scope::block<>, float_sum, each | items(5), scatter | items(5) | c_array>();
}

group_subject in_grids() {
  return calls<scope::grid, joined, each | items(2), scatter | items(3)>();
}

TEST_F(Batch, OfEveryNInAWarp) {
  EXPECT_TRUE(matches_oracle_at(at_every_n(std::make_integer_sequence<unsigned, 32>{}), {1, 96}));
  EXPECT_TRUE(matches_oracle(calls<scope::warp<>, float_sum, each | items(1), each | items(4),
                                   scatter | items(8), scatter | items(32)>()));
}

TEST_F(Batch, KeepsTheOperandsInOrder) {
  EXPECT_TRUE(matches_oracle(calls<scope::warp<>, joined, each | items(3), scatter | items(6)>()));
}

TEST_F(Batch, LargerThanItsGroup) {
  EXPECT_TRUE(matches_oracle(calls<scope::warp<4>, float_sum, each | items(4), scatter | items(4),
                                   each | items(7), scatter | items(7), scatter | items(32)>()));
  EXPECT_TRUE(matches_oracle(calls<scope::warp<1>, float_sum, scatter | items(2)>()));
  EXPECT_TRUE(matches_oracle(calls<scope::block<3>, joined, scatter | items(4)>()));
}

TEST_F(Batch, OfIntegers) {
  using integer_sum = under<wf::plus, std::int32_t>;
  EXPECT_TRUE(
      matches_oracle(calls<scope::warp<>, integer_sum, each | items(2), scatter | items(9)>()));
  EXPECT_TRUE(matches_oracle(calls<scope::row<96>, integer_sum, scatter | items(4)>()));
}

TEST_F(Batch, InBlocksOfAnySize) {
  for (const unsigned threads : {5, 7, 32, 33, 36, 65, 256, 1000}) {
    EXPECT_TRUE(matches_oracle_at(in_blocks(), {2, threads}, threads));
  }
}

TEST_F(Batch, LargerThanTheLastWarp) {
  const group_subject subject = calls<scope::block<>, float_sum, each | items(32)>();
  for (const unsigned threads : {1, 7, 33, 100, 1024}) {
    EXPECT_TRUE(matches_oracle_at(subject, {1, threads}, threads));
  }
}

TEST_F(Batch, AcrossBlocks) {
  for (const wf::launch_shape& shape : {wf::launch_shape{3, 1}, {2, 2}, {5, 33}, {40, 3}}) {
    EXPECT_TRUE(matches_oracle_at(in_grids(), shape));
  }
  if (!has_clusters()) return;
  const group_subject subject = calls<scope::cluster, float_sum, scatter | items(6)>();
  for (const wf::launch_shape& shape : {wf::launch_shape{6, 2, 0, 3}, {2, 6}, {8, 40, 0, 8}}) {
    EXPECT_TRUE(matches_oracle_at(subject, shape));
  }
}

TEST_F(Brief, Batches) {
  EXPECT_TRUE(matches_briefly(in_blocks()));
  EXPECT_TRUE(matches_briefly(in_grids()));
}

}  // namespace
}  // namespace wf_test
