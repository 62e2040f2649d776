// The number types and built-in operators, many of which have a path of their own.
#include <complex>

#include "group/calls.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using namespace call;
using GroupNumbers = backend_test;

/// A warp's instructions for one type serve full warps only, so the block has a partial one too.
template <class Types>
testing::AssertionResult reduces() {
  testing::AssertionResult verdict = matches_oracle(calls<scope::warp<>, Types, reduce>());
  if (!verdict) return verdict;
  const group_subject in_blocks = calls<scope::block<>, Types, reduce | valid>();
  verdict = matches_oracle_at(in_blocks, {12, 70});
  return verdict ? matches_oracle_at(in_blocks, {12, 5}) : verdict;
}

template <class Types, class Scope = scope::warp<>, unsigned Scan = exclusive | total>
testing::AssertionResult scans() {
  return matches_oracle(calls<Scope, Types, Scan>());
}

TEST_F(GroupNumbers, BoolsAreCountedInAnInt) {
  using count = under<wf::plus, bool, int, int>;
  EXPECT_TRUE(reduces<count>());
  EXPECT_TRUE((scans<count, scope::block<>, exclusive | valid | total>()));
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<8>, count, reduce, inclusive | reverse, reduce | items(3)>()));
}

TEST_F(GroupNumbers, NarrowIntegersWrap) {
  using bytes_sum = under<wf::plus, std::int8_t>;
  EXPECT_TRUE(reduces<bytes_sum>());
  EXPECT_TRUE((scans<bytes_sum, scope::warp<4>, inclusive | total | items(3)>()));
  EXPECT_TRUE((scans<under<wf::plus, std::uint16_t>, scope::warp<>, reduce>()));
}

TEST_F(GroupNumbers, WideIntegersWrap) {
  EXPECT_TRUE((scans<under<wf::plus, std::uint32_t>, scope::warp<>, reduce>()));
  EXPECT_TRUE((reduces<under<wf::plus, std::int64_t>>()));
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<>, under<wf::plus, std::uint64_t>, reduce | items(3), inclusive>()));
  EXPECT_TRUE((scans<under<wf::plus, std::int64_t>, scope::warp<4>, reduce>()));
  EXPECT_TRUE((scans<under<wf::plus, int128>, scope::warp<>, reduce>()));
}

TEST_F(GroupNumbers, DoubleSums) {
  EXPECT_TRUE((reduces<under<wf::plus, double>>()));
  EXPECT_TRUE((scans<under<wf::plus, double>, scope::warp<>, inclusive | reverse>()));
}

TEST_F(GroupNumbers, NamedAccumulator) {
  EXPECT_TRUE(matches_oracle(calls<scope::row<64>, under_named<wf::plus, float, double>, reduce,
                                   exclusive | init | total, each | items(2)>()));
  EXPECT_TRUE((scans<under_named<wf::plus, std::uint8_t, std::uint64_t>, scope::warp<>, reduce>()));
}

#if defined(WF_TEST_TOOLKIT)
TEST_F(GroupNumbers, ShortFloatsAreSummedInFloatAndRoundedOnce) {
  EXPECT_TRUE((reduces<under<wf::plus, __half, float>>()));
  EXPECT_TRUE((scans<under<wf::plus, __nv_bfloat16, float>>()));
}
#endif

TEST_F(GroupNumbers, IntegerExtremes) {
  EXPECT_TRUE((reduces<under<wf::minimum, std::int32_t>>()));
  EXPECT_TRUE((reduces<under<wf::maximum, std::uint32_t>>()));
  EXPECT_TRUE((scans<under<wf::maximum, std::int8_t>, scope::warp<>, reduce | valid>()));
  EXPECT_TRUE((scans<under<wf::maximum, std::int64_t>, scope::warp<>, reduce>()));
  EXPECT_TRUE((scans<under<wf::minimum, std::uint64_t>, scope::warp<>, reduce>()));
  EXPECT_TRUE((scans<under<wf::minimum, std::int16_t>>()));
}

TEST_F(GroupNumbers, RealExtremesWithNanAndSignedZeros) {
  EXPECT_TRUE((reduces<under<wf::minimum, float>>()));
  EXPECT_TRUE((reduces<under<wf::maximum, double>>()));
  EXPECT_TRUE(matches_oracle(calls<scope::warp<>, under<wf::maximum, float>, reduce,
                                   exclusive | total, scatter | items(3)>()));
  EXPECT_TRUE((scans<under<wf::minimum, double>, scope::warp<4>, inclusive | init>()));
}

TEST_F(GroupNumbers, BitwiseOperators) {
  EXPECT_TRUE((reduces<under<wf::bit_and, std::uint32_t>>()));
  EXPECT_TRUE((scans<under<wf::bit_or, std::uint64_t>, scope::warp<>, reduce>()));
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<>, under<wf::bit_xor, std::int16_t>, reduce, exclusive | total>()));
}

TEST_F(GroupNumbers, LogicalOperators) {
  EXPECT_TRUE((reduces<under<wf::logical_and, bool>>()));
  EXPECT_TRUE(matches_oracle(
      calls<scope::warp<>, under<wf::logical_or, int>, reduce | valid, inclusive>()));
}

TEST_F(GroupNumbers, Products) {
  EXPECT_TRUE((reduces<under<wf::multiplies, float>>()));
  EXPECT_TRUE((scans<under<wf::multiplies, float>>()));
  EXPECT_TRUE((scans<under<wf::multiplies, std::int32_t>>()));
}

TEST_F(GroupNumbers, Complex) {
  using complex = std::complex<float>;
  EXPECT_TRUE((scans<under<wf::plus, complex>, scope::row<64>, reduce | valid>()));
  EXPECT_TRUE((scans<under<wf::multiplies, complex>>()));
}

}  // namespace
}  // namespace wf_test
