// The class that the tuning tables know a fold by.
#pragma once

#include "fold_call.hpp"
#include "formula_call.hpp"

namespace warpfold::python {

/// All but its layout, as kind_of_fold and kind_of_lines have it for a call from C++.
inline call_class kind_of(const fold_call& call, tuned_kernel kernel) {
  const bool is_scan = call.lines.kind != line_kind::reduce;
  tuned_operation which = tuned_operation::none;
  if (call.operation == fold_operation::sum) {
    which = is_scan ? tuned_operation::cumsum : tuned_operation::sum;
  } else if (call.operation == fold_operation::min || call.operation == fold_operation::max) {
    which = is_scan ? tuned_operation::cummax : tuned_operation::max;
  } else if (call.operation == fold_operation::recurrence && is_scan && call.gate == call.item) {
    which = tuned_operation::recurrence;
  }
  const auto tuned = [](dtype type) { return tuned_type_among(every_type{}, type); };
  const dtype result = kernel == tuned_kernel::reduce ? call.item : call.result;
  return {kernel, which, type_of_fold(tuned(call.item), tuned(call.accumulator), tuned(result))};
}

/// For one dense line with no segments.
inline call_class flat_class(const fold_call& call) {
  const formula_call& lines = call.lines;
  if (lines.is_reverse) return {};
  const auto kernel = lines.kind == line_kind::reduce ? tuned_kernel::reduce : tuned_kernel::scan;
  return laid_out(kind_of(call, kernel), lines.input().data, lines.output().data);
}

}  // namespace warpfold::python
