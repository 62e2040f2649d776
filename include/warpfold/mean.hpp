// Means, of whole arrays and along an axis. Under NVRTC this header has only the formula.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>

namespace warpfold::detail {

template <class Acc>
struct mean_formula : line_formula {
  using math = plain_math<operation::sum, Acc>;
  using accumulator = Acc;
  enum { x, out };
  static constexpr declaration declared{
      "mean", {reads(per::item, "x", "the input"), writes(per::line, "out", "the result")}};

  template <class At>
  static WF_INLINE Acc lift(const At& at) {
    return math::lift(value_at<x>(at));
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& at, Acc sum) {
    return detail::convert<T>(hw::divide(sum, Acc(at.length())));
  }
};

template <class Acc>
inline constexpr bool only_lifts_input<mean_formula<Acc>> = true;

}  // namespace warpfold::detail

#if !defined(__CUDACC_RTC__)
#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

/// Named, or else float if that holds every item and result, or else double.
template <class Named, class Item, class Result>
struct statistic_accumulator {
  static_assert((is_real<Item> || is_integer<Item> || is_bool<Item>) && is_real<Result>,
                "warpfold: a mean or a variance takes reals, integers or bools, and gives reals");
  static_assert(is_one_of<Named, void, float, double>,
                "warpfold: a mean or a variance accumulates in float or double");
  using usual = stl::conditional_t<holds<float, Item>() && holds<float, Result>(), float, double>;
  using type = stl::conditional_t<is_real<Named>, Named, usual>;
};

template <class Named, class In, class Out>
using statistic_along = typename statistic_accumulator<Named, item_of<In>, item_of<Out>>::type;
template <class Named, class In, class Out>
using statistic_of_all = typename statistic_accumulator<Named, value_of<In>, value_of<Out>>::type;

}  // namespace detail

/// The sum of each line of `in`, in the library's order, divided by its length. With no items it is
/// NaN. `in` and `out` are as in wf::reduce, and the options are wf::by_offsets and wf::policy.
template <class Accumulator = void, class Backend, class In, class Out, class Along,
          class... Options, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status mean(Backend&& on, const In& in, const Out& out, Along along,
                       Options... options) {
  using formula = detail::mean_formula<detail::statistic_along<Accumulator, In, Out>>;
  return detail::report(
      detail::reduce_lines<formula>(detail::inner(on), in, out, along, options...));
}

/// The same for `n` items in memory, or a wf::map of such arrays.
template <class Accumulator = void, class Backend, class In, class Out, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status mean(Backend&& on, In in, Out result, std::int64_t n, Options... options) {
  using formula = detail::mean_formula<detail::statistic_of_all<Accumulator, In, Out>>;
  return detail::report(
      detail::reduce_as_line<formula>(detail::inner(on), in, result, n, options...));
}

}  // namespace warpfold
#endif
