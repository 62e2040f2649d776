// Half, bfloat16 and the complex numbers of libcu++.
#include <cuda/std/complex>
#include <cuda/std/functional>

#include "support/calls.hpp"
#include "support/float_sums.hpp"
#include "support/short_floats.hpp"

namespace wf_test {
namespace {

using ToolkitTypes = backend_test;
using sum = wf::plus;
using bfloat16 = __nv_bfloat16;

template <class Short>
std::vector<Short> rounded(const std::vector<float>& items) {
  std::vector<Short> shorter;
  shorter.reserve(items.size());
  for (const float item : items) shorter.push_back(oracle::convert<Short>(item));
  return shorter;
}

TEST_F(ToolkitTypes, HalfIsSummedInFloat) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, __half, float>(on)));
  EXPECT_TRUE(matches_oracle(inclusive < sum, __half, float, __half, reversed | with_total > (on)));
}

TEST_F(ToolkitTypes, Bfloat16IsSummedInFloat) {
  EXPECT_TRUE(matches_oracle(exclusive<sum, bfloat16, float>(on)));
  EXPECT_TRUE(matches_oracle(reduction<sum, bfloat16, float>(on)));
}

TEST_F(ToolkitTypes, HalfScanIsTheFloatScanRoundedOnce) {
  constexpr int n = 500000;
  random_source random(1);
  std::vector<float> items(n);
  for (float& item : items) {
    const double radius = std::sqrt(-2 * std::log(1 - random.between(0, 1)));
    item = __half2float(__double2half(radius * std::cos(random.between(0, 2 * M_PI))));
  }
  const buffer<__half> data(rounded<__half>(items));
  wf::inclusive_scan(on, data.data(), data.data(), n);
  EXPECT_TRUE(data.holds(rounded<__half>(prefix_sums(items))));
}

TEST_F(ToolkitTypes, NamedHalfAccumulatorRoundsEveryStep) {
  EXPECT_TRUE(matches_oracle(reduction_with<sum, __half, named_accumulator>(on)));
}

TEST_F(ToolkitTypes, DoubleIntoBfloat16) {
  EXPECT_TRUE(matches_oracle(inclusive<sum, double, double, bfloat16, reversed>(on)));
}

TEST_F(ToolkitTypes, MinimumOfHalf) {
  const reduction<wf::minimum, __half, float> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of(rounded<__half>({1, 0.0F, -0.0F, 0.0F}))));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of(rounded<__half>({-INFINITY, NAN, 1}))));
}

TEST_F(ToolkitTypes, ProductOfBfloat16) {
  const reduction<wf::multiplies, bfloat16, float> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of(rounded<bfloat16>({3e38F, 3e38F, 1e-38F, 1e-38F}))));
  EXPECT_TRUE(matches_oracle_on(call, bytes_of(rounded<bfloat16>({1.3e-20F, 1.7e-19F}))));
}

TEST_F(ToolkitTypes, ComplexUnderLibcuxxOperators) {
  using narrow = cuda::std::complex<float>;
  using wide = cuda::std::complex<double>;
  EXPECT_TRUE(matches_oracle(
      array_call<algorithm::exclusive, cuda::std::plus<>, narrow, wide, wide, 0, sum>(on)));
  EXPECT_TRUE(matches_oracle(array_call<algorithm::reduce, cuda::std::multiplies<wide>, wide, wide,
                                        wide, 0, wf::multiplies>(on)));
}

}  // namespace
}  // namespace wf_test
