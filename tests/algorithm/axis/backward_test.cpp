// The backward calls, against plain formulas in long double and against the bits of wf::cpu.
#include <cmath>
#include <limits>
#include <warpfold/backward.hpp>

#include "algorithm/axis/laid_out.hpp"
#include "support/errors.hpp"

namespace wf_test::backward {
namespace {

using Backward = backend_test;
using line = std::vector<float>;
using exact_line = std::vector<long double>;
using floats = wf::view<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();

/// The calls, each compiled once for each backend. With `offsets`, it goes by that many segments.
enum class call { sum, mean, var, product, minimum, running_log_sum, running_product };

struct request {
  call which;
  int axis = 0;
  const int* offsets = nullptr;
  std::int64_t segments = 0;
};

bool is_scan(call which) { return which >= call::running_log_sum; }

template <class Backend>
void run(Backend& on, const request& asked, const floats& gradient, const floats& x,
         const floats& out) {
  const wf::axis along(asked.axis);
  const auto by_offsets = wf::by_offsets(asked.offsets, asked.segments);
  switch (asked.which) {
    case call::sum:
      wf::sum_backward(on, gradient, out, along, by_offsets);
      break;
    case call::mean:
      wf::mean_backward(on, gradient, out, along, by_offsets);
      break;
    case call::var:
      wf::var_backward(on, gradient, x, out, along, wf::correction(0.5));
      break;
    case call::product:
      wf::reduce_backward(on, gradient, x, out, along, wf::multiplies{});
      break;
    case call::minimum:
      wf::reduce_backward(on, gradient, x, out, along, wf::minimum{}, by_offsets);
      break;
    case call::running_log_sum:
      wf::inclusive_scan_backward(on, gradient, x, out, along, wf::log_add_exp{}, by_offsets);
      break;
    case call::running_product:
      wf::exclusive_scan_backward(on, gradient, x, out, along, wf::multiplies{}, wf::reverse);
      break;
  }
}

bool takes_offsets(call which) {
  return which != call::var && which != call::product && which != call::running_product;
}

/// For one sequence, whose items are moderate and not 0. A reduction has one gradient.
exact_line exact(call which, const line& x, const float* gradient) {
  const std::size_t n = x.size();
  exact_line found(n);
  long double sum = 0;
  long double product = 1;
  std::size_t lowest = 0;
  exact_line sums_of_exp(n);
  for (std::size_t i = 0; i < n; ++i) {
    sum += x[i];
    product *= x[i];
    if (x[i] < x[lowest]) lowest = i;
    sums_of_exp[i] = (i == 0 ? 0 : sums_of_exp[i - 1]) + std::exp(static_cast<long double>(x[i]));
  }
  long double later = 0;
  for (std::size_t step = 0; step < n; ++step) {
    const std::size_t i = which == call::running_product ? step : n - 1 - step;
    if (which == call::running_log_sum) {
      later += gradient[i] / sums_of_exp[i];
      found[i] = later * std::exp(static_cast<long double>(x[i]));
    } else if (which == call::running_product) {  // result i is the product of the items after i
      found[i] = later / x[i];
      product /= x[i];
      later += gradient[i] * product;
    } else {
      const long double slopes[] = {1, 1.0L / n, 2 * (x[i] - sum / n) / (n - 0.5L), product / x[i],
                                    static_cast<long double>(i == lowest)};
      found[i] = *gradient * slopes[int(which)];
    }
  }
  return found;
}

floats view_of(line& items) { return {items.data(), {std::int64_t(items.size())}}; }

/// The gradient of one sequence by itself on one CPU thread, which must be near the exact one.
line alone(call which, line x, line gradient) {
  line found(x.size());
  const int offsets[] = {0, int(x.size())};
  wf::cpu one{1};
  run(one, {which, 0, offsets, 1}, view_of(gradient), view_of(x), view_of(found));
  const exact_line expected = exact(which, x, gradient.data());
  long double largest = 0;
  long double error = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    largest = std::max(largest, std::abs(expected[i]));
    error = std::max(error, std::abs(found[i] - expected[i]));
  }
  EXPECT_LE(error, largest * 2e-5L);
  return found;
}

void check(backend& on, call which, const line_shape& shape, std::vector<int> offsets = {}) {
  SCOPED_TRACE(testing::Message() << "call " << int(which) << " of " << text_of(shape.extents));
  if (offsets.empty() || !takes_offsets(which)) offsets = {0, int(shape.length())};
  const auto segments = std::int64_t(offsets.size()) - 1;
  random_source random(1);
  const auto item = [&] {
    return (random.one_in(2) ? 1 : -1) * (1 + double(random.below(9) - 4) / 300);
  };
  const laid_out<float> x(shape, random, item);
  const laid_out<float> gradient(is_scan(which) ? shape : shape.with_length(segments), random,
                                 [&] { return random.between(-1, 1); });
  const laid_out<float> out(shape, random);
  const buffer<int> stored_offsets(offsets);
  run(on, {which, shape.axis, stored_offsets.data(), segments}, gradient.view(), x.view(),
      out.view());

  const auto items = x.read();
  const auto gradients = gradient.read();
  const auto found = out.read();
  for (std::size_t k = 0; k < items.size(); ++k) {
    line expected;
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      const auto part = [&](const line& all) {
        return line(all.begin() + offsets[segment], all.begin() + offsets[segment + 1]);
      };
      const line of_part = alone(which, part(items[k]),
                                 is_scan(which) ? part(gradients[k]) : line{gradients[k][segment]});
      expected.insert(expected.end(), of_part.begin(), of_part.end());
    }
    ASSERT_TRUE(same_bits(bytes_of(found[k]), bytes_of(expected), sizeof(float)));
  }
}

