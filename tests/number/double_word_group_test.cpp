// Double words as the items and the accumulators of collectives.
#include <algorithm>
#include <functional>
#include <warpfold/group.hpp>

#include "number/pairs.hpp"
#include "support/fixture.hpp"
#include "support/oracle_order.hpp"

namespace wf_test {
namespace {

using wf::dbldbl;
using wf::fltflt;

constexpr int block_threads = 100;

struct folds {
  dbldbl prefix;
  fltflt sum, sum_of_highs, least;
};

WF_KERNEL void fold_block(const fltflt* in, folds* out) {
  const auto block = wf::this_block();
  const fltflt x = in[block.rank()];
  out[block.rank()] = {wf::inclusive_scan<dbldbl>(block, x), wf::sum(block, x),
                       wf::sum<fltflt>(block, x.hi), wf::reduce(block, x, wf::minimum{})};
}

using DoubleWordGroup = backend_test;

TEST_F(DoubleWordGroup, ABlockFollowsTheOrder) {
  random_source random(12);
  std::vector<fltflt> items;
  std::vector<fltflt> highs;
  for (int i = 0; i < block_threads; ++i) {
    items.push_back(random_pair<float>(random, -40, 40));
    highs.emplace_back(items.back().hi);
  }
  const buffer<fltflt> in(items);
  const buffer<folds> out(block_threads);
  on.launch({1, block_threads}, fold_block, in.data(), out.data());

  const std::plus<> plus;
  const auto prefixes = oracle::prefixes(plus, std::vector<dbldbl>(items.begin(), items.end()), {});
  const std::vector<folds> found = out.read();
  for (int i = 0; i < block_threads; ++i) {
    ASSERT_EQ(found[i].prefix, prefixes[i]) << i;
    ASSERT_EQ(found[i].sum, oracle::tree(plus, items, 0, block_threads)) << i;
    ASSERT_EQ(found[i].sum_of_highs, oracle::tree(plus, highs, 0, block_threads)) << i;
    ASSERT_EQ(found[i].least, *std::min_element(items.begin(), items.end())) << i;
  }
}

}  // namespace
}  // namespace wf_test
