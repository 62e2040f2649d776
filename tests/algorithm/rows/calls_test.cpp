// The public spellings, the cases that have failed in other libraries, and bad input.
#include <cmath>
#if defined(WF_TEST_TOOLKIT) && defined(WF_TEST_CPU)
#include <cuda/std/mdspan>
#endif

#include "algorithm/rows/subjects.hpp"
#include "support/errors.hpp"

namespace wf_test::rows {
namespace {

using RowCalls = row_test;
using RowOptions = row_test;
using floats = wf::view<float>;

/// Dense floats, with the values that the oracle takes.
struct matrix : test_array {
  matrix(const extents& its_shape, std::uint64_t seed)
      : test_array(format::f32, its_shape), shape(its_shape) {
    items = write(random_items(read().size(), format::f32, seed));
  }
  floats view() const { return {data<float>(), shape}; }

  extents shape;
  values items;
};

/// Not a fixture, whose members would be allocated before it could skip a missing GPU.
struct operands {
  oracle::rows::problem of(function which, bool is_backward, double epsilon) const {
    return {which,   is_backward, format::f32, format::f32, 6,  10,
            epsilon, x.items,     g.items,     {},          {}, {}};
  }
  testing::AssertionResult has_output(const oracle::rows::problem& given) {
    expected = oracle::rows::solve(given);
    return agree(out.read(), expected.out);
  }

  matrix x{{2, 3, 10}, 1}, g{{2, 3, 10}, 2}, r{{2, 3, 10}, 3}, out{{2, 3, 10}, 4},
      sum{{2, 3, 10}, 5};
  matrix w{{10}, 6}, b{{10}, 7}, dw{{10}, 8}, db{{10}, 9};
  oracle::rows::answer expected;
};

TEST_F(RowOptions, NoneGiven) {
  operands the;
  const wf::view<const float> in = the.x.view();
  wf::rms_norm(on, in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::rms_norm, false, 1e-6)));
  wf::layer_norm(on, in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::layer_norm, false, 1e-5)));
  wf::softmax(on, in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::softmax, false, 0)));
  wf::log_softmax(on, in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::log_softmax, false, 0)));
  wf::rms_norm_backward(on, the.g.view(), in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::rms_norm, true, 1e-6)));
  wf::layer_norm_backward(on, the.g.view(), in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::layer_norm, true, 1e-5)));
  wf::softmax_backward(on, the.g.view(), in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::softmax, true, 0)));
  wf::log_softmax_backward(on, the.g.view(), in, the.out.view());
  EXPECT_TRUE(the.has_output(the.of(function::log_softmax, true, 0)));
}

TEST_F(RowOptions, AllOfRmsNorm) {
  operands the;
  auto given = the.of(function::rms_norm, false, 0.25);
  given.weight = the.w.items;
  given.residual = the.r.items;
  wf::rms_norm(on, the.x.view(), the.out.view(), wf::residual(the.r.view(), the.sum.view()),
               wf::epsilon(0.25), wf::weight(the.w.view()));
  EXPECT_TRUE(the.has_output(given));
  EXPECT_TRUE(agree(the.sum.read(), the.expected.sum));

  given.is_backward = true;
  wf::rms_norm_backward(on, the.g.view(), the.x.view(), the.out.view(), wf::weight(the.w.view()),
                        wf::epsilon(0.25), wf::sum_gradient(the.r.view()),
                        wf::weight_gradient(the.dw.view()));
  EXPECT_TRUE(the.has_output(given));
  EXPECT_TRUE(agree(the.dw.read(), the.expected.weight_gradient));
}

TEST_F(RowOptions, AllOfLayerNorm) {
  operands the;
  auto given = the.of(function::layer_norm, false, 0);
  given.weight = the.w.items;
  given.bias = the.b.items;
  wf::layer_norm(on, the.x.view(), the.out.view(), wf::bias(the.b.view()), wf::weight(the.w.view()),
                 wf::epsilon(0));
  EXPECT_TRUE(the.has_output(given));

  given.is_backward = true;
  wf::layer_norm_backward(on, the.g.view(), the.x.view(), the.out.view(), wf::weight(the.w.view()),
                          wf::epsilon(0), wf::bias_gradient(the.db.view()),
                          wf::weight_gradient(the.dw.view()));
  EXPECT_TRUE(the.has_output(given));
  EXPECT_TRUE(agree(the.dw.read(), the.expected.weight_gradient));
  EXPECT_TRUE(agree(the.db.read(), the.expected.bias_gradient));
}