constexpr call all_calls[] = {call::sum,
                              call::mean,
                              call::var,
                              call::product,
                              call::minimum,
                              call::running_log_sum,
                              call::running_product};

TEST_F(Backward, ALineHasTheSameBitsInAnyLayout) {
  for (const call which : all_calls) {
    for (const arrangement how :
         {arrangement::along, arrangement::across, arrangement::scattered}) {
      for (const std::int64_t length : {1, 3, 76}) check(on, which, {{length, 2, 20}, 0, how});
    }
    check(on, which, {{2, 4500}, 1, arrangement::backwards});
    check(on, which, {{600, 16}, 0, arrangement::dense});
    if (is_scan(which)) check(on, which, {{3, 1100}, 1, arrangement::dense});
  }
}

TEST_F(Backward, ALongLinePassesItsTotalsThroughTeams) {
  check(on, call::running_product, {{4700, 16}, 0, arrangement::dense});
}

TEST_F(Backward, ThreadsWalkManyColumns) {
  constexpr std::int64_t length = 35;
  constexpr std::int64_t columns = 60'001;  // enough to fill an H100
  random_source random(4);
  line x(length * columns);
  line gradient(x.size());
  for (float& item : x) item = float(random.between(0.5, 1.5));
  for (float& each : gradient) each = float(random.between(-1, 1));
  const buffer<float> items(x);
  const buffer<float> incoming(gradient);
  const buffer<float> out(length * columns);
  line expected(x.size());
  const auto matrix = [&](float* at) { return floats(at, {length, columns}); };
  wf::cpu one{1};
  run(on, {call::running_product}, matrix(incoming.data()), matrix(items.data()),
      matrix(out.data()));
  run(one, {call::running_product}, matrix(gradient.data()), matrix(x.data()),
      matrix(expected.data()));
  EXPECT_TRUE(out.holds(expected));
}

TEST(RunningProduct, TheShortcutChangesNoBit) {
  using quick = wf::detail::running_product_backward_formula<float>;
  struct general : quick {
    using shortcut = wf::detail::none;
  };
  const auto gradients_by = [](auto formula) {
    random_source random(2);
    const auto number = [&](int reach) {
      return float(std::ldexp(random.between(-2, 2), int(random.below(2 * reach + 1)) - reach));
    };
    line found;
    for (int trial = 0; trial < 3000; ++trial) {
      wf::detail::two_way_run<decltype(formula), false> run{};
      run.count = 16;
      const float scale = number(70);
      for (float& item : run.items) item = random.one_in(100) ? 0 : number(trial % 20);
      for (float& each : run.gradients) each = random.one_in(3) ? 0 : scale * number(3);
      const auto there = run.total_there(formula).normalized();
      run.start_from(formula, quick::number::of(number(0), random.below(600) - 300));
      const auto back = run.total_back(formula);
      run.finish(formula, {there, quick::number::of(number(0), random.below(300) - 200)});
      found.insert(found.end(), run.gradients.begin(), run.gradients.end());
      found.push_back(there.rounded() + 0);
      found.push_back(back.gate.rounded() + 0);
      found.push_back(back.sum.rounded() + 0);
    }
    return bytes_of(found);
  };
  EXPECT_TRUE(same_bits(gradients_by(quick{}), gradients_by(general{}), sizeof(float)));
}

