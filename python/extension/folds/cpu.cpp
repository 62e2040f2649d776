#include "folds/cpu.hpp"

#include <cstring>

#include "errors.hpp"

namespace warpfold::python {
namespace {

using ordered = joined<type_list<int64_t, uint64_t>, native_reals>;

template <class Op>
status locate(cpu& on, const line_set& lines, const fold_call& call) {
  const bool has_bools = call.accumulator == dtype::boolean;
  status outcome;
  with_type(
      ordered{}, has_bools ? dtype::int64 : widened(call.accumulator, true, false), [&](auto tag) {
        using acc = typename decltype(tag)::type;
        using math = index_math<Op, acc>;
        using form = scan_form<index_formula<math>, wide_of<acc>, int64_t, wide_of<acc>, none>;
        outcome = fold_with<math>(on, lines, call, access_to<form>(lines, call));
      });
  return outcome;
}

template <class State>
status recur_in(cpu& on, const line_set& lines, const fold_call& call) {
  using formula = recurrence_formula<State>;
  using steps = typename formula::math::value;
  auto access = access_to<scan_form<formula, State, State, State, State, State>>(lines, call);
  if (call.lines.kind == line_kind::reduce) {  // to whole steps, with their gates
    write_results_as<scan_form<formula, State, steps, State, State, State>>(access, call);
    access.formats[main_output] = {sizeof(steps), alignof(steps)};
  }
  return fold_with<typename formula::math>(on, lines, call, access);
}

status recur(cpu& on, const line_set& lines, const fold_call& call) {
  status outcome;
  with_type(joined<native_reals, complex_types>{}, call.accumulator,
            [&](auto tag) { outcome = recur_in<typename decltype(tag)::type>(on, lines, call); });
  return outcome;
}

/// Whether a segment starts at each of these positions. Marks are dense integers, so their bytes
/// tell.
void find_heads(const line_set& lines, const segment_marks& marks, int64_t first, int count,
                bool* heads) {
  constexpr char zeros[sizeof(int64_t)] = {};
  const size_t bytes = marks.array.item_bytes;
  heads[0] = true;
  for (int i = first == 0 ? 1 : 0; i < count; ++i) {
    const int64_t index = lines.offsets.is_reverse ? lines.length - (first + i) : first + i;
    const char* const mark = static_cast<const char*>(marks.array.data) + size_t(index) * bytes;
    heads[i] = std::memcmp(mark, marks.are_keys ? mark - bytes : zeros, bytes) != 0;
  }
}

}  // namespace

void scan_by_marks(cpu& on, const line_set& lines, const fold_call& call,
                   const on_cpu::line_access& access, size_t value_bytes, marked_scan& scan) {
  constexpr int room = 1024;
  on_cpu::team& workers = driver<cpu>::team(on);
  require(workers.prepare(
      1, room * value_bytes + on_cpu::patch_stager::bytes_for(access.formats, room)));
  const on_cpu::value_grid values{workers.scratch<char>(), room, 0, room};
  on_cpu::patch_stager stager(lines, access.formats, access.item_inputs | access.item_outputs, room,
                              workers.scratch<char>(room * value_bytes));
  for (const int k : {main_input, main_output}) stager.places[k] = {lines.arrays[k].origin, 0, 0};
  on_cpu::staged_patch& patch = stager.patch;
  patch.sequence = {0, lines.length};
  patch.lines = 1;
  for (on_cpu::pacer pace(workers.watched_by()); patch.first < lines.length; patch.first += room) {
    pace.step();
    bool heads[room];
    patch.positions = int(lesser<int64_t>(room, lines.length - patch.first));
    stager.read(access.item_inputs);
    access.lift(access.formula, patch, values);
    find_heads(lines, call.marks, patch.first, patch.positions, heads);
    scan.scan(values, heads, patch.positions);
    stager.write(access.item_outputs, [&] { access.write_items(access.formula, patch, values); });
  }
}

status run(cpu& on, const fold_call& call) {
  using extremes = joined<type_list<bool, int32_t>, ordered>;
  const line_set lines = lines_of(call.lines);
  switch (call.operation) {
    case fold_operation::sum:
      return fold_sum(on, lines, call);
    case fold_operation::prod:
      return fold_product(on, lines, call);
    case fold_operation::min:
      return fold_among<minimum, extremes>(on, lines, call);
    case fold_operation::max:
      return fold_among<maximum, extremes>(on, lines, call);
    case fold_operation::logsumexp:
      return fold_among<log_add_exp, native_reals>(on, lines, call);
    case fold_operation::argmin:
      return locate<minimum>(on, lines, call);
    case fold_operation::argmax:
      return locate<maximum>(on, lines, call);
    case fold_operation::recurrence:
      return recur(on, lines, call);
    case fold_operation::expression:
      break;
  }
  return invalid_argument("x is on the CPU, and an operator written in C++ runs only on a GPU");
}

}  // namespace warpfold::python
