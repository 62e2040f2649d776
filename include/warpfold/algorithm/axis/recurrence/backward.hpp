// The checks and the steps of the recurrence's backward call, for C++ and Python alike.
//
// The gradient of the gates, or of the initial states, is summed along each axis on which it has
// one item. The pass then writes summands to the backend's workspace: one for each sequence, or for
// each position of a group of lines. summands.hpp adds those up.
#pragma once

#include <warpfold/algorithm/axis/recurrence/plan.hpp>
#include <warpfold/algorithm/axis/recurrence/summands.hpp>

namespace warpfold::detail {

struct recurrence_backward_operands : recurrence_arrays {
  static constexpr declaration declared{
      "recurrence_backward",
      {reads(per::item, "gradient", "the gradient of h"),
       writes(per::item, "b_gradient", "the gradient of b"),
       reads(per::line, "final_gradient", "the gradient of the final state").optional(),
       writes(per::line, "initial_gradient", "the gradient of the initial state").optional(),
       reads(per::item, "a", "a").neighbour(-1), reads(per::item, "h", "h").neighbour(1),
       writes(per::item, "gate_gradient", "the gradient of a").optional(),
       reads(per::line, "initial", "the initial state").optional()}};
};

/// The extent of the array whose gradient is array k, as the forward call saw it.
inline int64_t broadcast_extent(const formula_call& call, int k, int axis) {
  const bool is_by_segment = k == recurrence_arrays::total && axis == call.axis;
  return is_by_segment ? call.segments() : call.input().extents[axis];
}

/// Gives it the input's rank. That of the initial states may lack the axis, as those may.
inline status fit_summed_gradient(strided& array, const formula_call& call, int k) {
  if (!array.is_given()) return {};
  WF_DETAIL_TRY(check_view(array));
  strided fitted = array;
  strided whole = call.input();
  fitted.rank = fitted.stride_count = whole.rank;
  const bool lacks_axis =
      k == recurrence_arrays::total && !call.offsets.is_given() && array.rank + 1 == whole.rank;
  bool fits = array.rank == 0 || lacks_axis || array.rank == whole.rank;
  for (int to = 0, from = 0; to < whole.rank; ++to) {
    const bool is_absent = array.rank == 0 || (lacks_axis && to == call.axis);
    whole.extents[to] = broadcast_extent(call, k, to);
    fitted.extents[to] = is_absent ? 1 : array.extents[from];
    fitted.strides[to] = is_absent ? 0 : array.strides[from++];
    fits = fits && (fitted.extents[to] == 1 || fitted.extents[to] == whole.extents[to]);
  }
  if (!fits) {
    return failure(errc::invalid_argument,
                   "%s has shape %s, but needs shape %s, or 1 on the axes to sum over", array.name,
                   shape_text(array).c_str(), shape_text(whole).c_str());
  }
  array = fitted;
  return {};
}

/// All the checks that need no device. `call.is_reverse` is the opposite of the forward call's.
inline status check_recurrence_backward(formula_call& call) {
  strided& of_gates = call.arrays[recurrence_arrays::gate_gradient];
  strided& of_initial = call.arrays[recurrence_arrays::total];
  const strided summed[] = {std::exchange(of_gates, {}), std::exchange(of_initial, {})};
  WF_DETAIL_TRY(check_shapes(call));
  WF_DETAIL_TRY(fit_summed_gradient(of_gates = summed[0], call, recurrence_arrays::gate_gradient));
  WF_DETAIL_TRY(fit_summed_gradient(of_initial = summed[1], call, recurrence_arrays::total));
  WF_DETAIL_TRY(check_overlaps(call));
  if (!of_gates.is_given()) call.arrays[recurrence_arrays::states] = {};
  for (int axis = 0; of_gates.is_given() && axis < of_gates.rank; ++axis) {
    // A position that no sequence has would get a sum with no summands.
    const bool is_summed = of_gates.extents[axis] != call.input().extents[axis];
    if (is_summed && of_gates.extents[call.axis] == call.length()) call.offsets_must_span = true;
  }
  return check_policy(call.chosen);
}

/// A gradient of a checked call, and the summands that it needs.
class summed_gradient {
 public:
  int64_t rows = 1;  ///< of summands

