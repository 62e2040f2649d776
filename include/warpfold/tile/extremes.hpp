// wf::arg_min and wf::arg_max over a whole piece. Their order cannot show, so each lane keeps only
// the best item so far.
#pragma once

#include <warpfold/op/indexed.hpp>
#include <warpfold/op/math.hpp>
#include <warpfold/tile/mapped_piece.hpp>

namespace warpfold::detail {

/// Whether Math is one of those two, on reals or integers.
template <class Math>
inline constexpr bool finds_extreme = false;
template <class Op, class T, class Index>
inline constexpr bool finds_extreme<callers_math<Op, indexed<T, Index>>> =
    is_one_of<Op, arg_min, arg_max> && (is_real<T> || is_integer<T>) && is_integer<Index>;

template <class Piece>
inline constexpr bool counts_positions = false;
template <class Layout, class F, class Index, class... Arrays, class Indices>
inline constexpr bool
    counts_positions<mapped_piece<Layout, mapped<F, own_indices<Index>, Arrays...>, Indices>> =
        true;

/// The best of this lane's share of the piece.
template <class Math, class Piece>
WF_INLINE typename Math::value extreme_of_lane(const Math& math, const Piece& in, int lane) {
  using value = typename Math::value;
  [[maybe_unused]] cursor_for<Piece> cursor{in, lane};
  const auto item = [&](int i) -> value {
    if constexpr (is_unbuffered<Piece>) {
      return in.at(i * hw::warp_size + lane);  // neighbouring lanes read neighbours
    } else {
      limit_loads_in_flight<Piece>(i);
      return cursor.read(i);
    }
  };
  value best = item(0);
  if constexpr (counts_positions<Piece>) {
    // An item's own index follows from its position, which is a constant and never 64 bits wide.
    using number = decltype(best.value);
    auto top = detail::convert<native_real<number>>(best.value);
    int steps = 0;
    WF_UNROLL
    for (int i = 1; i < Piece::run_items; ++i) {
      const auto next = detail::convert<native_real<number>>(item(i).value);
      const bool is_better = math.op.template replaces<(Piece::direction < 0)>(next, top);
      top = detail::choose(is_better, next, top);
      steps = detail::choose(is_better, i, steps);
    }
    return {detail::convert<number>(top),
            decltype(best.index)(best.index + Piece::direction * steps)};
  } else {
    WF_UNROLL
    for (int i = 1; i < Piece::run_items; ++i) best = math.combine(best, item(i));
    return best;
  }
}

}  // namespace warpfold::detail
