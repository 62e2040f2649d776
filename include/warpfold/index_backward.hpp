// With this header, the backward calls of reductions, means and variances take wf::by_index.
#pragma once

#include <utility>
#include <warpfold/algorithm/index/check.hpp>
#include <warpfold/backward.hpp>
#include <warpfold/index.hpp>

namespace warpfold::detail {

/// Reduces each bin to the summary that its items' gradients need, in `memory`.
template <class Form, class Backend>
status summarize_bins(Backend& on, backward_call& call, const integer_list& order, void* memory) {
  using summarizer = typename Form::formula::summarizer;
  using summary = typename Form::formula::summary_type;
  strided& summaries = call.arrays[backward_operands::summary] = call.gradient();
  summaries.data = memory;
  summaries.item_bytes = sizeof(summary);
  summaries.make_dense();
  formula_call summing = spread_slice{call, 0, call.bins - 1}.summing();
  summing.order = vector_of("the order", order, call.length());
  return fold_gathered<line_form<summarizer, line_kind::reduce, typename Form::item, summary>>(
      on, summing, {{summarizer::math::identity(), true}, {}, summarizer::of(call.scalars[0])});
}

/// Gives each item its gradient, from what the call has for its bin.
template <class Form, class Backend>
status spread_over_bins(Backend& on, const backward_call& call) {
  using formula = typename Form::formula;
  if constexpr (driver<Backend>::runs_kernels) {
    const auto no_summaries = [](const auto&... /*launch*/) { return status{}; };
    return launch_spread<0, formula>(on, call, no_summaries, [&](const spread_planner& plan) {
      return launch_spread_by<Form, true>(on, plan);
    });
  } else {
    return on_cpu::spread<formula>(driver<Backend>::team(on), call, on_cpu::formats_of<Form>());
  }
}

template <class Form, line_kind Kind, class Backend>
status run_backward_form(Backend& on, backward_call& call, const axis& along,
                         const index_option& by) {
  static_assert(Kind == line_kind::reduce,
                "warpfold: wf::by_index and wf::by_buckets are for reductions");
  using formula = typename Form::formula;
  WF_DETAIL_TRY(give_bins(call, along, by));
  const int64_t n = call.length();
  WF_DETAIL_TRY(check_backward(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (call.output().is_empty()) return {};
  call.marks = std::exchange(call.order, {});
  call.marks_are = item_marks::bins;

  if constexpr (stl::is_same_v<formula, sum_backward_formula<typename formula::accumulator>>) {
    WF_DETAIL_TRY(check_index(on, by.problem(n)));
    return spread_over_bins<Form>(on, call);
  } else {
    constexpr bool summarizes = is_given<typename formula::summarizer>;
    const size_t bytes =
        summarizes ? room_for(call.gradient(), sizeof(typename formula::summary_type)) : 0;
    lasting_memory memory;
    bucket_problem sorting = by.problem(n);
    WF_DETAIL_TRY(sort_in_scratch(on, sorting, memory, bytes));
    call.offsets = vector_of("the offsets", sorting.offsets, by.bins + 1);
    if constexpr (summarizes) {
      WF_DETAIL_TRY(summarize_bins<Form>(on, call, sorting.sorted, memory.at(0)));
    }
    return spread_over_bins<Form>(on, call);
  }
}

}  // namespace warpfold::detail
