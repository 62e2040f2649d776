// The second kernel of a call by offsets: it scans or reduces each segment in its own order.
//
// A segment consists of whole runs, counted from its start, and a remainder that is shorter than a
// run. A whole run goes to the thread whose share of the tile it starts in, so consecutive runs get
// consecutive threads. The remainder of the tile's segment s goes to thread s, modulo the threads.
#pragma once

#include <warpfold/algorithm/segments/offsets_buffer.hpp>
#include <warpfold/tile/totals.hpp>

namespace warpfold::detail {

/// Job is a scan_job, or a reduce_job with a result for each segment.
template <class Job>
struct offset_scan_kernel {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  using value = typename math::value;
  static constexpr bool reduces = !Job::is_scan;
  using input = buffered_type<typename sequence::input_type, math>;
  using output = result_of<Job>;
  static constexpr int slot_bytes =
      slot_bytes_for(sizeof(input), reduces ? sizeof(input) : sizeof(output));
  using buffer_type = offset_buffer<value, slot_bytes, sequence::is_reverse>;
  static constexpr int run_length = buffer_type::run_items;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks = resident_blocks_for(sizeof(value), math::is_plain);
  static constexpr bool starts_early = true;

  offset_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    const size_t window =
        claim_block(schedule.blocks.board, schedule.blocks.by_ticket, totals.ticket);
    offset_tile tile = schedule.tiles[window * tiles_per_window];
    if (thread() < tiles_per_window) prefetch(window + schedule.blocks.prefetch_tiles);
    if (thread() == 0) {
      totals.start = job.items.start();
      totals.epoch = cleared_boards_epoch;
    }
    bool is_suspect = tile.is_suspect;
    WF_NO_UNROLL
    while (tile.segments != 0 || tile.goes_on || tile.has_another) {
      work_on(totals, tile, is_suspect);
      if (!tile.has_another) break;
      // To keep `window` until now would take two registers.
      const size_t own = schedule.blocks.by_ticket ? totals.ticket : hw::block_index().x;
      tile = schedule.tiles[own * tiles_per_window + 1];
      hw::sync_block();
    }
    if (hw::ballot(hw::all_lanes, is_suspect) != 0) schedule.report_first_fault();
  }

 private:
  /// A whole run or a remainder. It follows `rank` of its segment's whole runs in the tile.
  struct segment_run {
    int segment, start, rank, items;

    WF_INLINE int first_thread() const { return int(unsigned(start) / run_length) - rank; }
  };

  /// A whole run of float sums needs every register, so the tile waits in shared memory meanwhile.
  static constexpr bool reloads_tile = !reduces && is_monotone<math>;
  static WF_INLINE offset_tile& kept_tile() { return hw::static_shared<offset_tile, void>(); }

  static WF_INLINE int thread() { return int(hw::thread_index().x); }
  WF_INLINE int threads() const { return schedule.blocks.warps * hw::warp_size; }

  /// Sets `is_suspect` if this thread meets an offset out of place.
  WF_INLINE void work_on(tile_totals<value>& totals, offset_tile& tile, bool& is_suspect) const {
    const buffer_type buffer(tile, schedule.offsets.length, threads());
    buffer.start_loading_offsets(schedule.offsets);
    buffer.template start_loading_items<input>(job.items.in);
    is_suspect |= buffer.has_far_offset(schedule.offsets);
    if (reloads_tile && thread() == 0) kept_tile() = tile;
    hw::wait_for_copies();
    hw::sync_block();

    const segment_run run = whole_run(buffer, tile);
    build_nodes(buffer, tile, run);
    exchange_parts(totals, buffer, tile);

    if constexpr (reduces) {
      if (tile.goes_on) return;
      WF_NO_UNROLL
      for (int segment = thread(); segment < tile.segments; segment += threads()) {
        is_suspect |= buffer.ends_before_it_starts(segment);
        const value total = total_of_segment(totals, buffer, tile, remainder_of(buffer, segment));
        write_item(job.out, schedule.offsets.result_index(tile.first_segment + segment),
                   math::template result<output>(total));
      }
    } else {
      if (run.items != 0) scan_run(totals, buffer, tile, run, all_valid{});
      if constexpr (reloads_tile) {
        hw::sync_warp();
        tile = kept_tile();
      }
      finish_scan(totals, tile, is_suspect);
    }
  }

  WF_INLINE void finish_scan(const tile_totals<value>& totals, const offset_tile& tile,
                             bool& is_suspect) const {
    const buffer_type buffer(tile, schedule.offsets.length, threads());
    WF_NO_UNROLL
    for (int segment = thread(); segment < tile.segments; segment += threads()) {
      is_suspect |= buffer.ends_before_it_starts(segment);
      const segment_run remainder = remainder_of(buffer, segment);
      if (remainder.items != 0) scan_run(totals, buffer, tile, remainder, remainder.items);
    }
    hw::sync_block();
    buffer.template store_results<output>(job.out);
  }

