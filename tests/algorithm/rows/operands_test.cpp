// A formula with inputs and outputs per row, which sees each item's column.
#include <warpfold/rows.hpp>

#include "support/fixture.hpp"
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

}  // namespace
}  // namespace wf_test::row_operands
