// The library's order along an axis, stated plainly on the GPU. It shares no code with the library.
#pragma once

#include "axes/recipes.cuh"

namespace bench::axes {

__device__ inline std::int64_t without_top_bit(std::int64_t x) {
  return x - (std::int64_t{1} << (63 - __clzll(x)));
}

/// The node at a sequence's m-th item is the tree of the items that end there, as many as the
/// lowest set bit of m.
template <class Recipe>
struct forest {
  using value = typename Recipe::value;

  operands with;
  value* nodes;

  __device__ std::int64_t place(std::int64_t index) const {
    return index / with.shape.inner % with.shape.length;
  }

  /// How many items of its sequence there are up to and including this one.
  __device__ std::int64_t count(std::int64_t index) const {
    const std::int64_t at = place(index);
    if (with.offsets == nullptr) return at + 1;
    std::int64_t low = 0;
    for (std::int64_t high = with.segments; high - low > 1;) {
      const std::int64_t middle = (low + high) / 2;
      (with.offsets[middle] <= at ? low : high) = middle;
    }
    return at - with.offsets[low] + 1;
  }

  __device__ const value& node(std::int64_t index, std::int64_t items_back) const {
    return nodes[index - items_back * with.shape.inner];
  }

  __device__ value prefix(std::int64_t index) const {
    std::int64_t left = without_top_bit(count(index));
    value folded = node(index, left);
    while (left > 0) {
      left = without_top_bit(left);
      folded = Recipe::combine(folded, node(index, left));
    }
    return folded;
  }

  /// Of the sequence up to there: the same nodes, folded from the right.
  __device__ value total(std::int64_t last) const {
    const std::int64_t length = count(last);
    value folded = nodes[last];
    for (std::int64_t m = length & (length - 1); m > 0; m &= m - 1) {
      folded = Recipe::combine(node(last, length - m), folded);
    }
    return folded;
  }
};

/// Adds the results that differ from the order's to `found`.
template <class Recipe>
void compare(const operands& with, void* nodes, mismatches* found, cudaStream_t stream) {
  const forest<Recipe> expected{with, static_cast<typename Recipe::value*>(nodes)};
  const box shape = with.shape;
  for_each_index(stream, shape.items(), [=] __device__(std::int64_t i) {
    expected.nodes[i] = Recipe::lift(with, i, expected.place(i));
  });
  for (std::int64_t half = 1; 2 * half <= shape.length; half *= 2) {
    for_each_index(stream, shape.items(), [=] __device__(std::int64_t i) {
      if ((expected.count(i) & (2 * half - 1)) != 0) return;
      expected.nodes[i] = Recipe::combine(expected.node(i, half), expected.nodes[i]);
    });
  }
  const std::int64_t outputs = Recipe::reduces ? shape.outer * shape.inner : shape.items();
  for_each_index(stream, outputs, [=] __device__(std::int64_t i) {
    const std::int64_t last =
        ((i / shape.inner + 1) * shape.length - 1) * shape.inner + i % shape.inner;
    const auto value = Recipe::reduces        ? expected.total(last)
                       : Recipe::is_float_sum ? expected.total(i)
                                              : expected.prefix(i);
    if (!Recipe::agrees(with, i, value)) found->record(i);
  });
}

}  // namespace bench::axes
