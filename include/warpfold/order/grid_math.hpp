// A Math as a few loops over grids of values. Nothing else along an axis is compiled for each Math.
#pragma once

#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/op/located.hpp>
#include <warpfold/order/cpu.hpp>
#include <warpfold/order/value_grid.hpp>
#include <warpfold/order/vector_trees.hpp>

namespace warpfold::detail::on_cpu {

/// Calls `visit(i)` for each column. The library's own arithmetic does nothing but give results.
template <class Math, class Visit>
void for_each_column(int columns, Visit visit) {
  if constexpr (Math::is_plain) {
    WF_INDEPENDENT
    for (int64_t i = 0; i < columns; ++i) visit(i);
  } else {
    for (int64_t i = 0; i < columns; ++i) visit(i);
  }
}

/// Whether vectors would only cost compile time.
template <class Math>
inline constexpr bool stays_scalar = !Math::is_plain || is_double_word<typename Math::accumulator>;

/// Whether a value is one number, and combines in an instruction or two.
template <class Math>
inline constexpr bool is_cheap =
    vector_math<Math>::exists || (order_is_hidden<Math> && !stays_scalar<Math>);

template <class Math>
inline constexpr bool is_located = false;
template <class Extreme, class Index>
inline constexpr bool is_located<located_math<Extreme, Index>> = true;

/// Calls `visit(row, that row of each grid)` for each row in turn. It does so on copies, which the
/// compiler knows that no store changes.
template <class Math, class Visit, class... Grids>
void for_each_row(int rows, const Visit& visit, const Grids&... grids) {
  const auto on_copies = [rows](const Visit own, const Grids... own_grids) {
    for (int row = 0; row < rows; ++row) own(row, typed_grid<Math>(own_grids, row)...);
  };
  const auto loops = [&] { on_copies(visit, grids...); };
  if constexpr (stays_scalar<Math>) {
    loops();
  } else {
    hw::with_vectors(loops);
  }
}

/// How a scan's results are made: by a plain loop, as order/monotone.hpp has it, or as prefixes.
enum class scan_order { any, monotone, prefixes };

struct row_part {
  static constexpr int most_short = 16;
  int first, size;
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

  /// The quick ways to fold many values, which only a cheap Math has.
  struct wide_folds {
    /// to[i] = the tree of that column of eight rows
    void (*join_eight_rows)(grid from, grid to, grid_shape shape) = nullptr;
    /// to[row] = the tree of that row. `spare` has room for as many values as the rows.
    void (*total_rows)(grid from, grid to, grid spare, grid_shape shape) = nullptr;
  };
  wide_folds of_values = {};
  wide_folds of_items = {};  ///< which lift accumulators on the way, for the extremes of reals
  /// to[part][row] = the tree of that part of the row, unless it is empty or long
  void (*total_short_parts)(grid from, grid to, int rows, const row_part* parts,
                            int count) = nullptr;

  // A scan has those that its order needs.
  /// Scans each row in place, as a sequence of its own.
  void (*scan_rows)(const void* math, grid values, grid_shape shape) = nullptr;
  /// values[i] = totals[0] + values[i]
  void (*add_to_each)(const void* math, grid totals, grid values, grid_shape shape) = nullptr;
  /// From the prefixes after each pair of values to those after each value but the first.
  void (*spread)(const void* math, grid of_pairs, grid values, grid_shape shape) = nullptr;
};

/// Each loop has its own copy of the operator, so no two threads share one.
template <class Math>
struct grid_loops {
  using grid = const value_grid&;
  using row_of = typed_grid<Math>;
  using value = typename Math::value;

  static void copy(grid from, grid to, grid_shape shape) {
    for (int row = 0; row < shape.rows; ++row) {
      const row_of source(from, row);
      const row_of target(to, row);
      for_each_column<Math>(shape.columns, [&](int64_t i) { target.set(i, source[i]); });
    }
  }

  static void fill(const void* given, grid to, int columns) {
    for (int i = 0; i < columns; ++i) row_of(to, 0).set(i, *static_cast<const value*>(given));
  }

  static void join(const void* math, grid left, grid right, grid to, grid_shape shape) {
    const auto each = [shape, own = copy_of(math)](int /*row*/, row_of a, row_of b, row_of joined) {
      for_each_column<Math>(shape.columns,
                            [&](int64_t i) { joined.set(i, combine(own, a[i], b[i])); });
    };
    for_each_row<Math>(shape.rows, each, left, right, to);
  }

  static void join_pairs(const void* math, grid from, grid to, grid_shape shape) {
    const auto each = [shape, own = copy_of(math)](int /*row*/, row_of values, row_of pairs) {
      for_each_column<Math>(shape.columns, [&](int64_t i) {
        pairs.set(i, combine(own, values[2 * i], values[2 * i + 1]));
      });
    };
    for_each_row<Math>(shape.rows, each, from, to);
  }

