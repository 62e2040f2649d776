// The second step of a norm's backward pass, where row_kernel has only measured the rows. That
// reads them twice, but needs no room for several whole rows, and so has few partials at any width.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// A thread takes a few columns down a band of rows, in tiles of four. The grid's x counts columns
/// fastest.
template <class Formula, class Item, class Weight,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
struct column_kernel;

template <class Formula, class Item, class Weight, int... In>
struct column_kernel<Formula, Item, Weight, operand_list<In...>> {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = column_job::threads;
  static constexpr int resident_blocks = sizeof(Item) == 2 ? 5 : 4;
  static constexpr bool starts_early = true;

  column_job job;

  WF_INLINE void operator()() const {
    // The last rows go first, since L2 still has them.
    uint32_t band = hw::grid_extent().x - 1 - hw::block_index().x;
    const int64_t first_column = int64_t{job.blocks_a_band.split(band)} * (max_threads * count);
    const int64_t first_row = int64_t{band} * job.band_rows;
    const auto rows = int(lesser<int64_t>(job.operands.rows - first_row, job.band_rows));
    const auto thread = int(hw::thread_index().x);
    if (thread < rows) {
      measured_rows()[thread] = {
          static_cast<const Formula*>(job.statistics)[first_row + thread],
          job.operands.starts_of(first_row + thread, all_operands<Formula>{})};
    }
    hw::sync_block();

    // A thread's columns are neighbours if they move as a pack, and if not the lanes' are. Past the
    // row's end it takes its first column again, and so writes the same values twice.
    const int64_t own =
        first_column + thread * count - (job.is_packed ? 0 : thread % hw::warp_size * (count - 1));
    if (own >= job.operands.length) return;
    own_columns columns;
    array<acc, count> weights;
    WF_UNROLL
    for (int i = 0; i < count; ++i) {
      const int64_t column = own + i * (job.is_packed ? 1 : hw::warp_size);
      columns[i] = column < job.operands.length ? column : own;
      weights[i] =
          load_weights_of<acc, Weight, 1>(job.operands.arrays[first_weight], columns[i], 1)[0];
    }
    items_in_chunk items{};
    items.set(first_weight, weights);
    write_totals(columns, band,
                 job.is_packed ? write_band<true>(columns, items, rows)
                               : write_band<false>(columns, items, rows));
  }

 private:
  static constexpr int tile_rows = max_band_rows;
  static constexpr int count = hw::chunk_bytes / int{sizeof(acc)};
  static constexpr int operands = Formula::declared.count();
  static constexpr int sums = needs_of<Formula>.column_results;
  static constexpr int first_output = needs_of<Formula>.first_column_result;
  using items_in_chunk = chunk_of_row<acc, operands, count>;
  using column_math = sums_math<acc, sums * count>;
  using column_totals = typename column_math::value;
  using values = array<acc, count>;
  using stored = array<unsigned_like<Item>, count>;
  using own_columns = array<int64_t, count>;

  struct alignas(hw::chunk_bytes) measured_row {
    Formula statistics;
    array<uintptr_t, operands> starts;
  };
  static WF_INLINE measured_row* measured_rows() {
    return hw::static_shared<array<measured_row, column_job::max_band_rows>, void>().at;
  }

  WF_INLINE uintptr_t address(int k, int row, int64_t column) const {
    return measured_rows()[row].starts[k] + uintptr_t(column * job.operands.arrays[k].along);
  }

  template <bool IsPacked>
  WF_INLINE values load(int k, int row, const own_columns& columns) const {
    if constexpr (IsPacked) {
      return widened_items<acc, Item>(load_array<count>(
          hw::global_pointer<const unsigned_like<Item>>(address(k, row, columns[0]))));
    } else {
      stored bits;
      WF_UNROLL
      for (int i = 0; i < count; ++i) {
        bits[i] = load_item<unsigned_like<Item>>(address(k, row, columns[i]));
      }
      return widened_items<acc, Item>(bits);
    }
  }

  /// Returns the column_terms.
  template <bool IsPacked>
  WF_INLINE column_totals write_row(int row, const own_columns& columns,
                                    const items_in_chunk& items) const {
    const Formula statistics = measured_rows()[row].statistics;
    values results = items.results(statistics);
    if constexpr (Formula::addend >= 0) {
      if (job.operands.arrays[Formula::addend].is_given()) {
        results =
            sums_math<acc, count>::combine(results, load<IsPacked>(Formula::addend, row, columns));
      }
    }
    const auto words = pack_words<Item>(results);
    if constexpr (IsPacked) {
      store_array(hw::global_pointer<void>(address(main_output, row, columns[0])), words);
    } else {
      WF_UNROLL
      for (int i = 0; i < count; ++i) {
        store_item<Item>(address(main_output, row, columns[i]), detail::bit_cast<stored>(words)[i]);
      }
    }
    return column_terms_of(statistics, items);
  }

  /// Returns the trees of the column_terms.
  template <bool IsPacked>
  WF_INLINE column_totals write_band(const own_columns& columns, const items_in_chunk& weights,
                                     int rows) const {
    constexpr int chunks = log2_of(column_job::max_band_rows / tile_rows) * sums * max_threads;
    const column_levels<column_totals> waiting{
        hw::static_shared<array<hw::chunk, chunks>, acc>().at + hw::thread_index().x, max_threads};
    WF_NO_UNROLL
    for (int first = 0;; first += tile_rows) {
      array<items_in_chunk, tile_rows> tile;
      WF_UNROLL
      for (int i = 0; i < tile_rows; ++i) {
        const int row = lesser(first + i, rows - 1);
        tile[i] = weights;
        ((In != Formula::addend ? tile[i].set(In, load<IsPacked>(In, row, columns)) : void()), ...);
      }
      const auto terms_of = [&](int i) { return write_row<IsPacked>(first + i, columns, tile[i]); };
      const bool is_last = first + tile_rows >= rows;
      const column_totals total =
          merge_step(column_math{}, waiting, uint32_t(first) / tile_rows, is_last,
                     tree_total<tile_rows>(column_math{}, rows - first, terms_of));
      if (is_last) return total;
    }
  }

  WF_INLINE void write_totals(const own_columns& columns, int64_t band,
                              const column_totals& totals) const {
    WF_UNROLL
    for (int sum = 0; sum < sums; ++sum) {
      const row_array& output = job.operands.arrays[first_output + sum];
      if (!output.is_given()) continue;
      WF_UNROLL
      for (int i = 0; i < count; ++i) {
        const acc total = totals[sum * count + i];
        if (job.partials.origin != nullptr) {
          *job.partials.at<sums, acc>(band, sum, columns[i]) = total;
        } else {
          store_item<Weight>(output.origin + uintptr_t(columns[i] * output.along),
                             detail::convert<Weight>(total));
        }
      }
    }
  }
};

}  // namespace warpfold::detail