  summed_gradient(const formula_call& call, int k)
      : gradient_(call.arrays[k]), summands_(gradient_) {
    is_by_sequence_ =
        k == recurrence_arrays::total || gradient_.extents[call.axis] != call.length();
    if (!gradient_.is_given()) return;
    summands_.make_dense();
    for (int axis = gradient_.rank - 1; axis >= 0; --axis) {
      if (gradient_.extents[axis] == broadcast_extent(call, k, axis)) continue;
      axes_ |= 1U << axis;
      const int64_t extent = axis == call.axis ? call.segments() : call.input().extents[axis];
      if (is_by_sequence_) summands_.extents[axis] = extent;
      summands_.strides[axis] = rows * gradient_.items();
      rows *= extent;
    }
  }

  unsigned axes() const { return axes_; }
  bool is_by_sequence() const { return is_by_sequence_; }
  int64_t sums() const { return gradient_.items(); }

  /// With room for every level of the trees.
  size_t workspace_bytes(size_t state_bytes) const {
    int64_t all = rows;
    for (summand_level level{0, rows, 0, 0, 0, {}, {}}; !level.is_last(); all += level.rows) {
      level.rows = level.next_rows();
    }
    return size_t(all * sums()) * state_bytes;
  }

  strided summands_at(uintptr_t workspace, size_t state_bytes) const {
    strided summands = summands_;
    summands.data = hw::pointer_to<void, true>(workspace);
    summands.item_bytes = state_bytes;
    return summands;
  }

  /// Calls `steps.add(k, level)` for each level in turn.
  template <class Steps>
  status finish(uintptr_t workspace, size_t state_bytes, int k, const Steps& steps) const {
    if (sums() == 0) return {};
    summand_level level{workspace, rows, sums(), 0, 0, {}, {}};
    for (int axis = gradient_.rank - 1; axis >= 0; --axis) {
      const int64_t stride = gradient_.byte_stride(axis);
      const int last = level.dimensions - 1;
      if (last >= 0 && (stride == 0 || stride == level.strides[last] * level.extents[last])) {
        level.extents[last] *= gradient_.extents[axis];
      } else if (stride != 0) {
        level.extents[level.dimensions] = gradient_.extents[axis];
        level.strides[level.dimensions++] = stride;
      }
    }
    for (; !level.is_last(); level.rows = level.next_rows(), level.summands = level.out) {
      level.out = level.summands + size_t(level.rows * level.sums) * state_bytes;
      WF_DETAIL_TRY(steps.add(k, level));
    }
    level.out = gradient_.address();
    return steps.add(k, level);
  }

