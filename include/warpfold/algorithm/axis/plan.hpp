// Plans a scan or a reduction along an axis: lines and a device in, a launch out.
#pragma once

#include <warpfold/algorithm/axis/box_sides.hpp>
#include <warpfold/algorithm/tile_plan.hpp>

namespace warpfold::detail {

struct line_plan {
  launch_shape shape;
  line_schedule schedule{};  ///< without its board
  size_t scratch_bytes = 0;
  unsigned walked = 0;  ///< the set of arrays that have a walk
  box_walk walks[max_operands];
};

inline status number_boxes(line_schedule& schedule, uint32_t& blocks) {
  constexpr double max_blocks = 1 << 30;  // so that a line's slots can be counted in 32 bits
  const line_set& lines = schedule.lines;
  const int along_bits = int(schedule.edges[along_axis].bits);
  const int64_t along = lines.has_offsets()
                            ? (lines.length >> along_bits) + lines.offsets.segments
                            : greater<int64_t>(boxes_for(lines.length, along_bits), 1);
  int64_t across[max_line_dimensions];
  auto boxes = double(along);
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    across[dimension] =
        boxes_for(lines.extents[dimension],
                  dimension < 2 ? int(schedule.edges[inner_lines + dimension].bits) : 0);
    boxes *= double(across[dimension]);
  }
  if (boxes > max_blocks) return invalid_argument("the input is more than one launch covers");

  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    schedule.across[dimension] = divisor_of(across[dimension]);
  }
  blocks = uint32_t(boxes);
  schedule.beside = divisor_of(blocks / along);
  return {};
}

/// Returns the board's bytes.
inline size_t lay_out_board(line_schedule& schedule, const line_sizes& sizes,
                            const policy& chosen) {
  const line_set& lines = schedule.lines;
  const int along_bits = int(schedule.edges[along_axis].bits);
  if (lines.length <= int64_t{1} << along_bits) return 0;
  const int fan_in = given_or(chosen.fan_in, hw::warp_size);
  const int fan_in_bits = lesser(log2_of(fan_in), along_bits - log2_of(sizes.run_items));
  const auto boxes = size_t(lines.length >> along_bits);
  const size_t totals = board_slots(boxes, fan_in_bits);
  const size_t slots = totals + (sizes.outputs != 0 ? boxes >> fan_in_bits : 0);
  line_levels& levels = schedule.levels;
  levels.fan_in_bits = uint32_t(fan_in_bits);
  // With few boxes abreast, a box would wait for the chain of prefixes, so it reads more totals.
  const int top_level = hw::highest_bit(uint32_t((lines.length - 1) >> along_bits)) / fan_in_bits;
  const int direct_levels = schedule.beside.by <= 8 ? top_level : int{schedule.beside.by < 128};
  levels.direct_bits = uint32_t(lesser(direct_levels, top_level) * fan_in_bits);
  levels.whole_boxes = uint32_t(boxes);
  levels.first_prefix = uint32_t(totals);
  levels.slots = uint32_t(slots);
  levels.by_ticket = int{chosen.claim == tile_claim::ticket};

  const int64_t count = count_lines(lines);
  const int line_bits = along_bits - log2_of(sizes.run_items);
  int together_bits =
      clamped(log2_of(hw::warp_size) - line_bits, 0, int(schedule.edges[inner_lines].bits));
  const auto padded = [&] { return boxes_for(count, together_bits) << together_bits; };
  // The last set of lines has slots for those that it lacks, which must be few.
  while (padded() > count + count / 4) --together_bits;
  levels.together_bits = uint32_t(together_bits);
  return bytes_of_board(slots * size_t(padded()), size_t(sizes.value_bytes));
}

/// For a scan of float sums. A line has a total for each set bit of its box's number.
inline void make_room_for_totals(line_plan& plan, int value_bytes) {
  line_schedule& schedule = plan.schedule;
  if (plan.scratch_bytes == 0) return;
  // An odd number keeps neighbouring lines in different banks.
  schedule.levels.listed_totals = hw::highest_bit(schedule.levels.whole_boxes + 1) | 1;
  const size_t lines = schedule.edges[inner_lines].items * schedule.edges[outer_lines].items;
  plan.shape.shared_bytes += lines * size_t(schedule.levels.listed_totals * value_bytes);
}

