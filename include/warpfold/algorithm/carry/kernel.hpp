// The scan or reduce kernel that continues a summary: one launch, one pass over memory.
//
// Its tiles are aligned to the whole sequence, so all but two of its pieces take the plain kernels'
// steps.
#pragma once

#include <warpfold/algorithm/carry/edge.hpp>
#include <warpfold/algorithm/carry/transfer.hpp>
#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

template <class Job>
struct carried_kernel {
  using sequence = typename Job::sequence_type;
  using layout = tile_layout<sequence, stl::conditional_t<Job::is_scan, typename Job::output_type,
                                                          typename sequence::input_type>>;
  using math = typename layout::math;
  using value = typename math::value;
  using input_windows = typename layout::input_windows;
  using position = carried_place<input_windows::run_items>;
  using shared_state = carried_totals<value, position::run_bits>;
  static constexpr size_t widest = layout::widest;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks = resident_blocks_for(sizeof(value), math::is_plain);

  tile_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<shared_state, void>();
    const position at(job.begin, job.items.capacity,
                      claim_block(schedule.board, schedule.by_ticket, totals.ticket),
                      schedule.warps);
    const input_windows in(at.warp);

    start_loading_carried(in, job.items, at);
    open(totals, at);
    finish_loading(in, job.items, at);

    const value node = nodes_of_piece(totals, in, at);
    if (at.lane == hw::warp_size - 1) totals.piece[at.warp] = node;
    hw::sync_block();
    exchange_carried(totals, job, at, schedule, Job::is_scan || at.is_last_tile());
    if (!Job::is_scan && !at.is_last_tile()) return;

    hw::sync_block();
    if (at.is_last_tile() && at.warp == 0) {
      if (at.leads() && !at.is_only_tile()) retire_epoch(schedule.board, totals.epoch);
      write_summary(totals, job, at.lane);
    }
    if constexpr (Job::is_scan) scan_and_store(totals, in, at, node);
  }

 private:
  /// While the tile loads.
  WF_INLINE void open(shared_state& totals, const position& at) const {
    if (at.warp == at.warps - 1) read_summary(totals, job, at);
    if (!at.leads()) return;
    // From the first tile, rounding an address down could leave the array.
    if (at.tile != 0) prefetch_tile(job.items, at, schedule.prefetch_tiles);
    if (!at.is_only_tile()) {
      prefetch_slots(at);
      totals.epoch = read_epoch(schedule.board);
    }
    totals.start = job.items.start();
  }

  WF_INLINE void prefetch_slots(const position& at) const {
    board_slot<value>(schedule.board, at.tile).prefetch();
    const uint32_t group = at.tile >> schedule.fan_in_bits;
    if (group << schedule.fan_in_bits == at.tile) {
      board_slot<value>(schedule.board, carried_level_slots(hw::grid_extent().x) + group)
          .prefetch();
    }
  }

  /// The last lane's is the piece's total, if the piece ends in this call.
  WF_INLINE value nodes_of_piece(shared_state& totals, const input_windows& in,
                                 const position& at) const {
    if (at.has_whole_piece()) {
      const value mine = total_of_run(job.items.math, in, at.lane, all_valid{});
      return lane_nodes(job.items.math, at.lane, mine, all_valid{});
    }
    if (!at.has_edge()) return blank<value>();
    return nodes_of_edge(totals, job, in, at);
  }

  WF_INLINE void scan_and_store(const shared_state& totals, const input_windows& in,
                                const position& at, const value& node) const {
    if (!at.has_whole_piece() && !at.has_edge()) return;
    const typename layout::output_windows out(at.warp);
    const bool ends_piece =
        at.lane == hw::warp_size - 1 && at.items_in_piece() == position::piece_items;
    const prefix<value> base = carried_prefix(totals, job, at, at.warp + int{ends_piece});
    if (at.has_whole_piece()) {
      scan_piece(job, in, out, at, base, node);
    } else {
      scan_edge(totals, job, in, out, at, base, node);
    }
    store_carried(job.out, out, at);
  }
};

}  // namespace warpfold::detail
