// The kernel for segments by flags or keys: the scan kernel's steps under the segmented operator. A
// reduction is that scan with the heads counted, and stores only each segment's last result.
#pragma once

#include <warpfold/group/lanes_reduce.hpp>
#include <warpfold/kernel/heads.hpp>
#include <warpfold/kernel/run.hpp>
#include <warpfold/kernel/tile_totals.hpp>
#include <warpfold/kernel/transfer.hpp>
#include <warpfold/op/segmented.hpp>

namespace warpfold::detail {

/// The flags or keys, as open_tile and prefetch_tile take a sequence.
template <class Marks, class Value, bool Reverse>
struct marks_sequence {
  using input_type = Marks;
  static constexpr bool is_reverse = Reverse;

  const Marks& in;

  /// The first item is a head, so this is never an operand.
  static WF_INLINE prefix<Value> start() { return {blank<Value>(), false}; }
};

/// Job is a scan_job or a reduce_cut_job.
template <class Job, class Cuts>
struct cut_scan_kernel {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  static constexpr bool reduces = reduces_cuts<Job>;
  static constexpr bool is_reverse = sequence::is_reverse;
  using piece_math = segmented_math<math, uint32_t>;
  using board_math = segmented_math<math, stl::conditional_t<reduces, uint64_t, uint32_t>>;
  using node = typename piece_math::value;
  using value = typename board_math::value;
  using input = held_type<typename sequence::input_type, math>;
  using result = held_type<typename Job::output_type, math>;
  /// A reduction keeps its prefixes as they are, and finishes only those that it stores.
  using output = stl::conditional_t<reduces, typename math::value, result>;
  static constexpr size_t widest =
      greater(greater(sizeof(input), sizeof(output)), +narrowest_segment_item);
  using input_windows = windows<input, widest, is_reverse, true>;
  using output_windows = windows<output, widest, is_reverse, false>;
  static constexpr int run_length = input_windows::run_items;
  using position = place<run_length>;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks = resident_blocks_for(sizeof(node), math::is_plain);

  tile_schedule schedule;
  Cuts cuts;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    auto& needs_prefix = hw::static_shared<uint32_t, cut_scan_kernel>();
    const sequence& items = job.items;
    const position at(items.length(), claim_tile(totals, schedule), schedule.warps);
    if (at.is_past_end()) {
      if constexpr (reduces) {
        if (at.tile == 0 && at.leads()) job.write_count(0);
      }
      return;
    }
    const input_windows in(at.warp);
    const output_windows out(at.warp);

    start_loading(in, items, at);
    if (at.leads()) {
      const marks_sequence<decltype(cuts.marks), value, is_reverse> marks{cuts.marks};
      prefetch_tile(items, at, schedule.prefetch_tiles);
      prefetch_tile(marks, at, schedule.prefetch_tiles);
      open_tile(totals, marks, at, schedule);
    }
    const bool head_follows =
        reduces && is_head<is_reverse>(cuts, at.piece_first() + at.piece_items, at.length);
    const uint32_t heads = heads_of_run<is_reverse>(cuts, at);
    const uint32_t tails = reduces ? tails_of_run(heads, head_follows, at) : 0;
    finish_loading(in, items, at);

    const node mine = nodes_to_scan(in, at, heads);
    const value of_piece{mine.folded, reduces ? heads_in_piece(at, heads) : mine.heads};
    if (at.lane == hw::warp_size - 1) totals.piece[at.warp] = of_piece;
    if (reduces && at.lane == 0 && at.warp + 1 == at.warps) needs_prefix = head_follows;
    hw::sync_block();
    exchange_totals(totals, board_math{items.math}, at, schedule,
                    !reduces || needs_prefix != 0 || has_head(totals, at));
    hw::sync_block();
    if (at.is_last_tile() && at.leads()) close_board(totals, at, schedule);
    if (reduces ? hw::ballot(hw::all_lanes, tails != 0) == 0 : at.items_in_piece() == 0) return;

