#include "shards/tasks.hpp"

#include "arrays/results.hpp"
#include "folds/cpu.hpp"

namespace warpfold::python {
namespace {

using inexact_states = joined<native_reals, complex_types>;
using states = joined<type_list<bool, uint32_t, uint64_t, dbldbl>, inexact_states>;

template <class Task>
void loop(const Task& task, int64_t count) {
  for (int64_t index = 0; index < count; ++index) task(index);
}

/// `arguments` has all the bytes of the task that is named.
template <class Arguments>
status launch(gpu_turn& on, std::string_view task, const Arguments& arguments, int64_t count) {
  using kernel = for_each_index<Arguments>;
  const auto blocks = unsigned((count - 1) / kernel::max_threads + 1);
  return on.launch({blocks, kernel::max_threads},
                   {"shards.hpp", instance("for_each_index", task), {}}, kernel{count, arguments});
}

}  // namespace

status mark_shard(cpu& /*on*/, const mark_task& task, int64_t offsets) {
  loop(task, offsets);
  return {};
}

status mark_shard(gpu_turn& on, const mark_task& task, int64_t offsets) {
  return launch(on, "mark_task", task, offsets);
}

status join_summaries(cpu& /*on*/, const fold_call& call, const link_arguments& given) {
  if (call.operation == fold_operation::recurrence) {
    with_type(inexact_states{}, call.accumulator, [&](auto tag) {
      loop(recurrence_link<typename decltype(tag)::type>{given}, given.lines);
    });
  } else {
    with_type(states{}, without_sign(call.accumulator),
              [&](auto tag) { loop(sum_link<typename decltype(tag)::type>{given}, given.lines); });
  }
  return {};
}

status join_summaries(gpu_turn& on, const fold_call& call, const link_arguments& given) {
  const bool has_gates = call.operation == fold_operation::recurrence;
  const std::string task =
      instance(has_gates ? "recurrence_link" : "sum_link", spelling_of(call.accumulator));
  return launch(on, task, given, given.lines);
}

status place_rows(cpu& /*on*/, const fold_call& call, const place_arguments& given, int rows) {
  with_type(states{}, without_sign(call.accumulator), [&](auto state_tag) {
    using state = typename decltype(state_tag)::type;
    with_type(outputs_of<state>{}, without_sign(call.result), [&](auto tag) {
      loop(place_task<state, typename decltype(tag)::type>{given}, rows * given.lines);
    });
  });
  return {};
}

status place_rows(gpu_turn& on, const fold_call& call, const place_arguments& given, int rows) {
  return launch(on, instance("place_task", spelling_of(call.accumulator), spelling_of(call.result)),
                given, rows * given.lines);
}

}  // namespace warpfold::python