#if defined(WF_TEST_TOOLKIT) && defined(WF_TEST_CPU)  // once, since the header is slow
TEST_F(RowOptions, Mdspans) {
  operands the;
  auto given = the.of(function::rms_norm, false, 1e-6);
  given.weight = the.w.items;
  wf::rms_norm(on, cuda::std::mdspan(the.x.data<const float>(), 2, 3, 10),
               cuda::std::mdspan(the.out.data<float>(), 2, 3, 10),
               wf::weight(cuda::std::mdspan(the.w.data<const float>(), 10)));
  EXPECT_TRUE(the.has_output(given));
}
#endif

TEST_F(RowOptions, BadInputIsRefusedWithNothingWritten) {
  operands the;
  const floats in = the.x.view();
  const floats to = the.out.view();
  float* const at = to.data();
  const auto refuses = [&](const char* phrase, const floats& from, const floats& into,
                           auto... options) {
    EXPECT_TRUE(is_refused(phrase, [&] { wf::rms_norm(on, from, into, options...); })) << phrase;
  };
  refuses("the input has no axis", {in.data(), {}}, {at, {}});
  refuses("the input is a null pointer", {nullptr, {2, 3, 10}}, to);
  refuses("the input has a negative extent", {in.data(), {-1, 10}}, to);
  refuses("the output has shape (6, 10), but the input has shape (2, 3, 10)", in, {at, {6, 10}});
  refuses("the strides of the output make its items overlap", in, {at, {2, 3, 10}, {30, 9, 1}});
  refuses("the output partly overlaps the input", {at + 1, {5, 10}}, {at, {5, 10}});
  refuses("the weight has shape (9), but the rows of the input have 10 items", in, to,
          wf::weight(floats{the.w.data<float>(), {9}}));
  refuses("the weight has shape (1, 10)", in, to, wf::weight(floats{the.w.data<float>(), {1, 10}}));
  refuses("the output overlaps the weight", in, to, wf::weight(floats{at, {10}}));
  refuses("the residual has shape (10)", in, to, wf::residual(the.w.view(), the.sum.view()));
  refuses("the sum overlaps the output", in, to, wf::residual(the.r.view(), to));
  for (const double epsilon : {-1e-6, double{NAN}, double{INFINITY}}) {
    refuses("must be finite and not negative", in, to, wf::epsilon(epsilon));
  }

  const auto refuses_backward = [&](const char* phrase, const floats& gradient, auto... options) {
    EXPECT_TRUE(is_refused(phrase, [&] {
      wf::layer_norm_backward(on, gradient, in, to, options...);
    })) << phrase;
  };
  refuses_backward("the output's gradient has shape (10)", the.w.view());
  refuses_backward("the bias's gradient has shape (2, 3, 10)", the.g.view(),
                   wf::bias_gradient(the.r.view()));
  refuses_backward("the strides of the weight's gradient make its items overlap", the.g.view(),
                   wf::weight_gradient(floats{the.dw.data<float>(), {10}, {0}}));
  refuses_backward("the weight's gradient overlaps the weight", the.g.view(),
                   wf::weight(the.dw.view()), wf::weight_gradient(the.dw.view()));
  refuses_backward("the bias's gradient overlaps the weight's gradient", the.g.view(),
                   wf::bias_gradient(the.dw.view()), wf::weight_gradient(the.dw.view()));
#if defined(WF_TEST_GPU)
  std::vector<float> on_host(10);
  refuses("the weight is a host pointer", in, to, wf::weight(floats{on_host.data(), {10}}));
#endif
  for (const matrix* written : {&the.out, &the.sum, &the.dw})
    EXPECT_TRUE(agree(written->read(), written->items));
}

/// The oracle's backward formulas are those of the manual. This shows that they are derivatives.
TEST(RowOracle, BackwardIsTheDerivativeOfForward) {
  const auto numbers = [](std::size_t count, int seed) {
    return random_items(count, format::f64, seed);
  };
  for (const function which :
       {function::rms_norm, function::layer_norm, function::softmax, function::log_softmax}) {
    oracle::rows::problem forward{
        which,          false, format::f64,   format::f64,  2, 5, 0.1, numbers(10, 1),
        numbers(10, 2), {},    numbers(5, 3), numbers(5, 4)};
    const auto slope = [&](double& input) {
      constexpr double step = 1e-6;
      double difference = 0;
      for (const double sign : {1, -1}) {
        const double kept = std::exchange(input, input + sign * step);
        const values y = oracle::rows::solve(forward).out;
        for (std::size_t i = 0; i < y.size(); ++i) difference += sign * y[i] * forward.gradient[i];
        input = kept;
      }
      return difference / (2 * step);
    };
    auto backward = forward;
    backward.is_backward = true;
    if (which >= function::softmax) backward.x = oracle::rows::solve(forward).out;
    const oracle::rows::answer found = oracle::rows::solve(backward);
    for (std::size_t i = 0; i < 10; ++i) EXPECT_NEAR(found.out[i], slope(forward.x[i]), 1e-7);
    for (std::size_t i = 0; i < found.weight_gradient.size(); ++i) {
      EXPECT_NEAR(found.weight_gradient[i], slope(forward.weight[i]), 1e-7);
      EXPECT_NEAR(found.bias_gradient[i], slope(forward.bias[i]), 1e-7);
    }
  }
}

