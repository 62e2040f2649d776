// The loops behind a grid_math, which are compiled for each Math.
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

/// An extreme of short integers in their own type, of which a vector holds more.
template <operation Which, class Item>
struct short_extreme {
  using accumulator = Item;
  using value = Item;

  static Item lift(Item item) { return item; }
  static Item identity() { return identity_of<Which, Item>(); }
  static Item combine(Item left, Item right) {
    return Which == operation::maximum ? greater(left, right) : lesser(left, right);
  }
};

/// The Math that totals a row of such items soonest.
template <class Math, class Item, class = void>
struct narrowest {
  using type = Math;
};
template <operation Which, class Acc, class Item>
struct narrowest<
    plain_math<Which, Acc>, Item,
    stl::enable_if_t<(Which == operation::minimum || Which == operation::maximum) &&
                     is_one_of<Item, int8_t, uint8_t, int16_t> && is_one_of<Acc, Item, int32_t>>> {
  using type = short_extreme<Which, Item>;
};

struct row_part {
  static constexpr int most_short = 16;
  int first, size;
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

  /// An Item is what the grid has in place of values, or void.
  template <class Item>
  static void join_eight_rows(grid from, grid to, grid_shape shape) {
    if constexpr (is_complex<value>) {  // a sum, of each part by itself
      const auto of_parts = [](grid of) {
        return value_grid{of.base, 0, 2 * of.first, 2 * of.pitch};
      };
      grid_loops<plain_math<operation::sum, part_of<value>>>::template join_eight_rows<void>(
          of_parts(from), of_parts(to), {shape.rows, 2 * shape.columns});
    } else if constexpr (stl::is_same_v<Item, __half>) {
      join_rows_of_halves(from, to, shape);
    } else {
      const auto each = [shape, pitch = from.pitch](int group, row_of values, row_of joined) {
        const int rows = shape.rows - 8 * group;
        if (rows < 8) return join_fewer_rows<Item>(values, pitch, {rows, shape.columns}, joined);
        for_each_column<Math>(shape.columns, [&](int64_t i) {
          auto item = [&](int row) { return read<Item>(values, row * pitch + i); };
          joined.set(i, tree_total<8>(unfused{}, all_valid{}, item));
        });
      };
      for_each_row<Math>(covering(shape.rows, 8), each, from.pitched(8 * from.pitch), to);
    }
  }

