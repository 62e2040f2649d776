// What the host can check of a call of wf::sample. The values in arrays are checked as they are
// read.
#pragma once

#include <warpfold/algorithm/sample/rule.hpp>
#include <warpfold/runtime/arrays/call.hpp>

namespace warpfold::detail::sampling {

inline status check_scalars(const formula_call& call) {
  double values[max_operands] = {};
  for (int k = 0; k < max_scalars; ++k) values[formula::first_setting + k] = call.scalars[k];
  const auto refuse = [&](int k, const char* range) {
    return failure(errc::invalid_argument, "%s is %g, and must be %s",
                   formula::declared.arrays[k].label, values[k], range);
  };
  switch (settings::from(values).fault()) {
    case fault_kind::bad_temperature:
      return refuse(formula::temperature, "finite and not negative");
    case fault_kind::bad_top_k:
      return refuse(formula::top_k, "at least 1");
    case fault_kind::bad_top_p:
      return refuse(formula::top_p, "above 0 and at most 1");
    case fault_kind::bad_min_p:
      return refuse(formula::min_p, "from 0 to 1");
    default:
      return {};
  }
}

/// Fills in `operands`, which start as zeros.
template <class Backend>
status check(Backend& on, formula_call& call, call_operands& operands) {
  WF_DETAIL_TRY(check_scalars(call));
  WF_DETAIL_TRY(check_call(call));
  if (call.length() < 1 || call.length() > max_tokens) {
    return failure(errc::invalid_argument,
                   "the rows of the logits have %" PRId64 " items, and must have 1 to %" PRId64,
                   call.length(), max_tokens);
  }
  describe_line(call, operands);
  operands.rows = call.output().items();
  for (int axis = call.input().rank - 2; axis >= 0; --axis) add_dimension(operands, call, axis);
  operands.dimensions = greater(operands.dimensions, 1);
  for (int k = 0; k < max_operands; ++k) {
    if (call.arrays[k].item_bytes == 8) operands.wide |= 1U << k;
  }
  return check_reachable(on, call);
}

}  // namespace warpfold::detail::sampling
