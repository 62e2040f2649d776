// The forward kernel for a few short aligned rows, whose time is all latency: a block for each row,
// and a chunk in each thread's registers.
#pragma once

#include <warpfold/algorithm/rows/team.hpp>

namespace warpfold::detail {

template <class Formula, class Item, class Weight = Item>
struct direct_row_kernel {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = hw::max_block_threads;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;

  direct_row_job job;

  WF_INLINE void operator()() const {
    const unsigned index = hw::thread_index().y * hw::warp_size + hw::thread_index().x;
    const bool is_valid = index < job.chunks;
    const unsigned loaded = is_valid ? index : 0;
    // Every load starts before any is waited for.
    values x = read<Item>(job.arrays[main_input].row(), loaded);
    items_in_chunk items{{}, index * count};
    if constexpr (weights > 0) read_weight<first_weight>(items, loaded);
    if constexpr (weights > 1) read_weight<first_weight + 1>(items, loaded);
    const bool adds = Formula::rounded_sum >= 0 && job.arrays[addend].origin != 0;
    hw::chunk sum{};
    if (adds) {
      sum = pack_items<Item>(all::combine(x, read<Item>(job.arrays[addend].row(), loaded)));
      x = unpack_items<Item, count>(&sum);
    }
    items.set(main_input, x);

    // Only for the formula. If the loads above took their addresses from this array, nvcc 13.0
    // would never finish.
    array<uintptr_t, operands> starts;
    WF_UNROLL
    for (int k = 0; k < operands; ++k) starts[k] = job.arrays[k].row();
    const whole_row<acc> row{job.chunks * count, job.scalars, starts.at};
    Formula statistics{};
    statistics.start(row);
    make_passes(statistics, row, totals_by_block{items, is_valid});
    if (!is_valid) return;
    if (index == 0) statistics.finish(row);
    hw::store(hw::global_pointer<hw::chunk>(job.arrays[main_output].row()) + index,
              pack_items<Item>(items.results(statistics)));
    if (adds) hw::store(hw::global_pointer<hw::chunk>(job.arrays[rounded_sum].row()) + index, sum);
  }

 private:
  static constexpr int count = hw::chunk_bytes / int{sizeof(Item)};
  static constexpr int operands = Formula::declared.count();
  static constexpr int weights = needs_of<Formula>.weights;
  static constexpr int addend = greater(Formula::addend, 0);
  static constexpr int rounded_sum = greater(Formula::rounded_sum, 0);
  template <int K>
  static constexpr float absent = Formula::declared.arrays[K].absent;
  using all = sums_math<acc, count>;
  using values = typename all::value;
  using items_in_chunk = chunk_of_row<acc, operands, count>;

  template <class T>
  static WF_INLINE values read(uintptr_t start, unsigned index) {
    constexpr unsigned chunks = count * sizeof(T) / hw::chunk_bytes;
    return unpack_items<T, count>(hw::global_pointer<const hw::chunk>(start) + index * chunks);
  }
  template <int K>
  WF_INLINE void read_weight(items_in_chunk& items, unsigned index) const {
    const uintptr_t start = job.arrays[K].origin;
    items.set(K, start != 0 ? read<Weight>(start, index) : all::lift(absent<K>));
  }

  struct totals_by_block {
    const items_in_chunk& items;
    bool is_valid;

    template <class Pass>
    WF_INLINE auto total(Pass pass, const Formula& statistics) const {
      using pass_math = pass_math_of<Formula, Pass>;
      using value = typename pass_math::value;
      const lanes<> warp{int(hw::thread_index().x)};
      value sum = padded<pass_math>(items.total(pass, statistics, all_valid{}), is_valid);
      sum = reduce_members(warp, pass_math{}, sum, all_valid{});

      auto& of_warp = hw::static_shared<array<value, hw::warp_size>, Pass>();
      if constexpr (stl::is_same_v<Pass, rescue_pass>) hw::sync_block();  // they share their slots
      if (warp.rank == 0) of_warp[int(hw::thread_index().y)] = sum;
      hw::sync_block();
      sum = neutral<pass_math>();
      if (unsigned(warp.rank) < hw::block_extent().y) sum = of_warp[warp.rank];
      return reduce_members(warp, pass_math{}, sum, all_valid{});
    }
  };
};

}  // namespace warpfold::detail
