// The mixes of segment lengths that the cases have.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "harness/random.hpp"

namespace bench::segments {

struct mix {
  const char* name;
  double mean;  ///< of a geometric distribution from 1 up, or 0 for the power law
};

inline constexpr mix mixes[] = {
    {"mean_4", 4}, {"mean_100", 100}, {"mean_1e4", 1e4}, {"mean_1e7", 1e7}, {"power_law", 0}};

/// Under the power law one segment in x has x items or more, up to 10^7. So each tenfold range of
/// lengths holds about as many items as any other.
inline std::vector<int> offsets_of(const mix& lengths, int n) {
  const double scale = lengths.mean == 0 ? 0 : 1 / std::log1p(-1 / lengths.mean);
  std::vector<int> offsets{0};
  while (offsets.back() < n) {
    const double uniform = (static_cast<double>(random_bits(offsets.size()) >> 11) + 1) * 0x1p-53;
    const double length =
        lengths.mean == 0 ? std::min(1 / uniform, 1e7) : 1 + std::log(uniform) * scale;
    offsets.push_back(offsets.back() +
                      static_cast<int>(std::min<double>(length, n - offsets.back())));
  }
  return offsets;
}

}  // namespace bench::segments