  WF_INLINE void prefetch(size_t window) const {
    if (schedule.blocks.prefetch_tiles == 0 || window >= hw::grid_extent().x) return;
    const offset_tile tile = schedule.tiles[window * tiles_per_window + thread()];
    const offset_list& offsets = schedule.offsets;
    prefetch_range(job.items.in, tile.first_item, tile.items, offsets.length);
    const int bytes = int(offsets.offset_bytes());
    prefetch_range(static_cast<const uint8_t*>(offsets.at), tile.first_segment * bytes,
                   tile.segments * bytes, (offsets.segments + 1) * bytes);
  }

  /// Of `count` items from position `first` on. It leaves out short ranges, and the array's start.
  template <class In>
  static WF_INLINE void prefetch_range(const In& in, int64_t first, int count, int64_t length) {
    const int64_t lowest = sequence::is_reverse ? length - first - count : first;
    if (lowest >= hw::chunk_bytes && count >= hw::chunk_bytes) prefetch_input(in, lowest, count);
  }

  /// This thread's whole run, if it has one. A run that starts in its share includes the share's
  /// last item.
  static WF_INLINE segment_run whole_run(const buffer_type& buffer, const offset_tile& tile) {
    const int last = thread() * run_length + run_length - 1;
    if (last >= tile.items) return {};
    int segment = 0;
    WF_NO_UNROLL
    for (int among = tile.segments; among > 1; among -= among / 2) {
      if (buffer.bound(segment + among / 2) <= last) segment += among / 2;
    }
    const int begin = buffer.bound(segment);
    const int rank = int(unsigned(last - begin) / run_length);
    const int start = begin + rank * run_length;
    if (start + run_length > buffer.bound(segment + 1)) return {};
    return {segment, start, rank, run_length};
  }

  static WF_INLINE segment_run remainder_of(const buffer_type& buffer, int segment) {
    const int begin = buffer.bound(segment);
    const auto items = unsigned(greater(buffer.bound(segment + 1) - begin, 0));
    const int rank = int(items / run_length);
    return {segment, begin + rank * run_length, rank, int(items % run_length)};
  }

  template <class Valid>
  WF_INLINE value total_of_run(const buffer_type& buffer, const segment_run& of,
                               Valid valid) const {
    const auto slots = buffer.run_from(of.start);
    auto item = [&](int index) { return math::lift(load_shared<input>(slots[index])); };
    return tree_total<run_length>(job.items.math, valid, item);
  }

  /// Gives each whole run its node: the tree of the largest aligned block of its segment's runs
  /// that ends with it. If the tile is one full part, the last node is its total.
  WF_INLINE void build_nodes(const buffer_type& buffer, const offset_tile& tile,
                             const segment_run& run) const {
    auto node = blank<value>();
    if (run.items != 0) node = total_of_run(buffer, run, all_valid{});
    buffer.set_own_node(node);
    const int block_runs = (run.rank + 1) & ~run.rank;
    // A tile of short segments has only small blocks, and so needs few barriers. In any other tile,
    // a vote would only make each of them slower.
    const auto meets_for = [&](int runs) {
      if (tile.segments > 8) return hw::any_in_block(runs < block_runs);
      hw::sync_block();
      return runs < threads();
    };
    WF_NO_UNROLL
    for (int half = 1; meets_for(half); half *= 2) {
      if (half >= block_runs) continue;
      node = job.items.math.combine(buffer.node(thread() - half), node);
      buffer.set_own_node(node);
    }
  }

  WF_INLINE void exchange_parts(tile_totals<value>& totals, const buffer_type& buffer,
                                const offset_tile& tile) const {
    const bool needs_prefix_after = !reduces && !is_monotone<math>;
    const bool has_total =
        tile.goes_on || (needs_prefix_after && tile.items == threads() * run_length);
    if (tile.part == 0 && !has_total) return;
    // To test thread() again would keep that answer alive, and spill.
    if (warp_in_block() == 0 && hw::lane_index() == 0) totals.piece[0] = buffer.node(threads() - 1);
    hw::sync_warp();
    const board_walker at{
        tile.part, schedule.blocks.warps, warp_in_block(), thread() % hw::warp_size, !tile.goes_on,
        has_total, schedule.slots,        tile.first_slot};
    exchange_totals(totals, job.items.math, at, 1, schedule.blocks, !reduces || !tile.goes_on);
    hw::sync_block();
  }

