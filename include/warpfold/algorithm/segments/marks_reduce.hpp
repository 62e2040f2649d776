// The reduction of segments by flags or keys, as an instance of the skeleton. A segment's result is
// the segmented scan's at its tail, and the board counts the heads, which says where that result
// goes.
//
// Only a run's first tail can depend on earlier runs. So a thread passes over its run once, before
// the block waits, and afterwards has just that one to finish.
#pragma once

#include <warpfold/algorithm/segments/marks_source.hpp>
#include <warpfold/algorithm/segments/tail_list.hpp>
#include <warpfold/group/lanes.hpp>

namespace warpfold::detail {

template <class Job>
using marks_reduce_source = marks_source<Job, typename math_of<Job>::value, uint64_t>;

template <class Job>
class marks_reduce_sink {
 public:
  using folded = typename math_of<Job>::value;
  using source = marks_reduce_source<Job>;
  static constexpr bool writes_in_every_tile = true;
  static constexpr int resident_blocks = lesser(+source::resident_blocks, Job::writes_keys ? 5 : 6);

  /// It reads the keys now, while they are still in cache.
  WF_INLINE explicit marks_reduce_sink(const source& tile)
      : tile_(tile),
        tails_(tails_of_run(tile.heads, tile.at)),
        listed_(shared().places[tile.at.warp], tails_, tile.at.lane),
        keys_(load_keys()) {}

  WF_INLINE void total_piece() {
    const int lane = tile_.at.lane;
    const uint32_t heads = tile_.heads.bits;
    node_ =
        lane_nodes(piece_math{tile_.job.items.math}, lane, node{fold_run(), heads}, all_valid{});
    const uint32_t heads_in_piece =
        reduce_members(lanes<>{lane}, plain_math<operation::sum, uint32_t>{},
                       uint32_t(hw::set_bits(heads)), all_valid{});
    if (lane != hw::warp_size - 1) return;
    tile_.totals.piece[tile_.at.warp] = {node_.folded, heads_in_piece};
    shared().has_tails[tile_.at.warp] = uint32_t{listed_.left() != 0};
  }

  /// A tile in which no segment ends has no need of its prefix.
  WF_INLINE bool wants_parts() const {
    return hw::ballot(hw::all_lanes,
                      shared().has_tails[tile_.at.lane & (tile_.at.warps - 1)] != 0) != 0;
  }

  WF_INLINE void write() {
    if (listed_.left() == 0) return;
    const uint32_t starts_with_head = tile_.heads.bits & 1;
    const uint64_t heads_before = finish_first_tails(tails_ != 0 && starts_with_head == 0);
    // A segment has ended for each head up to the piece's first item, except the very first.
    const auto ended = int64_t(heads_before + starts_with_head) - 1;
    store_tails(lanes<>::from_lane(ended, 0));
  }

 private:
  using piece_math = typename source::piece_math;
  using node = typename source::node;
  using result_cursor = cursor_for<typename source::layout::output_windows>;
  using key =
      stl::conditional_t<Job::writes_keys, value_of<decltype(Job::marks_type::at)>, uint8_t>;
  static constexpr int run_length = source::run_items;
  /// The tails that a lane has in a round. Their keys take up to ten registers, and listing more
  /// than five costs a multiprocessor its sixth block.
  static constexpr int batch =
      lesser(+run_length, Job::writes_keys ? clamped(40 / int{sizeof(key)}, 1, 10) : 5);
  using list = tail_list<run_length, batch>;
  using round_of_keys = array<hw::storage_of<key>, batch>;

  struct tile_tails {
    uint32_t has_tails[max_tile_warps];
    typename list::room places[max_tile_warps];
  };
  static WF_INLINE tile_tails& shared() { return hw::static_shared<tile_tails, void>(); }

  /// Returns the run's total. An item from the run's first head on becomes the prefix after it, and
  /// an earlier one the tree of the largest aligned block that ends with it. In a sum of floats
  /// each becomes the tree of the run so far.
  WF_INLINE folded fold_run() const {
    auto item = tile_.nodes();
    result_cursor results{tile_.output(), tile_.at.lane};
    if constexpr (is_monotone<math_of<Job>>) {
      const auto write = [&](int index, const node& tree) { results.write(index, tree.folded); };
      return scan_monotone<run_length, true, source::step_items, true>(
                 piece_math{}, all_valid{}, false, item, write, nothing_earlier{})
          .folded;
    } else {
      const folded total = fold_block<run_length>(item, results, blank<node>(), 0).folded;
      results.write(run_length - 1, total);
      return total;
    }
  }

