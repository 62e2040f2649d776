// Strips of rows, as accumulators. Only their codecs know an item's type, so each further type
// costs little to compile.
#pragma once

#include <initializer_list>
#include <warpfold/algorithm/rows/cpu_groups.hpp>
#include <warpfold/algorithm/rows/problem.hpp>
#include <warpfold/hw/host/halves.hpp>
#include <warpfold/runtime/cpu/copy_items.hpp>
#include <warpfold/runtime/cpu/watcher.hpp>

namespace warpfold::detail::on_cpu {

/// Some lines of evenly spaced items in memory, and the distance between their accumulators.
struct item_grid {
  uintptr_t first;
  int64_t item_stride, line_stride;
  int items, lines, pitch;
};

/// A strip across short rows has several groups of them, to spread its fixed costs.
constexpr int max_strip_groups = 8;

/// Reads and writes one type of item.
template <class Acc>
struct strip_codec {
  bool is_accumulator;
  void (*read)(const item_grid& from, Acc* to);
  void (*write)(const item_grid& to, Acc* from);

  template <class T>
  static strip_codec of() {
    return {std::is_same_v<T, Acc>, move<T, true>, move<T, false>};
  }

 private:
  template <class T, bool Reads>
  static void move_line(char* items, int64_t stride, int count, Acc* wide) {
    WF_INDEPENDENT
    for (int i = 0; i < count; ++i) {
      unsigned_like<T> bits;
      if constexpr (Reads) {
        hw::copy_bytes(&bits, items + i * stride, sizeof bits);
        wide[i] = detail::convert<Acc>(detail::bit_cast<T>(bits));
      } else {
        bits = detail::bit_cast<decltype(bits)>(detail::convert<T>(wide[i]));
        hw::copy_bytes(items + i * stride, &bits, sizeof bits);
      }
    }
  }

  template <class T, bool Reads>
  static void move_dense(char* items, int count, Acc* wide) {
    int done = 0;
    if constexpr (std::is_same_v<T, __half> && std::is_same_v<Acc, float>) {
      char* const floats = reinterpret_cast<char*>(wide);
      done = hw::convert_some_halves<Reads>(Reads ? items : floats, Reads ? floats : items, count);
    }
    move_line<T, Reads>(items + done * sizeof(T), sizeof(T), count - done, wide + done);
  }

  template <class T, bool Reads>
  [[gnu::noinline]] static void move_dense_lines(const item_grid& given, Acc* wide) {
    hw::with_widest_vectors([grid = given, wide] {
      char* const items = hw::global_pointer<char>(grid.first);
      for (int line = 0; line < grid.lines; ++line) {
        move_dense<T, Reads>(items + line * grid.line_stride, grid.items, wide + line * grid.pitch);
      }
    });
  }

  /// Between the grid and dense lines of its items, `pitch` items apart.
  static void rearrange(const item_grid& grid, char* dense, int pitch, int bytes, bool reads) {
    char* const items = hw::global_pointer<char>(grid.first);
    array<copied_side, 3> sides{{{grid.items, grid.item_stride, bytes},
                                 {grid.lines, grid.line_stride, pitch * bytes},
                                 {1, 0, 0}}};
    for (copied_side& side : sides) {
      if (!reads) std::swap(side.from, side.to);
    }
    copy_items(reads ? items : dense, reads ? dense : items, sides, bytes);
  }

  template <class T, bool Reads>
  static void move(const item_grid& grid, Acc* wide) {
    if (grid.item_stride == sizeof(T)) {
      move_dense_lines<T, Reads>(grid, wide);
    } else if (grid.items * grid.lines < 64) {
      char* const items = hw::global_pointer<char>(grid.first);
      for (int line = 0; line < grid.lines; ++line) {
        move_line<T, Reads>(items + line * grid.line_stride, grid.item_stride, grid.items,
                            wide + line * grid.pitch);
      }
    } else if constexpr (std::is_same_v<T, Acc>) {
      rearrange(grid, reinterpret_cast<char*>(wide), grid.pitch, sizeof(T), Reads);
    } else {
      alignas(64) char staged[strip_bytes / sizeof(Acc) * sizeof(T)];
      item_grid dense{reinterpret_cast<uintptr_t>(staged),
                      sizeof(T),
                      grid.items * int{sizeof(T)},
                      grid.items,
                      grid.lines,
                      grid.pitch};
      if (grid.items == grid.pitch)
        dense = {dense.first, sizeof(T), 0, grid.items * grid.lines, 1, 0};
      if (Reads) rearrange(grid, staged, grid.items, sizeof(T), true);
      move_dense_lines<T, Reads>(dense, wide);
      if (!Reads) rearrange(grid, staged, grid.items, sizeof(T), false);
    }
  }
};

template <class Acc>
struct row_codecs {
  strip_codec<Acc> item, result, weight;
};

/// The groups of one array in a strip. The first `in_place` of each line are in the array's own
/// memory, and the rest in a buffer.
template <class Acc>
struct strip_groups {
  Acc *own, *buffered;
  int64_t own_pitch, buffered_pitch;
  int in_place;

