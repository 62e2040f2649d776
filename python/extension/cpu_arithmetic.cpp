// Sums and products on the CPU, apart from the rest so that two cores can build the extension.
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "cpu_folds.hpp"

namespace warpfold::python {
namespace {

using arithmetic = joined<type_list<bool, int64_t, dbldbl>, native_reals, complex_types>;

/// The commonest sums are worth compiling for their own types.
template <class T>
bool is_plain_sum_of(const fold_call& call) {
  return call.item == dtype_of<T> && call.accumulator == call.item && call.result == call.item &&
         call.is_one_dense_line() && !call.lines.is_reverse &&
         call.lines.kind != line_kind::exclusive && !call.lines.offsets.is_given() &&
         !call.marks.array.is_given() && !call.lines.arrays[line_start].is_given();
}

template <class T>
status plain_sum(cpu& on, const line_call& lines) {
  const auto* const in = static_cast<const T*>(lines.input().data);
  auto* const out = static_cast<T*>(lines.arrays[first_output].data);
  return lines.kind == line_kind::reduce ? reduce_array<void>(on, in, out, lines.length())
                                         : scan<true, void>(on, in, out, lines.length());
}

}  // namespace

status fold_sum(cpu& on, const typed_lines& lines) {
  const fold_call& call = *lines.call;
  if (is_plain_sum_of<float>(call)) return plain_sum<float>(on, call.lines);
  if (is_plain_sum_of<double>(call)) return plain_sum<double>(on, call.lines);
  if (is_plain_sum_of<int64_t>(call)) return plain_sum<int64_t>(on, call.lines);
  return fold_among<plus, arithmetic>(on, lines);
}

status fold_product(cpu& on, const typed_lines& lines) {
  return fold_among<multiplies, arithmetic>(on, lines);
}

}  // namespace warpfold::python
