#include "algorithm/rows/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/oracle_numbers.hpp"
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

/// Returns the normalised row.
template <class Real>
std::vector<Real> solve_norm_row(const problem& given, std::size_t first, answer& found) {
  const std::size_t n = given.width;
  const bool centers = given.which == function::layer_norm;
  const auto mean = [&](const auto& term) { return tree_sum<Real>(n, term) / Real(n); };
  const auto weighted = [&](Real x, std::size_t i) {
    return given.weight.empty() ? x : settled(x * Real(given.weight[i]));
  };

  std::vector<Real> d(n);
  for (std::size_t i = 0; i < n; ++i) {
    d[i] = Real(given.x[first + i]);
    if (given.is_backward || given.residual.empty()) continue;
    d[i] = Real(rounded(d[i] + Real(given.residual[first + i]), given.item));
    found.sum.push_back(d[i]);
  }
  if (centers) {
    const Real center = mean([&](std::size_t i) { return d[i]; });
    for (Real& x : d) x -= center;
  }
  const Real scale =
      1 / std::sqrt(mean([&](std::size_t i) { return d[i] * d[i]; }) + Real(given.epsilon));
  std::vector<Real> z = d;
  for (Real& x : z) x *= scale;

  if (!given.is_backward) {
    for (std::size_t i = 0; i < n; ++i) {
      const Real y = weighted(z[i], i);
      found.out.push_back(rounded(given.bias.empty() ? y : y + Real(given.bias[i]), given.item));
    }
    return z;
  }
  const auto h = [&](std::size_t i) { return weighted(Real(given.gradient[first + i]), i); };
  const Real slope = mean([&](std::size_t i) { return h(i) * d[i]; }) * scale;
  const Real offset = mean(h);
  for (std::size_t i = 0; i < n; ++i) {
    Real dx = settled(((centers ? h(i) - offset : h(i)) - settled(z[i] * slope)) * scale);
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

/// It has no exponential, so its bits are fixed.
template <class Real>
void solve_softmax_backward_row(const problem& given, std::size_t first, answer& found) {
  const auto y = [&](std::size_t i) { return Real(given.x[first + i]); };
  const auto g = [&](std::size_t i) { return Real(given.gradient[first + i]); };
  const Real sum = tree_sum<Real>(given.width, [&](std::size_t i) { return g(i) * y(i); });
  for (std::size_t i = 0; i < given.width; ++i) {
    found.out.push_back(rounded((g(i) - sum) * y(i), given.item));
  }
}

/// In long double. Each result may be off by some roundings of the accumulator, which grow with the
/// exponent, and by one of the result.
void solve_exponential_row(const problem& given, std::size_t first, answer& found) {
  const double* const x = &given.x[first];
  const format accumulator = given.result == format::f64 ? format::f64 : format::f32;
  const long double unit = std::ldexp(1.0L, -digits_of(accumulator));
  const auto expect = [&](long double exact, long double roundings) {
    const long double of_item = std::ldexp(std::abs(exact), -digits_of(given.result));
    const long double underflow =
        std::ldexp(1.0L, least_exponent(accumulator)) +
        std::ldexp(1.0L, least_exponent(given.result) - digits_of(given.result));
    found.out.push_back(double(exact));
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
      solve_exponential_row(given, first, found);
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