  Acc* at(int line, int group) const {
    return (group < in_place ? own + line * own_pitch : buffered + line * buffered_pitch) +
           group * group_items;
  }
};

/// Where the values of a strip lie: some lines, each of whole groups.
template <class Acc>
struct strip_view {
  strip_groups<Acc> arrays[max_operands];
  int64_t first_column;
  int lines, groups;  ///< the groups of each line
  int valid;          ///< items of each line
  bool is_across;
  item_grid next[2];  ///< roughly the next strip, of the main input and output

  /// Where all groups of array k lie with no gaps, or null. Only a buffer has lanes with no item.
  Acc* packed(int k) const {
    const strip_groups<Acc>& of = arrays[k];
    if (of.in_place == 0) return of.buffered;
    return of.in_place == groups && (lines == 1 || of.own_pitch == valid) ? of.own : nullptr;
  }

  void prefetch(int line, int first_group, int end_group) const {
    for (const item_grid& grid : next) {
      const int64_t step = group_items / 2 * grid.item_stride;
      uintptr_t at = grid.first + uintptr_t(line * grid.line_stride + 2 * first_group * step);
      for (int i = 2 * first_group; i < 2 * end_group; ++i, at += uintptr_t(step)) {
        hw::prefetch_on_host(at);
      }
    }
  }
};

/// Some columns of some rows, of every array. Its lines are rows, or across rows they
/// are columns, with a lane for each row.
template <class Acc>
class row_strip {
 public:
  static constexpr int slots = strip_bytes / sizeof(Acc);

  row_strip(const row_problem& problem, const row_codecs<Acc>& codecs, pacer pace, bool is_across)
      : problem_(problem), operands_(problem.operands), codecs_(codecs), pace_(pace) {
    view_.is_across = is_across;
    // Lanes with no item are computed too, from whatever they hold.
    const auto rows =
        int(clamped<int64_t>(operands_.rows, 1, most_rows(operands_.length, is_across)));
    const auto columns = int(lesser<int64_t>(operands_.length, most_columns()));
    const int used =
        is_across ? columns * round_up(rows, group_items) : rows * round_up(columns, group_items);
    for (int k = 0; k < max_operands; ++k) {
      if (!is_in(problem.needs.inputs | weights(), k)) continue;
      for (int i = 0; i < used; ++i) buffer(k)[i] = operands_.arrays[k].absent;
    }
  }

  static int most_rows(int64_t width, bool is_across) {
    if (is_across) {
      return group_items * int(clamped<int64_t>(slots / group_items / width, 1, max_strip_groups));
    }
    return lesser(slots / round_up(int(lesser<int64_t>(width, slots)), group_items), group_items);
  }
  int most_columns() const { return view_.is_across ? slots / group_items : slots; }
  int rows() const { return rows_; }
  const strip_view<Acc>& view() const { return view_; }

  array<uintptr_t, max_operands> starts_of(int lane) const {
    return operands_.starts_of(row_ + lane, operands_in<(1U << max_operands) - 1>{});
  }

  void go_to_rows(int64_t first, int count) {
    row_ = first;
    rows_ = count;
    items_at_ = -1;
    // Rows are evenly spaced only within the innermost dimension.
    const int64_t extent = operands_.extents[0];
    runs_ = 0;
    for (int lane = 0; lane < count; lane += run_[runs_++].rows) {
      const int64_t left = operands_.dimensions == 1 ? count : extent - (first + lane) % extent;
      run_[runs_].starts = starts_of(lane);
      run_[runs_].rows = int(lesser<int64_t>(count - lane, left));
    }
  }

  /// Returns false if the arrays per item were there already.
  bool load(int64_t first, bool with_weights, int most = slots) {
    const bool is_new = first != items_at_;
    if (is_new) load_items(first, most);
    if (with_weights && first != weights_at_) load_weights();
    return is_new;
  }

  void look_ahead() {
    const bool is_long = !view_.is_across && operands_.length > slots;
    for (const int k : {main_input, main_output}) {
      const row_array& of = operands_.arrays[k];
      view_.next[k] = grid_of(k, 0, rows_);
      view_.next[k].first += uintptr_t(is_long ? slots * of.along : rows_ * of.across[0]);
    }
  }

