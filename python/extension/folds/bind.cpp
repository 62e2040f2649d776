// Reads and checks the arguments of _core.fold, _core.recurrence and _core.recurrence_backward.
#include <nanobind/stl/string_view.h>

#include <warpfold/algorithm/axis/recurrence/backward.hpp>
#include <warpfold/runtime/fault_report.hpp>

#include "arrays/segments.hpp"
#include "arrays/span.hpp"
#include "dispatch.hpp"
#include "folds/recurrence.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

enum class segments_by { offsets, flags, keys };

/// `segments` is None, or a tuple of a segments_by, that array and its dtype.
void read_segments(call_arrays& arrays, nb::handle segments, fold_call& call) {
  if (segments.is_none()) return;
  const auto parts = nb::cast<nb::tuple>(segments);
  const auto by = nb::cast<segments_by>(parts[0]);
  const auto type = nb::cast<dtype>(parts[2]);
  if (by == segments_by::offsets) {
    call.lines.offsets = read_places(arrays, "offsets", parts[1], type);
    call.lines.offsets_must_span = true;  // or a new result would have items that are not set
    return;
  }
  const bool are_keys = by == segments_by::keys;
  call.marks = {arrays.read(are_keys ? "keys" : "flags", parts[1], type), type, are_keys};
}

/// For those in the host's memory. A GPU's are checked by its kernels, so that no call waits.
status check_offset_values(const formula_call& lines) {
  constexpr int64_t batch = 1 << 22;  // between two chances for Ctrl-C
  const offset_list offsets = offsets_of(lines);
  status fault;
  for (int64_t first = 0; fault.ok() && first <= offsets.segments; first += batch) {
    if (first != 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    const int64_t end = lesser(first + batch, offsets.segments + 1);
    fault = describe(first_offset_fault(offsets, true, first, end, 1));
  }
  if (fault.ok()) return {};
  return failure(errc::invalid_argument,
                 "offsets must go from 0 to the length, %" PRId64 ", and never decrease; %s",
                 lines.positions(), cause_of(fault).c_str());
}

status check_marks(const fold_call& call) {
  const strided& marks = call.marks.array;
  const strided& output = call.lines.output();
  if (!marks.is_given()) return {};
  if (call.operation > fold_operation::logsumexp || call.lines.kind == line_kind::reduce ||
      call.marks.type > dtype::uint64 || !is_dense_vector(marks) ||
      !is_dense_vector(call.lines.input()) || !is_dense_vector(output)) {
    return failure(errc::invalid_argument, "%s must be integers, for a dense 1-D scan", marks.name);
  }
  WF_DETAIL_TRY(check_same_shape(marks, call.lines.input()));
  return check_views_apart(output, marks);
}

void check_and_run(const call_arrays& arrays, nb::handle queue, fold_call& call) {
  require(check_lines(call.lines));
  require(check_marks(call));
  if (call.lines.offsets.is_given() && arrays.device() == host_device) {
    require(check_offset_values(call.lines));
  }
  if (has_nothing_to_write(call.lines)) return;
  dispatch(arrays, queue, call, [](auto& on, const fold_call& it) { return run(on, it); });
}

void fold(line_kind kind, fold_operation operation, dtype item, dtype accumulator, dtype result,
          nb::handle x, nb::handle out, int axis, bool reverse, nb::handle queue,
          nb::handle segments, std::string_view expression, nb::handle initial, int span,
          nb::handle order) {
  fold_call call;
  call.operation = operation;
  call.item = item;
  call.accumulator = accumulator;
  call.result = result;
  call.expression = expression;

  call_arrays arrays;
  formula_call& lines = call.lines;
  lines.kind = kind;
  lines.axis = axis;
  lines.is_reverse = reverse;
  lines.arrays[main_input] = arrays.read("x", x, call.item);
  lines.arrays[main_output] = arrays.read("out", out, call.result);
  if (call.operation == fold_operation::expression) {
    lines.arrays[fold_operands::init] = arrays.read("initial", initial, call.accumulator);
    lines.has_start = !initial.is_none();
  }
  read_segments(arrays, segments, call);
  lines.order = read_places(arrays, "order", order);
  lines.takes_any_order = kind == line_kind::reduce && call.hides_order();
  require(spread_over_axes(lines, span));
  check_and_run(arrays, queue, call);
}

/// Broadcasts the gates, which are array `a`, and the initial states along their axes of one item.
void stretch(formula_call& call, int initial) {
  const strided& input = call.input();
  for (const int k : {int{recurrence_arrays::a}, initial}) {
    strided& array = call.arrays[k];
    for (int axis = 0; array.rank == input.rank && axis < lesser(input.rank, max_rank); ++axis) {
      if (array.extents[axis] != 1) continue;
      array.extents[axis] =
          k == initial && axis == call.axis ? call.segments() : input.extents[axis];
      array.strides[axis] = 0;
    }
  }
}

void recurrence(dtype gate, dtype item, dtype state, nb::handle a, nb::handle b, nb::handle h,
                nb::handle initial, nb::handle final, int axis, bool reverse, nb::handle queue,
                nb::handle segments) {
  fold_call call;
  call.operation = fold_operation::recurrence;
  call.lines.declared = &recurrence_operands::declared;
  call.gate = gate;
  call.item = call.result = item;
  call.accumulator = state;

  call_arrays arrays;
  formula_call& lines = call.lines;
  lines.axis = axis;
  lines.is_reverse = reverse;
  lines.arrays[main_input] = arrays.read("b", b, call.item);
  lines.arrays[recurrence_operands::a] = arrays.read("a", a, call.gate);
  lines.arrays[main_output] = arrays.read("h", h, call.result);
  lines.arrays[fold_operands::init] = arrays.read("initial", initial, call.accumulator);
  lines.arrays[fold_operands::total] = arrays.read("the final state", final, call.accumulator);
  read_segments(arrays, segments, call);
  stretch(lines, recurrence_arrays::init);
  check_and_run(arrays, queue, call);
}

/// `exported` has the declared arrays in their order, or None.
void recurrence_backward(dtype gate, dtype item, dtype state, const nb::tuple& exported, int axis,
                         bool reverse, nb::handle queue, nb::handle segments) {
  const dtype types[] = {item, item, state, state, gate, item, gate, state};
  call_arrays arrays;
  typed_call call(recurrence_backward_operands::declared);
  for (int k = 0; k < max_operands; ++k) {
    call.types[k] = types[k];
    call.arrays[k] = arrays.read(call.declared->arrays[k].name, exported[k], types[k]);
  }
  fold_call packed;
  read_segments(arrays, segments, packed);
  call.offsets = packed.lines.offsets;
  call.offsets_must_span = true;
  call.axis = axis;
  call.is_reverse = !reverse;
  stretch(call, recurrence_arrays::initial);
  require(check_recurrence_backward(call));
  if (call.offsets.is_given() && arrays.device() == host_device) require(check_offset_values(call));
  dispatch(arrays, queue, call,
           [](auto& on, const typed_call& it) { return recur_backward(on, it); });
}

}  // namespace

