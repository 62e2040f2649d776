// Problems for the row planner, at sizes that no test could allocate.
#pragma once

#include <warpfold/algorithm/rows/norms.hpp>
#include <warpfold/algorithm/rows/plan.hpp>
#include <warpfold/algorithm/rows/softmax.hpp>

#include "support/random.hpp"

namespace wf_test {

/// Any formula on any type, aligned or not, with any of its optional arrays.
inline wf::detail::row_problem random_row_problem(random_source& source, std::int64_t width) {
  using namespace wf::detail;  // NOLINT(google-build-using-namespace)
  const declaration* const formulas[] = {
      &rms_norm_formula<float>::declared,       &rms_norm_backward_formula<float>::declared,
      &layer_norm_formula<float>::declared,     &layer_norm_backward_formula<float>::declared,
      &softmax_formula<float, false>::declared, &softmax_backward_formula<float, false>::declared};
  formula_call call(*formulas[source.below(6)]);
  const size_t item_bytes = size_t{2} << source.below(3);
  const size_t weight_bytes = source.one_in(2) ? item_bytes : greater(item_bytes, sizeof(float));
  const int64_t rows = 1 + source.below(int64_t{1} << source.below(20));
  const bool is_aligned = source.one_in(2);
  if (is_aligned) width = (width + 7) / 8 * 8;
  call.axis = 1;
  for (int k = 0; k < call.declared->count(); ++k) {
    const operand& declared = call.declared->arrays[k];
    if (declared.is_optional && source.one_in(2)) continue;
    const bool is_column = declared.scope == per::column;
    const size_t size = is_column ? weight_bytes : item_bytes;
    void* const data = hw::global_pointer<void>(is_aligned ? 16 : 8);
    call.arrays[k] = {declared.name, data, size, size, 2, 2, {is_column ? 1 : rows, width}};
    call.arrays[k].make_dense();
  }
  return {call, weight_bytes, tuned_type::none};
}

}  // namespace wf_test
