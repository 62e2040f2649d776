// 32 items in one thread's registers, and the quick way to their log-sum: the inner loop of the
// kernels that are bound by their exponentials.
#pragma once

#include <warpfold/op/log_add_exp.hpp>

namespace warpfold::detail {

constexpr int quick_run_items = 32;

/// A floor is rounded so, for runs of every type to be raised alike.
WF_INLINE float nearest_bfloat(float x) { return hw::bfloat_to_float(hw::to_bfloat(x)); }

/// A run of floats or doubles. Past the row's end it has -inf.
template <class Acc>
struct wide_run {
  array<Acc, quick_run_items> items;

  WF_INLINE Acc operator[](int i) const { return items[i]; }

  WF_INLINE Acc top() const {
    array<Acc, 8> tops;
    WF_UNROLL
    for (int i = 0; i < tops.size(); ++i) tops[i] = items[i];
    WF_UNROLL
    for (int first = tops.size(); first < quick_run_items; first += tops.size()) {
      WF_UNROLL
      for (int i = 0; i < tops.size(); ++i) tops[i] = hw::larger_or_nan(tops[i], items[first + i]);
    }
    WF_UNROLL
    for (int i = 1; i < tops.size(); ++i) tops[0] = hw::larger_or_nan(tops[0], tops[i]);
    return tops[0];
  }

  WF_INLINE wide_run raised_to(Acc floor) const {
    if constexpr (sizeof(Acc) == 4) floor = nearest_bfloat(floor);
    wide_run raised;
    WF_UNROLL
    for (int i = 0; i < quick_run_items; ++i) raised.items[i] = hw::larger(items[i], floor);
    return raised;
  }
};

/// The same for 16-bit items, which a GPU compares two at a time.
template <bool AreHalves>
struct paired_run {
  static constexpr int pair_count = quick_run_items / 2;

  array<uint32_t, pair_count> pairs;

  WF_INLINE float operator[](int i) const {
    return hw::item_of_pair<AreHalves>(pairs[i / 2], i % 2);
  }

  WF_INLINE float top() const {
    uint32_t tops = pairs[0];
    WF_UNROLL
    for (int i = 1; i < pair_count; ++i) tops = hw::larger_or_nan_pair<AreHalves>(tops, pairs[i]);
    return hw::larger_or_nan(hw::item_of_pair<AreHalves>(tops, 0),
                             hw::item_of_pair<AreHalves>(tops, 1));
  }

  WF_INLINE paired_run raised_to(float floor) const {
    if constexpr (AreHalves) floor = nearest_bfloat(floor);
    const uint32_t floors = AreHalves ? hw::to_halves(floor, floor) : hw::to_bfloats(floor, floor);
    paired_run raised;
    WF_UNROLL
    for (int i = 0; i < pair_count; ++i) {
      raised.pairs[i] = hw::larger_pair<AreHalves>(pairs[i], floors);
    }
    return raised;
  }
};

/// A run whose top is NaN, or this far from 0, needs log_sum_math::tree_of_items instead.
constexpr float largest_quick_top = 4096;

/// The items for log_sum_math::tree_of_raised, which may yet be divided by `temperature`. Any floor
/// from 90 to 150 below the top changes no bit of a float's log-sum.
template <class Run, class Acc>
WF_INLINE array<Acc, quick_run_items> raised_items(const Run& run, Acc top, Acc temperature) {
  const Acc depth = Acc(sizeof(Acc) == 4 ? 128 : 256) * temperature;  // exact, so it may be fused
  const Run raised = run.raised_to(hw::subtract(top, depth));
  array<Acc, quick_run_items> items;
  WF_UNROLL
  for (int i = 0; i < quick_run_items; ++i) items[i] = raised[i];
  return items;
}

}  // namespace warpfold::detail
