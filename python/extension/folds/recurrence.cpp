#include "folds/recurrence.hpp"

#include <warpfold/algorithm/axis/recurrence/cpu.hpp>
#include <warpfold/algorithm/axis/recurrence/launch.hpp>

namespace warpfold::python {
namespace {

using arrays = recurrence_arrays;
using states = joined<native_reals, complex_types>;

/// A call of so few takes about as long as a launch under any kernel. So it takes the recurrence's
/// own, which compiles in a third of the boxes' time.
constexpr int64_t few_items = 1 << 18;

template <class... Types>
kernel_name kernel_named(std::string_view name, Types... types) {
  return {"recurrence.hpp", instance(name, spelling_of(types)...), {}};
}

recurrence_problem backward_problem(const typed_call& call) {
  recurrence_problem problem{{}, bytes_of(call.types[arrays::init]), {}};
  for (const int k : {arrays::b, arrays::h, arrays::a, arrays::states, arrays::gate_gradient}) {
    problem.item_bytes[k] = bytes_of(call.types[k]);
  }
  return problem;
}

/// Items have the accumulator's type, or are reals that it holds.
template <class State>
on_cpu::state_codec<State> codec_for(dtype type) {
  using narrower = stl::conditional_t<stl::is_same_v<State, double>, type_list<float>, type_list<>>;
  using reals = joined<type_list<__half, __nv_bfloat16, State>, narrower>;
  using complexes = type_list<complex<float>, State>;
  on_cpu::state_codec<State> codec{};
  with_type(stl::conditional_t<is_complex<State>, complexes, reals>{}, type, [&](auto tag) {
    codec = on_cpu::state_codec<State>::template to_write<typename decltype(tag)::type>();
    codec.read = on_cpu::state_codec<State>::template to_read<typename decltype(tag)::type>().read;
  });
  return codec;
}

}  // namespace

status recur(gpu_turn& on, const fold_call& call, call_class calls) {
  const auto launch = [&](auto by, const launch_shape& shape, const auto& job) {
    const std::string_view state = spelling_of(call.accumulator);
    const std::string form = instance(
        "line_form", instance("recurrence_formula", state), spelling_of(call.lines.kind),
        spelling_of(call.item), spelling_of(call.result), state, state, spelling_of(call.gate));
    return on.launch(shape, {"lines.hpp", instance(by.name, form), {}}, job);
  };
  const auto launch_own = [&](const launch_shape& shape, const part_schedule& schedule) {
    const kernel_name name =
        kernel_named("recurrence_kernel", call.accumulator, call.item, call.result, call.gate);
    return on.launch(shape, name, schedule);
  };
  status outcome;
  with_type(states{}, call.accumulator, [&](auto tag) {
    const prefix<typename decltype(tag)::type> no_number{{}, true};
    outcome = launch_recurrence<(along_one_axis | by_segments | in_columns)>(
        on, call.lines, no_number, calls, launch, launch_own, few_items);
  });
  return outcome;
}

status recur_backward(gpu_turn& on, const typed_call& call) {
  const dtype* const types = call.types;
  const dtype state = types[arrays::init];
  return launch_recurrence_backward(
      on, call, backward_problem(call),
      [&](const launch_shape& shape, const part_schedule& schedule) {
        const kernel_name name =
            kernel_named("recurrence_kernel", state, types[arrays::b], types[arrays::h],
                         types[arrays::a], types[arrays::states], types[arrays::gate_gradient]);
        return on.launch(shape, name, schedule);
      },
      [&](int k, const launch_shape& shape, const summand_level& level) {
        return on.launch(shape, kernel_named("summands_kernel", state, types[k]), level);
      });
}

status recur_backward(cpu& on, const typed_call& call) {
  status outcome;
  with_type(states{}, call.types[arrays::init], [&](auto tag) {
    using state = typename decltype(tag)::type;
    on_cpu::state_codecs<state> codecs;
    for (int k = 0; k < max_operands; ++k) codecs[k] = codec_for<state>(call.types[k]);
    on_cpu::backward_steps<state> steps(driver<cpu>::team(on), codecs);
    outcome = run_recurrence_backward(call, backward_problem(call), steps);
  });
  return outcome;
}

}  // namespace warpfold::python
