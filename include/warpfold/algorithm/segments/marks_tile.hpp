// The steps that a scan and a reduction by flags or keys share. They are those of the scan kernel,
// under the segmented operator.
#pragma once

#include <warpfold/algorithm/segments/heads.hpp>
#include <warpfold/op/segmented.hpp>
#include <warpfold/tile/run.hpp>
#include <warpfold/tile/totals.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// Output is what takes an item's place in shared memory, and Heads what the board says of them.
template <class Sequence, class Cuts, class Output, class Heads>
struct cut_tile {
  using math = typename Sequence::math_type;
  using folded = typename math::value;
  using piece_math = segmented_math<math, uint32_t>;
  using board_math = segmented_math<math, Heads>;
  using node = typename piece_math::value;
  using value = typename board_math::value;
  using input = buffered_type<typename Sequence::input_type, math>;
  static constexpr bool is_reverse = Sequence::is_reverse;
  static constexpr size_t widest =
      greater(greater(sizeof(input), sizeof(Output)), +narrowest_segment_item);
  using input_windows = windows<input, widest, is_reverse, true>;
  using output_windows = windows<Output, widest, is_reverse, false>;
  static constexpr int run_length = input_windows::run_items;
  using position = place<run_length>;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks =
      resident_blocks_for(math::is_plain ? sizeof(folded) : sizeof(node), math::is_plain);

  /// The flags or keys, as prefetch_tile takes a sequence.
  struct marks_sequence {
    using input_type = decltype(Cuts::marks);
    static constexpr bool is_reverse = Sequence::is_reverse;

    const input_type& in;
  };

  /// Gives a thread its items as nodes, in rising order.
  struct run_nodes {
    cursor_for<input_windows, all_valid> cursor;
    uint32_t heads;
    int valid;

    WF_INLINE run_nodes(const position& at, uint32_t its_heads)
        : cursor(input_windows(at.warp), at.lane), heads(its_heads), valid(at.items_in_run()) {}

    WF_INLINE bool has(int index) const { return math::is_plain || index < valid; }
    WF_INLINE node operator()(int index) {
      limit_loads_in_flight<input_windows>(index);
      const input item = cursor.read(index);
      return {has(index) ? math::lift(item) : blank<folded>(), heads & 1U << index};
    }
  };

  /// The prefixes at the two ends of a thread's run, and before its piece. The last lane does not
  /// get that one.
  struct run_prefixes {
    folded before, after;
    value before_piece;
  };

  static WF_INLINE void start_loading_tile(const Sequence& items, const Cuts& cuts,
                                           const position& at, const tile_schedule& schedule) {
    start_loading(input_windows(at.warp), items, at);
    if (!at.leads()) return;
    // Two arrays share L2, and do best with half as many bytes ahead as one has.
    const int ahead = int(unsigned(schedule.prefetch_tiles) * widest /
                          (2 * (widest + sizeof(value_of<decltype(Cuts::marks)>))));
    prefetch_tile(items, at, ahead);
    prefetch_tile(marks_sequence{cuts.marks}, at, ahead);
    if (at.is_only_tile()) return;
    prefetch_own_slots<value>(at.tile, schedule);
    // A load would hold up this warp's flags or keys, and so the whole block.
    epoch().start_reading(schedule.board);
  }

  static WF_INLINE void finish_loading_tile(tile_totals<value>& totals, const Sequence& items,
                                            const position& at) {
    finish_loading(input_windows(at.warp), items, at);
    if (!at.leads()) return;
    if (!at.is_only_tile()) totals.epoch = epoch().get();
    totals.start = {blank<value>(), false};  // never an operand, since the first item is a head
  }

  /// For a whole warp, once the block has its parts. `mine` is from lane_nodes.
  static WF_INLINE run_prefixes prefixes_of_run(const tile_totals<value>& totals, const math& op,
                                                const position& at, const node& mine) {
    const bool ends_piece = at.items_in_run() != 0 && at.lane == hw::warp_size - 1;
    const value base =
        prefix_before_piece(totals, board_math{op}, at, at.warp + int{ends_piece}).folded;
    const prefix<node> entered{{base.folded, 0}, false};
    const folded after = fold_lanes(piece_math{op}, entered, mine, at.lane + 1).folded.folded;
    const folded after_lane_below = lanes<>{at.lane}.from_below(after, 1);
    return {detail::choose(at.lane == 0, base.folded, after_lane_below), after, base};
  }

 private:
  static WF_INLINE shared_epoch& epoch() { return hw::static_shared<shared_epoch, cut_tile>(); }
};

}  // namespace warpfold::detail
