// Moves the runs of a warp's threads between global memory and their registers, through shared
// memory. Neighbouring lanes then touch neighbouring addresses, wherever the runs lie.
#pragma once

#include <warpfold/algorithm/axis/backward/two_way.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

/// A run's room is followed by a chunk that says where the run lies, and that spreads the rooms
/// over the banks. The widest items need no staging.
WF_HOST_DEVICE constexpr int64_t staged_run_bytes(size_t item_bytes) {
  return item_bytes < hw::chunk_bytes ? two_way_run_items * int64_t(item_bytes) + hw::chunk_bytes
                                      : 0;
}

constexpr int warp_run_items = hw::warp_size * two_way_run_items;

/// `count` items from that address on, `step` bytes apart.
struct run_span {
  uintptr_t first;
  int64_t step;
  int count;
  /// The items from the first to the sequence's end, up to warp_run_items either way.
  int to_end;
  bool are_consecutive;  ///< whether the warp's runs follow each other in one sequence

  WF_INLINE bool is_in_chunks(int item_bytes) const {
    return step == item_bytes &&
           (count == 0 || (first | uintptr_t(count * step)) % hw::chunk_bytes == 0);
  }
};

/// A lane moves whole chunks if all the warp's runs are `InChunks`, and otherwise items. All lanes
/// must make the same calls, with the same step, which fits an int. Each warp has WarpBytes of
/// shared memory.
template <class T, bool InChunks, int WarpBytes>
class staged_runs {
 public:
  using run = array<hw::storage_of<T>, two_way_run_items>;
  using moved = stl::conditional_t<InChunks, hw::chunk, T>;
  using unit = hw::storage_of<moved>;
  static constexpr int per_run = sizeof(run) / sizeof(unit);
  /// One lane's share of the warp's runs.
  using units = array<unit, per_run>;

  /// The items past a run's count are 0.
  static WF_INLINE units load(const run_span& span) {
    units loaded{};
    for_each_unit(
        span, [&](int turn, uintptr_t address) { loaded[turn] = load_item<moved, unit>(address); });
    return loaded;
  }

  static WF_INLINE run own_run(const units& loaded) {
    WF_UNROLL
    for (int turn = 0; turn < per_run; ++turn) hw::store(unit_at(turn), loaded[turn]);
    hw::sync_warp();
    hw::storage_of<run> own;
    hw::load(own, room(hw::lane_index()));
    hw::sync_warp();
    return detail::bit_cast<run>(own);
  }

  static WF_INLINE void store(const run_span& span, const run& own) {
    hw::store(room(hw::lane_index()), detail::bit_cast<hw::storage_of<run>>(own));
    hw::sync_warp();
    units stored;
    WF_UNROLL
    for (int turn = 0; turn < per_run; ++turn) hw::load(stored[turn], unit_at(turn));
    for_each_unit(span, [&](int turn, uintptr_t address) {
      detail::store_item<moved>(address, stored[turn]);
    });
  }

 private:
  static constexpr int room_bytes = int(staged_run_bytes(sizeof(T)));
  static constexpr int unit_items = two_way_run_items / per_run;
  /// One word has a run's address, and above it its count.
  static constexpr int count_shift = 59;

  static WF_INLINE char* room(unsigned lane) {
    return reinterpret_cast<char*>(hw::dynamic_shared()) +
           (hw::thread_index().x / hw::warp_size * WarpBytes + lane * room_bytes);
  }
  /// At each turn the warp moves a few whole runs.
  static WF_INLINE char* room_at(int turn) {
    return room(unsigned(hw::lane_index()) / per_run) +
           turn * (hw::warp_size / per_run) * room_bytes;
  }
  static WF_INLINE unsigned own_unit() { return unsigned(hw::lane_index()) % per_run; }
  static WF_INLINE char* unit_at(int turn) { return room_at(turn) + own_unit() * sizeof(unit); }

  /// Calls `visit(turn, address)` for those of this lane's units that exist.
  template <class Visit>
  static WF_INLINE void for_each_unit(const run_span& span, const Visit& visit) {
    const int64_t step = InChunks ? int{sizeof(T)} : int(span.step);
    if (span.are_consecutive) {
      constexpr int turn_items = hw::warp_size * unit_items;
      const int first = hw::lane_index() * (unit_items - two_way_run_items);
      const uintptr_t origin = hw::kept_apart(span.first + uintptr_t(first * step));
      WF_UNROLL
      for (int turn = 0; turn < per_run; ++turn) {
        const uintptr_t address = hw::kept_apart(origin + uintptr_t(turn * turn_items * step));
        if (turn * turn_items < span.to_end - first) visit(turn, address);
      }
      return;
    }
    const uint64_t own = span.count == 0 ? 0 : span.first | uint64_t(span.count) << count_shift;
    hw::store(room(hw::lane_index()) + sizeof(run), own);
    hw::sync_warp();
    const unsigned item = own_unit() * unit_items;
    const uintptr_t offset = hw::kept_apart(uintptr_t(item * step));
    WF_UNROLL
    for (int turn = 0; turn < per_run; ++turn) {
      uint64_t word;
      hw::load(word, room_at(turn) + sizeof(run));
      const uintptr_t address = hw::kept_apart(word % (uint64_t{1} << count_shift) + offset);
      if (item < unsigned(word >> count_shift)) visit(turn, address);
    }
    hw::sync_warp();
  }
};

}  // namespace warpfold::detail
