// Our collectives on rows and blocks, with the block's size known and unknown to the compiler.
#include "groups/warpfold_calls.cuh"

namespace bench::groups {
namespace {

struct sized_block {
  static __device__ wf::block_group<block_threads> group() {
    return wf::this_block<block_threads>();
  }
};

struct any_block {
  static __device__ wf::block_group<0> group() { return wf::this_block(); }
};

struct row_of_sized_block {
  static __device__ wf::row_group<row_threads, block_threads> group() {
    return wf::this_row<row_threads, block_threads>();
  }
};

struct row_of_any_block {
  static __device__ wf::row_group<row_threads, 0> group() { return wf::this_row<row_threads>(); }
};

struct block_scan_of_batch : on_group<sized_block> {
  template <int N>
  __device__ batch<N> operator()(batch<N> values) const {
    const auto sums = wf::inclusive_scan(group, values.at);
#pragma unroll
    for (int i = 0; i < N; ++i) values.at[i] = sums[i];
    return values;
  }
};

const at_load added{[] {
  const contender who = ours();
  add_i32_and_f32<group_sum<sized_block>>(who, {"block_sum", "block_sum_vs_raking"});
  add_i32_and_f32<group_inclusive<sized_block>>(
      who, {"block_inclusive", "block_inclusive_vs_warp_scans"});
  add_i32_and_f32<group_exclusive<sized_block>>(
      who, {"block_exclusive", "block_exclusive_vs_warp_scans"});
  add_i32_and_f32<group_sum<any_block>>(who, {"block_sum_runtime"});
  add_i32_and_f32<group_inclusive<any_block>>(who, {"block_inclusive_runtime"});
  add_i32_and_f32<group_exclusive<any_block>>(who, {"block_exclusive_runtime"});
  add<float, block_scan_of_batch, 4>(who, {"block_inclusive_4"});
  add<float, group_sum<row_of_sized_block>>(who, {"row_sum"});
  add<float, group_sum<row_of_any_block>>(who, {"row_sum_runtime"});
}};

}  // namespace
}  // namespace bench::groups
