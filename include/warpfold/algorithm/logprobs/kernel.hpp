// The forward kernels. A row's exponentials take about as long as its bytes do to arrive, so runs
// go straight to registers, and warps meet only once, at the row's end.
#pragma once

#include <warpfold/algorithm/logprobs/loss_total.hpp>
#include <warpfold/algorithm/logprobs/piece.hpp>
#include <warpfold/algorithm/logprobs/stage.hpp>
#include <warpfold/hw/blocks.hpp>

namespace warpfold::detail {

/// Each warp folds a power of two of a row's runs, a piece at a time. A row has one block, or if
/// the rows are few, one cluster.
struct logit_warps {
  static constexpr int lane_runs = piece_lane_values;
  static constexpr int piece_runs = lane_runs * hw::warp_size;
  static constexpr int max_block_warps = 12, max_blocks = 8;
  /// A warp's shared memory has a piece's totals, with a gap after each lane's against conflicts.
  static constexpr int warp_totals = piece_runs + hw::warp_size;

  /// Of a warp: its totals, and for floats then its staged logits.
  static WF_HOST_DEVICE constexpr size_t shared_bytes(size_t item_bytes, size_t value_bytes) {
    const size_t staged = item_bytes == sizeof(float) ? staged_logits::chunks : 0;
    return warp_totals * value_bytes + staged * hw::chunk_bytes;
  }

  int warp_runs;
  int row_warps;  ///< those that have any runs
};

/// The tree of a warp's pieces. `of_piece(piece)` gives every lane the total of one.
template <class Math, class OfPiece>
WF_INLINE typename Math::value total_of_pieces(const lanes<>& warp, int pieces,
                                               const OfPiece& of_piece) {
  levels_in_lanes<typename Math::value, hw::warp_size> levels(warp);
  WF_NO_UNROLL
  for (int piece = 0;; ++piece) {
    const bool is_last = piece + 1 == pieces;
    const auto total = merge_step(Math{}, levels, uint32_t(piece), is_last, of_piece(piece));
    if (is_last) return total;
  }
}

template <class Item, logit_change Change, logit_extra Extra>
struct logit_folder {
  using acc = native_real<Item>;
  using math = logit_math<acc, Extra>;
  using value = typename math::value;
  /// They leave each thread 64 registers for a run of floats, or 80 with the entropy.
  static constexpr int max_threads = Extra == logit_extra::entropy ? 384 : 512;
  static_assert(max_threads >= logit_warps::max_block_warps * hw::warp_size);
  static constexpr int resident_blocks = sizeof(acc) == 4 ? 2 : 1;

  logit_row<Item> row;
  run_folder<acc, Change, Extra> runs;

  /// The tree of the columns from `first` up to `last`, which is the row's end or else a whole
  /// number of runs on. Every lane of the warp gets it.
  WF_INLINE value total_of(const lanes<>& warp, int first, int last) const {
    constexpr int lane_runs = logit_warps::lane_runs;
    constexpr int piece_items = lane_runs * step_items;
    // Lanes take runs in turn, so that their loads are close. The order needs each to fold
    // neighbouring runs, so the totals change hands in shared memory.
    constexpr auto warp_chunks =
        unsigned(logit_warps::shared_bytes(sizeof(Item), sizeof(stored)) / hw::chunk_bytes);
    auto* const totals =
        reinterpret_cast<stored*>(hw::dynamic_shared() + hw::thread_index().y * warp_chunks);
    const auto words_at = reader(warp, totals + logit_warps::warp_totals, first, last);
    return total_of_pieces<math>(warp, covering(last - first, piece_items), [&](int piece) {
      constexpr int step_totals = hw::warp_size + hw::warp_size / lane_runs;
      const int piece_first = first + piece * piece_items;
      const int piece_last = lesser(last, piece_first + piece_items);
      stored* to = totals + warp.rank + warp.rank / lane_runs;
      int column = piece_first + warp.rank * run_logits;
      WF_NO_UNROLL
      for (; column < piece_last; column += step_items, to += step_totals) {
        *to = tree::store(runs.total_of(detail::bit_cast<run>(words_at(column)), row.width - column,
                                        [&](int i) { return row[column + i]; }));
      }
      WF_NO_UNROLL
      for (; column < piece_first + piece_items; column += step_items, to += step_totals) {
        *to = tree::store(math::identity());
      }
      warp.sync();
      const value total = tree::total_of(warp, totals + warp.rank * (lane_runs + 1));
      warp.sync();
      return total;
    });
  }

 private:
  using tree = piece_tree<math>;
  using stored = typename tree::stored;
  static constexpr int run_chunks = run_logits / logit_row<Item>::chunk_items;
  using run = stl::conditional_t<is_short_float<Item>, paired_run<stl::is_same_v<Item, __half>>,
                                 wide_run<acc>>;

  static constexpr int step_items = hw::warp_size * run_logits;

  /// A function from a lane's first column in each step in turn to the words of its run.
  WF_INLINE auto reader([[maybe_unused]] const lanes<>& warp, [[maybe_unused]] void* spare,
                        int first, int last) const {
    const int skew = hw::same_in_warp(row.skew_at(first));
    const int limit = hw::same_in_warp(row.chunk_limit(run_logits, skew));
    if constexpr (stl::is_same_v<Item, float>) {
      const staged_logits staged(row, static_cast<hw::chunk*>(spare), skew, last);
      staged.start_loading(warp, first);
      return [this, warp, staged, skew, limit](int column) {
        const int step = column - warp.rank * run_logits;
        const auto words =
            staged.takes(step) ? staged.take(warp) : load_run(column, skew, limit, 0);
        staged.start_loading(warp, step + step_items);
        return words;
      };
    } else {
      const int prefetch_limit = hw::same_in_warp(lesser(limit, last - skew) - step_items);
      return [this, skew, limit, prefetch_limit](int column) {
        return load_run(column, skew, limit, prefetch_limit);
      };
    }
  }

