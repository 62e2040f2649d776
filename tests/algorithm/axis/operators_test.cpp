// Other operators and types along an axis.
#include <numeric>

#include "algorithm/axis/calls.hpp"
#include "support/words.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using AxisOperators = backend_test;
using Brief = backend_test;
using floats = wf::view<float>;
using running_maximum = inclusive_along<wf::maximum, float, float, float, std::int64_t>;
using wide_scan = exclusive_along<mix, words<std::uint64_t, 25>>;

/// Neither zeros nor poison pass for one of these.
struct sealed {
  std::uint32_t value, seal;

  WF_HOST_DEVICE explicit sealed(std::uint32_t x) : value(x), seal(~x * 0x9e3779b1) {}
  explicit sealed(random_source& random) : sealed(std::uint32_t(random.bits())) {}
  WF_HOST_DEVICE bool is_genuine() const { return seal == sealed(value).seal; }
};

/// Only the exact order gives its result.
struct inspect_and_mix {
  int* saw_garbage = nullptr;

  WF_HOST_DEVICE sealed operator()(const sealed& left, const sealed& right) const {
    if (saw_garbage != nullptr && !(left.is_genuine() && right.is_genuine())) *saw_garbage = 1;
    return sealed(3 * left.value + 5 * right.value);
  }
};

}  // namespace
}  // namespace wf_test

namespace warpfold::detail {

/// Python's calls take these kernels under any operator, and only here does the simulator see that.
template <class... Types>
inline constexpr bool is_worth_lane_kernels<
    line_form<fold_formula<callers_math<wf_test::inspect_and_mix, wf_test::sealed>>,
              line_kind::reduce, Types...>> = true;
template <line_kind Kind, class... Types>
inline constexpr bool is_worth_segment_tiles<line_form<
    fold_formula<callers_math<wf_test::inspect_and_mix, wf_test::sealed>>, Kind, Types...>> = true;

}  // namespace warpfold::detail

namespace wf_test {
namespace {

TEST_F(AxisOperators, CallersOperatorSeesOnlyItemsAndInOrder) {
  const buffer<int> saw_garbage{0};
  const inspect_and_mix op{saw_garbage.data()};
  const inclusive_along<inspect_and_mix, sealed> scan(on, op);
  const reduction_along<inspect_and_mix, sealed> reduction(on, op);
  EXPECT_TRUE(matches_oracle(scan));
  EXPECT_TRUE(matches_at_every_boundary(scan));
  EXPECT_TRUE(matches_on_long_lines(scan));
  EXPECT_TRUE(matches_when_empty(scan));
  EXPECT_TRUE(matches_in_segment_tiles(scan));
  EXPECT_TRUE(matches_in_segment_tiles(reduction));
  EXPECT_TRUE(saw_garbage.holds({0}));
  EXPECT_TRUE(matches_oracle(reduction));
  EXPECT_TRUE(matches_in_lanes(reduction));
  EXPECT_TRUE(matches_on_long_lines(reduction));
  EXPECT_TRUE(matches_when_empty(reduction));
  EXPECT_TRUE(saw_garbage.holds({0}));
}

struct reference {
  const float* at;