  template <bool Lifts>
  static void join_eight_rows(grid from, grid to, grid_shape shape) {
    const auto each = [shape, pitch = from.pitch](int /*row*/, row_of values, row_of joined) {
      for_each_column<Math>(shape.columns, [&](int64_t i) {
        auto item = [&](int row) { return read<Lifts>(values, row * pitch + i); };
        joined.set(i, tree_total<8>(unfused{}, all_valid{}, item));
      });
    };
    for_each_row<Math>(shape.rows, each, from.pitched(8 * from.pitch), to);
  }

  template <bool Lifts>
  static void total_in_turn(grid from, grid to, grid /*spare*/, grid_shape shape) {
    const auto each = [shape](int /*row*/, row_of values, row_of totals) {
      value total = Math::identity();
      int64_t done = 0;
      // A long row has many totals at first, so that no step waits for the one before.
      constexpr int ways = 256 / sizeof(value);
      if (shape.columns >= 4 * ways) {
        value several[ways];
        for (int i = 0; i < ways; ++i) several[i] = read<Lifts>(values, i);
        for (done = ways; done + ways <= shape.columns; done += ways) {
          for_each_column<Math>(ways, [&](int64_t i) {
            several[i] = Math::combine(several[i], read<Lifts>(values, done + i));
          });
        }
        for (const value& one : several) total = Math::combine(total, one);
      }
      for (; done < shape.columns; ++done) total = Math::combine(total, read<Lifts>(values, done));
      totals.set(0, total);
    };
    for_each_row<Math>(shape.rows, each, from, to);
  }

  [[gnu::flatten]] static void total_short_parts(grid from, grid to, int rows,
                                                 const row_part* parts, int count) {
    value* totals = start_of(to);
    for (const row_part* part = parts; part != parts + count; ++part, totals += rows) {
      if (part->size == 0 || part->size > row_part::most_short) continue;
      for (int row = 0; row < rows; ++row) {
        auto item = [values = start_of(from.from_row(row)) + part->first](int i) {
          return values[i];
        };
        totals[row] = tree_total<row_part::most_short>(unfused{}, part->size, item);
      }
    }
  }

  /// Never inlined, since a caller's multiplies must not meet its additions.
  [[gnu::noinline]] static void total_in_vectors(grid from, grid to, grid spare, grid_shape shape) {
    hw::with_vector_size([&](auto bytes) {
      using trees = vector_trees<Math, decltype(bytes)::value>;
      const value* values = start_of(from);
      int64_t pitch = from.pitch;
      value* here = start_of(spare);
      value* there = here + shape.rows * covering(shape.columns, trees::width);
      for (int count = shape.columns; count > 1; std::swap(here, there)) {
        const int runs = covering(count, trees::width);
        value* const totals = runs == 1 ? start_of(to) : here;
        const int rows = count % trees::width == 0 && pitch == count ? 1 : shape.rows;
        const int columns = rows == 1 ? count * shape.rows : count;
        for (int row = 0; row < rows; ++row) {
          total_runs<trees>(values + row * pitch, columns, totals + row * runs);
        }
        values = totals;
        pitch = count = runs;
      }
    });
  }

  static void add_to_each(const void* math, grid totals, grid to, grid_shape shape) {
    const auto each = [shape, own = copy_of(math)](int /*row*/, row_of of_row, row_of values) {
      const value total = of_row[0];
      for_each_column<Math>(shape.columns,
                            [&](int64_t i) { values.set(i, combine(own, total, values[i])); });
    };
    for_each_row<Math>(shape.rows, each, totals, to);
  }

  static void spread(const void* math, grid of_pairs, grid to, grid_shape shape) {
    const auto each = [shape, own = copy_of(math)](int /*row*/, row_of before, row_of values) {
      for_each_column<Math>((shape.columns - 1) / 2, [&](int64_t i) {
        const value after = combine(own, before[i], values[2 * i + 1]);
        values.set(2 * i, before[i]);
        values.set(2 * i + 1, after);
      });
      if (shape.columns % 2 == 0) values.set(shape.columns - 2, before[shape.columns / 2 - 1]);
    };
    for_each_row<Math>(shape.rows, each, of_pairs, to + 1);
  }

  static void scan_in_turn(const void* math, grid to, grid_shape shape) {
    const Math own = copy_of(math);
    for (int row = 0; row < shape.rows; ++row) {
      const row_of values(to, row);
      value reached = values[0];
      int i = 1;
      // Only one step in four waits for the one before.
      for (; is_cheap<Math> && i + 4 <= shape.columns; i += 4) {
        value so_far = values[i];
        unrolled<4>([&](int j) {
          if (j != 0) so_far = own.combine(so_far, values[i + j]);
          values.set(i + j, own.combine(reached, so_far));
        });
        reached = own.combine(reached, so_far);
      }
      for (; i < shape.columns; ++i) values.set(i, reached = own.combine(reached, values[i]));
    }
  }

