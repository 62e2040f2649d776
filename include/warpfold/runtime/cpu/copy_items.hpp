// Copies a block of items between any strides, in vectors where it transposes, reverses, repeats or
// takes every second item. It knows only the items' size.
#pragma once

#include <cstring>
#include <utility>
#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/order/cpu_sums.hpp>
#include <warpfold/runtime/arrays/strided.hpp>

namespace warpfold::detail::on_cpu {

/// One side of a block of items that is copied. Strides are in bytes.
struct copied_side {
  int64_t count, from, to;
};

using side_copier = void (*)(const char* from, char* to, copied_side inner, copied_side outer,
                             size_t bytes);

/// With `IsLonger`, an item has less than twice so many bytes, and goes in two parts that may
/// overlap.
template <size_t Bytes, bool IsLonger = false>
[[gnu::noinline]] void copy_singly(const char* from, char* to, copied_side inner, copied_side outer,
                                   size_t bytes) {
  const size_t size = Bytes != 0 ? Bytes : bytes;
  for (; outer.count != 0; --outer.count, from += outer.from, to += outer.to) {
    int64_t i = 0;
    const auto move = [&](int64_t j) {
      const char* const source = from + (i + j) * inner.from;
      char* const target = to + (i + j) * inner.to;
      std::memcpy(target, source, size);
      if (IsLonger) std::memcpy(target + bytes - size, source + bytes - size, size);
    };
    for (; i + 4 <= inner.count; i += 4) move(0), move(1), move(2), move(3);
    for (; i < inner.count; ++i) move(0);
  }
}

template <size_t Least = 1>
side_copier single_copier(int64_t bytes) {
  if constexpr (Least > 32) {
    return copy_singly<0>;
  } else {
    if (bytes >= int64_t{2 * Least}) return single_copier<2 * Least>(bytes);
    return bytes == Least ? copy_singly<Least> : copy_singly<Least, (Least > 1)>;
  }
}

template <class Word>
class vector_copier {
 public:
  static constexpr int size = sizeof(Word);
  static constexpr int lanes = 16 / size;

  /// The inner side is dense where it is written. Where it is read, its step is -1, 0 or 2 items.
  /// It has more items than a vector.
  static void pack(const char* from, char* to, copied_side inner, copied_side outer,
                   size_t /*bytes*/) {
    hw::with_vectors([=] {  // for the instruction that picks bytes
      for (int64_t line = 0; line < outer.count; ++line) {
        const char* const source = from + line * outer.from;
        char* const target = to + line * outer.to;
        if (inner.from < 0) {
          pack_line<-1>(source, target, inner.count, each_lane{});
        } else if (inner.from == 0) {
          pack_line<0>(source, target, inner.count, each_lane{});
        } else {
          pack_line<2>(source, target, inner.count, each_lane{});
        }
      }
    });
  }

  /// Whether `transpose` takes these. A side that is shorter than a vector must have no gaps: the
  /// rest of each vector then falls on items that are copied too.
  static bool can_transpose(const copied_side& read, const copied_side& written) {
    if (read.count < lanes) return written.count > 2 * lanes && written.from == read.count * size;
    return written.count >= lanes || (read.count > 2 * lanes && read.to == written.count * size);
  }

