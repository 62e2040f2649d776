// Random indices, and the bins that they make.
#pragma once

#include <cmath>
#include <vector>

#include "support/random.hpp"

namespace wf_test {

#if defined(WF_TEST_GPU) || defined(WF_TEST_CPU)
constexpr bool is_quick = true;
#else
constexpr bool is_quick = false;
#endif

/// If they are `skewed`, bin k is about as likely as 1 / k.
template <class Index = int>
std::vector<Index> random_indices(int64_t count, int64_t bins, bool skewed) {
  random_source random(uint64_t(count + bins));
  std::vector<Index> index(size_t(count), 0);
  for (Index& bin : index) {
    const auto rare = int64_t(std::pow(double(bins + 1), random.between(0, 1))) - 1;
    bin = Index(skewed ? rare % bins : random.below(bins));
  }
  return index;
}

/// The positions in each bin.
template <class Index>
std::vector<std::vector<int>> members_of(const std::vector<Index>& index, int64_t bins) {
  std::vector<std::vector<int>> members(size_t(bins), std::vector<int>{});
  for (size_t i = 0; i < index.size(); ++i) members[size_t(index[i])].push_back(int(i));
  return members;
}

}  // namespace wf_test
