// Decides whether a reduction over several axes takes the kernels of row_parts.hpp, and plans them.
#pragma once

#include <warpfold/algorithm/axis/direct/plan.hpp>

namespace warpfold::detail {

/// Where the threads go through a dense array in order, as with channels last, they ask for their
/// own shares all at once. Larger shares would not stay in L2.
inline direct_prefetch prefetch_of_rows(const formula_call& call, const row_parts_schedule& rows) {
  const line_set& lines = rows.lines;
  const line_array& input = lines.arrays[main_input];
  const auto item_bytes = int64_t(call.input().item_bytes);
  const int64_t bytes = call.input().items() * item_bytes;
  const int64_t share_bytes = ceiling_of(bytes, rows.threads);
  const byte_span span = span_of(call.input());
  const bool is_in_order =
      input.origin == span.begin && int64_t(span.end - span.begin) == bytes &&
      input.along == rows.close_rows.by * item_bytes && rows.row_items == lines.joined.periods[0] &&
      (count_lines(lines) == 1 || input.across[0] == lines.length * item_bytes);
  constexpr int spare = direct_prefetch::request_bytes + hw::chunk_bytes;
  if (!is_in_order || share_bytes > 256 || bytes < spare || call.chosen.prefetch_bytes == 0)
    return {};
  return {uint32_t(share_bytes), 0,
          (span.begin + hw::chunk_bytes - 1) & -uintptr_t{hw::chunk_bytes},
          uint64_t(bytes - spare)};
}

/// Returns false unless the call is a reduction whose neighbours in memory are whole rows apart.
inline bool plan_row_parts(const formula_call& call, const line_set& lines, const line_sizes& sizes,
                           direct_plan<row_parts_schedule>& plan) {
  row_parts_schedule& schedule = plan.schedule;
  const joined_axes& joined = lines.joined;
  if (joined.count == 0 || call.kind != line_kind::reduce || asks_for_boxes(call.chosen) ||
      lines.length >= max_direct_length ||
      !direct_sizes(sizes, thread_work::single_part).exists()) {
    return false;
  }
  const line_array& input = lines.arrays[main_input];
  int64_t closest = magnitude(lies_across(input) ? input.across[0] : input.along);
  int64_t stride = input.along;
  int64_t items = 1;
  int64_t close_rows = 0;
  for (int axis = 0; axis < joined.count; ++axis) {
    stride = stride * joined.periods[axis] + joined.jumps[main_input][axis];
    items *= joined.periods[axis];
    if (stride == 0 || magnitude(stride) >= closest) continue;
    closest = magnitude(stride);
    schedule.row_items = int(items);
    close_rows = axis + 1 < joined.count ? joined.periods[axis + 1] : lines.length / items;
  }
  // The totals take at most a seventeenth of the input, and more only in a line's last part.
  schedule.part_bits = bits_for(greater(covering(17 * sizes.value_bytes, sizes.input_bytes), 32));
  const int64_t part_items = int64_t{1} << schedule.part_bits;
  // A box finds most of its sectors in the cache if the rows or the lines are short.
  if (close_rows == 0 || schedule.row_items < 12 || magnitude(input.along) <= 8 ||
      lines.length < 8 * part_items) {
    return false;
  }

  // Most such rows would have no part that starts in them, and leave their threads idle.
  if (2 * schedule.row_items <= part_items) {
    schedule.row_items = int(part_items);
    close_rows = 1;
  }
  const int64_t parts_in_row = ceiling_of(schedule.row_items, part_items);
  const int64_t rows = ceiling_of(lines.length, schedule.row_items);
  const double threads = double(count_lines(lines)) * double(rows) * double(parts_in_row);
  if (threads > max_direct_threads) return false;
  schedule.lines = lines;
  schedule.threads = uint32_t(threads);
  schedule.parts = int(ceiling_of(lines.length, part_items));
  schedule.close_rows = divisor_of(close_rows);
  schedule.abreast = divisor_of(lies_across(input) ? lines.extents[0] : 1);
  schedule.parts_in_row = divisor_of(parts_in_row);
  schedule.far_rows = divisor_of(rows / close_rows);
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    schedule.across[dimension] = divisor_of(lines.extents[dimension]);
  }
  schedule.ahead = prefetch_of_rows(call, schedule);
  constexpr int block = 2 * direct_warps * hw::warp_size;
  plan.shape = {unsigned(ceiling_of(schedule.threads, block)), block};
  plan.scratch_bytes = size_t(count_lines(lines) * schedule.parts * sizes.value_bytes);
  return true;
}

/// The lines of the totals that a row_parts_kernel leaves.
inline line_set lines_of_totals(const row_parts_schedule& schedule, int value_bytes) {
  line_set lines = schedule.lines;
  lines.joined = {};
  lines.length = lines.offsets.length = schedule.parts;
  line_array& totals = lines.arrays[main_input] = {schedule.totals, value_bytes, {}};
  int64_t stride = int64_t{schedule.parts} * value_bytes;
  for (int dimension = 0; dimension < lines.dimensions; stride *= lines.extents[dimension++]) {
    if (lines.extents[dimension] > 1) totals.across[dimension] = stride;
  }
  return lines;
}

}  // namespace warpfold::detail
