// Arithmetic that a compiler would fuse or flush if it could. This file is also built with
// --use_fast_math, and with -march=native -O3.
#include <complex>

#include "support/calls.hpp"
#include "support/float_sums.hpp"
#include "support/iterators.hpp"

namespace wf_test {
namespace {

using Rounding = backend_test;

std::vector<float> subnormals(int count) {
  std::vector<float> items = random_floats(count);
  for (float& item : items) item *= 0x1p-131F;
  return items;
}

TEST_F(Rounding, CallersMultiplyIsNotFusedIntoTheSum) {
  constexpr int n = 300001;
  const std::vector<float> a = random_floats(n, 1);
  const std::vector<float> b = random_floats(n, 2);
  std::vector<float> terms(n);
  for (int i = 0; i < n; ++i) terms[i] = oracle::product(a[i], b[i]);
  const buffer<float> a_there(a);
  const buffer<float> b_there(b);
  const products<float> in{a_there.data(), b_there.data()};

  const buffer<float> out(n);
  wf::inclusive_scan(on, in, out.data(), n);
  EXPECT_TRUE(out.holds(prefix_sums(terms)));
  for (const int length : {2, 3, 64, 1000, 8192, n}) {
    const buffer<float> dot(1);
    wf::reduce(on, in, dot.data(), length);
    EXPECT_TRUE(dot.holds({tree_sum({terms.begin(), terms.begin() + length})})) << length;
  }
}

TEST_F(Rounding, ComplexProductIsNotFused) {
  EXPECT_TRUE(matches_oracle(exclusive<wf::multiplies, std::complex<float>>(on)));
}

TEST_F(Rounding, SubnormalSumsAreNotFlushed) {
  const exclusive_with<wf::plus, float, reversed> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of(subnormals(20000))));
}

TEST_F(Rounding, SubnormalProductsAreNotFlushed) {
  const reduction<wf::multiplies, float> call(on);
  EXPECT_TRUE(matches_oracle_on(call, bytes_of<float>({0x1.8p-140F, 0x1p100F, 3})));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of<float>({0x1.234568p-100F, 0x1.1p-40F})));
}

}  // namespace
}  // namespace wf_test
