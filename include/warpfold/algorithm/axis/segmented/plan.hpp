// Decides whether segments along an axis take a segment_tile_kernel, and plans it.
#pragma once

#include <warpfold/algorithm/axis/direct/plan.hpp>
#include <warpfold/algorithm/axis/segmented/buffer.hpp>
#include <warpfold/algorithm/offset_tiles_plan.hpp>

namespace warpfold::detail {

/// With fewer, a second launch costs more than it gains.
constexpr int64_t least_items_in_segment_tiles = 1 << 15;

class segment_tile_planner {
 public:
  segment_tile_planner(const formula_call& call, const line_set& lines, const line_sizes& sizes,
                       const device_traits& device)
      : call_(call), lines_(lines), sizes_(sizes), device_(device) {}

  offset_plan search;
  segment_tile_schedule schedule{};  ///< without that of the search
  int run_items = short_segment_run;

  /// Returns false if another kernel is better.
  bool run(int init, bool has_scalar_init) {
    if (!lines_.has_offsets() || !fits_segment_tiles(*call_.declared, sizes_) || !is_possible() ||
        !is_quicker()) {
      return false;
    }
    schedule.has_init = has_scalar_init || (init >= 0 && lines_.arrays[init].is_given());
    if (!is_scan() && mean_length_ >= least_mean_of_long_runs && sizes_.value_bytes <= 8)
      run_items = long_segment_run;
    choose_group();
    search.find.schedule.offsets = lines_.offsets;
    search.find.schedule.must_span = call_.offsets_must_span;
    search.find.schedule.blocks.by_ticket = call_.chosen.claim == tile_claim::ticket;
    int capacity = 1 << 14;
    while (capacity > least_capacity && lay_out(capacity) > most_shared_bytes) capacity /= 2;
    // A small call has shorter tiles, so that it spreads over the GPU.
    const int64_t share = lines_.length * schedule.groups.by / (2 * device_.multiprocessors);
    while (capacity > greater<int64_t>(share, least_capacity) && plan_search(capacity / 2))
      capacity /= 2;
    const size_t shared_bytes = lay_out(capacity);
    if (shared_bytes > most_shared_bytes || !plan_search(capacity)) return false;

    search.shape = {search.find.windows * schedule.groups.by, segment_tile_threads, shared_bytes};
    number_threads(capacity);
    return true;
  }

 private:
  static constexpr int least_capacity = 128;
  static constexpr size_t most_shared_bytes = 36 << 10;
  static constexpr int least_mean_of_long_runs = 32;

  int64_t width() const { return lines_.extents[0]; }
  int64_t items() const { return count_lines(lines_) * lines_.length; }
  int item_bytes(int k) const { return sizes_.item_bytes[k]; }
  bool is_scan() const { return sizes_.outputs != 0; }

  bool lies_in_strips(int k) const {
    const line_array& array = lines_.arrays[k];
    const int bytes = item_bytes(k);
    if ((int64_t(array.origin) | array.across[0] | array.across[1] | array.along) % bytes != 0)
      return false;
    if (has_rows_) return magnitude(array.along) == bytes;
    const int64_t gap = magnitude(array.along) - width() * bytes;
    return (width() == 1 || array.across[0] == bytes) && width() <= 128 && gap >= 0 &&
           gap <= (k == main_input ? width() * bytes : 0);
  }

  bool is_possible() const {
    for (int k = main_output + 1; k < max_operands; ++k) {
      if (is_scan() && lines_.arrays[k].is_given()) return false;  // it has no arrays per line
    }
    return lines_.dimensions == 2 && lines_.joined.count == 0 && lines_.further_inits.count == 0 &&
           lines_.offsets.steps() < max_direct_length && count_lines(lines_) < 1 << 30 &&
           lies_in_strips(main_input) &&
           (is_scan() ? lies_in_strips(main_output) : !call_.is_reverse);
  }

  /// The limits were measured on an H200.
  bool is_quicker() const {
    if (items() < least_items_in_segment_tiles || lines_.length < 1024) return false;
    if (is_scan()) return true;
    if (has_rows_) return mean_length_ <= 700;
    const int64_t position_bytes = width() * item_bytes(main_input);
    if (position_bytes < 32) return mean_length_ <= 200;
    const bool has_costly_values = sizes_.value_bytes > greater(item_bytes(main_input), 4);
    return mean_length_ < 16 && (position_bytes <= 64 || has_costly_values);
  }

