// Variances, of whole arrays and along an axis. Under NVRTC this header has only the formula.
#pragma once

#include <warpfold/mean.hpp>

namespace warpfold::detail {

/// Merges the means and squared deviations of two neighbouring blocks, as Chan, Golub and LeVeque
/// do. A rounded mean would lose the digits of a spread that is small beside it, so each block
/// keeps its mean as a distance from its first item.
template <class Acc>
struct spread_math {
  using accumulator = Acc;
  static constexpr bool is_plain = true;

  struct value {
    Acc count, first, to_mean, squares;
  };

  /// The squares are 0, or NaN for an item that is not finite.
  static WF_INLINE value lift(Acc x) { return {1, x, 0, hw::subtract(x, x)}; }
  static WF_INLINE value identity() { return {0, 0, 0, 0}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    // With plain operators on the counts, a whole run's are constants, and it needs no division.
    const Acc count = left.count + right.count;
    if (hw::device_pass && count == 2) return of_two(left.first, right.first);
    const Acc share = left.count == right.count ? Acc{0.5} : hw::divide(right.count, count);
    return merged(left, right, count, share);
  }

  static WF_INLINE value combine_twins(const value& left, const value& right) {
    return merged(left, right, left.count + left.count, Acc{0.5});
  }

 private:
  /// `share` is the right block's of the `count`.
  static WF_INLINE value merged(const value& left, const value& right, Acc count, Acc share) {
    const Acc gap =
        hw::add(hw::subtract(right.first, left.first), hw::subtract(right.to_mean, left.to_mean));
    const Acc step = hw::multiply(gap, share);
    const Acc for_each_left = hw::multiply(gap, step);
    const Acc within = hw::add(left.squares, right.squares);
    // The left count is a power of two, so its product is exact, fused or not.
    return {count, left.first, hw::add(left.to_mean, step),
            hw::device_pass ? hw::fma(for_each_left, left.count, within)
                            : hw::add(within, hw::multiply(for_each_left, left.count))};
  }

  /// Half of all merges, in half the steps. Only the sign of a zero `to_mean` can differ, and no
  /// result shows that.
  static WF_INLINE value of_two(Acc x, Acc y) {
    const Acc gap = hw::subtract(y, x);
    const Acc step = hw::multiply(gap, Acc{0.5});
    return {2, x, step, hw::fma(x, Acc{0}, hw::fma(y, Acc{0}, hw::multiply(gap, step)))};
  }
};

template <class Acc>
inline constexpr bool has_combine_twins<spread_math<Acc>> = true;

template <class Acc>
struct var_formula : line_formula {
  using math = spread_math<Acc>;
  using accumulator = Acc;
  enum { x, out };
  enum { correction };
  static constexpr declaration declared{
      "var",
      {reads(per::item, "x", "the input"), writes(per::line, "out", "the result")},
      {{"correction", 0}}};
  /// A merge across lanes costs far more than one in a run, so runs are as long as a sum's.
  static constexpr int run_value_bytes = 1024;

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(detail::convert<Acc>(value_at<x>(at)));
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& at, const typename math::value& all) {
    const Acc freedom = hw::subtract(Acc(at.length()), detail::convert<Acc>(at.scalar(correction)));
    return detail::convert<T>(hw::divide(all.squares, greater(freedom, Acc{0})));
  }
};

}  // namespace warpfold::detail

#if !defined(__CUDACC_RTC__)
namespace warpfold {

/// wf::var divides by the number of items minus this. It is 0 by default, and 1 for a sample.
inline auto correction(double value) { return detail::option<detail::key_of("correction")>(value); }

/// The variance of each line of `in`. It takes the arguments of wf::mean, and wf::correction.
template <class Accumulator = void, class Backend, class In, class Out, class Along,
          class... Options, detail::if_backend<Backend> = 0, detail::if_axes<Along> = 0>
WF_REPORTS status var(Backend&& on, const In& in, const Out& out, Along along, Options... options) {
  using formula = detail::var_formula<detail::statistic_along<Accumulator, In, Out>>;
  return detail::report(
      detail::reduce_lines<formula>(detail::inner(on), in, out, along, options...));
}

/// The same for `n` items in memory, or a wf::map of such arrays.
template <class Accumulator = void, class Backend, class In, class Out, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status var(Backend&& on, In in, Out result, std::int64_t n, Options... options) {
  using formula = detail::var_formula<detail::statistic_of_all<Accumulator, In, Out>>;
  return detail::report(
      detail::reduce_as_line<formula>(detail::inner(on), in, result, n, options...));
}

}  // namespace warpfold
#endif
