// The planner of the calls along an axis, at sizes that no test could allocate.
#include <gtest/gtest.h>

#include <warpfold/axis.hpp>

namespace wf_test {
namespace {

namespace detail = wf::detail;

/// As a share of the input. With `segments`, every line is cut into that many.
double scratch_share(int64_t rows, int64_t width, int axis, const detail::line_sizes& sizes,
                     int64_t segments) {
  detail::line_call call;
  call.axis = axis;
  const int item_bytes = sizes.item_bytes[detail::first_input];
  for (const int role : {detail::first_input, detail::first_output}) {
    call.arrays[role] = detail::untyped("an array", wf::view<char>{nullptr, {rows, width}});
    call.arrays[role].item_bytes = size_t(item_bytes);
  }
  if (segments != 0) {
    call.offsets = detail::untyped("the offsets", wf::view<int64_t>{&segments, {segments + 1}});
  }
  detail::line_plan plan;
  const wf::status outcome = detail::plan_lines(detail::lines_of(call), sizes, {}, {}, plan);
  EXPECT_TRUE(outcome.ok()) << outcome.message();
  return double(plan.scratch_bytes) / double(rows * width * item_bytes);
}

TEST(LinePlan, ScratchIsUnder7PercentOfTheInput) {
  struct bytes {
    int item, value;
  };
  for (const bytes of : {bytes{1, 4}, {1, 16}, {2, 8}, {4, 4}, {4, 16}, {8, 8}, {200, 200}}) {
    const detail::line_sizes sizes{{of.item, 0, of.item, 0}, of.value};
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

}  // namespace
}  // namespace wf_test