 private:
  strided gradient_, summands_;
  unsigned axes_ = 0;
  bool is_by_sequence_;
};

/// As lines_of, but the first dimensions are the `shared` axes, in C order.
inline line_set lines_sharing(const formula_call& call, unsigned shared) {
  if (shared == 0) return lines_of(call);
  formula_call one_line = call;
  for (int axis = 0; axis < call.input().rank; ++axis) {
    if (axis != call.axis) one_line.arrays[main_input].extents[axis] = 1;
  }
  line_set lines = lines_of(one_line);
  lines.dimensions = 0;
  for (const unsigned axes : {shared, ~(shared | 1U << call.axis)}) {
    for (int axis = call.input().rank - 1; axis >= 0; --axis) {
      if (is_in(axes, axis)) add_dimension(lines, call, axis);
    }
  }
  lines.dimensions = greater(lines.dimensions, 2);
  return lines;
}

inline bool has_any_sequence(const formula_call& call) {
  for (int axis = 0; axis < call.input().rank; ++axis) {
    if (axis != call.axis && call.input().extents[axis] == 0) return false;
  }
  return call.segments() != 0;
}

/// Plans the pass. If lines share their gates, `rows` becomes the number of their groups.
template <class Steps>
status plan_groups(Steps& steps, recurrence_problem& problem, int64_t& rows) {
  int group_bits = 0;
  WF_DETAIL_TRY(steps.plan(problem, group_bits));
  if (problem.sums != gate_sums::whole_group) return {};
  if (problem.sharing > int64_t{1} << group_bits) {
    problem.sums = gate_sums::by_group;  // which has other buffers, and so a plan of its own
    WF_DETAIL_TRY(steps.plan(problem, group_bits));
  }
  rows = ((problem.sharing - 1) >> group_bits) + 1;
  return {};
}

/// Runs a checked call. `problem` has the sizes of its types and any scalar initial state. `steps`
/// knows the backend and the types, and has:
///   plan(problem, group_bits&)    works out how many lines a group has
///   workspace(bytes, at&)
///   pass(problem, bytes from one group's summands to the next's)
///   add(k, level)                 for the gradient that is array k
template <class Steps>
status run_recurrence_backward(const formula_call& given, recurrence_problem problem,
                               Steps& steps) {
  constexpr int of_gates = recurrence_arrays::gate_gradient;
  constexpr int of_initial = recurrence_arrays::total;
  const size_t state_bytes = problem.state_bytes;
  summed_gradient gates(given, of_gates);
  const summed_gradient initial(given, of_initial);
  const bool has_sequences = has_any_sequence(given);

  formula_call call = given;
  declaration declared = *given.declared;
  call.declared = &declared;
  const unsigned shared = gates.is_by_sequence() ? 0 : gates.axes();
  if (gates.axes() != 0) {
    problem.sums = shared == 0 ? gate_sums::by_sequence : gate_sums::whole_group;
  }
  if (problem.sums == gate_sums::by_sequence) declared.arrays[of_gates].scope = per::line;
  problem.chosen = call.chosen;
  problem.offsets_must_span = call.offsets_must_span;
  if (has_sequences) {
    problem.sharing = shared == 0 ? 1 : gates.rows;
    problem.lines = lines_sharing(call, shared);
    WF_DETAIL_TRY(plan_groups(steps, problem, gates.rows));
  } else {
    gates.rows = 0;
  }

  const bool sums_gates = gates.axes() != 0 && !(has_sequences && stores_each_gate(problem.sums));
  const bool sums_initial = initial.axes() != 0;
  const size_t gate_bytes = sums_gates ? gates.workspace_bytes(state_bytes) : 0;
  const size_t bytes = gate_bytes + (sums_initial ? initial.workspace_bytes(state_bytes) : 0);
  void* memory = nullptr;
  if (bytes != 0) WF_DETAIL_TRY(steps.workspace(bytes, memory));
  const auto workspace = reinterpret_cast<uintptr_t>(memory);
  if (has_sequences) {
    if (sums_gates) call.arrays[of_gates] = gates.summands_at(workspace, state_bytes);
    if (sums_initial)
      call.arrays[of_initial] = initial.summands_at(workspace + gate_bytes, state_bytes);
    if (bytes != 0) problem.lines = lines_sharing(call, shared);
    WF_DETAIL_TRY(steps.pass(problem, gates.sums() * int64_t(state_bytes)));
  }
  if (sums_gates) WF_DETAIL_TRY(gates.finish(workspace, state_bytes, of_gates, steps));
  if (!sums_initial) return {};
  return initial.finish(workspace + gate_bytes, state_bytes, of_initial, steps);
}

/// The Steps of a backend that runs kernels. `launch_pass(shape, schedule)` and
/// `launch_sum(k, shape, level)` name them.
template <class Backend, class LaunchPass, class LaunchSum>
struct backward_launches {
  Backend& on;
  LaunchPass launch_pass;
  LaunchSum launch_sum;

  status plan(const recurrence_problem& problem, int& group_bits) const {
    part_planner parts(problem);
    WF_DETAIL_TRY(parts.run());
    group_bits = parts.schedule.groups.bits;
    return {};
  }
  status workspace(size_t bytes, void*& at) const {
    return driver<Backend>::workspace(on, bytes, at);
  }
  status pass(const recurrence_problem& problem, int64_t group_bytes) const {
    part_planner parts(problem);
    WF_DETAIL_TRY(parts.run());
    parts.schedule.groups.bytes_apart = group_bytes;
    return launch_parts(on, parts, launch_pass);
  }
  status add(int k, const summand_level& level) const {
    const int64_t blocks = (level.next_rows() * level.sums - 1) / summand_level::block_threads + 1;
    return launch_sum(k, launch_shape{unsigned(blocks), summand_level::block_threads}, level);
  }
};

template <class Backend, class LaunchPass, class LaunchSum>
status launch_recurrence_backward(Backend& on, const formula_call& call,
                                  const recurrence_problem& problem, LaunchPass launch_pass,
                                  LaunchSum launch_sum) {
  backward_launches<Backend, LaunchPass, LaunchSum> steps{on, launch_pass, launch_sum};
  return run_recurrence_backward(call, problem, steps);
}

}  // namespace warpfold::detail
