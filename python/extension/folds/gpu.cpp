// Names the kernel for a call, and launches it as the library's planner says.
#include <kernels/maths.hpp>
#include <kernels/segments.hpp>
#include <warpfold/algorithm/flat/plan.hpp>
#include <warpfold/algorithm/segments/plan.hpp>

#include "arrays/typed.hpp"
#include "arrays/typed_call.hpp"
#include "folds/call.hpp"
#include "folds/recurrence.hpp"
#include "gpu/lines.hpp"

namespace warpfold::python {

namespace {

/// All that the host needs of a Math.
struct math_facts {
  size_t value_bytes, marked_value_bytes;
  tuned_operation tuned_as_scan, tuned_as_reduction;
  status (*launch_lines)(gpu_turn& on, const formula_call& call, call_class calls,
                         const kernel_name& name);
};

template <class Formula>
constexpr math_facts facts_of() {
  using math = typename Formula::math;
  const auto launch = [](gpu_turn& on, const formula_call& call, call_class calls,
                         const kernel_name& name) {
    return launch_named_lines<Formula>(on, call, {bare_start<math>(), {}, {}}, calls, name);
  };
  return {sizeof(typename math::value), sizeof(typename segmented_math<math, uint32_t>::value),
          tuned_operation_of<math>(true), tuned_operation_of<math>(false), launch};
}

/// Stands for the caller's, which is empty too.
struct expression {};

template <class Op>
struct folding {
  template <class Acc>
  using form = fold_formula<math_for<Op, Acc>>;
};
template <class Op>
struct locating {
  template <class Acc>
  using form = index_formula<short_index_math<Op, Acc>>;
};
template <class Op>
struct locating_far {
  template <class Acc>
  using form = index_formula<index_math<Op, Acc>>;
};
struct recurring {
  template <class Acc>
  using form = recurrence_formula<Acc>;
};

template <class Family, class Accumulators>
math_facts facts_among(dtype accumulator) {
  math_facts facts{};
  with_type(Accumulators{}, accumulator, [&](auto tag) {
    facts = facts_of<typename Family::template form<typename decltype(tag)::type>>();
  });
  return facts;
}

using ordered = joined<type_list<bool>, integer_types, native_reals>;
using arithmetic = joined<type_list<bool, int32_t, int64_t, uint32_t, uint64_t, dbldbl>,
                          native_reals, complex_types>;
using summable = joined<arithmetic, type_list<widest_int>>;

struct operation_facts {
  std::string_view form, math, op;
  math_facts (*facts)(dtype accumulator);
};

/// In the order of fold_operation.
constexpr operation_facts operations[] = {
    {"fold_formula", "math_for", "plus", facts_among<folding<plus>, summable>},
    {"fold_formula", "math_for", "multiplies", facts_among<folding<multiplies>, arithmetic>},
    {"fold_formula", "math_for", "minimum", facts_among<folding<minimum>, ordered>},
    {"fold_formula", "math_for", "maximum", facts_among<folding<maximum>, ordered>},
    {"fold_formula", "math_for", "log_add_exp", facts_among<folding<log_add_exp>, native_reals>},
    {"index_formula", "short_index_math", "minimum", facts_among<locating<minimum>, ordered>},
    {"index_formula", "short_index_math", "maximum", facts_among<locating<maximum>, ordered>},
    {"fold_formula", "math_for", "expression",
     facts_among<folding<expression>, joined<ordered, complex_types>>},
    {"recurrence_formula", "", "", facts_among<recurring, joined<native_reals, complex_types>>},
};

/// For argmin and argmax along an axis whose indices need 64 bits.
constexpr operation_facts far_locations[] = {
    {"index_formula", "index_math", "minimum", facts_among<locating_far<minimum>, ordered>},
    {"index_formula", "index_math", "maximum", facts_among<locating_far<maximum>, ordered>},
};

const operation_facts& facts_for(const fold_call& call) {
  const bool is_argmax = call.operation == fold_operation::argmax;
  const bool is_far = call.lines.length() > highest_integer<int32_t>();
  return is_far && (is_argmax || call.operation == fold_operation::argmin)
             ? far_locations[int{is_argmax}]
             : operations[int(call.operation)];
}

class launcher {
 public:
  launcher(gpu_turn& on, const fold_call& call)
      : on_(on),
        call_(call),
        lines_(call.lines),
        operation_(facts_for(call)),
        math_(operation_.facts(call.accumulator)) {}

  status run() const {
    if (call_.operation == fold_operation::recurrence && is_scan()) {
      return recur(on_, call_, tuned_class(tuned_kernel::axis));
    }
    if (operation_.form != "fold_formula" || !call_.is_one_dense_line()) return along_lines();
    if (lines_.offsets.is_given()) {
      return has_start_for_each() || suits_axis_kernels() ? along_lines() : at_offsets();
    }
    return call_.marks.array.is_given() ? at_marks() : whole_array();
  }

