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

/// `count` items from that address on, `step` bytes apart.
struct run_span {
  uintptr_t first;
  int64_t step;
  int count;

  WF_INLINE bool is_in_chunks(int item_bytes) const {
    return step == item_bytes &&
           (count == 0 || (first | uintptr_t(count * step)) % hw::chunk_bytes == 0);
  }
};

/// A lane moves whole chunks if all the warp's runs are `InChunks`, and otherwise items. All lanes
/// must make the same calls, with the same step. Each warp has WarpBytes of shared memory.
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
    publish(span);
    units loaded{};
    WF_UNROLL
    for (int turn = 0; turn < per_run; ++turn) {
      visit_unit(turn, span,
                 [&](uintptr_t address) { loaded[turn] = load_item<moved, unit>(address); });
    }
    hw::sync_warp();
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
    publish(span);
    WF_UNROLL
    for (int turn = 0; turn < per_run; ++turn) {
      unit each;
      hw::load(each, unit_at(turn));
      visit_unit(turn, span, [&](uintptr_t address) { detail::store_item<moved>(address, each); });
    }
  }

 private:
  static constexpr int room_bytes = int(staged_run_bytes(sizeof(T)));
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

  static WF_INLINE void publish(const run_span& span) {
    const uint64_t word = span.count == 0 ? 0 : span.first | uint64_t(span.count) << count_shift;
    hw::store(room(hw::lane_index()) + sizeof(run), word);
    hw::sync_warp();
  }

  template <class Visit>
  static WF_INLINE void visit_unit(int turn, const run_span& span, const Visit& visit) {
    uint64_t word;
    hw::load(word, room_at(turn) + sizeof(run));
    const unsigned item = own_unit() * (two_way_run_items / per_run);
    const uint64_t address = word % (uint64_t{1} << count_shift) + uint64_t(item * span.step);
    if (item < unsigned(word >> count_shift)) visit(address);
  }
};

}  // namespace warpfold::detail
