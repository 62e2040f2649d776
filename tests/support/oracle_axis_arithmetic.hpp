// Three more arithmetics, in the sense of oracle_arithmetic.hpp.
#pragma once

#include <complex>
#include <limits>

#include "support/oracle_arithmetic.hpp"

namespace oracle {

/// log(exp(a) + exp(b)), in long double.
struct log_sum {
  using value = long double;

  template <class Real>
  static value lift(const Real& x) {
    return convert<double>(x);
  }
  static value join(const value& a, const value& b) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    const value top = std::max(a, b);
    return std::isinf(top) ? top : top + std::log1p(std::exp(std::min(a, b) - top));
  }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(double(x));
  }
  static value identity() { return -HUGE_VALL; }
};

/// The minimum or maximum, with its place: the first NaN, or the first of equals. Zeros are equal.
template <operation Which, class Acc>
struct placed_extreme {
  struct value {
    Acc is;
    std::int64_t place;
  };

  static value lift(const Acc& x) { return {x, -1}; }
  static value join(const value& a, const value& b) {
    const bool a_is_first = a.place < b.place;
    const value& first = a_is_first ? a : b;
    const value& second = a_is_first ? b : a;
    const auto kept = convert<double>(first.is);
    const auto best = convert<double>(extreme(Which == operation::max, first.is, second.is));
    const bool stays = std::isnan(kept) || kept == best;
    return stays ? first : second;
  }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(x.is);
  }
  static value identity() { return lift(built_in<Which, Acc>::identity().is); }
};

/// The maps h -> gate * h + state, one after another. A state alone has the gate 1. A product of
/// gates has an exponent of any size.
template <class Acc>
struct gated {
  using real = decltype(std::real(Acc{}));
  struct unbounded {
    Acc significand;
    std::int64_t exponent;
  };
  struct value {
    unbounded gate;
    Acc state;
  };

  static Acc scaled(const Acc& x, std::int64_t exponent) {
    const int by = int(std::clamp<std::int64_t>(exponent, -5000, 5000));
    if constexpr (is_complex<Acc>) {
      return {std::ldexp(x.real(), by), std::ldexp(x.imag(), by)};
    } else {
      return std::ldexp(x, by);
    }
  }
  static bool is_finite(const Acc& x) {
    return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
  }
  static unbounded split(const Acc& x, std::int64_t exponent = 0) {
    if (x == Acc(0) || !is_finite(x)) return {x, 0};
    const int own = std::ilogb(std::max(std::abs(std::real(x)), std::abs(std::imag(x))));
    return {scaled(x, -own), exponent + own};
  }

  /// Rounded once, since each factor takes half of the exponent.
  static Acc times(const unbounded& gate, const Acc& x) {
    if (gate.significand == Acc(0)) return Acc(0);
    if (x == Acc(0)) return sum(product(gate.significand, Acc(0)), Acc(0));
    constexpr std::int64_t most = 3 * std::numeric_limits<real>::max_exponent / 2;
    const unbounded state = split(x);
    const std::int64_t exponent = std::clamp(gate.exponent + state.exponent, -most, most);
    return product(scaled(gate.significand, exponent / 2),
                   scaled(state.significand, exponent - exponent / 2));
  }
  static value step(const Acc& gate, const Acc& x) { return {split(gate), x}; }
  static value lift(const Acc& x) { return step(Acc(1), x); }
  static value join(const value& a, const value& b) {
    const bool resets = a.gate.significand == Acc(0) || b.gate.significand == Acc(0);
    const Acc gates = resets ? Acc(0) : product(a.gate.significand, b.gate.significand);
    return {split(gates, a.gate.exponent + b.gate.exponent), sum(times(b.gate, a.state), b.state)};
  }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(x.state);
  }
  static value identity() { return lift(Acc(0)); }
};

}  // namespace oracle
