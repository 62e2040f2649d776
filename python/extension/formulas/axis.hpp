// Hands a formula along an axis to the library's planner, or to wf::cpu.
#pragma once

#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/runtime/fault_report.hpp>

#include "arrays/typed_call.hpp"
#include "cpu/items.hpp"
#include "cpu/turn.hpp"
#include "gpu/lines.hpp"

namespace warpfold::python {

/// A formula with no output per item is a reduction.
template <class Formula>
inline constexpr line_kind kind_of_formula =
    Formula::declared.outputs(per::item) == 0 ? line_kind::reduce : line_kind::inclusive;

template <class Formula, int... K>
auto wide_form(operand_list<K...> /*all*/)
    -> line_form<Formula, kind_of_formula<Formula>,
                 stl::conditional_t<Formula::declared.arrays[K].is_index, int64_t,
                                    typename Formula::accumulator>...>;

template <class Formula, class Backend>
status apply_along_axis(Backend& on, typed_call& call) {
  call.kind = kind_of_formula<Formula>;
  WF_DETAIL_TRY(check_lines(call));
  if (has_nothing_to_write(call)) return {};
  const line_fold<Formula> fold{bare_start<typename Formula::math>(), {}, {}};
  if constexpr (driver<Backend>::runs_kernels) {
    std::string form = instance("line_form", spelling_of<Formula>(), spelling_of(call.kind));
    for (int k = 0; k < Formula::declared.count(); ++k) {
      const dtype type =
          call.arrays[k].is_given() ? call.types[k] : dtype_of<typename Formula::accumulator>;
      form.back() = ',';
      form.append(spelling_of(type)).push_back('>');
    }
    return launch_named_lines(on, call, fold, {}, {"formula_lines.hpp", form, {}});
  } else {
    using form = decltype(wide_form<Formula>(all_operands<Formula>{}));
    const line_set lines = lines_of(call);
    if (lines.has_offsets()) WF_DETAIL_TRY(check_offsets_now(lines.offsets, true));
    return on_cpu::fold_lines < form::kind !=
           line_kind::reduce > (driver<Backend>::team(on), lines, call.kind,
                                converting_access<form>(lines, call.types, all_operands<Formula>{}),
                                fold.init, fold.op);
  }
}

}  // namespace warpfold::python
