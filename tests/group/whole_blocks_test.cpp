// Blocks, clusters and grids.
#include "group/paths.hpp"
#include "support/float_sums.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Block = backend_test;
using Cluster = backend_test;
using Grid = backend_test;
using Brief = backend_test;

TEST_F(Block, OfAnySizeAndShape) {
  EXPECT_TRUE(matches_oracle(float_sums<scope::block<>>()));
  EXPECT_TRUE(matches_oracle(integer_sums<scope::block<>>()));
  EXPECT_TRUE(matches_oracle(stretches<scope::block<>>()));
}

TEST_F(Block, OfEverySizeUpToThreeWarps) {
  for (unsigned threads = 1; threads <= 97; ++threads) {
    ASSERT_TRUE(matches_oracle_at(float_sums<scope::block<>>(), {1, threads}, threads));
    ASSERT_TRUE(matches_oracle_at(integer_sums<scope::block<>>(), {1, threads}, threads));
    ASSERT_TRUE(matches_oracle_at(stretches<scope::block<>>(), {1, threads}, threads));
  }
}

// One warp rakes 256 values of four bytes, and each kind of operator has its own way on from there.
TEST_F(Block, OfAboutAWholeNumberOfRakingWarps) {
  using four_bytes = words<std::uint8_t, 4>;
  const group_subject subjects[] = {
      calls<scope::block<>, under<wf::plus, float>, reduce, inclusive, exclusive | total>(),
      integer_sums<scope::block<>>(),
      calls<scope::block<>, under<mix, four_bytes>, reduce, inclusive | init | total>()};
  for (const unsigned threads : {5, 249, 256, 257, 512, 519, 768, 769, 1024}) {
    for (const group_subject& subject : subjects) {
      ASSERT_TRUE(matches_oracle_at(subject, {1, threads}, threads));
    }
  }
}

TEST_F(Block, OfKnownSize) { EXPECT_TRUE(matches_oracle(float_sums<scope::block<256>>())); }

TEST_F(Block, OfKnownSizeWithAPartialWarp) {
  EXPECT_TRUE(matches_oracle(stretches<scope::block<7>>()));
  EXPECT_TRUE(matches_oracle(integer_sums<scope::block<65>>()));
  EXPECT_TRUE(matches_oracle(
      calls<scope::block<1>, under<wf::plus, float>, reduce | init, exclusive | items(3)>()));
  EXPECT_TRUE(
      matches_oracle(calls<scope::block<1000>, under<wf::plus, float>, reduce, inclusive>()));
}

TEST_F(Cluster, OfAnySize) {
  EXPECT_TRUE(matches_oracle(float_sums<scope::cluster>()));
  EXPECT_TRUE(matches_oracle(stretches<scope::cluster>()));
}

TEST_F(Grid, OfAnySize) {
  EXPECT_TRUE(matches_oracle(float_sums<scope::grid>()));
  EXPECT_TRUE(matches_oracle(integer_sums<scope::grid>()));
  EXPECT_TRUE(matches_oracle(stretches<scope::grid>()));
}

TEST_F(Grid, OfEverySizeUpTo40Blocks) {
  for (unsigned blocks = 1; blocks <= 40; ++blocks) {
    const wf::launch_shape shape{blocks, blocks % 8 == 3 ? 35 : 1 + blocks % 5};
    ASSERT_TRUE(matches_oracle_at(float_sums<scope::grid>(), shape, blocks));
    ASSERT_TRUE(matches_oracle_at(stretches<scope::grid>(), shape, blocks));
  }
}

WF_KERNEL void sum_an_item_a_block(wf::grid_scratch scratch, const float* items, float* totals) {
  const auto grid = wf::this_grid(scratch);
  const auto block = wf::this_block();
  const int index = grid.rank() / block.size();
  const float total = wf::sum(grid, block.rank() == 0 ? items[index] : 0.0F);
  if (block.rank() == block.size() - 1) totals[index] = total;
}

// Totals for several warps, for several steps, and for a step and a little more.
TEST_F(Grid, OfHundredsOfBlocks) {
  std::vector<wf::launch_shape> shapes{{300, 64}, {270, 33}, {530, 5}, {520, 96}};
#if defined(WF_TEST_GPU)
  shapes.insert(shapes.end(), {{1025, 160}, {1500, 165}, {2000, 128}});
#else
  on = backend{{1, 600}};
#endif
  for (const wf::launch_shape& shape : shapes) {
    int capacity = 0;
    on.cooperative_capacity(shape, sum_an_item_a_block, capacity);
    const unsigned blocks = std::min(shape.grid.x, unsigned(capacity));
    const std::vector<float> items = random_floats(blocks);
    const buffer<float> in(items);
    const buffer<float> totals(blocks);
    on.launch_cooperative({blocks, shape.block}, sum_an_item_a_block, in.data(), totals.data());
    EXPECT_TRUE(totals.holds(std::vector<float>(blocks, tree_sum(items)))) << blocks;
  }
}

TEST_F(Brief, Blocks) {
  EXPECT_TRUE(matches_briefly(float_sums<scope::block<>>()));
  EXPECT_TRUE(matches_briefly(integer_sums<scope::block<>>()));
  EXPECT_TRUE(matches_briefly(stretches<scope::block<>>()));
  EXPECT_TRUE(matches_briefly(float_sums<scope::block<256>>()));
}

TEST_F(Brief, Clusters) {
  EXPECT_TRUE(matches_briefly(float_sums<scope::cluster>()));
  EXPECT_TRUE(matches_briefly(stretches<scope::cluster>()));
}

TEST_F(Brief, Grids) {
  EXPECT_TRUE(matches_briefly(float_sums<scope::grid>()));
  EXPECT_TRUE(matches_briefly(stretches<scope::grid>()));
}

}  // namespace
}  // namespace wf_test
