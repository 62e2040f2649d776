// The kernel for rows of a few items. A thread has several rows in registers, so that enough loads
// are under way and its set-up is shared.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// For rows of up to Width items, and a call with no addend.
/// The block is (lanes, warps). Neighbouring lanes have neighbouring rows.
template <class Formula, class Item, class Result, class Weight, int Width,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
struct tiny_row_kernel;

template <class Formula, class Item, class Result, class Weight, int Width, int... In>
struct tiny_row_kernel<Formula, Item, Result, Weight, Width, operand_list<In...>> {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = tiny_row_job::warps * hw::warp_size;
  static constexpr int sums = needs_of<Formula>.column_results;
  static constexpr int resident_blocks = (sizeof(acc) == 4 ? 4 : 2) / (sums != 0 ? 2 : 1);
  static constexpr bool has_scratch = sums != 0;

  tiny_row_job job;

  WF_INLINE void operator()() const {
    const uint32_t first =
        (hw::block_index().x * tiny_row_job::warps + hw::thread_index().y) * (rows * hw::warp_size);
    const auto all_rows = uint32_t(job.operands.rows);
    if (hw::same_in_warp(int{first >= all_rows}) != 0) return;
    const auto row_of = [&](int i) { return first + i * hw::warp_size + hw::thread_index().x; };

    // A lane past the last row reads that one, and writes nothing.
    array<uint32_t, rows> indices;
    WF_UNROLL
    for (int i = 0; i < rows; ++i) indices[i] = lesser(row_of(i), all_rows - 1);
    const auto starts = job.operands.starts_of(indices, all_operands<Formula>{});
    array<array<stored<Item>, operands>, rows> loaded;
    (load_rows<In>(starts, loaded), ...);
    items_in_row items{};
    if constexpr (weights > 0) load_weights<first_weight>(items);
    if constexpr (weights > 1) load_weights<first_weight + 1>(items);

    array<stored<Result>, rows> results;
    [[maybe_unused]] array<acc, rows> down_lanes;
    WF_UNROLL
    for (int i = 0; i < rows; ++i) {
      ((In != Formula::addend ? items.set(In, unpacked(loaded[i][In])) : void()), ...);
      const whole_row<acc> whole{width(), job.operands.scalars, starts[i].at};
      Formula statistics{};
      statistics.start(whole);
      make_passes(statistics, whole, totals_in_thread{items, width()});
      if (row_of(i) < all_rows) statistics.finish(whole);
      if constexpr (writes_items) results[i] = results_of(statistics, items);
      if constexpr (sums != 0) {
        hw::sync_warp();
        down_lanes[i] = total_down_lanes(column_terms_of(statistics, items), row_of(i) < all_rows);
      }
    }
    if constexpr (sums != 0) {
      if (job.partials.origin != nullptr) {
        write_partial_of_lane<sums, Width>(job.partials, first / (rows * hw::warp_size), 0, width(),
                                           tree_of_array(math{}, down_lanes, all_valid{}));
      }
    }

    if constexpr (writes_items) {
      hw::sync_warp();
      if (job.stages_results && first + rows * hw::warp_size <= all_rows) {
        return store_together(first, results);
      }
      WF_UNROLL
      for (int i = 0; i < rows; ++i) {
        if (row_of(i) < all_rows) store_row(starts[i][main_output], results[i]);
      }
    }
  }

 private:
  static constexpr int rows = tiny_row_job::rows_a_thread(Width);
  static constexpr int operands = Formula::declared.count();
  static constexpr int weights = needs_of<Formula>.weights;
  static constexpr bool writes_items = needs_of<Formula>.writes_items;
  using items_in_row = chunk_of_row<acc, operands, Width>;
  template <class T>
  using stored = array<unsigned_like<T>, Width>;

  WF_INLINE int width() const { return int(job.operands.length); }

  template <int K, class Starts, class Loaded>
  WF_INLINE void load_rows([[maybe_unused]] const Starts& starts,
                           [[maybe_unused]] Loaded& loaded) const {
    if constexpr (K != Formula::addend) {
      if (is_in(job.packed, K)) {
        WF_UNROLL
        for (int i = 0; i < rows; ++i) loaded[i][K] = load_pack<stored<Item>>(starts[i][K]);
        return;
      }
      WF_UNROLL
      for (int column = 0; column < Width; ++column) {
        // Past the width it reads the last item again.
        const auto offset = uintptr_t(lesser(column, width() - 1) * job.operands.arrays[K].along);
        WF_UNROLL
        for (int i = 0; i < rows; ++i) {
          loaded[i][K][column] = load_item<Item, unsigned_like<Item>, true>(starts[i][K] + offset);
        }
      }
    }
  }