  template <int Count>
  WF_INLINE node fold_block(typename source::run_nodes& item, result_cursor& results,
                            const node& before, int first) const {
    if constexpr (Count == 1) {
      return item(first);
    } else {
      const piece_math op{tile_.job.items.math};
      const int middle = first + Count / 2;
      const node left = fold_block<Count / 2>(item, results, before, first);
      const node reached{combine_if(before.heads != 0 && left.heads == 0, op.within, before.folded,
                                    left.folded, left.folded),
                         before.heads | left.heads};
      results.write(middle - 1, reached.folded);
      return op.combine(left, fold_block<Count / 2>(item, results, reached, middle));
    }
  }

  /// For a whole warp. A lane `has_one` if its first tail has no head before it in its run. The
  /// first lane gets the number of heads before the piece.
  WF_INLINE uint64_t finish_first_tails(bool has_one) const {
    if constexpr (is_monotone<math_of<Job>>) {
      const auto& at = tile_.at;
      const auto earlier = tile_.earlier_than_run(node_);
      if (has_one) {
        const auto run = tile_.output();
        const int tail = hw::lowest_bit(tails_);
        run.store(at.lane, tail, after_earlier(earlier, run.template load<folded>(at.lane, tail)));
      }
      return prefix_before_piece(tile_.totals, typename source::board_math{}, at, at.warp)
          .folded.heads;
    } else {
      const auto ends = tile_.prefixes_of_run(node_);
      if (has_one) finish_first_tail(hw::lowest_bit(tails_), ends);
      return ends.before_piece.heads;
    }
  }

  WF_INLINE void finish_first_tail(int tail, const typename source::run_prefixes& ends) const {
    const auto run = tile_.output();
    const int count = tail + 1;
    const prefix<folded> before{detail::choose(count == run_length, ends.after, ends.before),
                                false};
    const auto block = [&](int level) {
      return run.template load<folded>(tile_.at.lane,
                                       last_unit_of_block(count, level) & (run_length - 1));
    };
    run.store(tile_.at.lane, tail,
              fold_prefix_unrolled<log2_of(run_length)>(tile_.job.items.math, before, block, count)
                  .folded);
  }

  WF_INLINE round_of_keys load_keys() const {
    round_of_keys keys{};
    if constexpr (Job::writes_keys) {
      const auto& at = tile_.at;
      WF_UNROLL
      for (int turn = 0; turn < batch; ++turn) {
        if (!listed_.has(turn)) break;
        const int64_t index = Job::key_beside(at.piece_first() + listed_.place(turn), at.length);
        keys[turn] = detail::bit_cast<hw::storage_of<key>>(
            tile_.job.marks.key(lesser(index, at.length - 1)));
      }
    }
    return keys;
  }

  WF_INLINE void store_tails(int64_t first_segment) {
    const auto& at = tile_.at;
    const Job& job = tile_.job;
    const auto start = job.items.start();
    if (at.lane == 0 && at.has_last_piece()) job.write_count(first_segment + listed_.left());
    if constexpr (Job::writes_keys) {
      if (at.lane == 0 && first_segment == 0) job.write_opening_key(job.marks);
    }
    hw::sync_warp();
    WF_NO_UNROLL
    for (int64_t first = first_segment + at.lane;; first += list::round_tails) {
      [[maybe_unused]] const int keyed =
          listed_.left() - at.lane - int{at.has_last_piece() && !source::layout::is_reverse};
      WF_UNROLL
      for (int turn = 0; turn < batch; ++turn) {
        if (!listed_.has(turn)) break;
        const int64_t segment = first + turn * hw::warp_size;
        const unsigned tail = listed_.place(turn);
        job.write_result(
            segment, start,
            tile_.output().template load<folded>(tail / run_length, tail % run_length));
        if constexpr (Job::writes_keys) {
          if (turn * hw::warp_size >= keyed) break;
          job.write_key_beside(segment, detail::bit_cast<key>(keys_[turn]));
        }
      }
      if (!listed_.next_round()) return;
      keys_ = load_keys();
    }
  }

  const source& tile_;
  uint32_t tails_;
  list listed_;
  round_of_keys keys_;
  node node_ = blank<node>();
};

/// Job is a marks_reduce_job.
template <class Job, class Marks, class Marked = marked_job<Job, Marks>>
using marks_reduce_kernel = tile_kernel<marks_reduce_source<Marked>, marks_reduce_sink<Marked>>;

}  // namespace warpfold::detail
