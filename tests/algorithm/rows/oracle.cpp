#include "algorithm/rows/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "support/oracle_exponential.hpp"
#include "support/oracle_order.hpp"

namespace oracle::rows {
namespace {

int least_exponent(format its) {
  return its == format::half ? -14 : (its == format::f64 ? -1022 : -126);
}

template <class Real>
Real tree_sum(const std::vector<Real>& terms) {
  const auto plus = [](Real a, Real b) { return settled(a + b); };
  return terms.empty() ? 0 : tree(plus, terms, 0, terms.size());
}

template <class Real, class Term>
Real tree_sum(std::size_t count, const Term& term) {
  std::vector<Real> terms(count);
  for (std::size_t i = 0; i < count; ++i) terms[i] = term(i);
  return tree_sum(terms);
}

template <class Real, class Term>
Real tree_mean(std::size_t count, const Term& term) {
  return tree_sum<Real>(count, term) / Real(count);
}

/// A row's z, and what its gradient needs.
template <class Real>
struct measures {
  std::vector<Real> z;
  Real slope, scale;
};

/// For a row that is measured again after `prescale` has multiplied it.
template <class Real>
measures<Real> rescue(std::vector<Real> x, const std::vector<Real>& h, Real prescale, bool centers,
                      Real epsilon) {
  const auto mean = [&](const auto& term) { return tree_mean<Real>(x.size(), term); };
  Real center = 0;
  const auto d = [&](std::size_t i) {
    return centers ? std::fma(x[i], prescale, -center) : x[i] * prescale;
  };
  for (int pass = 0; centers && pass < 2; ++pass) center += mean(d);
  const Real rest = centers ? mean(d) : 0;
  const Real squares = mean([&](std::size_t i) { return d(i) * d(i); });
  const Real products = mean([&](std::size_t i) { return h[i] * d(i); });
  if (centers && squares == 0) center /= std::exchange(prescale, Real{1});
  const Real scale = 1 / std::sqrt(settled(squares - settled(rest * rest)) +
                                   settled(epsilon * prescale * prescale));
  const Real shift = (0 - rest) * scale;
  measures<Real> found{x, settled(products * scale), scale * prescale};
  if (centers) found.slope += settled(mean([&](std::size_t i) { return h[i]; }) * shift);
  for (std::size_t i = 0; i < x.size(); ++i) {
    found.z[i] = centers                      ? std::fma(d(i), scale, shift)
                 : std::isnormal(found.scale) ? x[i] * found.scale
                                              : d(i) * scale;
  }
  return found;
}

template <class Real>
measures<Real> measure(const std::vector<Real>& x, const std::vector<Real>& h, bool centers,
                       bool is_backward, Real epsilon) {
  const auto mean = [&](const auto& term) { return tree_mean<Real>(x.size(), term); };
  const Real center = centers ? mean([&](std::size_t i) { return x[i]; }) : 0;
  const auto d = [&](std::size_t i) { return x[i] - center; };
  const Real variance = mean([&](std::size_t i) { return d(i) * d(i); });
  const Real products = mean([&](std::size_t i) { return h[i] * d(i); });

  const auto power = [](int of_float, int of_double) {
    return std::ldexp(Real{1}, sizeof(Real) == 4 ? of_float : of_double);
  };
  const bool products_overflow =
      is_backward && !std::isfinite(products) && variance >= power(100, 996);
  const bool is_level = variance == 0 && std::abs(center) > Real(0x1p-20);
  if (!std::isfinite(variance) || products_overflow)
    return rescue(x, h, power(-88, -536), centers, epsilon);
  if (variance + epsilon < power(-120, -1016) && !is_level)
    return rescue(x, h, power(100, 996), centers, epsilon);
  if (variance != 0 && variance < (center / 4096) * (center / 4096))
    return rescue(x, h, Real{1}, centers, epsilon);

  const Real scale = 1 / std::sqrt(variance + epsilon);
  measures<Real> found{x, products * scale, scale};
  for (std::size_t i = 0; i < x.size(); ++i) found.z[i] = d(i) * scale;
  return found;
}

/// Returns the normalised row.
template <class Real>
std::vector<Real> solve_norm_row(const problem& given, std::size_t first, answer& found) {
  const std::size_t n = given.width;
  const bool centers = given.which == function::layer_norm;
  const auto weighted = [&](Real x, std::size_t i) {
    return given.weight.empty() ? x : settled(x * Real(given.weight[i]));
  };

  std::vector<Real> x(n);
  std::vector<Real> h(n);
  for (std::size_t i = 0; i < n; ++i) {
    x[i] = Real(given.x[first + i]);
    if (given.is_backward) h[i] = weighted(Real(given.gradient[first + i]), i);
    if (given.is_backward || given.residual.empty()) continue;
    x[i] = Real(rounded(x[i] + Real(given.residual[first + i]), given.item));
    found.sum.push_back(x[i]);
  }
  const auto [z, slope, scale] = measure(x, h, centers, given.is_backward, Real(given.epsilon));

  if (!given.is_backward) {
    for (std::size_t i = 0; i < n; ++i) {
      const Real y = weighted(z[i], i);
      found.out.push_back(rounded(given.bias.empty() ? y : y + Real(given.bias[i]), given.item));
    }
    return z;
  }
  const Real offset = tree_sum(h) / Real(n);
  for (std::size_t i = 0; i < n; ++i) {
    Real dx = settled(((centers ? h[i] - offset : h[i]) - settled(z[i] * slope)) * scale);
    if (!given.residual.empty()) dx += Real(given.residual[first + i]);
    found.out.push_back(rounded(dx, given.item));
  }
  return z;
}

template <class Real>
void solve_norm(const problem& given, answer& found) {
  std::vector<std::vector<Real>> z(given.rows);
  for (std::size_t row = 0; row < given.rows; ++row) {
    z[row] = solve_norm_row<Real>(given, row * given.width, found);
  }
  for (std::size_t i = 0; given.is_backward && i < given.width; ++i) {
    const auto g = [&](std::size_t row) { return Real(given.gradient[row * given.width + i]); };
    const auto gz = [&](std::size_t row) { return g(row) * z[row][i]; };
    found.weight_gradient.push_back(rounded(tree_sum<Real>(given.rows, gz), given.weight_item));
    found.bias_gradient.push_back(rounded(tree_sum<Real>(given.rows, g), given.weight_item));
  }
}

template <class Real>
void solve_softmax_backward_row(const problem& given, std::size_t first, answer& found) {
  const auto y = [&](std::size_t i) { return Real(given.x[first + i]); };
  const auto g = [&](std::size_t i) { return Real(given.gradient[first + i]); };
  const Real sum = tree_sum<Real>(given.width, [&](std::size_t i) { return g(i) * y(i); });
  for (std::size_t i = 0; i < given.width; ++i) {
    found.out.push_back(rounded((g(i) - sum) * y(i), given.item));
  }
}

template <class Real>
void solve_exponential_row(const problem& given, std::size_t first, answer& found) {
  using exponential = exponentials<Real>;
  const std::size_t n = given.width;
  const std::vector<Real> x(&given.x[first], &given.x[first] + n);
  const auto expect = [&](const auto& result) {
    for (std::size_t i = 0; i < n; ++i) found.out.push_back(rounded(result(i), given.result));
  };
  if (given.is_backward) {
    const auto g = [&](std::size_t i) { return Real(given.gradient[first + i]); };
    const Real sum = tree_sum<Real>(n, g);
    expect([&](std::size_t i) { return g(i) - settled(exponential::exp(x[i]) * sum); });
  } else if (given.which == function::softmax) {
    const Real peak = *std::max_element(x.begin(), x.end());
    const auto term = [&](std::size_t i) { return exponential::exp(x[i] - peak); };
    const Real reciprocal = 1 / tree_sum<Real>(n, term);
    expect([&](std::size_t i) { return term(i) * reciprocal; });
  } else {
    std::vector<typename exponential::sum> terms(n);
    std::transform(x.begin(), x.end(), terms.begin(), exponential::term);
    const auto total = tree(exponential::join, terms, 0, n);
    const Real excess = std::isinf(total.top) ? NAN : exponential::excess(total);
    expect([&](std::size_t i) { return (x[i] - total.top) - excess; });
  }
}

/// In long double. Each result may be off by some roundings of the accumulator, which grow with the
/// exponent, and by one of the result.
void bound_exponential_row(const problem& given, std::size_t first, answer& found) {
  const double* const x = &given.x[first];
  const format accumulator = given.result == format::f64 ? format::f64 : format::f32;
  const long double unit = std::ldexp(1.0L, -digits_of(accumulator));
  const auto expect = [&](long double exact, long double roundings) {
    const long double of_item = std::ldexp(std::abs(exact), -digits_of(given.result));
    const long double underflow =
        std::ldexp(8 * unit, least_exponent(accumulator)) +
        std::ldexp(1.0L, least_exponent(given.result) - digits_of(given.result));
    found.exact.push_back(double(exact));
    found.tolerance.push_back(double(
        roundings * unit + 2 * of_item * (given.result == format::f64) + of_item + underflow));
  };

  const double peak = *std::max_element(x, x + given.width);
  long double sum = 0;
  long double magnitudes = 0;
  for (std::size_t i = 0; i < given.width; ++i) {
    const long double term =
        given.is_backward ? given.gradient[first + i] : std::exp(0.0L + x[i] - peak);
    sum += term;
    magnitudes += std::abs(term);
  }
  for (std::size_t i = 0; i < given.width; ++i) {
    const long double d = given.is_backward ? x[i] : 0.0L + x[i] - peak;
    const long double roundings = 16 + (std::isinf(d) ? 0 : 3 * std::abs(d));
    if (given.is_backward) {
      const long double g = given.gradient[first + i];
      expect(g - std::exp(d) * sum, std::abs(g) + roundings * std::exp(d) * magnitudes);
    } else if (given.which == function::softmax) {
      expect(std::exp(d) / sum, roundings * std::exp(d) / sum);
    } else {
      expect(d - std::log(sum), roundings + 4 * std::log(sum));
    }
  }
}

template <class Real>
answer solve_in(const problem& given) {
  answer found;
  if (given.which == function::rms_norm || given.which == function::layer_norm) {
    solve_norm<Real>(given, found);
    return found;
  }
  for (std::size_t first = 0; first < given.x.size(); first += given.width) {
    if (given.which == function::softmax && given.is_backward) {
      solve_softmax_backward_row<Real>(given, first, found);
    } else {
      solve_exponential_row<Real>(given, first, found);
      bound_exponential_row(given, first, found);
    }
  }
  return found;
}

}  // namespace

std::size_t bytes_of(format its) { return its == format::f64 ? 8 : (its == format::f32 ? 4 : 2); }

int digits_of(format its) {
  constexpr int digits[] = {11, 8, 24, 53};
  return digits[int(its)];
}

double rounded(double x, format its) {
  if (its == format::f64 || !std::isfinite(x) || x == 0) return x;
  if (its == format::f32) return settled(float(x));
  const int last_place = std::max(std::ilogb(x), least_exponent(its)) - digits_of(its) + 1;
  const double near = std::ldexp(std::nearbyint(std::ldexp(x, -last_place)), last_place);
  return std::ilogb(near) > 1 - least_exponent(its) ? x * INFINITY : near;
}

std::uint64_t encode(double x, format its) {
  std::uint64_t bits = 0;
  const auto narrow = float(x);
  std::memcpy(&bits, its == format::f64 ? static_cast<const void*>(&x) : &narrow,
              its == format::f64 ? sizeof x : sizeof narrow);
  if (its == format::bfloat16) return bits >> 16;
  if (its != format::half) return bits;
  const std::uint64_t sign = bits >> 31 << 15;
  if (!std::isfinite(x)) return sign | (std::isnan(x) ? 0x7e00 : 0x7c00);
  const int exponent = std::max(std::ilogb(x), -14);
  return sign | ((std::uint64_t(exponent + 14) << 10) +
                 std::uint64_t(std::ldexp(std::abs(x), 10 - exponent)));
}

double decode(std::uint64_t bits, format its) {
  if (its == format::half) {
    const int exponent = int(bits >> 10 & 31);
    const int fraction = int(bits & 1023);
    const double finite =
        std::ldexp(fraction + (exponent != 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    const double magnitude = exponent != 31 ? finite : (fraction != 0 ? NAN : INFINITY);
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
  if (its == format::bfloat16) bits <<= 16;
  double wide = 0;
  float narrow = 0;
  std::memcpy(&wide, &bits, sizeof wide);
  std::memcpy(&narrow, &bits, sizeof narrow);
  return its == format::f64 ? wide : narrow;
}

answer solve(const problem& given) {
  return given.result == format::f64 ? solve_in<double>(given) : solve_in<float>(given);
}

}  // namespace oracle::rows