  template <int K>
  WF_INLINE void load_weights(items_in_row& items) const {
    items.set(K, load_weights_of<acc, Weight, Width>(job.operands.arrays[K], 0, width()));
  }

  static WF_INLINE array<acc, Width> unpacked(const stored<Item>& bits) {
    array<acc, Width> items;
    WF_UNROLL
    for (int i = 0; i < Width; ++i) {
      items[i] = detail::convert<acc>(detail::bit_cast<Item>(bits[i]));
    }
    return items;
  }

  /// For make_passes. Kept terms take the place of the main input.
  struct totals_in_thread {
    items_in_row& items;
    int width;

    template <class Pass>
    WF_INLINE auto total(Pass pass, const Formula& statistics) const {
      [[maybe_unused]] const auto terms_of = [&](int i) {
        const auto terms = statistics.terms(pass, items[i]);
        if constexpr (Formula::keeps_terms && stl::is_same_v<Pass, last_pass_of<Formula>>) {
          items.values[i] = terms[0];
        }
        return terms;
      };
      using pass_math = pass_math_of<Formula, Pass>;
      if constexpr (has_tree_of_items<pass_math>) {
        return items.total(pass, statistics, width);
      } else {
        return tree_total<Width>(pass_math{}, width, terms_of);
      }
    }
  };

  static WF_INLINE stored<Result> results_of(const Formula& statistics, const items_in_row& items) {
    array<acc, Width> results;
    WF_UNROLL
    for (int i = 0; i < Width; ++i) {
      if constexpr (Formula::keeps_terms) {
        results[i] = statistics.result_of_term(items.values[i]);
      } else {
        results[i] = statistics.result(items[i]);
      }
    }
    return detail::bit_cast<stored<Result>>(pack_words<Result>(results));
  }

  WF_INLINE void store_row(uintptr_t start, const stored<Result>& results) const {
    if (is_in(job.packed, main_output)) return store_pack(start, results);
    WF_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i >= width()) break;
      store_item<Result, true>(start + uintptr_t(i * job.operands.arrays[main_output].along),
                               results[i]);
    }
  }

  /// A lane's own stores would each fill a small part of a sector.
  WF_INLINE void store_together(uint32_t first, const array<stored<Result>, rows>& results) const {
    constexpr int most_chunks = int{sizeof results} * hw::warp_size / hw::chunk_bytes;
    auto& of_warp = hw::static_shared<array<array<hw::chunk, most_chunks>, tiny_row_job::warps>,
                                      Result>()[int(hw::thread_index().y)];
    const int lane = int(hw::thread_index().x);
    auto* const staged = reinterpret_cast<unsigned_like<Result>*>(of_warp.at) + lane * width();
    if (sizeof(stored<Result>) > hw::chunk_bytes && width() == Width) {
      const auto parts =
          detail::bit_cast<words_of<array<stored<Result>, rows>, hw::chunk>>(results);
      constexpr int in_row = greater(most_chunks / hw::warp_size / rows, 1);
      WF_UNROLL
      for (int i = 0; i < parts.size(); ++i) {
        hw::store(&of_warp[(i / in_row * hw::warp_size + lane) * in_row + i % in_row], parts[i]);
      }
    } else {
      WF_UNROLL
      for (int column = 0; column < Width; ++column) {
        if (column >= width()) break;
        WF_UNROLL
        for (int i = 0; i < rows; ++i) {
          hw::store(staged + i * hw::warp_size * width() + column, results[i][column]);
        }
      }
    }
    hw::sync_warp();
    auto* const to = hw::global_pointer<hw::chunk>(job.operands.arrays[main_output].origin +
                                                   uint64_t{first} * (width() * sizeof(Result)));
    WF_UNROLL
    for (int index = 0; index < most_chunks; index += hw::warp_size) {
      if (index + lane >= most_chunks / Width * width()) break;
      hw::chunk items;
      hw::load(items, &of_warp[index + lane]);
      hw::store(to + index + lane, items);
    }
  }
};

}  // namespace warpfold::detail
