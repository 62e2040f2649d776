// A scan, a reduction or a recurrence whose types are known at run time.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/algorithm/axis/lines.hpp>

#include "arrays/dtypes.hpp"
#include "cpu/turn.hpp"
#include "gpu/turn.hpp"
#include "xla/recording.hpp"

namespace warpfold::python {

enum class fold_operation {
  sum,
  prod,
  min,
  max,
  logsumexp,
  argmin,
  argmax,
  expression,
  recurrence
};

/// The flags or the keys of a 1-D scan.
struct segment_marks {
  strided array;
  dtype type = dtype::boolean;
  bool are_keys = false;
};

/// `lines` has passed check_lines, and has something to write.
struct fold_call {
  formula_call lines{fold_operands::declared};
  fold_operation operation = fold_operation::sum;
  dtype item{}, gate{}, accumulator{}, result{};
  segment_marks marks;
  std::string_view expression;

  /// As order_is_hidden.
  bool hides_order() const {
    if (operation == fold_operation::min || operation == fold_operation::max) return true;
    return operation <= fold_operation::prod && accumulator <= dtype::uint64;
  }

  /// Such a call can take the library's flat algorithms, which are faster.
  bool is_one_dense_line() const {
    const auto is_dense = [&](const strided& array) {
      return array.extents[lines.axis] <= 1 || array.strides[lines.axis] == 1;
    };
    return lines.length() != 0 && lines.outer_axes == 0 && !lines.order.is_given() &&
           lines.input().items() == lines.length() && is_dense(lines.input()) &&
           is_dense(lines.output());
  }
};

inline void place(fold_call& call, const buffer_addresses& buffers) {
  place(call.lines, buffers);
  place(call.marks.array, buffers);
}

status run(gpu_turn& on, const fold_call& call);
status run(cpu& on, const fold_call& call);

}  // namespace warpfold::python
