// Moves a box between global and shared memory, in the order that each array has in global memory.
#pragma once

#include <warpfold/kernel/lines/box.hpp>
#include <warpfold/kernel/lines/stage.hpp>

#ifndef WF_X_BATCH
#define WF_X_BATCH 16
#endif

namespace warpfold::detail {

/// A thread's way through a box_walk.
class walker {
 public:
  uintptr_t address;
  uint32_t place;

  WF_INLINE walker(const line_schedule& schedule, const box& at, int role)
      : address(at.corner(role)),
        place(0),
        walk_(schedule.walks[role]),
        coordinates_(schedule.overflow_bits),
        overflow_bits_(schedule.overflow_bits) {
    WF_UNROLL
    for (int side = 0; side < box_sides; ++side) {
      const box_walk::field& field = walk_.fields[side];
      const uint32_t units = hw::thread_index().x >> field.shift & field.mask;
      address += uintptr_t(units * field.bytes);
      place += units * field.slot_bytes;
      // Each coordinate starts so high that it overflows just where it stops being valid.
      coordinates_ += units * field.coordinates - at.valid[side] * schedule.edges[side].weight;
    }
    place = swizzled(place);
  }

  WF_INLINE bool is_valid(int position_in_unit = 0) const {
    return ((coordinates_ + position_in_unit) & overflow_bits_) == 0;
  }

  /// `turn` follows the one that has just been taken.
  WF_INLINE void go_to(int turn) {
    const box_walk::step& step = walk_.to_turn[hw::lowest_bit(turn)];
    address += uintptr_t(step.bytes);
    place ^= step.place;
    coordinates_ += step.coordinates;
  }

