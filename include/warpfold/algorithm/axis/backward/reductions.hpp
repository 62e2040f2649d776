// The gradients of reductions.
//
// An item's gradient follows from that item, its sequence's gradient and a small summary of its
// sequence. Beside its declaration, such a formula has
//   accumulator
//   summarizer                a formula of axis/formula.hpp that reduces to summaries, or none.
//                             Its of(scalar) makes one
//   summary_type
//   prepare(gradient, summary, length, scalar)     what the items of a sequence share
//   result(prepared, item, position)
#pragma once

#include <warpfold/algorithm/axis/backward/operands.hpp>
#include <warpfold/algorithm/axis/extreme.hpp>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/op/unbounded.hpp>

namespace warpfold::detail {

/// What a formula has unless it says otherwise.
struct spread_formula : backward_operands {
  using summarizer = none;
  using summary_type = none;
  static constexpr bool reads_items = true;
  static constexpr bool sees_positions = false;
  static constexpr bool is_brief = true;  ///< whether `result` may be unrolled over several packs

  /// For those that read no items. Their `x` is `out` again, which gives the call its shape.
  static constexpr operand no_input = reads(per::item, "x", "the input's gradient");
  /// A caller that has kept them from the forward call may pass them.
  static constexpr operand summaries = reads(per::line, "summaries", "the summaries").optional();
};

struct summary_operands : line_formula {
  enum { x, out };
  static constexpr declaration declared{
      "summary", {reads(per::item, "x", "the input"), writes(per::line, "out", "the summaries")}};
};

/// Reduces the items under a Math, which has summary_of(total).
template <class Math>
struct summary_formula : summary_operands {
  using math = Math;
  using accumulator = typename Math::accumulator;
  static constexpr bool takes_tree_of_items = has_tree_of_items<Math>;
  static constexpr int run_value_bytes = Math::run_value_bytes;

  static WF_INLINE summary_formula of(double /*scalar*/) { return {}; }

  template <class At>
  static WF_INLINE auto lift(const At& at) {
    return math::lift(value_at<x>(at));
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& total) {
    return math::summary_of(total);
  }
};

template <class Math>
inline constexpr bool ignores_sequences<summary_formula<Math>> = true;

template <class Acc>
struct sum_backward_formula : spread_formula {
  using accumulator = Acc;
  static constexpr bool reads_items = false;
  static constexpr declaration declared{"sum_backward", {no_input, input_gradient, line_gradient}};

  static WF_INLINE Acc prepare(const Acc& of_sum, none /*summary*/, double /*length*/,
                               double /*scalar*/) {
    return of_sum;
  }
  static WF_INLINE Acc result(const Acc& share, const Acc& /*item*/, int64_t /*position*/) {
    return share;
  }
};

template <class Acc>
struct mean_backward_formula : sum_backward_formula<Acc> {
  using base = spread_formula;
  /// A caller that will broadcast the result itself passes one position, and the true `length`.
  static constexpr declaration declared{"mean_backward",
                                        {base::no_input, base::input_gradient, base::line_gradient},
                                        {{"length", 0}}};

  static WF_INLINE Acc prepare(Acc of_mean, none /*summary*/, double length, double true_length) {
    return hw::divide(of_mean, detail::convert<Acc>(true_length != 0 ? true_length : length));
  }
};

/// A quarter of the mean, as a distance from a quarter of the first item. So it keeps the digits of
/// a small spread, and no difference overflows.
template <class Acc>
struct centre_math {
  using accumulator = Acc;
  static constexpr bool is_plain = true;
  static constexpr int run_value_bytes = 768;

  struct value {
    Acc count, first, to_mean;
  };
  struct alignas(2 * sizeof(Acc)) summary {
    Acc first, to_mean;
  };

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    return {1, hw::multiply(detail::convert<Acc>(item), Acc{0.25}), 0};
  }
  static WF_INLINE value identity() { return {0, 0, 0}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    // With plain operators on the counts, a whole run's are constants, and it needs no division.
    const Acc count = left.count + right.count;
    const Acc share = left.count == right.count ? Acc{0.5} : hw::divide(right.count, count);
    return merged(left, right, count, share);
  }
  static WF_INLINE value combine_twins(const value& left, const value& right) {
    return merged(left, right, left.count + left.count, Acc{0.5});
  }

  static WF_INLINE summary summary_of(const value& all) { return {all.first, all.to_mean}; }

 private:
  /// `share` is the right block's of the `count`.
  static WF_INLINE value merged(const value& left, const value& right, Acc count, Acc share) {
    const Acc gap =
        hw::add(hw::subtract(right.first, left.first), hw::subtract(right.to_mean, left.to_mean));
    return {count, left.first, hw::fma(gap, share, left.to_mean)};
  }
};

template <class Acc>
inline constexpr bool has_combine_twins<centre_math<Acc>> = true;

