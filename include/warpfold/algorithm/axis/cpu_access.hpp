// A formula as a few loops between staged arrays and grids of values.
#pragma once

#include <warpfold/algorithm/axis/cpu_patch.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/order/cpu_log_sums.hpp>

namespace warpfold::detail::on_cpu {

/// All that wf::cpu knows of a formula and the types of its arrays.
struct line_access {
  using loop = void (*)(const void* formula, const staged_patch& patch, const value_grid& values);

  const void* formula;
  loop lift, lift_inits, write_items, write_totals;
  loop lift_eights;  ///< along the lines, the tree of each eight items; or null
  int init;          ///< the array of inits, or -1
  unsigned item_inputs, line_inputs, item_outputs, line_outputs;  ///< those that are given
  bool items_are_values;                                          ///< whether its lift does nothing
  bool results_are_values;  ///< whether a scan writes nothing else, and writes them as they are
  wide_folds of_items;      ///< of the main input, if its lift is the Math's and does something
  bool folds_stored_items;  ///< whether those take the items before any conversion
  bool sees_sequences;      ///< where they start or end, which keeps segments from sharing a patch
  bool may_see_index;
  item_format formats[max_operands];

  bool can_fold_items(bool is_across) const {
    return is_across ? of_items.join_eight_rows != nullptr : of_items.total_rows != nullptr;
  }
};

/// The `at` of formula.hpp.
template <class Form>
struct place_in_patch {
  const staged_patch& patch;
  int64_t row, column;
  int64_t first_index = 0;  ///< of the row
  int64_t index_step = 0;   ///< to the next column: -1, 0 or 1

  bool has(int k) const { return patch.set->arrays[k].is_given(); }
  double scalar(int k) const { return patch.set->scalars[k]; }
  int64_t length() const { return patch.sequence.size(); }
  /// Vectors have no quick multiplication of 64 bits.
  int64_t index() const {
    const int64_t sign = index_step >> 1;
    return first_index - sign + ((column & -(index_step & 1)) ^ sign);
  }
  bool is_first() const { return position() == patch.sequence.first; }
  bool is_last() const { return position() + 1 == patch.sequence.last; }

  template <int K>
  auto get() const {
    using item = typename Form::template type<K>;
    const int64_t step = is_in(Form::sizes.inputs, K) ? sizeof(item) : patch.arrays[K].step;
    const char* const address = start_of<K>() + column * step;
    if constexpr (is_bool<item>) {
      return *address != 0;
    } else {
      uninitialized<item> copy;
      hw::copy_bytes(&copy.object, address, sizeof(item));
      return copy.object;
    }
  }
  template <int K, class T>
  void put(const T& result) const {
    if (Form::template array<K>.is_optional && !has(K)) return;
    hw::copy_bytes(start_of<K>() + column * int64_t{sizeof(T)}, &result, sizeof(T));
  }

