// The kernel that spreads the gradients of segments whose rows are narrow.
//
// A warp takes a tile of positions. It prepares each segment that reaches into the tile once, in
// shared memory at the segment's first position there, and an item then looks that place up.
#pragma once

#include <warpfold/algorithm/axis/backward/spread_kernel.hpp>
#include <warpfold/order/lanes.hpp>

namespace warpfold::detail {

constexpr int max_tile_turns = 16;

WF_HOST_DEVICE constexpr int tile_turns_for(size_t prepared_bytes) {
  return lesser(int(128 / prepared_bytes), +max_tile_turns);
}

/// A warp's shared memory has an index for each position, and then the prepared values.
constexpr int tile_index_bytes = 2 * hw::warp_size * max_tile_turns;
WF_HOST_DEVICE constexpr int tile_bytes_for(size_t prepared_bytes) {
  return tile_index_bytes + hw::warp_size * tile_turns_for(prepared_bytes) * int(prepared_bytes);
}

/// The job's `threads` count warps, and its `rounds` their tiles. A row has `width` items,
/// `to_next_item` apart, and `to_next_turn` leads to the next row.
template <class Form>
struct spread_tiles_kernel {
  using math = no_math;
  static constexpr int max_threads = spread_threads;
  static constexpr int resident_blocks = sizeof(typename Form::formula::accumulator) > 4 ? 3
                                         : Form::formula::reads_items                    ? 4
                                                                                         : 5;

  spread_job job;

  WF_INLINE void operator()() const {
    const uint32_t number = spread_job::own_number() / hw::warp_size;
    if (number >= job.threads) return;
    tile own{job.place_numbered(number), uint32_t(hw::lane_index())};
    own.column = job.width.split(own.row);
    own.rows = job.width.quotient(hw::warp_size);
    own.corner = own.corner.after(own.column, job.to_next_item);
    segment_range in_memory{1, 0};
    WF_NO_UNROLL
    for (int round = 0; round < job.rounds; ++round) {
      const int64_t left = job.finder.offsets.length - own.corner.position;
      if (left <= 0) return;
      own.positions = uint32_t(lesser<int64_t>(own.rows * turns, left));
      take(own, in_memory);
      own.corner = own.corner.after(own.rows * turns, job.to_next_turn);
    }
  }

 private:
  using formula = typename Form::formula;
  using steps = spread_steps<Form>;
  using prepared = prepared_by<formula>;
  static constexpr int turns = tile_turns_for(sizeof(prepared));
  using items = array<hw::storage_of<typename Form::item>, turns>;
  using index_list = array<uint16_t, max_tile_turns>;

  struct tile {
    spread_place corner;  ///< in the lane's column
    uint32_t row;         ///< the lane's first. It is `rows` in a lane that is left over
    uint32_t column = 0;
    uint32_t rows = 0;  ///< of one turn
    uint32_t positions = 0;

    WF_INLINE uint32_t row_of(int64_t position) const {
      return uint32_t(clamped<int64_t>(position - corner.position, 0, positions));
    }
  };

  /// Those of the tile that belong to this launch's segments.
  struct own_rows {
    uint32_t first, count;

    WF_INLINE bool has(uint32_t row) const { return row - first < count; }
  };

  /// Those that may reach into a tile.
  struct segment_range {
    uint32_t lowest, highest;
  };

  WF_INLINE void take(const tile& own, segment_range& in_memory) const {
    own_rows wanted = rows_of(own);
    if (wanted.count == 0) return;
    if (own.row == own.rows) wanted.count = 0;
    items x{};
    if constexpr (formula::reads_items) {
      for_each_turn(own, formula::x, [&](int turn, uint32_t row, uintptr_t address) {
        if (wanted.has(row))
          x[turn] = load_item<typename Form::item, hw::storage_of<typename Form::item>>(address);
      });
    }
    const int64_t first = own.corner.position;
    const segment_range range{
        greater(job.finder.entry_up_to(first), uint32_t(job.first_segment)),
        lesser(job.finder.entry_from(first + own.positions), uint32_t(job.last_segment))};
    // A segment that filled the last tile may fill this one too.
    if (in_memory.lowest != range.highest || in_memory.highest != range.highest)
      prepare_segments(own, range);
    in_memory = job.is_sliced() ? segment_range{1, 0} : range;

    if (formula::is_brief && range.lowest == range.highest) {
      store<true>(own, wanted, x);
    } else {
      store<false>(own, wanted, x);
    }
  }

