// Scans of products and log-sums that give a few items one scale, and then take plain arithmetic.
//
// Those Maths give every value a scale of its own, which costs most of their instructions. Scaling
// by a power of two is exact, so where the items allow one for all, no bit changes.
#pragma once

#include <warpfold/op/in_range.hpp>
#include <warpfold/op/log_add_exp.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/counter.hpp>

namespace warpfold::detail {

/// Its `scan(x, valid, before, results, total)` returns false if the items do not allow it. Or else
/// it gives the result for each position inside them, and the tree of a whole run.
template <class Math>
struct at_one_scale {
  using value = none;
};

template <class Math>
inline constexpr bool scans_at_one_scale = is_given<typename at_one_scale<Math>::value>;

template <class Real>
struct product_at_one_scale {
  using math = plain_math<operation::product, Real>;
  using value = scaled<Real>;

  static WF_INLINE Real filler(Real /*first*/) { return 1; }

  template <int Count, class Valid, class Out>
  static WF_INLINE bool scan(const array<Real, Count>& x, Valid valid, const prefix<value>& before,
                             array<Out, Count + 1>& results, value& total) {
    using plain = in_range_product<Real>;
    typename plain::gauge gauge;
    WF_UNROLL
    for (const Real each : x) gauge.see(each);
    if (!gauge.is_in_range()) return false;

    const value start = detail::choose(before.is_empty, math::identity(), before.folded);
    auto products = blank<array<Real, Count>>();
    auto item = [&](int i) { return x[i]; };
    auto reached = [&](int position, Real product) { products[position] = product; };
    total = plain::widened(
        tree_scan<Count>(plain(start), valid, {start.significand, false}, item, reached));

    // As the Math's own result. That goes through a double, which is slow, but a result with a
    // float's range needs one only where it may be subnormal.
    constexpr bool is_direct = is_one_of<Out, Real, __half>;
    constexpr int lowest = 1 - real_format<Real>::bias;
    const bool may_be_subnormal =
        start.exponent < lowest + plain::reach && start.exponent > 2 * lowest;
    if (is_direct || (stl::is_same_v<Out, __nv_bfloat16> && !may_be_subnormal)) {
      round_through<Real>(products, start.exponent, results);
    } else {
      round_through<double>(products, start.exponent, results);
    }
    return true;
  }

 private:
  template <class Wide, int Count, class Out>
  static WF_INLINE void round_through(const array<Real, Count>& products, int64_t exponent,
                                      array<Out, Count + 1>& results) {
    constexpr int64_t reach = 2 * real_format<Wide>::bias;
    const auto near = int(clamped(exponent, -reach, reach));
    WF_UNROLL
    for (int i = 1; i < Count; ++i) {
      results[i] =
          detail::convert<Out>(words::times_power_of_two(detail::convert<Wide>(products[i]), near));
    }
  }
};
template <>
struct at_one_scale<plain_math<operation::product, float>> : product_at_one_scale<float> {};
template <>
struct at_one_scale<plain_math<operation::product, double>> : product_at_one_scale<double> {};

/// The terms are those of log_sum_math::tree_of_items, whose argument for raising items holds here
/// too: every prefix is far enough above them.
template <class Real>
struct at_one_scale<log_sum_math<Real>> {
  using math = log_sum_math<Real>;
  using value = log_sum<Real>;

  static WF_INLINE Real filler(Real first) { return first; }

  template <int Count, class Valid, class Out>
  static WF_INLINE bool scan(const array<Real, Count>& x, Valid valid, const prefix<value>& before,
                             array<Out, Count + 1>& results, value& total) {
    static_assert(Count <= 16);
    Real highest = x[0];
    WF_UNROLL
    for (const Real each : x) highest = hw::larger_or_nan(highest, each);
    Real top = before.is_empty ? x[0] : before.folded.top;
    // The sum so far may be many times its top's term, and must not overflow.
    const Real reference = hw::larger_or_nan(highest, hw::add(top, Real{30}));
    const Real size = hw::absolute(reference);
    if (!hw::is_less(size, Real{1 << 22}) || !hw::is_less(hw::subtract(reference, top), Real{72})) {
      return false;
    }

    array<Real, Count + 2> terms;  // then those of the top and the reference
    const Real lowest = hw::subtract(reference, math::reach);
    WF_UNROLL
    for (int i = 0; i < Count; ++i) terms[i] = hw::larger(x[i], lowest);
    terms[Count] = top;
    terms[Count + 1] = reference;
    if (!hw::is_less(size, math::never_folded)) {
      WF_UNROLL
      for (Real& each : terms) each = math::folded(each);
    }
    const Real offset = hw::subtract(Real{100}, doublings_of<Real>(terms[Count + 1], 0).count);
    const auto unit = bit_cast<Real>(doublings_of<Real>(terms[Count], offset).field + one());
    terms = math::terms_of_raised(terms, terms[Count + 1]);

    Real top_term = terms[Count];
    auto item = [&](int i) {
      const bool is_higher = hw::is_less(top, x[i]);
      top = is_higher ? x[i] : top;
      top_term = is_higher ? terms[i] : top_term;
      return terms[i];
    };
    auto reached = [&](int position, Real sum) {
      results[position] = detail::convert<Out>(hw::add(top, log_of_ratio(sum, top_term)));
    };
    const Real start = before.is_empty ? 0 : hw::multiply(before.folded.sum, unit);
    const Real sum =
        tree_scan<Count>(plain_math<operation::sum, Real>{}, valid, {start, false}, item, reached);

    if (hw::is_less(hw::subtract(reference, highest), Real{56})) {
      const Real folded = math::folded(highest);
      const auto shrunk = bit_cast<Real>(one() - doublings_of<Real>(folded, offset).field);
      total = {highest, hw::multiply(sum, shrunk), doublings_of<Real>(folded, 0).field};
    } else {
      auto lifted = [&](int i) { return math::lift(x[i]); };
      total = math::template tree_of_items<Count>(lifted, 0);
    }
    return true;
  }