 private:
  bool is_scan() const { return lines_.kind != line_kind::reduce; }
  bool has_start_for_each() const {
    return lines_.arrays[fold_operands::init].byte_stride(int(lines_.axis)) != 0;
  }
  /// The flat kernel moves items one by one, gives each at least four bytes, and has no shortcut
  /// for products. Lanes reduce long segments with no search before them.
  bool suits_axis_kernels() const {
    if (lines_.length() < least_items_in_segment_tiles) return false;
    const size_t item_bytes = bytes_of(call_.item);
    const bool is_narrow = item_bytes < narrowest_segment_item;
    if (is_scan()) return is_narrow && !lines_.arrays[fold_operands::init].is_given();
    const int64_t mean_length = lines_.length() / greater<int64_t>(lines_.segments(), 1);
    return is_narrow || (call_.operation == fold_operation::prod && item_bytes == sizeof(float)) ||
           (item_bytes <= 8 && mean_length >= 1 << 12 && mean_length < 1 << 16);
  }
  const strided& output() const { return lines_.output(); }

  /// What the tuning tables know the call by, but for its layout.
  call_class tuned_class(tuned_kernel kernel) const {
    tuned_operation which = is_scan() ? math_.tuned_as_scan : math_.tuned_as_reduction;
    if (call_.operation == fold_operation::recurrence && is_scan() && call_.gate == call_.item) {
      which = tuned_operation::recurrence;
    }
    const auto tuned = [](dtype type) { return tuned_type_among(every_type{}, type); };
    const dtype result = kernel == tuned_kernel::reduce ? call_.item : call_.result;
    return {kernel, which,
            type_of_fold(tuned(call_.item), tuned(call_.accumulator), tuned(result))};
  }

  std::string math_name() const {
    return instance(operation_.math, operation_.op, spelling_of(call_.accumulator));
  }

  status along_lines() const {
    const std::string_view item = spelling_of(call_.item);
    const std::string_view state = spelling_of(call_.accumulator);
    const std::string_view total = is_scan() ? state : "none";
    std::string result(spelling_of(call_.result));
    std::string form;
    if (call_.operation == fold_operation::recurrence) {
      result = instance("chained_steps", result);  // a shard reduces to one step
      form = instance("line_form", instance(operation_.form, state), spelling_of(lines_.kind), item,
                      result, state, total, spelling_of(call_.gate));
    } else {
      form = instance("line_form", instance(operation_.form, math_name()), spelling_of(lines_.kind),
                      item, result, state, total);
    }
    return math_.launch_lines(on_, lines_, tuned_class(tuned_kernel::axis),
                              {"lines.hpp", form, call_.expression});
  }

  tile_problem tiles_of(size_t value_bytes) const {
    const size_t result_bytes = is_scan() ? bytes_of(call_.result) : 0;
    return {is_scan(), lines_.length(), greater(bytes_of(call_.item), result_bytes), value_bytes};
  }

  /// The kernel asserts the sizes that were `planned`. `others` are its last template arguments.
  template <class Schedule, class... Others>
  status launch(std::string_view header, std::string_view kernel, const launch_shape& shape,
                const Schedule& schedule, const tile_problem& planned,
                const Others&... others) const {
    const strided& initial = lines_.arrays[fold_operands::init];
    const std::string call = instance(
        "flat_call", math_name(), spelling_of(call_.item), spelling_of(call_.result),
        spelling_of(lines_.kind), spelling_of(lines_.is_reverse), spelling_of(initial.is_given()));
    const kernel_name name{header,
                           instance(kernel, call, std::to_string(planned.item_bytes),
                                    std::to_string(planned.value_bytes), others...),
                           call_.expression, stl::is_same_v<Schedule, offset_schedule>};
    return on_.launch(shape, name,
                      flat_arguments<Schedule>{
                          schedule, lines_.input().data, output().data, lines_.length(),
                          initial.data, call_.marks.array.data, 1 + lines_.further_inits.count});
  }

  status whole_array() const {
    flat_problem problem{tiles_of(math_.value_bytes), {}, bytes_of(call_.item)};
    if (!lines_.is_reverse) {
      const call_class calls = tuned_class(is_scan() ? tuned_kernel::scan : tuned_kernel::reduce);
      problem.tiles.calls = laid_out(calls, lines_.input().data, output().data);
    }
    return launch_flat(on_, problem, [&](const tile_plan& plan) {
      const bool pipelines = plan.schedule.stages != 0;
      return launch(pipelines ? "pipelined.hpp" : "flat.hpp",
                    pipelines ? "pipelined_array" : "whole_array", plan.shape, plan.schedule,
                    problem.tiles);
    });
  }

  status at_marks() const {
    const segment_marks& marks = call_.marks;
    const segments_problem problem{tiles_of(math_.marked_value_bytes)};
    return launch_by_marks(on_, problem, [&](const auto& shape, const auto& schedule) {
      return launch("segments.hpp", "segments_by_marks", shape, schedule, problem.as_launched(),
                    instance(marks.are_keys ? "keys_of" : "flags_of", spelling_of(marks.type)));
    });
  }

  status at_offsets() const {
    const segments_problem problem{
        tiles_of(math_.value_bytes), {}, offsets_of(lines_), /*must_span=*/true};
    return launch_by_offsets(on_, problem, [&](const auto& shape, const auto& schedule) {
      return launch("segments.hpp", "segments_by_offsets", shape, schedule, problem.as_launched());
    });
  }

  gpu_turn& on_;
  const fold_call& call_;
  const formula_call& lines_;
  const operation_facts& operation_;
  math_facts math_;
};

}  // namespace

status run(gpu_turn& on, const fold_call& call) { return launcher(on, call).run(); }

}  // namespace warpfold::python
