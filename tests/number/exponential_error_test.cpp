// exp and log of float and double against MPFR.
#include <gtest/gtest.h>

#include <warpfold/number/exponential.hpp>

#include "number/exact.hpp"
#include "number/exponential_cases.hpp"

namespace wf_test {
namespace {

template <class Real, class Function>
void expect_within_3_ulp(const std::vector<Real>& arguments, Real (*ours)(Real), Function theirs) {
  using limits = std::numeric_limits<Real>;
  for (const Real x : arguments) {
    const exact right = exact(pair<Real>{x, 0}, 96).apply(theirs);
    const Real nearest = right.template nearest<Real>();
    const Real found = ours(x);
    if (!std::isfinite(nearest)) {
      ASSERT_TRUE(std::isnan(nearest) ? std::isnan(found) : found == nearest) << x;
      continue;
    }
    const int exponent = std::max(std::ilogb(nearest), limits::min_exponent - 1);
    const Real ulp = std::ldexp(Real{1}, exponent - limits::digits + 1);
    const exact error = (exact(pair<Real>{found, 0}, 96) - right) / exact(pair<Real>{ulp, 0}, 96);
    ASSERT_LE(std::abs(error.template nearest<double>()), 3) << x;
  }
}

TEST(Exponential, ExpIsWithin3Ulp) {
  expect_within_3_ulp(exp_arguments<float>(100'000), wf::detail::exponential<float>, mpfr_exp);
  expect_within_3_ulp(exp_arguments<double>(100'000), wf::detail::exponential<double>, mpfr_exp);
}

TEST(Exponential, LogIsWithin3Ulp) {
  expect_within_3_ulp(log_arguments<float>(50'000), wf::detail::logarithm<float>, mpfr_log);
  expect_within_3_ulp(log_arguments<double>(50'000), wf::detail::logarithm<double>, mpfr_log);
}

TEST(Exponential, ExactCasesAreExact) {
  EXPECT_EQ(wf::detail::exponential(0.0F), 1);
  EXPECT_EQ(wf::detail::exponential(-HUGE_VAL), 0);
  EXPECT_EQ(wf::detail::exponential(-103.0F), 0x1p-149F);
  EXPECT_EQ(wf::detail::logarithm(1.0F), 0);
  EXPECT_EQ(wf::detail::logarithm(1.0), 0);
}

}  // namespace
}  // namespace wf_test
