// Plans how each array of a call along an axis moves, once the box has its sides.
#pragma once

#include <warpfold/plan/line_call.hpp>

#ifndef WF_X_KNOB
#define WF_X_KNOB(name, value) (value)
#endif

namespace warpfold::detail {

/// Whether every step but that along `side` keeps a chunk aligned.
inline bool steps_by_chunks(const line_set& lines, const line_array& array, box_side side) {
  int64_t steps = side == along_axis ? array.across[0] : array.along;
  for (int dimension = 1; dimension < lines.dimensions; ++dimension)
    steps |= array.across[dimension];
  return steps % hw::chunk_bytes == 0;
}

/// The widest unit that the array's layout allows.
inline box_unit unit_for(const line_schedule& schedule, const line_sizes& sizes, int role) {
  const line_set& lines = schedule.lines;
  const line_array& array = lines.arrays[role];
  const int item_bytes = sizes.item_bytes[role];
  const int chunk_items = sizes.chunk_items(role);
  const int positions = int(schedule.edges[along_axis].items);
  if (chunk_items == 1) return box_unit::item;

  const uintptr_t first_chunk = array.origin + (array.along < 0 ? item_bytes : 0);
  if (magnitude(array.along) == item_bytes && first_chunk % hw::chunk_bytes == 0 &&
      lines.length % chunk_items == 0 && lines.segments.offsets == nullptr &&
      steps_by_chunks(lines, array, along_axis)) {
    return box_unit::chunk;
  }
  // A narrower box would move a sector or less at a time.
  const int least_lines = WF_X_KNOB(patch, 4) * chunk_items;
  if (array.across[0] == item_bytes && array.origin % hw::chunk_bytes == 0 &&
      lines.extents[0] % chunk_items == 0 &&
      int(schedule.edges[inner_lines].items) >= least_lines &&
      positions >= sizes.patch_positions(role) && steps_by_chunks(lines, array, inner_lines)) {
    return box_unit::patch;
  }
  return box_unit::item;
}

inline box_walk plan_walk(const line_schedule& schedule, const line_sizes& sizes, int role,
                          int thread_bits) {
  const line_array& array = schedule.lines.arrays[role];
  const box_edge* edges = schedule.edges;
  box_walk walk{};
  walk.unit = unit_for(schedule, sizes, role);
  walk.is_mirrored = int{walk.unit == box_unit::chunk && array.along < 0};
  walk.origin =
      array.origin - size_t(walk.is_mirrored * (hw::chunk_bytes - sizes.item_bytes[role]));

  int unit_bits[box_sides] = {};
  if (walk.unit == box_unit::chunk) unit_bits[along_axis] = log2_of(sizes.chunk_items(role));
  if (walk.unit == box_unit::patch) {
    unit_bits[along_axis] = log2_of(sizes.patch_positions(role));
    unit_bits[inner_lines] = log2_of(sizes.chunk_items(role));
  }
  const int64_t strides[] = {array.along, array.across[0], array.across[1]};
  const uint32_t slots_apart[] = {1, edges[0].items, edges[0].items * edges[1].items};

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
                                unit * slots_apart[side] * sizes.slot_bytes(role),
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

/// Nothing, unless the input is dense and the blocks go through it in about the order of memory.
inline line_prefetch plan_prefetch(const line_schedule& schedule, const line_sizes& sizes, int role,
                                   uint32_t blocks, int64_t bytes_ahead) {
  const line_set& lines = schedule.lines;
  const line_array& array = lines.arrays[role];
  const int axis_rank = lies_across(array) ? 1 : 0;
  if (schedule.beside.by != (axis_rank == 1 ? schedule.across[0].by : 1)) return {};
  int64_t bytes = sizes.item_bytes[role];
  for (int dimension = 0; dimension < lines.dimensions; ++dimension) {
    if (dimension == axis_rank) {
      if (lines.length > 1 && magnitude(array.along) != bytes) return {};
      bytes *= lines.length;
    }
    if (lines.extents[dimension] > 1 && array.across[dimension] != bytes) return {};
    bytes *= lines.extents[dimension];
  }
  const int64_t out_of_order =
      magnitude(array.along) *
      (array.along < 0 ? lines.length
                       : lesser<int64_t>(lines.length, schedule.edges[along_axis].items));
  if (bytes_ahead == 0 || out_of_order > WF_X_KNOB(band, 1) * bytes_ahead || bytes_ahead >= bytes)
    return {};

  const uintptr_t lowest =
      array.origin + uintptr_t(lesser<int64_t>(array.along, 0) * (lines.length - 1));
  const uintptr_t first =
      (lowest + uintptr_t(bytes_ahead) + hw::chunk_bytes - 1) & -uintptr_t{hw::chunk_bytes};
  const int64_t chunks = (bytes / hw::chunk_bytes + blocks - 1) / blocks;
  const int64_t left = int64_t(lowest - first) + bytes;
  if (chunks == 0 || left <= 0) return {};
  return {first, uint32_t(chunks), uint32_t(left / (chunks * hw::chunk_bytes))};
}

}  // namespace warpfold::detail