TEST_F(RowCalls, OneRowAloneThenAmong256) {
  constexpr std::size_t width = 1000;
  for (const subject& tested : subjects) {
    if (tested.is_backward || tested.item != format::bfloat16) continue;
    const values row = random_items(width, tested.item, 7);
    trial asked{{1, width}};
    asked.adjust = [&](values& x) { std::copy(row.begin(), row.end(), x.end() - width); };
    const values alone = check(tested, asked);
    asked.shape[0] = 256;
    const values among = check(tested, asked);
    EXPECT_TRUE(agree(values(among.end() - width, among.end()), alone));
  }
}

TEST_F(RowCalls, Width3584WithAResidual) {
  trial asked{{5, 3584}};
  asked.has_residual = true;
  for (const subject& tested : subjects) {
    if (tested.which == function::rms_norm) check(tested, asked);
  }
}

TEST_F(RowCalls, NormsOfRowsThatOverflowOrHaveNoVariance) {
  matrix x({2}, 1);
  for (const double size : {1e25, 3e38, 1e-30, 1e-44}) {
    x.write({size, -size});
    wf::rms_norm(on, x.view(), x.view(), wf::epsilon(0));
    EXPECT_TRUE(agree(x.read(), {1, -1}, {2e-7, 2e-7})) << size;
  }
  matrix level({768}, 1);
  for (const double item : {684.87, 0.1, 3e38}) {
    level.write(values(768, item));
    wf::layer_norm(on, level.view(), level.view(), wf::epsilon(1e-6));
    EXPECT_TRUE(agree(level.read(), values(768, 0))) << item;
  }
}

/// Floats are checked against the same steps in double, where these rows are ordinary.
TEST(RowOracle, RescuedRowsAreRight) {
  constexpr std::size_t width = 77;
  const values noise = random_items(width, format::f64, 1, -1, 1);
  const std::pair<double, double> means_and_spreads[] = {{0, 1e19},    {0, 3e38},     {2e38, 1e38},
                                                         {1e30, 1e23}, {1e4, 1e-3},   {-3e6, 200},
                                                         {0, 1e-23},   {1e-30, 1e-36}};
  for (const auto& [mean, spread] : means_and_spreads) {
    for (const int variant : {0, 1, 2, 3}) {
      const function which = variant < 2 ? function::rms_norm : function::layer_norm;
      oracle::rows::problem given{which,
                                  variant % 2 != 0,
                                  format::f32,
                                  format::f32,
                                  1,
                                  width,
                                  0,
                                  noise,
                                  random_items(width, format::f32, 2, -1e3, 1e3),
                                  {},
                                  {},
                                  {}};
      for (double& x : given.x) x = float(mean + spread * x);
      if (spread < 1) given.gradient = random_items(width, format::f32, 2, -1, 1);
      const values found = oracle::rows::solve(given).out;
      given.item = given.result = format::f64;
      const values right = oracle::rows::solve(given).out;
      double largest = 0;
      for (const double y : right) largest = std::max(largest, std::abs(y));
      EXPECT_TRUE(agree(found, right, values(width, 1e-6 * largest)))
          << variant << ": " << mean << ", " << spread;
    }
  }
}

TEST_F(RowCalls, LayerNormFarFromZeroHasVarianceOne) {
  constexpr int width = 4096;
  matrix x({width}, 1);
  const values radii = random_items(width, format::f64, 2, 0, 1);
  const values turns = random_items(width, format::f64, 3, 0, 2 * std::acos(-1.0));
  for (int i = 0; i < width; ++i) {
    x.items[i] = 2000 + std::sqrt(-2 * std::log1p(-radii[i])) * std::cos(turns[i]);
  }
  x.write(x.items);
  wf::layer_norm(on, x.view(), x.view());
  double squares = 0;
  for (const double y : x.read()) squares += y * y;
  EXPECT_NEAR(squares / width, 1, 1e-4);
}

}  // namespace
}  // namespace wf_test::rows
