// The skeleton's source for segments by flags or keys: the items and their heads, under the
// segmented operator.
#pragma once

#include <warpfold/algorithm/segments/heads.hpp>
#include <warpfold/op/segmented.hpp>
#include <warpfold/tile/skeleton.hpp>
#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

/// Job is a marked_job. Result takes an item's place in shared memory, and Heads is what the board
/// says of the heads.
template <class Job, class Result, class Heads,
          class Layout = tile_layout<typename Job::sequence_type, Result, narrowest_segment_item>>
struct marks_source : tile_source<Job, Layout, since_head<typename math_of<Job>::value, Heads>> {
  using base = typename marks_source::tile_source;
  using base::at, base::job, base::schedule, base::totals;
  using math = math_of<Job>;
  using folded = typename math::value;
  using piece_math = segmented_math<math, uint32_t>;
  using board_math = segmented_math<math, Heads>;
  using node = typename piece_math::value;
  using value = typename board_math::value;
  static constexpr int run_items = Layout::run_items;
  /// Of scan_monotone, which here keeps each sum twice.
  static constexpr int step_items = trees_at_once<math> / 2;
  static constexpr int resident_blocks =
      resident_blocks_for(math::is_plain ? sizeof(folded) : sizeof(node), math::is_plain);

  run_heads heads{};

  /// Gives a thread its items as nodes, in rising order.
  struct run_nodes {
    cursor_for<typename Layout::input_windows> cursor;
    uint32_t heads;
    int valid;

    WF_INLINE bool has(int index) const { return math::is_plain || index < valid; }
    WF_INLINE node operator()(int index) {
      limit_loads_in_flight<Layout>(index);
      const auto item = cursor.read(index);
      return {has(index) ? math::lift(item) : blank<folded>(), heads & 1U << index};
    }
  };
  WF_INLINE run_nodes nodes() const {
    return {{this->input(), at.lane}, heads.bits, at.items_in_run()};
  }

  WF_INLINE void start_loading(bool /*wants_parts*/) {
    Layout::template load<load_step::start>(job.items.in, at);
    if (at.leads()) prefetch();
    heads = heads_of_run<Layout::is_reverse, !Job::is_scan>(job.marks, at);
  }

  WF_INLINE void finish_loading() const {
    Layout::template load<load_step::finish>(job.items.in, at);
    if (!at.leads()) return;
    if (!at.is_only_tile()) totals.epoch = epoch().get();
    totals.start = {blank<value>(), false};  // never an operand, since the first item is a head
  }

  WF_INLINE void exchange(bool wants_parts) const {
    exchange_totals(totals, board_math{job.items.math}, walker_at(at), at.pieces(), schedule,
                    wants_parts);
  }

  /// The prefixes at the two ends of a thread's run, and in all lanes but the last the one before
  /// the piece.
  struct run_prefixes {
    folded before, after;
    value before_piece;
  };

  /// For a whole warp, after the exchange. `mine` is from lane_nodes. Unlike ends_of_lane, it
  /// shuffles no heads.
  WF_INLINE run_prefixes prefixes_of_run(const node& mine) const {
    const math& op = job.items.math;
    const value outer = prefix_before_piece(totals, board_math{op}, at, base_piece(at)).folded;
    const prefix<node> entered{{outer.folded, 0}, false};
    const folded after = fold_lanes(piece_math{op}, entered, mine, at.lane + 1).folded.folded;
    const folded after_lane_below = lanes<>{at.lane}.from_below(after, 1);
    return {detail::choose(at.lane == 0, outer.folded, after_lane_below), after, outer};
  }

  /// For float sums, what stands in for those: all that is added to the run before its first head.
  WF_INLINE earlier_totals<math> earlier_than_run(const node& mine) const {
    earlier_totals<math> earlier(at.lane, mine, room_for_totals<folded>(at.warp));
    earlier.append_tile(board_math{job.items.math}, totals, at);
    earlier.close({blank<folded>(), true});
    return earlier;
  }

 private:
  static WF_INLINE shared_epoch& epoch() { return hw::static_shared<shared_epoch, marks_source>(); }

  WF_INLINE void prefetch() const {
    const auto& marks = job.marks.at;
    // Two arrays share L2, and do best with half as many bytes ahead as one has.
    constexpr size_t both_bytes =
        Layout::item_bytes + sizeof(value_of<decltype(Job::marks_type::at)>);
    const int ahead =
        int(unsigned(schedule.prefetch_tiles) * Layout::item_bytes / (2 * both_bytes));
    prefetch_tile<Layout::is_reverse>(job.items.in, at, ahead);
    prefetch_tile<Layout::is_reverse>(marks, at, ahead);
    if (at.is_only_tile()) return;
    prefetch_own_slots<value>(at.tile, schedule, hw::grid_extent().x);
    // A load would hold up this warp's flags or keys, and so the whole block.
    epoch().start_reading(schedule.board);
  }
};

}  // namespace warpfold::detail
