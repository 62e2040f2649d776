// Plans how each array of a call along an axis moves, once the box has its sides.
#pragma once

#include <warpfold/algorithm/axis/lines.hpp>

namespace warpfold::detail {

/// Whether every step but that along `side` keeps a chunk aligned.
inline bool steps_by_chunks(const line_set& lines, const line_array& array, box_side side) {
  int64_t steps = side == along_axis ? array.across[0] : array.along;
  for (int dimension = 1; dimension < lines.dimensions; ++dimension)
    steps |= array.across[dimension];
  return steps % hw::chunk_bytes == 0;
}

inline bool has_chunks_across(const line_set& lines, const line_array& array, int item_bytes) {
  return array.across[0] == item_bytes && array.origin % hw::chunk_bytes == 0 &&
         lines.extents[0] * item_bytes % hw::chunk_bytes == 0 &&
         steps_by_chunks(lines, array, inner_lines);
}

/// The widest unit that the array's layout allows.
inline box_unit unit_for(const line_schedule& schedule, const line_sizes& sizes, int k) {
  const line_set& lines = schedule.lines;
  const line_array& array = lines.arrays[k];
  const int item_bytes = sizes.item_bytes[k];
  const int chunk_items = sizes.chunk_items(k);
  const int positions = int(schedule.edges[along_axis].items);
  if (chunk_items == 1) return box_unit::item;
  const joined_axes& joined = lines.joined;
  int64_t jumps = joined.periods[0] * item_bytes;
  for (int axis = 0; axis < joined.count; ++axis) jumps |= joined.jumps[k][axis];
  if (joined.count == 0 && array.along == 0 && is_in(sizes.inputs, k) &&
      positions >= sizes.run_items) {
    return box_unit::repeated;
  }

  const uintptr_t first_chunk = array.origin + (array.along < 0 ? item_bytes : 0);
  if (magnitude(array.along) == item_bytes && first_chunk % hw::chunk_bytes == 0 &&
      jumps % hw::chunk_bytes == 0 && lines.length % chunk_items == 0 && !lines.has_offsets() &&
      steps_by_chunks(lines, array, along_axis)) {
    return box_unit::chunk;
  }
  if (joined.count != 0) return box_unit::item;
  if (magnitude(array.along) == item_bytes && positions >= hw::warp_size * chunk_items) {
    return box_unit::spread;
  }
  // A narrower box would move a sector or less at a time.
  if (!lies_across(array) || int(schedule.edges[inner_lines].items) < 4 * chunk_items) {
    return box_unit::item;
  }
  if (has_chunks_across(lines, array, item_bytes) && schedule.trim.lines.by == 0 &&
      positions >= sizes.patch_positions(k)) {
    return box_unit::patch;
  }
  return positions >= chunk_items ? box_unit::column : box_unit::item;
}

/// Loads each item of a broadcast input once, unless results will overwrite it. The walk has the
/// broadcast sides last, so its first turns cover the line that all the others share.
inline void share_slots(const line_schedule& schedule, const line_sizes& sizes, int k,
                        box_walk& walk) {
  walk.item_turns = sizes.run_items;
  walk.slot_mask = ~0U;
  if (walk.unit != box_unit::item || !sizes.is_only_read(k)) return;
  uint32_t slots_apart = schedule.edges[along_axis].items;
  for (const int side : {inner_lines, outer_lines}) {
    const uint32_t lines = schedule.edges[side].items;
    if (schedule.lines.arrays[k].across[side - inner_lines] == 0) {
      walk.slot_mask ^= (lines - 1) * slots_apart;
      walk.item_turns = covering(walk.item_turns, int(lines));
    }
    slots_apart *= lines;
  }
}

inline box_walk plan_walk(const line_schedule& schedule, const line_sizes& sizes, int k,
                          int thread_bits) {
  const line_array& array = schedule.lines.arrays[k];
  const box_edge* edges = schedule.edges;
  box_walk walk{};
  walk.unit = unit_for(schedule, sizes, k);
  walk.is_mirrored = int{walk.unit == box_unit::chunk && array.along < 0};
  walk.origin = array.origin - size_t(walk.is_mirrored * (hw::chunk_bytes - sizes.item_bytes[k]));
  share_slots(schedule, sizes, k, walk);

  int unit_bits[box_sides] = {};
  if (walk.unit != box_unit::item) unit_bits[along_axis] = log2_of(sizes.chunk_items(k));
  if (walk.unit == box_unit::patch) {
    unit_bits[along_axis] = log2_of(sizes.patch_positions(k));
    unit_bits[inner_lines] = log2_of(sizes.chunk_items(k));
  }
  const int64_t strides[] = {array.along, array.across[0], array.across[1]};
  const uint32_t slots_apart[] = {1, edges[0].items, edges[0].items * edges[1].items};

  for (int line = 0; line < 1 << unit_bits[inner_lines]; ++line) {
    walk.line_places[line] = swizzled(line * edges[along_axis].items * sizes.slot_bytes(k));
  }

  // The closest neighbours in memory first, and a side that is broadcast last.
  const auto distance = [&](int side) { return uint64_t(magnitude(strides[side])) - 1; };
  int order[] = {along_axis, inner_lines, outer_lines};
  for (const int pair : {0, 1, 0}) {
    if (distance(order[pair + 1]) < distance(order[pair])) std::swap(order[pair], order[pair + 1]);
  }

  box_walk::step lower_bits{};
  int number_bit = 0;
  for (const int side : order) {
    const int unit = 1 << unit_bits[side];
    const uint32_t units = edges[side].items / unit;
    const box_walk::field field{uint32_t(number_bit),
                                units - 1,
                                unit * slots_apart[side] * sizes.slot_bytes(k),
                                unit * edges[side].weight,
                                unit * strides[side],
                                int64_t(uint64_t(strides[side]) * edges[side].items)};
    walk.fields[side] = field;
    for (uint32_t bit = 1; bit < units; bit *= 2, ++number_bit) {
      if (number_bit < thread_bits) continue;
      // As a counter sets this bit, it clears the lower ones.
      const box_walk::step own{bit * field.bytes, swizzled(bit * field.slot_bytes),
                               bit * field.coordinates};
      walk.to_turn[number_bit - thread_bits] = {own.bytes - lower_bits.bytes,
                                                own.place ^ lower_bits.place,
                                                own.coordinates - lower_bits.coordinates};
      lower_bits = {lower_bits.bytes + own.bytes, lower_bits.place ^ own.place,
                    lower_bits.coordinates + own.coordinates};
    }
  }
  return walk;
}

/// The bytes of an array whose items fill them, with the axis innermost or next. Otherwise 0.
inline int64_t dense_bytes(const line_set& lines, const line_array& array, int64_t bytes) {
  const int axis_rank = lies_across(array) ? 1 : 0;
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    if (dimension == axis_rank) {
      if (lines.length > 1 && magnitude(array.along) != bytes) return 0;
      bytes *= lines.length;
    }
    if (lines.extents[dimension] > 1 && array.across[dimension] != bytes) return 0;
    bytes *= lines.extents[dimension];
  }
  return lines.dimensions == 2 && lines.joined.count == 0 ? bytes : 0;
}

