// Sums of floats along an axis: every shape, layout and option, and calls as a user writes them.
#include "support/float_sums.hpp"

#include "algorithm/axis/calls.hpp"
#include "support/errors.hpp"
#if defined(WF_TEST_TOOLKIT)
#include <cuda/std/mdspan>
#endif
#if defined(WF_TEST_GPU)
#include "support/cuda_objects.hpp"
#endif

namespace wf_test {
namespace {

using AxisSums = backend_test;
using Brief = backend_test;
using floats = wf::view<float>;
using inclusive_sums = inclusive_along<wf::plus, float>;
using exclusive_sums = exclusive_along<wf::plus, float>;
using line_sums = reduction_along<wf::plus, float>;

TEST_F(AxisSums, EachWayOfMoving) {
  EXPECT_TRUE(matches_oracle(inclusive_sums(on)));
  EXPECT_TRUE(matches_oracle(exclusive_sums(on)));
  EXPECT_TRUE(matches_oracle(line_sums(on)));
}

TEST_F(AxisSums, ManyColumns) { EXPECT_TRUE(matches_in_many_columns(inclusive_sums(on))); }

TEST_F(AxisSums, ReductionsInLanes) { EXPECT_TRUE(matches_in_lanes(line_sums(on))); }

TEST_F(AxisSums, SegmentsInTiles) {
  EXPECT_TRUE(matches_in_segment_tiles(inclusive_sums(on)));
  EXPECT_TRUE(matches_in_segment_tiles(exclusive_sums(on)));
  EXPECT_TRUE(matches_in_segment_tiles(line_sums(on)));
}

TEST_F(AxisSums, ReductionsOfManyAlignedColumns) {
  axis_trial how;
  how.extents = {17, 85'000};
  EXPECT_TRUE(matches_oracle_in(line_sums(on), how));
  how.extents = {22'000, 64};
  how.form = first_packed_form;
  for (std::int64_t i = 0; i < 1350; ++i) how.offsets.push_back(15 * i + i * i % 16);
  how.offsets.push_back(22'000);
  EXPECT_TRUE(matches_oracle_in(line_sums(on), how));
}

TEST_F(AxisSums, EveryBoundary) {
  EXPECT_TRUE(matches_at_every_boundary(inclusive_sums(on)));
  EXPECT_TRUE(matches_at_every_boundary(line_sums(on)));
}

TEST_F(AxisSums, RandomLayouts) {
  EXPECT_TRUE(matches_in_random_trials(inclusive_sums(on), 200, 16 << 10, 10000));
  EXPECT_TRUE(matches_in_random_trials(inclusive_sums(on), 40, long_line_bytes, 20000));
  EXPECT_TRUE(matches_in_random_trials(exclusive_sums(on), 20, long_line_bytes, 30000));
  EXPECT_TRUE(matches_in_random_trials(line_sums(on), 20, long_line_bytes, 40000));
}

TEST_F(AxisSums, LongLines) {
  EXPECT_TRUE(matches_on_long_lines(inclusive_sums(on)));
  EXPECT_TRUE(matches_on_long_lines(exclusive_sums(on)));
  EXPECT_TRUE(matches_on_long_lines(line_sums(on)));
}

TEST_F(AxisSums, TwoColumnsOfAMillion) {
  axis_trial how;
  how.extents = {1'000'000, 2};
  EXPECT_TRUE(matches_oracle_in(inclusive_sums(on), how));
}

TEST_F(AxisSums, NeverStepDown) {
  constexpr std::int64_t n = 36'000;
  const buffer<float> out(n);
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    const std::vector<float> items = random_weights(n, seed);
    const buffer<float> in(items);
    for (const std::int64_t length : {15, 600, 18'000}) {
      wf::inclusive_scan(on, floats{in.data(), {n / length, length}},
                         floats{out.data(), {n / length, length}}, wf::axis(1));
      EXPECT_TRUE(is_monotone_sum(items, out.read(), std::size_t(length)));
    }
  }
}

TEST_F(AxisSums, EightAxes) {
  axis_trial how;
  how.extents = {2, 3, 2, 5, 2, 2, 3, 2};
  how.in = how.out = arrangement::any;
  for (how.seed = 0; how.seed < 24; ++how.seed) {
    how.axis = int(how.seed % 8);
    how.form = int(how.seed % form_count);
    EXPECT_TRUE(matches_oracle_in(inclusive_sums(on), how));
  }
}

TEST_F(AxisSums, NothingToSum) {
  EXPECT_TRUE(matches_when_empty(inclusive_sums(on)));
  EXPECT_TRUE(matches_when_empty(exclusive_sums(on)));
  EXPECT_TRUE(matches_when_empty(line_sums(on)));
}

TEST_F(Brief, AxisSums) {
  EXPECT_TRUE(matches_briefly(inclusive_sums(on)));
  EXPECT_TRUE(matches_briefly(line_sums(on)));
}

TEST_F(AxisSums, BadOffsetsStayInBounds) {
  EXPECT_TRUE(survives_bad_offsets(inclusive_sums(on)));
  EXPECT_TRUE(survives_bad_offsets(line_sums(on)));
}

TEST_F(AxisSums, SmallMatrix) {
  const buffer<float> in{1, 2, 3, 4, 5, 6};
  const buffer<float> out(6);
  const buffer<float> totals(2);
  const floats x{in.data(), {2, 3}};
  const floats y{out.data(), {2, 3}};
  wf::inclusive_scan(on, x, y, wf::axis(0));
  EXPECT_TRUE(out.holds({1, 2, 3, 5, 7, 9}));
  wf::exclusive_scan(on, x, y, wf::axis(-1), wf::plus{}, 10.0F, wf::reverse,
                     wf::total(floats{totals.data(), {2}}));
  EXPECT_TRUE(out.holds({15, 13, 10, 21, 16, 10}));
  EXPECT_TRUE(totals.holds({16, 25}));
  wf::reduce(on, x, floats{totals.data(), {2, 1}}, wf::axis(1));
  EXPECT_TRUE(totals.holds({6, 15}));
}

TEST_F(AxisSums, NamedAccumulatorAndNarrowerInits) {
  const buffer<float> in{0x1p24F, 1, 1, 0x1p24F, 1, 2};
  const buffer<float> inits{-0x1p24F, 1};
  const buffer<double> totals(2);
  const floats x{in.data(), {2, 3}};
  wf::inclusive_scan<double>(on, x, x, wf::axis(1), wf::plus{}, floats{inits.data(), {2}},
                             wf::total(wf::view<double>{totals.data(), {2}}));
  EXPECT_TRUE(in.holds({0, 1, 2, 0x1p24F, 0x1p24F + 2, 0x1p24F + 4}));
  EXPECT_TRUE(totals.holds({2, 0x1p24 + 4}));
}

TEST_F(AxisSums, EvenColumnsIntoOddOnes) {
  const buffer<float> both{1, 0, 2, 0, 3, 0, 4, 0};
  wf::inclusive_scan(on, floats{both.data(), {2, 2}, {4, 2}},
                     floats{both.data() + 1, {2, 2}, {4, 2}}, wf::axis(1));
  EXPECT_TRUE(both.holds({1, 1, 2, 3, 3, 3, 4, 7}));
}

TEST_F(AxisSums, ExtentsAndStridesFromPlainArrays) {
  const buffer<float> items{1, 2, 3, 4, 5, 6};
  const std::size_t extents[] = {3, 2};
  const int strides[] = {1, 3};
  const wf::view x{items.data(), extents, strides};
  wf::inclusive_scan(on, x, x, wf::axis(0));
  EXPECT_TRUE(items.holds({1, 3, 6, 4, 9, 15}));
}

#if defined(WF_TEST_TOOLKIT)
TEST_F(AxisSums, Mdspans) {
  namespace cs = cuda::std;
  using shape = cs::dextents<int, 2>;
  const buffer<float> in{1, 2, 3, 4, 5, 6};
  const buffer<float> out(6);
  const cs::mdspan<const float, cs::extents<std::size_t, 2, 3>> rows(in.data());
  wf::inclusive_scan(on, rows, cs::mdspan<float, shape, cs::layout_left>(out.data(), 2, 3),
                     wf::axis(1));
  EXPECT_TRUE(out.holds({1, 4, 3, 9, 6, 15}));

  const cs::layout_stride::mapping<shape> corners(shape(2, 2), cs::array<int, 2>{3, 2});
  const buffer<float> sums(2);
  wf::reduce(on, cs::mdspan(in.data(), corners), cs::mdspan(sums.data(), 2), wf::axis(0));
  EXPECT_TRUE(sums.holds({5, 9}));
  wf::reduce(on, cs::mdspan(in.data(), 6), cs::mdspan<float, cs::extents<int>>(sums.data()),
             wf::axis(0));
  EXPECT_TRUE(sums.holds({21, 9}));
}
#endif

TEST_F(AxisSums, TakesTurnsWithFlatScansOnOneBackend) {
  const inclusive_sums along(on);
  axis_trial how;
  how.policy = small_tiles;
  for (int round = 0; round < 12; ++round) {
    const std::int64_t n = 3000 + 2500 * (round % 4);
    const std::vector<float> items = random_floats(n, round);
    const buffer<float> flat(items);
    wf::inclusive_scan(on, flat.data(), flat.data(), n, small_tiles);
    EXPECT_TRUE(flat.holds(prefix_sums(items)));
    how.extents = {2 + 700 * (round % 2), 2 + 5000 * (1 - round % 2)};
    how.axis = 1 - round % 2;
    how.form = round % form_count;
    how.seed = round;
    EXPECT_TRUE(matches_oracle_in(along, how));
  }
}

#if defined(WF_TEST_GPU)
TEST_F(AxisSums, HostMemoryIsRefused) {
  const buffer<float> in(12);
  std::vector<float> out(12);
  EXPECT_TRUE(is_refused("the output is a host pointer", [&] {
    wf::inclusive_scan(on, floats{in.data(), {4, 3}}, floats{out.data(), {4, 3}}, wf::axis(0));
  }));
}

TEST_F(AxisSums, GraphReplaysWithNewItemsAndOffsets) {
  constexpr std::int64_t n = 100'003;
  const cuda_stream stream;
  wf::gpu gpu{stream.get()};
  const buffer<float> in(2 * n);
  const buffer<float> whole(2 * n);
  const buffer<float> packed(2 * n);
  const buffer<std::int64_t> offsets(3);
  const cuda_graph graph(stream, [&] {
    wf::inclusive_scan(gpu, floats{in.data(), {2, n}}, floats{whole.data(), {2, n}}, wf::axis(1));
    wf::inclusive_scan(gpu, floats{in.data(), {2, n}}, floats{packed.data(), {2, n}}, wf::axis(1),
                       wf::by_offsets(offsets.data(), 2));
  });
  for (const std::int64_t cut : {37, 70'000, 0}) {
    const std::vector<float> items = random_floats(2 * n, cut);
    const auto scanned_between = [&](const index_vector& bounds) {
      std::vector<float> sums;
      for (std::size_t i = 1; i < bounds.size(); ++i) {
        const auto part = prefix_sums({items.begin() + bounds[i - 1], items.begin() + bounds[i]});
        sums.insert(sums.end(), part.begin(), part.end());
      }
      return sums;
    };
    in.write(items);
    offsets.write({0, cut, n});
    // A larger call in between makes the backend's own scratch grow.
    EXPECT_TRUE(matches_on_long_lines(line_sums(gpu)));
    graph.replay(stream);
    EXPECT_TRUE(whole.holds(scanned_between({0, n, 2 * n})));
    EXPECT_TRUE(packed.holds(scanned_between({0, cut, n, n + cut, 2 * n})));
  }
}
#endif

}  // namespace
}  // namespace wf_test