  WF_HOST_DEVICE explicit operator float() const { return *at; }
};

TEST_F(AxisOperators, CallersConversionSeesOnlyItems) {
  const buffer<float> one{1};
  const buffer<reference> in(std::vector<reference>(21, {one.data()}));
  const buffer<float> out(21);
  wf::inclusive_scan<float>(on, wf::view<reference>{in.data(), {21}}, floats{out.data(), {21}},
                            wf::axis(0));
  std::vector<float> counts(21);
  std::iota(counts.begin(), counts.end(), 1);
  EXPECT_TRUE(out.holds(counts));
}

TEST_F(AxisOperators, ItemsOf200Bytes) { EXPECT_TRUE(matches_oracle(wide_scan(on))); }

TEST_F(AxisOperators, ItemsOf3Bytes) {
  EXPECT_TRUE(matches_oracle(inclusive_along<mix, words<std::uint8_t, 3>>(on)));
}

TEST_F(AxisOperators, Bytes) { EXPECT_TRUE(matches_oracle(exclusive_along<wf::plus, int8_t>(on))); }

TEST_F(AxisOperators, BoolsCountedIn64Bits) {
  EXPECT_TRUE(matches_oracle(inclusive_along<wf::plus, bool, int64_t, int64_t>(on)));
}

#if defined(WF_TEST_TOOLKIT)
TEST_F(AxisOperators, HalvesSummedInFloat) {
  EXPECT_TRUE(matches_oracle(inclusive_along<wf::plus, __half, float>(on)));
}

TEST_F(AxisOperators, MinimaOfBfloatsHaveTheBitsOfTheCpu) {
  constexpr int64_t side = 72;
  random_source random(1);
  std::vector<uint16_t> items(side * side);
  for (uint16_t& item : items) {
    constexpr uint16_t rare[] = {0, 0x8000, 0x8001, 0xbf80, 0xff80, 0x7fc1, 0xffc2};
    item = random.one_in(50) ? rare[random.below(7)] : uint16_t(1 + random.below(0x7f80));
  }
  const buffer<uint16_t> in(items);
  const auto reduce = [&](auto&& backend, const uint16_t* from, uint16_t* to, int axis) {
    wf::reduce(backend, wf::view(reinterpret_cast<const __nv_bfloat16*>(from), {side, side}),
               wf::view(reinterpret_cast<__nv_bfloat16*>(to), {side}), wf::axis(axis),
               wf::minimum{});
  };
  for (const int axis : {0, 1}) {
    const buffer<uint16_t> found(side);
    std::vector<uint16_t> expected(side);
    reduce(on, in.data(), found.data(), axis);
    reduce(wf::cpu{}, items.data(), expected.data(), axis);
    EXPECT_EQ(found.read(), expected) << axis;
  }
}

/// Just above a tie, so that a subnormal float on the way would change the result.
TEST(ProductsAtOneScale, AreRoundedOnceToBfloats) {
  using products = wf::detail::product_at_one_scale<float>;
  const wf::detail::array<float, 2> items{{0x1p-90F, 1}};
  for (int exponent = -400; exponent < 400; ++exponent) {
    const products::value before{1 + 0x1p-23F, exponent};
    products::value total{};
    wf::detail::array<__nv_bfloat16, 3> results{};
    ASSERT_TRUE(products::scan(items, 2, {before, false}, results, total));
    const double exact = std::ldexp(double{before.significand}, exponent - 90);
    ASSERT_EQ(float(results[1]), float(oracle::convert<__nv_bfloat16>(exact))) << exponent;
  }
}
#endif

TEST_F(AxisOperators, Products) {
  EXPECT_TRUE(matches_oracle(inclusive_along<wf::multiplies, float>(on)));
  EXPECT_TRUE(matches_oracle(reduction_along<wf::multiplies, float>(on)));
}

TEST_F(AxisOperators, ProductStaysZeroThoughLaterBlocksOverflow) {
  for (const int n : {100, 100'000}) {
    std::vector<float> halves(n);
    for (int i = 0; i < n; ++i) halves[i] = 0.5F * float(i);
    const buffer<float> in(halves);
    for (const int axis : {0, 1}) {
      const buffer<float> out(2 * n);
      const index_vector extents = axis == 0 ? index_vector{n, 2} : index_vector{2, n};
      wf::inclusive_scan(on, floats{in.data(), extents, {1 - axis, axis}},
                         floats{out.data(), extents}, wf::axis(axis), wf::multiplies{});
      EXPECT_TRUE(out.holds(std::vector<float>(2 * std::size_t(n), 0)));
    }
  }
}

TEST_F(AxisOperators, MaximumWithIndices) {
  EXPECT_TRUE(matches_oracle(running_maximum(on)));
  EXPECT_TRUE(matches_on_long_lines(running_maximum(on)));
}

TEST_F(AxisOperators, MinimumWithIndices) {
  const exclusive_along<wf::minimum, int16_t, int16_t, int16_t, int32_t> scan(on);
  const reduction_along<wf::minimum, double, double, double, int32_t> reduction(on);
  EXPECT_TRUE(matches_oracle(scan));
  EXPECT_TRUE(matches_oracle(reduction));
  EXPECT_TRUE(matches_when_empty(reduction));
  EXPECT_TRUE(matches_when_broadcast(reduction));
}

TEST_F(AxisOperators, LowerIndexWinsInEitherDirection) {
  const buffer<float> in{-HUGE_VALF, 7, 2, 7, 1};
  const buffer<float> out(5);
  const buffer<int64_t> places(5);
  const auto scan = [&](auto... options) {
    wf::inclusive_scan(on, floats{in.data(), {5}}, floats{out.data(), {5}}, wf::axis(0),
                       wf::maximum{}, wf::indices(wf::view<int64_t>{places.data(), {5}}),
                       options...);
  };
  scan();
  EXPECT_TRUE(places.holds({0, 1, 1, 1, 1}));
  scan(wf::reverse);
  EXPECT_TRUE(places.holds({1, 1, 3, 3, 4}));
  EXPECT_TRUE(out.holds({7, 7, 7, 7, 1}));
}

TEST_F(AxisOperators, ZerosTieAndTheResultIsTheItemAtItsIndex) {
  const buffer<float> in{-0.0F, 0.0F};
  const buffer<float> out(2);
  const buffer<int64_t> places(2);
  wf::inclusive_scan(on, floats{in.data(), {2}}, floats{out.data(), {2}}, wf::axis(0),
                     wf::maximum{}, wf::indices(wf::view<int64_t>{places.data(), {2}}));
  EXPECT_TRUE(places.holds({0, 0}));
  EXPECT_TRUE(out.holds({-0.0F, -0.0F}));
}

TEST_F(Brief, AxisOperators) {
  EXPECT_TRUE(matches_briefly(running_maximum(on)));
  EXPECT_TRUE(matches_briefly(wide_scan(on)));
}

}  // namespace
}  // namespace wf_test
