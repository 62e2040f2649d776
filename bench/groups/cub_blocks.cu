// CUB's block collectives, each with the one barrier that makes it safe in a loop.
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "groups/chain.cuh"
#include "groups/this_cub.cuh"

namespace bench::groups {
namespace {

// An empty pack leaves the algorithm to CUB.
template <cub::BlockReduceAlgorithm... Algorithm>
struct block_sum {
  template <class T>
  __device__ T operator()(T x) const {
    using primitive = cub::BlockReduce<T, block_threads, Algorithm...>;
    __shared__ typename primitive::TempStorage storage;
    __shared__ T total;
    x = primitive(storage).Sum(x);
    // The barrier inside Sum keeps this write behind the last call's reads.
    if (threadIdx.x == 0) total = x;
    __syncthreads();
    return total;
  }
};

template <bool Inclusive, cub::BlockScanAlgorithm... Algorithm>
struct block_scan {
  template <class T>
  __device__ T operator()(T x) const {
    using primitive = cub::BlockScan<T, block_threads, Algorithm...>;
    __shared__ typename primitive::TempStorage storage;
    T prefix;
    if constexpr (Inclusive) {
      primitive(storage).InclusiveSum(x, prefix);
    } else {
      primitive(storage).ExclusiveSum(x, prefix);
    }
    __syncthreads();
    return prefix;
  }
};

struct block_scan_of_batch {
  template <int N>
  __device__ batch<N> operator()(batch<N> values) const {
    using primitive = cub::BlockScan<float, block_threads>;
    __shared__ primitive::TempStorage storage;
    primitive(storage).InclusiveSum(values.at, values.at);
    __syncthreads();
    return values;
  }
};

const at_load added{[] {
  const contender who = this_cub();
  add_i32_and_f32<block_sum<>>(who, {"block_sum", "block_sum_runtime"});
  add_i32_and_f32<block_scan<true>>(who, {"block_inclusive", "block_inclusive_runtime"});
  add_i32_and_f32<block_scan<false>>(who, {"block_exclusive", "block_exclusive_runtime"});
  add<float, block_scan_of_batch, 4>(who, {"block_inclusive_4"});

  constexpr auto warp_scans = cub::BLOCK_SCAN_WARP_SCANS;
  add_i32_and_f32<block_sum<cub::BLOCK_REDUCE_RAKING>>(who, {"block_sum_vs_raking"});
  add_i32_and_f32<block_scan<true, warp_scans>>(who, {"block_inclusive_vs_warp_scans"});
  add_i32_and_f32<block_scan<false, warp_scans>>(who, {"block_exclusive_vs_warp_scans"});
}};

}  // namespace
}  // namespace bench::groups
