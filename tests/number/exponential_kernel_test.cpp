// exp, log and log_add_exp in a kernel have the bits that they have on the CPU.
#include <warpfold/group.hpp>
#include <warpfold/op/log_add_exp.hpp>

#include "number/exponential_cases.hpp"
#include "support/fixture.hpp"
#include "support/oracle_exponential.hpp"

namespace wf_test::exponentials {
namespace {

using Exponentials = backend_test;
constexpr int threads = 256;

template <class Real>
WF_HOST_DEVICE wf::array<Real, 4> functions_of(Real x, Real y) {
  namespace detail = wf::detail;
  return {{detail::exponential(x),
           detail::exp_of_non_positive(detail::words::or_sign_of(x, Real{-1})),
           detail::logarithm(y), wf::log_add_exp{}(x, y)}};
}

template <class Real>
WF_KERNEL void evaluate(const Real* x, const Real* y, wf::array<Real, 4>* out, int count) {
  for (int i = wf::this_block().rank(); i < count; i += threads) out[i] = functions_of(x[i], y[i]);
}

template <class Real>
bool is_same(Real a, Real b) {
  return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
}

template <class Real>
void expect_bits_of_cpu(backend& on) {
  constexpr int count = 20'000;
  const std::vector<Real> x = exp_arguments<Real>(count);
  const std::vector<Real> y = log_arguments<Real>(count);
  const buffer<Real> given_x(x);
  const buffer<Real> given_y(y);
  const buffer<wf::array<Real, 4>> out(count);
  on.launch({1, threads}, evaluate<Real>, given_x.data(), given_y.data(), out.data(), count);
  const auto found = out.read();
  for (int i = 0; i < count; ++i) {
    const auto on_cpu = functions_of(x[i], y[i]);
    for (int k = 0; k < on_cpu.size(); ++k) {
      ASSERT_TRUE(is_same(found[i][k], on_cpu[k])) << k << " of " << x[i] << ", " << y[i];
    }
    ASSERT_TRUE(is_same(found[i][0], oracle::exponentials<Real>::exp(x[i]))) << x[i];
    ASSERT_TRUE(is_same(found[i][1], oracle::exponentials<Real>::exp(-std::abs(x[i])))) << x[i];
  }
}

TEST_F(Exponentials, HaveTheBitsOfTheCpu) {
  expect_bits_of_cpu<float>(on);
  expect_bits_of_cpu<double>(on);
}

}  // namespace
}  // namespace wf_test::exponentials
