// Which type a call accumulates in, and which function objects count as built in. These hold when
// the file compiles.
#include <complex>
#include <functional>
#include <warpfold/op/math.hpp>

#include "support/oracle_numbers.hpp"
#if defined(WF_TEST_TOOLKIT)
#include <cuda/std/complex>
#include <cuda/std/functional>

#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using oracle::int128;
using oracle::uint128;

template <class Expected, class In, class Out = In, class Init = void>
constexpr bool sums_in = std::is_same_v<wf::accumulator_t<wf::plus, In, Out, Init>, Expected>;

static_assert(sums_in<bool, bool>);
static_assert(sums_in<int8_t, int8_t>);
static_assert(sums_in<long long, long long>);
static_assert(sums_in<uint128, uint128>);
static_assert(sums_in<int, bool, int>);
static_assert(sums_in<uint64_t, uint8_t, uint64_t>);
static_assert(sums_in<int64_t, int64_t, int16_t>);
static_assert(sums_in<int16_t, int8_t, uint8_t>);
static_assert(sums_in<int64_t, int32_t, uint32_t>);
static_assert(sums_in<int128, int64_t, uint64_t>);
static_assert(sums_in<int64_t, int64_t, int64_t, int>);
static_assert(sums_in<float, float, float, int>);
static_assert(sums_in<uint64_t, uint64_t, uint64_t, int>);
static_assert(sums_in<int8_t, int8_t, int8_t, int>);
static_assert(sums_in<int64_t, int8_t, int8_t, int64_t>);
static_assert(sums_in<int16_t, int16_t, void>);
static_assert(sums_in<float, float>);
static_assert(sums_in<float, int16_t, float>);
static_assert(sums_in<double, int32_t, float>);
static_assert(sums_in<double, double, float>);
static_assert(sums_in<double, float, float, double>);
static_assert(sums_in<std::complex<float>, float, std::complex<float>>);
static_assert(sums_in<std::complex<double>, double, std::complex<float>>);

static_assert(std::is_same_v<wf::accumulator_t<std::plus<int64_t>, int32_t>, int64_t>);

struct sealed final {
  int operator()(int left, int right) const;
};
struct overloaded {
  int operator()(int left, int right) const;
  float operator()(float left, float right);
};
struct stands_for_function {
  using function = int (*)(int, int);
  operator function() const;
};
struct only_data {
  int x;
};

using wf::detail::may_be_operator;
static_assert(may_be_operator<sealed>() && may_be_operator<overloaded>());
static_assert(may_be_operator<stands_for_function>() && may_be_operator<int (*)(int, int)>());
static_assert(may_be_operator<std::reference_wrapper<overloaded>>());
static_assert(!may_be_operator<only_data>() && !may_be_operator<int>() && !may_be_operator<int*>());

template <class Op, class Acc>
using math_of = decltype(wf::detail::make_math<Acc>(Op{}));

/// A kernel knows its operator only by this type.
template <class Op, class Twin, class Acc = int>
constexpr bool takes_path_of = std::is_same_v<math_of<Op, Acc>, math_of<Twin, Acc>>;

static_assert(takes_path_of<std::plus<>, wf::plus>);
static_assert(takes_path_of<std::plus<float>, wf::plus, float>);
static_assert(takes_path_of<std::multiplies<>, wf::multiplies, double>);
static_assert(takes_path_of<std::bit_and<>, wf::bit_and>);
static_assert(takes_path_of<std::bit_or<int>, wf::bit_or>);
static_assert(takes_path_of<std::bit_xor<>, wf::bit_xor>);
static_assert(takes_path_of<std::logical_and<>, wf::logical_and, bool>);
static_assert(takes_path_of<std::logical_or<>, wf::logical_or, bool>);
static_assert(!math_of<std::minus<>, int>::is_plain);

/// Only named like a built-in one.
template <class T>
struct plus {
  T operator()(T a, T b) const { return a * b; }
};
static_assert(!math_of<plus<int>, int>::is_plain);

#if defined(WF_TEST_TOOLKIT)
static_assert(sums_in<float, __half>);
static_assert(sums_in<float, __nv_bfloat16, __half>);
static_assert(sums_in<float, int8_t, __half>);
static_assert(sums_in<double, __half, double>);
static_assert(sums_in<cuda::std::complex<float>, cuda::std::complex<float>>);
static_assert(std::is_same_v<wf::accumulator_t<std::plus<__half>, __half>, float>);
static_assert(std::is_same_v<wf::accumulator_t<plus<__half>, __half>, __half>);

static_assert(takes_path_of<cuda::std::plus<>, wf::plus, float>);
static_assert(takes_path_of<cuda::std::plus<int>, wf::plus>);
static_assert(takes_path_of<cuda::std::multiplies<>, wf::multiplies, float>);
static_assert(takes_path_of<cuda::std::bit_and<>, wf::bit_and>);
static_assert(takes_path_of<cuda::std::bit_or<>, wf::bit_or>);
static_assert(takes_path_of<cuda::std::bit_xor<>, wf::bit_xor>);
static_assert(takes_path_of<cuda::std::logical_and<>, wf::logical_and, bool>);
static_assert(takes_path_of<cuda::std::logical_or<>, wf::logical_or, bool>);
#endif

}  // namespace
}  // namespace wf_test
