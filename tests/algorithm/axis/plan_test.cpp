// The planner of the calls along an axis, at sizes that no test could allocate.
#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <warpfold/axis.hpp>
#include <warpfold/recurrence.hpp>

#include "algorithm/axis/layout.hpp"

namespace wf_test {
namespace {

namespace detail = wf::detail;

detail::line_sizes sizes_of_a_scan(int item_bytes, int value_bytes) {
  return {detail::fold_operands::declared,
          detail::line_kind::inclusive,
          {{item_bytes, item_bytes}},
          value_bytes,
          detail::fold_operands::run_value_bytes};
}

/// As a share of the input. With `segments`, every line is divided into that many.
double scratch_share(int64_t rows, int64_t width, int axis, const detail::line_sizes& sizes,
                     int64_t segments) {
  detail::formula_call call(detail::fold_operands::declared);
  call.axis = axis;
  const int item_bytes = sizes.item_bytes[detail::main_input];
  for (const int k : {detail::main_input, detail::main_output}) {
    call.arrays[k] = detail::untyped("an array", wf::view<char>{nullptr, {rows, width}});
    call.arrays[k].item_bytes = size_t(item_bytes);
  }
  if (segments != 0) {
    call.offsets = detail::untyped("the offsets", wf::view<int64_t>{&segments, {segments + 1}});
  }
  detail::line_plan plan;
  plan.schedule.lines = detail::lines_of(call);
  const wf::status outcome = detail::plan_lines(sizes, {}, {}, plan);
  EXPECT_TRUE(outcome.ok()) << outcome.message();
  return double(plan.scratch_bytes) / double(rows * width * item_bytes);
}

TEST(LinePlan, BoxesOfARecurrenceNeedUnder7PercentOfOneInput) {
  using formula = detail::recurrence_formula<float>;
  for (const int item : {2, 4}) {
    const detail::line_sizes sizes{formula::declared,          detail::line_kind::inclusive,
                                   {{item, item, 4, 4, item}}, sizeof(formula::math::value),
                                   formula::run_value_bytes,   formula::run_bytes};
    const double share = scratch_share(2048, 32768, 0, sizes, 0);
    EXPECT_GT(share, 0);
    EXPECT_LT(share, 0.07) << item;
  }
}

TEST(LinePlan, ScratchIsUnder7PercentOfTheInput) {
  struct bytes {
    int item, value;
  };
  for (const bytes of :
       {bytes{1, 1}, {1, 4}, {1, 16}, {2, 8}, {4, 4}, {4, 16}, {4, 64}, {8, 8}, {200, 200}}) {
    const detail::line_sizes sizes = sizes_of_a_scan(of.item, of.value);
    double worst = 0;
    for (const int power : {20, 26, 33}) {
      const int64_t items = (int64_t{1} << power) / of.item;
      for (int64_t width = 1; width <= items; width += width / 9 + 1) {
        for (const int axis : {0, 1}) {
          const int64_t rows = items / width;
          const int64_t segments = (axis == 0 ? rows : width) / 100;
          worst = std::max({worst, scratch_share(rows, width, axis, sizes, 0),
                            scratch_share(rows, width, axis, sizes, segments)});
        }
      }
    }
    EXPECT_GT(worst, 0);
    EXPECT_LT(worst, 0.07) << "items of " << of.item << " bytes, and values of " << of.value;
  }
}

/// A scan along one axis of a dense matrix, in memory that is never touched.
struct planned_scan {
  int64_t offsets = 0;
  detail::formula_call call{detail::fold_operands::declared};
  detail::direct_plan<detail::direct_schedule> plan;
  std::optional<detail::thread_work> work;  ///< none for boxes

