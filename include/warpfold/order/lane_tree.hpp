// The order of a reduction across lanes.
#pragma once

#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/lanes.hpp>

namespace warpfold::detail {

/// One step of a butterfly: the totals of two neighbouring blocks of `half` lanes become one.
/// `valid` counts items, and lane 0 has item `first`.
template <class Lanes, class Math, class Value, class Valid>
WF_INLINE Value join_halves(const Lanes& scope, const Math& math, const Value& own,
                            const Value& other, int half, Valid valid, int first = 0) {
  const bool has_partner = scope.has_lane(scope.rank ^ half);
  if constexpr (commutes<Math> && stl::is_same_v<Valid, all_valid>) {
    return combine_if(has_partner, math, own, other, own);  // NOLINT(*-suspicious-call-argument)
  } else {
    const bool is_right = (scope.rank & half) != 0;
    const Value left = select_words(is_right, other, own);
    const bool has_right = has_item(valid, first + ((scope.rank | half) & -half));
    return combine_if(has_partner && has_right, math, left, select_words(is_right, own, other),
                      left);
  }
}

/// Gives each aligned block of `width` lanes its tree. In a short warp only its first lane has
/// that.
template <class Lanes, class Math, class Value, class Valid>
WF_INLINE Value butterfly(const Lanes& scope, const Math& math, Value x, Valid valid, int width) {
  WF_UNROLL
  for (int half = 1; half < Lanes::static_size; half *= 2) {
    if (half >= width) break;
    x = join_halves(scope, math, x, scope.from_across(x, half), half, valid);
  }
  return x;
}

/// The steps of a butterfly from `First` lanes up to at least `width`, for a Math that commutes.
/// All 32 lanes must call this.
template <int First, class Math, class Value>
WF_INLINE Value across_lanes(const Math& math, Value x, int width) {
  WF_UNROLL
  for (int half = First; half < hw::warp_size; half *= 2) {
    if (half >= width) break;
    x = math.combine(x, lanes<>{0}.from_across(x, half));
  }
  return x;
}

/// N reductions at once, one for each entry of `values`. Lane r gets reduction `j * Width + r` as
/// its entry j.
///
/// At each step two lanes split the reductions between them, each sending the half that the other
/// keeps. So N reductions take about N shuffles, not N for each step. `valid` counts through the
/// lanes of entry 0, then of entry 1, and so on. Unless it is all_valid, N is a power of two up to
/// Width.
template <int Half = 1, int Entries = 0, int Width, class Math, class Value, int N, class Valid>
WF_INLINE auto scatter_lanes(const lanes<Width>& scope, const Math& math,
                             const array<Value, N>& values, Valid valid) {
  constexpr int entries = Entries == 0 ? N : Entries;
  if constexpr (Half == Width) {
    return values;
  } else {
    auto kept = blank<array<Value, covering(N, 2)>>();
    WF_UNROLL
    for (int i = 0; i < kept.size(); ++i) {
      auto own = detail::bit_cast<words_of<Value>>(values[2 * i]);
      auto sent = detail::bit_cast<words_of<Value>>(values[lesser(2 * i + 1, N - 1)]);
      WF_UNROLL
      for (int word = 0; word < own.size() && 2 * i + 1 < N; ++word) {
        hw::swap_if_bit<Half>(scope.rank, own[word], sent[word]);
      }
      const int entry = (2 * Half * i + scope.rank % (2 * Half)) % entries;
      kept[i] = join_halves(scope, math, detail::bit_cast<Value>(own),
                            scope.from_across(detail::bit_cast<Value>(sent), Half), Half, valid,
                            entry * Width);
    }
    return scatter_lanes<2 * Half, entries>(scope, math, kept, valid);
  }
}

}  // namespace warpfold::detail