  /// Adds the addend to the values of array k.
  void add(int addend, int k) {
    hw::with_vectors([to = buffer(k), from = buffer(addend), count = filled()] {
      WF_INDEPENDENT
      for (int i = 0; i < count; ++i) to[i] = hw::add(to[i], from[i]);
    });
  }
  void round_input() {
    const item_grid spare{reinterpret_cast<uintptr_t>(buffer(main_output)),
                          int64_t(problem_.item_bytes),
                          0,
                          filled(),
                          1,
                          0};
    codecs_.item.write(spare, buffer(main_input));
    codecs_.item.read(spare, buffer(main_input));
  }

  /// Writes the values of array `from` to array k.
  void write(int k, int from) {
    move(k, (k == main_output ? codecs_.result : codecs_.item).write, view_.arrays[from]);
  }

 private:
  struct run {
    array<uintptr_t, max_operands> starts;
    int rows;
  };

  unsigned weights() const { return ((1U << problem_.needs.weights) - 1) << first_weight; }
  int pitch() const { return view_.groups * group_items; }
  int filled() const { return view_.lines * pitch(); }
  Acc* buffer(int k) { return buffers_ + k * slots; }

  /// Of `rows` rows from the first of that run.
  item_grid grid_of(int k, int index, int rows) const {
    const row_array& of = operands_.arrays[k];
    const uintptr_t first = run_[index].starts[k] + uintptr_t(view_.first_column * of.along);
    if (view_.is_across) return {first, of.across[0], of.along, rows, columns_, pitch()};
    return {first, of.along, of.across[0], columns_, rows, pitch()};
  }

  /// Between array k and the groups that are buffered.
  void move(int k, void (*mover)(const item_grid&, Acc*), const strip_groups<Acc>& groups) const {
    if (groups.in_place == view_.groups) return;
    const int skipped = groups.in_place * group_items;
    Acc* values = groups.buffered + skipped;
    for (int index = 0; index < runs_; ++index) {
      item_grid grid = grid_of(k, index, run_[index].rows);
      grid.first += uintptr_t(skipped * grid.item_stride);
      grid.items -= skipped;
      mover(grid, values);
      values += run_[index].rows * (view_.is_across ? 1 : pitch());
    }
  }

  /// Whole groups of accumulators are used where they lie. Many lines that are far apart would
  /// evict each other from the cache before the next pass.
  void place(int k, const strip_codec<Acc>& codec) {
    const item_grid grid = grid_of(k, 0, rows_);
    const bool stays = codec.is_accumulator && operands_.arrays[k].is_given() &&
                       !problem_.has_addend && runs_ == 1 && grid.item_stride == sizeof(Acc) &&
                       (!view_.is_across || grid.lines <= 8);
    view_.arrays[k] = {hw::global_pointer<Acc>(grid.first), buffer(k),
                       grid.line_stride / int64_t{sizeof(Acc)}, pitch(),
                       stays ? grid.items / group_items : 0};
  }

  void load_items(int64_t first, int most) {
    pace_.step();
    items_at_ = view_.first_column = first;
    columns_ = int(lesser<int64_t>(operands_.length - first, lesser(most, most_columns())));
    view_.lines = view_.is_across ? columns_ : rows_;
    view_.valid = view_.is_across ? round_up(rows_, group_items) : columns_;
    view_.groups = covering(view_.valid, group_items);
    for (unsigned left = problem_.needs.inputs; left != 0; left &= left - 1) {
      const int k = hw::lowest_bit(left);
      place(k, codecs_.item);
      if (operands_.arrays[k].is_given()) move(k, codecs_.item.read, view_.arrays[k]);
    }
    place(main_output, codecs_.result);
  }

  /// In either direction they are one line, with a value for each column.
  void load_weights() {
    weights_at_ = view_.first_column;
    for (int k = first_weight; k < first_weight + problem_.needs.weights; ++k) {
      const row_array& of = operands_.arrays[k];
      const uintptr_t first = run_[0].starts[k] + uintptr_t(view_.first_column * of.along);
      const bool stays = codecs_.weight.is_accumulator && of.is_given() && !view_.is_across &&
                         of.along == sizeof(Acc) && columns_ % group_items == 0;
      view_.arrays[k] = {nullptr, stays ? hw::global_pointer<Acc>(first) : buffer(k), 0, 0, 0};
      if (!stays && of.is_given())
        codecs_.weight.read({first, of.along, 0, columns_, 1, 0}, buffer(k));
    }
  }

  const row_problem& problem_;
  const row_operands& operands_;
  row_codecs<Acc> codecs_;
  pacer pace_;
  strip_view<Acc> view_{};
  int64_t row_ = 0, items_at_ = -1, weights_at_ = -1;
  int rows_ = 0, columns_ = 0, runs_ = 0;
  run run_[max_strip_groups * group_items];
  alignas(64) Acc buffers_[max_operands * slots];
};

}  // namespace warpfold::detail::on_cpu
