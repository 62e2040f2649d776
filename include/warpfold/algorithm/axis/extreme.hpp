// Minima or maxima, with their indices.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/op/located.hpp>

namespace warpfold::detail {

/// Extreme is the Math of the minimum or the maximum.
template <class Extreme>
struct extreme_formula : line_formula {
  using math = located_math<Extreme>;
  using accumulator = typename math::accumulator;
  enum { x, out, indices, total };
  static constexpr declaration declared{
      "extreme",
      {reads(per::item, "x", "the input"), writes(per::item, "out", "the output"),
       writes(per::item, "indices", "the indices").of_indices(),
       writes(per::line, "total", "the total").optional()}};

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<x>(at), at.index());
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& folded) {
    if constexpr (K == indices) {
      return T(folded.index);
    } else {
      return math::template result<T>(folded);
    }
  }
};

}  // namespace warpfold::detail
