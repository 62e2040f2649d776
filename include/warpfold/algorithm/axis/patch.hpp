// Moves an array that lies across the axis: a few positions of a few lines at a time, which a
// thread transposes in its registers.
#pragma once

#include <warpfold/algorithm/axis/buffer.hpp>
#include <warpfold/algorithm/axis/walker.hpp>

namespace warpfold::detail {

/// Swaps the rows and the columns of a matrix of Bits, in registers.
template <class Bits, class Column, class Row, int Rows>
WF_INLINE auto transposed(const array<Row, Rows>& rows) {
  constexpr int columns = words_of<Row, Bits>::size();
  // Left to itself, the compiler would take three instructions for each word of two items.
  constexpr int pack = sizeof(Bits) == 2 && Rows > 1 && columns > 1 ? 2 : 1;
  using word = stl::conditional_t<pack == 2, uint32_t, Bits>;
  const auto from = detail::bit_cast<array<array<word, columns / pack>, Rows>>(rows);
  array<array<word, Rows / pack>, columns> to;
  WF_UNROLL
  for (int i = 0; i < columns * Rows / pack; ++i) {
    const int column = i % columns;
    const int row = i / columns * pack;
    if constexpr (pack == 2) {
      to[column][row / 2] = hw::pick_bytes(from[row][column / 2], from[row + 1][column / 2],
                                           column % 2 == 0 ? 0x5410 : 0x7632);
    } else {
      to[column][row] = from[row][column];
    }
  }
  return detail::bit_cast<array<Column, columns>>(to);
}

/// A patch has a row for each position and a column for each line. A Wide one has rows of a chunk,
/// and any other is a single column.
template <class Buffer, bool Wide>
class patches {
 public:
  WF_INLINE patches(const line_schedule& schedule, const walker& first)
      : along_(uintptr_t(schedule.lines.arrays[Buffer::array].along)),
        global_(first),
        shared_(first) {}

  /// In batches that fit the registers. Only single columns of narrow items need several.
  WF_INLINE void load() {
    WF_UNROLL
    for (int first = 0; first < turns; first += batch) {
      start_loading(first);
      finish_loading(first);
    }
  }

  /// For Wide ones.
  WF_INLINE void prefetch() const {
    walker next = global_;
    WF_UNROLL
    for (int turn = 0; turn < turns; ++turn) {
      uintptr_t address = next.address;
      WF_UNROLL
      for (int i = 0; i < positions; ++i, address += along_) {
        if (next.is_valid(i)) hw::prefetch_cache_line(hw::global_pointer<const hw::chunk>(address));
      }
      next.go_to(turn + 1);
    }
  }

  WF_INLINE void start_loading(int first = 0) {
    WF_UNROLL
    for (int turn = 0; turn < batch; ++turn) {
      uintptr_t address = global_.address;
      WF_UNROLL
      for (int i = 0; i < positions; ++i, address += along_) {
        if (global_.is_valid(i)) rows_[turn][i] = load_item<stored_row, row>(address);
      }
      global_.go_to(first + turn + 1);
    }
  }

  WF_INLINE void finish_loading(int first = 0) {
    WF_UNROLL
    for (int turn = 0; turn < batch; ++turn) {
      const auto columns = transposed<bits, column>(rows_[turn]);
      WF_UNROLL
      for (int line = 0; line < lines; ++line) {
        Buffer::store(shared_.place_of_line(line), 0, columns[line]);
      }
      shared_.go_to(first + turn + 1);
    }
  }

  WF_INLINE void store() {
    WF_UNROLL
    for (int turn = 0; turn < turns; ++turn) {
      array<column, lines> columns;
      WF_UNROLL
      for (int line = 0; line < lines; ++line) {
        columns[line] = Buffer::template load<column>(global_.place_of_line(line));
      }
      const auto rows = transposed<bits, row>(columns);
      uintptr_t address = global_.address;
      WF_UNROLL
      for (int i = 0; i < positions; ++i, address += along_) {
        if (global_.is_valid(i)) detail::store_item<stored_row>(address, rows[i]);
      }
      global_.go_to(turn + 1);
    }
  }

 private:
  static constexpr int positions = Wide ? Buffer::patch_positions : Buffer::chunk_items;
  static constexpr int lines = Wide ? Buffer::chunk_items : 1;
  static constexpr int turns = Buffer::run_items / (positions * lines);
  static constexpr int batch = lesser(turns, 32 / positions);
  using bits = unsigned_like<typename Buffer::item>;
  using row = stl::conditional_t<Wide, hw::chunk, bits>;
  using stored_row = stl::conditional_t<Wide, hw::chunk, typename Buffer::item>;
  using column = hw::storage_of<array<bits, positions>>;

  uintptr_t along_;
  walker global_, shared_;
  array<row, positions> rows_[batch] = {};
};

}  // namespace warpfold::detail
