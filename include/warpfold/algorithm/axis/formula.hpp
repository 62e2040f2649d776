// What a formula of the calls along an axis is made of. The kernel and wf::cpu share the formulas.
//
// Beside its declaration (tile/operands.hpp) it has
//   math, accumulator
//   lift(at)                     the item there, as one of the Math's values
//   result<K, T>(at, folded)     the value of output K, whose type is T. For an output per item,
//                                `folded` is the scan's result there, and otherwise the total
//   init, lift_init(x)           optional: the input per line that each sequence starts from
//   shortcut                     optional: a cheaper way through a whole run, with the same bits.
//                                Its total(items, total) may return false, and only
//                                after true is its scan(items, ends) used. run.hpp has the items
//   second_shortcut              optional: another total to try, which is given the line_run. The
//                                scan is the first one's, if this can_follow(the run's prefix)
//
// `at` is a sequence: a line, or a segment of one. It has value_at<K>(at) for an input per line,
// has(k), scalar(k) and, for a total, length(). At an item it also has value_at<K>(at) for the
// inputs per item, index() on the axis, is_first() and is_last(). Those two and an input's
// neighbour count in the direction of the scan. Past the ends of a sequence, a neighbour may have
// any value.
//
// There are no arrays per column, and those per item are not optional.
#pragma once

#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/order/one_scale.hpp>
#include <warpfold/tile/map.hpp>

namespace warpfold::detail {

/// What a formula has unless it says otherwise.
struct line_formula {
  static constexpr int init = -1;
  using shortcut = none;
  using second_shortcut = none;
  /// Whether the shortcut's scan also returns one result. A partial run then need not go item by
  /// item to give its sequence's total.
  static constexpr bool keeps_result = false;
  /// Whether it has a scan_run, which takes the place of scan_from where a thread has its items in
  /// registers.
  static constexpr bool has_scan_run = false;
  /// Whether it is harmless to lift what lies in a buffer past the end of a line.
  static constexpr bool lifts_any_bits = true;
  /// Whether a reduction has the same result for its items in any order, and names no index.
  static constexpr bool takes_any_order = false;
  static constexpr int run_bytes = short_run_bytes;
  /// A run is unrolled, and this limits the bytes of its values, for the sake of compile time.
  static constexpr int run_value_bytes = 256;
  /// Whether the Math's tree_of_items totals its runs. That makes no values, so a reduction's runs
  /// can be longer.
  static constexpr bool takes_tree_of_items = false;
};

// What wf::cpu may assume of a formula. These are not members, since a map of it would inherit
// them.
/// Whether its lift is the Math's, of the main input.
template <class Formula>
inline constexpr bool only_lifts_input = false;
/// Whether its results depend on the folded values alone, and its lift on no sequence's ends.
template <class Formula>
inline constexpr bool ignores_sequences = false;

/// Whether it is a product of the input that most runs can take with no separate exponent.
template <class Formula, class Math = typename Formula::math>
inline constexpr bool tries_plain_product =
    only_lifts_input<Formula> && is_operation<Math, operation::product> &&
    is_one_of<typename Math::accumulator, float, double>;

/// Whether it is a plain scan of the input that can take order/one_scale.hpp.
template <class Formula>
inline constexpr bool tries_one_scale = only_lifts_input<Formula> && ignores_sequences<Formula> &&
                                        scans_at_one_scale<typename Formula::math>;

template <class Formula>
WF_HOST_DEVICE constexpr int run_value_bytes_of(line_kind kind) {
  if (kind != line_kind::reduce && tries_one_scale<Formula>) return 4 * Formula::run_value_bytes;
  const int longer = Formula::takes_tree_of_items ? 4 : tries_plain_product<Formula> ? 2 : 1;
  return Formula::run_value_bytes * (kind == line_kind::reduce ? longer : 1);
}

WF_DETAIL_WHERE_ARGUMENTS_RUN
template <int K, class At>
WF_INLINE auto value_at(const At& at) {
  return at.template get<K>();
}

/// The tree of Count items, where tries_plain_product. `item(i)` is as it is stored.
template <int Count, class Math, class Item>
WF_INLINE typename Math::value product_of_run(const Math& math, Item& item, int first = 0) {
  // The product of more would often be in doubt.
  if constexpr (Count > 16) {
    const auto left = product_of_run<Count / 2>(math, item, first);
    return math.combine(left, product_of_run<Count / 2>(math, item, first + Count / 2));
  } else {
    using plain = in_range_product<typename Math::accumulator>;
    array<typename plain::value, Count> x;
    typename plain::gauge gauge;
    WF_UNROLL
    for (int i = 0; i < Count; ++i) gauge.see(x[i] = plain::lift(item(first + i)));
    if (gauge.is_in_range()) {
      const auto product = plain::widened(tree_of_array(plain({1, 0}), x, all_valid{}));
      auto total = math.identity();  // which may have more members
      total.significand = product.significand;
      total.exponent = product.exponent;
      return total;
    }
    auto lifted = [&](int i) { return Math::lift(x[i]); };
    return tree_total<Count>(math, all_valid{}, lifted);
  }
}

/// A formula in one kind of call, with a type for each array. That of an output per line is none if
/// it is never given.
template <class Formula, line_kind Kind, class... Types>
struct line_form {
  using formula = Formula;
  using math = typename Formula::math;
  using value = typename math::value;
  template <int K>
  using type = stl::remove_cv_t<
      stl::remove_reference_t<decltype(member_at<K>(stl::declval<tuple<Types...>>()))>>;

  template <int K>
  static constexpr operand array = Formula::declared.arrays[K];
  static constexpr line_kind kind = Kind;
  static constexpr bool is_joined = false;
  static constexpr line_sizes sizes{Formula::declared,
                                    Kind,
                                    {{int{sizeof(Types)}...}},
                                    sizeof(value),
                                    run_value_bytes_of<Formula>(Kind),
                                    Formula::run_bytes};
  static constexpr bool sees_later_items = Formula::declared.has_later_neighbour();
  using inputs = operands_in<sizes.inputs>;
  using item_outputs = operands_in<sizes.outputs>;
  using line_outputs = operands_in<(Formula::declared.outputs(per::line) |
                                    (Formula::declared.outputs(per::item) ^ sizes.outputs)) &
                                   set_where<is_given<Types>...>()>;

  static_assert(sizeof...(Types) == Formula::declared.count());
  static_assert(Formula::declared.inputs(per::column) + Formula::declared.outputs(per::column) ==
                0);
};

/// For lines that may run over several axes. Other kernels have no code for that.
template <class Form>
struct joined_form : Form {
  static constexpr bool is_joined = true;
};

WF_DETAIL_WHERE_ARGUMENTS_RUN
template <int... K, class At, class... Results>
WF_INLINE void put_each([[maybe_unused]] const At& at, const Results&... results) {
  (at.template put<K>(results), ...);
}

/// Every result is worked out before any is stored, since an output may lie on an input.
template <class Form, class At, int... K>
WF_INLINE void write_results([[maybe_unused]] const typename Form::formula& formula, const At& at,
                             [[maybe_unused]] const typename Form::value& folded,
                             operand_list<K...> /*outputs*/) {
  detail::put_each<K...>(
      at, formula.template result<K, typename Form::template type<K>>(at, folded)...);
}

}  // namespace warpfold::detail
