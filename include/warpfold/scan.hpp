// Prefix scans of whole arrays.
#pragma once

// First, since g++ prints the chain of includes that leads to an error.
#include <warpfold/op/operator_checks.hpp>
// The rest.
#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/flat/launch.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {
namespace detail {

template <bool Inclusive, class Named, class Backend, class In, class Out, class... Rest>
status scan(Backend& on, const In& in, const Out& out, int64_t n, const Rest&... rest) {
  constexpr bool is_refused = !array_operator_check<Named, In, Out, Rest...>::passes;
  auto items = make_sequence<Named, Out>(in, n, rest...);
  static_assert(
      is_refused || Inclusive || has_start<decltype(items), Rest...>,
      "warpfold: this operator has no known identity, so an exclusive scan needs an init");
  WF_DETAIL_TRY(check_sequence(items, n, rest...));
  if constexpr (is_refused) {
    return {};
  } else if constexpr (has_segment_option<Rest...>) {
    return segment_calls_for<Rest...>::template scan<Inclusive>(on, items, out, rest...);
  } else {
    auto total = pick_total<typename decltype(items)::math_type::accumulator>(rest...);
    const scan_job<decltype(items), Out, decltype(total), Inclusive> job{out, items, total};
    if constexpr (is_given<decltype(total)>)
      WF_DETAIL_TRY((check_has_result<decltype(items), Rest...>(items)));
    WF_DETAIL_TRY(check_flat_memory(on, job, total));
    if (items.capacity == 0 && !job.has_total) return {};
    return run_flat<is_one_of<policy, Rest...>>(on, job, pick_policy(rest...));
  }
}

}  // namespace detail

/// out[i] = init + in[0] + ... + in[i], in the library's order.
///
/// After `n` come, each optional: the operator (wf::plus if left out), init, and the named options
/// wf::reverse, wf::total, wf::valid and wf::policy. `out` may be `in`. With segments.hpp,
/// wf::by_offsets, wf::by_flags or wf::by_keys makes it a scan of each segment.
template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateless_call<Backend, Rest...> = 0>
WF_REPORTS status inclusive_scan(Backend&& on, In in, Out out, std::int64_t n, Rest... rest) {
  return detail::report(detail::scan<true, Accumulator>(detail::inner(on), detail::unwrap_input(in),
                                                        detail::unwrap(out), n, rest...));
}

/// out[i] = init + in[0] + ... + in[i - 1]. With no init, out[0] is the operator's identity. The
/// arguments are those of inclusive_scan.
template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateless_call<Backend, Rest...> = 0>
WF_REPORTS status exclusive_scan(Backend&& on, In in, Out out, std::int64_t n, Rest... rest) {
  return detail::report(detail::scan<false, Accumulator>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(out), n, rest...));
}

}  // namespace warpfold
