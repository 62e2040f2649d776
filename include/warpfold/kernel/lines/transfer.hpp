// Moves a box between global and shared memory, in the order that each array has in global memory.
#pragma once

#include <warpfold/kernel/lines/box.hpp>
#include <warpfold/kernel/lines/stage.hpp>

#ifndef WF_X_BATCH
#define WF_X_BATCH 16
#endif

namespace warpfold::detail {

/// A thread's way through a box_walk whose units have that many positions and lines.
template <class Stage, int Positions, int Lines>
class walker {
 public:
  static constexpr int turns = Stage::run_items / (Positions * Lines);

  uintptr_t address;
  uint32_t place;

  WF_INLINE walker(const line_schedule& schedule, const box& at)
      : walk_(schedule.walks[Stage::role]) {
    const line_array& array = schedule.lines.arrays[Stage::role];
    const auto coordinate = [&](int side, int unit) {
      return int(hw::thread_index().x >> walk_.thread_shift[side]) * unit & (at.side(side) - 1);
    };
    const int position = coordinate(along_axis, Positions);
    const int inner = coordinate(inner_lines, Lines);
    const int outer = coordinate(outer_lines, 1);
    address = at.corner(Stage::role) +
              uintptr_t(position * array.along + inner * array.across[0] + outer * array.across[1]);
    place =
        Stage::place_of((outer << at.bits(inner_lines) | inner) << at.bits(along_axis) | position);

    // Each coordinate starts so high that it overflows its side just where it stops being valid.
    const auto packed = [&](int first, int second, int third) {
      return uint32_t(((third << (at.bits(inner_lines) + 1)) + second)
                      << (at.bits(along_axis) + 1)) +
             first;
    };
    overflows_ = packed(at.side(along_axis), at.side(inner_lines), at.side(outer_lines));
    coordinates_ = packed(position, inner, outer) + overflows_ -
                   packed(at.valid[along_axis], at.valid[inner_lines], at.valid[outer_lines]);
  }

  WF_INLINE bool is_valid(int position_in_unit = 0) const {
    return ((coordinates_ + position_in_unit) & overflows_) == 0;
  }

  /// `turn` follows the one that has just been taken.
  WF_INLINE void go_to(int turn) {
    const box_walk::step& step = walk_.to_turn[hw::lowest_bit(turn)];
    address += uintptr_t(step.bytes);
    place ^= step.slot;
    coordinates_ += step.coordinates;
  }

 private:
  const box_walk& walk_;
  uint32_t coordinates_, overflows_;
};

/// A batch is read before any of it is stored, to have several loads in flight.
template <class Stage>
WF_INLINE void load_by_items(const line_schedule& schedule, const box& at) {
  using item = typename Stage::item;
  using bits = hw::pieces_of<item>;
  constexpr int batch =
      lesser(+Stage::run_items, greater(WF_X_BATCH * 4 / greater(+Stage::slot_bytes, 4), 1));
  walker<Stage, 1, 1> from(schedule, at);
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < from.turns; first += batch) {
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
WF_INLINE void store_by_items(const line_schedule& schedule, const box& at) {
  using item = typename Stage::item;
  constexpr int batch = lesser(+Stage::run_items, 8);
  walker<Stage, 1, 1> to(schedule, at);
  WF_NO_UNROLL
  for (int first = 0; first < to.turns; first += batch) {
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const auto bits = Stage::template load<hw::pieces_of<item>>(to.place);
      if (to.is_valid()) detail::store_item<item>(to.address, bits);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

/// Where the axis runs down through memory, a chunk starts at its last position.
template <class Stage>
WF_INLINE bool runs_down(const line_schedule& schedule) {
  return schedule.lines.arrays[Stage::role].along < 0;
}

template <bool Loads, class Stage>
WF_INLINE void move_by_chunks(const line_schedule& schedule, const box& at) {
  walker<Stage, Stage::chunk_items, 1> unit(schedule, at);
  if (runs_down<Stage>(schedule)) unit.address -= hw::chunk_bytes - Stage::slot_bytes;
  WF_UNROLL
  for (int turn = 1; turn <= unit.turns; ++turn) {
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
  using walk = walker<Stage, positions, lines>;

  static WF_INLINE uint32_t place_of_line(const walk& unit, const box& at, int line) {
    return unit.place ^ Stage::place_of(line << at.bits(along_axis));
  }
};

template <class Stage>
WF_INLINE void load_by_patches(const line_schedule& schedule, const box& at) {
  using shape = patch<Stage>;
  const int64_t along = schedule.lines.arrays[Stage::role].along;
  typename shape::walk from(schedule, at);
  auto to = from;
  array<hw::chunk, shape::positions> held[shape::walk::turns] = {};
  WF_UNROLL
  for (int turn = 0; turn < from.turns; ++turn) {
    WF_UNROLL
    for (int i = 0; i < shape::positions; ++i) {
      if (from.is_valid(i)) held[turn][i] = load_item<hw::chunk>(from.address + i * along);
    }
    from.go_to(turn + 1);
  }
  WF_UNROLL
  for (int turn = 0; turn < to.turns; ++turn) {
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
WF_INLINE void store_by_patches(const line_schedule& schedule, const box& at) {
  using shape = patch<Stage>;
  const int64_t along = schedule.lines.arrays[Stage::role].along;
  typename shape::walk to(schedule, at);
  WF_UNROLL
  for (int turn = 0; turn < to.turns; ++turn) {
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

/// The stage may be read after wait_for_copies, a barrier and turn_chunks_round.
template <class Stage>
WF_INLINE void load_box([[maybe_unused]] const line_schedule& schedule,
                        [[maybe_unused]] const box& at) {
  if constexpr (Stage::chunk_items > 1) {
    const box_unit unit = schedule.walks[Stage::role].unit;
    if (unit == box_unit::chunk) return move_by_chunks<true, Stage>(schedule, at);
    if (unit == box_unit::patch) return load_by_patches<Stage>(schedule, at);
  }
  if constexpr (Stage::slot_bytes != 0) load_by_items<Stage>(schedule, at);
}

/// After turn_chunks_round and a barrier.
template <class Stage>
WF_INLINE void store_box([[maybe_unused]] const line_schedule& schedule,
                         [[maybe_unused]] const box& at) {
  if constexpr (Stage::chunk_items > 1) {
    const box_unit unit = schedule.walks[Stage::role].unit;
    if (unit == box_unit::chunk) return move_by_chunks<false, Stage>(schedule, at);
    if (unit == box_unit::patch) return store_by_patches<Stage>(schedule, at);
  }
  if constexpr (Stage::slot_bytes != 0) store_by_items<Stage>(schedule, at);
}

/// Reverses each chunk of this thread's run, if the array's chunks have their positions backwards.
template <class Stage>
WF_INLINE void turn_chunks_round([[maybe_unused]] const line_schedule& schedule) {
  if constexpr (Stage::chunk_items > 1) {
    using row = typename patch<Stage>::row;
    if (schedule.walks[Stage::role].unit != box_unit::chunk || !runs_down<Stage>(schedule)) return;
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
