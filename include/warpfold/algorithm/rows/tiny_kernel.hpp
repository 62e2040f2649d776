// The kernel for rows of a few items, in registers. Of the shortest a thread has several, so that
// enough loads are under way and its set-up is shared.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// A count of valid items with bounds, so that only the items between those are tested.
template <int Least, int Most>
struct count_between {
  int count;
};
template <int Least, int Most>
WF_INLINE bool has_item(count_between<Least, Most> valid, int index) {
  return index < Least || (index < Most && index < valid.count);
}

/// For rows of Least to Width items, and a call with no addend.
/// The block is (lanes, warps). Neighbouring lanes have neighbouring rows.
template <class Formula, class Item, class Result, class Weight, int Least, int Width,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
struct tiny_row_kernel;

template <class Formula, class Item, class Result, class Weight, int Least, int Width, int... In>
struct tiny_row_kernel<Formula, Item, Result, Weight, Least, Width, operand_list<In...>> {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int warps = tiny_row_job::warps(Width), max_threads = warps * hw::warp_size;
  static constexpr int sums = needs_of<Formula>.column_results;
  static constexpr bool is_backward = needs_of<Formula>.is_backward;
  static constexpr int input_items = Width * (is_backward ? 2 : 1);
  static constexpr int resident_warps = input_items > 32                ? 12
                                        : input_items > 16 || sums != 0 ? 24
                                                                        : 32;
  static constexpr int resident_blocks = covering(resident_warps / warps, sizeof(acc) == 8 ? 2 : 1);
  static constexpr bool has_scratch = sums != 0;

  tiny_row_job job;

  WF_INLINE void operator()() const {
    const uint32_t first =
        (hw::block_index().x * warps + hw::same_in_warp(int(hw::thread_index().y))) * warp_rows;
    const auto all_rows = uint32_t(job.operands.rows);
    if (first >= all_rows) return;
    const auto row_of = [&](int i) { return first + i * hw::warp_size + lane(); };
    const unsigned staged = first + warp_rows <= all_rows ? job.staged : 0;
    if constexpr (is_wide) (start_staging<In>(staged, first), ...);

    // A lane past the last row reads that one, and writes nothing.
    array<uint32_t, rows> indices;
    WF_UNROLL
    for (int i = 0; i < rows; ++i) indices[i] = lesser(row_of(i), all_rows - 1);
    const auto starts = job.operands.starts_of(indices, all_operands<Formula>{});
    const array<acc, 2> own_weights{{load_weight<0>(), load_weight<1>()}};
    array<array<loaded_row, rows>, operands> loaded;
    ((loaded[In] = load_rows<In>(staged, starts)), ...);
    share_weights(own_weights);

    items_in_row items{};
    array<result_words, rows> results;
    [[maybe_unused]] array<column_totals, rows> down_lanes;
    WF_UNROLL
    for (int i = 0; i < rows; ++i) {
      ((In != Formula::addend ? items.set(In, widened_items<acc, Item>(loaded[In][i])) : void()),
       ...);
      const whole_row<acc> whole{width(), job.operands.scalars, starts[i].at};
      Formula statistics{};
      statistics.start(whole);
      if (i == 0 && is_backward) read_weights(items);
      make_passes(statistics, whole, totals_in_thread{items, width()});
      if (i == 0 && !is_backward) read_weights(items);
      if (row_of(i) < all_rows) statistics.finish(whole);
      if constexpr (writes_items) results[i] = results_of(statistics, items);
      if constexpr (sums != 0) {
        hw::sync_warp();
        down_lanes[i] = total_down_lanes(column_terms_of(statistics, items), row_of(i) < all_rows);
      }
    }
    if constexpr (sums != 0) {
      if (job.partials.origin != nullptr) {
        write_partials_of_lane<sums, Width>(job.partials, first / warp_rows, 0, width(),
                                            tree_of_array(column_math{}, down_lanes, all_valid{}));
      }
    }

    if constexpr (writes_items) store_rows(staged, first, starts, results);
  }

 private:
  static constexpr bool is_wide = Width > 8;
  static constexpr int rows = tiny_row_job::rows_a_thread(Width), warp_rows = rows * hw::warp_size;
  static constexpr int operands = Formula::declared.count();
  static constexpr int weights = needs_of<Formula>.weights;
  static constexpr bool writes_items = needs_of<Formula>.writes_items;
  static constexpr int pack = tiny_row_job::pack_items(Width);
  using items_in_row = chunk_of_row<acc, operands, Width>;
  using column_math = sums_math<acc, covering(greater(sums, 1) * Width, hw::warp_size)>;
  using column_totals = typename column_math::value;
  using result_words = decltype(pack_words<Result>(array<acc, Width>{}));
  using result_items = array<unsigned_like<Result>, Width>;
  /// A register an item, so that no load is waited for before the last has started.
  using word = unsigned_like<native_real<Item>>;
  using loaded_row = array<word, Width>;
  using starts_of_rows = array<array<uintptr_t, operands>, rows>;