  planned_scan(int64_t rows, int64_t width, int axis, const detail::line_sizes& sizes,
               int64_t segments = 0) {
    call.axis = axis;
    for (const int k : {detail::main_input, detail::main_output}) {
      call.arrays[k] = detail::untyped(
          "an array", wf::view{detail::hw::global_pointer<char>(4096), {rows, width}});
      call.arrays[k].item_bytes = size_t(sizes.item_bytes[k]);
    }
    if (segments != 0)
      call.offsets = detail::untyped("the offsets", wf::view{&offsets, {segments + 1}});
    const detail::line_set lines = detail::lines_of(call);
    const detail::device_traits device;
    detail::direct_planner planner(call, lines, sizes, device, plan);
    if (planner.run(segments != 0)) work = planner.work();
  }
};

TEST(LinePlan, ThreadsTakeShortAxesAndShortSegments) {
  using work = detail::thread_work;
  const detail::line_sizes sizes = sizes_of_a_scan(4, 4);
  const planned_scan columns(8, 1 << 21, 0, sizes);
  EXPECT_EQ(columns.work, work::whole_lines);
  EXPECT_NE(columns.plan.schedule.packed, 0U);
  const planned_scan rows(1 << 21, 9, 1, sizes);
  EXPECT_EQ(rows.work, work::whole_lines);
  EXPECT_NE(rows.plan.schedule.buffers.arrays, 0U);
  EXPECT_EQ(planned_scan(1 << 20, 64, 0, sizes, 1 << 17).work, work::bundled_part);
  EXPECT_EQ(planned_scan(1 << 20, 1, 0, sizes, 1 << 15).work, work::single_part);
  EXPECT_EQ(planned_scan(8192, 8192, 0, sizes).work, std::nullopt);
  EXPECT_EQ(planned_scan(1 << 20, 64, 0, sizes, 100).work, std::nullopt);
}

TEST(LinePlan, ManyColumnsGetAThreadEach) {
  const detail::line_sizes sizes = sizes_of_a_scan(4, 4);
  const auto takes = [&](int64_t rows, int64_t width, int axis) {
    const detail::line_set lines = detail::lines_of(planned_scan(rows, width, axis, sizes).call);
    detail::direct_plan<detail::column_schedule> plan;
    return detail::column_planner(lines, sizes, {4, true, false, 4}).run({}, plan);
  };
  EXPECT_TRUE(takes(100, 300'001, 0));
  EXPECT_FALSE(takes(300'001, 100, 0));
  EXPECT_FALSE(takes(300'001, 100, 1));
}

TEST(LinePlan, ThreadsNeedUnder7PercentOfTheInput) {
  for (const auto& [item, value] : {std::pair{1, 4}, {1, 8}, {2, 4}, {4, 4}, {4, 16}, {8, 32}}) {
    for (int64_t width = 1; width <= 1024; width += width / 4 + 1) {
      for (const int64_t mean : {2, 20, 45}) {
        const int64_t rows = (1 << 24) / width;
        const planned_scan scan(rows, width, 0, sizes_of_a_scan(item, value), rows / mean);
        EXPECT_GT(scan.plan.scratch_bytes, 0U);
        EXPECT_LT(double(scan.plan.scratch_bytes), 0.07 * double(rows * width * item)) << width;
        EXPECT_LE(scan.plan.shape.shared_bytes, detail::max_unasked_shared_bytes);
      }
    }
  }
}

TEST(LinePlan, WalkHasAStepAfterTheLastTurnOfTheLongestRun) {
  const detail::line_sizes bytes = sizes_of_a_scan(1, 1);
  EXPECT_LT(std::size_t(detail::log2_of(bytes.run_items)), std::size(detail::box_walk{}.to_turn));
}

/// In memory that is never touched. `start` counts bytes.
detail::strided array_at(std::uintptr_t start, std::size_t item_bytes, const index_vector& extents,
                         const index_vector& strides) {
  auto* const data = detail::hw::global_pointer<char>(4096 + start);
  detail::strided array = detail::untyped("an array", wf::view{data, extents, strides});
  array.item_bytes = item_bytes;
  return array;
}

std::multiset<int64_t> addresses_in(const detail::strided& array) {
  std::multiset<int64_t> addresses;
  for (int64_t item = 0; item < array.items(); ++item) {
    auto first = int64_t(array.address());
    int64_t rest = item;
    for (int axis = 0; axis < array.rank; rest /= array.extents[axis++]) {
      first += rest % array.extents[axis] * array.strides[axis] * int64_t(array.item_bytes);
    }
    for (int64_t byte = 0; byte < int64_t(array.item_bytes); ++byte) addresses.insert(first + byte);
  }
  return addresses;
}

TEST(LinePlan, JoinedAxesFindEveryItemPast32Bits) {
  random_source random(3);
  for (const int64_t rows : {7, 3'000'001}) {
    const index_vector extents{rows, 1001, 5};
    const index_vector strides{-7, 9 * rows, 1};
    detail::formula_call call(detail::fold_operands::declared);
    call.arrays[detail::main_input] = array_at(0, 2, extents, strides);
    call.axis = 2;
    call.outer_axes = 3;
    const detail::line_set lines = detail::lines_of(call);
    for (int trial = 0; trial < 1000; ++trial) {
      const int64_t at = random.below(lines.length);
      const int64_t item = at / 5005 * strides[0] + at / 5 % 1001 * strides[1] + at % 5;
      ASSERT_EQ(at * lines.arrays[0].along + lines.joined.jumped(0, at), 2 * item);
      ASSERT_EQ(lines.joined.until_jump(at), 5 - at % 5);
    }
  }
}

TEST(Overlap, AgreesWithListsOfEveryByte) {
  random_source random(1);
  const auto some_array = [&] {
    index_vector extents(random.below(4));
    index_vector strides = extents;
    for (int64_t& extent : extents) extent = random.below(5);
    for (int64_t& stride : strides) stride = random.below(25) - 12;
    const int64_t start = random.below(60);
    return array_at(start, 1 + random.below(4), extents, strides);
  };
  for (int trial = 0; trial < 10'000; ++trial) {
    const detail::strided a = some_array();
    const detail::strided b = some_array();
    const auto in_a = addresses_in(a);
    const auto in_b = addresses_in(b);
    bool is_shared = false;
    bool is_repeated = false;
    for (const int64_t address : in_a) {
      is_shared = is_shared || in_b.count(address) != 0;
      is_repeated = is_repeated || in_a.count(address) > 1;
    }
    ASSERT_EQ(detail::share_bytes(a, b), is_shared) << trial;
    ASSERT_EQ(detail::overlaps_itself(a), is_repeated) << trial;
  }
}

TEST(Overlap, LongArraysMayInterleaveWithDifferentStrides) {
  constexpr int64_t n = 1'000'000;
  const auto even = array_at(0, 4, {n}, {2});
  EXPECT_FALSE(detail::share_bytes(even, array_at(4, 4, {n}, {4})));
  EXPECT_TRUE(detail::share_bytes(even, array_at(4, 4, {n}, {3})));
  const auto left_halves = array_at(0, 4, {n, 4}, {8, 1});
  EXPECT_FALSE(detail::share_bytes(left_halves, array_at(16, 4, {n, 4}, {16, 1})));
  EXPECT_TRUE(detail::share_bytes(left_halves, array_at(20, 4, {n, 4}, {16, 1})));
  EXPECT_FALSE(detail::share_bytes(array_at(0, 4, {n, 1000}, {2000, 2}),
                                   array_at(4, 4, {n, 1000}, {2, 2 * n})));
}

}  // namespace
}  // namespace wf_test
