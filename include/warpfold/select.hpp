// Selection: the items that pass a test, in their order, with no gaps between them.
#pragma once

#include <warpfold/algorithm/select/arguments.hpp>
#include <warpfold/backends.hpp>

namespace warpfold {

/// A selection also writes how many items it kept to that integer, which has 32 or 64 bits and lies
/// in the backend's memory. A later call can take it as wf::valid(wf::from_device(kept)).
template <class Pointer>
detail::count_option count(Pointer kept) {
  auto at = detail::unwrap(kept);
  using integer = std::remove_pointer_t<decltype(at)>;
  static_assert(std::is_pointer_v<decltype(at)> && !std::is_const_v<integer> &&
                    detail::is_integer<integer> && (sizeof(integer) == 4 || sizeof(integer) == 8),
                "warpfold: wf::count must point to an integer of 32 or 64 bits");
  return {at, sizeof(integer), std::uint64_t(detail::highest_integer<integer>())};
}

/// Copies the items that pass the test to the front of `out`, in their order.
///
/// The test is a predicate of one item, or wf::by_flags(flags) for the items whose flag is not
/// zero. The options are wf::count, wf::valid and wf::policy. `out` needs room only for the items
/// that are kept, and may be `in`.
template <class Backend, class In, class Out, class Test, class... Rest,
          detail::if_backend<Backend> = 0>
WF_REPORTS status select(Backend&& on, In in, Out out, std::int64_t n, Test test, Rest... rest) {
  return detail::report(detail::call_select<0>(detail::inner(on), detail::unwrap_input(in),
                                               detail::unwrap(out), detail::none{}, false, n,
                                               detail::test_for(test), rest...));
}

/// As wf::select, and the items that fail the test go to `others`, also in their order.
template <class Backend, class In, class Out, class Others, class Test, class... Rest,
          detail::if_backend<Backend> = 0,
          std::enable_if_t<!std::is_convertible_v<Others, std::int64_t>, int> = 0>
WF_REPORTS status partition(Backend&& on, In in, Out out, Others others, std::int64_t n, Test test,
                            Rest... rest) {
  return detail::report(detail::call_select<0>(detail::inner(on), detail::unwrap_input(in),
                                               detail::unwrap(out), detail::unwrap(others), false,
                                               n, detail::test_for(test), rest...));
}

/// The same into one output, apart from the input, where the other items follow the kept ones.
/// Their place depends on the count, so this tests every item twice.
template <class Backend, class In, class Out, class Test, class... Rest,
          detail::if_backend<Backend> = 0>
WF_REPORTS status partition(Backend&& on, In in, Out out, std::int64_t n, Test test, Rest... rest) {
  return detail::report(detail::call_select<0>(detail::inner(on), detail::unwrap_input(in),
                                               detail::unwrap(out), detail::unwrap(out), true, n,
                                               detail::test_for(test), rest...));
}

/// Keeps the first of each run of equal neighbours.
///
/// After `n` come, each optional: equal(in[i - 1], in[i]), which is == if left out, and the options
/// of wf::select. `out` may be `in`.
template <class Backend, class In, class Out, class... Rest, detail::if_backend<Backend> = 0>
WF_REPORTS status unique(Backend&& on, In in, Out out, std::int64_t n, Rest... rest) {
  constexpr int has_equal = int{detail::count_of<detail::option_name::positional, Rest...> != 0};
  auto equal = detail::pick<detail::option_name::positional>(rest..., detail::equal_keys{});
  return detail::report(detail::call_select<has_equal>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(out), detail::none{}, false, n,
      detail::change_test<decltype(equal)>{equal}, rest...));
}

}  // namespace warpfold
