// A run that one lane of a reduce_kernel holds in its registers, and its totals.
#pragma once

#include <warpfold/algorithm/axis/direct/walk.hpp>

namespace warpfold::detail {

/// A bundle_math for blocks with equally many items.
template <class Form, int Lines>
struct twins_math {
  using math = typename Form::math;
  using values = typename bundle_math<Form, Lines>::value;
  static constexpr bool is_plain = math::is_plain;

  const bundle_math<Form, Lines>& op;

  WF_INLINE values combine(const values& left, const values& right) const {
    if constexpr (has_combine_twins<math>) {
      return op.of_each_line(
          [&](int line) { return math::combine_twins(left[line], right[line]); });
    } else {
      return op.combine(left, right);
    }
  }
};

/// Count positions of a bundle. Each has PositionBytes, which start with an item of each line.
template <class Form, int Lines, int PositionBytes, int Count>
struct lane_run {
  using op_type = bundle_math<Form, Lines>;
  using values = typename op_type::value;
  static constexpr int bytes = Count * PositionBytes;

  array<uint32_t, covering(bytes, 4)> words;
  int first;  ///< its position

  WF_INLINE values totals(const typename Form::formula& formula, const op_type& op,
                          const bundle<Form>& own) const {
    if constexpr (compares_pairs) {
      lane_run<Form, Lines, PositionBytes, greater(4 / PositionBytes, 1)> best{{}, first};
      if (find_best_pairs(best.words)) return best.totals(formula, op, own);
    }
    return op.of_each_line(
        [&](int line) { return total(items{formula, own, *this, line}, op.op); });
  }

  /// For from 1 to Count valid positions. Their tree is that of the first half and of the rest, so
  /// each size of whole run is needed once.
  WF_INLINE values totals_of_first(int valid, const typename Form::formula& formula,
                                   const op_type& op, const bundle<Form>& own) const {
    if constexpr (Count == 1) {
      return totals(formula, op, own);
    } else {
      const bool has_half = valid > Count / 2;
      auto rest = half<0>();
      auto left = blank<values>();
      if (has_half) {
        left = rest.totals(formula, op, own);
        rest = half<1>();
        valid -= Count / 2;
      }
      const values right = rest.totals_of_first(valid, formula, op, own);
      return combine_if(has_half, op, left, right, right);
    }
  }

 private:
  using math = typename Form::math;
  using formula_type = typename Form::formula;
  using item = typename Form::template type<main_input>;

  static constexpr bool is_minimum = is_operation<math, operation::minimum>;
  static constexpr bool compares_pairs =
      is_short_float<item> && Count >= 8 && only_lifts_input<formula_type> &&
      is_real<typename math::accumulator> && (is_minimum || is_operation<math, operation::maximum>);

  /// One instruction compares two 16-bit floats, where lifting one takes four. It does not say
  /// which NaN or zero wins, so this returns false if it finds either.
  template <int Words>
  WF_INLINE bool find_best_pairs(array<uint32_t, Words>& best) const {
    constexpr bool are_halves = stl::is_same_v<item, __half>;
    constexpr uint32_t signs = is_minimum ? 0x80008000 : 0;
    bool is_sure = true;
    WF_UNROLL
    for (int column = 0; column < Words; ++column) {
      uint32_t top = words[column] ^ signs;
      WF_UNROLL
      for (int i = column + Words; i < words.size(); i += Words) {
        top = hw::larger_or_nan_pair<are_halves>(top, words[i] ^ signs);
      }
      best[column] = top ^ signs;
      is_sure &= hw::is_less(0.0F, hw::absolute(hw::item_of_pair<are_halves>(top, 0))) &&
                 hw::is_less(0.0F, hw::absolute(hw::item_of_pair<are_halves>(top, 1)));
    }
    return is_sure;
  }

  template <int Which>
  WF_INLINE auto half() const {
    lane_run<Form, Lines, PositionBytes, Count / 2> part{{}, first + Which * Count / 2};
    constexpr int skipped = Which * bytes / 2;
    WF_UNROLL
    for (int i = 0; i < part.words.size(); ++i) {
      part.words[i] = words[skipped / 4 + i] >> skipped % 4 * 8;
    }
    return part;
  }

  WF_INLINE item stored(int i, int line) const {
    const int byte = i * PositionBytes + line * int{sizeof(item)};
    const uint32_t word = words[byte / 4];
    if constexpr (sizeof(item) == 1) {
      return detail::bit_cast<item>(hw::byte_of(word, byte % 4));
    } else if constexpr (sizeof(item) == 2) {
      return detail::bit_cast<item>(uint16_t(word >> byte % 4 * 8));
    } else if constexpr (sizeof(item) == 4) {
      return detail::bit_cast<item>(word);
    } else {
      return detail::bit_cast<item>(array<uint32_t, 2>{{word, words[byte / 4 + 1]}});
    }
  }

  /// The `at` of formula.hpp.
  struct at_item : line_in_bundle<Form> {
    item own;
    int position;

    WF_INLINE int64_t index() const { return position; }
    WF_INLINE bool is_first() const { return position == this->of.first; }
    WF_INLINE bool is_last() const { return position + 1 == this->of.last; }
    template <int K>
    WF_INLINE auto get() const {
      if constexpr (K == main_input) {
        return own;
      } else {
        return line_in_bundle<Form>::template get<K>();
      }
    }
  };

  /// Lifts the items of one line.
  struct items {
    const formula_type& formula;
    const bundle<Form>& own;
    const lane_run& run;
    int line;

    WF_INLINE auto operator()(int i) const {
      return formula.lift(at_item{{own, line}, run.stored(i, line), run.first + i});
    }
    static WF_INLINE bool is_reverse() { return false; }
  };

  WF_INLINE typename Form::value total(const items& lifted, const math& op) const {
    constexpr bool adds_narrow_integers = only_lifts_input<formula_type> && sizeof(item) <= 2 &&
                                          (is_integer<item> || is_bool<item>) &&
                                          is_operation<math, operation::sum> &&
                                          order_is_hidden<math>;
    const auto as_stored = [&](int i) { return stored(i, lifted.line); };
    if constexpr (Count == 1) {
      return lifted(0);
    } else if constexpr (adds_narrow_integers) {
      int32_t sum = 0;
      WF_UNROLL
      for (int i = 0; i < Count; ++i) sum += int32_t{as_stored(i)};
      return math::lift(sum);
    } else if constexpr (tries_plain_product<formula_type> && Count > 2) {
      return product_of_run<Count>(op, as_stored);
    } else if constexpr (is_given<typename formula_type::shortcut> && grouping_is_hidden<math>) {
      auto best = blank<typename Form::value>();
      formula_type::shortcut::template total<Count>(lifted, best);
      return best;
    } else if constexpr (formula_type::takes_tree_of_items) {
      return total_of_lifted<Count>(op, all_valid{}, lifted);
    } else {
      return tree_total<Count>(op, all_valid{}, lifted);
    }
  }
};

}  // namespace warpfold::detail
