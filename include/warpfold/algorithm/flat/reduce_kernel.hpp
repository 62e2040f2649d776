// The reduce kernel: one block a tile. Most blocks publish their total and leave. A block that ends
// a group waits to total it, and the last one writes the result.
#pragma once

#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

template <class Job>
struct reduce_kernel {
  using layout = tile_layout<typename Job::sequence_type>;
  using math = typename layout::math;
  using value = typename math::value;
  static constexpr size_t widest = layout::widest;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  // Its blocks do not wait, so fewer of them keep memory busy.
  static constexpr int resident_blocks =
      lesser(resident_blocks_for(sizeof(value), math::is_plain), 4);

  tile_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    const auto& items = job.items;
    const typename layout::position at(items.length(), claim_tile(totals, schedule),
                                       schedule.warps);
    if (at.is_past_end()) {
      if (at.tile == 0 && at.leads()) job.write_result(items.start().folded);
      return;
    }
    const typename layout::input_windows in(at.warp);
    load_tile(totals, in, items, at, schedule, /*wants_parts=*/at.is_last_tile());

    const value total = total_of_piece(items.math, in, at);
    if (at.lane == 0) totals.piece[at.warp] = total;
    hw::sync_block();
    exchange_totals</*MayHelp=*/true>(totals, items.math, at, schedule, at.is_last_tile());
    if (!at.is_last_tile()) return;

    hw::sync_block();
    if (!at.leads()) return;
    close_board(totals, at, schedule);
    job.write_result(total_of_sequence(totals, items.math, at));
  }
};

}  // namespace warpfold::detail
