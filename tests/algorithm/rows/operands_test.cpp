// Further operands: the weight's offset, and a formula with inputs and outputs per row.
#include <cmath>

#include "algorithm/rows/subjects.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace wf_test::row_operands {
namespace {

namespace detail = wf::detail;
using detail::per;
using RowOperands = backend_test;

/// `out` gets the item at each row's target, or with WritesItems each item minus that one. `total`
/// gets the row's sum.
template <bool WritesItems>
struct picking_formula : detail::row_formula {
  using accumulator = float;
  enum { x, out, targets, total };
  static constexpr detail::declaration declared{
      "picking",
      {reads(per::item, "x", "x"), writes(WritesItems ? per::item : per::line, "out", "out"),
       reads(per::line, "targets", "the targets").of_indices(),
       writes(per::line, "total", "the total").optional()}};
  static constexpr int passes = 1;
  std::int64_t target;
  wf::array<float, 2> sums;

  WF_HOST_DEVICE void start(const detail::whole_row<float>& row) {
    target = row.read_index(targets);
  }
  WF_HOST_DEVICE wf::array<float, 2> terms(detail::first_pass /*pass*/,
                                           const detail::row_item<float>& item) const {
    return {{item.column == target ? item[x] : 0, item[x]}};
  }
  WF_HOST_DEVICE void take(detail::first_pass /*pass*/, wf::array<float, 2> totals,
                           const detail::whole_row<float>& /*row*/) {
    sums = totals;
  }
  WF_HOST_DEVICE float result(const detail::row_item<float>& item) const {
    return item[x] - sums[0];
  }
  WF_HOST_DEVICE void finish(const detail::whole_row<float>& row) const {
    if (!WritesItems) row.write(out, sums[0]);
    if (row.has(total)) row.write(total, sums[1]);
  }
};

TEST_F(RowOperands, AnIndexInAndNumbersOutForEachRow) {
  constexpr std::int64_t rows = 3;
  random_source random(1);
  for (const std::int64_t width : {1, 64, 1001, 20000}) {
    SCOPED_TRACE(width);
    std::vector<float> items(rows * width);
    for (float& item : items) item = float(1 + random.below(99));
    std::vector<std::int64_t> columns{0, width / 2, width - 1};
    std::vector<float> picked(rows);
    std::vector<float> sums(rows);
    std::vector<float> differences = items;
    for (std::int64_t i = 0; i < rows * width; ++i) {
      const std::int64_t row = i / width;
      picked[row] = items[row * width + columns[row]];
      sums[row] += items[i];
      differences[i] -= picked[row];
    }

    const buffer<float> x(items);
    const buffer<std::int64_t> targets(columns);
    const buffer<float> for_each_row(rows);
    const wf::view matrix(x.data(), {rows, width});
    const wf::view vector(for_each_row.data(), {rows});
    const auto at = detail::option<detail::key_of("targets")>(wf::view(targets.data(), {rows}));
    ASSERT_TRUE(
        detail::call_rows<picking_formula<false>>(detail::inner(on), matrix, vector, at).ok());
    EXPECT_TRUE(for_each_row.holds(picked));
    ASSERT_TRUE(
        detail::call_rows<picking_formula<true>>(detail::inner(on), matrix, matrix, at,
                                                 detail::option<detail::key_of("total")>(vector))
            .ok());
    EXPECT_TRUE(for_each_row.holds(sums));
    EXPECT_TRUE(x.holds(differences));
  }
}

/// The plain calls are checked against the oracle.
TEST_F(RowOperands, WeightOffsetGivesTheBitsOfAWeightThatHasItAdded) {
  constexpr std::int64_t rows = 5;
  random_source random(2);
  const auto numbers = [&](std::int64_t count) {
    std::vector<float> items(count);
    for (float& item : items) item = float(random.between(-1, 1));
    return items;
  };
  for (const std::int64_t width : {64, 1001, 8200}) {
    std::vector<float> weights = numbers(width);
    const buffer<float> weight(weights);
    for (float& each : weights) each -= 0.75F;
    const buffer<float> added(weights);
    const buffer<float> x(numbers(rows * width));
    const buffer<float> gradient(numbers(rows * width));
    const auto matrix = [&](const buffer<float>& it) { return wf::view(it.data(), {rows, width}); };
    const auto row = [&](const buffer<float>& it) { return wf::view(it.data(), {width}); };
    const auto results = [&](const auto&... options) {
      const buffer<float> y(rows * width);
      const buffer<float> of_x(rows * width);
      const buffer<float> of_weight(width);
      wf::rms_norm(on, matrix(x), matrix(y), options...);
      wf::rms_norm_backward(on, matrix(gradient), matrix(x), matrix(of_x), options...,
                            wf::weight_gradient(row(of_weight)));
      return std::vector{y.read(), of_x.read(), of_weight.read()};
    };
    EXPECT_EQ(results(wf::weight(row(weight)), wf::weight_offset(-0.75)),
              results(wf::weight(row(added))));
    EXPECT_TRUE(is_refused("weight_offset is inf, and must be finite",
                           [&] { results(wf::weight(row(weight)), wf::weight_offset(INFINITY)); }));
  }
}

}  // namespace
}  // namespace wf_test::row_operands
