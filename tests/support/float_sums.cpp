#include "support/float_sums.hpp"

#include <algorithm>
#include <cmath>

#include "support/items.hpp"
#include "support/oracle_order.hpp"

namespace wf_test {

std::vector<float> random_floats(std::int64_t count, std::uint64_t seed) {
  random_source random(seed);
  std::vector<float> items(static_cast<std::size_t>(count));
  for (float& item : items) item = float(random_addend(random));
  return items;
}

std::vector<float> prefix_sums(const std::vector<float>& items) {
  return oracle::reductions<float>(oracle::sum<float>, items, std::nullopt);
}

float tree_sum(const std::vector<float>& items) {
  return oracle::tree(oracle::sum<float>, items, 0, items.size());
}

std::vector<float> random_weights(std::int64_t count, std::uint64_t seed) {
  constexpr int lowest = -140;
  const int highest = 126 - std::ilogb(double(count));
  random_source random(seed);
  std::vector<float> items;
  for (std::int64_t i = 0; i < count; ++i) {
    const int scales[] = {lowest + int((highest - lowest) * i / count), -125, 0, highest};
    const int exponent = scales[seed % weight_seeds] - int(random.below(8));
    items.push_back(random.one_in(2) ? 0 : float(std::ldexp(random.between(0, 1), exponent)));
  }
  return items;
}

testing::AssertionResult is_monotone_sum(const std::vector<float>& items,
                                         const std::vector<float>& sums,
                                         std::size_t segment_items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const float before = i % segment_items == 0 ? 0 : sums.at(i - 1);
    const bool rises = sums.at(i) >= std::max(before, items[i]);
    if (rises && (items[i] != 0 || sums[i] == before)) continue;
    return testing::AssertionFailure()
           << "item " << i << " is " << items[i] << ", and moves the sum by " << sums[i] - before;
  }
  return testing::AssertionSuccess();
}

}  // namespace wf_test
