// The second kernel of a call by offsets: it scans or reduces each segment in its own order.
//
// A segment is whole runs, counted from its start, and a shorter rest. At most one whole run starts
// in each run's worth of a tile, which gives it its thread, and consecutive runs get consecutive
// threads. Rests are dealt out by segment.
#pragma once

#include <warpfold/algorithm/segments/offsets_stage.hpp>
#include <warpfold/tile/totals.hpp>

namespace warpfold::detail {

template <class Job>
struct offset_job_traits {
  static constexpr bool reduces = false;
  using output = buffered_type<typename Job::output_type, typename Job::sequence_type::math_type>;
};
template <class Sequence, class Out>
struct offset_job_traits<reduce_job<Sequence, Out>> {
  static constexpr bool reduces = true;
  using output = buffered_type<Out, typename Sequence::math_type>;
};

/// A tile's first part, as exchange_totals takes a tile of a whole array.
struct part_place {
  uint32_t tile;
  int warps, warp, lane;
  bool goes_on;

  static WF_INLINE int pieces() { return 1; }
  WF_INLINE bool is_last_tile() const { return !goes_on; }
};

/// Job is a scan_job, or a reduce_job with a result for each segment.
template <class Job>
struct offset_scan_kernel {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  using value = typename math::value;
  static constexpr bool reduces = offset_job_traits<Job>::reduces;
  using input = buffered_type<typename sequence::input_type, math>;
  using output = typename offset_job_traits<Job>::output;
  static constexpr int slot_bytes =
      slot_bytes_for(sizeof(input), reduces ? sizeof(input) : sizeof(output));
  using stage_type = offset_stage<value, slot_bytes, sequence::is_reverse>;
  static constexpr int run_length = stage_type::run_items;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks = resident_blocks_for(sizeof(value), math::is_plain);

  offset_schedule schedule;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    const size_t window = claim_tile(totals, schedule.blocks);
    offset_tile tile = schedule.tiles[window * tiles_per_window];
    if (thread() < tiles_per_window) prefetch(window + schedule.blocks.prefetch_tiles);
    if (thread() == 0) {
      totals.start = job.items.start();
      totals.epoch = cleared_boards_epoch;
    }
    WF_NO_UNROLL
    while (tile.segments != 0 || tile.goes_on || tile.has_another) {
      work_on(totals, tile);
      if (!tile.has_another) return;
      tile = schedule.tiles[window * tiles_per_window + 1];
      hw::sync_block();
    }
  }

 private:
  /// A stretch of one segment that follows `rank` of its whole runs in the tile.
  struct stretch {
    int segment, start, rank, items;

    WF_INLINE int first_thread() const { return int(unsigned(start) / run_length) - rank; }
  };

  static WF_INLINE int thread() { return int(hw::thread_index().x); }
  WF_INLINE int threads() const { return schedule.blocks.warps * hw::warp_size; }

  WF_INLINE void work_on(tile_totals<value>& totals, const offset_tile& tile) const {
    const stage_type stage(tile, schedule.offsets.length, threads());
    stage.start_loading_offsets(schedule.offsets);
    stage.template start_loading_items<input>(job.items.in);
    hw::wait_for_copies();
    hw::sync_block();

    const stretch run = whole_run(stage, tile);
    build_nodes(totals, stage, run);
    exchange_parts(totals, tile);

    if constexpr (reduces) {
      if (tile.goes_on) return;
      WF_NO_UNROLL
      for (int segment = thread(); segment < tile.segments; segment += threads()) {
        const value total = total_of_segment(totals, stage, tile, rest_of(stage, segment));
        write_item(job.result, schedule.offsets.result_index(tile.first_segment + segment),
                   math::template result<output>(total));
      }
    } else {
      if (run.items != 0) scan_stretch(totals, stage, tile, run, all_valid{});
      WF_NO_UNROLL
      for (int segment = thread(); segment < tile.segments; segment += threads()) {
        const stretch rest = rest_of(stage, segment);
        if (rest.items != 0) scan_stretch(totals, stage, tile, rest, rest.items);
      }
      hw::sync_block();
      stage.template store_results<output>(job.out);
    }
  }

  WF_INLINE void prefetch(size_t window) const {
    if (schedule.blocks.prefetch_tiles == 0 || window >= hw::grid_extent().x) return;
    const offset_tile tile = schedule.tiles[window * tiles_per_window + thread()];
    const offset_list& offsets = schedule.offsets;
    if constexpr (stl::is_pointer_v<typename sequence::input_type>) {
      prefetch_items(job.items.in, sizeof(*job.items.in), tile.first_item, tile.items,
                     offsets.length, sequence::is_reverse);
    }
    prefetch_items(offsets.at, offsets.offset_bytes(), tile.first_segment, tile.segments,
                   offsets.segments + 1, sequence::is_reverse);
  }

  /// This thread's whole run, if it has one. Any that starts in its share has the last item there.
  static WF_INLINE stretch whole_run(const stage_type& stage, const offset_tile& tile) {
    const int last = thread() * run_length + run_length - 1;
    if (last >= tile.items) return {};
    int segment = 0;
    WF_NO_UNROLL
    for (int among = tile.segments; among > 1; among -= among / 2) {
      if (stage.bound(segment + among / 2) <= last) segment += among / 2;
    }
    const int begin = stage.bound(segment);
    const int rank = int(unsigned(last - begin) / run_length);
    const int start = begin + rank * run_length;
    if (start + run_length > stage.bound(segment + 1)) return {};
    return {segment, start, rank, run_length};
  }

