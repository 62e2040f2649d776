// The forward kernel for a few short aligned rows, whose time is all latency: a block for each row,
// and a chunk in each thread's registers.
#pragma once

#include <warpfold/algorithm/rows/team.hpp>

namespace warpfold::detail {

template <row_function Function, class Item, class Weight = Item>
struct direct_row_kernel {
  using acc = native_real<Item>;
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
    values x = read<Item>(job.in.row(), loaded);
    const values weight = read_or(weights > 0 ? job.weight : 0, loaded, 1);
    const values bias = read_or(weights > 1 ? job.bias : 0, loaded, -0.0F);
    const bool adds = Function == row_function::rms_norm && job.residual.address != 0;
    hw::chunk sum{};
    if (adds) {
      sum = pack_items<Item>(all::combine(x, read<Item>(job.residual.row(), loaded)));
      x = unpack_items<Item, count>(&sum);
    }

    formula statistics{};
    measure(first_pass{}, statistics, x, is_valid);
    if constexpr (formula::passes > 1) measure(second_pass{}, statistics, x, is_valid);
    if (!is_valid) return;
    WF_UNROLL
    for (int i = 0; i < count; ++i) x[i] = statistics.result({x[i], 0, weight[i], bias[i]});
    hw::store(hw::global_pointer<hw::chunk>(job.out.row()) + index, pack_items<Item>(x));
    if (adds) hw::store(hw::global_pointer<hw::chunk>(job.sum.row()) + index, sum);
  }

 private:
  static constexpr int count = hw::chunk_bytes / int{sizeof(Item)};
  static constexpr int weights = weight_arrays_of(Function, false);
  using formula = row_formula<Function, false, acc>;
  using all = sums_math<acc, count>;
  using values = typename all::value;

  template <class T>
  static WF_INLINE values read(uintptr_t start, unsigned index) {
    constexpr unsigned chunks = count * sizeof(T) / hw::chunk_bytes;
    return unpack_items<T, count>(hw::global_pointer<const hw::chunk>(start) + index * chunks);
  }
  static WF_INLINE values read_or(uintptr_t start, unsigned index, acc absent) {
    return start != 0 ? read<Weight>(start, index) : all::lift(absent);
  }

  template <class Pass>
  WF_INLINE void measure(Pass pass, formula& statistics, const values& x, bool is_valid) const {
    using pass_math = pass_math_of<formula, Pass>;
    using value = typename pass_math::value;
    const auto terms_of = [&](int i) { return statistics.terms(pass, {x[i], 0, 0, 0}); };
    const lanes<> warp{int(hw::thread_index().x)};
    value total =
        padded<pass_math>(tree_total<count>(pass_math{}, all_valid{}, terms_of), is_valid);
    total = reduce_members(warp, pass_math{}, total, all_valid{});

    auto& of_warp = hw::static_shared<array<value, hw::warp_size>, Pass>();
    if (warp.rank == 0) of_warp[int(hw::thread_index().y)] = total;
    hw::sync_block();
    total = neutral<pass_math>();
    if (unsigned(warp.rank) < hw::block_extent().y) total = of_warp[warp.rank];
    total = reduce_members(warp, pass_math{}, total, all_valid{});
    statistics.take(pass, total, {acc(job.chunks * count), detail::convert<acc>(job.epsilon)});
  }
};

}  // namespace warpfold::detail