  WF_INLINE array<uint32_t, 4 * run_chunks> load_run(int first, int skew, int limit,
                                                     int prefetch_limit) const {
    if (uint32_t(first - skew) >= uint32_t(limit))
      return row.template gather_chunks<run_chunks>(first);
    if (first - skew < prefetch_limit) {
      hw::prefetch_cache_line(row.chunk_at(first, skew) + hw::warp_size * run_chunks);
    }
    return row.template load_chunks<run_chunks>(first, skew);
  }
};

struct logprobs_arguments {
  logit_warps warps;
  logits_job job;
};

/// The block is (lanes, warps).
template <class Item, logit_change Change, logit_extra Extra>
struct logprobs_kernel : logprobs_arguments {
  using folder = logit_folder<Item, Change, Extra>;
  using acc = typename folder::acc;
  using math = typename folder::math;
  using value = typename math::value;
  static constexpr int max_threads = folder::max_threads, resident_blocks = folder::resident_blocks;

  WF_INLINE void operator()() const {
    const lanes<> warp{int(hw::thread_index().x)};
    const int in_block = hw::same_in_warp(int(hw::thread_index().y));
    const int in_row = int(hw::block_index().y * hw::block_extent().y) + in_block;
    const bool writes = in_row == 0 && warp.rank == 0;
    const auto index = int(hw::block_index().x);
    const row_starts starts = job.starts_of(index);
    const row_question<acc> asked(job, starts);
    if (hw::holds_in_warp(!asked.needs_logits())) {
      if (writes) row_answer<acc>::of_fault(asked.fault()).write_and_report(job, starts, index);
      return;
    }

    const folder of_row{{job, starts, logit_operands::logits},
                        run_folder<acc, Change, Extra>(asked.scaling)};
    const acc chosen = of_row.row[asked.target];
    value total = math::identity();
    if (in_row < warps.row_warps) {
      const int first = in_row * warps.warp_runs * run_logits;
      const int count = lesser(job.width() - first, warps.warp_runs * run_logits);
      total = of_row.total_of(warp, first, first + count);
    }
    if (warps.row_warps > 1) total = total_of_row(warp, in_block, in_row, total);
    if (!writes) return;
    math::answer(job, total, asked.scaling.template changed<Change>(chosen))
        .write_and_report(job, job.starts_of(index), index);
  }

 private:
  /// The row's first warp gets it.
  WF_INLINE value total_of_row(const lanes<>& warp, int in_block, int in_row, value total) const {
    auto& of_warp = hw::static_shared<array<value, logit_warps::max_block_warps>, void>();
    if (warp.rank == 0) of_warp[in_block] = total;
    if (hw::grid_extent().y == 1) {
      hw::sync_block();
      if (in_row != 0) return total;
      total = warp.rank < warps.row_warps ? of_warp[warp.rank] : math::identity();
    } else {
      constexpr int each = 4;
      static_assert(each * hw::warp_size >= logit_warps::max_blocks * logit_warps::max_block_warps);
      const auto total_at = [&](int i) {
        const uint32_t from = warp.rank * each + i;
        const uint32_t block = from / hw::block_extent().y;
        if (int(from) >= warps.row_warps) return math::identity();
        return *hw::in_cluster_block(&of_warp[int(from - block * hw::block_extent().y)],
                                     int(block));
      };
      hw::sync_cluster();
      if (in_row == 0) total = tree_total<each>(math{}, all_valid{}, total_at);
      hw::sync_cluster();  // a block's shared memory ends with it
      if (in_row != 0) return total;
    }
    return butterfly(warp, math{}, total, all_valid{}, hw::warp_size);
  }
};

struct loss_total_arguments {
  static constexpr int lane_rows = piece_lane_values, piece_rows = lane_rows * hw::warp_size;

  loss_total wanted;
  int warp_rows;  ///< a power of two, and whole pieces
  logits_job job;
};

/// One block of (lanes, warps), since a loss is a tiny part of its row's bytes.
template <class Acc>
struct loss_total_kernel : loss_total_arguments {
  using math = counted_loss_math<Acc>;
  using value = typename math::value;
  static constexpr int max_threads = hw::max_block_threads, resident_blocks = 1;

  WF_INLINE void operator()() const {
    const lanes<> warp{int(hw::thread_index().x)};
    const int in_block = hw::same_in_warp(int(hw::thread_index().y));
    const auto warps = int(hw::block_extent().y);
    const int count = lesser(job.rows - in_block * warp_rows, warp_rows);
    const value* const losses =
        hw::global_pointer<const value>(job.counted_losses) + in_block * warp_rows;
    value total =
        total_of_pieces<math>(warp, greater(covering(count, piece_rows), 1), [&](int piece) {
          const int first = piece * piece_rows + warp.rank * lane_rows;
          const auto loss_at = [&](int i) {
            return first + i < count ? losses[first + i] : math::identity();
          };
          return tree_of_piece<math>(warp, loss_at);
        });

    auto& of_warp = hw::static_shared<array<value, hw::warp_size>, void>();
    if (warp.rank == 0) of_warp[in_block] = total;
    hw::sync_block();
    total = warp.rank < warps ? of_warp[warp.rank] : math::identity();
    total = butterfly(warp, math{}, total, all_valid{}, hw::warp_size);
    wanted.write(job, total, in_block * hw::warp_size + warp.rank, warps * hw::warp_size);
  }
};

}  // namespace warpfold::detail
