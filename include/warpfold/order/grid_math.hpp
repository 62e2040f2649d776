// A Math as a few loops over grids of values. Nothing else along an axis is compiled for each Math.
#pragma once

#include <warpfold/order/grid_loops.hpp>

namespace warpfold::detail::on_cpu {

/// How a scan's results are made: by a plain loop, as order/monotone.hpp has it, or as prefixes.
enum class scan_order { any, monotone, prefixes };

/// The quick ways to fold many values or items, which only a cheap Math has.
struct wide_folds {
  using grid = const value_grid&;

  /// to[row][i] = the tree of column i in the next eight rows of `from`, or in the rest of them
  void (*join_eight_rows)(grid from, grid to, grid_shape of_from) = nullptr;
  /// to[row] = the tree of that row. `spare` has room for as many values as the rows.
  void (*total_rows)(grid from, grid to, grid spare, grid_shape shape) = nullptr;
};

/// In the comments, + is the Math's operator and i is a column.
struct grid_math {
  using grid = const value_grid&;

  const void* math;
  int value_bytes;
  scan_order order;

  void (*copy)(grid from, grid to, grid_shape shape);
  void (*fill)(const void* value, grid to, int columns);
  /// to[i] = left[i] + right[i]. A row may read the results of the rows before it.
  void (*join)(const void* math, grid left, grid right, grid to, grid_shape shape);
  /// to[i] = from[2i] + from[2i + 1]
  void (*join_pairs)(const void* math, grid from, grid to, grid_shape shape);

  wide_folds of_values = {};
  /// to[part][row] = the tree of that part of the row, unless it is empty or long
  void (*total_short_parts)(grid from, grid to, int rows, const row_part* parts,
                            int count) = nullptr;

  // A scan has those that its order needs.
  /// Scans each row as a sequence of its own. `to` may be `from`.
  void (*scan_rows)(const void* math, grid from, grid to, grid_shape shape) = nullptr;
  /// values[i] = totals[0] + values[i]
  void (*add_to_each)(const void* math, grid totals, grid values, grid_shape shape) = nullptr;
  /// From the prefixes after each pair of values to those after each value but the first.
  void (*spread)(const void* math, grid of_pairs, grid values, grid_shape shape) = nullptr;
};

/// For grids of these items, or with void of values. The Math is cheap.
template <class Math, class Item>
wide_folds wide_folds_of() {
  using loops = grid_loops<Math>;
  wide_folds made;
  made.join_eight_rows = loops::template join_eight_rows<Item>;
  if constexpr (vector_math<Math>::exists) {
    made.total_rows = loops::template total_in_vectors<Item>;
  } else {
    made.total_rows = loops::template total_in_turn<Item>;
  }
  return made;
}

/// Whether wide_folds_of takes such items, which are not yet values.
template <class Math, class Item>
inline constexpr bool has_wide_folds =
    is_cheap<Math> && !stl::is_same_v<Item, typename Math::value> &&
    (is_short_float<Item> ? stl::is_same_v<typename Math::accumulator, float> &&
                                (vector_math<Math>::exists || stl::is_same_v<Item, __nv_bfloat16>)
                          : order_is_hidden<Math> && (is_real<Item> || is_integer<Item>));

/// Whether total_of_array takes such items.
template <class Math, class Item>
inline constexpr bool totals_in_vectors =
    is_cheap<Math> && stl::is_same_v<Item, typename Math::accumulator> &&
    sizeof(Item) == sizeof(typename Math::value);

/// total_of_span, in vectors.
template <class Math>
typename Math::value total_of_array(const typename Math::accumulator* items, int64_t count) {
  using value = typename Math::value;
  constexpr int block = 8192 / sizeof(value);
  array<uninitialized<value>, block + 1> memory;
  const value_grid total{reinterpret_cast<char*>(memory.at), 0, 0, 1};
  block_totals<Math> totals;
  for (int64_t first = 0; first < count; first += block) {
    const value_grid row{hw::global_pointer<char>(reinterpret_cast<uintptr_t>(items)), 0, first, 0};
    const grid_shape shape{1, int(lesser<int64_t>(block, count - first))};
    if constexpr (order_is_hidden<Math>) {
      grid_loops<Math>::template total_in_turn<typename Math::accumulator>(row, total, total,
                                                                           shape);
    } else if (shape.columns > 1) {
      grid_loops<Math>::template total_in_vectors<void>(row, total, total + 1, shape);
    } else {
      memory[0].object = items[first];
    }
    totals.append({}, memory[0].object, first / block);
  }
  return totals.take_tree({});
}

/// `math` must outlive the result.
template <bool Scans, class Math>
grid_math grid_math_of(const Math& math) {
  using loops = grid_loops<Math>;
  grid_math made{&math,
                 sizeof(typename Math::value),

                 grouping_is_hidden<Math> ? scan_order::any
                 : is_monotone<Math>      ? scan_order::monotone
                                          : scan_order::prefixes,
                 loops::copy,
                 loops::fill,
                 loops::join,
                 loops::join_pairs};
  if constexpr (is_cheap<Math>) {
    made.of_values = wide_folds_of<Math, void>();
    made.total_short_parts = loops::total_short_parts;
  }
  if constexpr (Scans && is_located<Math>) {
    made.scan_rows = loops::scan_located;
  } else if constexpr (Scans && grouping_is_hidden<Math>) {
    made.scan_rows = loops::scan_in_turn;
    if constexpr (is_cheap<Math>) made.add_to_each = loops::add_to_each;
  } else if constexpr (Scans && is_monotone<Math>) {
    made.scan_rows = loops::scan_sums;
    made.add_to_each = loops::add_to_each;
  } else if constexpr (Scans) {
    made.spread = loops::spread;
  }
  return made;
}

}  // namespace warpfold::detail::on_cpu
