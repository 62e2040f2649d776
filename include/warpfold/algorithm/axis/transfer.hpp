// Moves a box between global and shared memory, in the order that each array has in global memory.
#pragma once

#include <warpfold/algorithm/axis/patch.hpp>

namespace warpfold::detail {

/// Whether single items can go to shared memory without passing through registers.
template <class Item>
inline constexpr bool bypasses_registers =
    sizeof(Item) == alignof(Item) && sizeof(Item) >= 4 && sizeof(Item) <= hw::chunk_bytes;

/// Several loads in flight: all of them are started before any is finished.
template <class Buffer, int Count>
class item_loads {
 public:
  static constexpr int count = Count;

  WF_INLINE void start(int i, bool is_valid, uintptr_t address, [[maybe_unused]] uint32_t place) {
    if constexpr (bypasses_registers<item>) {
      hw::copy_or_clear_async<sizeof(item)>(is_valid, Buffer::at(place),
                                            hw::global_pointer<const void>(address));
    } else if (is_valid) {
      loaded_[i] = load_item<item, bits>(address);
    }
  }
  WF_INLINE void finish([[maybe_unused]] int i, [[maybe_unused]] uint32_t place) const {
    if constexpr (!bypasses_registers<item>) Buffer::store(place, 0, bits(loaded_[i]));
  }

 private:
  using item = typename Buffer::item;
  static constexpr bool is_narrow = sizeof(item) < 4 && is_power_of_two(sizeof(item));
  using bits = stl::conditional_t<is_narrow, unsigned_like<item>, hw::storage_of<item>>;

