// The pipelined scan kernel. A block stays until the tiles run out, and each of its warps takes one
// step of every tile, in the order of a stage's mailboxes: loaded, totalled, prefixed, stored.
//
// Only a block that runs can draw a ticket, it draws one only for an empty stage, and a tile waits
// only for earlier tiles. So the earliest unfinished tile always moves, whichever blocks are
// resident.
#pragma once

#include <warpfold/algorithm/flat/bulk_transfer.hpp>
#include <warpfold/algorithm/flat/kernels.hpp>
#include <warpfold/algorithm/flat/pipeline_stages.hpp>

namespace warpfold::detail {

template <class Job, class Layout = flat_layout<Job>, class Value = typename math_of<Job>::value>
inline constexpr bool can_pipeline =
    moves_in_chunks<typename Layout::input, typename Layout::input_windows> &&
    suits_pipeline(sizeof(typename Layout::item), Layout::widest, sizeof(Value)) &&
    alignof(Value) <= hw::chunk_bytes;

template <class Job>
struct pipelined_scan_kernel {
  using layout = flat_layout<Job>;
  using math = typename layout::math;
  using value = typename math::value;
  static constexpr int max_threads = hw::max_block_threads;
  static constexpr int resident_blocks = 1;

  tile_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    if constexpr (hw::has_mailboxes) {
      const int64_t length = job.items.length();
      const int thread = int(hw::thread_index().x);
      if (length == 0) {
        if (hw::block_index().x == 0 && thread == 0) job.write_for_no_items();
        return;
      }
      if (thread < schedule.stages) open(cursor(schedule, thread).state());
      hw::sync_block();

      const int warp = warp_in_block();
      const int pieces = schedule.warps;
      if (warp < pieces) {
        scan_and_store(length, warp);
      } else if (warp < 2 * pieces) {
        reduce(length, warp - pieces);
      } else if (warp == 2 * pieces) {
        load(length);
      } else {
        look_ahead(length, warp - 2 * pieces - 1);
      }
    }
  }

 private:
  using position = place<layout::run_items>;
  using input_windows = typename layout::input_windows;
  using output_windows = typename layout::output_windows;
  using cursor = ring_cursor<value, layout::widest>;

  /// Every thread announces its own work. One for a whole warp would do, but compute-sanitizer then
  /// reports races.
  WF_INLINE void open(stage_state<value>& state) const {
    hw::open_mailbox(&state.loaded, schedule.warps);
    hw::open_mailbox(&state.totalled, schedule.warps * hw::warp_size);
    hw::open_mailbox(&state.prefixed, hw::warp_size);
    hw::open_mailbox(&state.stored, schedule.warps * hw::warp_size);
  }

  static WF_INLINE void hand_over(hw::mailbox& box) { hw::announce_delivery(&box, 0); }

  WF_INLINE uint32_t tiles_of(int64_t length) const {
    return uint32_t((length - 1) >> hw::highest_bit(schedule.warps * position::piece_items)) + 1;
  }

  WF_INLINE position place_in(const cursor& stage, int64_t length, int piece) const {
    const auto tile = uint32_t(hw::same_in_warp(int(stage.state().totals.ticket)));
    return {length, tile, schedule.warps, piece};
  }

  /// Each lane loads one piece. Every block draws one ticket past the end, and puts it in every
  /// stage to tell the other warps to stop.
  WF_INLINE void load(int64_t length) const {
    const int lane = hw::lane_index();
    const uint32_t tiles = tiles_of(length);
    uint32_t tile = 0;
    cursor stage(schedule, 0);
    for (int ends = 0; ends < schedule.stages; stage.advance()) {
      auto& state = stage.state();
      if (stage.round() != 0) hw::await_delivery(&state.stored, stage.round() - 1);
      if (lane == 0) {
        if (ends == 0) tile = draw_ticket(schedule.board, tiles + hw::grid_extent().x);
        state.totals.ticket = tile;
      }
      tile = lanes<>::from_lane(tile, 0);
      const position at(length, tile, schedule.warps, lane);
      if (lane < at.warps) {
        start_bulk_load(stage.template windows<input_windows>(at), job.items.in, at, state.loaded);
      }
      if (at.is_past_end()) {
        ++ends;
      } else if (lane == 0) {
        prefetch_tile<layout::is_reverse>(job.items.in, at, schedule.prefetch_tiles);
        prefetch_own_slots<value>(tile, schedule, tiles);
      }
      hw::sync_warp();
    }
  }

  WF_INLINE void reduce(int64_t length, int piece) const {
    cursor stage(schedule, 0);
    for (int ends = 0; ends < schedule.stages; stage.advance()) {
      auto& state = stage.state();
      hw::await_delivery(&state.loaded, stage.round());
      const position at = place_in(stage, length, piece);
      if (at.items_in_piece() != 0) {
        const auto in = stage.template windows<input_windows>(at);
        finish_bulk_load(in, job.items.in, at);
        const value node = nodes_to_scan(job.items.math, in, at);
        stage.node(at) = node;
        if (at.lane == hw::warp_size - 1) state.totals.piece[piece] = node;
      }
      hand_over(state.totalled);
      ends += int{at.is_past_end()};
    }
  }

  /// A warp for each stage, so that no total is published late because another tile waits. Each
  /// reads the epoch and init before it publishes, so the last tile may overwrite both.
  WF_INLINE void look_ahead(int64_t length, int own_stage) const {
    cursor stage(schedule, own_stage);
    auto& state = stage.state();
    const bool leads = hw::lane_index() == 0;
    if (leads) {
      state.totals.epoch = read_epoch(schedule.board);
      state.totals.start = job.items.start();
    }
    hw::sync_warp();
    for (;; stage.advance_a_round()) {
      hw::await_delivery(&state.totalled, stage.round());
      const position at = place_in(stage, length, 0);
      if (at.is_past_end()) return hand_over(state.prefixed);
      const board_walker alone{at.tile, 1, 0, at.lane, at.is_last_tile(), true, tiles_of(length)};
      exchange_totals(state.totals, job.items.math, alone, at.pieces(), schedule, true);
      hw::sync_warp();
      if (at.is_last_tile() && leads && !at.is_only_tile())
        retire_epoch(schedule.board, state.totals.epoch);
      if (!is_monotone<math> && at.lane <= at.pieces()) {
        state.base[at.lane] = prefix_before_piece(state.totals, job.items.math, at, at.lane);
      }
      hand_over(state.prefixed);
    }
  }

  WF_INLINE void scan_and_store(int64_t length, int piece) const {
    for (cursor stage(schedule, 0);; stage.advance()) {
      auto& state = stage.state();
      hw::await_delivery(&state.prefixed, stage.round());
      const position at = place_in(stage, length, piece);
      if (at.is_past_end()) return;
      if (at.items_in_piece() != 0) {
        const auto out = stage.template windows<output_windows>(at);
        const auto in = stage.template windows<input_windows>(at);
        if constexpr (is_monotone<math>) {
          // The list takes the nodes' place. No array has the 2^32 pieces that would overfill it.
          const value node = stage.node(at);
          hw::sync_warp();
          scan_flat_sums<more_trees_at_once<math, layout::run_items>>(
              job, in, out, at, state.totals, node, &stage.node(at) - at.lane);
        } else {
          const prefix<value> base = state.base[base_piece(at)];
          const value node = stage.node(at);
          scan_piece(job, in, out, at, base, node);
        }
        store_piece(job.out, out, at);
      }
      hand_over(state.stored);
    }
  }
};

}  // namespace warpfold::detail
