// The order over values that a thread already holds, in any number.
//
// Only the first values may be valid. If the Math has a neutral value, the others are "padded":
// replaced by that, after which no step needs the count. Any other Math tests it at every step.
#pragma once

#include <warpfold/op/math_traits.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

template <class Math, class Value>
WF_INLINE Value padded(const Value& x, [[maybe_unused]] bool is_valid) {
  if constexpr (has_neutral<Math>) {
    return detail::choose(is_valid, x, neutral<Math>());
  } else {
    return x;
  }
}

/// The count that steps must still test once the values are padded.
template <class Math, class Valid>
WF_INLINE auto guard_for([[maybe_unused]] Valid valid) {
  if constexpr (has_neutral<Math>) {
    return all_valid{};
  } else {
    return valid;
  }
}

/// tree_total, for items that come straight from `lift` or are padded.
template <int Count, class Math, class Valid, class Item>
WF_INLINE typename Math::value total_of_lifted(const Math& math, Valid valid, Item& item,
                                               int first = 0) {
  constexpr int most_in_registers = 32;
  if constexpr (!has_tree_of_items<Math> || !stl::is_same_v<Valid, all_valid>) {
    return tree_total<Count>(math, valid, item, first);
  } else if constexpr (Count <= most_in_registers) {
    return Math::template tree_of_items<Count>(item, first);
  } else {
    const auto left = total_of_lifted<Count / 2>(math, valid, item, first);
    return math.combine(left, total_of_lifted<Count / 2>(math, valid, item, first + Count / 2));
  }
}

/// The valid ones among `size` items that start at `first`.
WF_INLINE all_valid valid_within(all_valid valid, int /*first*/, int /*size*/) { return valid; }
WF_INLINE int valid_within(int valid, int first, int size) {
  return clamped(valid - first, 0, size);
}

/// How many runs of `size` items have a valid one.
WF_INLINE all_valid valid_runs(all_valid valid, int /*size*/) { return valid; }
WF_INLINE int valid_runs(int valid, int size) { return covering(valid, size); }

WF_INLINE int valid_or(all_valid /*valid*/, int all) { return all; }
WF_INLINE int valid_or(int valid, int /*all*/) { return valid; }

/// tree(the valid values), with no branch for a plain Math.
template <int First = 0, int Count = 0, class Math, class Value, int N, class Valid>
WF_INLINE Value tree_of_array(const Math& math, const array<Value, N>& values, Valid valid) {
  constexpr int count = Count == 0 ? N : Count;
  if constexpr (count == 1) {
    return values[First];
  } else {
    constexpr int half = power_of_two_from(count) / 2;
    const Value left = tree_of_array<First, half>(math, values, valid);
    const Value right = tree_of_array<First + half, count - half>(math, values, valid);
    return combine_if(has_item(valid, First + half), math, left, right, left);
  }
}

/// The prefixes at the N + 1 edges of the values, given the first and the last.
template <class Math, class Value, int N, class Valid>
WF_INLINE array<Value, N + 1> edges_of_array(const Math& math, const array<Value, N>& values,
                                             Valid valid, const prefix<Value>& before,
                                             const Value& after) {
  auto edges = blank<array<Value, N + 1>>();
  auto item = [&](int index) { return values[index]; };
  auto reached = [&](int position, const Value& folded) { edges[position] = folded; };
  const int count = Math::is_plain ? N : lesser(valid_or(valid, N), N);
  if (count > 0) tree_scan<power_of_two_from(N)>(math, count, before, item, reached);
  edges[0] = before.folded;
  edges[N] = after;
  return edges;
}

/// values[index], for an index known only at run time, without leaving the registers.
template <class T, int N>
WF_INLINE T element_at(const array<T, N>& values, int index) {
  T found = values[0];
  WF_UNROLL
  for (int i = 1; i < N; ++i) found = detail::choose(i == index, values[i], found);
  return found;
}

}  // namespace warpfold::detail