  stl::conditional_t<is_narrow, uint32_t, bits> loaded_[Count] = {};
};

template <class Buffer>
using batch_of_loads =
    item_loads<Buffer,
               bypasses_registers<typename Buffer::item>
                   ? lesser(+Buffer::run_items, 8)
                   : lesser(+Buffer::run_items,
                            greater(hw::cache_line_bytes / greater(+Buffer::slot_bytes, 4), 1))>;

template <class Buffer>
WF_INLINE void load_by_items(walker from, int turns) {
  constexpr int batch = batch_of_loads<Buffer>::count;
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < turns; first += batch) {
    batch_of_loads<Buffer> loads;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (i == 4 && turns <= 4) break;
      loads.start(i, from.is_valid(), from.address, from.place);
      from.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (i == 4 && turns <= 4) break;
      loads.finish(i, to.place);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

template <class Buffer>
WF_INLINE void store_by_items(walker to) {
  using item = typename Buffer::item;
  constexpr int batch = lesser(+Buffer::run_items, 8);
  WF_NO_UNROLL
  for (int first = 0; first < Buffer::run_items; first += batch) {
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const auto bits = Buffer::template load<hw::storage_of<item>>(to.place);
      if (to.is_valid()) detail::store_item<item>(to.address, bits);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

template <bool Loads, class Buffer>
WF_INLINE void move_by_chunks(walker unit) {
  WF_UNROLL
  for (int turn = 1; turn <= Buffer::run_items / Buffer::chunk_items; ++turn) {
    if constexpr (Loads) {
      hw::copy_or_clear_async<hw::chunk_bytes>(unit.is_valid(), Buffer::at(unit.place),
                                               hw::global_pointer<const void>(unit.address));
    } else {
      const auto chunk = Buffer::template load<hw::chunk>(unit.place);
      if (unit.is_valid()) detail::store_item<hw::chunk>(unit.address, chunk);
    }
    unit.go_to(turn);
  }
}

/// A warp's 32 chunks of an unaligned line, dealt out item by item. A lane's items then lie at
/// constant distances from its lowest address.
template <class Buffer>
class spread_items {
 public:
  WF_INLINE explicit spread_items(bool runs_down) {
    constexpr int count = Buffer::chunk_items;
    const int lane = hw::lane_index();
    const int lowest = lane + (runs_down ? (count - 1) * hw::warp_size : 0);
    first_ = lowest - lane * count;
    step_ = runs_down ? -hw::warp_size : hw::warp_size;
    bytes_ = (runs_down ? -first_ : first_) * Buffer::slot_bytes;
    place_ = Buffer::place_of(lowest ^ lane * count);
  }

  WF_INLINE bool is_valid(const walker& chunk, int i) const {
    return chunk.is_valid(first_ + i * step_);
  }
  WF_INLINE uintptr_t address(const walker& chunk, int i) const {
    return chunk.address + uintptr_t(bytes_) + uintptr_t(i * hw::warp_size * Buffer::slot_bytes);
  }
  WF_INLINE uint32_t place(const walker& chunk, int i) const {
    return chunk.place ^ place_ ^ Buffer::place_of(i * hw::warp_size);
  }

 private:
  int first_, step_, bytes_;  ///< from the lane's own chunk
  uint32_t place_;
};

template <class Buffer>
WF_INLINE void load_spread(const spread_items<Buffer>& mine, walker from) {
  constexpr int each = Buffer::chunk_items;
  constexpr int batch = greater(batch_of_loads<Buffer>::count / each, 1);
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < Buffer::run_items / each; first += batch) {
    item_loads<Buffer, batch * each> loads;
    WF_UNROLL
    for (int turn = 0; turn < batch; ++turn) {
      WF_UNROLL
      for (int i = 0; i < each; ++i) {
        loads.start(turn * each + i, mine.is_valid(from, i), mine.address(from, i),
                    mine.place(from, i));
      }
      from.go_to(turn + 1 < batch ? turn + 1 : first + batch);
    }
    WF_UNROLL
    for (int turn = 0; turn < batch; ++turn) {
      WF_UNROLL
      for (int i = 0; i < each; ++i) loads.finish(turn * each + i, mine.place(to, i));
      to.go_to(turn + 1 < batch ? turn + 1 : first + batch);
    }
  }
}

template <class Buffer>
WF_INLINE void store_spread(const spread_items<Buffer>& mine, walker to) {
  using item = typename Buffer::item;
  WF_NO_UNROLL
  for (int turn = 1; turn <= Buffer::run_items / Buffer::chunk_items; ++turn) {
    WF_UNROLL
    for (int i = 0; i < Buffer::chunk_items; ++i) {
      const auto bits = Buffer::template load<hw::storage_of<item>>(mine.place(to, i));
      if (mine.is_valid(to, i)) detail::store_item<item>(mine.address(to, i), bits);
    }
    to.go_to(turn);
  }
}

template <bool Loads, class Buffer>
WF_INLINE void move_spread(const walker& first, bool runs_down) {
  if constexpr (Loads) {
    load_spread(spread_items<Buffer>(runs_down), first);
  } else {
    store_spread(spread_items<Buffer>(runs_down), first);
  }
}

/// Fills this thread's run with its line's one item.
template <class Buffer>
WF_INLINE void load_repeated(const box& at) {
  using bits = unsigned_like<typename Buffer::item>;
  const place_in_box<Buffer::run_items> me(at);
  if (me.line_items == 0) return;
  const bits one = load_item<typename Buffer::item, bits>(at.address_of(Buffer::array, me.line, 0));
  array<bits, Buffer::chunk_items> copies;
  WF_UNROLL
  for (bits& each : copies.at) each = one;
  const uint32_t run = Buffer::place_of(me.thread * Buffer::run_items);
  WF_UNROLL
  for (int first = 0; first < Buffer::run_items; first += Buffer::chunk_items) {
    Buffer::store(run, first, copies);
  }
}

template <bool Loads, class Buffer, bool Wide>
WF_INLINE void move_by_patches(const line_schedule& schedule, const walker& first) {
  patches<Buffer, Wide> mine(schedule, first);
  return Loads ? mine.load() : mine.store();
}

template <class Buffer>
WF_INLINE walker first_unit(const typename Buffer::job_type& job, const box& at) {
  return {job.schedule, at, Buffer::array, Buffer::walk(job)};
}

/// After a load, the buffer may be read after wait_for_copies, a barrier and turn_chunks_round.
/// Before a store come turn_chunks_round and then a barrier.
template <bool Loads, class Buffer>
WF_INLINE void move_box(const typename Buffer::job_type& job, const box& at) {
  if constexpr (Loads && Buffer::chunk_items > 1) {
    if (Buffer::walk(job).unit == box_unit::repeated) return load_repeated<Buffer>(at);
  }
  const walker first = first_unit<Buffer>(job, at);
  if constexpr (Buffer::chunk_items > 1) {
    const box_unit unit = Buffer::walk(job).unit;
    if (unit == box_unit::chunk) return move_by_chunks<Loads, Buffer>(first);
    if (unit == box_unit::spread) {
      return move_spread<Loads, Buffer>(first, job.schedule.lines.arrays[Buffer::array].along < 0);
    }
    if (unit == box_unit::patch) return move_by_patches<Loads, Buffer, true>(job.schedule, first);
    if (unit == box_unit::column) return move_by_patches<Loads, Buffer, false>(job.schedule, first);
  }
  return Loads ? load_by_items<Buffer>(first, Buffer::walk(job).item_turns)
               : store_by_items<Buffer>(first);
}

template <class... AtMostOne, class Job>
WF_INLINE stl::enable_if_t<sizeof...(AtMostOne) < 2> load_boxes([[maybe_unused]] const Job& job,
                                                                [[maybe_unused]] const box& at) {
  (move_box<true, AtMostOne>(job, at), ...);
}

/// Patches pass through registers, so the loads of two arrays are started before either is
/// stored. Those of long runs do not fit there together, so the second array's only come as far as
/// L2.
template <class First, class Second, class... Later, class Job>
WF_INLINE void load_boxes(const Job& job, const box& at) {
  bool are_patches = false;
  constexpr int bytes = First::run_items * (First::slot_bytes + Second::slot_bytes);
  if constexpr (First::chunk_items > 1 && Second::chunk_items > 1 && bytes <= short_run_bytes) {
    are_patches =
        First::walk(job).unit == box_unit::patch && Second::walk(job).unit == box_unit::patch;
    if (are_patches) {
      patches<First, true> first(job.schedule, first_unit<First>(job, at));
      first.start_loading();
      patches<Second, true> second(job.schedule, first_unit<Second>(job, at));
      second.start_loading();
      first.finish_loading();
      second.finish_loading();
    }
  }
  if constexpr (First::chunk_items > 1 && Second::chunk_items > 1 && bytes > short_run_bytes) {
    if (First::walk(job).unit == box_unit::patch && Second::walk(job).unit == box_unit::patch) {
      patches<Second, true>(job.schedule, first_unit<Second>(job, at)).prefetch();
    }
  }
  if (!are_patches) {
    move_box<true, First>(job, at);
    move_box<true, Second>(job, at);
  }
  load_boxes<Later...>(job, at);
}

/// Reverses each chunk of this thread's run, if the array's chunks have their positions backwards.
template <class Buffer>
WF_INLINE void turn_chunks_round([[maybe_unused]] const typename Buffer::job_type& job) {
  if constexpr (Buffer::chunk_items > 1) {
    using row = array<unsigned_like<typename Buffer::item>, Buffer::chunk_items>;
    if (Buffer::walk(job).is_mirrored == 0) return;
    const uint32_t run = Buffer::place_of(int(hw::thread_index().x) * Buffer::run_items);
    WF_NO_UNROLL
    for (int first = 0; first < Buffer::run_items; first += Buffer::chunk_items) {
      const auto backwards = Buffer::template load<row>(run, first);
      row forwards;
      WF_UNROLL
      for (int i = 0; i < forwards.size(); ++i) forwards[i] = backwards[forwards.size() - 1 - i];
      Buffer::store(run, first, forwards);
    }
  }
}

}  // namespace warpfold::detail
