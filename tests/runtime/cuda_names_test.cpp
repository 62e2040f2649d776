// Kernels in CUDA's own spellings. The GPU's run shows that the simulator's expected values are
// CUDA's.
#include <climits>
#include <limits>
#include <warpfold/hw/sim/cuda_names.hpp>
#include <warpfold/thread.hpp>

#include "support/fixture.hpp"

namespace wf_test::cuda_spellings {
namespace {

using CudaNames = backend_test;

constexpr unsigned every_lane = 0xffffffff;
constexpr float infinite = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Leaves the line of the first check that fails in a kernel, where gtest's cannot run.
#define WF_TEST_CHECK(...) ((__VA_ARGS__) ? 0 : atomicMin(failed_line, __LINE__))

int first_failed_line(backend& on, unsigned threads, void (*kernel)(int*)) {
  const buffer<int> failed_line{INT_MAX};
  on.launch({2, threads}, kernel, failed_line.data());
  const int line = failed_line.read()[0];
  return line == INT_MAX ? 0 : line;
}

/// Keeps the compiler from working out an intrinsic's result in the GPU's place.
template <class T>
__device__ T opaque(T value) {
  const volatile T copy = value;
  return copy;
}

__global__ void vote_and_match(int* failed_line) {
  const unsigned lane = threadIdx.x % 32;
  WF_TEST_CHECK(__match_any_sync(every_lane, lane / 8) == 0xffU << lane / 8 * 8);
  // Each word alone would match more lanes.
  const unsigned long long wide = (lane % 2ULL << 32) + lane / 16;
  WF_TEST_CHECK(__match_any_sync(every_lane, wide) == 0x5555U << lane % 2 << lane / 16 * 16);
  // Bits are compared, and not values.
  WF_TEST_CHECK(__match_any_sync(every_lane, lane < 16 ? 0.0F : -0.0F) == 0xffffU
                                                                              << lane / 16 * 16);
  WF_TEST_CHECK(__match_any_sync(every_lane, double{not_a_number}) == every_lane);

  int are_same = -1;
  WF_TEST_CHECK(__match_all_sync(every_lane, lane / 31, &are_same) == 0 && are_same == 0);
  const unsigned own_half = 0xffffU << lane / 16 * 16;
  WF_TEST_CHECK(__match_all_sync(own_half, lane / 16, &are_same) == own_half && are_same != 0);
  WF_TEST_CHECK(__match_any_sync(own_half, 7) == own_half);

  WF_TEST_CHECK(__uni_sync(own_half, lane < 16) != 0);
  WF_TEST_CHECK(__uni_sync(every_lane, lane < 16) == 0);
}

TEST_F(CudaNames, VotesAndMatches) { EXPECT_EQ(first_failed_line(on, 64, vote_and_match), 0); }

__global__ void reduce_lanes([[maybe_unused]] int* failed_line) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  const int lane = int(threadIdx.x % 32);
  WF_TEST_CHECK(__reduce_add_sync(every_lane, lane - 20) == -144);
  WF_TEST_CHECK(__reduce_min_sync(every_lane, lane - 20) == -20);
  WF_TEST_CHECK(__reduce_max_sync(every_lane, lane - 20) == 11);
  WF_TEST_CHECK(__reduce_min_sync(every_lane, unsigned(lane - 20)) == 0U);
  WF_TEST_CHECK(__reduce_max_sync(every_lane, unsigned(lane - 20)) == UINT_MAX);
  if (lane >= 4 && lane < 7) {
    WF_TEST_CHECK(__reduce_and_sync(0x70, unsigned(lane)) == 4U);
    WF_TEST_CHECK(__reduce_or_sync(0x70, unsigned(lane)) == 7U);
    WF_TEST_CHECK(__reduce_xor_sync(0x70, unsigned(lane + 8) & 9) == 9U);
  }
#endif
}

TEST_F(CudaNames, ReductionsOfLanes) { EXPECT_EQ(first_failed_line(on, 64, reduce_lanes), 0); }

__global__ void vote_at_barriers(int* failed_line) {
  auto& written = wf::shared<unsigned[70]>();
  for (unsigned round = 0; round <= 70; round += 7) {
    written[threadIdx.x] = round;
    WF_TEST_CHECK(__syncthreads_count(threadIdx.x < round ? 4 : 0) == int(round));
    WF_TEST_CHECK(written[69 - threadIdx.x] == round);
    WF_TEST_CHECK((__syncthreads_or(threadIdx.x < round) != 0) == (round != 0));
    __syncthreads();
    WF_TEST_CHECK((__syncthreads_and(threadIdx.x < round) != 0) == (round == 70));
  }
}

TEST_F(CudaNames, BarriersWithAPredicate) {
  EXPECT_EQ(first_failed_line(on, 70, vote_at_barriers), 0);
}

/// The lanes that happen to be together share one atomic. It is right for any mask that CUDA
/// allows.
__global__ void take_tickets(const int* wants, int* next, int* times_taken) {
  if (__ldg(wants + threadIdx.x) == 0) return;
  const unsigned lane = threadIdx.x % 32;
  const unsigned together = __activemask();
  const int leader = __ffs(int(together)) - 1;
  int first = 0;
  if (int(lane) == leader) first = atomicAdd(next, __popc(together));
  first = __shfl_sync(together, first, leader);
  atomicAdd(times_taken + first + __popc(together & ((1U << lane) - 1)), 1);
}

TEST_F(CudaNames, ActiveLanesShareAnAtomic) {
  std::vector<int> wants(75);
  for (int i = 0; i < 75; ++i) wants[i] = i % 3;
  const buffer<int> in(wants);
  const buffer<int> next{0};
  const buffer<int> times_taken(std::vector<int>(100, 0));
  on.launch({2, 75}, take_tickets, in.data(), next.data(), times_taken.data());
  EXPECT_TRUE(next.holds({100}));
  EXPECT_TRUE(times_taken.holds(std::vector<int>(100, 1)));
}

__global__ void work_on_bits(int* failed_line) {
  WF_TEST_CHECK(__popcll(opaque(0xf000000000000001ULL)) == 5);
  WF_TEST_CHECK(__ffsll(opaque(1LL << 40)) == 41 && __ffsll(opaque(0LL)) == 0);
  WF_TEST_CHECK(__clzll(opaque(1LL << 40)) == 23 && __clzll(opaque(0LL)) == 64);
  WF_TEST_CHECK(__clz(opaque(0)) == 32 && __clz(opaque(-1)) == 0);
  WF_TEST_CHECK(__brev(opaque(0x80000006U)) == 0x60000001U);
  WF_TEST_CHECK(__brevll(opaque(0x100000006ULL)) == 0x6000000080000000ULL);
  WF_TEST_CHECK(__funnelshift_l(0x33221100U, 0x77665544U, opaque(40U)) == 0x66554433U);
  WF_TEST_CHECK(__funnelshift_r(0x33221100U, 0x77665544U, opaque(40U)) == 0x44332211U);
  WF_TEST_CHECK(__byte_perm(0x33221100U, 0x77665544U, opaque(0x1704U)) == 0x11770044U);
  WF_TEST_CHECK(__mulhi(opaque(-3), 1 << 30) == -1);
  WF_TEST_CHECK(__umulhi(opaque(UINT_MAX), 5U) == 4U);
}

TEST_F(CudaNames, Bits) { EXPECT_EQ(first_failed_line(on, 1, work_on_bits), 0); }

__global__ void cast_and_convert(int* failed_line) {
  WF_TEST_CHECK(__float_as_uint(opaque(-2.0F)) == 0xc0000000U);
  WF_TEST_CHECK(__float_as_int(opaque(-0.0F)) == INT_MIN);
  WF_TEST_CHECK(__uint_as_float(opaque(0x3fc00000U)) == 1.5F);
  WF_TEST_CHECK(__int_as_float(opaque(0x7f800000)) == infinite);
  WF_TEST_CHECK(__double_as_longlong(opaque(1.0)) == 0x3ff0000000000000LL);
  WF_TEST_CHECK(__longlong_as_double(opaque(0x4008000000000000LL)) == 3.0);

  WF_TEST_CHECK(__float2int_rn(opaque(2.5F)) == 2 && __float2int_rn(opaque(-3.5F)) == -4);
  WF_TEST_CHECK(__float2int_rz(opaque(-1.75F)) == -1 && __float2int_rd(opaque(-1.25F)) == -2);
  WF_TEST_CHECK(__float2int_ru(opaque(1.25F)) == 2);
  WF_TEST_CHECK(__float2int_rn(opaque(3e9F)) == INT_MAX);
  WF_TEST_CHECK(__float2int_rz(opaque(-infinite)) == INT_MIN);
  WF_TEST_CHECK(__float2int_rn(opaque(not_a_number)) == 0);
  WF_TEST_CHECK(__float2uint_rn(opaque(-7.0F)) == 0U && __float2uint_rn(opaque(1.5F)) == 2U);
  WF_TEST_CHECK(__float2uint_rz(opaque(5e9F)) == UINT_MAX && __float2uint_rz(opaque(1.5F)) == 1U);
  WF_TEST_CHECK(__int2float_rn(opaque(-16777219)) == -16777220.0F);
  WF_TEST_CHECK(__uint2float_rn(opaque(UINT_MAX)) == 0x1p32F);
}

TEST_F(CudaNames, CastsAndConversions) { EXPECT_EQ(first_failed_line(on, 1, cast_and_convert), 0); }

__global__ void take_extremes(int* failed_line) {
  WF_TEST_CHECK(min(opaque(-3), 2) == -3 && max(opaque(-3), 2) == 2);
  WF_TEST_CHECK(min(opaque(-1), 2U) == 2U && max(opaque(-1), 2U) == UINT_MAX);
  WF_TEST_CHECK(max(opaque(LLONG_MAX), LLONG_MAX - 1) == LLONG_MAX);
  WF_TEST_CHECK(min(opaque(1.0F), 0.1) == 0.1);
  WF_TEST_CHECK(min(opaque(not_a_number), 1.0F) == 1 && min(1.0F, opaque(not_a_number)) == 1);
  WF_TEST_CHECK(max(opaque(not_a_number), 1.0F) == 1 && max(1.0F, opaque(not_a_number)) == 1);
  WF_TEST_CHECK(__float_as_int(min(opaque(0.0F), opaque(-0.0F))) == INT_MIN);
  WF_TEST_CHECK(__float_as_int(max(opaque(-0.0F), opaque(0.0F))) == 0);
  WF_TEST_CHECK(abs(opaque(-0.5F)) == 0.5F);
  WF_TEST_CHECK(__saturatef(opaque(-1.0F)) == 0 && __saturatef(opaque(0.25F)) == 0.25F);
  WF_TEST_CHECK(__saturatef(opaque(2.0F)) == 1 && __saturatef(opaque(not_a_number)) == 0);
}

TEST_F(CudaNames, Extremes) { EXPECT_EQ(first_failed_line(on, 1, take_extremes), 0); }

__global__ void round_each_step(int* failed_line) {
  const float x = opaque(1 + 0x1p-12F);  // its square is 1 + 2^-11 + 2^-24, a tie
  WF_TEST_CHECK(__fadd_rn(__fmul_rn(x, x), -1) == 0x1p-11F);
  WF_TEST_CHECK(__fsub_rn(__fmul_rn(x, x), 1) == 0x1p-11F);
  WF_TEST_CHECK(__fmaf_rn(x, x, -1) == 0x1p-11F + 0x1p-24F);
  const double y = opaque(1 + 0x1p-27);
  WF_TEST_CHECK(__dadd_rn(__dmul_rn(y, y), -1) == 0x1p-26);
  WF_TEST_CHECK(__dsub_rn(__dmul_rn(y, y), 1) == 0x1p-26);
  WF_TEST_CHECK(__fma_rn(y, y, -1) == 0x1p-26 + 0x1p-54);
  WF_TEST_CHECK(__fdiv_rn(2, opaque(3.0F)) == 0x1.555556p-1F);
  WF_TEST_CHECK(__frcp_rn(opaque(3.0F)) == 0x1.555556p-2F);
  WF_TEST_CHECK(__fsqrt_rn(opaque(2.0F)) == 0x1.6a09e6p0F);
}

TEST_F(CudaNames, RoundedArithmetic) { EXPECT_EQ(first_failed_line(on, 1, round_each_step), 0); }

__device__ bool is_near(double x, double exact) { return fabs(x - exact) < 4e-6 * exact; }

__global__ void approximate(int* failed_line) {
  const float two = opaque(2.0F);
  WF_TEST_CHECK(is_near(rsqrtf(two), 0.70710678) && is_near(rsqrt(double{two}), 0.70710678));
  WF_TEST_CHECK(rsqrtf(opaque(-0.0F)) == -infinite && rsqrtf(opaque(infinite)) == 0);
  static_assert(std::is_same_v<decltype(rsqrt(two)), float>);
  WF_TEST_CHECK(is_near(__expf(two), 7.3890561) && is_near(__logf(two), 0.69314718));
  WF_TEST_CHECK(is_near(__log2f(two), 1) && is_near(__log10f(two), 0.30103));
  WF_TEST_CHECK(is_near(__sinf(two / 2), 0.84147098) && is_near(__cosf(two / 2), 0.54030231));
  WF_TEST_CHECK(is_near(__tanf(two / 2), 1.5574077));
  WF_TEST_CHECK(is_near(__powf(two, opaque(3.0F)), 8) && isnan(__powf(-two, two)));
  WF_TEST_CHECK(is_near(__fdividef(3, two), 1.5));
  WF_TEST_CHECK(__fdividef(opaque(0x1p127F), opaque(0x1.8p126F)) == 0);
}

TEST_F(CudaNames, ApproximateMaths) { EXPECT_EQ(first_failed_line(on, 1, approximate), 0); }

#undef WF_TEST_CHECK

}  // namespace
}  // namespace wf_test::cuda_spellings