 private:
  const box_walk& walk_;
  uint32_t coordinates_, overflow_bits_;
};

/// A batch is read before any of it is stored, to have several loads in flight.
template <class Stage>
WF_INLINE void load_by_items(walker from) {
  using item = typename Stage::item;
  using bits = hw::pieces_of<item>;
  constexpr int batch =
      lesser(+Stage::run_items, greater(WF_X_BATCH * 4 / greater(+Stage::slot_bytes, 4), 1));
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < Stage::run_items; first += batch) {
    bits held[batch] = {};
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (from.is_valid()) held[i] = load_item<item, bits>(from.address);
      from.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      Stage::store(to.place, 0, held[i]);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

template <class Stage>
WF_INLINE void store_by_items(walker to) {
  using item = typename Stage::item;
  constexpr int batch = lesser(+Stage::run_items, 8);
  WF_NO_UNROLL
  for (int first = 0; first < Stage::run_items; first += batch) {
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const auto bits = Stage::template load<hw::pieces_of<item>>(to.place);
      if (to.is_valid()) detail::store_item<item>(to.address, bits);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

template <bool Loads, class Stage>
WF_INLINE void move_by_chunks(walker unit) {
  WF_UNROLL
  for (int turn = 1; turn <= Stage::run_items / Stage::chunk_items; ++turn) {
    if constexpr (Loads) {
      if (unit.is_valid()) {
        hw::copy_async(reinterpret_cast<hw::chunk*>(Stage::at(unit.place)),
                       hw::global_pointer<const hw::chunk>(unit.address));
      }
    } else {
      const auto chunk = Stage::template load<hw::chunk>(unit.place);
      if (unit.is_valid()) detail::store_item<hw::chunk>(unit.address, chunk);
    }
    unit.go_to(turn);
  }
}

/// The items of a patch as bits: a row for each position, or a column for each line.
template <class Stage>
struct patch {
  static constexpr int positions = Stage::patch_positions, lines = Stage::chunk_items;
  using bits = unsigned_like<typename Stage::item>;
  using row = array<bits, lines>;
  using column = array<bits, positions>;
  static constexpr int turns = Stage::run_items / (positions * lines);

  static WF_INLINE uint32_t place_of_line(const walker& unit, const box& at, int line) {
    return unit.place ^ Stage::place_of(line << at.bits(along_axis));
  }
};

template <class Stage>
WF_INLINE void load_by_patches(walker from, const box& at, int64_t along) {
  using shape = patch<Stage>;
  auto to = from;
  array<hw::chunk, shape::positions> held[shape::turns] = {};
  WF_UNROLL
  for (int turn = 0; turn < shape::turns; ++turn) {
    WF_UNROLL
    for (int i = 0; i < shape::positions; ++i) {
      if (from.is_valid(i)) held[turn][i] = load_item<hw::chunk>(from.address + i * along);
    }
    from.go_to(turn + 1);
  }
  WF_UNROLL
  for (int turn = 0; turn < shape::turns; ++turn) {
    const auto rows = detail::bit_cast<array<typename shape::row, shape::positions>>(held[turn]);
    WF_UNROLL
    for (int line = 0; line < shape::lines; ++line) {
      typename shape::column column;
      WF_UNROLL
      for (int i = 0; i < shape::positions; ++i) column[i] = rows[i][line];
      Stage::store(shape::place_of_line(to, at, line), 0, column);
    }
    to.go_to(turn + 1);
  }
}

template <class Stage>
WF_INLINE void store_by_patches(walker to, const box& at, int64_t along) {
  using shape = patch<Stage>;
  WF_UNROLL
  for (int turn = 0; turn < shape::turns; ++turn) {
    typename shape::row rows[shape::positions];
    WF_UNROLL
    for (int line = 0; line < shape::lines; ++line) {
      const auto column =
          Stage::template load<typename shape::column>(shape::place_of_line(to, at, line));
      WF_UNROLL
      for (int i = 0; i < shape::positions; ++i) rows[i][line] = column[i];
    }
    WF_UNROLL
    for (int i = 0; i < shape::positions; ++i) {
      if (to.is_valid(i)) detail::store_item<hw::chunk>(to.address + i * along, rows[i]);
    }
    to.go_to(turn + 1);
  }
}

/// After a load, the stage may be read after wait_for_copies, a barrier and turn_chunks_round.
/// Before a store come the last two in the other order.
template <bool Loads, class Stage>
WF_INLINE void move_box([[maybe_unused]] const line_schedule& schedule,
                        [[maybe_unused]] const box& at) {
  if constexpr (Stage::slot_bytes != 0) {
    const walker first(schedule, at, Stage::role);
    if constexpr (Stage::chunk_items > 1) {
      const box_unit unit = schedule.walks[Stage::role].unit;
      const int64_t along = schedule.lines.arrays[Stage::role].along;
      if (unit == box_unit::chunk) return move_by_chunks<Loads, Stage>(first);
      if (unit == box_unit::patch) {
        return Loads ? load_by_patches<Stage>(first, at, along)
                     : store_by_patches<Stage>(first, at, along);
      }
    }
    return Loads ? load_by_items<Stage>(first) : store_by_items<Stage>(first);
  }
}

/// Reverses each chunk of this thread's run, if the array's chunks have their positions backwards.
template <class Stage>
WF_INLINE void turn_chunks_round([[maybe_unused]] const line_schedule& schedule) {
  if constexpr (Stage::chunk_items > 1) {
    using row = typename patch<Stage>::row;
    if (schedule.walks[Stage::role].is_mirrored == 0) return;
    const uint32_t run = Stage::place_of(int(hw::thread_index().x) * Stage::run_items);
    WF_NO_UNROLL
    for (int first = 0; first < Stage::run_items; first += Stage::chunk_items) {
      const auto backwards = Stage::template load<row>(run, first);
      row forwards;
      WF_UNROLL
      for (int i = 0; i < forwards.size(); ++i) forwards[i] = backwards[forwards.size() - 1 - i];
      Stage::store(run, first, forwards);
    }
  }
}

/// For one thread.
WF_INLINE void prefetch_share(const line_prefetch& share, uint32_t block) {
  if (block >= share.blocks) return;
  const uintptr_t first = share.first + uintptr_t{block} * share.chunks * hw::chunk_bytes;
  hw::prefetch_to_l2(hw::global_pointer<const hw::chunk>(first), int(share.chunks));
}

}  // namespace warpfold::detail