    const value base = scan_piece(totals, in, out, at, heads, mine);
    if constexpr (reduces) {
      // A segment has ended for each head up to the piece's first item, except the very first.
      store_tails(out, at, tails, lanes<>::from_lane(int64_t(base.heads + (heads & 1)) - 1, 0));
    } else {
      store_piece(job.out, out, at);
    }
  }

 private:
  static WF_INLINE uint32_t heads_in_piece(const position& at, uint32_t heads) {
    return reduce_members(lanes<>{at.lane}, plain_math<operation::sum, uint32_t>{},
                          uint32_t(hw::set_bits(heads)), all_valid{});
  }

  /// For a whole warp. A reduction's tile in which no segment ends need not wait for its prefix.
  static WF_INLINE bool has_head(const tile_totals<value>& totals, const position& at) {
    return hw::ballot(hw::all_lanes, totals.piece[at.lane & (at.warps - 1)].heads != 0) != 0;
  }

  static WF_INLINE auto items_of_run(const input_windows& in, const position& at, uint32_t heads) {
    return [cursor = cursor_for<input_windows, all_valid>{in, at.lane}, heads,
            valid = valid_unless_plain<math>(at.items_in_run())](int index) mutable {
      limit_loads_in_flight<input_windows>(index);
      const input item = cursor.read(index);
      return node{has_item(valid, index) ? math::lift(item) : blank<typename math::value>(),
                  heads & 1U << index};
    };
  }

  WF_INLINE node nodes_to_scan(const input_windows& in, const position& at, uint32_t heads) const {
    const piece_math op{job.items.math};
    auto item = items_of_run(in, at, heads);
    const node total{tree_total<run_length>(op, all_valid{}, item).folded, heads};
    return lane_nodes(op, at.lane, total, all_valid{});
  }

  /// Gives every lane but the last the prefix before the piece.
  WF_INLINE value scan_piece(const tile_totals<value>& totals, const input_windows& in,
                             const output_windows& out, const position& at, uint32_t heads,
                             const node& mine) const {
    const piece_math op{job.items.math};
    const bool ends_piece = at.items_in_run() != 0 && at.lane == hw::warp_size - 1;
    const value base =
        prefix_before_piece(totals, board_math{op.within}, at, at.warp + int{ends_piece}).folded;
    const prefix<node> entered{{base.folded, 0}, false};
    const auto after = fold_lanes(op, entered, mine, at.lane + 1).folded.folded;
    const auto after_lane_below = lanes<>{at.lane}.from_below(after, 1);
    auto latest = detail::choose(at.lane == 0, base.folded, after_lane_below);

    [[maybe_unused]] const auto start = job.items.start();
    [[maybe_unused]] const auto valid = valid_unless_plain<math>(at.items_in_run());
    cursor_for<output_windows, all_valid> results{out, at.lane};
    auto item = items_of_run(in, at, heads);
    auto reached = [&](int end, const node& folded) {
      const int index = end - 1;
      if constexpr (reduces) {
        results.write(index, folded.folded);
      } else if (has_item(valid, index)) {
        results.write(
            index, segment_result<result, Job::is_inclusive>(
                       op.within, start, detail::choose(Job::is_inclusive, folded.folded, latest),
                       (heads & 1U << index) != 0));
      } else {
        results.write(index, blank<result>());
      }
      latest = folded.folded;
    };
    tree_scan<run_length>(op, all_valid{}, prefix<node>{{latest, 0}, false}, item, reached);
    reached(run_length, node{after, 0});
    return base;
  }

  WF_INLINE void store_tails(const output_windows& out, const position& at, uint32_t tails,
                             int64_t first_segment) const {
    const ranked_bits ends(tails, at.lane);
    const auto start = job.items.start();
    hw::sync_warp();
    WF_NO_UNROLL
    for (int first = 0; first < ends.count(); first += hw::warp_size) {
      const int rank = first + at.lane;
      const auto tail = ends.find(rank);
      if (rank >= ends.count()) continue;
      job.close_segment(
          cuts, first_segment + rank, at.piece_first() + (tail.lane * run_length + tail.bit),
          at.length,
          segment_result<result, true>(job.items.math, start,
                                       out.template load<output>(tail.lane, tail.bit), false));
    }
  }
};

}  // namespace warpfold::detail