TEST(BackwardOnTheCpu, ConvertsEveryRowOfAPatch) {
  constexpr std::int64_t rows = 4;
  constexpr std::int64_t columns = 1500;
  random_source random(3);
  line items(rows * columns);
  for (float& item : items) item = float(random.between(-1, 1));
  std::vector<double> wide(items.begin(), items.end());
  line gradient(columns, 1);
  const auto gradients_of = [&](auto* x) {
    line found(items.size());
    wf::var_backward<float>(wf::cpu{1}, view_of(gradient), wf::view(x, {rows, columns}),
                            floats(found.data(), {rows, columns}), wf::axis(0));
    return bytes_of(found);
  };
  EXPECT_TRUE(same_bits(gradients_of(wide.data()), gradients_of(items.data()), sizeof(float)));
}

TEST_F(Backward, ASegmentHasTheBitsOfItsOwnCall) {
  std::vector<int> offsets{0, 0, 1, 18, 18, 51};
  while (offsets.back() < 300) offsets.push_back(offsets.back() + int(offsets.size() % 5));
  offsets.insert(offsets.end(), {1499, 1500, 1500});
  for (const call which : all_calls) {
    if (!takes_offsets(which)) continue;
    check(on, which, {{2, 1500}, 1, arrangement::along}, offsets);
    check(on, which, {{1500, 4}, 0, arrangement::dense}, offsets);
    if (is_scan(which)) continue;
    for (const std::int64_t width : {7, 16, 33})
      check(on, which, {{1500, width}, 0, arrangement::dense}, offsets);
    check(on, which, {{1500, 2, 3}, 0, arrangement::scattered}, offsets);
    check(on, which, {{9, 1500}, 1, arrangement::along}, offsets);
  }
}

TEST_F(Backward, SegmentsMayBeMostlyEmpty) {
  std::vector<int> offsets(1100, 0);
  offsets.insert(offsets.end(), {3, 4, 520});
  offsets.insert(offsets.end(), 1100, 600);
  check(on, call::mean, {{600}, 0, arrangement::dense}, offsets);
  check(on, call::minimum, {{600, 3}, 0, arrangement::dense}, offsets);
}

TEST_F(Backward, ManyShortSequencesGoInSlices) {
  check(on, call::var, {{2, 8400}, 0, arrangement::dense});
  std::vector<int> offsets(8400);
  for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] = int(i + i / 2);
  check(on, call::minimum, {{offsets.back()}, 0, arrangement::dense}, offsets);
}

TEST_F(Backward, ALogSumsGradientsAddUpToOneOverSeveralAxesInPlace) {
  line items(1026, -1e9F);
  items[998] = items[1025] = -infinity;  // the last two, in C order
  const buffer<float> x(items);
  const buffer<float> one{1};
  const floats transposed(x.data(), {27, 38}, {1, 27});
  wf::reduce_backward(on, floats(one.data(), {}), transposed, transposed, wf::all_axes,
                      wf::log_add_exp{});
  for (float& each : items) each = each == -infinity ? 0 : 0x1p-10F;
  EXPECT_TRUE(x.holds(items));
}

TEST_F(Backward, AProductHasTheRangeOfItsGradient) {
  const buffer<float> x{0x1p100F, 0x1p100F, 0, 0x1p-100F, 1e13F, 1e13F, 0, 0};
  const buffer<float> ones{1, 1};
  const buffer<float> out(8);
  run(on, {call::product, 1}, {ones.data(), {2}}, {x.data(), {2, 4}}, {out.data(), {2, 4}});
  EXPECT_TRUE(out.holds({0, 0, 0x1p100F, 0, 0, 0, 0, 0}));
}

