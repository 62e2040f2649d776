// The toolkit's groups in place of ours.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "group/calls.hpp"

namespace wf_test {
namespace {

namespace cg = cooperative_groups;
using namespace call;
using CooperativeGroups = backend_test;
using spanning = group_scope::spanning;

static_assert(wf::detail::is_built_in<cg::plus<float>> && wf::detail::is_built_in<cg::bit_or<int>>);

template <int Threads>
struct tile {
  static constexpr group_scope is{spanning::part_of_block, Threads};
  static __device__ auto group(wf::grid_scratch /*unused*/) {
    return cg::tiled_partition<Threads>(cg::this_thread_block());
  }
};

struct thread_block {
  static constexpr group_scope is{spanning::block, 0};
  static __device__ auto group(wf::grid_scratch /*unused*/) { return cg::this_thread_block(); }
};

struct cluster {
  static constexpr group_scope is{spanning::cluster, 0};
  static __device__ auto group(wf::grid_scratch /*unused*/) {
#if defined(_CG_HAS_CLUSTER_GROUP)
    return cg::this_cluster();
#else
    return cg::this_thread_block();
#endif
  }
};

template <class Scope>
group_subject sum_and_scan() {
  return calls<Scope, under<wf::plus, float>, reduce, inclusive>();
}

TEST_F(CooperativeGroups, Tiles) {
  EXPECT_TRUE(matches_oracle(sum_and_scan<tile<32>>()));
  EXPECT_TRUE(matches_oracle(sum_and_scan<tile<128>>()));
  EXPECT_TRUE(matches_oracle(calls<tile<8>, under<wf::plus, float>, reduce, exclusive, broadcast,
                                   reduce_n, each | items(2), scatter | items(2)>()));
}

TEST_F(CooperativeGroups, Blocks) { EXPECT_TRUE(matches_oracle(sum_and_scan<thread_block>())); }

TEST_F(CooperativeGroups, Clusters) { EXPECT_TRUE(matches_oracle(sum_and_scan<cluster>())); }

}  // namespace
}  // namespace wf_test
