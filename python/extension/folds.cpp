// Reads and checks the arguments of _core.fold and _core.recurrence.
#include <nanobind/stl/string_view.h>

#include <warpfold/algorithm/axis/checks.hpp>
#include <warpfold/runtime/fault_report.hpp>

#include "dispatch.hpp"
#include "fold_call.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using text = std::string_view;

/// The enum's values are in the order of the names.
template <class Enum, size_t Count>
Enum choice_named(text name, const text (&names)[Count]) {
  for (size_t i = 0; i < Count; ++i) {
    if (names[i] == name) return Enum(i);
  }
  throw std::invalid_argument("there is no such choice as " + std::string(name));
}

constexpr text kinds[] = {"inclusive", "exclusive", "reduce"};
constexpr text operations[] = {"sum",       "prod",   "min",    "max",
                               "logsumexp", "argmin", "argmax", "expression"};

bool is_dense_vector(const strided& array) {
  return array.rank == 1 && (array.extents[0] <= 1 || array.strides[0] == 1);
}

strided read_offsets(call_arrays& arrays, nb::handle exported, dtype type) {
  const strided offsets = arrays.read("offsets", exported, type);
  const bool is_integer = type >= dtype::int8 && type <= dtype::uint64;
  if (!offsets.is_given() || (is_dense_vector(offsets) && is_integer && bytes_of(type) >= 4)) {
    return offsets;
  }
  throw std::invalid_argument("offsets must be a dense 1-D array of 32-bit or 64-bit integers");
}

/// For those in the host's memory. A GPU's are checked by its kernels, so that no call waits.
status check_offset_values(const line_call& lines) {
  constexpr int64_t piece = 1 << 22;  // between two chances for Ctrl-C
  const offset_list offsets = offsets_of(lines);
  status fault;
  for (int64_t first = 0; fault.ok() && first <= offsets.segments; first += piece) {
    if (first != 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    const int64_t end = lesser(first + piece, offsets.segments + 1);
    fault = describe(first_offset_fault(offsets, true, first, end, 1));
  }
  if (fault.ok()) return {};
  return failure(errc::invalid_argument,
                 "offsets must go from 0 to the length, %" PRId64 ", and never decrease; %s",
                 lines.length(), cause_of(fault).c_str());
}

status check_marks(const fold_call& call) {
  const strided& marks = call.marks.array;
  const strided& output = call.lines.arrays[first_output];
  if (!marks.is_given()) return {};
  if (call.operation > fold_operation::logsumexp || call.lines.kind == line_kind::reduce ||
      call.marks.type > dtype::uint64 || !is_dense_vector(marks) ||
      !is_dense_vector(call.lines.input()) || !is_dense_vector(output)) {
    return failure(errc::invalid_argument, "%s must be integers, for a dense 1-D scan", marks.name);
  }
  WF_DETAIL_TRY(check_same_shape(marks, call.lines.input()));
  return check_views_apart(output, {&marks});
}

void check_and_run(const call_arrays& arrays, nb::handle queue, fold_call& call) {
  require(check_lines(call.lines));
  require(check_marks(call));
  if (call.lines.offsets.is_given() && arrays.device() == host_device) {
    require(check_offset_values(call.lines));
  }
  if (has_nothing_to_write(call.lines)) return;
  dispatch(arrays, queue, [&](auto& on) { return run(on, call); });
}

void fold(text kind, text operation, text item, text accumulator, text result, nb::handle x,
          nb::handle out, int axis, bool reverse, nb::handle queue, text cut_by, nb::handle cuts,
          text cuts_dtype, text expression, nb::handle initial) {
  fold_call call;
  call.operation = choice_named<fold_operation>(operation, operations);
  call.item = dtype_named(item);
  call.accumulator = dtype_named(accumulator);
  call.result = dtype_named(result);
  call.expression = expression;

  call_arrays arrays;
  line_call& lines = call.lines;
  lines.kind = choice_named<line_kind>(kind, kinds);
  lines.axis = axis;
  lines.is_reverse = reverse;
  lines.arrays[first_input] = arrays.read("x", x, call.item);
  lines.arrays[first_output] = arrays.read("out", out, call.result);
  if (call.operation == fold_operation::expression) {
    lines.arrays[line_start] = arrays.read("initial", initial, call.accumulator);
    lines.has_start = !initial.is_none();
  }
  if (cut_by == "offsets") {
    lines.offsets = read_offsets(arrays, cuts, dtype_named(cuts_dtype));
  } else if (!cut_by.empty()) {
    call.marks.type = dtype_named(cuts_dtype);
    call.marks.are_keys = cut_by == "keys";
    call.marks.array = arrays.read(call.marks.are_keys ? "keys" : "flags", cuts, call.marks.type);
  }
  check_and_run(arrays, queue, call);
}

void recurrence(text gate, text item, text state, nb::handle a, nb::handle b, nb::handle h,
                nb::handle initial, nb::handle final, int axis, bool reverse, nb::handle queue,
                nb::handle offsets, text offsets_dtype) {
  fold_call call;
  call.operation = fold_operation::recurrence;
  call.gate = dtype_named(gate);
  call.item = call.result = dtype_named(item);
  call.accumulator = dtype_named(state);

  call_arrays arrays;
  line_call& lines = call.lines;
  lines.axis = axis;
  lines.is_reverse = reverse;
  lines.arrays[first_input] = arrays.read("b", b, call.item);
  lines.arrays[second_input] = arrays.read("a", a, call.gate);
  lines.arrays[first_output] = arrays.read("h", h, call.result);
  lines.arrays[line_start] = arrays.read("initial", initial, call.accumulator);
  lines.arrays[line_total] = arrays.read("the final state", final, call.accumulator);
  lines.offsets = read_offsets(arrays, offsets, dtype_named(offsets_dtype));
  check_and_run(arrays, queue, call);
}

}  // namespace

void bind_folds(nb::module_& module) {
  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  module.def("fold", fold, value, value, value, value, value, value, value, value, value, maybe,
             value, maybe, value, value, maybe);
  module.def("recurrence", recurrence, value, value, value, value, value, value, maybe, maybe,
             value, value, maybe, maybe, value);
}

}  // namespace warpfold::python
