// The library's exp, log and log-sums, stated plainly. It shares no code with the library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "support/oracle_numbers.hpp"

namespace oracle {

template <class Real>
struct exponentials {
  static constexpr bool is_float = std::is_same_v<Real, float>;
  static constexpr int digits = std::numeric_limits<Real>::digits;
  static constexpr Real ln2 = Real(0.693147180559945309417L);
  static constexpr Real ln2_rest =
      is_float ? Real(-1.904654299957768e-9) : Real(2.3190468138462996e-17);

  static Real horner(Real x, const std::vector<double>& coefficients) {
    Real sum = 0;
    for (const double each : coefficients) sum = std::fma(sum, x, Real(each));
    return sum;
  }
  static Real exp_near_zero(Real x) {
    static const std::vector<double> coefficients =
        is_float
            ? std::vector<double>{0x1.10625ep-7, 0x1.572a9ep-5, 0x1.5557bp-3, 0x1.fffdfap-2, 1, 1}
            : std::vector<double>{0x1.ad80ad860dd6bp-26,
                                  0x1.28adb4925785cp-22,
                                  0x1.71df24c41220dp-19,
                                  0x1.a01999c79df73p-16,
                                  0x1.a01a012a80badp-13,
                                  0x1.6c16c184427f3p-10,
                                  0x1.1111111127ba4p-7,
                                  0x1.5555555550811p-5,
                                  0x1.55555555554fap-3,
                                  0x1.000000000000ap-1,
                                  1,
                                  1};
    return horner(x, coefficients);
  }

  /// The multiple of 2^place that is nearest to x * log2(e).
  static Real doublings(Real x, int place = 0) {
    const Real large = std::ldexp(Real{3}, digits - 2 + place);
    return std::fma(x, Real(1.442695040888963407360L), large) - large;
  }

  static Real exp(Real x) {
    if (std::isnan(x)) return x;
    x = std::clamp<Real>(x, -1000, 1000);
    const Real n = doublings(x);
    return std::ldexp(exp_near_zero(std::fma(-n, ln2_rest, std::fma(-n, ln2, x))), int(n));
  }

  /// log(a / b), for a >= b.
  static Real log_of_ratio(Real a, Real b) {
    static const std::vector<double> coefficients =
        is_float
            ? std::vector<double>{0x1.37224cp-2, 0x1.992826p-2, 0x1.5555b8p-1}
            : std::vector<double>{0x1.1c025a1f86788p-3, 0x1.0db846f6e97d1p-3, 0x1.3b36ebac71b61p-3,
                                  0x1.745c418994a66p-3, 0x1.c71c74b868782p-3, 0x1.24924921b5302p-2,
                                  0x1.999999999c4afp-2, 0x1.555555555554ep-1};
    if (std::isnan(a)) return a;
    const auto rough_log2 = [](Real x) {
      return std::ilogb(x) + std::ldexp(0.0L + x, -std::ilogb(x));
    };
    const auto n = Real(std::floor(rough_log2(a) - rough_log2(b) + 0.5L));
    b = std::ldexp(b, int(n));
    const Real s = (a - b) / (a + b);
    const Real tail = std::fma(s * (s * s), horner(s * s, coefficients), n * ln2_rest);
    return std::fma(n, ln2, std::fma(s, Real{2}, tail));
  }

  /// significand * 2^exponent, and the largest item in it.
  struct sum {
    Real top, significand;
    long double exponent;
  };

  static sum term(Real x) {
    if (!(std::abs(x) <= std::ldexp(Real{1}, digits + 8))) {
      return {x, std::isnan(x) ? x : 1, 2.0L * x};  // so large that only its equals are near
    }
    const Real coarse = doublings(x, digits - 9);
    const Real rest = std::fma(-coarse, ln2, x);
    const Real fine = doublings(rest);
    return {x, exp_near_zero(std::fma(-fine, ln2, rest)), 0.0L + coarse + fine};
  }
  static sum join(const sum& a, const sum& b) {
    if (a.top < b.top) return join(b, a);
    const long double lower = a.exponent > b.exponent ? a.exponent - b.exponent : 0;
    return {a.top, a.significand + std::ldexp(b.significand, -int(std::min(lower, 5000.0L))),
            a.exponent};
  }
  static Real excess(const sum& x) { return log_of_ratio(x.significand, term(x.top).significand); }
};

}  // namespace oracle
