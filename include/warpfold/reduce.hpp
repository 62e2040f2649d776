// Reductions of whole arrays.
#pragma once

// First, since g++ prints the chain of includes that leads to an error.
#include <warpfold/op/operator_checks.hpp>
// The rest.
#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/flat/launch.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

template <class Named, class Backend, class In, class Out, class... Rest>
status reduce_array(Backend& on, const In& in, const Out& result, int64_t n, const Rest&... rest) {
  static_assert(count_of<option_name::total, Rest...> == 0,
                "warpfold: wf::total is for scans; a reduction's result is its total");
  constexpr bool is_refused = !array_operator_check<Named, In, Out, Rest...>::passes;
  auto items = make_sequence<Named, Out>(in, n, rest...);
  WF_DETAIL_TRY(check_sequence(items, n, rest...));
  if constexpr (is_refused) {
    return {};
  } else if constexpr (has_segment_option<Rest...>) {
    return segment_calls_for<Rest...>::reduce(on, items, result, rest...);
  } else {
    const reduce_job<decltype(items), Out> job{result, items};
    WF_DETAIL_TRY((check_has_result<decltype(items), Rest...>(items)));
    WF_DETAIL_TRY(check_flat_memory(on, job, none{}));
    return run_flat<false>(on, job, pick_policy(rest...));
  }
}

}  // namespace detail

/// *result = init + in[0] + ... + in[n - 1], in the library's order. `result` is in the backend's
/// memory.
///
/// After `n` come, each optional: the operator (wf::plus if left out), init, and the named options
/// wf::reverse, wf::valid and wf::policy. With segments.hpp, wf::by_offsets, wf::by_flags or
/// wf::by_keys gives a result for each segment.
template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateless_call<Backend, Rest...> = 0>
WF_REPORTS status reduce(Backend&& on, In in, Out result, std::int64_t n, Rest... rest) {
  return detail::report(detail::reduce_array<Accumulator>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(result), n, rest...));
}

}  // namespace warpfold
