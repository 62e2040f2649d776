// Small kernels as a caller would write them, each with its results spelled out.
#include <cmath>
#include <warpfold/group.hpp>
#include <warpfold/number.hpp>

#include "group/fixture.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using EverydayUse = backend_test;

WF_KERNEL void sum_what_others_wrote(wf::grid_scratch scratch, int* items, int* out) {
  const auto block = wf::this_block();
  const auto grid = wf::this_grid(scratch);
  auto& tile = wf::shared<int[256]>();
  tile[255 - block.rank()] = 1;
  const int in_block = wf::reduce_n(block, 256, [&](std::int64_t i) { return tile[i]; });
  items[grid.size() - 1 - grid.rank()] = in_block;
  out[grid.rank()] = wf::reduce_n(grid, grid.size(), [&](std::int64_t i) { return items[i]; });
}

TEST_F(EverydayUse, ReduceNSeesWhatMembersWroteBeforeIt) {
  const buffer<int> items(768);
  const buffer<int> out(768);
  on.launch_cooperative({3, 256}, sum_what_others_wrote, items.data(), out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(768, 768 * 256)));
}

WF_KERNEL void WF_TEST_ANY_BLOCK sum_rows_of_four_sizes(int* out) {
  int total = 0;
  for (int round = 0; round < 3; ++round) {
    total += wf::sum(wf::this_row<128>(), 1) + wf::sum(wf::this_row<256>(), 1);
    total += wf::sum(wf::this_row<64>(), 1) + wf::sum(wf::this_row<512>(), 1);
  }
  out[wf::this_block().rank()] = total;
}

TEST_F(EverydayUse, RowsOfSeveralSizesShareTheLargestBlock) {
  const buffer<int> out(1024);
  on.launch({1, 1024}, sum_rows_of_four_sizes, out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(1024, 3 * 960)));
}

/// Each row makes another number of calls, so that rows drift apart. A block that is no whole
/// number of such rows makes none.
template <int Threads, int BlockThreads = 0>
WF_DEVICE int wrong_sums_in_rows() {
  if (wf::this_block().size() % Threads != 0) return 0;
  const auto row = wf::this_row<Threads, BlockThreads>();
  int wrong = 0;
  WF_NO_UNROLL
  for (int call = 0; call <= row.index() % 3; ++call) {
    wrong += int{wf::sum(row, row.index() + call) != Threads * (row.index() + call)};
  }
  return wrong;
}

template <int BlockThreads, int... Threads>
WF_KERNEL void WF_TEST_ANY_BLOCK mix_row_sizes(int* wrong) {
  int count = 0;
  WF_NO_UNROLL
  for (int round = 0; round < 3; ++round) {
    ((count += wrong_sums_in_rows<Threads, BlockThreads>()), ...);
  }
  wrong[wf::this_block().rank()] = count;
}

TEST_F(EverydayUse, RowsOfAnySizesNeedNoBarrierBetweenThem) {
  const auto expect_right = [&](unsigned threads, auto kernel) {
    const buffer<int> wrong(threads);
    on.launch({1, threads}, kernel, wrong.data());
    EXPECT_TRUE(wrong.holds(std::vector<int>(threads, 0))) << "in a block of " << threads;
  };
  // From 576 threads on, some sizes find no barriers left.
  for (const unsigned threads : {64, 192, 384, 576, 640, 768, 896, 960, 1024}) {
    expect_right(threads, mix_row_sizes<0, 96, 64, 160, 128, 192>);
  }
  expect_right(192, mix_row_sizes<192, 96, 64>);
  expect_right(768, mix_row_sizes<768, 96, 64, 128>);
}

WF_KERNEL void scan_several_types_beside_a_tile(int* out) {
  const auto row = wf::this_row<64>();
  auto& tile = wf::shared<int[8192]>();
  tile[row.rank()] = int(wf::reduce(row, 1.0F, wf::maximum{}) + wf::sum(row, 1.0F) +
                         wf::inclusive_scan(row, 1.0F)) +
                     wf::inclusive_scan(row, 1) + int(wf::inclusive_scan(row, 1U));
  row.sync();
  out[row.rank()] = tile[63 - row.rank()] + 3 * row.rank();
}

TEST_F(EverydayUse, CallsOfSeveralTypesShareTheirScratch) {
  const buffer<int> out(64);
  on.launch({1, 64}, scan_several_types_beside_a_tile, out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(64, 65 + 3 * 64)));
}

struct short_stretch {
  short first, end;
};

