// The log-sum of four chunks in one thread's registers, whatever their items' type and size.
#pragma once

#include <warpfold/order/array_tree.hpp>
#include <warpfold/tile/quick_run.hpp>

namespace warpfold::detail {

constexpr int log_sum_run_chunks = 4;
using log_sum_run = array<hw::chunk, log_sum_run_chunks>;

/// A chunk of -inf, which changes no log-sum. Item is half, bfloat16 or float.
template <class Item>
WF_INLINE hw::chunk masked_chunk() {
  constexpr uint32_t word = sizeof(Item) == 4              ? 0xff800000
                            : stl::is_same_v<Item, __half> ? 0xfc00fc00
                                                           : 0xff80ff80;
  return {{word, word, word, word}};
}

/// For items of any size. It is a loop, since few runs need it.
template <bool AreHalves>
WF_INLINE log_sum<float> log_sum_of_any_pairs(log_sum_run run) {
  using math = log_sum_math<float>;
  log_sum<float> earlier{};
  log_sum<float> half{};
  WF_NO_UNROLL
  for (int turn = 0; turn < log_sum_run_chunks; ++turn) {
    const auto lifted = [&](int i) {
      return math::lift(hw::item_of_pair<AreHalves>(run[0].word[i / 2], i % 2));
    };
    const log_sum<float> of_chunk = math::tree_of_items<8>(lifted, 0);
    if (turn == 2) earlier = half;
    half = turn % 2 == 0 ? of_chunk : math::combine(half, of_chunk);
    run = {{run[1], run[2], run[3], run[3]}};
  }
  return math::combine(earlier, half);
}

template <bool AreHalves>
WF_INLINE log_sum<float> log_sum_of_pairs(const log_sum_run& run) {
  using math = log_sum_math<float>;
  const auto pairs = detail::bit_cast<paired_run<AreHalves>>(run);
  const float top = pairs.top();
  if (hw::is_less(hw::absolute(top), largest_quick_top)) {
    return math::tree_of_raised(raised_items(pairs, top, 1.0F), top);
  }
  if (hw::is_equal(top, math::identity().top)) return math::identity();
  return log_sum_of_any_pairs<AreHalves>(run);
}

/// Their tree. Addition commutes, so chunk i may also be given in place i ^ m, for any m.
template <class Item>
WF_INLINE log_sum<float> log_sum_of_run(const log_sum_run& run) {
  if constexpr (is_short_float<Item>) {
    return log_sum_of_pairs<stl::is_same_v<Item, __half>>(run);
  } else {
    const auto items = detail::bit_cast<words_of<log_sum_run, Item>>(run);
    const auto lifted = [&](int i) { return log_sum_math<float>::lift(items[i]); };
    return log_sum_math<float>::tree_of_items<decltype(items)::size()>(lifted, 0);
  }
}

}  // namespace warpfold::detail