  /// Along a row the indices only rise or only fall, so it need not compare them.
  static void scan_located(const void* /*math*/, grid to, grid_shape shape) {
    const auto scan_row = [count = shape.columns](auto indices_fall, row_of values) {
      value best = values[0];
      for (int i = 1; i < count; ++i) {
        const value next = values[i];
        if (Math::op::template replaces<decltype(indices_fall)::value>(next.value, best.value))
          best = next;
        values.set(i, best);
      }
    };
    for (int row = 0; row < shape.rows && shape.columns > 1; ++row) {
      const row_of values(to, row);
      values[1].index < values[0].index ? scan_row(stl::true_type{}, values)
                                        : scan_row(stl::false_type{}, values);
    }
  }

  /// Whole runs are much quicker than single items, so the last reads on past the row's end.
  static void scan_sums(const void* math, grid to, grid_shape shape) {
    if (shape.columns <= 16) {
      (shape.columns <= 4 ? scan_short_sums<4> : scan_short_sums<16>)(to, shape);
      return;
    }
    constexpr int run = scan_state<Math>::step_items;
    static_assert(run <= value_grid::slack);
    const int whole = shape.columns / run * run;
    for (int row = 0; row < shape.rows; ++row) {
      value* const values = start_of(to.from_row(row));
      scan_state<Math> state({neutral<Math>(), true});
      scan_runs(copy_of(math), state, values, values, 0, whole);
      if (whole == shape.columns) continue;
      array<uninitialized<value>, run> last;
      scan_runs(copy_of(math), state, values + whole, &last[0].object, whole, whole + run);
      hw::copy_bytes(values + whole, last.at, size_t(shape.columns - whole) * sizeof(value));
    }
  }

 private:
  static Math copy_of(const void* math) { return *static_cast<const Math*>(math); }

  static value* start_of(grid values) {
    return reinterpret_cast<value*>(values.base) + values.first;
  }

  static value combine(const Math& math, value left, const value& right) {
    if constexpr (vector_math<Math>::exists) {
      vector_math<Math>::extend(left, right);
      return left;
    } else {
      return math.combine(left, right);
    }
  }
  struct unfused {
    using value = typename Math::value;
    static value combine(value left, value right) { return grid_loops::combine({}, left, right); }
  };

  /// The last run may be short.
  template <class Trees>
  static void total_runs(const value* values, int count, value* totals) {
    constexpr int width = Trees::width;
    for (; count >= width * width;
         count -= width * width, values += width * width, totals += width) {
      Trees::of_runs(values, totals);
    }
    auto item = [&](int i) { return values[i]; };
    for (; count > 0; count -= width, values += width) {
      *totals++ = tree_total<width>(unfused{}, count, item);
    }
  }

  template <bool Lifts>
  static value read(const row_of& row, int64_t index) {
    if constexpr (Lifts) {
      return Math::lift(row.template as<typename Math::accumulator>(index));
    } else {
      return row[index];
    }
  }

  template <int Most>
  [[gnu::flatten]] static void scan_short_sums(grid to, grid_shape shape) {
    for (int row = 0; row < shape.rows; ++row) {
      value* const values = start_of(to.from_row(row));
      auto blocks = blank<array<value, log2_of(Most)>>();  // the latest of each level
      unrolled<Most>([&](int i) {
        if (i >= shape.columns) return;
        value tree = values[i];
        unrolled<log2_of(Most)>([&](int level) {
          if (level == lowest_bit_of(i + 1)) blocks[level] = tree;
          if ((i >> level & 1) != 0) tree = combine({}, blocks[level], tree);
        });
        values[i] = tree;
      });
    }
  }

  [[gnu::flatten, gnu::noinline]] static void scan_runs(const Math& math, scan_state<Math>& state,
                                                        const value* from, value* to, int64_t first,
                                                        int64_t last) {
    const auto item = [&](int64_t position) { return from[position - first]; };
    const auto write = [&](int64_t position, const value& sum) { to[position - first] = sum; };
    scan_items<true>(math, state, item, write, first, last);
  }
};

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
      grid_loops<Math>::template total_in_turn<true>(row, total, total, shape);
    } else if (shape.columns > 1) {
      grid_loops<Math>::total_in_vectors(row, total, total + 1, shape);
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
  if constexpr (vector_math<Math>::exists) {
    made.of_values = {loops::template join_eight_rows<false>, loops::total_in_vectors};
  } else if constexpr (is_cheap<Math>) {
    made.of_values = {loops::template join_eight_rows<false>, loops::template total_in_turn<false>};
  }
  if constexpr (is_cheap<Math>) made.total_short_parts = loops::total_short_parts;
  if constexpr (order_is_hidden<Math> && is_one_of<typename Math::accumulator, float, double>) {
    made.of_items = {loops::template join_eight_rows<true>, loops::template total_in_turn<true>};
  }
  if constexpr (Scans && is_located<Math>) {
    made.scan_rows = loops::scan_located;
  } else if constexpr (Scans && grouping_is_hidden<Math>) {
    made.scan_rows = loops::scan_in_turn;
  } else if constexpr (Scans && is_monotone<Math>) {
    made.scan_rows = loops::scan_sums;
    made.add_to_each = loops::add_to_each;
  } else if constexpr (Scans) {
    made.spread = loops::spread;
  }
  return made;
}

}  // namespace warpfold::detail::on_cpu