void bind_folds(nb::module_& module) {
  nb::enum_<line_kind>(module, "Form")
      .value("inclusive", line_kind::inclusive)
      .value("exclusive", line_kind::exclusive)
      .value("reduce", line_kind::reduce);
  nb::enum_<fold_operation>(module, "Operator", nb::is_arithmetic())
      .value("sum", fold_operation::sum)
      .value("prod", fold_operation::prod)
      .value("min", fold_operation::min)
      .value("max", fold_operation::max)
      .value("logsumexp", fold_operation::logsumexp)
      .value("argmin", fold_operation::argmin)
      .value("argmax", fold_operation::argmax)
      .value("expression", fold_operation::expression);
  nb::enum_<segments_by>(module, "SegmentsBy")
      .value("offsets", segments_by::offsets)
      .value("flags", segments_by::flags)
      .value("keys", segments_by::keys);

  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  module.def("fold", fold, value, value, value, value, value, value, value, value, value, maybe,
             nb::arg() = nb::none(), nb::arg() = "", nb::arg() = nb::none(), nb::arg() = 1,
             nb::arg() = nb::none());
  module.def("recurrence", recurrence, value, value, value, value, value, value, maybe, maybe,
             value, value, maybe, maybe);
  module.def("recurrence_backward", recurrence_backward, value, value, value, value, value, value,
             maybe, maybe);
}

}  // namespace warpfold::python
