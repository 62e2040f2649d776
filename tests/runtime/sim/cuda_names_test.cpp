// Ordinary CUDA kernels on the simulator. ../cuda_names_test.cpp has those that a GPU runs too.
#include <climits>
#include <numeric>
#include <vector>
#include <warpfold/hw/sim/cuda_names.hpp>

#include "support.hpp"

#if __has_include(<cuda_fp16.h>)
#include <cuda_fp16.h>
#endif

namespace sim_test {
namespace {

constexpr unsigned full = 0xffffffff;

__device__ __forceinline__ double warp_total(double x) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    x += __shfl_down_sync(full, x, distance);
  }
  return x;
}

__global__ void __launch_bounds__(128) add_up(const double* items, unsigned count, double* total) {
  auto& of_warp = wf::shared<double[4]>();
  double own = 0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    own += items[i];
  }
  own = warp_total(own);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = own;
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, of_warp[0] + of_warp[1] + of_warp[2] + of_warp[3]);
}

TEST(SimCudaNames, RunATextbookReduction) {
  std::vector<double> items(5000);
  std::iota(items.begin(), items.end(), 1.0);
  double total = 0;
  const dim3 gridDim(11);  // host code may reuse the names
  const dim3 blockDim(128);
  wf::sim::device().launch({gridDim.x, blockDim.x}, add_up, items.data(), 5000U, &total);
  EXPECT_EQ(total, 5000.0 * 5001 / 2);
}

TEST(SimCudaNames, PositionsFollowTheRunningThread) {
  const auto same = [](uint3 a, wf::index3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; };
  wf::sim::device().launch({{2, 3, 4}, {5, 6, 2}}, [&] {
    __syncthreads();
    EXPECT_TRUE(same(threadIdx, hw::thread_index()) && same(blockIdx, hw::block_index()));
    EXPECT_TRUE(same(blockDim, {5, 6, 2}) && same(gridDim, {2, 3, 4}));
  });
}

TEST(SimCudaNames, ShufflesAndVotes) {
  wf::sim::device().launch({1, 8}, [] {
    const int lane = static_cast<int>(threadIdx.x);
    EXPECT_EQ(__shfl_sync(full, lane * 0x100000001LL, 3), 0x300000003LL);
    // NOLINTNEXTLINE(readability-suspicious-call-argument): the value is the lane
    EXPECT_EQ(__shfl_up_sync(full, lane, 1), lane == 0 ? 0 : lane - 1);
    EXPECT_EQ(__shfl_xor_sync(full, static_cast<float>(lane), 1), static_cast<float>(lane ^ 1));
    __syncwarp();
    const unsigned votes = __ballot_sync(full, lane & 4);
    EXPECT_EQ(votes, 0xf0U);
    EXPECT_EQ(__popc(votes), 4);
    EXPECT_EQ(__ffs(static_cast<int>(votes)), 5);
    EXPECT_EQ(__clz(static_cast<int>(votes)), 24);
    EXPECT_TRUE(__any_sync(full, lane == 7));
    EXPECT_FALSE(__any_sync(full, lane == 8));
    EXPECT_TRUE(__all_sync(full, lane < 8));
    EXPECT_FALSE(__all_sync(full, lane < 7));
  });
}

TEST(SimCudaNames, TheActiveLanesAreAllThatReachOneLine) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    wf::sim::device({seed}).launch({2, 40}, [] {
      const unsigned existing = threadIdx.x < 32 ? full : 0xffU;
      EXPECT_EQ(__activemask(), existing);
      if (threadIdx.x % 4 == 0) {
        EXPECT_EQ(__activemask(), existing & 0x11111111U);
      } else if (threadIdx.x % 4 == 1) {
        EXPECT_EQ(__activemask(), existing & 0x22222222U);
      }
      __syncthreads();
      if (threadIdx.x % 2 == 0) return;
      EXPECT_EQ(__activemask(), existing & 0xaaaaaaaaU);
    });
  }
}

TEST(SimCudaNames, ActiveLanesDoNotWaitForOneThatSpinsOnThem) {
  unsigned mask = 0;
  unsigned spins = 0;
  wf::sim::device().launch({1, 3}, [&] {
    if (threadIdx.x != 0) atomicExch(&mask, __activemask());
    while (atomicOr(&mask, 0) == 0) atomicAdd(&spins, 1);
  });
  EXPECT_EQ(mask, 6U);
}