inline line_prefetch plan_prefetch(const line_schedule& schedule, const line_sizes& sizes, int k,
                                   const box_walk& walk, int64_t bytes_ahead) {
  const line_set& lines = schedule.lines;
  const line_array& array = lines.arrays[k];
  const int64_t bytes = dense_bytes(lines, array, sizes.item_bytes[k]);
  if (bytes_ahead == 0 || bytes <= 2 * bytes_ahead + hw::cache_line_bytes) return {};

  // The boxes at one position along the axis are a step. Each takes an equal share of one.
  const box_edge* edges = schedule.edges;
  const auto positions = lesser<int64_t>(edges[along_axis].items, lines.length);
  const int64_t step = bytes / lines.length * positions;
  const int64_t share = (step - 1) / schedule.beside.by + 1;
  line_prefetch ahead{};
  ahead.position_bytes = array.along;
  for (int side = 0; side < box_sides; ++side) {
    ahead.box_bytes[side] = walk.fields[side].box_bytes;
  }
  if (lies_across(array)) ahead.box_bytes[inner_lines] = share;

  const auto backwards = lesser<int64_t>(array.along, 0);
  ahead.first = -backwards * (lines.length - positions);
  if (positions == lines.length) {
    // Across the axis, the boxes take a slab of lines in another order than its shares.
    if (lies_across(array) && bytes / lines.extents[1] > bytes_ahead) return {};
    ahead.first += bytes_ahead;
  } else if (step <= 2 * bytes_ahead) {
    ahead.first += (bytes_ahead + step - 1) / step * ahead.box_bytes[along_axis];
  } else {
    return {};
  }
  const uintptr_t lowest = array.origin + uintptr_t(backwards * (lines.length - 1));
  ahead.lowest = (lowest + hw::chunk_bytes - 1) & -uintptr_t{hw::chunk_bytes};
  const int64_t chunks = (share - 1) / hw::chunk_bytes + 1;
  const int64_t last = bytes - (chunks + 1) * hw::chunk_bytes;
  ahead.chunks = last >= 0 ? uint32_t(chunks) : 0;
  ahead.last = uint64_t(last);
  return ahead;
}

}  // namespace warpfold::detail