  template <class Item>
  static void total_in_turn(grid from, grid to, grid /*spare*/, grid_shape shape) {
    using math = typename narrowest<Math, Item>::type;
    hw::with_widest_vectors([from, to, shape] {
      for (int row = 0; row < shape.rows; ++row) {
        const row_of values(from, row);
        auto total = math::identity();
        // Four quarters at once, so that few steps wait for the one before.
        const int64_t quarter = shape.columns / 4 & -int64_t{64 / sizeof total};
        for (int64_t i = 0; i < quarter; ++i) {
          auto item = [&](int part) { return read<Item, math>(values, part * quarter + i); };
          total = math::combine(total, tree_total<4>(math{}, all_valid{}, item));
        }
        for (int64_t i = 4 * quarter; i < shape.columns; ++i) {
          total = math::combine(total, read<Item, math>(values, i));
        }
        row_of(to, row).set(0, total);
      }
    });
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
  template <class Item>
  [[gnu::noinline]] static void total_in_vectors(grid from, grid to, grid spare, grid_shape shape) {
    // Each row's runs are padded to a power of two, so that the later levels need not know rows.
    int count = 0;
    value* const totals = start_of(spare);
    // A short last run goes item by item, which costs more the wider the vectors are.
    const bool is_long = shape.columns >= 2048 || (shape.columns >= 512 && shape.columns % 32 == 0);
    hw::with_widest_vector_size(is_long, [&](auto bytes) {
      using trees = vector_trees<Math, decltype(bytes)::value, stored<Item>>;
      const int runs = covering(shape.columns, trees::run);
      count = power_of_two_from(runs);
      const bool is_one_row = from.pitch == shape.columns && count * trees::run == shape.columns;
      for (int row = 0; row < (is_one_row ? 1 : shape.rows); ++row) {
        total_runs<trees, Item>(row_of(from, row), shape.columns * (is_one_row ? shape.rows : 1),
                                totals + row * count);
        for (int i = runs; i < count; ++i) totals[row * count + i] = neutral<Math>();
      }
    });
    total_packed_rows(spare, to, {shape.rows, count});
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

  static void scan_in_turn(const void* math, grid from, grid to, grid_shape shape) {
    const Math own = copy_of(math);
    for (int row = 0; row < shape.rows; ++row) {
      const row_of values(from, row);
      const row_of results(to, row);
      value reached = values[0];
      results.set(0, reached);
      int i = 1;
      // Where a step takes several cycles, only one in four waits for the one before.
      constexpr bool is_instant = is_operation<Math, operation::sum> && is_integer<value>;
      for (; is_cheap<Math> && i + 4 <= shape.columns; i += 4) {
        value so_far = values[i];
        unrolled<4>([&](int j) {
          if (is_instant) return results.set(i + j, reached = own.combine(reached, values[i + j]));
          if (j != 0) so_far = own.combine(so_far, values[i + j]);
          results.set(i + j, own.combine(reached, so_far));
        });
        if (!is_instant) reached = own.combine(reached, so_far);
      }
      for (; i < shape.columns; ++i) results.set(i, reached = own.combine(reached, values[i]));
    }
  }

  /// Along a row the indices only rise or only fall, so it need not compare them. Its values are
  /// never items, so it scans in place.
  static void scan_located(const void* /*math*/, grid /*from*/, grid to, grid_shape shape) {
    const auto each = [count = shape.columns](int /*row*/, row_of values) {
      values[1].index < values[0].index ? scan_located_row<true>(values, count)
                                        : scan_located_row<false>(values, count);
    };
    if (shape.columns > 1) for_each_row<Math>(shape.rows, each, to);
  }

  /// Whole runs are much quicker than single items, so the last is filled up.
  static void scan_sums(const void* math, grid from, grid to, grid_shape shape) {
    if (shape.columns < 32) {
      (shape.columns <= 4 ? scan_short_sums<4> : scan_short_sums<32>)(from, to, shape);
      return;
    }
    constexpr int run = scan_state<Math>::step_items;
    const int whole = shape.columns / run * run;
    const size_t rest_bytes = size_t(shape.columns - whole) * sizeof(value);
    auto last = blank<array<value, run>>();
    for (int row = 0; row < shape.rows; ++row) {
      const value* const values = start_of(from.from_row(row));
      value* const results = start_of(to.from_row(row));
      // From a row that has no gap after it, the last run may read on into the next.
      const bool reads_on =
          from.pitch == shape.columns && (shape.rows - row - 1) * from.pitch >= run;
      scan_state<Math> state({neutral<Math>(), true});
      scan_runs(copy_of(math), state, values, results, 0, whole);
      if (rest_bytes == 0) continue;
      if (!reads_on) hw::copy_bytes(last.at, values + whole, rest_bytes);
      scan_runs(copy_of(math), state, reads_on ? values + whole : last.at, last.at, whole,
                whole + run);
      hw::copy_bytes(results + whole, last.at, rest_bytes);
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

  template <class Item>
  using stored = stl::conditional_t<stl::is_void_v<Item>, value, Item>;

  /// The last run may be short. The totals may take the place of the first values.
  template <class Trees, class Item>
  static void total_runs(row_of values, int count, value* totals) {
    const int whole = count / Trees::run;
    int done = 0;
    for (; done < whole && whole >= Trees::width; done += Trees::width) {
      done = lesser(done, whole - Trees::width);  // the last ones may be done twice
      Trees::of_runs(values.template address_of<stored<Item>>(done * Trees::run), totals + done);
    }
    for (int first = done * Trees::run; first < count; first += Trees::run) {
      totals[done++] = total_of_run<Item>(values, first, lesser(count - first, +Trees::run));
    }
  }

  /// Up to 32 values, for every size of vector.
  template <class Item>
  [[gnu::noinline, gnu::flatten]] static value total_of_run(row_of values, int first, int count) {
    auto total_of_eight = [&](int which) {
      auto item = [&](int i) { return read<Item>(values, first + 8 * which + i); };
      return tree_total<8>(unfused{}, count - 8 * which, item);
    };
    if (count <= 8) return total_of_eight(0);
    value totals[4];
    for (int which = 0; 8 * which < count; ++which) totals[which] = total_of_eight(which);
    return tree_in_place(unfused{}, totals, covering(count, 8));
  }

  /// Of rows with no gaps, whose length is a power of two. It overwrites them.
  [[gnu::noinline]] static void total_packed_rows(grid values, grid to, grid_shape shape) {
    value* const totals = start_of(values);
    hw::with_vector_size([&](auto bytes) {
      using trees = vector_trees<Math, decltype(bytes)::value>;
      int columns = shape.columns;
      for (; columns >= trees::run && shape.rows * columns >= trees::run * trees::width;
           columns /= trees::run) {
        total_runs<trees, void>(row_of(values, 0), shape.rows * columns, totals);
      }
      for (; columns > 1; columns /= 2) {
        for_each_column<Math>(shape.rows * columns / 2, [&](int64_t i) {
          totals[i] = unfused::combine(totals[2 * i], totals[2 * i + 1]);
        });
      }
    });
    hw::copy_bytes(start_of(to), totals, size_t(shape.rows) * sizeof(value));
  }

  template <class Item, class Lifter = Math>
  static typename Lifter::value read(const row_of& row, int64_t index) {
    if constexpr (stl::is_void_v<Item>) {
      return row[index];
    } else {
      unsigned_like<Item> bits;
      hw::copy_bytes(&bits, row.template address_of<Item>(index), sizeof bits);
      return Lifter::lift(
          detail::convert<typename Lifter::accumulator>(detail::bit_cast<Item>(bits)));
    }
  }

  /// Up to four rows at a time. A missing row is read as the first and then masked, since a branch
  /// would keep the loop from vectors.
  template <class Item>
  static void join_fewer_rows(row_of values, int64_t pitch, grid_shape shape, row_of joined) {
    using bits = unsigned_like<value>;
    const auto of_neutral = detail::bit_cast<bits>(neutral<Math>());
    for (int first = 0; first < shape.rows; first += 4) {
      int64_t starts[4];
      bits masks[4];
      unrolled<4>([&](int row) {
        masks[row] = -bits{first + row < shape.rows};
        starts[row] = first + row < shape.rows ? (first + row) * pitch : 0;
      });
      const auto total_of = [&](int64_t i) {
        auto item = [&](int row) {
          const auto own = detail::bit_cast<bits>(read<Item>(values, starts[row] + i));
          return detail::bit_cast<value>(row == 0 ? own
                                                  : ((own ^ of_neutral) & masks[row]) ^ of_neutral);
        };
        return tree_total<4>(unfused{}, all_valid{}, item);
      };
      if (first == 0) {
        for_each_column<Math>(shape.columns, [&](int64_t i) { joined.set(i, total_of(i)); });
      } else {
        for_each_column<Math>(shape.columns, [&](int64_t i) {
          joined.set(i, unfused::combine(joined[i], total_of(i)));
        });
      }
    }
  }

  /// No compiler converts halves by the processor's instruction, so this names its vectors.
  static void join_rows_of_halves(grid from, grid to, grid_shape shape) {
    hw::with_vector_size([from, to, shape](auto bytes) {
      using trees = vector_trees<Math, decltype(bytes)::value, __half>;
      for (int first = 0; first < shape.rows; first += 8) {
        const row_of items(from, first);
        value* const totals = start_of(to.from_row(first / 8));
        const int rows = lesser(shape.rows - first, 8);
        for (int next = 0; next < shape.columns; next += trees::width) {
          const int i = lesser(next, shape.columns - trees::width);  // some may be done twice
          if (i < 0) break;
          trees::of_columns(items.template address_of<__half>(i), 2 * from.pitch, rows, totals + i);
        }
        for (int i = 0; i < shape.columns && shape.columns < trees::width; ++i) {
          auto item = [&](int row) { return read<__half>(items, row * from.pitch + i); };
          totals[i] = tree_total<8>(unfused{}, rows, item);
        }
      }
    });
  }

  template <bool IndicesFall>
  static void scan_located_row(row_of values, int64_t count) {
    value best = values[0];
    const auto replaces = [&](int64_t i) {
      return Math::op::template replaces<IndicesFall>(values[i].value, best.value);
    };
    // Most blocks have no new extreme, which vectors can tell.
    constexpr int block = 32;
    const auto has_new_extreme = [&](int64_t first) {
      int found = 0;
      for (int i = 0; i < block; ++i) found |= replaces(first + i) ? 1 : 0;
      return found != 0;
    };
    for (int64_t first = 1; first < count; first += block) {
      if (first + block <= count && !has_new_extreme(first)) {
        for_each_column<Math>(block, [&](int64_t i) { values.set(first + i, best); });
        continue;
      }
      for (int64_t i = first; i < lesser(first + block, count); ++i) {
        if (replaces(i)) best = values[i];
        values.set(i, best);
      }
    }
  }

  template <int Most>
  [[gnu::flatten]] static void scan_short_sums(grid from, grid to, grid_shape shape) {
    for (int row = 0; row < shape.rows; ++row) {
      const value* const values = start_of(from.from_row(row));
      value* const results = start_of(to.from_row(row));
      auto blocks = blank<array<value, log2_of(Most)>>();  // the latest of each level
      unrolled<Most>([&](int i) {
        if (i >= shape.columns) return;
        value tree = values[i];
        unrolled<log2_of(Most)>([&](int level) {
          if (level == lowest_bit_of(i + 1)) blocks[level] = tree;
          if ((i >> level & 1) != 0) tree = combine({}, blocks[level], tree);
        });
        results[i] = tree;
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

}  // namespace warpfold::detail::on_cpu
