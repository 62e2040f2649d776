// Chooses the sides of the box that a block takes in a call along an axis.
#pragma once

#include <warpfold/algorithm/axis/box_walks.hpp>

namespace warpfold::detail {

inline int64_t boxes_for(int64_t count, int side_bits) {
  return (count + (int64_t{1} << side_bits) - 1) >> side_bits;
}

/// Whether a side of that many bits covers `count` with much less to spare than one twice as long.
inline bool pads_less(int64_t count, int side_bits) {
  return 8 * boxes_for(count, side_bits) <= 14 * boxes_for(count, side_bits + 1);
}

/// The shortest side along the axis of a box that may share a sequence with others. It needs four
/// lanes to read the board, and its slot must be a small part of its input.
inline int least_bits_to_span(const line_sizes& sizes) {
  const int slot_bytes = covering(sizes.value_bytes, sizeof(uint64_t)) * hw::chunk_bytes;
  const int bytes = sizes.has_long_runs() ? sizes.item_bytes[main_input] : sizes.input_bytes;
  return bits_for(greater(4 * sizes.run_items, covering(29 * slot_bytes, bytes)));
}

/// How many lines wide a box should be, for the arrays that lie across the axis.
inline int bits_across(const line_set& lines, const line_sizes& sizes) {
  const int64_t width = lines.extents[0];
  int bits = 0;
  for (int k = 0; k < max_operands; ++k) {
    const line_array& array = lines.arrays[k];
    if (sizes.item_bytes[k] == 0 || array.along == 0 || !lies_across(array)) continue;
    int wanted = bits_for(hw::cache_line_bytes / sizes.slot_bytes(k));
    const bool is_aligned = has_chunks_across(lines, array, sizes.item_bytes[k]);
    // A row of a box shares a sector with each of its neighbours unless it is aligned.
    if (width >> wanted >= 8 && !is_aligned) ++wanted;
    // In a narrow array every box waits for the ones just before it, so they had better be few.
    if (is_aligned && wanted > 0 && width >= 1 << wanted && width <= 2 << wanted) --wanted;
    bits = greater(bits, wanted);
  }
  return lesser(bits, bits_for(width));
}

/// The dimension along which a scan's output has its neighbours, or -1 if they lie along the axis.
inline int closest_in_output(const line_set& lines) {
  const line_array& output = lines.arrays[main_output];
  int closest = -1;
  int64_t distance = lines.length > 1 ? magnitude(output.along) : INT64_MAX;
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    const int64_t step = magnitude(output.across[dimension]);
    if (step == 0 || step >= distance) continue;
    closest = dimension;
    distance = step;
  }
  return closest;
}

/// The input has set the order of the dimensions. This gives a box a side for the output too.
inline void make_side_for_output(line_set& lines) {
  const line_array& input = lines.arrays[main_input];
  const bool needs_no_side = !lies_across(input) && lines.length * magnitude(input.along) >= 64;
  for (int from = closest_in_output(lines); from > (needs_no_side ? 0 : 1); --from) {
    std::swap(lines.extents[from], lines.extents[from - 1]);
    for (line_array& array : lines.arrays) std::swap(array.across[from], array.across[from - 1]);
  }
}

/// How many outer lines a box should have for such an output. Where there is too little `room` for
/// both, it takes an equal share from the `inner` ones.
inline int bits_outside(const line_set& lines, const line_sizes& sizes, int room, int& inner) {
  if (sizes.outputs == 0 || closest_in_output(lines) != 1) return 0;
  int outer = bits_for(
      lesser<int64_t>(lines.extents[1], hw::cache_line_bytes / sizes.slot_bytes(main_output)));
  while (inner + outer > room) --(outer > inner ? outer : inner);
  return outer;
}

/// Whether to double a box of that many bits, make it as wide as the array, and trim it.
inline bool is_worth_trimming(const line_set& lines, const line_sizes& sizes, int box_bits) {
  for (int k = 0; k < max_operands; ++k) {
    if (sizes.item_bytes[k] != 0 && !lies_across(lines.arrays[k])) return false;
  }
  if (sizes.outputs != 0 && closest_in_output(lines) > 0) return false;
  const int width_bits = bits_for(lines.extents[0]);
  const int along = box_bits + 1 - width_bits;
  return along > least_bits_to_span(sizes) &&
         sizes.run_items * sizes.buffered_bytes <= hw::cache_line_bytes &&
         lines.length / lines.offsets.segments >> along != 0 &&
         lines.extents[0] * 2 * max_tile_warps <= int64_t{max_box_warps} << width_bits;
}

/// Sets the sides of a box of up to 2^`box_bits` items, and returns its bits. It is as long as it
/// can be, once it is wide enough.
inline int choose_sides(line_schedule& schedule, const line_sizes& sizes, int box_bits) {
  const line_set& lines = schedule.lines;
  const int inner_bits = bits_for(lines.extents[0]);
  const bool is_trimmed = is_worth_trimming(lines, sizes, box_bits);
  int width_bits = is_trimmed ? inner_bits : bits_across(lines, sizes);
  box_bits += int{is_trimmed};
  const int one_warp = bits_for(hw::warp_size * sizes.run_items);
  // A box that is almost empty takes about as long as a full one.
  const int least_bits = greater(one_warp + 1, least_bits_to_span(sizes));
  while (width_bits == 0 && box_bits > least_bits && lines.length > int64_t{1} << box_bits &&
         pads_less(lines.length, box_bits - 1)) {
    --box_bits;
  }

  const bool has_segments = lines.has_offsets();
  const int spanning_bits = lesser(least_bits_to_span(sizes), box_bits);
  const int length_bits = bits_for(lines.length / lines.offsets.segments);
  const int outer = bits_outside(
      lines, sizes, box_bits - (has_segments ? spanning_bits : lesser(spanning_bits, length_bits)),
      width_bits);
  int along = lesser(length_bits, box_bits - width_bits - outer);
  if (has_segments && width_bits == 0) {
    // Each segment ends in a partial box, so it had better have several, if lines can fill them.
    const int filling_bits = box_bits - inner_bits - bits_for(lines.extents[1]);
    const int spread_bits = log2_of(hw::warp_size * sizes.chunk_items(main_input));
    along = lesser(along, greater(length_bits - 2, greater(filling_bits, spread_bits)));
  }
  if (along < length_bits || has_segments) {
    along = greater(along, has_segments ? spanning_bits : lesser(spanning_bits, length_bits));
  }
  const int inner = lesser(inner_bits, box_bits - along - outer);
  box_bits = clamped(along + inner + bits_for(lines.extents[1]), one_warp, box_bits);

  if (is_trimmed) {
    schedule.trim = {divisor_of(lines.extents[0]), uint32_t(along - log2_of(sizes.run_items))};
  }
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

}  // namespace warpfold::detail
