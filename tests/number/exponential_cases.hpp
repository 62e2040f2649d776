// Arguments for exp and log, over their whole range.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "support/random.hpp"

namespace wf_test {

template <class Real>
std::vector<Real> edges_of_range() {
  using limits = std::numeric_limits<Real>;
  std::vector<Real> edges{limits::quiet_NaN()};
  for (const Real x :
       {Real{0}, Real{1}, limits::denorm_min(), limits::min(), limits::max(), limits::infinity()}) {
    edges.insert(edges.end(), {x, -x});
  }
  return edges;
}

/// From below the smallest subnormal result to past overflow.
template <class Real>
std::vector<Real> exp_arguments(std::size_t count) {
  const double reach = sizeof(Real) == 4 ? 140 : 800;
  std::vector<Real> all = edges_of_range<Real>();
  random_source source(1);
  while (all.size() < count) {
    const int shrunk = source.one_in(2) ? 0 : int(source.below(40));
    all.push_back(Real(std::ldexp(source.between(-reach, reach), -shrunk)));
  }
  return all;
}

template <class Real>
std::vector<Real> log_arguments(std::size_t count) {
  using limits = std::numeric_limits<Real>;
  constexpr int lowest = limits::min_exponent - limits::digits;
  std::vector<Real> all = edges_of_range<Real>();
  random_source source(2);
  while (all.size() < count) {
    const int exponent = lowest + int(source.below(limits::max_exponent - lowest));
    all.push_back(Real(std::ldexp(source.between(1, 2), exponent)));
    all.push_back(Real(source.between(0.25, 4)));
    all.push_back(Real(1 + std::ldexp(source.between(-1, 1), -int(source.below(limits::digits)))));
  }
  return all;
}

}  // namespace wf_test
