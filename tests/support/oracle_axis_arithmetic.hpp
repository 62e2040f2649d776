// Three more arithmetics, in the sense of oracle_arithmetic.hpp.
#pragma once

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

/// The minimum or maximum, with its place.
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
    const bool stays =
        std::isnan(kept) || (kept == best && std::signbit(kept) == std::signbit(best));
    return stays ? first : second;
  }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(x.is);
  }
  static value identity() { return lift(built_in<Which, Acc>::identity().is); }
};

/// The maps h -> gate * h + state, one after another. A state alone has the gate 1.
template <class Acc>
struct gated {
  struct value {
    Acc gate, state;
  };

  static Acc times(const Acc& x, const Acc& y) {
    return x == Acc(0) || y == Acc(0) ? Acc(0) : product(x, y);
  }
  static value lift(const Acc& x) { return {Acc(1), x}; }
  static value join(const value& a, const value& b) {
    return {times(a.gate, b.gate), sum(times(b.gate, a.state), b.state)};
  }
  template <class Out>
  static Out result(const value& x) {
    return convert<Out>(x.state);
  }
  static value identity() { return lift(Acc(0)); }
};

}  // namespace oracle
