// In every group, a sum of non-negative floats never steps down and never moves at a zero.
#include "group/fixture.hpp"
#include "group/scopes.hpp"
#include "support/float_sums.hpp"

namespace wf_test {
namespace {

using MonotoneInGroups = backend_test;

constexpr int carried_tiles = 11, items_of_member = 3;

/// The launch is one group. The first results are of one item a member, and the rest of a sequence
/// in tiles.
template <class Scope>
WF_KERNEL void WF_TEST_ANY_BLOCK running_sums(wf::grid_scratch scratch, const float* in,
                                              // NOLINTNEXTLINE(readability-non-const-parameter)
                                              float* of_members, float* of_tiles) {
  const auto group = Scope::group(scratch);
  of_members[group.rank()] = wf::inclusive_scan(group, in[group.rank()]);
  wf::carry<float, wf::plus, 4> carry;
  WF_NO_UNROLL
  for (int tile = 0; tile < carried_tiles; ++tile) {
    const int first = (tile * group.size() + group.rank()) * items_of_member;
    const float items[] = {in[first], in[first + 1], in[first + 2]};
    const auto sums = wf::inclusive_scan(group, items, carry);
    for (int i = 0; i < items_of_member; ++i) of_tiles[first + i] = sums[i];
  }
}

template <class Scope>
void expect_monotone(backend& on, const wf::launch_shape& shape) {
  const auto members = int(shape.grid.x * shape.block.x);
  const int n = members * carried_tiles * items_of_member;
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    const std::vector<float> items = random_weights(n, seed);
    const buffer<float> in(items);
    const buffer<float> of_members(members);
    const buffer<float> of_tiles(n);
    const float* const from = in.data();
    if (Scope::is.span == group_scope::spanning::grid) {
      on.launch_cooperative(shape, running_sums<Scope>, from, of_members.data(), of_tiles.data());
    } else {
      on.launch(shape, running_sums<Scope>, wf::grid_scratch{}, from, of_members.data(),
                of_tiles.data());
    }
    EXPECT_TRUE(is_monotone_sum({items.begin(), items.begin() + members}, of_members.read()));
    EXPECT_TRUE(is_monotone_sum(items, of_tiles.read()));
  }
}

TEST_F(MonotoneInGroups, WithinABlock) {
  expect_monotone<scope::warp<>>(on, {1, 32});
  expect_monotone<scope::row<96>>(on, {1, 96});
  expect_monotone<scope::block<>>(on, {1, 300});
}

TEST_F(MonotoneInGroups, AcrossBlocks) {
  if (has_clusters()) expect_monotone<scope::cluster>(on, {3, 40, 0, 3});
  expect_monotone<scope::grid>(on, {4, 35});
}

}  // namespace
}  // namespace wf_test