 private:
  static WF_INLINE auto one() { return words::bits_of(Real{1}); }
};

/// As scan_from, but `item(i)` is as it is stored and `write` gets an Out. Only the first `given`
/// items count. Unless that is all or it `needs_last`, what it returns is of no use.
template <int Count, bool Inclusive, class Out, class Math, class Valid, class Value, class Item,
          class Write, class After>
WF_INLINE Value scan_few_at_one_scale(const Math& math, Valid valid, int given, bool needs_last,
                                      const prefix<Value>& before, const Item& item,
                                      const Write& write, const After& after) {
  using real = typename Math::accumulator;
  array<real, Count> x;
  WF_UNROLL
  for (int i = 0; i < Count; ++i) x[i] = detail::convert<real>(item(i));
  if (given < Count) {
    WF_UNROLL
    for (int i = 1; i < Count; ++i) x[i] = i < given ? x[i] : at_one_scale<Math>::filler(x[0]);
  }

  auto results = blank<array<Out, Count + 1>>();  // before each item, and after the last
  Value total = before.folded;
  Value last = before.folded;
  if ((given < Count && needs_last) ||
      !at_one_scale<Math>::scan(x, valid, before, results, total)) {
    auto lifted = [&](int i) { return Math::lift(x[i]); };
    auto reached = [&](int position, const Value& folded) {
      last = folded;
      results[position] = Math::template result<Out>(folded);
    };
    total = tree_scan<Count>(math, valid, before, lifted, reached);
  }
  if (has_item(valid, Count - 1)) last = after(total);
  if (!Inclusive) results[0] = Math::template result<Out>(before.folded);
  if (Inclusive && has_item(valid, Count - 1)) results[Count] = Math::template result<Out>(last);
  WF_UNROLL
  for (int i = 0; i < Count; ++i) write(i, results[i + int{Inclusive}]);
  return last;
}

/// How many items share a scale. More would spill.
template <class Math>
inline constexpr int items_at_one_scale = sizeof(typename Math::accumulator) <= 4 ? 16 : 8;

/// The Count items from `first` on. Each level of their tree is a loop over two halves, so the code
/// for Few items is there once, and yet all that the levels keep can stay in registers.
template <int Count, int Few, bool Inclusive, class Out, class Math, class Value, class FewFrom,
          class After>
WF_INLINE Value scan_halves_at_one_scale(const Math& math, int first, int given,
                                         prefix<Value> before, const FewFrom& few_from,
                                         const After& after) {
  if constexpr (Count == Few) {
    auto few = few_from(first);
    return scan_few_at_one_scale<Few, Inclusive, Out>(
        math, all_valid{}, given - first, false, before, [&](int i) { return few.read(i); },
        [&](int i, const Out& result) { few.write(i, result); }, after);
  } else {
    auto left = blank<Value>();
    WF_NO_UNROLL
    for (int half = first; half < lesser(first + Count, given); half += Count / 2) {
      const auto after_half = [&](const Value& total) {
        if (half != first) return after(math.combine(left, total));
        left = total;
        return before.then(math, total).folded;
      };
      before = {scan_halves_at_one_scale<Count / 2, Few, Inclusive, Out>(math, half, given, before,
                                                                         few_from, after_half),
                false};
    }
    return before.folded;
  }
}

/// As scan_between, for the first `given` items of a run, and with garbage for some after them. It
/// takes them Few at a time, and `few_from(first)` has the `read(i)` and `write(i, Out)` of those.
template <int Count, int Few, bool Inclusive, class Out, class Math, class Value, class FewFrom>
WF_INLINE void scan_at_one_scale(const Math& math, int given, const end_prefixes<Value>& ends,
                                 const FewFrom& few_from) {
  scan_halves_at_one_scale<Count, Few, Inclusive, Out>(
      math, 0, given, ends.before, few_from, [&](const Value& /*tree*/) { return ends.after; });
}

}  // namespace warpfold::detail
