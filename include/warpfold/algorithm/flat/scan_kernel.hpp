// The scan kernel: one block a tile, one pass over memory.
#pragma once

#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

template <class Job>
struct scan_kernel {
  using layout = tile_layout<typename Job::sequence_type, typename Job::output_type>;
  using math = typename layout::math;
  using value = typename math::value;
  static constexpr size_t widest = layout::widest;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  /// In this kernel, cheap arithmetic on up to eight bytes leaves registers for the most blocks.
  static constexpr int resident_blocks = is_worth_helpers<math> && sizeof(value) <= 8
                                             ? max_resident_blocks
                                             : resident_blocks_for(sizeof(value), math::is_plain);

  tile_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    const auto& items = job.items;
    const typename layout::position at(items.length(), claim_tile(totals, schedule),
                                       schedule.warps);
    if (at.is_past_end()) {
      if (at.tile == 0 && at.leads()) job.write_total(items.start().folded);
      return;
    }
    const typename layout::input_windows in(at.warp);
    const typename layout::output_windows out(at.warp);
    load_tile(totals, in, items, at, schedule, /*wants_parts=*/true);

    const value node = nodes_to_scan(items.math, in, at);
    if (at.lane == hw::warp_size - 1) totals.piece[at.warp] = node;
    hw::sync_block();
    exchange_totals</*MayHelp=*/true>(totals, items.math, at, schedule, true);
    hw::sync_block();
    if (at.is_last_tile() && at.leads()) close_board(totals, at, schedule);
    if (at.items_in_piece() == 0) return;

    const prefix<value> base = prefix_before_piece(totals, items.math, at, base_piece(at));
    scan_piece(job, in, out, at, base, node);
    store_piece(job.out, out, at);
  }
};

}  // namespace warpfold::detail