  static WF_INLINE int lane() { return int(hw::thread_index().x); }
  WF_INLINE int width() const { return int(job.operands.length); }
  using valid_items = count_between<Least, Width>;
  WF_INLINE bool has(int column) const { return has_item(valid_items{width()}, column); }

  /// Two packs of a wide row's 16-bit items fill a chunk.
  static constexpr int double_pack = is_wide ? 2 * pack : pack;
  template <class T>
  WF_INLINE bool has_double_packs() const {
    return is_wide && sizeof(T) == 2 && width() % double_pack == 0;
  }

  /// A warp has one for each input that it may stage. The results take the first.
  template <class T>
  static constexpr int buffer_chunks = warp_rows * Width * int{sizeof(T)} / hw::chunk_bytes;
  static WF_INLINE hw::chunk* buffer_of(int k) {
    constexpr int buffers = is_wide ? (int{In != Formula::addend} + ...) : 1;
    using of_warp = array<array<hw::chunk, buffer_chunks<Result>>, buffers>;
    const int earlier = (int{In < k} + ...);
    return hw::static_shared<array<of_warp, warps>, Result>()[int(hw::thread_index().y)][earlier]
        .at;
  }
  /// Calls `move(shared, global)` for this lane's chunks of the warp's rows.
  template <int K, class T, class Move>
  WF_INLINE void for_own_chunks(uint32_t first, const Move& move) const {
    hw::chunk* const shared = buffer_of(K == main_output ? main_input : K) + lane();
    auto* const global = hw::global_pointer<hw::chunk>(job.operands.arrays[K].origin +
                                                       uint64_t{first} * (width() * sizeof(T))) +
                         lane();
    WF_UNROLL
    for (int i = 0; i < buffer_chunks<T>; i += hw::warp_size) {
      if (i + lane() < buffer_chunks<T> / Width * width()) move(shared + i, global + i);
    }
  }

  template <int K>
  WF_INLINE void start_staging(unsigned staged, uint32_t first) const {
    if (K == Formula::addend || !is_in(staged, K)) return;
    for_own_chunks<K, Item>(
        first, [](hw::chunk* shared, const hw::chunk* global) { hw::copy_async(shared, global); });
  }

  /// Calls `take(first)` for the packs that have an item.
  template <int Pack = pack, class Take>
  WF_INLINE void for_packs(const Take& take) const {
    WF_UNROLL
    for (int first = 0; first < Width; first += Pack) {
      if (!has(first)) break;
      take(first);
    }
  }

  template <int Pack>
  WF_INLINE loaded_row load_packs(uintptr_t start) const {
    constexpr int in_word = sizeof(word) / sizeof(Item);
    const auto* const from = hw::pointer_to<const word, true>(start);
    array<array<word, Pack / in_word>, Width / Pack> packs{};
    for_packs<Pack>([&](int first) {
      packs[first / Pack] = load_array<Pack / in_word>(from + first / in_word);
    });
    loaded_row row;
    WF_UNROLL
    for (int i = 0; i < Width; ++i)
      row[i] = packs[i / Pack][i % Pack / in_word] >> i % in_word * 16;
    return row;
  }

  /// The rest of a row's last pack gets other items.
  template <int K>
  WF_INLINE array<loaded_row, rows> load_rows(unsigned staged, const starts_of_rows& starts) const {
    using bits = unsigned_like<Item>;
    array<loaded_row, rows> loaded{};
    if (K == Formula::addend) return loaded;
    if (is_in(job.packed, K)) {
      WF_UNROLL
      for (int i = 0; i < rows; ++i)
        loaded[i] = has_double_packs<Item>() ? load_packs<double_pack>(starts[i][K])
                                             : load_packs<pack>(starts[i][K]);
      return loaded;
    }
    if (is_wide && is_in(staged, K)) {
      hw::wait_for_copies();
      hw::sync_warp();
      const bits* const own = reinterpret_cast<const bits*>(buffer_of(K)) + lane() * width();
      for_packs([&](int first) {
        WF_UNROLL
        for (int i = first; i < first + pack; ++i) loaded[0][i] = load_array<1>(own + i)[0];
      });
      return loaded;
    }
    array<uintptr_t, rows> from{};
    for_packs([&](int first) {
      WF_UNROLL
      for (int column = first; column < first + pack; ++column) {
        const bool is_new = column == first || has(column);
        const auto step = uintptr_t(is_new ? job.operands.arrays[K].along : 0);
        WF_UNROLL
        for (int i = 0; i < rows; ++i) {
          from[i] = column == 0 ? starts[i][K] : from[i] + step;
          loaded[i][column] = load_item<Item, bits, true>(from[i]);
        }
      }
    });
    return loaded;
  }