template <class Acc>
struct var_backward_formula : spread_formula {
  using accumulator = Acc;
  using summarizer = summary_formula<centre_math<Acc>>;
  using summary_type = typename centre_math<Acc>::summary;
  static constexpr declaration declared{
      "var_backward", {input, input_gradient, line_gradient, summaries}, {{"correction", 0}}};

  struct prepared {
    summary_type centre;
    Acc factor, last_factor;
  };

  /// A divisor below 1 comes last, or a large gradient would overflow beside a small deviation.
  static WF_INLINE prepared prepare(Acc of_var, const summary_type& centre, double length,
                                    double correction) {
    const Acc freedom = greater(detail::convert<Acc>(hw::subtract(length, correction)), Acc{0});
    if (hw::is_less(freedom, Acc{1})) return {centre, of_var, hw::divide(Acc{8}, freedom)};
    return {centre, hw::divide(of_var, freedom), 8};
  }
  static WF_INLINE Acc result(const prepared& line, Acc item, int64_t /*position*/) {
    const Acc from_first = hw::subtract(centre_math<Acc>::lift(item).first, line.centre.first);
    return hw::multiply(hw::multiply(hw::subtract(from_first, line.centre.to_mean), line.factor),
                        line.last_factor);
  }
};

template <class Acc, class Index>
struct place_of_extreme_formula
    : located_formula<located_math<plain_math<operation::maximum, Acc>, Index>, summary_operands> {
  using math = located_math<plain_math<operation::maximum, Acc>, Index>;
  using accumulator = Acc;

  Acc sign = 1;

  static WF_INLINE place_of_extreme_formula of(double sign) { return {{}, Acc(sign)}; }

  template <class At>
  WF_INLINE auto lift(const At& at) const {
    const Acc item = detail::convert<Acc>(value_at<main_input>(at));
    return math::lift(words::times_sign_of(item, sign), at.index());
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const typename math::value& best) {
    return best.index;
  }
};

template <class Acc, class Index>
inline constexpr bool ignores_sequences<place_of_extreme_formula<Acc, Index>> = true;

/// The item that wf::indices names gets it all. Those are the summaries.
template <class Acc, class Index = int64_t>
struct extreme_backward_formula : spread_formula {
  using accumulator = Acc;
  using summarizer = place_of_extreme_formula<Acc, Index>;
  using summary_type = Index;
  static constexpr bool reads_items = false;
  static constexpr bool sees_positions = true;
  static constexpr declaration declared{
      "extreme_backward", {input, input_gradient, line_gradient, summaries.of_indices()}, {sign}};

  static WF_INLINE indexed<Acc, Index> prepare(Acc of_extreme, Index place, double /*length*/,
                                               double /*sign*/) {
    return {of_extreme, place};
  }
  static WF_INLINE Acc result(const indexed<Acc, Index>& line, Acc /*item*/, int64_t position) {
    return line.index == Index(position) ? line.value : 0;
  }
};

/// The log-sum itself would not do: beside a large top, it rounds away how many items share that.
template <class Acc>
struct shares_math : log_sum_math<Acc> {
  static constexpr int run_value_bytes = line_formula::run_value_bytes;

  struct alignas(2 * sizeof(Acc)) summary {
    Acc top, share_of_top;
  };

  static WF_INLINE summary summary_of(const log_sum<Acc>& all) {
    return {all.top, hw::divide(log_sum_math<Acc>::lift(all.top).sum, all.sum)};
  }
};

template <class Acc>
inline constexpr bool has_neutral<shares_math<Acc>> = true;
template <class Acc>
inline constexpr bool has_tree_of_items<shares_math<Acc>> = true;

/// exp(low - high). Equal infinities are no distance apart.
template <class Acc>
WF_INLINE Acc ratio_of_exponentials(Acc low, Acc high) {
  return exp_of_non_positive(hw::is_equal(low, high) ? 0 : hw::subtract(low, high));
}

template <class Acc>
WF_INLINE bool is_masked(Acc item) {
  return hw::is_equal(item, identity_of<operation::maximum, Acc>());
}

template <class Acc>
struct log_sum_backward_formula : spread_formula {
  using accumulator = Acc;
  using summarizer = summary_formula<shares_math<Acc>>;
  using summary_type = typename shares_math<Acc>::summary;
  static constexpr declaration declared{"log_sum_backward",
                                        {input, input_gradient, line_gradient, summaries}};

  static WF_INLINE summary_type prepare(Acc of_log_sum, const summary_type& shares,
                                        double /*length*/, double /*scalar*/) {
    return {shares.top, hw::multiply(of_log_sum, shares.share_of_top)};
  }
  static WF_INLINE Acc result(const summary_type& line, Acc item, int64_t /*position*/) {
    const Acc share = hw::multiply(ratio_of_exponentials(item, line.top), line.share_of_top);
    return is_masked(item) ? 0 : share;
  }
};

