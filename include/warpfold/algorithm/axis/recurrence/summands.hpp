// Finishes the gradient of an array that was broadcast, from the summands that the backward pass
// has left.
#pragma once

#include <warpfold/algorithm/axis/recurrence/run.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail {

/// One level of the sums' trees. The summands lie in rows, which have one for each sum in C order.
struct summand_level {
  static constexpr int fan_in = 16, block_threads = 256;

  uintptr_t summands;
  int64_t rows, sums;
  uintptr_t out;  ///< the next level's rows, or at the last level the gradient
  /// Of the gradient, the innermost first. The outermost extent is not needed.
  int dimensions;
  int64_t extents[max_line_dimensions + 1], strides[max_line_dimensions + 1];

  WF_INLINE bool is_last() const { return rows <= fan_in; }
  WF_INLINE int64_t next_rows() const { return is_last() ? 1 : (rows + fan_in - 1) / fan_in; }
};

template <class State, class Out>
struct summands_kernel {
  using math = gradient_sum<State>;
  static constexpr int max_threads = summand_level::block_threads;
  static constexpr int resident_blocks = 2;

  summand_level level;

  WF_INLINE void operator()() const {
    const int64_t index = int64_t{hw::block_index().x} * max_threads + hw::thread_index().x;
    if (index < level.next_rows() * level.sums) add_up(index);
  }

  WF_INLINE void add_up(int64_t index) const {
    const int64_t first_row = level.is_last() ? 0 : index / level.sums * summand_level::fan_in;
    int64_t which = index - first_row / summand_level::fan_in * level.sums;
    auto summands = blank<array<State, summand_level::fan_in>>();
    WF_UNROLL
    for (int i = 0; i < summand_level::fan_in; ++i) {
      summands[i] = level.rows == 0 ? blank<State>() : math::zero();
      if (first_row + i >= level.rows) continue;
      summands[i] = load_item<State>(
          level.summands + uintptr_t((first_row + i) * level.sums + which) * sizeof(State));
    }
    const State sum = tree_of_array(math{}, summands, all_valid{});
    if (!level.is_last()) {
      return detail::store_item<State>(level.out + uintptr_t(index) * sizeof(State), sum);
    }
    int64_t bytes = 0;
    int dimension = 0;
    for (; dimension + 1 < level.dimensions; which /= level.extents[dimension++]) {
      bytes += which % level.extents[dimension] * level.strides[dimension];
    }
    detail::store_item<Out>(level.out + uintptr_t(bytes + which * level.strides[dimension]),
                            detail::convert<Out>(sum));
  }
};

}  // namespace warpfold::detail
