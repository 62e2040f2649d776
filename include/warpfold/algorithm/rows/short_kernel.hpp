// The kernel for short rows: a thread for each, so no total passes between threads. A row waits in
// shared memory as accumulators, which leaves its width a run-time number.
#pragma once

#include <warpfold/algorithm/rows/short_transfer.hpp>
#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// For a call with no addend. The block is (lanes, warps).
template <class Formula, class Item, class Result, class Weight,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
struct short_row_kernel;

template <class Formula, class Item, class Result, class Weight, int... In>
struct short_row_kernel<Formula, Item, Result, Weight, operand_list<In...>> {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = short_row_job::max_warps * hw::warp_size;
  static constexpr int sums = needs_of<Formula>.column_results;
  static constexpr int resident_blocks = sizeof(acc) == 8 ? 2 : sums != 0 ? 3 : 5;
  static constexpr bool has_scratch = sums != 0;

  short_row_job job;

  WF_INLINE void operator()() const {
    const int lane = int(hw::thread_index().x);
    const int64_t warp = int64_t{hw::block_index().x} * hw::block_extent().y + hw::thread_index().y;
    const int64_t row = warp * hw::warp_size + lane;
    if (hw::same_in_warp(int{row - lane >= job.operands.rows}) != 0) return;
    // A lane past the last row reads that one, and writes nothing.
    const bool has_row = row < job.operands.rows;
    const auto starts =
        job.operands.starts_of(has_row ? row : job.operands.rows - 1, all_operands<Formula>{});
    ((In != Formula::addend ? short_rows<Item, acc>::template move<true>(
                                  job, job.operands.arrays[In], starts[In], has_row, buffer_of(In))
                            : void()),
     ...);
    if constexpr (weights > 0) load_weights<first_weight>(lane);
    if constexpr (weights > 1) load_weights<first_weight + 1>(lane);
    hw::sync_warp();

    const whole_row<acc> whole{job.operands.length, job.operands.scalars, starts.at};
    Formula statistics{};
    statistics.start(whole);
    make_passes(statistics, whole, *this);
    if (has_row) statistics.finish(whole);
    if constexpr (needs_of<Formula>.writes_items) {
      if constexpr (sums != 0) hw::sync_warp();
      WF_NO_UNROLL
      for (int index = 0; index < last_quad(); ++index) write(statistics, row, index, all_valid{});
      write(statistics, row, last_quad(), in_last_quad());
      hw::sync_warp();
      short_rows<Result, acc>::template move<false>(job, job.operands.arrays[main_output],
                                                    starts[main_output], has_row,
                                                    buffer_of(main_input));
    }
  }

  /// For make_passes. A step takes four quads.
  template <class Pass>
  WF_INLINE auto total(Pass pass, const Formula& statistics) const {
    using pass_math = pass_math_of<Formula, Pass>;
    const auto of_last = total_of_quad(pass, statistics, last_quad(), in_last_quad());
    const auto of_quad = [&](int index) {
      return index == last_quad() ? of_last : total_of_quad(pass, statistics, index, all_valid{});
    };
    waiting_totals<typename pass_math::value> waiting{};
    WF_NO_UNROLL
    for (int first = 0;; first += count) {
      const auto of_step = tree_total<count>(pass_math{}, job.quads(), of_quad, first);
      const bool is_last = first + count >= job.quads();
      const auto merged =
          merge_step(pass_math{}, waiting, uint32_t(first) / count, is_last, of_step);
      if (is_last) return merged;
    }
  }

 private:
  static constexpr int count = short_row_job::quad_items;
  static constexpr int weights = needs_of<Formula>.weights;
  static constexpr unsigned weight_arrays = Formula::declared.inputs(per::column);
  static constexpr int buffers = (int{In != Formula::addend} + ...);
  using items_in_quad = chunk_of_row<acc, Formula::declared.count(), count>;

  WF_INLINE int last_quad() const { return job.quads() - 1; }
  WF_INLINE int in_last_quad() const { return job.width() - last_quad() * count; }

  /// A warp has 32 rows of each input per item, and then the quads of each weight.
  WF_INLINE acc* buffer_of(int k) const {
    const bool is_weight = is_in(weight_arrays, k);
    const int earlier = is_weight ? buffers : (int{In < k} + ...);
    const int in_warp = earlier * hw::warp_size * job.pitch +
                        (is_weight ? (k - first_weight) * job.quads() * count : 0);
    return reinterpret_cast<acc*>(hw::dynamic_shared()) +
           (int(hw::thread_index().y) * job.warp_pitch + in_warp);
  }
  WF_INLINE own_short_row<acc> own(int k) const {
    return {buffer_of(k) + int(hw::thread_index().x) * job.pitch, job.width() % count == 0};
  }

  template <int K>
  WF_INLINE void load_weights(int lane) const {
    const row_array& of = job.operands.arrays[K];
    WF_NO_UNROLL
    for (int i = lane; i < job.width(); i += hw::warp_size) {
      acc weight = detail::convert<acc>(of.absent);
      if (of.is_given()) {
        weight = detail::convert<acc>(load_item<Weight>(of.origin + uintptr_t(i * of.along)));
      }
      hw::store(buffer_of(K) + i, weight);
    }
  }

  /// The compiler drops the loads of whatever the formula leaves unused.
  template <class Valid>
  WF_INLINE items_in_quad read(int index, Valid valid) const {
    items_in_quad items{{}, index * count};
    ((In != Formula::addend ? items.set(In, own(In).get(index, valid)) : void()), ...);
    WF_UNROLL
    for (int k = first_weight; k < first_weight + weights; ++k) {
      items.set(k, load_array<count>(buffer_of(k) + index * count));
    }
    return items;
  }

  template <class Pass, class Valid>
  WF_INLINE auto total_of_quad(Pass pass, const Formula& statistics, int index, Valid valid) const {
    if constexpr (Formula::keeps_terms && stl::is_same_v<Pass, last_pass_of<Formula>>) {
      const quad<acc> terms = read(index, valid).last_terms(statistics);
      own(main_input).set(index, valid, terms);
      return total_of_terms(terms, valid);
    } else {
      return read(index, valid).total(pass, statistics, valid);
    }
  }

  /// Results take the place of the main input.
  template <class Valid>
  WF_INLINE void write(const Formula& statistics, [[maybe_unused]] int64_t row, int index,
                       Valid valid) const {
    const own_short_row<acc> buffer = own(main_input);
    if constexpr (Formula::keeps_terms) {
      buffer.set(index, valid, results_of_terms(statistics, buffer.get(index, valid)));
    } else {
      const items_in_quad items = read(index, valid);
      buffer.set(index, valid, items.results(statistics));
      if constexpr (sums != 0) {
        if (job.partials.origin == nullptr) return;
        const auto total =
            total_down_lanes(column_terms_of(statistics, items), row < job.operands.rows);
        write_partials_of_lane<sums, count>(job.partials, int64_t(uint64_t(row) / hw::warp_size),
                                            index * count, job.width() - index * count, total);
      }
    }
  }

  /// For merge_step.
  template <class Value>
  struct waiting_totals {
    array<Value, log2_of(short_row_job::max_quads / count)> of_level;

    WF_INLINE Value get(int level) const { return element_at(of_level, level); }
    WF_INLINE void set(int level, const Value& total) {
      WF_UNROLL
      for (int i = 0; i < of_level.size(); ++i) {
        of_level[i] = detail::choose(i == level, total, of_level[i]);
      }
    }
  };
};

}  // namespace warpfold::detail