  void choose_group() {
    const int64_t groups = has_rows_ ? ceiling_of(width(), mean_length_ <= 16 ? 8 : 4) : 1;
    schedule.lines = lines_;
    schedule.has_rows = has_rows_;
    schedule.group_lines = int(ceiling_of(width(), groups));
    schedule.inner_groups = divisor_of(groups);
    schedule.groups = divisor_of(groups * lines_.extents[1]);
    const byte_span span = span_of(call_.input());
    schedule.lowest = (span.begin + hw::chunk_bytes - 1) & -uintptr_t{hw::chunk_bytes};
    schedule.end = span.end & -uintptr_t{hw::chunk_bytes};
  }

  /// Returns false if the scratch would take over a sixteenth of the input.
  bool plan_search(int capacity) {
    const auto board = [&](size_t parts) {
      return bytes_of_board(parts * schedule.groups.by * size_t(schedule.group_lines),
                            size_t(sizes_.value_bytes));
    };
    return plan_offset_tiles(capacity, board, search).ok() &&
           int64_t{search.find.windows} * schedule.groups.by < 1 << 30 &&
           int64_t(search.workspace_bytes) <= items() * item_bytes(main_input) / 16;
  }

  /// Returns the end of array k's buffer. Whole cache lines keep it clear of the bounds.
  int lay_out_array(int k, int capacity, int first) {
    const line_array& array = lines_.arrays[k];
    const auto position_bytes = int(magnitude(array.along));
    const int row_bytes =
        capacity * position_bytes + hw::chunk_bytes + int(array.across[0] & (hw::chunk_bytes - 1));
    schedule.arrays[k] = {first, int(array.along), has_rows_ ? row_bytes : item_bytes(k)};
    const int bytes = (has_rows_ ? schedule.group_lines - 1 : 0) * row_bytes +
                      capacity * greater(position_bytes, int{sizeof(uint16_t)});
    return first + round_up(bytes + 2 * hw::chunk_bytes, hw::cache_line_bytes) +
           hw::cache_line_bytes;
  }

  /// Whether results can replace their items in shared memory.
  bool are_alike() const {
    const line_array& in = lines_.arrays[main_input];
    const line_array& out = lines_.arrays[main_output];
    const int64_t apart = int64_t(in.origin - out.origin) | (in.across[0] - out.across[0]) |
                          (in.across[1] - out.across[1]);
    return item_bytes(main_input) == item_bytes(main_output) && in.along == out.along &&
           apart % hw::chunk_bytes == 0;
  }

  /// Returns the bytes of shared memory.
  size_t lay_out(int capacity) {
    schedule.owners = schedule.bounds_end = lay_out_array(main_input, capacity, 0);
    if (is_scan()) {
      schedule.owners = lay_out_array(main_output, capacity, are_alike() ? 0 : schedule.bounds_end);
    }
    const int cells = capacity / run_items;
    schedule.nodes = schedule.owners + cells * int{sizeof(uint32_t)};
    schedule.cell_bits = hw::highest_bit(cells);
    // An odd number spreads the lines over the banks.
    const int nodes = (cells + bits_for(lines_.offsets.steps() / capacity + 1)) | 1;
    schedule.line_node_bytes = nodes * sizes_.value_bytes;
    return size_t(schedule.nodes) + size_t(schedule.group_lines) * size_t(schedule.line_node_bytes);
  }

  /// A thread with several lines finds their segment once. But it needs enough segments and cells.
  void number_threads(int capacity) {
    constexpr int threads = segment_tile_threads;
    const int lines = schedule.group_lines;
    const int64_t units = capacity / clamped<int64_t>(mean_length_, run_items, 32);
    const auto abreast =
        int(ceiling_of(lines, clamped<int64_t>(units * lines / threads, 1, has_rows_ ? 8 : 1)));
    schedule.abreast = divisor_of(abreast);
    schedule.teams = threads / abreast;
    schedule.strip_threads = divisor_of(has_rows_ ? threads / lines : threads);
  }

  const formula_call& call_;
  const line_set& lines_;
  const line_sizes& sizes_;
  const device_traits& device_;
  int64_t mean_length_ = ceiling_of(lines_.length, lines_.offsets.segments);
  bool has_rows_ = magnitude(lines_.arrays[main_input].along) == item_bytes(main_input);
};

}  // namespace warpfold::detail