  /// Each lane loads one, and the warp shares them.
  template <int Which>
  WF_INLINE acc load_weight() const {
    if (Which >= weights) return 0;
    const row_array& of = job.operands.arrays[first_weight + Which];
    return load_weights_of<acc, Weight, 1>(of, lane(), width() - lane())[0];
  }
  static WF_INLINE void share_weights([[maybe_unused]] const array<acc, 2>& own) {
    if constexpr (weights > 0) {
      WF_UNROLL
      for (int k = 0; k < weights; ++k) hw::store(&shared_weights()[k][lane()], own[k]);
      hw::sync_warp();
    }
  }
  static WF_INLINE array<acc, hw::warp_size>* shared_weights() {
    struct alignas(hw::chunk_bytes) of_warp {
      array<acc, hw::warp_size> of_array[2];
    };
    return hw::static_shared<array<of_warp, warps>, void>()[int(hw::thread_index().y)].of_array;
  }
  static WF_INLINE void read_weights(items_in_row& items) {
    WF_UNROLL
    for (int k = first_weight; k < first_weight + weights; ++k) {
      items.set(k, load_array<Width>(shared_weights()[k - first_weight].at));
    }
  }

  /// For make_passes. Kept terms take the place of the main input.
  struct totals_in_thread {
    items_in_row& items;
    int width;

    template <class Pass>
    WF_INLINE auto total(Pass pass, const Formula& statistics) const {
      using pass_math = pass_math_of<Formula, Pass>;
      const auto terms_of = [&](int i) {
        const auto terms = statistics.terms(pass, items[i]);
        if constexpr (Formula::keeps_terms && stl::is_same_v<Pass, last_pass_of<Formula>>) {
          items.values[i] = terms[0];
        }
        return terms;
      };
      // A branch skips whole groups. Those of a log-sum are larger, since each has its own scale.
      constexpr int group = has_tree_of_items<pass_math> ? lesser(Width, 8) : is_wide ? 4 : 1;
      const auto of_group = [&](int index) {
        const auto padded_terms = [&](int i) {
          return padded<pass_math>(terms_of(i), i % group == 0 || has_item(valid_items{width}, i));
        };
        return total_of_lifted<group>(pass_math{}, all_valid{}, padded_terms, index * group);
      };
      using valid_groups = count_between<covering(Least, group), Width / group>;
      return tree_total<Width / group>(pass_math{}, valid_groups{covering(width, group)}, of_group);
    }
  };

  static WF_INLINE result_words results_of(const Formula& statistics, const items_in_row& items) {
    array<acc, Width> results;
    WF_UNROLL
    for (int i = 0; i < Width; ++i) {
      if constexpr (Formula::keeps_terms) {
        results[i] = statistics.result_of_term(items.values[i]);
      } else {
        results[i] = statistics.result(items[i]);
      }
    }
    return pack_words<Result>(results);
  }

  template <int Pack = pack>
  WF_INLINE void store_packs(void* to, const result_words& results) const {
    if constexpr (Pack != double_pack) {
      if (has_double_packs<Result>()) return store_packs<double_pack>(to, results);
    }
    using words = decltype(pack_words<Result>(array<acc, Pack>{}));
    const auto packs = detail::bit_cast<array<words, Width / Pack>>(results);
    for_packs<Pack>(
        [&](int first) { store_array(static_cast<Result*>(to) + first, packs[first / Pack]); });
  }

  WF_INLINE void store_row(uintptr_t to, const result_words& results) const {
    if (is_in(job.packed, main_output)) return store_packs(hw::pointer_to<void, true>(to), results);
    for_packs([&](int first) {
      WF_UNROLL
      for (int i = first; i < first + pack; ++i) {
        if (i == first || has(i))
          store_item<Result, true>(to, detail::bit_cast<result_items>(results)[i]);
        to += uintptr_t(job.operands.arrays[main_output].along);
      }
    });
  }

  WF_INLINE void store_rows(unsigned staged, uint32_t first, const starts_of_rows& starts,
                            const array<result_words, rows>& results) const {
    hw::sync_warp();
    if (is_in(staged, main_output)) return store_together(first, results);
    WF_UNROLL
    for (int i = 0; i < rows; ++i) {
      if (first + i * hw::warp_size + lane() < uint32_t(job.operands.rows))
        store_row(starts[i][main_output], results[i]);
    }
  }

  /// A lane's own stores would each fill a small part of a sector.
  WF_INLINE void store_together(uint32_t first, const array<result_words, rows>& results) const {
    WF_UNROLL
    for (int row = 0; row < rows; ++row) {
      auto* const own = reinterpret_cast<unsigned_like<Result>*>(buffer_of(main_input)) +
                        (row * hw::warp_size + lane()) * width();
      if (is_in(job.packed, main_output)) {
        store_packs(own, results[row]);
        continue;
      }
      for_packs([&](int column) {
        WF_UNROLL
        for (int i = column; i < column + pack; ++i) {
          if (i == column || has(i))
            hw::store(own + i, detail::bit_cast<result_items>(results[row])[i]);
        }
      });
    }
    hw::sync_warp();
    for_own_chunks<main_output, Result>(first, [](const hw::chunk* shared, hw::chunk* global) {
      hw::chunk items;
      hw::load(items, shared);
      hw::store(global, items);
    });
  }
};

}  // namespace warpfold::detail