/// A product from which any one item can be taken out again. It counts zeros, infinities and NaNs,
/// up to two of each, and multiplies only their signs.
template <class T>
struct factors_math {
  using accumulator = T;
  using real = part_of<T>;
  static constexpr bool is_plain = true;
  static constexpr int run_value_bytes = 256;

  /// The bits of `specials` for a kind that was seen. Those for one that was seen twice follow.
  enum : uint32_t { zero = 1, infinite = 2, not_a_number = 4, any_kind = 7, kinds = 3 };

  struct value {
    T significand;
    uint32_t specials;
    int64_t exponent;
  };
  struct alignas(greater<size_t>(alignof(T), 8)) summary {
    T significand;
    stl::int16_t exponent;
    uint16_t specials;
  };

  template <class Item>
  static WF_INLINE value lift(const Item& item) {
    const T x = detail::convert<T>(item);
    const auto size = detail::magnitude_bits(x);
    constexpr auto infinity = real_format<real>::infinity;
    const uint32_t kind = size == 0                            ? uint32_t{zero}
                          : size < infinity                    ? 0
                          : size == infinity && !is_complex<T> ? uint32_t{infinite}
                                                               : uint32_t{not_a_number};
    T unit = detail::convert<T>(1);
    if constexpr (!is_complex<T>) unit = words::or_sign_of(unit, x);
    const auto split = unbounded<T>::of(detail::choose(kind == 0, x, unit));
    return {split.significand, kind, split.exponent};
  }
  static WF_INLINE value identity() { return {detail::convert<T>(1), 0, 0}; }

  static WF_INLINE value combine(const value& left, const value& right) {
    const auto product = unbounded<T>::of(detail::multiply(left.significand, right.significand),
                                          detail::add(left.exponent, right.exponent));
    const uint32_t twice = left.specials & right.specials & any_kind;
    return {product.significand, left.specials | right.specials | twice << kinds, product.exponent};
  }

  static WF_INLINE summary summary_of(const value& all) {
    return {all.significand,
            stl::int16_t(unbounded<T>{all.significand, all.exponent}.short_exponent()),
            uint16_t(all.specials)};
  }

  /// Without its sign, for a set of the kinds.
  static WF_INLINE real product_of_specials(uint32_t seen) {
    const real infinity = words::infinity<real>();
    return seen == 0          ? 1
           : seen == zero     ? 0
           : seen == infinite ? infinity
                              : hw::multiply(infinity, real{0});
  }
};

template <class T>
inline constexpr bool only_lifts_input<summary_formula<factors_math<T>>> = true;
template <class Formula, class T>
inline constexpr bool tries_plain_product<Formula, factors_math<T>> =
    only_lifts_input<Formula> && !is_complex<T>;

/// As in PyTorch, a complex item gets the conjugate of the others' product.
template <class T>
struct product_backward_formula : spread_formula {
  using accumulator = T;
  using math = factors_math<T>;
  using summarizer = summary_formula<math>;
  using summary_type = typename math::summary;
  static constexpr bool is_brief = false;
  static constexpr declaration declared{"product_backward",
                                        {input, input_gradient, line_gradient, summaries}};

  /// The `specials` of a real product that needs no exponent.
  static constexpr uint32_t plain = ~0U;

  struct prepared {
    T significand;
    int exponent;
    uint32_t specials;
  };

  static WF_INLINE prepared prepare(const T& of_product, const summary_type& all, double /*length*/,
                                    double /*scalar*/) {
    const auto scaled_all =
        unbounded<T>::of(of_product).times({detail::conjugate(all.significand), all.exponent});
    const int exponent = scaled_all.short_exponent();
    const bool is_normal = greater(exponent, -exponent) < real_format<part_of<T>>::bias - 2;
    if (!is_complex<T> && all.specials == 0 && is_normal) return {scaled_all.rounded(), 0, plain};
    return {scaled_all.significand, exponent, all.specials};
  }

  static WF_INLINE T result(const prepared& line, const T& item, int64_t /*position*/) {
    using real = part_of<T>;
    if (!is_complex<T> && line.specials == plain) return over_conjugate(line.significand, item);
    const auto own = math::lift(item);
    const T others = over_conjugate(line.significand, own.significand);
    const uint32_t specials =
        (line.specials & math::any_kind & ~own.specials) | line.specials >> math::kinds;
    if (specials == 0) return unbounded<T>::shifted(others, line.exponent - int(own.exponent));
    const real factor = math::product_of_specials(specials);
    return detail::each_part(others, [&](real part) { return hw::multiply(part, factor); });
  }

 private:
  static WF_INLINE T over_conjugate(const T& a, const T& b) {
    if constexpr (is_complex<T>) {
      const auto square =
          detail::bit_cast<complex_parts<T>>(detail::multiply(b, detail::conjugate(b))).real;
      return detail::each_part(detail::multiply(a, b),
                               [&](part_of<T> part) { return hw::divide(part, square); });
    } else {
      return hw::divide(a, b);
    }
  }
};

}  // namespace warpfold::detail
