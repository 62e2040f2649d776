// A run in which nothing can overflow takes a shorter way, which must give the same bits.
#include <cmath>

#include "support/calls.hpp"

namespace wf_test {
namespace {

using InRange = backend_test;

/// Factors whose product swings `swing` binades up and down. They differ by up to `spread`.
template <class Real>
bytes swinging_factors(int swing, double spread, std::uint64_t seed) {
  random_source random(seed);
  std::vector<Real> items(12000);
  double binades = 0;
  double drift = spread / 4;
  for (Real& item : items) {
    if (std::abs(binades) > swing) drift = std::copysign(drift, -binades);
    const double step = drift + random.between(-spread, spread);
    binades += step;
    item = Real(random.one_in(2) ? std::exp2(step) : -std::exp2(step));
  }
  return bytes_of(items);
}

TEST_F(InRange, ProductsThatLeaveTheRangeAndComeBack) {
  for (const double spread : {1.0, 3.0, 4.5, 6.0, 12.0}) {
    EXPECT_TRUE(matches_oracle_on(inclusive<wf::multiplies, float>(on),
                                  swinging_factors<float>(400, spread, 1)));
    EXPECT_TRUE(matches_oracle_on(exclusive_with<wf::multiplies, double, reversed>(on),
                                  swinging_factors<double>(3000, 20 * spread, 2)));
  }
}

// Each run has its product near an end of the quick range, and comes after a prefix near an end of
// what two multiplications can apply.
TEST_F(InRange, ProductsAtTheLimits) {
  for (const int prefix : {-270, -253, -240, -150, 128, 220, 253, 270}) {
    for (const int run : {-130, -95, -64, 64, 95, 130}) {
      std::vector<float> items(2048, 1.0001F);
      for (int i = 0; i < 4; ++i) items[i] = std::exp2(float(prefix) / 4);
      for (int i = 0; i < 8; ++i) items[1040 + i] = std::exp2(float(run) / 8);
      for (int i = 0; i < 8; ++i) items[1200 + i] = std::exp2(float(-run) / 8);
      EXPECT_TRUE(matches_oracle_on(inclusive<wf::multiplies, float>(on), bytes_of(items)))
          << "2^" << run << " after 2^" << prefix;
    }
  }
}

}  // namespace
}  // namespace wf_test
