#include "folds/cpu.hpp"

#include <cstring>

namespace warpfold::python {
namespace {

using ordered = joined<type_list<int64_t, uint64_t>, native_reals>;

template <class Math>
struct index_step : basic_step<Math, typename Math::accumulator> {
  using outputs = type_list<uint32_t, uint64_t>;

  static auto lift(wide_of<typename Math::accumulator> item, int64_t index) {
    return Math::lift(item, index);
  }
  template <class Out>
  static Out result(const typename Math::value& x) {
    return Out(x.index);
  }
};

template <class Op>
status locate(cpu& on, const typed_lines& lines) {
  const dtype accumulator = lines.call->accumulator;
  status outcome;
  with_type(ordered{}, accumulator == dtype::boolean ? dtype::int64 : widened(accumulator, true),
            [&](auto tag) {
              using math = index_math<Op, typename decltype(tag)::type>;
              outcome = step_folder<index_step<math>>::run(on, lines, bare_start<math>());
            });
  return outcome;
}

template <class State>
struct recurrence_step : basic_step<recurrence_math<State>, State> {
  static constexpr bool has_gates = true;

  static chained_steps<State> lift(const State& b, const State& a) {
    return affine_math<State>::lift(affine<State>{a, b});
  }
  template <class Out>
  static Out result(const chained_steps<State>& x) {
    return convert<Out>(x.state);
  }
};

status recur(cpu& on, const typed_lines& lines) {
  status outcome;
  with_type(joined<native_reals, complex_types>{}, lines.call->accumulator, [&](auto tag) {
    using step = recurrence_step<typename decltype(tag)::type>;
    outcome = step_folder<step>::run(on, lines, bare_start<typename step::math>());
  });
  return outcome;
}

}  // namespace

// Marks are dense integers, so their bytes tell.
void find_heads(const typed_lines& lines, int64_t first, int count, bool* heads) {
  constexpr char zeros[sizeof(int64_t)] = {};
  const segment_marks& marks = lines.call->marks;
  const size_t bytes = marks.array.item_bytes;
  heads[0] = true;
  for (int i = first == 0 ? 1 : 0; i < count; ++i) {
    const int64_t index = lines.offsets.is_reverse ? lines.length - (first + i) : first + i;
    const char* const mark = static_cast<const char*>(marks.array.data) + size_t(index) * bytes;
    heads[i] = std::memcmp(mark, marks.are_keys ? mark - bytes : zeros, bytes) != 0;
  }
}

status run(cpu& on, const fold_call& call) {
  using extremes = joined<type_list<bool>, ordered>;
  const typed_lines lines{lines_of(call.lines), &call};
  switch (call.operation) {
    case fold_operation::sum:
      return fold_sum(on, lines);
    case fold_operation::prod:
      return fold_product(on, lines);
    case fold_operation::min:
      return fold_among<minimum, extremes>(on, lines);
    case fold_operation::max:
      return fold_among<maximum, extremes>(on, lines);
    case fold_operation::logsumexp:
      return fold_among<log_add_exp, native_reals>(on, lines);
    case fold_operation::argmin:
      return locate<minimum>(on, lines);
    case fold_operation::argmax:
      return locate<maximum>(on, lines);
    case fold_operation::recurrence:
      return recur(on, lines);
    case fold_operation::expression:
      break;
  }
  return invalid_argument("x is on the CPU, and an operator written in C++ runs only on a GPU");
}

}  // namespace warpfold::python
