// The library's order, stated plainly on the GPU: a tree built level by level, and each result
// folded from it on its own. It shares no code with the library.
#pragma once

#include <cstdint>

#include "arrays/family.hpp"
#include "arrays/recipes.cuh"
#include "harness/checks.cuh"

namespace bench::arrays {

enum class results { exclusive, inclusive, reverse_inclusive, total };

/// Lower levels are recomputed from the input, so that the tree fits beside 2^32 items.
inline constexpr int first_stored_level = 4;

inline std::int64_t stored_nodes(std::int64_t n) { return n >> (first_stored_level - 1); }

template <class Recipe, class = void>
inline constexpr bool has_read = false;
template <class Recipe>
inline constexpr bool has_read<Recipe, decltype(void(&Recipe::read))> = true;

/// A node of level L is the total of 2^L items. `n` is a power of two.
template <class Recipe>
struct tree {
  using accumulator = typename Recipe::accumulator;

  const typename Recipe::input* in;
  accumulator* nodes;
  std::int64_t n;
  bool reversed;

  __device__ std::int64_t place(std::int64_t index) const {
    return reversed ? n - 1 - index : index;
  }

  __device__ accumulator& stored(int level, std::int64_t first) const {
    return nodes[(n >> (first_stored_level - 1)) - (n >> (level - 1)) + (first >> level)];
  }

  template <int Level>
  __device__ accumulator computed(std::int64_t first) const {
    if constexpr (Level == 0 && has_read<Recipe>) {
      return Recipe::read(in, {place(first), n});
    } else if constexpr (Level == 0) {
      return Recipe::widen(in[place(first)]);
    } else {
      return Recipe::combine(computed<Level - 1>(first),
                             computed<Level - 1>(first + (1 << (Level - 1))));
    }
  }

  template <int Tried = first_stored_level - 1>
  __device__ accumulator node(int level, std::int64_t first) const {
    if (level > Tried) return stored(level, first);
    if constexpr (Tried > 0) {
      if (level < Tried) return node<Tried - 1>(level, first);
    }
    return computed<Tried>(first);
  }

  /// One node for each set bit of `count`, folded from the left, or in a sum of floats from the
  /// right. Zero for no items.
  __device__ accumulator prefix(std::int64_t count) const {
    accumulator folded{};
    if constexpr (Recipe::is_float_sum) {
      for (std::int64_t end = count; end > 0; end &= end - 1) {
        const accumulator next = node(__ffsll(end) - 1, end & (end - 1));
        folded = end == count ? next : Recipe::combine(next, folded);
      }
    } else {
      for (std::int64_t first = 0; first < count;) {
        const int level = 63 - __clzll(count - first);
        const accumulator next = node(level, first);
        folded = first == 0 ? next : Recipe::combine(folded, next);
        first += std::int64_t{1} << level;
      }
    }
    return folded;
  }
};

template <class Recipe>
void fill(data kind, void* in, std::int64_t n, cudaStream_t stream) {
  auto* items = static_cast<typename Recipe::input*>(in);
  for_each_index(stream, n,
                 [=] __device__(std::int64_t i) { items[i] = Recipe::item(kind, {i, n}); });
}

/// Adds the results that differ from the order's, in any bit, to `found`.
template <class Recipe>
void compare(results wanted, const operands& with, void* nodes, mismatches* found) {
  const tree<Recipe> expected{static_cast<const typename Recipe::input*>(with.in),
                              static_cast<typename Recipe::accumulator*>(nodes), with.n,
                              wanted == results::reverse_inclusive};
  for (int level = first_stored_level; (with.n >> level) > 0; ++level) {
    for_each_index(with.stream, with.n >> level, [=] __device__(std::int64_t i) {
      const std::int64_t first = i << level;
      const std::int64_t middle = first + (std::int64_t{1} << (level - 1));
      expected.stored(level, first) =
          Recipe::combine(expected.node(level - 1, first), expected.node(level - 1, middle));
    });
  }

  const auto* out = static_cast<const typename Recipe::output*>(with.out);
  const std::int64_t outputs = wanted == results::total ? 1 : with.n;
  const std::int64_t items_in_first = wanted == results::total       ? with.n
                                      : wanted == results::exclusive ? 0
                                                                     : 1;
  for_each_index(with.stream, outputs, [=] __device__(std::int64_t i) {
    const std::int64_t at = expected.place(i);
    if (!same_bits(out[at], Recipe::narrow(expected.prefix(items_in_first + i)))) found->record(at);
  });
}

}  // namespace bench::arrays