 private:
  int64_t position() const { return patch.first + (patch.is_across ? row : column); }
  template <int K>
  char* start_of() const {
    return patch.arrays[K].at + row * patch.arrays[K].pitch;
  }
};

/// Calls `visit(formula, at, its row of the values)` for each item. The loops have copies of the
/// patch and the formula. The compiler then knows that no store changes them, and a caller's
/// function is never shared between threads. If `visit` needs nothing but the item of one `array`,
/// rows with no gaps count as one. Otherwise that is -1.
template <class Form, class Visit>
void for_each_place(const void* given, const staged_patch& patch, const value_grid& values,
                    int array, Visit visit) {
  using math = typename Form::math;
  grid_shape shape = patch.shape();
  if (array >= 0 && values.pitch == shape.columns &&
      patch.arrays[array].pitch == shape.columns * patch.arrays[array].step) {
    shape = {1, shape.rows * shape.columns};
  }
  const auto each = [formula = *static_cast<const typename Form::formula*>(given), &patch, shape,
                     visit](int row, typed_grid<math> own_values) {
    const staged_patch own = patch;
    int64_t first_index = own.set->index_of(own.first + (own.is_across ? row : 0));
    // A patch of totals counts segments, of which there may be more than positions.
    if (own.set->order.is_given() && first_index < own.set->length) {
      first_index = own.set->order[uint32_t(first_index)];
    }
    const int64_t step = own.is_across ? 0 : own.set->offsets.is_reverse ? -1 : 1;
    for_each_column<math>(shape.columns, [&](int64_t column) {
      visit(formula, place_in_patch<Form>{own, row, column, first_index, step}, own_values);
    });
  };
  for_each_row<math>(shape.rows, each, values);
}

template <class Form>
void lift_items(const void* given, const staged_patch& patch, const value_grid& values) {
  const int array = only_lifts_input<typename Form::formula> ? main_input : -1;
  for_each_place<Form>(
      given, patch, values, array,
      [](const auto& formula, const auto& at, auto& row) { row.set(at.column, formula.lift(at)); });
}

template <class Value, class = void>
inline constexpr bool counts_items = false;
template <class Value>
inline constexpr bool counts_items<Value, std::void_t<decltype(Value::count)>> = true;

/// For values that count their items. The compiler then knows the counts, and all that follows.
template <class Form>
void lift_eights(const void* given, const staged_patch& patch, const value_grid& values) {
  using math = typename Form::math;
  staged_patch eights = patch;
  eights.positions /= 8;
  for_each_place<Form>(given, eights, values, -1, [](const auto& formula, auto at, auto& row) {
    const int64_t eight = at.column;
    const auto item = [&](int i) {
      at.column = 8 * eight + i;
      return formula.lift(at);
    };
    const auto pair = [&](int i) { return math::combine(item(i), item(i + 1)); };
    const auto four = [&](int i) { return math::combine(pair(i), pair(i + 2)); };
    row.set(eight, math::combine(four(0), four(4)));
  });
}

/// Not worth vectors, since there is one for each line.
template <class Form>
void lift_inits(const void* /*given*/, const staged_patch& patch, const value_grid& values) {
  using formula = typename Form::formula;
  for (int line = 0; line < patch.lines; ++line) {
    const place_in_patch<Form> at{patch, patch.is_across ? 0 : line, patch.is_across ? line : 0};
    typed_grid<typename Form::math>(values, 0).set(line,
                                                   formula::lift_init(value_at<formula::init>(at)));
  }
}

template <class Form, class Outputs>
void write_outputs(const void* given, const staged_patch& patch, const value_grid& values) {
  constexpr bool is_alone = ignores_sequences<typename Form::formula> &&
                            stl::is_same_v<Outputs, operand_list<main_output>>;
  for_each_place<Form>(given, patch, values, is_alone ? main_output : -1,
                       [](const auto& formula, const auto& at, auto& row) {
                         write_results<Form>(formula, at, row[at.column], Outputs{});
                       });
}

template <class Form, int... K>
unsigned add_formats(line_access& access, [[maybe_unused]] const line_set& set,
                     operand_list<K...> /*arrays*/) {
  unsigned given = 0;
  [[maybe_unused]] const auto add = [&](int k, const item_format& format) {
    if (!set.arrays[k].is_given()) return;
    access.formats[k] = format;
    given |= 1U << k;
  };
  (add(K, {sizeof(typename Form::template type<K>), alignof(typename Form::template type<K>),
           Form::template array<K>.shift}),
   ...);
  return given;
}

/// For arrays that have the types of the Form. `given` must outlive the result.
template <class Form>
line_access access_for(const line_set& set, const typename Form::formula& given) {
  using formula = typename Form::formula;
  using item = typename Form::template type<main_input>;
  line_access access{};
  access.formula = &given;
  access.lift = lift_items<Form>;
  if constexpr (Form::kind == line_kind::reduce && Form::math::is_plain &&
                counts_items<typename Form::value>)
    access.lift_eights = lift_eights<Form>;
  access.init = -1;
  if constexpr (formula::init >= 0) {
    access.lift_inits = lift_inits<Form>;
    if (set.arrays[formula::init].is_given()) access.init = formula::init;
  }
  if constexpr (Form::kind != line_kind::reduce) {
    access.write_items = write_outputs<Form, typename Form::item_outputs>;
  }
  if constexpr (!stl::is_same_v<typename Form::line_outputs, operand_list<>>) {
    access.write_totals = write_outputs<Form, typename Form::line_outputs>;
  }
  access.item_inputs = add_formats<Form>(access, set, typename Form::inputs{});
  access.line_inputs =
      add_formats<Form>(access, set, operands_in<formula::declared.inputs(per::line)>{});
  access.item_outputs = add_formats<Form>(access, set, typename Form::item_outputs{});
  access.line_outputs = add_formats<Form>(access, set, typename Form::line_outputs{});
  if constexpr (only_lifts_input<formula> && is_number<item>) {
    using math = typename Form::math;
    access.items_are_values = stl::is_same_v<item, typename math::accumulator> &&
                              stl::is_same_v<item, typename Form::value>;
    access.results_are_values = stl::is_same_v<formula, fold_formula<math>> &&
                                stl::is_same_v<typename Form::template type<main_output>, item>;
    if constexpr (Form::kind == line_kind::reduce && has_wide_folds<math, item>) {
      access.of_items = wide_folds_of<math, item>();
    } else if constexpr (stl::is_same_v<typename Form::value, log_sum<item>>) {
      access.of_items.total_rows = log_sum_rows<item>::total;
    }
  }
  access.sees_sequences = !ignores_sequences<formula>;
  access.may_see_index = !only_lifts_input<formula>;
  return access;
}

}  // namespace warpfold::detail::on_cpu
