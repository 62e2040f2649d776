// Random rows for wf::sample, and the documented rule by way of a sort.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>
#include <warpfold/sample.hpp>

#include "support/fixture.hpp"
#include "support/oracle_exponential.hpp"
#include "support/random.hpp"
#include "support/short_floats.hpp"

namespace wf_test::sampling {

constexpr float masked = -INFINITY;

struct request {
  std::vector<float> logits;
  double uniform = 0;
  float temperature = 1;
  int top_k = 1 << 30;
  float top_p = 1, min_p = 0;
};

/// share * whole, rounded down or up, for a share that is a multiple of 2^-64.
inline std::uint64_t share_of(double share, std::uint64_t whole, bool rounds_up) {
  __extension__ using wide = unsigned __int128;
  const wide product = wide(std::ldexp(share, 64)) * whole;
  return std::uint64_t((product + (rounds_up ? ~std::uint64_t{0} : 0)) >> 64);
}

inline int token_by_sorting(const request& row) {
  const std::vector<float>& x = row.logits;
  std::vector<int> kept(x.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::sort(kept.begin(), kept.end(),
            [&](int a, int b) { return x[a] == x[b] ? a < b : x[a] > x[b]; });
  if (row.temperature == 0) return kept[0];

  std::vector<std::uint64_t> weights;
  for (const float logit : x) {
    const float scaled = (logit - x[kept[0]]) * (1 / row.temperature);
    weights.push_back(std::uint64_t(std::ldexp(oracle::exponentials<float>::exp(scaled), 40)));
  }
  const auto total = [&] {
    std::uint64_t sum = 0;
    for (const int token : kept) sum += weights[token];
    return sum;
  };
  kept.resize(std::min<std::size_t>(kept.size(), row.top_k));
  const std::uint64_t enough = share_of(row.top_p, total(), true);
  std::size_t count = 0;
  for (std::uint64_t sum = 0; sum < enough;) sum += weights[kept[count++]];
  kept.resize(count);
  for (std::uint64_t& weight : weights) {
    if (double(weight) < std::ldexp(row.min_p, 40)) weight = 0;
  }

  std::sort(kept.begin(), kept.end());
  const std::uint64_t passed = share_of(row.uniform, total(), false);
  count = 0;
  for (std::uint64_t sum = 0; sum <= passed;) sum += weights[kept[count++]];
  return kept[count - 1];
}

/// Peaked or flat, with few ties or many, and with any of the filters. The last of the kept tokens
/// shows a wrong threshold best, so many uniform numbers are near 1.
template <class Item>
request random_request(random_source& random, int width) {
  const double spread = std::ldexp(1.0, int(random.below(16)) - 9);
  const double centre = random.one_in(2) ? 0 : random.between(-30, 30);
  const bool has_few_values = random.one_in(3);
  const std::int64_t unmasked_one_in = random.one_in(3) ? 1 + random.below(width) : 1;
  request row;
  for (int i = 0; i < width; ++i) {
    const double near_zero = random.between(-2, 2);
    const double offset = spread * (has_few_values ? std::trunc(near_zero) : near_zero);
    const auto logit = float(centre == 0 ? offset : centre + offset);  // some are -0
    row.logits.push_back(random.one_in(unmasked_one_in) ? float(Item(logit)) : masked);
  }
  row.logits[random.below(width)] = float(Item(float(centre)));
  row.uniform = random.one_in(2) ? random.between(0, 1) : random.one_in(4) ? 0 : 1 - 0x1p-53;
  row.temperature = random.one_in(10) ? 0 : float(random.between(0.2, 2));
  if (random.one_in(2)) row.top_k = 1 + int(random.below(random.one_in(2) ? 60 : width));
  if (!random.one_in(3)) row.top_p = random.one_in(4) ? 0.5F : float(random.between(0.01, 1));
  if (random.one_in(4)) row.min_p = random.one_in(4) ? 1 : float(random.between(0, 1));
  return row;
}

/// Some rows in the backend's memory, with a value of every setting for each.
template <class Item>
class batch {
 public:
  /// The logits are `step` apart.
  batch(std::uint64_t seed, int rows, int width, int step = 1)
      : rows_(rows), width_(width), step_(step), requests_(draw(seed)) {}

  /// Passes the arguments of wf::sample after the backend to `call`.
  template <class Call>
  testing::AssertionResult is_sampled_by(const Call& call) const {
    std::vector<Item> items;
    std::vector<int> expected;
    for (const request& row : requests_) {
      for (const float logit : row.logits) {
        items.push_back(Item(logit));
        items.insert(items.end(), step_ - 1, Item(NAN));
      }
      expected.push_back(token_by_sorting(row));
    }
    const buffer<Item> logits(items, width_ % 3);
    const buffer<int> tokens(rows_);
    const auto uniform = column(&request::uniform);
    const auto temperature = column(&request::temperature);
    const auto top_k = column(&request::top_k);
    const auto top_p = column(&request::top_p);
    const auto min_p = column(&request::min_p);
    call(wf::view<Item>{logits.data(), {rows_, width_}, {width_ * step_, step_}}, of(uniform),
         of(tokens), wf::temperature(of(temperature)), wf::top_k(of(top_k)), wf::top_p(of(top_p)),
         wf::min_p(of(min_p)));
    return tokens.holds(expected) << ", of " << rows_ << " rows of " << width_;
  }

 private:
  std::vector<request> draw(std::uint64_t seed) const {
    random_source random(seed);
    std::vector<request> rows(rows_);
    for (request& row : rows) row = random_request<Item>(random, width_);
    return rows;
  }
  template <class T>
  buffer<T> column(T request::* member) const {
    std::vector<T> values;
    values.reserve(requests_.size());
    for (const request& row : requests_) values.push_back(row.*member);
    return buffer<T>(values);
  }
  template <class T>
  wf::view<T> of(const buffer<T>& values) const {
    return {values.data(), {rows_}};
  }

  int rows_, width_, step_;
  std::vector<request> requests_;
};

}  // namespace wf_test::sampling
