// Brings a patch of each array into the layout and the type that a formula's loops need.
//
// Only a converter knows a type, so all of this is compiled once.
#pragma once

#include <warpfold/algorithm/axis/lines.hpp>
#include <warpfold/order/grid_folds.hpp>
#include <warpfold/runtime/cpu/copy_items.hpp>

namespace warpfold::detail::on_cpu {

/// Rows of adjacent items.
struct item_rows {
  char* at;
  int64_t pitch;  ///< in bytes
};

using item_converter = void (*)(item_rows from, item_rows to, grid_shape shape);

/// How a formula sees an array's items, and how they are stored if that differs.
struct item_format {
  int bytes = 0, alignment = 1;
  int shift = 0;  ///< as in the declaration
  int stored_bytes = bytes;
  item_converter convert = nullptr;  ///< in the direction that the items move
};

/// Some consecutive positions of some neighbouring lines, as a formula's loops get them. For the
/// arrays per line, the positions are segments.
struct staged_patch {
  struct staged_array : item_rows {
    int64_t step;  ///< to the next column. The loops know it, except for an input per line
  };

  const line_set* set;
  staged_array arrays[max_operands];
  position_range sequence;
  int64_t first;
  int lines, positions;
  bool is_across;

  grid_shape shape() const { return line_values{{}, lines, positions, is_across}.shape(); }
};

/// One thread's way to the arrays, for a bundle of lines at a time.
class patch_stager {
 public:
  /// Of the first line of the bundle.
  struct place {
    uintptr_t origin;
    int64_t across;
    int64_t to_next_group;
  };

  place places[max_operands] = {};
  staged_patch patch{};
  /// If it is not 0, the lines are evenly spaced only in groups of so many.
  int group_lines = 0;

  /// The memory that it needs, for patches of up to that many items.
  static size_t bytes_for(const item_format* formats, int items) {
    size_t bytes = slot_bytes(widest_converted(formats), items);
    for (int k = 0; k < max_operands; ++k) bytes += slot_bytes(formats[k].bytes, items);
    return bytes;
  }

  patch_stager(const line_set& set, const item_format* formats, unsigned per_item, int items,
               char* memory)
      : formats_(formats), per_item_(per_item), as_stored_(memory) {
    patch.set = &set;
    memory += slot_bytes(widest_converted(formats), items);
    for (int k = 0; k < max_operands; memory += slot_bytes(formats[k++].bytes, items)) {
      slots_[k] = memory;
    }
  }

  /// Stages inputs for the positions of the patch, or those per line for one segment.
  void read(unsigned inputs, int64_t segment = 0) {
    for (; inputs != 0; inputs &= inputs - 1) {
      const int k = hw::lowest_bit(inputs);
      const int64_t bytes = formats_[k].bytes;
      if (is_in(per_item_, k)) {
        patch.arrays[k] = {read_items(k), bytes};
      } else {
        char* const at = read(k, {segment, 1, true}).at;
        patch.arrays[k] = {{at, patch.is_across ? 0 : bytes}, patch.is_across ? bytes : 0};
      }
    }
  }

  char* address(int k, int64_t position) const {
    int64_t offset = position * patch.set->arrays[k].along;
    if (has_jumps(k)) offset += patch.set->joined.jumped(k, position);
    return hw::global_pointer<char>(places[k].origin + uintptr_t(offset));
  }

  item_rows read_main_input(bool as_stored) const {
    const window whole{patch.first, patch.positions, patch.is_across};
    return as_stored ? stored_rows(main_input, whole) : read(main_input, whole);
  }

  /// Whether the array's own memory has the patch as the formula sees it.
  bool find_unconverted(int k, item_rows& rows) const {
    const window whole{patch.first, patch.positions, patch.is_across};
    return formats_[k].convert == nullptr && find_in_place(k, whole, rows);
  }

  /// Calls `fill()`, which gives these outputs their items in the patch.
  template <class Fill>
  void write(unsigned outputs, const Fill& fill) {
    const window whole{patch.first, patch.positions, patch.is_across};
    unsigned staged = 0;
    for (; outputs != 0; outputs &= outputs - 1) {
      const int k = hw::lowest_bit(outputs);
      item_rows rows{};
      if (!find_unconverted(k, rows)) {
        rows = packed(slots_[k], whole, formats_[k].bytes);
        staged |= 1U << k;
      }
      patch.arrays[k] = {rows, formats_[k].bytes};
    }
    fill();
    for (; staged != 0; staged &= staged - 1) unstage(hw::lowest_bit(staged), whole);
  }

 private:
  struct window {
    int64_t first;
    int positions;
    bool is_across;
  };

  static size_t slot_bytes(int item_bytes, int items) {
    return item_bytes == 0 ? 0 : (size_t(item_bytes) * size_t(items) / 256 + 1) * 256;
  }
  static int widest_converted(const item_format* formats) {
    int widest = 0;
    for (int k = 0; k < max_operands; ++k) {
      if (formats[k].convert != nullptr) widest = greater(widest, formats[k].stored_bytes);
    }
    return widest;
  }

  grid_shape shape_of(const window& part) const {
    return line_values{{}, patch.lines, part.positions, part.is_across}.shape();
  }
  item_rows packed(char* memory, const window& part, int bytes) const {
    return {memory, int64_t{shape_of(part).columns} * bytes};
  }

  bool has_jumps(int k) const { return patch.set->joined.count != 0 && is_in(per_item_, k); }

  bool is_gathered(int k) const { return patch.set->order.is_given() && is_in(per_item_, k); }