/// Smaller blocks wait less at their barriers, but more of them must share a long line.
inline int most_useful_warps(const line_set& lines, const line_sizes& sizes) {
  const line_array& input = lines.arrays[main_input];
  const int item_bytes = sizes.item_bytes[main_input];
  const bool is_scan = sizes.outputs != 0;
  // Each segment ends in a partial box, which a reduction cannot hide behind stores.
  if (lines.has_offsets() && !is_scan) return 4;
  if (sizes.value_bytes > greater(item_bytes, 4) || rank_in(sizes.inputs) > 1)
    return max_tile_warps;
  if (lies_across(input)) {
    const bool is_narrow = count_lines(lines) * item_bytes <= 32 && lines.length > 1 << 16;
    return is_scan && is_narrow && item_bytes >= 4 ? 4 : max_tile_warps;
  }
  const bool has_aligned_rows = !lines.has_offsets() && input.along == item_bytes &&
                                lines.length * item_bytes % hw::chunk_bytes == 0 &&
                                (!is_scan || closest_in_output(lines) < 0);
  if (!has_aligned_rows) return max_tile_warps;
  const int64_t pieces = boxes_for(lines.length, log2_of(hw::warp_size * sizes.run_items));
  return pieces <= 2 ? 2 : pieces <= 4 ? 4 : max_tile_warps;
}

/// The plan has its lines already, and `chosen` has passed check_policy.
inline status plan_lines(const line_sizes& sizes, const device_traits& device, const policy& chosen,
                         line_plan& plan) {
  line_schedule& schedule = plan.schedule;
  const line_set& lines = schedule.lines;
  const bool is_scan = sizes.outputs != 0;
  const tile_tuning tuned = tuning_for({is_scan, lines.length * count_lines(lines),
                                        size_t(sizes.buffered_bytes), size_t(sizes.value_bytes)},
                                       device);
  const size_t thread_bytes = size_t(sizes.run_items) * size_t(sizes.buffered_bytes);
  int warps = given_or(chosen.warps, lesser(tuned.warps, most_useful_warps(lines, sizes)));
  if (sizes.has_long_runs()) warps = lesser(warps, long_run_warps);
  while (thread_bytes * hw::warp_size * warps > max_unasked_shared_bytes) warps /= 2;

  const int run_bits = log2_of(sizes.run_items);
  const int thread_bits =
      choose_sides(schedule, sizes, log2_of(warps * hw::warp_size) + run_bits) - run_bits;
  uint32_t blocks = 0;
  WF_DETAIL_TRY(number_boxes(schedule, blocks));
  const box_trim& trim = schedule.trim;
  const int threads = trim.lines.by == 0
                          ? 1 << thread_bits
                          : round_up(int(trim.lines.by << trim.thread_bits), hw::warp_size);
  plan.shape = {blocks, unsigned(threads), thread_bytes * size_t(threads)};
  schedule.check.share = offset_check::share_of(lines.offsets.segments, blocks);
  plan.scratch_bytes = lay_out_board(schedule, sizes, chosen);

  const int bytes_ahead =
      given_or(chosen.prefetch_bytes, tuned.prefetch_bytes / 2) / rank_in(sizes.inputs);
  plan.walked = sizes.inputs | sizes.outputs;
  for (int k = 0; k < max_operands; ++k) {
    if (!is_in(plan.walked, k)) continue;
    box_walk& walk = plan.walks[k] = plan_walk(schedule, sizes, k, thread_bits);
    if (!is_in(sizes.inputs, k) || (lines.has_offsets() && !lies_across(lines.arrays[k]))) continue;
    walk.ahead = plan_prefetch(schedule, sizes, k, walk, bytes_ahead);
  }
  return {};
}

}  // namespace warpfold::detail
