// The reduce kernel for segments by flags or keys. A segment's result is the segmented prefix after
// its tail, and the board counts the heads, which says where that result goes.
//
// Only a run's first tail can depend on earlier runs. So a thread passes over its run once, before
// the block waits, and afterwards has just that one to finish.
#pragma once

#include <warpfold/group/lanes_reduce.hpp>
#include <warpfold/kernel/cut_tile.hpp>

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
  static constexpr int resident_blocks = tile::resident_blocks;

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

    tile::start_loading_tile(totals, items, cuts, at, schedule);
    const bool head_follows =
        is_head<sequence::is_reverse>(cuts, at.piece_first() + at.piece_items, at.length);
    const uint32_t heads = heads_of_run<sequence::is_reverse>(cuts, at);
    const uint32_t tails = tails_of_run(heads, head_follows, at);
    const bool has_tails = hw::ballot(hw::all_lanes, tails != 0) != 0;
    finish_loading(typename tile::input_windows(at.warp), items, at);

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
    store_tails(shared.places[at.warp], at, tails, lanes<>::from_lane(ended, 0));
  }

 private:
  using piece_math = typename tile::piece_math;
  using windows = typename tile::output_windows;
  using result_cursor = cursor_for<windows, all_valid>;
  static constexpr int run_length = tile::run_length;
  /// The tails that a lane stores at a time. More would cost a multiprocessor its sixth block.
  static constexpr int batch = lesser(+run_length, 5);
  static constexpr int round_tails = batch * hw::warp_size;

  struct tile_tails {
    uint32_t has_tails[max_tile_warps];
    uint16_t places[max_tile_warps][round_tails];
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

  /// For a whole warp. Lanes list their tails by rank, so that neighbouring lanes can write
  /// neighbouring results.
  WF_INLINE void store_tails(uint16_t* places, const position& at, uint32_t tails,
                             int64_t first_segment) const {
    int rank = bits_in_lower_lanes(tails, at.lane);
    const int count = lanes<>::from_lane(rank + hw::set_bits(tails), hw::warp_size - 1);
    if (at.lane == 0 && at.has_last_piece()) job.write_count(first_segment + count);
    WF_NO_UNROLL
    for (int done = 0; done < count; done += round_tails, rank -= round_tails) {
      WF_NO_UNROLL
      for (; tails != 0 && rank < round_tails; tails &= tails - 1) {
        places[rank++] = uint16_t(at.lane * run_length + hw::lowest_bit(tails));
      }
      hw::sync_warp();
      store_listed(places + at.lane, at, count - done - at.lane, first_segment + done + at.lane);
      hw::sync_warp();
    }
  }

  /// This lane has every 32nd of the first `count` places, and of the segments from `segment` on.
  WF_INLINE void store_listed(const uint16_t* places, const position& at, int count,
                              int64_t segment) const {
    if constexpr (Job::writes_keys) store_keys(places, at, count, segment);
    const auto start = job.items.start();
    WF_UNROLL
    for (int i = 0; i < round_tails; i += hw::warp_size) {
      if (i >= count) break;
      job.write_result(segment + i, start,
                       windows(at.warp).template load<folded>(places[i] / unsigned{run_length},
                                                              places[i] % unsigned{run_length}));
    }
  }

  /// A batch is read before any of it is stored, to have several loads in flight.
  WF_INLINE void store_keys(const uint16_t* places, const position& at, int count,
                            int64_t segment) const {
    using key = decltype(cuts.key(0));
    hw::pieces_of<key> keys[batch];
    uint32_t wanted = 0;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      const bool is_listed = i * hw::warp_size < count;
      const int64_t tail = at.piece_first() + (is_listed ? places[i * hw::warp_size] : 0);
      const int64_t index = Job::key_beside(tail, at.length);
      keys[i] = detail::bit_cast<hw::pieces_of<key>>(cuts.key(lesser(index, at.length - 1)));
      if (is_listed && index < at.length) wanted |= 1U << i;
    }
    if (segment == 0) job.write_opening_key(cuts);
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if ((wanted & 1U << i) == 0) continue;
      job.write_key_beside(segment + i * hw::warp_size, detail::bit_cast<key>(keys[i]));
    }
  }
};

}  // namespace warpfold::detail
