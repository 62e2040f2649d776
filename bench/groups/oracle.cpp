#include "groups/oracle.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "harness/random.hpp"

namespace bench::groups {
namespace {

using numbers = std::vector<std::int64_t>;

bool is_total(operation what) { return what == operation::sum || what == operation::scatter; }
bool is_extreme(operation what) { return what == operation::minimum || what == operation::maximum; }

std::int64_t gain_of(const job& work, int thread, int holders) {
  const int rank = thread % work.members;
  const std::uint64_t bits = random_bits(~static_cast<std::uint64_t>(thread) - 1);
  if (rank >= holders) return 0;
  // Every bit survives, so that one early or late read shows at the end.
  if (work.what == operation::pass_on) return -1;
  if (!work.type.is_real()) return static_cast<std::int64_t>(bits);
  if (rank == 0) return 1;
  if (is_extreme(work.what)) return (bits & 1) != 0 ? 1 : -1;
  // These add up to one, so that a total grows by the same amount at each step.
  if (is_total(work.what)) return rank < holders / 2 ? 1 : rank < holders - 1 ? -1 : 0;
  // A scan grows as a polynomial, with a degree for each item that has a gain.
  return work.items == 1 && rank % (work.members / 4) == 0 ? 1 : 0;
}

std::int64_t seed_of(const job& work, std::size_t index) {
  if (!work.type.is_real()) return static_cast<std::int64_t>(random_bits(index));
  if (is_extreme(work.what)) return static_cast<std::int64_t>(random_bits(index) % 2001) - 1000;
  return random_small_integer(index);
}

/// Makes each group's seeds add up to a small number that differs from its neighbours'.
void balance(const job& work, int threads, numbers& seeds) {
  for (int item = 0; item < work.items; ++item) {
    for (int group = 0; group < threads / work.members; ++group) {
      const auto first = seeds.begin() + item * threads + group * work.members;
      const auto last = first + work.members - 1;
      *last = 1 + group % 3 + item - std::accumulate(first, last, std::int64_t{0});
    }
  }
}

std::int64_t wrapping_sum(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + right);
}

void require_exact(const item_type& type, const std::int64_t* first, const std::int64_t* end) {
  const auto add_magnitude = [](std::int64_t sum, std::int64_t x) { return sum + std::abs(x); };
  if (std::accumulate(first, end, std::int64_t{0}, add_magnitude) >> type.significand_bits != 0) {
    throw std::logic_error("the data of this check are not exact");
  }
}

void apply_to_group(operation what, std::int64_t* first, std::int64_t* end) {
  switch (what) {
    case operation::sum:
    case operation::scatter:
      std::fill(first, end, std::accumulate(first, end, std::int64_t{0}, wrapping_sum));
      break;
    case operation::minimum:
      std::fill(first, end, std::int64_t{*std::min_element(first, end)});
      break;
    case operation::maximum:
      std::fill(first, end, std::int64_t{*std::max_element(first, end)});
      break;
    case operation::inclusive_sum:
      std::partial_sum(first, end, first, wrapping_sum);
      break;
    case operation::exclusive_sum:
      std::partial_sum(first, end, first, wrapping_sum);
      std::copy_backward(first, end - 1, end);
      *first = 0;
      break;
    case operation::pass_on:
      std::rotate(first, first + block_threads, end);
      break;
  }
}

/// Leaves each member with the total of the item of its own rank, in every item's place.
void scatter(const job& work, int threads, numbers& values) {
  for (int thread = 0; thread < threads; ++thread) {
    const std::int64_t own = values[thread % work.items * threads + thread];
    for (int item = 0; item < work.items; ++item) values[item * threads + thread] = own;
  }
}

numbers transposed(const numbers& matrix, std::size_t rows) {
  const std::size_t columns = matrix.size() / rows;
  numbers turned(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i)
    turned[i % columns * rows + i / columns] = matrix[i];
  return turned;
}

}  // namespace

chain_data exact_data(const job& work, int threads, int holders) {
  chain_data data{numbers(threads), numbers(threads * work.items)};
  for (int thread = 0; thread < threads; ++thread) {
    data.gains[thread] = gain_of(work, thread, holders);
  }
  for (std::size_t i = 0; i < data.seeds.size(); ++i) data.seeds[i] = seed_of(work, i);
  if (work.type.is_real() && is_total(work.what)) balance(work, threads, data.seeds);
  return data;
}

numbers expected_results(const job& work, const chain_data& data, int steps) {
  const auto threads = static_cast<int>(data.gains.size());
  numbers values(data.seeds.size());
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t gain = data.gains[i % threads];
      values[i] = work.type.is_real() ? values[i] * gain + data.seeds[i]
                                      : (values[i] & gain) ^ data.seeds[i];
    }
    // A scan takes all of a thread's items before the next thread's. Others take each item apart.
    const int joined = work.what == operation::inclusive_sum ? work.items : 1;
    values = transposed(values, joined);
    const int group_items = work.members * joined;
    for (std::size_t start = 0; start < values.size(); start += group_items) {
      std::int64_t* first = &values[start];
      if (work.type.is_real()) require_exact(work.type, first, first + group_items);
      apply_to_group(work.what, first, first + group_items);
    }
    values = transposed(values, values.size() / joined);
    if (work.what == operation::scatter) scatter(work, threads, values);
  }
  values.resize(threads * work.results_a_thread());
  return values;
}

}  // namespace bench::groups