template <int Threads>
// NOLINTNEXTLINE(readability-non-const-parameter): the write has a dependent type
WF_KERNEL void scan_short_stretches(int* ends, int* complaints) {
  const auto block = wf::this_block<Threads>();
  const auto join = [complaints](short_stretch left, short_stretch right) {
    if (left.end != right.first) *complaints = 1;
    return short_stretch{left.first, right.end};
  };
  const short_stretch own{short(block.rank()), short(block.rank() + 1)};
  const short_stretch scanned = wf::inclusive_scan(block, own, join);
  ends[block.rank()] =
      scanned.end - scanned.first - block.rank() + wf::reduce(block, own, join).end;
}

TEST_F(EverydayUse, ARakedOperatorSeesOnlyAdjacentRanges) {
  const auto expect_adjacent = [&](auto kernel, int threads) {
    const buffer<int> ends(threads);
    const buffer<int> complaints(1);
    on.launch({1, unsigned(threads)}, kernel, ends.data(), complaints.data());
    EXPECT_TRUE(ends.holds(std::vector<int>(threads, threads + 1))) << threads;
    EXPECT_TRUE(complaints.is_untouched()) << threads;
  };
  expect_adjacent(scan_short_stretches<64>, 64);
  expect_adjacent(scan_short_stretches<128>, 128);
  for (const int threads : {3, 8, 40, 256, 300, 512}) {
    expect_adjacent(scan_short_stretches<0>, threads);
  }
}

WF_KERNEL void carry_past_a_leader_only_sum(double* out) {
  const auto block = wf::this_block();
  wf::carry<double> carry;
  wf::sum(block, 1.0, carry, wf::leader_only);
  out[block.rank()] = wf::sum(block, 1.0, carry);
}

TEST_F(EverydayUse, LeaderOnlyKeepsEveryMembersCarry) {
  const buffer<double> out(64);
  on.launch({1, 64}, carry_past_a_leader_only_sum, out.data());
  EXPECT_TRUE(out.holds(std::vector<double>(64, 128)));
}

WF_KERNEL void find_largest_double_word(int nan_at, int* out) {
  const auto warp = wf::this_warp();
  // Lane 9 leads by its low word alone.
  wf::fltflt x = wf::fltflt{1} + (warp.rank() == 9 ? 0x1p-40F : 0x1p-41F);
  if (warp.rank() == nan_at) x = wf::fltflt{NAN};
  out[warp.rank()] = wf::reduce(warp, wf::indexed<wf::fltflt>{x, warp.rank()}, wf::arg_max{}).index;
}

TEST_F(EverydayUse, ArgMaxOfDoubleWordsLetsNanWin) {
  const buffer<int> out(32);
  for (const int nan_at : {5, 30, -1}) {
    on.launch({1, 32}, find_largest_double_word, nan_at, out.data());
    EXPECT_TRUE(out.holds(std::vector<int>(32, nan_at < 0 ? 9 : nan_at)));
  }
}

WF_KERNEL void vote(int* out) {
  const auto block = wf::this_block();
  const bool any = wf::reduce(block, block.rank() == 50, wf::logical_or{});
  const bool all = wf::reduce(block, block.rank() != 50, wf::logical_and{});
  const bool all_before = wf::exclusive_scan(block, block.rank() != 50, wf::minimum{});
  out[block.rank()] = 4 * int{any} + 2 * int{all} + int{all_before};
}

TEST_F(EverydayUse, BoolsVote) {
  std::vector<int> expected(70, 4);
  std::fill_n(expected.begin(), 51, 5);
  const buffer<int> out(70);
  on.launch({1, 70}, vote, out.data());
  EXPECT_TRUE(out.holds(expected));
}

WF_KERNEL void fold_volatile_items(volatile float* items) {
  const auto warp = wf::this_warp();
  items[warp.rank()] = 2;
  items[warp.rank()] = wf::sum(warp, items[warp.rank()]) + wf::broadcast(warp, items[warp.rank()]);
}

TEST_F(EverydayUse, ItemsMayBeVolatile) {
  const buffer<float> items(32);
  on.launch({1, 32}, fold_volatile_items, items.data());
  EXPECT_TRUE(items.holds(std::vector<float>(32, 66)));
}

#if defined(WF_TEST_TOOLKIT)
WF_KERNEL void sum_pairs_of_halves(float* out) {
  const auto block = wf::this_block();
  const __half2 total = wf::sum(block, __floats2half2_rn(1, 2));
  out[block.rank()] = 1000 * __low2float(total) + __high2float(total);
}

TEST_F(EverydayUse, PairsOfHalvesAreItems) {
  const buffer<float> out(64);
  on.launch({1, 64}, sum_pairs_of_halves, out.data());
  EXPECT_TRUE(out.holds(std::vector<float>(64, 64128)));
}
#endif

}  // namespace
}  // namespace wf_test
