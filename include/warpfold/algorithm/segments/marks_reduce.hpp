// The reduce kernel for segments by flags or keys. A segment's result is the segmented prefix after
// its tail, and the board counts the heads, which says where that result goes.
//
// Only a run's first tail can depend on earlier runs. So a thread passes over its run once, before
// the block waits, and afterwards has just that one to finish.
#pragma once

#include <warpfold/algorithm/segments/marks_tile.hpp>
#include <warpfold/algorithm/segments/tail_list.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

/// Job is a reduce_cut_job.
template <class Job, class Cuts>
struct cut_reduce_kernel {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  using folded = typename math::value;
  using tile = cut_tile<sequence, Cuts, folded, uint64_t>;
  using node = typename tile::node;
  using value = typename tile::value;
  using position = typename tile::position;
  static constexpr size_t widest = tile::widest;
  static constexpr int max_threads = tile::max_threads;
  using key = stl::conditional_t<Job::writes_keys, value_of<decltype(Cuts::marks)>, uint8_t>;
  static_assert(moves_as_bytes<key>,
                "warpfold: on a GPU, wf::segment_keys needs keys that are trivially copyable");
  /// The tails that a lane has in a round. Their keys take up to ten registers, and listing more
  /// than five costs a multiprocessor its sixth block.
  static constexpr int batch =
      lesser(+tile::run_length, Job::writes_keys ? clamped(40 / int{sizeof(key)}, 1, 10) : 5);
  static constexpr int resident_blocks = lesser(+tile::resident_blocks, Job::writes_keys ? 5 : 6);

  tile_schedule schedule;
  Cuts cuts;
  Job job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<tile_totals<value>, void>();
    auto& shared = hw::static_shared<tile_tails, void>();
    const sequence& items = job.items;
    const position at(items.length(), claim_tile(totals, schedule), schedule.warps);
    if (at.is_past_end()) {
      if (at.tile == 0 && at.leads()) job.write_count(0);
      return;
    }

    tile::start_loading_tile(items, cuts, at, schedule);
    const run_heads found = heads_of_run<sequence::is_reverse, true>(cuts, at);
    const uint32_t heads = found.bits;
    const uint32_t tails = tails_of_run(found, at);
    list listed(shared.places[at.warp], tails, at.lane);
    const bool has_tails = listed.left() != 0;
    // Now, while they are still in cache.
    const held_keys keys = load_keys(listed, at);
    tile::finish_loading_tile(totals, items, at);

    const node mine =
        lane_nodes(piece_math{items.math}, at.lane, node{fold_run(at, heads), heads}, all_valid{});
    const value of_piece{mine.folded, heads_in_piece(at, heads)};
    if (at.lane == hw::warp_size - 1) {
      totals.piece[at.warp] = of_piece;
      shared.has_tails[at.warp] = uint32_t{has_tails};
    }
    hw::sync_block();
    // A tile in which no segment ends has no need of its prefix.
    exchange_totals(
        totals, typename tile::board_math{items.math}, at, schedule,
        hw::ballot(hw::all_lanes, shared.has_tails[at.lane & (at.warps - 1)] != 0) != 0);
    hw::sync_block();
    if (at.is_last_tile() && at.leads()) close_board(totals, at, schedule);
    if (!has_tails) return;