  /// `read` is the side that is dense where it is read, and `written` the other way round.
  static void transpose(const char* from, char* to, copied_side read, copied_side written,
                        size_t /*bytes*/) {
    if (read.count < lanes || written.count < lanes) {
      transpose_narrow(from, to, read, written);
      return;
    }
    // It writes a whole cache line before the next, since rows far apart may evict each other.
    // The last band and the last square may overlap the one before.
    const auto band = lesser<int64_t>(64 / size, written.count / lanes * lanes);
    for (int64_t next_row = 0; next_row < written.count; next_row += band) {
      const int64_t rows = lesser(band, (written.count - next_row + lanes - 1) / lanes * lanes);
      const int64_t row = lesser(next_row, written.count - rows);
      for (int64_t next_column = 0; next_column < read.count; next_column += lanes) {
        const int64_t column = lesser(next_column, read.count - lanes);
        const char* source = from + row * written.from + column * size;
        char* target = to + column * read.to + row * size;
        for (const char* const end = target + rows * size; target != end; target += lanes * size) {
          transpose_square(source, written.from, lanes, target, read.to, lanes);
          source += lanes * written.from;
        }
      }
    }
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a dependent type
  typedef Word vector __attribute__((vector_size(16)));
  using each_lane = stl::make_integer_sequence<int, lanes>;

  static vector load(const char* at) {
    vector items;
    std::memcpy(&items, at, sizeof items);
    return items;
  }

  template <int Step, int... Lane>
  static void pack_line(const char* from, char* to, int64_t count,
                        stl::integer_sequence<int, Lane...> /*lanes*/) {
    for (int64_t next = 0; next < count; next += lanes) {
      const int64_t i = lesser(next, count - lanes);
      vector items;
      if constexpr (Step == 0) {
        Word item;
        std::memcpy(&item, from, size);
        items = vector{(void(Lane), item)...};
      } else if constexpr (Step < 0) {
        const vector forwards = load(from - (i + lanes - 1) * size);
        hw::pick_lanes<(lanes - 1 - Lane)...>(forwards, forwards, items);
      } else {  // the second load starts one early, so as to end with the last item
        hw::pick_lanes<(2 * Lane + int{2 * Lane >= lanes})...>(
            load(from + 2 * i * size), load(from + (2 * i + lanes - 1) * size), items);
      }
      std::memcpy(to + i * size, &items, sizeof items);
    }
  }

  template <int First, int... Lane>
  static vector interleaved(const vector& a, const vector& b,
                            stl::integer_sequence<int, Lane...> /*lanes*/) {
    vector both;
    hw::pick_lanes<(First + Lane / 2 + Lane % 2 * lanes)...>(a, b, both);
    return both;
  }

  /// Reads only the first `rows`, and writes only the first `columns`.
  [[gnu::always_inline]] static void transpose_square(const char* from, int64_t from_pitch,
                                                      int64_t rows, char* to, int64_t to_pitch,
                                                      int64_t columns) {
    vector square[lanes];
    unrolled<lanes>(
        [&](int i) { square[i] = load(from + lesser<int64_t>(i, rows - 1) * from_pitch); });
    unrolled<log2_of(lanes)>([&](int /*round*/) {
      vector mixed[lanes];
      unrolled<lanes / 2>([&](int i) {
        mixed[2 * i] = interleaved<0>(square[i], square[i + lanes / 2], each_lane{});
        mixed[2 * i + 1] = interleaved<lanes / 2>(square[i], square[i + lanes / 2], each_lane{});
      });
      unrolled<lanes>([&](int i) { square[i] = mixed[i]; });
    });
    unrolled<lanes>([&](int i) {
      if (i < columns) std::memcpy(to + i * to_pitch, &square[i], sizeof(vector));
    });
  }

  /// The last items go singly, so that no vector passes the end.
  static void transpose_narrow(const char* from, char* to, copied_side read, copied_side written) {
    copied_side& longer = read.count < lanes ? written : read;
    const auto rows = lesser<int64_t>(written.count, lanes);
    const auto columns = lesser<int64_t>(read.count, lanes);
    for (; longer.count >= 2 * lanes; longer.count -= lanes) {
      transpose_square(from, written.from, rows, to, read.to, columns);
      from += lanes * longer.from;
      to += lanes * longer.to;
    }
    copy_singly<size>(from, to, read, written, size);
  }
};

/// Also puts the sides in the order that the copier takes them.
template <class Word>
side_copier choose_copier(array<copied_side, 3>& sides) {
  using copier = vector_copier<Word>;
  const auto has_step = [&](int i, int64_t copied_side::* stride) {
    return sides[i].count > 1 && sides[i].*stride == copier::size;
  };
  for (int written = 0; written < 3; ++written) {
    if (!has_step(written, &copied_side::to)) continue;
    const copied_side& side = sides[written];
    if (side.count > copier::lanes &&
        (side.from == -copier::size || side.from == 0 || side.from == 2 * copier::size)) {
      std::swap(sides[0], sides[written]);
      return copier::pack;
    }
    for (int read = 0; read < 3; ++read) {
      if (read == written || !has_step(read, &copied_side::from)) continue;
      if (!copier::can_transpose(sides[read], side)) continue;
      sides = {{sides[read], side, sides[3 - read - written]}};
      return copier::transpose;
    }
  }
  return copy_singly<sizeof(Word)>;
}

/// A side that only continues another becomes part of it.
inline void join_sides(array<copied_side, 3>& sides) {
  for (copied_side& inner : sides) {
    for (copied_side& outer : sides) {
      if (&outer != &inner && inner.count > 1 && outer.from == inner.count * inner.from &&
          outer.to == inner.count * inner.to) {
        inner.count *= std::exchange(outer.count, 1);
      }
    }
  }
}

/// The two blocks must not overlap.
inline void copy_items(const char* from, char* to, array<copied_side, 3> sides, int bytes) {
  for (copied_side& side : sides) {
    if (side.count == 0) return;
    if (side.to != -bytes && (side.from != -bytes || side.to == bytes)) continue;
    // Taken from its other end, it is dense.
    from += (side.count - 1) * side.from;
    to += (side.count - 1) * side.to;
    side = {side.count, -side.from, -side.to};
  }
  join_sides(sides);
  // The inner loop should be long, and then should stay in few cache lines, above all as it reads.
  const auto cost = [bytes](const copied_side& side) {
    if (side.count * bytes >= 16 && side.from == bytes && side.to == bytes) return int64_t{0};
    return side.count < 8 ? INT64_MAX - side.count : 2 * magnitude(side.from) + magnitude(side.to);
  };
  for (const int i : {1, 0, 1}) {
    if (cost(sides[i + 1]) < cost(sides[i])) std::swap(sides[i], sides[i + 1]);
  }
  int64_t size = bytes;
  if (sides[0].from == size && sides[0].to == size) {
    size *= sides[0].count;
    sides = {{sides[1], sides[2], {1, 0, 0}}};
  }
  const side_copier copy = size == 2   ? choose_copier<uint16_t>(sides)
                           : size == 4 ? choose_copier<uint32_t>(sides)
                                       : single_copier(size);
  for (int64_t i = 0; i < sides[2].count; ++i) {
    copy(from + i * sides[2].from, to + i * sides[2].to, sides[0], sides[1], size_t(size));
  }
}

}  // namespace warpfold::detail::on_cpu