  /// Whether the array's own memory has such rows.
  bool find_in_place(int k, const window& part, item_rows& rows) const {
    if (is_gathered(k) || group_lines != 0) return false;
    if (has_jumps(k) && patch.set->joined.until_jump(part.first) < part.positions) return false;
    const item_format& format = formats_[k];
    int64_t step = patch.set->arrays[k].along;
    rows = {address(k, part.first), places[k].across};
    if (part.is_across) std::swap(step, rows.pitch);
    const uintptr_t offsets = reinterpret_cast<uintptr_t>(rows.at) | uintptr_t(rows.pitch);
    return step == format.stored_bytes &&
           (format.convert != nullptr || (offsets & uintptr_t(format.alignment - 1)) == 0);
  }

  void gather(int k, const window& part, const item_rows& rows) const {
    int64_t bytes = formats_[k].stored_bytes;
    const int64_t step = part.is_across ? rows.pitch : bytes;
    copied_side lines{patch.lines, places[k].across, part.is_across ? bytes : rows.pitch};
    if (lines.from == bytes && lines.to == bytes) bytes *= std::exchange(lines.count, 1);
    const auto copy = single_copier(bytes);
    for (int i = 0; i < part.positions; ++i) {
      copy(address(k, patch.set->order[uint32_t(part.first + i)]), rows.at + i * step, lines,
           {1, 0, 0}, size_t(bytes));
    }
  }

  /// Between the array and rows of its items as they are stored.
  void transfer(int k, const window& part, const item_rows& rows, bool is_read) const {
    if (is_gathered(k)) {
      gather(k, part, rows);
      return;
    }
    const int bytes = formats_[k].stored_bytes;
    const int64_t along = patch.set->arrays[k].along;
    const int64_t step = part.is_across ? rows.pitch : bytes;
    const joined_axes& joined = patch.set->joined;
    for (int64_t done = 0; done < part.positions;) {
      // Evenly spaced positions, and as many such stretches as are evenly spaced themselves.
      const int64_t first = part.first + done;
      const int64_t left = part.positions - done;
      const int64_t even = has_jumps(k) ? lesser(joined.until_jump(first), left) : left;
      int64_t stretches = has_jumps(k) && even == joined.periods[0] ? left / even : 1;
      if (stretches > 1 && joined.count > 1) {
        stretches = lesser(stretches, joined.periods[1] - first / even % joined.periods[1]);
      }
      array<copied_side, 3> sides{{
          {even, along, step},
          {patch.lines, places[k].across, part.is_across ? bytes : rows.pitch},
          {stretches, even * along + joined.jumps[k][0], even * step},
      }};
      if (group_lines != 0) {  // then there are no jumps
        sides[1].count = group_lines;
        sides[2] = {patch.lines / group_lines, places[k].to_next_group, group_lines * sides[1].to};
      }
      for (copied_side& side : sides) {
        if (!is_read) std::swap(side.from, side.to);
      }
      char* const stored = address(k, first);
      char* const staged = rows.at + done * step;
      copy_items(is_read ? stored : staged, is_read ? staged : stored, sides, bytes);
      done += stretches * even;
    }
  }

  /// Rows with no gaps between them count as one. Those that the formula sees have none.
  grid_shape shape_to_convert(int k, const window& part, const item_rows& stored) const {
    const grid_shape shape = shape_of(part);
    if (stored.pitch != int64_t{shape.columns} * formats_[k].stored_bytes) return shape;
    return {1, shape.rows * shape.columns};
  }

  item_rows stored_rows(int k, const window& part) const {
    item_rows stored{};
    const bool converts = formats_[k].convert != nullptr;
    if (!find_in_place(k, part, stored)) {
      stored = packed(converts ? as_stored_ : slots_[k], part, formats_[k].stored_bytes);
      transfer(k, part, stored, true);
    }
    return stored;
  }

  item_rows read(int k, const window& part) const {
    return converted(k, part, stored_rows(k, part));
  }

  item_rows converted(int k, const window& part, const item_rows& stored) const {
    if (formats_[k].convert == nullptr) return stored;
    const item_rows seen = packed(slots_[k], part, formats_[k].bytes);
    formats_[k].convert(stored, seen, shape_to_convert(k, part, stored));
    return seen;
  }

  /// An item that has no neighbour in its sequence sees itself.
  item_rows read_items(int k) const {
    const item_format& format = formats_[k];
    const window all{patch.first + format.shift, patch.positions, patch.is_across};
    if (all.first >= patch.sequence.first && all.first + all.positions <= patch.sequence.last) {
      return read(k, all);
    }
    const item_rows stored =
        packed(format.convert != nullptr ? as_stored_ : slots_[k], all, format.stored_bytes);
    const auto read_part = [&](int64_t first, int count, int slot) {
      char* const at = stored.at + slot * (all.is_across ? stored.pitch : format.stored_bytes);
      transfer(k, {first, count, all.is_across}, {at, stored.pitch}, true);
    };
    const int edge = format.shift < 0 ? 0 : all.positions - 1;
    read_part(patch.first + edge, 1, edge);
    read_part(greater(all.first, patch.first), all.positions - 1, int{format.shift < 0});
    return converted(k, all, stored);
  }

  void unstage(int k, const window& part) const {
    item_rows stored = patch.arrays[k];
    if (formats_[k].convert != nullptr) {
      const bool is_in_place = find_in_place(k, part, stored);
      if (!is_in_place) stored = packed(as_stored_, part, formats_[k].stored_bytes);
      formats_[k].convert(patch.arrays[k], stored, shape_to_convert(k, part, stored));
      if (is_in_place) return;
    }
    transfer(k, part, stored, false);
  }

  const item_format* formats_;
  unsigned per_item_;
  char* as_stored_;
  char* slots_[max_operands] = {};
};

}  // namespace warpfold::detail::on_cpu
