// Names the kernel for a call, and launches it as the library's planner says.
#include <kernels/lines.hpp>
#include <kernels/segments.hpp>
#include <warpfold/algorithm/axis/plan.hpp>
#include <warpfold/algorithm/axis/tuning.hpp>
#include <warpfold/algorithm/flat/plan.hpp>
#include <warpfold/algorithm/segments/plan.hpp>

#include "fold_class.hpp"
#include "typed.hpp"

namespace warpfold::python {

template <>
inline constexpr const char* header_of<offset_tiles_kernel> = "segments.hpp";

namespace {

/// All that the host needs of a Math.
struct math_facts {
  size_t value_bytes, marked_value_bytes;
  status (*launch_lines)(gpu_turn& on, const line_plan& plan, const kernel_name& name);
};

/// A line kernel's members depend on its Math alone.
template <class Form>
constexpr math_facts facts_of() {
  using math = typename Form::math;
  const auto launch = [](gpu_turn& on, const line_plan& plan, const kernel_name& name) {
    using kernel = line_kernel<Form, line_kind::inclusive>;
    return on.launch(plan.shape, name, kernel{plan.schedule, bare_start<math>(), {}});
  };
  return {sizeof(typename math::value), sizeof(typename segmented_math<math, uint32_t>::value),
          launch};
}

/// Stands for the caller's, which is empty too.
struct expression {};

template <class Op>
struct folding {
  template <class Acc>
  using form = plain_form<math_for<Op, Acc>, Acc, Acc>;
};
template <class Op>
struct locating {
  template <class Acc>
  using form = index_form<index_math<Op, Acc>, Acc, int64_t>;
};
struct recurring {
  template <class Acc>
  using form = recurrence_form<Acc, Acc, Acc, Acc>;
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
    {"plain_form", "math_for", "plus", facts_among<folding<plus>, summable>},
    {"plain_form", "math_for", "multiplies", facts_among<folding<multiplies>, arithmetic>},
    {"plain_form", "math_for", "minimum", facts_among<folding<minimum>, ordered>},
    {"plain_form", "math_for", "maximum", facts_among<folding<maximum>, ordered>},
    {"plain_form", "math_for", "log_add_exp", facts_among<folding<log_add_exp>, native_reals>},
    {"index_form", "index_math", "minimum", facts_among<locating<minimum>, ordered>},
    {"index_form", "index_math", "maximum", facts_among<locating<maximum>, ordered>},
    {"plain_form", "math_for", "expression",
     facts_among<folding<expression>, joined<ordered, complex_types>>},
    {"recurrence_form", "", "", facts_among<recurring, joined<native_reals, complex_types>>},
};

class launcher {
 public:
  launcher(gpu_turn& on, const fold_call& call)
      : on_(on),
        call_(call),
        lines_(call.lines),
        operation_(operations[int(call.operation)]),
        math_(operation_.facts(call.accumulator)) {}

  status run() const {
    if (operation_.form != "plain_form" || !call_.is_one_dense_line()) return along_lines();
    if (lines_.offsets.is_given()) return has_start_for_each() ? along_lines() : at_offsets();
    return call_.marks.array.is_given() ? at_marks() : whole_array();
  }

 private:
  bool is_scan() const { return lines_.kind != line_kind::reduce; }
  bool has_start_for_each() const {
    return lines_.arrays[line_start].byte_stride(int(lines_.axis)) != 0;
  }
  const strided& output() const { return lines_.arrays[first_output]; }

  std::string_view kind_name() const {
    constexpr std::string_view names[] = {"line_kind::inclusive", "line_kind::exclusive",
                                          "line_kind::reduce"};
    return names[int(lines_.kind)];
  }

  std::string math_name() const {
    return instance(operation_.math, operation_.op, spelling_of(call_.accumulator));
  }

  /// Python's offsets go from 0 to the length, or a new result would have items that are not set.
  status require_spanning(offset_check& check) const {
    check.must_span = true;
    return driver<gpu_turn>::faults(on_, check.faults);
  }

  status along_lines() const {
    const bool has_gates = call_.operation == fold_operation::recurrence;
    const line_sizes sizes{{int(bytes_of(call_.item)), has_gates ? int(bytes_of(call_.gate)) : 0,
                            is_scan() ? int(bytes_of(call_.result)) : 0, 0},
                           int(math_.value_bytes)};
    const line_set lines = lines_of(lines_);
    const device_traits& device = driver<gpu_turn>::traits(on_);
    const table_entry* entry = entry_for(device, kind_of(call_, tuned_kernel::axis), lines, sizes);
    line_plan plan;
    WF_DETAIL_TRY(plan_lines(lines, sizes, device, over_entry({}, entry), plan));
    WF_DETAIL_TRY(give_board(on_, plan));
    if (lines_.offsets.is_given()) WF_DETAIL_TRY(require_spanning(plan.schedule.check));
    const std::string types = has_gates ? std::string(spelling_of(call_.accumulator)) + ',' +
                                              std::string(spelling_of(call_.gate))
                                        : math_name();
    // A recurrence reduces to one step.
    const std::string result = has_gates && !is_scan()
                                   ? instance("affine", spelling_of(call_.result))
                                   : std::string(spelling_of(call_.result));
    const std::string form = instance(operation_.form, types, spelling_of(call_.item), result);
    return math_.launch_lines(
        on_, plan, {"lines.hpp", instance("line_kernel", form, kind_name()), call_.expression});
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
    const strided& initial = lines_.arrays[line_start];
    const std::string call =
        instance("flat_call", math_name(), spelling_of(call_.item), spelling_of(call_.result),
                 kind_name(), spelling_of(lines_.is_reverse), spelling_of(initial.is_given()));
    const kernel_name name{header,
                           instance(kernel, call, std::to_string(planned.item_bytes),
                                    std::to_string(planned.value_bytes), others...),
                           call_.expression};
    return on_.launch(
        shape, name,
        flat_arguments<Schedule>{schedule, lines_.input().data, output().data, lines_.length(),
                                 initial.data, call_.marks.array.data});
  }

  status whole_array() const {
    flat_problem problem{tiles_of(math_.value_bytes), {}, bytes_of(call_.item)};
    problem.tiles.calls = flat_class(call_);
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
      return launch("segments.hpp", "cut_at_marks", shape, schedule, problem.as_launched(),
                    instance(marks.are_keys ? "keys_of" : "flags_of", spelling_of(marks.type)));
    });
  }

  status at_offsets() const {
    const segments_problem problem{
        tiles_of(math_.value_bytes), {}, offsets_of(lines_), /*must_span=*/true};
    return launch_by_offsets(on_, problem, [&](const auto& shape, const auto& schedule) {
      return launch("segments.hpp", "cut_at_offsets", shape, schedule, problem.as_launched());
    });
  }

  gpu_turn& on_;
  const fold_call& call_;
  const line_call& lines_;
  const operation_facts& operation_;
  math_facts math_;
};

}  // namespace

status run(gpu_turn& on, const fold_call& call) { return launcher(on, call).run(); }

}  // namespace warpfold::python
