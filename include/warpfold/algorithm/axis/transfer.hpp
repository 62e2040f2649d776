// Moves a box between global and shared memory, in the order that each array has in global memory.
#pragma once

#include <warpfold/algorithm/axis/patch.hpp>

namespace warpfold::detail {

/// A batch is read before any of it is stored, to have several loads in flight.
template <class Stage>
WF_INLINE void load_by_items(walker from) {
  using item = typename Stage::item;
  using bits = hw::storage_of<item>;
  constexpr int batch =
      lesser(+Stage::run_items, greater(hw::cache_line_bytes / greater(+Stage::slot_bytes, 4), 1));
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
      const auto bits = Stage::template load<hw::storage_of<item>>(to.place);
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

template <bool Loads, class Stage, bool Wide>
WF_INLINE void move_by_patches(const line_schedule& schedule, const walker& first) {
  patches<Stage, Wide> mine(schedule, first);
  return Loads ? mine.load() : mine.store();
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
      if (unit == box_unit::chunk) return move_by_chunks<Loads, Stage>(first);
      if (unit == box_unit::patch) return move_by_patches<Loads, Stage, true>(schedule, first);
      if (unit == box_unit::column) return move_by_patches<Loads, Stage, false>(schedule, first);
    }
    return Loads ? load_by_items<Stage>(first) : store_by_items<Stage>(first);
  }
}

/// Has the loads of both in flight at once, where they pass through registers.
template <class First, class Second>
WF_INLINE void load_boxes(const line_schedule& schedule, const box& at) {
  if constexpr (First::chunk_items > 1 && Second::chunk_items > 1) {
    if (schedule.walks[First::role].unit == box_unit::patch &&
        schedule.walks[Second::role].unit == box_unit::patch) {
      patches<First, true> first(schedule, {schedule, at, First::role});
      first.start_loading();
      patches<Second, true> second(schedule, {schedule, at, Second::role});
      second.start_loading();
      first.finish_loading();
      return second.finish_loading();
    }
  }
  move_box<true, First>(schedule, at);
  move_box<true, Second>(schedule, at);
}

/// Reverses each chunk of this thread's run, if the array's chunks have their positions backwards.
template <class Stage>
WF_INLINE void turn_chunks_round([[maybe_unused]] const line_schedule& schedule) {
  if constexpr (Stage::chunk_items > 1) {
    using row = array<unsigned_like<typename Stage::item>, Stage::chunk_items>;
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

}  // namespace warpfold::detail