  template <bool IsOneSegment>
  WF_INLINE void store(const tile& own, const own_rows& wanted, const items& x) const {
    const prepared* const of_column = values() + own.column;
    const prepared only = of_column[IsOneSegment ? indices()[own.positions - 1] : 0];
    for_each_turn(own, formula::out, [&](int turn, uint32_t row, uintptr_t address) {
      if (!formula::is_brief && !wanted.has(row)) return;
      const auto found = steps::result(IsOneSegment ? only : of_column[indices()[row]], x[turn],
                                       own.corner.position + row);
      if (wanted.has(row)) detail::store_item<typename Form::out>(address, found);
    });
  }

  static WF_INLINE char* memory() {
    return reinterpret_cast<char*>(hw::dynamic_shared()) +
           hw::thread_index().x / hw::warp_size * tile_bytes_for(sizeof(prepared));
  }
  static WF_INLINE uint16_t* indices() { return reinterpret_cast<uint16_t*>(memory()); }
  static WF_INLINE prepared* values() {
    return reinterpret_cast<prepared*>(memory() + tile_index_bytes);
  }

  WF_INLINE own_rows rows_of(const tile& own) const {
    if (!job.is_sliced()) return {0, own.positions};
    const uint32_t first = own.row_of(job.finder.offset(job.first_segment));
    return {first, greater(own.row_of(job.finder.offset(job.last_segment + 1)), first) - first};
  }

  /// Calls `visit(turn, row, address)` for each of the lane's turns in array k.
  template <class Visit>
  WF_INLINE void for_each_turn(const tile& own, int k, const Visit& visit) const {
    const auto step = uintptr_t(own.rows * job.to_next_turn.bytes[k]);
    uintptr_t address = own.corner.after(own.row, job.to_next_turn).address(k);
    uint32_t row = own.row;
    WF_UNROLL
    for (int turn = 0; turn < turns; ++turn, row += own.rows) {
      visit(turn, row, address);
      address = hw::kept_apart(address + step);
    }
  }

  /// Leaves each position with the index of its segment's first prepared value.
  WF_INLINE void prepare_segments(const tile& own, const segment_range& range) const {
    uint16_t* const own_indices = indices() + hw::lane_index() * max_tile_turns;
    hw::sync_warp();
    hw::store(own_indices, hw::storage_of<index_list>{});
    hw::sync_warp();
    const segment_finder& finder = job.finder;
    const int64_t first = own.corner.position;
    const auto [lowest, highest] = range;
    // Where most segments are empty, each position finds its own.
    const bool by_position = highest - lowest >= 2 * own.rows * turns;
    const uint32_t count = by_position ? own.positions : highest - lowest + 1;
    WF_NO_UNROLL
    for (uint32_t i = own.row; i < count && own.row < own.rows; i += own.rows) {
      const int64_t number = by_position ? finder.find(first + i).number : lowest + i;
      if (number < lowest || number > highest) continue;
      const spread_place of_segment = own.corner.after(number, job.to_next_segment);
      steps::prefetch(of_segment);  // or its loads would wait for the offsets
      const found_segment segment = finder.numbered(number);
      const auto read = steps::read_at(of_segment, segment.end - segment.begin);
      const uint32_t row = own.row_of(segment.begin);
      if (row == own.row_of(segment.end) || (by_position && row != i)) continue;
      values()[row * job.width.by + own.column] = steps::prepared_from(read, job.scalar);
      if (own.column == 0) indices()[row] = uint16_t(row * job.width.by);
    }
    hw::sync_warp();
    fill_gaps(own_indices);
    hw::sync_warp();
  }

  /// A running maximum over the warp's indices.
  static WF_INLINE void fill_gaps(uint16_t* own_indices) {
    hw::storage_of<index_list> stored;
    hw::load(stored, own_indices);
    auto list = detail::bit_cast<index_list>(stored);
    uint32_t latest = 0;
    WF_UNROLL
    for (const uint32_t index : list) latest = greater(latest, index);
    const uint32_t with_starts = hw::ballot(hw::all_lanes, latest != 0);
    if (with_starts == 0) return;
    const uint32_t earlier = with_starts & ((1U << hw::lane_index()) - 1);
    latest = lanes<>::from_lane(latest, hw::highest_bit(earlier | 1));
    if (earlier == 0) latest = 0;
    WF_UNROLL
    for (uint16_t& index : list) index = uint16_t(latest = greater<uint32_t>(latest, index));
    hw::store(own_indices, detail::bit_cast<hw::storage_of<index_list>>(list));
  }
};

}  // namespace warpfold::detail