/// The gradient of one sequence on the backend, which must have the bits of the CPU's.
line on_backend(backend& on, call which, line x, line gradient) {
  const buffer<float> items(x);
  const buffer<float> incoming(gradient);
  const auto n = std::int64_t(x.size());
  const buffer<float> out(n);
  const std::vector<int> offsets{0, int(n)};
  const buffer<int> stored_offsets(offsets);
  run(on, {which, 0, stored_offsets.data(), 1}, {incoming.data(), {std::int64_t(gradient.size())}},
      {items.data(), {n}}, {out.data(), {n}});
  line found(x.size());
  wf::cpu one{1};
  run(one, {which, 0, offsets.data(), 1}, view_of(gradient), view_of(x), view_of(found));
  EXPECT_TRUE(out.holds(found));
  return found;
}

TEST_F(Backward, HugeGradientsOverflowOnlyWhereTheResultDoes) {
  // Only the first item is the largest, so it gets all the gradients and the others almost none.
  line x(5000, -60);
  line gradient(x.size(), 3e38F);
  x[0] = 0;
  gradient[7] = 1e-3F;
  const line found = on_backend(on, call::running_log_sum, x, gradient);
  const exact_line expected = exact(call::running_log_sum, x, gradient.data());
  EXPECT_EQ(found[0], infinity);
  for (std::size_t i = 1; i < x.size(); ++i) ASSERT_NEAR(found[i] / expected[i], 1, 1e-5) << i;

  // Beside huge ones, tiny gradients keep their digits.
  EXPECT_EQ(on_backend(on, call::running_log_sum, {0, 200}, {3e38F, 1e-44F}),
            (line{3e38F, 1e-44F}));
  EXPECT_EQ(on_backend(on, call::var, {5}, {3e38F}), line{0});
}

TEST_F(Backward, RunningMaximaByFlagsAndKeys) {
  const buffer<float> x{1, 3, 3, 2, 0, 5};
  const buffer<float> gradient{1, 2, 4, 8, 16, 32};
  const buffer<char> flags{0, 0, 0, 1, 0, 0};
  const buffer<std::int64_t> keys{7, 7, 7, -1, -1, -1};
  const buffer<float> out(6);
  const auto scan = [&](auto... options) {
    wf::inclusive_scan_backward(on, floats(gradient.data(), {6}), floats(x.data(), {6}),
                                floats(out.data(), {6}), wf::axis(0), wf::maximum{}, options...);
  };
  scan(wf::by_flags(flags.data()));
  EXPECT_TRUE(out.holds({1, 6, 0, 24, 0, 32}));
  scan(wf::by_keys(keys.data()), wf::reverse);
  EXPECT_TRUE(out.holds({0, 3, 4, 0, 0, 56}));
  const buffer<float> falling{6, 5, 7, 4, 3, 2};
  const buffer<char> no_flags{0, 0, 0, 0, 0, 0};
  const buffer<float> cancelling{-3e38F, 3e38F, -3e38F, 1, 3e38F, 3e38F};
  wf::inclusive_scan_backward(on, floats(cancelling.data(), {6}), floats(falling.data(), {6}),
                              floats(out.data(), {6}), wf::axis(0), wf::maximum{},
                              wf::by_flags(no_flags.data()));
  EXPECT_TRUE(out.holds({0, 0, 3e38F, 0, 0, 0}));
}

TEST_F(Backward, BadInputIsRefused) {
  const buffer<float> x{1, 2, 3, 4};
  const buffer<float> out(4);
  const floats items(x.data(), {4});
  const floats results(out.data(), {4});
  EXPECT_TRUE(is_refused("the output's gradient has shape (4)",
                         [&] { run(on, {call::var}, items, items, results); }));
  EXPECT_TRUE(is_refused("the input's gradient overlaps the output's gradient",
                         [&] { run(on, {call::running_product}, results, items, results); }));
  EXPECT_TRUE(out.is_untouched());
  const buffer<int> short_of_the_end{0, 1, 3};
  EXPECT_TRUE(is_refused("offset", [&] {
    run(on, {call::sum, 0, short_of_the_end.data(), 2}, {x.data(), {2}}, items, results);
    finish(on);
  }));
}

using Brief = backend_test;

TEST_F(Brief, BackwardCalls) {
  for (const call which : all_calls)
    check(on, which, {{700, 8}, 0, arrangement::dense}, {0, 3, 3, 690, 700});
}

}  // namespace
}  // namespace wf_test::backward