  static WF_INLINE stretch rest_of(const stage_type& stage, int segment) {
    const int begin = stage.bound(segment);
    const auto items = unsigned(greater(stage.bound(segment + 1) - begin, 0));
    const int rank = int(items / run_length);
    return {segment, begin + rank * run_length, rank, int(items % run_length)};
  }

  template <class Valid>
  WF_INLINE value total_of_stretch(const stage_type& stage, const stretch& of, Valid valid) const {
    const auto slots = stage.run_from(of.start);
    auto item = [&](int index) { return math::lift(load_shared<input>(slots[index])); };
    return tree_total<run_length>(job.items.math, valid, item);
  }

  /// Gives each whole run its node: the tree of the largest aligned block of its segment's runs
  /// that ends with it. If the tile is one full part, the last node is its total.
  WF_INLINE void build_nodes(tile_totals<value>& totals, const stage_type& stage,
                             const stretch& run) const {
    auto node = blank<value>();
    if (run.items != 0) node = total_of_stretch(stage, run, all_valid{});
    stage.set_own_node(node);
    WF_NO_UNROLL
    for (int half = 1; half < threads(); half *= 2) {
      hw::sync_block();
      if (((run.rank + 1) & (2 * half - 1)) != 0) continue;
      node = job.items.math.combine(stage.node(thread() - half), node);
      stage.set_own_node(node);
    }
    if (thread() == threads() - 1) totals.piece[0] = node;
    hw::sync_block();
  }

  WF_INLINE void exchange_parts(tile_totals<value>& totals, const offset_tile& tile) const {
    const bool has_total = tile.goes_on || (!reduces && tile.items == threads() * run_length);
    if (tile.part == 0 && !has_total) return;
    const part_place at{tile.part, schedule.blocks.warps,
                        hw::same_in_warp(thread() / hw::warp_size), thread() % hw::warp_size,
                        tile.goes_on};
    exchange_totals(totals, job.items.math, at, schedule.blocks, !reduces || !tile.goes_on,
                    board_share{schedule.slots, tile.first_slot, has_total});
    hw::sync_block();
  }

  /// The prefix after the first `runs` whole runs that the stretch's segment has in the tile.
  WF_INLINE prefix<value> prefix_after(const tile_totals<value>& totals, const stage_type& stage,
                                       const offset_tile& tile, const stretch& of, int runs) const {
    const uint32_t parts = (of.segment == 0 ? tile.part : 0) + uint32_t{runs == threads()};
    prefix<value> folded = fold_prefix(job.items.math, totals.start, totals.part, parts);
    int passed = of.first_thread();
    WF_NO_UNROLL
    for (int left = runs & (threads() - 1); left != 0;) {
      const int block = 1 << hw::highest_bit(left);
      left -= block;
      passed += block;
      folded = folded.then(job.items.math, stage.node(passed - 1));
    }
    return folded;
  }

  template <class Valid>
  WF_INLINE void scan_stretch(const tile_totals<value>& totals, const stage_type& stage,
                              const offset_tile& tile, const stretch& of, Valid valid) const {
    const prefix<value> before = prefix_after(totals, stage, tile, of, of.rank);
    const auto slots = stage.run_from(of.start);
    value latest = before.folded;
    auto item = [&](int index) { return math::lift(load_shared<input>(slots[index])); };
    auto reached = [&](int end, const value& folded) {
      store_shared(slots[end - 1], math::template result<output>(
                                       detail::choose(Job::is_inclusive, folded, latest)));
      latest = folded;
    };
    tree_scan<run_length>(job.items.math, valid, before, item, reached);
    if constexpr (stl::is_same_v<Valid, all_valid>) {
      reached(run_length, Job::is_inclusive
                              ? prefix_after(totals, stage, tile, of, of.rank + 1).folded
                              : latest);
    }
  }

  /// init, then the segment's tree, which folds its blocks from the right.
  WF_INLINE value total_of_segment(const tile_totals<value>& totals, const stage_type& stage,
                                   const offset_tile& tile, const stretch& rest) const {
    const math& op = job.items.math;
    int runs = rest.rank;
    if (rest.items == 0 && runs == 0) return totals.start.folded;
    auto tree = blank<value>();
    if (rest.items != 0) {
      tree = total_of_stretch(stage, rest, rest.items);
    } else {
      tree = stage.node(rest.first_thread() + runs - 1);
      runs &= runs - 1;
    }
    WF_NO_UNROLL
    for (; runs != 0; runs &= runs - 1) {
      tree = op.combine(stage.node(rest.first_thread() + runs - 1), tree);
    }
    WF_NO_UNROLL
    for (uint32_t parts = rest.segment == 0 ? tile.part : 0; parts != 0; parts &= parts - 1) {
      tree = op.combine(totals.part[hw::lowest_bit(parts)], tree);
    }
    return totals.start.then(op, tree).folded;
  }
};

}  // namespace warpfold::detail