    const auto ends = tile::prefixes_of_run(totals, items.math, at, mine);
    if (tails != 0 && (heads & 1) == 0) finish_first_tail(at, hw::lowest_bit(tails), ends);
    // A segment has ended for each head up to the piece's first item, except the very first.
    const auto ended = int64_t(ends.before_piece.heads + (heads & 1)) - 1;
    store_tails(listed, keys, at, lanes<>::from_lane(ended, 0));
  }

 private:
  using piece_math = typename tile::piece_math;
  using windows = typename tile::output_windows;
  using result_cursor = cursor_for<windows, all_valid>;
  static constexpr int run_length = tile::run_length;
  using list = tail_list<run_length, batch>;
  using held_keys = array<hw::storage_of<key>, batch>;

  struct tile_tails {
    uint32_t has_tails[max_tile_warps];
    typename list::room places[max_tile_warps];
  };

  static WF_INLINE uint32_t heads_in_piece(const position& at, uint32_t heads) {
    return reduce_members(lanes<>{at.lane}, plain_math<operation::sum, uint32_t>{},
                          uint32_t(hw::set_bits(heads)), all_valid{});
  }

  /// Returns the run's total. An item from the run's first head on becomes the prefix after it, and
  /// an earlier one the tree of the largest aligned block that ends with it.
  WF_INLINE folded fold_run(const position& at, uint32_t heads) const {
    typename tile::run_nodes item(at, heads);
    result_cursor results{windows(at.warp), at.lane};
    const folded total = fold_block<run_length>(item, results, blank<node>(), 0).folded;
    results.write(run_length - 1, total);
    return total;
  }

  template <int Count>
  WF_INLINE node fold_block(typename tile::run_nodes& item, result_cursor& results,
                            const node& before, int first) const {
    if constexpr (Count == 1) {
      return item(first);
    } else {
      const piece_math op{job.items.math};
      const int middle = first + Count / 2;
      const node left = fold_block<Count / 2>(item, results, before, first);
      const node reached{combine_if(before.heads != 0 && left.heads == 0, op.within, before.folded,
                                    left.folded, left.folded),
                         before.heads | left.heads};
      results.write(middle - 1, reached.folded);
      return op.combine(left, fold_block<Count / 2>(item, results, reached, middle));
    }
  }

  /// For a tail with no head before it in its run.
  WF_INLINE void finish_first_tail(const position& at, int tail,
                                   const typename tile::run_prefixes& ends) const {
    const windows run(at.warp);
    const int count = tail + 1;
    folded reached = detail::choose(count == run_length, ends.after, ends.before);
    WF_UNROLL
    for (int block = run_length / 2; block > 0; block /= 2) {
      if ((count & block) == 0) continue;
      reached =
          job.items.math.combine(reached, run.template load<folded>(at.lane, (count & -block) - 1));
    }
    run.store(at.lane, tail, reached);
  }

  WF_INLINE held_keys load_keys([[maybe_unused]] const list& listed,
                                [[maybe_unused]] const position& at) const {
    held_keys keys{};
    if constexpr (Job::writes_keys) {
      WF_UNROLL
      for (int turn = 0; turn < batch; ++turn) {
        if (!listed.has(turn)) break;
        const int64_t index = Job::key_beside(at.piece_first() + listed.place(turn), at.length);
        keys[turn] = detail::bit_cast<hw::storage_of<key>>(cuts.key(lesser(index, at.length - 1)));
      }
    }
    return keys;
  }

  /// For a whole warp. `keys` are those of the list's first round.
  WF_INLINE void store_tails(list& listed, [[maybe_unused]] held_keys keys, const position& at,
                             int64_t first_segment) const {
    const auto start = job.items.start();
    if (at.lane == 0 && at.has_last_piece()) job.write_count(first_segment + listed.left());
    if constexpr (Job::writes_keys) {
      if (at.lane == 0 && first_segment == 0) job.write_opening_key(cuts);
    }
    hw::sync_warp();
    WF_NO_UNROLL
    for (int64_t first = first_segment + at.lane;; first += list::round_tails) {
      [[maybe_unused]] const int keyed =
          listed.left() - at.lane - int{at.has_last_piece() && !sequence::is_reverse};
      WF_UNROLL
      for (int turn = 0; turn < batch; ++turn) {
        if (!listed.has(turn)) break;
        const int64_t segment = first + turn * hw::warp_size;
        const unsigned tail = listed.place(turn);
        job.write_result(
            segment, start,
            windows(at.warp).template load<folded>(tail / run_length, tail % run_length));
        if constexpr (Job::writes_keys) {
          if (turn * hw::warp_size >= keyed) break;
          job.write_key_beside(segment, detail::bit_cast<key>(keys[turn]));
        }
      }
      if (!listed.next_round()) return;
      if constexpr (Job::writes_keys) keys = load_keys(listed, at);
    }
  }
};

}  // namespace warpfold::detail
