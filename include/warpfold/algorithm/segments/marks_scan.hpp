// The scan kernel for segments by flags or keys: one block a tile, one pass over memory.
#pragma once

#include <warpfold/algorithm/segments/marks_tile.hpp>

namespace warpfold::detail {

template <class Job, class Cuts>
struct cut_scan_kernel {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  using output = buffered_type<typename Job::output_type, math>;
  using tile = cut_tile<sequence, Cuts, output, uint32_t>;
  using value = typename tile::value;
  using position = typename tile::position;
  static constexpr size_t widest = tile::widest;
  static constexpr int max_threads = tile::max_threads;
  static constexpr int resident_blocks = tile::resident_blocks;

  tile_schedule schedule;
  Cuts cuts;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    const sequence& items = job.items;
    const typename tile::piece_math op{items.math};
    const position at(items.length(), claim_tile(totals, schedule), schedule.warps);
    if (at.is_past_end()) return;

    tile::start_loading_tile(items, cuts, at, schedule);
    const uint32_t heads = heads_of_run<sequence::is_reverse, false>(cuts, at).bits;
    tile::finish_loading_tile(totals, items, at);

    typename tile::run_nodes item(at, heads);
    const value of_run{tree_total<tile::run_length>(op, all_valid{}, item).folded, heads};
    const value node = lane_nodes(op, at.lane, of_run, all_valid{});
    if (at.lane == hw::warp_size - 1) totals.piece[at.warp] = node;
    hw::sync_block();
    exchange_totals(totals, op, at, schedule, true);
    hw::sync_block();
    if (at.is_last_tile() && at.leads()) close_board(totals, at, schedule);
    if (at.items_in_piece() == 0) return;

    scan_own_run(at, heads, tile::prefixes_of_run(totals, items.math, at, node));
    store_piece(job.out, typename tile::output_windows(at.warp), at);
  }

 private:
  WF_INLINE void scan_own_run(const position& at, uint32_t heads,
                              const typename tile::run_prefixes& ends) const {
    using windows = typename tile::output_windows;
    const math& op = job.items.math;
    const auto start = job.items.start();
    typename tile::run_nodes item(at, heads);
    cursor_for<windows, all_valid> results{windows(at.warp), at.lane};
    auto latest = ends.before;
    auto reached = [&](int end, const value& after_item) {
      const int index = end - 1;
      const auto folded = detail::choose(Job::is_inclusive, after_item.folded, latest);
      results.write(index, item.has(index) ? segment_result<output, Job::is_inclusive>(
                                                 op, start, folded, (heads & 1U << index) != 0)
                                           : blank<output>());
      latest = after_item.folded;
    };
    tree_scan<tile::run_length>(typename tile::piece_math{op}, all_valid{},
                                prefix<value>{{ends.before, 0}, false}, item, reached);
    reached(tile::run_length, value{ends.after, 0});
  }
};

}  // namespace warpfold::detail