  /// The totals of the blocks that the first `runs` whole runs of that run's segment make, by
  /// level.
  static WF_INLINE auto blocks_of(const buffer_type& buffer, const segment_run& of, int runs) {
    return [&buffer, first = of.first_thread(), runs](int level) {
      return buffer.node(first + last_unit_of_block(runs, level));
    };
  }

  /// The prefix after the first `runs` whole runs that the run's segment has in the tile.
  WF_INLINE prefix<value> prefix_after(const tile_totals<value>& totals, const buffer_type& buffer,
                                       const offset_tile& tile, const segment_run& of,
                                       int runs) const {
    const uint32_t parts = (of.segment == 0 ? tile.part : 0) + uint32_t{runs == threads()};
    const prefix<value> before = fold_prefix(job.items.math, totals.start, totals.part, parts);
    return fold_prefix(job.items.math, before, blocks_of(buffer, of, runs), runs & (threads() - 1));
  }

  /// What a scan of float sums adds to a run.
  struct earlier_in_segment {
    const tile_totals<value>& totals;
    const buffer_type& buffer;
    const segment_run& of;
    uint32_t parts;

    template <class Trees>
    WF_INLINE void operator()(Trees& trees) const {
      const auto node = [&](int run) { return buffer.node(of.first_thread() + run); };
      add_nodes(math{}, node, of.rank, trees);
      add_blocks(math{}, totals.part, parts, trees);
      if (!totals.start.is_empty) add_to_each(math{}, value(totals.start.folded), trees);
    }
  };

  template <class Valid>
  WF_INLINE void scan_run(const tile_totals<value>& totals, const buffer_type& buffer,
                          const offset_tile& tile, const segment_run& of, Valid valid) const {
    if constexpr (is_monotone<math>) {
      const auto slots = buffer.run_from(of.start);
      auto item = [&](int index) { return math::lift(load_shared<input>(slots[index])); };
      // There are no stages, but the compiler cannot know that. If it saw that these are the same
      // slots, it would keep each one's address in a register, and spill.
      const auto results = buffer.run_from(of.start + schedule.blocks.stages);
      const auto write = [&](int index, const value& folded) {
        store_shared(results[index], math::template result<output>(folded));
      };
      const earlier_in_segment earlier{totals, buffer, of, of.segment == 0 ? tile.part : 0};
      const bool is_bare_start = totals.start.is_empty && of.rank == 0 && earlier.parts == 0;
      // Most remainders are short, and a step costs the same however few items it has.
      constexpr bool is_whole = stl::is_same_v<Valid, all_valid>;
      constexpr int step = trees_at_once<math> / (is_whole ? 1 : 2);
      scan_monotone<run_length, Job::is_inclusive, step, true>(job.items.math, valid, is_bare_start,
                                                               item, write, earlier);
    } else {
      scan_by_prefixes(totals, buffer, tile, of, valid);
    }
  }

  template <class Valid>
  WF_INLINE void scan_by_prefixes(const tile_totals<value>& totals, const buffer_type& buffer,
                                  const offset_tile& tile, const segment_run& of,
                                  Valid valid) const {
    const prefix<value> before = prefix_after(totals, buffer, tile, of, of.rank);
    const auto slots = buffer.run_from(of.start);
    auto item = [&](int index) { return math::lift(load_shared<input>(slots[index])); };
    constexpr bool needs_after = stl::is_same_v<Valid, all_valid> && Job::is_inclusive;
    const auto write = [&](int index, value folded) {
      // That prefix is worked out last, so that it takes no registers meanwhile.
      if (needs_after && index == run_length - 1)
        folded = prefix_after(totals, buffer, tile, of, of.rank + 1).folded;
      store_shared(slots[index], math::template result<output>(folded));
    };
    scan_between<run_length, Job::is_inclusive>(
        job.items.math, valid, end_prefixes<value>{before, before.folded}, item, write);
  }

  /// init, then the segment's tree, which folds its blocks from the right.
  WF_INLINE value total_of_segment(const tile_totals<value>& totals, const buffer_type& buffer,
                                   const offset_tile& tile, const segment_run& remainder) const {
    const math& op = job.items.math;
    const int runs = remainder.rank;
    if (remainder.items == 0 && runs == 0) return totals.start.folded;
    const auto blocks = blocks_of(buffer, remainder, runs);
    value tree = remainder.items != 0 ? total_of_run(buffer, remainder, remainder.items)
                                      : blocks(lowest_bit_of(runs));
    tree = fold_tree(op, blocks, remainder.items != 0 ? runs : runs & (runs - 1), tree);
    tree = fold_tree(op, totals.part, remainder.segment == 0 ? tile.part : 0, tree);
    return totals.start.then(op, tree).folded;
  }
};

}  // namespace warpfold::detail
