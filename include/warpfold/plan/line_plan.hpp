// Plans a scan or a reduction along an axis: lines and a device in, a launch out.
#pragma once

#include <warpfold/plan/box_walks.hpp>
#include <warpfold/plan/tile_plan.hpp>

namespace warpfold::detail {

struct line_plan {
  launch_shape shape;
  line_schedule schedule{};  ///< without its board
  size_t scratch_bytes = 0;
};

/// Of the least power of two that is at least `count`.
inline int bits_for(int64_t count) {
  int bits = 0;
  while (int64_t{1} << bits < count) ++bits;
  return bits;
}

inline int64_t boxes_for(int64_t count, int side_bits) {
  return (count + (int64_t{1} << side_bits) - 1) >> side_bits;
}

/// Whether a side of that many bits covers `count` with much less to spare than one twice as long.
inline bool pads_less(int64_t count, int side_bits) {
  return 8 * boxes_for(count, side_bits) <= 14 * boxes_for(count, side_bits + 1);
}

inline divisor divisor_of(int64_t count) {
  const int shift = 31 + bits_for(count);
  return {uint32_t(count), uint32_t(((int64_t{1} << shift) + count - 1) / count), uint32_t(shift)};
}

/// The shortest side along the axis of a box that may share a sequence with others. It needs a crew
/// to read the board, and its slot must be a small part of its input.
inline int least_bits_to_span(const line_sizes& sizes) {
  const int slot_bytes = covering(sizes.value_bytes, sizeof(uint64_t)) * hw::chunk_bytes;
  const int input_bytes = sizes.item_bytes[first_input] + sizes.item_bytes[second_input];
  return bits_for(greater(4 * sizes.run_items(), covering(29 * slot_bytes, input_bytes)));
}

/// How many lines wide a box should be, for the arrays that lie across the axis.
inline int bits_across(const line_set& lines, const line_sizes& sizes) {
  const int64_t width = lines.extents[0];
  int bits = 0;
  for (int role = 0; role < staged_roles; ++role) {
    const line_array& array = lines.arrays[role];
    if (sizes.item_bytes[role] == 0 || !lies_across(array)) continue;
    int wanted = bits_for(hw::line_bytes / sizes.slot_bytes(role));
    // A row of a box shares a sector with each of its neighbours unless it is aligned.
    if (width >> wanted >= 24 && !has_chunks_across(lines, array, sizes.item_bytes[role])) ++wanted;
    // In a narrow array every box waits for the ones just before it, so they had better be few.
    if (wanted > 0 && width <= 2 << wanted && pads_less(width, wanted - 1)) --wanted;
    bits = greater(bits, wanted + WF_X_KNOB(width, 0));
  }
  return lesser(bits, bits_for(width));
}

/// Sets the sides of a box of up to 2^`box_bits` items, and returns its bits. It is as long as it
/// can be, once it is wide enough.
inline int choose_sides(line_schedule& schedule, const line_sizes& sizes, int box_bits) {
  const line_set& lines = schedule.lines;
  const int inner_bits = bits_for(lines.extents[0]);
  const int width_bits = bits_across(lines, sizes);
  const int one_warp = bits_for(hw::warp_size * sizes.run_items());
  // A box that is almost empty takes about as long as a full one.
  while (width_bits == 0 && box_bits > one_warp + 1 && lines.length > int64_t{1} << box_bits &&
         pads_less(lines.length, box_bits - 1)) {
    --box_bits;
  }

  const bool is_cut = lines.segments.offsets != nullptr;
  const int spanning_bits = lesser(least_bits_to_span(sizes), box_bits);
  const int length_bits = bits_for(lines.length / lines.segments.count);
  int along = lesser(length_bits, box_bits - width_bits);
  if (along < length_bits || is_cut) {
    along = greater(along, is_cut ? spanning_bits : lesser(spanning_bits, length_bits));
  }
  const int inner = lesser(inner_bits, box_bits - along);
  box_bits = clamped(along + inner + bits_for(lines.extents[1]), one_warp, box_bits);

  const int bits[] = {along, inner, box_bits - along - inner};
  const int64_t extents[] = {lines.length, lines.extents[0], lines.extents[1]};
  uint32_t weight = 1;
  for (int side = 0; side < box_sides; ++side) {
    const uint32_t items = 1U << bits[side];
    const int64_t last_box = greater<int64_t>(extents[side] - 1, 0) / items;
    schedule.edges[side] = {uint32_t(bits[side]), items, uint32_t(last_box),
                            uint32_t(extents[side] - last_box * items), weight};
    schedule.overflow_bits |= weight * items;
    weight *= 2 * items;
  }
  return box_bits;
}

inline status number_boxes(line_schedule& schedule, uint32_t& blocks) {
  constexpr double max_blocks = 1 << 30;  // so that a line's slots can be counted in 32 bits
  const line_set& lines = schedule.lines;
  const int along_bits = int(schedule.edges[along_axis].bits);
  const int64_t along = lines.segments.offsets != nullptr
                            ? (lines.length >> along_bits) + lines.segments.count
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
  const int fan_in_bits = lesser(log2_of(fan_in), along_bits - log2_of(sizes.run_items()));
  const auto boxes = size_t(lines.length >> along_bits);
  const size_t totals = board_slots(boxes, fan_in_bits);
  const size_t slots = totals + (sizes.item_bytes[first_output] != 0 ? boxes >> fan_in_bits : 0);
  line_levels& levels = schedule.levels;
  levels.fan_in_bits = uint32_t(fan_in_bits);
  // With few boxes abreast, a box would wait for the chain of prefixes, so it reads more totals.
  const int top_level = hw::highest_bit(uint32_t((lines.length - 1) >> along_bits)) / fan_in_bits;
  const int direct_levels = schedule.beside.by <= 8 ? top_level : int{schedule.beside.by < 128};
  levels.direct_bits = uint32_t(
      lesser(WF_X_KNOB(direct, -1) < 0 ? direct_levels : WF_X_KNOB(direct, -1), top_level) *
      fan_in_bits);
  levels.whole_boxes = uint32_t(boxes);
  levels.first_prefix = uint32_t(totals);
  levels.slots = uint32_t(slots);
  const int crew_bits = along_bits - log2_of(sizes.run_items());
  levels.together_bits = uint32_t(
      clamped(log2_of(hw::warp_size) - crew_bits, 0, int(schedule.edges[inner_lines].bits)));
  levels.by_ticket = int{chosen.claim == tile_claim::ticket};
  const auto sets = size_t(boxes_for(count_lines(lines), int(levels.together_bits)));
  return bytes_of_board(slots * sets << levels.together_bits, size_t(sizes.value_bytes));
}

/// `chosen` has passed check_policy.
inline status plan_lines(const line_set& lines, const line_sizes& sizes,
                         const device_traits& device, const policy& chosen, line_plan& plan) {
  const bool is_scan = sizes.item_bytes[first_output] != 0;
  const tile_tuning tuned = tuning_for({is_scan, lines.length * count_lines(lines),
                                        size_t(sizes.staged_bytes()), size_t(sizes.value_bytes)},
                                       device);
  const size_t thread_bytes = size_t(sizes.run_items()) * size_t(sizes.staged_bytes());
  int warps = given_or(chosen.warps, tuned.warps);
  while (thread_bytes * hw::warp_size * warps > max_unasked_shared_bytes) warps /= 2;

  line_schedule& schedule = plan.schedule;
  schedule.lines = lines;
  const int run_bits = log2_of(sizes.run_items());
  const int thread_bits =
      choose_sides(schedule, sizes, log2_of(warps * hw::warp_size) + run_bits) - run_bits;
  uint32_t blocks = 0;
  WF_DETAIL_TRY(number_boxes(schedule, blocks));
  plan.shape = {blocks, 1U << thread_bits, thread_bytes << thread_bits};
  plan.scratch_bytes = lay_out_board(schedule, sizes, chosen);

  const int inputs = sizes.item_bytes[second_input] != 0 ? 2 : 1;
  for (int role = 0; role < staged_roles; ++role) {
    if (sizes.item_bytes[role] == 0) continue;
    schedule.walks[role] = plan_walk(schedule, sizes, role, thread_bits);
    if (role >= inputs || lines.segments.offsets != nullptr) continue;
    schedule.prefetches[role] = plan_prefetch(
        schedule, sizes, role, given_or(chosen.prefetch_bytes, tuned.prefetch_bytes / 2) / inputs);
  }
  return {};
}

}  // namespace warpfold::detail
