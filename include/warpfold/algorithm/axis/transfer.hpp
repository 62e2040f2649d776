// Moves a box between global and shared memory, in the order that each array has in global memory.
#pragma once

#include <warpfold/algorithm/axis/patch.hpp>

namespace warpfold::detail {

/// A batch is read before any of it is stored, to have several loads in flight.
template <class Buffer>
WF_INLINE void load_by_items(walker from) {
  using item = typename Buffer::item;
  using bits = hw::storage_of<item>;
  constexpr int batch = lesser(+Buffer::run_items,
                               greater(hw::cache_line_bytes / greater(+Buffer::slot_bytes, 4), 1));
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < Buffer::run_items; first += batch) {
    bits loaded[batch] = {};
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (from.is_valid()) loaded[i] = load_item<item, bits>(from.address);
      from.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      Buffer::store(to.place, 0, loaded[i]);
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
      if (unit.is_valid()) {
        hw::copy_async(reinterpret_cast<hw::chunk*>(Buffer::at(unit.place)),
                       hw::global_pointer<const hw::chunk>(unit.address));
      }
    } else {
      const auto chunk = Buffer::template load<hw::chunk>(unit.place);
      if (unit.is_valid()) detail::store_item<hw::chunk>(unit.address, chunk);
    }
    unit.go_to(turn);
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
  const walker first = first_unit<Buffer>(job, at);
  if constexpr (Buffer::chunk_items > 1) {
    const box_unit unit = Buffer::walk(job).unit;
    if (unit == box_unit::chunk) return move_by_chunks<Loads, Buffer>(first);
    if (unit == box_unit::patch) return move_by_patches<Loads, Buffer, true>(job.schedule, first);
    if (unit == box_unit::column) return move_by_patches<Loads, Buffer, false>(job.schedule, first);
  }
  return Loads ? load_by_items<Buffer>(first) : store_by_items<Buffer>(first);
}

template <class... AtMostOne, class Job>
WF_INLINE stl::enable_if_t<sizeof...(AtMostOne) < 2> load_boxes([[maybe_unused]] const Job& job,
                                                                [[maybe_unused]] const box& at) {
  (move_box<true, AtMostOne>(job, at), ...);
}

/// Patches pass through registers, so the loads of two arrays are started before either is stored.
template <class First, class Second, class... Later, class Job>
WF_INLINE void load_boxes(const Job& job, const box& at) {
  bool are_patches = false;
  if constexpr (First::chunk_items > 1 && Second::chunk_items > 1) {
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
