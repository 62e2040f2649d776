// How double words mix with other types, their limits, and the inputs that other libraries fail on.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <iomanip>
#include <sstream>

#include "number/pairs.hpp"

namespace wf_test {
namespace {

using wf::dbldbl;
using wf::fltflt;

static_assert(sizeof(fltflt) == 8 && sizeof(dbldbl) == 16 && std::is_trivial_v<fltflt>);
static_assert(fltflt{16777217}.hi == 16777216 && fltflt{16777217}.lo == 1);

template <class From, class To>
constexpr bool needs_a_cast = std::is_constructible_v<To, From> && !std::is_convertible_v<From, To>;

static_assert(std::is_convertible_v<float, fltflt> && std::is_convertible_v<int, fltflt>);
static_assert(std::is_convertible_v<fltflt, dbldbl> && std::is_convertible_v<std::int64_t, dbldbl>);
static_assert(needs_a_cast<double, fltflt> && needs_a_cast<std::int64_t, fltflt>);
static_assert(needs_a_cast<dbldbl, fltflt> && needs_a_cast<fltflt, double>);
static_assert(needs_a_cast<dbldbl, int> && needs_a_cast<fltflt, bool>);
static_assert(!std::is_constructible_v<dbldbl, long double>);

static_assert(std::is_same_v<decltype(fltflt{} + 1), fltflt>);
static_assert(std::is_same_v<decltype(1.0F / fltflt{}), fltflt>);
static_assert(std::is_same_v<decltype(fltflt{} - std::int64_t{1}), dbldbl>);
static_assert(std::is_same_v<decltype(fltflt{} * dbldbl{}), dbldbl>);
static_assert(std::is_same_v<decltype(fma(fltflt{}, 1.0F, 1.0)), dbldbl>);

static_assert(std::is_same_v<wf::accumulator_t<wf::plus, fltflt>, fltflt>);
static_assert(std::is_same_v<wf::accumulator_t<wf::plus, float, fltflt, int>, fltflt>);
static_assert(std::is_same_v<wf::accumulator_t<wf::plus, fltflt, double>, dbldbl>);
static_assert(std::is_same_v<wf::accumulator_t<wf::maximum, std::int64_t, fltflt>, dbldbl>);
static_assert(decltype(wf::detail::make_math<fltflt>(wf::plus{}))::is_plain);

TEST(DoubleWord, ADoubleOperandIsNotNarrowed) {
  EXPECT_EQ(fltflt{1} * 0.1, 0.1);
  EXPECT_EQ(fltflt{1} * 1e300, 1e300);
  EXPECT_NE(fltflt{0.1}, 0.1);
  EXPECT_EQ(wf::plus{}(fltflt{1}, 0x1p-200), dbldbl(1, 0x1p-200));
  EXPECT_LT(dbldbl{std::int64_t{1} << 60}, (std::int64_t{1} << 60) + 1);
}

TEST(DoubleWord, AConstantIsRoundedAsAVariableIs) {
  constexpr double values[] = {0.1, -0.0, 1e-40, 0x1.000002fffffffp0, HUGE_VAL};
  constexpr fltflt constants[] = {fltflt{values[0]}, fltflt{values[1]}, fltflt{values[2]},
                                  fltflt{values[3]}, fltflt{values[4]}};
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(same_value(constants[i], fltflt{values[i]})) << i;
}

TEST(DoubleWord, SpecialValuesAreThoseOfIeee) {
  const fltflt infinity = INFINITY;
  EXPECT_EQ(infinity + 1, infinity);
  EXPECT_EQ(fltflt{1e30} * fltflt{1e30}, infinity);
  EXPECT_EQ(fltflt{1} / fltflt{0}, infinity);
  EXPECT_EQ(fltflt{1} / infinity, 0);
  EXPECT_NEAR(double(sqrt(fltflt{FLT_MAX})), std::sqrt(double{FLT_MAX}), 0x1p64 * 0x1p-46);
  EXPECT_EQ(fltflt{1e-40} / fltflt{1e-40}, 1);
  EXPECT_TRUE(signbit(fltflt{-0.0F} + fltflt{-0.0F}));
  EXPECT_TRUE(isinf(-infinity) && !isfinite(infinity) && !isnan(infinity));
  EXPECT_TRUE(isnan(infinity * 0) && !isinf(infinity * 0));
}

TEST(DoubleWord, AFiniteResultDoesNotOverflowOnTheWay) {
  EXPECT_EQ(fltflt(FLT_MAX, -0x1p102F) + fltflt{0x1p103F}, fltflt(FLT_MAX, 0x1p102F));
  EXPECT_EQ(fltflt{-0x3p103F} + fltflt{FLT_MAX}, double{FLT_MAX} - 0x3p103);
  EXPECT_EQ(float(fltflt(0x1p64F, -0x1p39F) * fltflt(0x1p64F, -0x1p39F)), FLT_MAX);
  EXPECT_EQ(fma(fltflt{FLT_MAX}, 2, -FLT_MAX), FLT_MAX);
  const auto largest = std::numeric_limits<dbldbl>::max();
  EXPECT_EQ(largest + 0, largest);
  EXPECT_EQ(largest * dbldbl{1}, largest);
  EXPECT_EQ(largest / dbldbl{1}, largest);
  EXPECT_EQ(fltflt{0x1.fffffefffffffp127}, std::numeric_limits<fltflt>::max());
}

TEST(DoubleWord, FmodOfDistantNumbers) {
  EXPECT_EQ(fmod(fltflt{7.7e28F}, 1.9F), std::fmod(7.7e28F, 1.9F));
  const fltflt dividend{7.7e28};
  const fltflt divisor{1.9};
  EXPECT_EQ(fmod(dividend, divisor), fltflt{std::fmod(double(dividend), double(divisor))});
  EXPECT_EQ(fmod(dbldbl{7.7e28}, 1.9), std::fmod(7.7e28, 1.9));
}

TEST(DoubleWord, CompoundAssignment) {
  fltflt x = 1;
  x += 0x1p-30F;
  x *= 6;
  x -= fltflt{2};
  x /= 2.0F;
  EXPECT_EQ(+x, fltflt(2, 0x3p-30F));
}

TEST(DoubleWord, MinAndMaxWinOverThoseOfTheStandardLibrary) {
  using std::max;
  using std::min;
  EXPECT_TRUE(isnan(min(fltflt{1}, fltflt{NAN})));
  EXPECT_TRUE(isnan(max(fltflt{1}, fltflt{NAN})));
  EXPECT_EQ(max(fltflt{1}, 2), 2);
}

TEST(DoubleWord, TheFastTierTakesZero) {
  EXPECT_EQ(wf::fast::sqrt(fltflt{0}), 0);
  EXPECT_EQ(wf::fast::sqrt(dbldbl{0}), 0);
  EXPECT_EQ(wf::fast::div(fltflt{0}, 3), 0);
  EXPECT_EQ(wf::fast::abs(fltflt(-1, 0x1p-30F)), fltflt(1, -0x1p-30F));
}

TEST(DoubleWord, Limits) {
  using single = std::numeric_limits<fltflt>;
  using twice = std::numeric_limits<dbldbl>;
  static_assert(single::is_specialized && single::digits == 48 && twice::digits == 106);
  static_assert(single::digits10 == 14 && single::max_digits10 == 16);
  static_assert(twice::digits10 == 31 && twice::max_digits10 == 33);
  static_assert(single::min_exponent10 == -30 && twice::min_exponent10 == -291);
  EXPECT_EQ(single::epsilon(), 0x1p-47);
  EXPECT_EQ(single::min(), 0x1p-102);
  EXPECT_EQ(twice::min(), std::ldexp(1.0, twice::min_exponent - 1));
  EXPECT_EQ(single::lowest(), -single::max());
  EXPECT_TRUE(is_normalised(twice::max()));
  EXPECT_FALSE(is_normalised(dbldbl(DBL_MAX, stepped(twice::max().lo, 1))));
  EXPECT_TRUE(isinf(single::infinity()) && isnan(single::quiet_NaN()));
}

static_assert(!std::is_constructible_v<fltflt, double, int> &&
              std::is_constructible_v<dbldbl, double, int>);
static_assert(!std::is_constructible_v<fltflt, std::int64_t, int> &&
              !std::is_constructible_v<fltflt, float, std::int64_t> &&
              !std::is_constructible_v<fltflt, int, double> &&
              !std::is_constructible_v<fltflt, long double, float> &&
              !std::is_constructible_v<dbldbl, long double, double> &&
              !std::is_constructible_v<dbldbl, wf::detail::widest_int, int>);
static_assert(fltflt(16777217, 0).hi == 16777216 && fltflt(16777217, 0).lo == 1);
static_assert(fltflt(16777216, 1).lo == 1 && dbldbl(std::int64_t{3}, 0).hi == 3);

TEST(DoubleWord, AnIntegerHighWordKeepsAllItsDigits) {
  EXPECT_EQ(double(fltflt(-16777217, 0)), -16777217.0);
  EXPECT_EQ(double(fltflt(16777217, 0.25F)), 16777217.25);
  EXPECT_EQ(double(fltflt(INT32_MAX, -3)), INT32_MAX - 3.0);
  EXPECT_EQ(double(fltflt(INT32_MIN, 1)), INT32_MIN + 1.0);
  EXPECT_EQ(double(fltflt(UINT32_MAX, 0)), UINT32_MAX);
  EXPECT_EQ(double(fltflt(0, 16777217)), 16777217.0);
  EXPECT_EQ(dbldbl(INT64_MAX, 0), dbldbl(0x1p63, -1.0));
  EXPECT_EQ(dbldbl(UINT64_MAX, 0.5), dbldbl(0x1p64, -0.5));
}

TEST(DoubleWord, FabsIsAbs) { EXPECT_EQ(fabs(fltflt{-0.1}), fltflt{0.1}); }

TEST(DoubleWord, PadsAndDefaultsAsADoubleDoes) {
  std::ostringstream out;
  out << std::internal << std::setfill('0') << std::setw(8) << fltflt{-1.5F};
  EXPECT_EQ(out.str(), "-00001.5");
  EXPECT_EQ(to_string(fltflt{1.0 / 3}, -1), "0.333333");
}

TEST(DoubleWord, Prints) {
  EXPECT_EQ(to_string(sqrt(dbldbl{2}), 30), "1.41421356237309504880168872421");
  EXPECT_EQ(to_string(fltflt{16777217}), "16777217");
  std::ostringstream text;
  text << std::setw(10) << fltflt{1} / 3 << ' ' << std::showpoint << fltflt{100};
  EXPECT_EQ(text.str(), "  0.333333 100.000");
}

}  // namespace
}  // namespace wf_test
