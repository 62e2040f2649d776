// The linear recurrence h[t] = a[t] * h[t - 1] + b[t].
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/op/affine.hpp>

namespace warpfold::detail {

/// The first four have the places of a fold's, so that shards treat the two alike.
struct recurrence_operands : line_formula {
  enum { b, h, init, total, a };
  static constexpr declaration declared{
      "recurrence",
      {reads(per::item, "b", "b"), writes(per::item, "h", "h"),
       reads(per::line, "initial", "the initial state").optional(),
       writes(per::line, "final", "the final state").optional(), reads(per::item, "a", "a")}};
};

template <class State>
struct recurrence_formula : recurrence_operands {
  using math = affine_math<State>;
  using accumulator = State;

  template <class At>
  static WF_INLINE affine<State> lift(const At& at) {
    return {detail::convert<State>(value_at<a>(at)), detail::convert<State>(value_at<b>(at))};
  }
  template <class Init>
  static WF_INLINE affine<State> lift_init(const Init& initial) {
    return {detail::convert<State>(1), detail::convert<State>(initial)};
  }
  /// A shard is summed up by whole steps, with their gates.
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const affine<State>& folded) {
    if constexpr (stl::is_same_v<T, affine<State>>) {
      return folded;
    } else {
      return detail::convert<T>(folded.state);
    }
  }
};

}  // namespace warpfold::detail