TEST(SimCudaNames, AMatchOrAVotingBarrierNamesWhoIsMissing) {
  const auto match = [] {
    if (threadIdx.x == 0) __match_any_sync(full, 1);
  };
  EXPECT_TRUE(says(fault_of({1, 2}, match), {"missing lane", "calls match", "lane 1"}));
  const auto barrier = [] {
    if (threadIdx.x == 0) __syncthreads_or(1);
  };
  EXPECT_TRUE(says(fault_of({1, 2}, barrier), {"divergent barrier", "thread 1 has exited"}));
}

TEST(SimCudaNames, AMisalignedReadOnlyLoadIsAFault) {
  alignas(int) const char bytes[8] = {};
  const auto load = [&] { __ldg(reinterpret_cast<const int*>(bytes + 2)); };
  EXPECT_TRUE(says(fault_of({1, 1}, load), {"misaligned address", "__ldg"}));
}

TEST(SimCudaNames, MinAndMaxLeaveOtherOverloadsUsable) {
  using std::min;
  EXPECT_EQ(min(3, 4), 3);
  EXPECT_EQ(std::max(std::string("a"), std::string("b")), "b");
  using namespace std;
  EXPECT_EQ(max(3, 4), 4);
  EXPECT_EQ(max(3U, 4), 4U);
}

TEST(SimCudaNames, AtomicsReturnTheValueBefore) {
  wf::sim::device().launch({1, 1}, [] {
    int x = INT_MAX;
    EXPECT_EQ(atomicAdd(&x, 1), INT_MAX);
    EXPECT_EQ(atomicSub(&x, 2), INT_MIN);
    EXPECT_EQ(atomicMin(&x, -4), INT_MAX - 1);
    EXPECT_EQ(atomicMax(&x, 12), -4);
    EXPECT_EQ(atomicAnd(&x, 6), 12);
    EXPECT_EQ(atomicOr(&x, 5), 4);
    EXPECT_EQ(atomicXor(&x, 3), 5);
    EXPECT_EQ(atomicCAS(&x, 0, 1), 6);
    EXPECT_EQ(atomicCAS(&x, 6, 9), 6);
    EXPECT_EQ(atomicExch(&x, 2), 9);
    EXPECT_EQ(x, 2);
    unsigned count = 0;
    EXPECT_EQ(atomicDec(&count, 3), 0U);
    EXPECT_EQ(atomicDec(&count, 3), 3U);
    EXPECT_EQ(atomicInc(&count, 2), 2U);
    EXPECT_EQ(count, 0U);
  });
}

TEST(SimCudaNames, ASpinLockExcludes) {
  int lock = 0;
  int count = 0;
  wf::sim::device().launch({4, 40}, [&] {
    while (atomicCAS(&lock, 0, 1) != 0) {
    }
    const int seen = count;
    __threadfence();
    count = seen + 1;
    atomicExch(&lock, 0);
  });
  EXPECT_EQ(count, 160);
}

TEST(SimCudaNames, ASleepingLoopSeesAVolatileStore) {
  volatile unsigned turn = 0;
  wf::sim::device({0, 8, start_order::descending}).launch({8, 1}, [&] {
    while (turn != blockIdx.x) __nanosleep(100);
    turn = blockIdx.x + 1;
  });
  EXPECT_EQ(turn, 8U);
}

TEST(SimCudaNames, ASpinOnAtomicsThatCannotEndIsADeadlock) {
  unsigned arrived = 0;
  unsigned cancelled = 0;
  const auto grid_barrier = [&] {
    atomicAdd(&arrived, 1);
    while (atomicAdd(&arrived, 0) < gridDim.x && atomicOr(&cancelled, 0) == 0) {
    }
  };
  EXPECT_TRUE(says(fault_of({9, 1}, grid_barrier),
                   {"deadlock", "block 7, thread 0", "resident_blocks = 8: block 8."}));
}

TEST(SimCudaNames, ADivergentBarrierNamesTheCallersLine) {
  const auto kernel = [] {
    if (threadIdx.x == 1) __syncthreads();
  };
  EXPECT_TRUE(says(fault_of({1, 2}, kernel),
                   {"block 0, thread 1", "cuda_names_test.cpp:" + std::to_string(__LINE__ - 3)}));
}

#if __has_include(<cuda_fp16.h>)
TEST(SimCudaNames, ShuffleTheToolkitsHalf) {
  wf::sim::device().launch({1, 2}, [] {
    const __half own = __float2half(static_cast<float>(threadIdx.x) + 0.5F);
    EXPECT_EQ(__half2float(__shfl_sync(full, own, 1)), 1.5F);
  });
}
#endif

}  // namespace
}  // namespace sim_test
