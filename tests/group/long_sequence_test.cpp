// Sequences longer than a group: carries and reduce_n, against the oracle and the array calls.
#include <warpfold/hw/sim/cuda_names.hpp>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "group/calls.hpp"
#include "support/stretch.hpp"

namespace wf_test {
namespace {

using namespace call;
using Carry = backend_test;
using ReduceN = backend_test;
using Brief = backend_test;
using joined = under<join_stretches, stretch>;

group_subject carried_in_blocks() {
  return calls<scope::block<>, joined, reduce | carry | valid | items(3),
               inclusive | carry | init | valid | total>();
}

TEST_F(Carry, InWarps) {
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<8>, under<wf::plus, float>, reduce | carry | init, exclusive | carry,
            inclusive | carry | valid | reverse | total | items(4)>()));
}

TEST_F(Carry, InBlocks) { EXPECT_TRUE(matches_oracle(carried_in_blocks())); }

TEST_F(Carry, InGrids) {
  EXPECT_TRUE(matches_oracle(
      calls<scope::grid, under<wf::plus, float>, inclusive | carry | valid | total | items(3)>()));
}

TEST_F(Carry, OfOneValue) {
  EXPECT_TRUE(matches_oracle(calls<scope::row<96>, under<wf::plus, std::int32_t>, reduce | carry,
                                   exclusive | carry | init | valid | total>()));
  EXPECT_TRUE(
      matches_oracle(calls<scope::warp<>, under<wf::maximum, float>, inclusive | carry | valid>()));
}

TEST_F(Carry, OfAProduct) {
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<4>, under<wf::multiplies, float>, inclusive | carry | valid>()));
}

TEST_F(Brief, Carries) { EXPECT_TRUE(matches_briefly(carried_in_blocks())); }

/// Random floats, and what the array calls make of them.
struct array_results {
  array_results(backend& on, int n) : items(n), scanned(n) {
    random_source random(n);
    for (float& item : items) item = float(random_addend(random));
    const buffer<float> in(items);
    const buffer<float> out(n);
    const buffer<float> result(1);
    wf::inclusive_scan(on, in.data(), out.data(), n);
    wf::reduce(on, in.data(), result.data(), n);
    scanned = out.read();
    reduced = result.read()[0];
  }

  std::vector<float> items, scanned;
  float reduced;
};

WF_KERNEL void WF_TEST_ANY_BLOCK scan_in_tiles(const float* in, float* out, float* sums, int n) {
  const auto block = wf::this_block();
  wf::carry<float> scanned;
  wf::carry<float> reduced;
  for (int first = 0; first < n; first += block.size()) {
    const int i = first + block.rank();
    const float x = i < n ? in[i] : NAN;
    const float prefix = wf::inclusive_scan(block, x, scanned, wf::valid(n - first));
    if (i < n) out[i] = prefix;
    sums[block.rank()] = wf::sum(block, x, wf::valid(n - first), reduced);
  }
}

TEST_F(Carry, GivesTheBitsOfTheArrayCalls) {
  for (const int n : {1, 64, 1023, 2048, 5003}) {
    const array_results array(on, n);
    const buffer<float> in(array.items);
    for (const unsigned threads : {1, 4, 32, 64, 1024}) {
      SCOPED_TRACE(testing::Message() << n << " items, " << threads << " threads");
      const buffer<float> out(n);
      const buffer<float> sums(threads);
      on.launch({1, threads}, scan_in_tiles, in.data(), out.data(), sums.data(), n);
      EXPECT_TRUE(out.holds(array.scanned));
      EXPECT_TRUE(sums.holds(std::vector<float>(threads, array.reduced)));
    }
  }
}

template <class Scope>
WF_KERNEL void WF_TEST_ANY_BLOCK sum_and_count_visits(wf::grid_scratch scratch, const float* in,
                                                      int n, int* visits, float* sums) {
  sums[thread_in_grid()] = wf::reduce_n(Scope::group(scratch), n, [=](std::int64_t i) {
    atomicAdd(&visits[i], 1);
    return in[i];
  });
}

/// The launch is one group.
template <class Scope>
void expect_array_sum(backend& on, const array_results& array, const wf::launch_shape& shape) {
  const int n = int(array.items.size());
  const unsigned threads = shape.grid.x * shape.block.x;
  SCOPED_TRACE(testing::Message() << n << " items, " << shape.grid.x << " x " << shape.block.x);
  const buffer<float> in(array.items);
  const buffer<int> visits(std::vector<int>(n, 0));
  const buffer<float> sums(threads);
  if constexpr (std::is_same_v<Scope, scope::grid>) {
    on.launch_cooperative(shape, sum_and_count_visits<Scope>, in.data(), n, visits.data(),
                          sums.data());
  } else {
    on.launch(shape, sum_and_count_visits<Scope>, wf::grid_scratch{}, in.data(), n, visits.data(),
              sums.data());
  }
  EXPECT_TRUE(sums.holds(std::vector<float>(threads, array.reduced)));
  EXPECT_TRUE(visits.holds(std::vector<int>(n, 1)));
}

TEST_F(ReduceN, VisitsEachIndexOnceAndGivesTheArraysBitsAtAnySize) {
  backend roomy = make_seeded_backend(1);
  for (const int n : {0, 1, 7, 256, 1000, 4097, 70001}) {
    const array_results array(on, n);
    expect_array_sum<scope::warp<2>>(roomy, array, {1, 2});
    for (const unsigned threads : {1, 7, 33, 96, 256, 1000}) {
      expect_array_sum<scope::block<>>(roomy, array, {1, threads});
    }
    for (const wf::launch_shape& shape : {wf::launch_shape{1, 5}, {3, 100}, {8, 64}, {45, 3}}) {
      expect_array_sum<scope::grid>(roomy, array, shape);
    }
  }
}

TEST_F(ReduceN, JoinsOnlyNeighbours) {
  EXPECT_TRUE(matches_oracle(calls<scope::grid, joined, reduce_n>()));
  EXPECT_TRUE(matches_oracle(calls<scope::warp<8>, joined, reduce_n | init>()));
}

}  // namespace
}  // namespace wf_test
