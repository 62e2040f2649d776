// The softmax of each segment of an axis, as attention over a graph's edges takes it.
#pragma once

#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/algorithm/axis/softmax.hpp>
#include <warpfold/algorithm/lasting_memory.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

/// Runs a formula on the input and the segments of `call`. The `others` are its further arrays.
template <class Formula, line_kind Kind, class... Types, class Backend>
status run_step(Backend& on, line_call<segmented_axis> call,
                std::initializer_list<strided> others) {
  call.declared = &Formula::declared;
  call.arrays[main_output] = {};
  int k = main_output;
  for (const strided& array : others) call.arrays[k++] = array;
  return run_form<line_form<Formula, Kind, Types...>>(
      on, call, {give_init<Formula>(call, none{}), {}, {}}, {});
}

template <bool IsLog, class Backend, class In, class Out, class Segments>
status softmax_of_segments(Backend& on, const In& in, const Out& out, axis along,
                           const Segments& segments) {
  using item = item_of<In>;
  using result = item_of<Out>;
  static_assert(is_real<item> && is_real<result> &&
                    (stl::is_same_v<item, result> || sizeof(result) > sizeof(item)),
                "warpfold: a softmax takes half, bfloat16, float or double, and gives that type or "
                "a wider one");
  static_assert(gives_offsets<Segments>, "warpfold: after the axis comes wf::by_offsets");
  using acc = stl::conditional_t<stl::is_same_v<result, double>, double, float>;
  using last_step = normalize_formula<acc>;

  auto call = begin_line_call<last_step>(along, segments);
  call.offsets_must_span = true;  // or some items would get no result
  call.scalars[0] = IsLog;
  give_array<last_step, main_input>(call, in);
  give_array<last_step, main_output>(call, out);
  WF_DETAIL_TRY(give_axes(call, along));
  WF_DETAIL_TRY(check_lines(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (call.output().is_empty()) return {};
  if (call.segments() == 0) {
    return failure(errc::invalid_argument,
                   "there are no segments, but the axis has %" PRId64 " items", call.length());
  }
  if constexpr (!driver<Backend>::runs_kernels) {
    WF_DETAIL_TRY(check_offsets_now(offsets_of(call), true));
  }

  strided peaks = call.output();
  peaks.extents[call.axis] = call.segments();
  peaks.item_bytes = peaks.alignment = sizeof(acc);
  peaks.make_dense();
  strided totals = peaks;
  const size_t bytes = room_for(peaks, sizeof(acc));
  lasting_memory memory;
  WF_DETAIL_TRY(memory.reserve(on, 2 * bytes));
  peaks.data = memory.at(0);
  totals.data = memory.at(bytes);

  constexpr auto reduce = line_kind::reduce;
  if constexpr (IsLog) {
    WF_DETAIL_TRY(
        (run_step<log_sum_excess_formula<acc>, reduce, item, acc, acc>(on, call, {totals, peaks})));
  } else {
    using maxima = fold_formula<plain_math<operation::maximum, acc>>;
    WF_DETAIL_TRY((run_step<maxima, reduce, item, acc, acc, none>(on, call, {peaks})));
    WF_DETAIL_TRY(
        (run_step<softmax_scale_formula<acc>, reduce, item, acc, acc>(on, call, {totals, peaks})));
  }
  return run_step<last_step, line_kind::inclusive, item, result, acc, acc>(
      on, call, {call.output(), peaks, totals});
}

}  // namespace detail

/// Gives each segment of each line the bits that wf::softmax would give it as a row.
///
/// `segments` is wf::by_offsets, and those go from 0 to the length. `out` may be `in`, or have a
/// wider type.
template <class Backend, class In, class Out, class Segments, detail::if_backend<Backend> = 0>
WF_REPORTS status softmax(Backend&& on, const In& in, const Out& out, axis along,
                          Segments segments) {
  return detail::report(
      detail::softmax_of_segments<false>(detail::inner(on), in, out, along, segments));
}

/// The same for wf::log_softmax.
template <class Backend, class In, class Out, class Segments, detail::if_backend<Backend> = 0>
WF_REPORTS status log_softmax(Backend&& on, const In& in, const Out& out, axis along,
                              Segments segments) {
  return detail::report(
      detail::softmax_of_segments<true>(detail::inner(on), in, out, along, segments));
}

}  // namespace warpfold
