// Runs a scan or a reduction on wf::cpu. Each Math is compiled for one wide type of items, and the
// arrays are converted to and from that.
#pragma once

#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/op/segmented.hpp>

#include "cpu/items.hpp"
#include "folds/call.hpp"

namespace warpfold::python {

template <class Acc>
using wide_of = stl::conditional_t<stl::is_same_v<Acc, uint64_t>, int64_t, Acc>;

/// The loops of a scan serve its reduction too, whose results they see as items.
template <class Formula, class Item, class Result, class State = Item, class... Others>
using scan_form = line_form<Formula, line_kind::inclusive, Item, Result, State, Others...>;

/// Has the results written by the loop of a Form that differs only in their type.
template <class Form>
void write_results_as(on_cpu::line_access& access, const fold_call& call) {
  access.write_items = on_cpu::write_outputs<Form, typename Form::item_outputs>;
  if (call.lines.kind != line_kind::reduce) return;
  access.write_totals = access.write_items;
  access.line_outputs = 1U << main_output;
  access.item_outputs = 0;
}

template <class Form>
on_cpu::line_access access_to(const line_set& lines, const fold_call& call) {
  const dtype types[] = {call.item, call.result, call.accumulator, call.accumulator, call.gate};
  constexpr unsigned arrays = Form::sizes.inputs | Form::sizes.outputs | 1U << fold_operands::init;
  auto access = converting_access<Form>(lines, types, operands_in<arrays>{});
  write_results_as<Form>(access, call);
  access.sees_sequences = false;
  return access;
}

template <class Math>
status fold_with(cpu& on, const line_set& lines, const fold_call& call,
                 const on_cpu::line_access& access,
                 const typename Math::value& identity = Math::identity()) {
  return on_cpu::fold_lines<true>(driver<cpu>::team(on), lines, call.lines.kind, access,
                                  {identity, true}, Math{});
}

/// The identity of an extreme is that of the call's accumulator, which may be narrower than Math's.
template <class Op, class Math>
typename Math::value identity_for(dtype accumulator) {
  typename Math::value identity = Math::identity();
  if constexpr (is_integer<typename Math::accumulator> && is_one_of<Op, minimum, maximum>) {
    with_type(integer_types{}, accumulator, [&](auto tag) {
      identity = Math::lift(math_for<Op, typename decltype(tag)::type>::identity());
    });
  }
  return identity;
}

/// Scans one patch of values, given whether a segment starts at each.
struct marked_scan {
  virtual void scan(const on_cpu::value_grid& values, const bool* heads, int count) = 0;

 protected:
  ~marked_scan() = default;
};

/// Takes a call with flags or keys through `scan`.
void scan_by_marks(cpu& on, const line_set& lines, const fold_call& call,
                   const on_cpu::line_access& access, size_t value_bytes, marked_scan& scan);

/// Item by item under the segmented operator, which gives a GPU's bits.
template <class Math>
class scan_by_heads final : public marked_scan {
 public:
  using value = typename Math::value;

  scan_by_heads(const value& identity, bool is_inclusive)
      : identity_(identity), is_inclusive_(is_inclusive), state_({{identity, 0}, true}) {}

  void scan(const on_cpu::value_grid& grid, const bool* heads, int count) override {
    const on_cpu::typed_grid<Math> values(grid, 0);
    for (int i = 0; i < count; ++i) {
      const auto before = heads[i] || is_inclusive_ ? identity_ : state_.reached().folded.folded;
      state_.append({}, {values[i], heads[i]}, position_++);
      values.set(i, is_inclusive_ ? state_.reached().folded.folded : before);
    }
  }

 private:
  value identity_;
  bool is_inclusive_;
  on_cpu::scan_state<segmented_math<Math, uint32_t>> state_;
  int64_t position_ = 0;
};

/// Integers are folded in 64 bits, or an extreme's in 32 if they fit.
inline dtype widened(dtype accumulator, bool keeps_sign, bool may_be_short) {
  if (accumulator < dtype::int8 || accumulator > dtype::uint64) return accumulator;
  if (may_be_short && (bytes_of(accumulator) < 4 || accumulator == dtype::int32))
    return dtype::int32;
  return keeps_sign && accumulator == dtype::uint64 ? accumulator : dtype::int64;
}

template <class Op, class Acc>
status fold_in(cpu& on, const line_set& lines, const fold_call& call) {
  using math = math_for<Op, Acc>;
  using formula = fold_formula<math>;
  using wide = wide_of<Acc>;
  auto access = access_to<scan_form<formula, wide, wide, wide, none>>(lines, call);
  if constexpr (stl::is_same_v<Op, multiplies> && is_one_of<Acc, float, dbldbl>) {
    // Through the accumulator, such a product could overflow early or be rounded twice.
    if (call.result != call.accumulator && call.result != dtype::float16) {
      write_results_as<scan_form<formula, wide, double, wide, none>>(access, call);
      convert_array<double>(access.formats[main_output], call.result, true);
    }
  }
  const auto identity = identity_for<Op, math>(call.accumulator);
  if (!call.marks.array.is_given()) return fold_with<math>(on, lines, call, access, identity);
  scan_by_heads<math> scan(identity, call.lines.kind == line_kind::inclusive);
  scan_by_marks(on, lines, call, access, sizeof identity, scan);
  return {};
}

template <class Op, class Accumulators>
status fold_among(cpu& on, const line_set& lines, const fold_call& call) {
  constexpr bool is_extreme = is_one_of<Op, minimum, maximum>;
  status outcome;
  with_type(Accumulators{}, widened(call.accumulator, is_extreme, is_extreme), [&](auto tag) {
    outcome = fold_in<Op, typename decltype(tag)::type>(on, lines, call);
  });
  return outcome;
}

status fold_sum(cpu& on, const line_set& lines, const fold_call& call);
status fold_product(cpu& on, const line_set& lines, const fold_call& call);

}  // namespace warpfold::python
