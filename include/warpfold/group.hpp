// Collectives inside a kernel. Every member of the group makes the same call and gets the result.
//
// `x` is one item, or several as an array. After it come, each optional: the operator (wf::plus if
// left out), init, and named options. The first template argument names the accumulator.
#pragma once

#include <warpfold/group/groups.hpp>
#include <warpfold/group/reduce.hpp>
#include <warpfold/group/scan.hpp>
#include <warpfold/op/indexed.hpp>
#include <warpfold/thread.hpp>

namespace warpfold {

/// Takes wf::valid, a wf::carry and wf::leader_only.
template <class Accumulator = void, class Group, class X, class... Rest,
          detail::if_group<Group> = 0>
WF_INLINE auto reduce(const Group& group, const X& x, Rest&&... rest) {
  return detail::reduce_in_group<Accumulator>(detail::scope_of(group), x,
                                              detail::as_option(static_cast<Rest&&>(rest))...);
}

/// reduce with wf::plus.
template <class Accumulator = void, class Group, class X, class... Rest,
          detail::if_group<Group> = 0>
WF_INLINE auto sum(const Group& group, const X& x, Rest&&... rest) {
  return warpfold::reduce<Accumulator>(group, x, plus{}, static_cast<Rest&&>(rest)...);
}

/// Takes wf::valid, wf::reverse, wf::total and a wf::carry.
template <class Accumulator = void, class Group, class X, class... Rest,
          detail::if_group<Group> = 0>
WF_INLINE auto inclusive_scan(const Group& group, const X& x, Rest&&... rest) {
  return detail::scan_in_group<true, Accumulator>(detail::scope_of(group), x,
                                                  detail::as_option(static_cast<Rest&&>(rest))...);
}

template <class Accumulator = void, class Group, class X, class... Rest,
          detail::if_group<Group> = 0>
WF_INLINE auto exclusive_scan(const Group& group, const X& x, Rest&&... rest) {
  return detail::scan_in_group<false, Accumulator>(detail::scope_of(group), x,
                                                   detail::as_option(static_cast<Rest&&>(rest))...);
}

/// The `x` of the member of rank `source`, which is the same in every member.
template <class Group, class X, detail::if_group<Group> = 0>
WF_INLINE auto broadcast(const Group& group, const X& x, int source = 0) {
  using given = detail::member_items<X, false>;
  using item = typename given::item;
  detail::require_item<item>();
  const auto scope = detail::scope_of(group);
  if (source < 0 || source >= scope.size()) {
    detail::hw::stop("warpfold: the source of a broadcast is not a rank in the group");
  }
  if constexpr (!given::is_array) {
    return broadcast_from(scope, detail::items_in<given>(x)[0], source);
  } else if constexpr (sizeof(X) <= detail::max_item_bytes) {
    return broadcast_from(scope, detail::items_in<given>(x), source);
  } else {
    return detail::make_array<item, given::count>(
        [&](int i) { return broadcast_from(scope, x[i], source); });
  }
}

/// The fold of function(0) to function(n - 1), with the bits of wf::reduce on an array of them at
/// any size of group. Each index goes to one member, once. Takes wf::leader_only.
template <class Accumulator = void, class Group, class Function, class... Rest,
          detail::if_group<Group> = 0>
WF_INLINE auto reduce_n(const Group& group, detail::int64_t n, Function function, Rest... rest) {
  return detail::reduce_n_in_group<Accumulator>(detail::scope_of(group), n, function, rest...);
}

/// One reduction for each of 1 to 32 values, which share their shuffles and barriers.
template <class Accumulator = void, class Group, class Values, class Op = plus,
          detail::if_group<Group> = 0>
WF_INLINE auto reduce_each(const Group& group, const Values& values, Op op = {}) {
  return detail::reduce_batch_in_group<false, Accumulator>(detail::scope_of(group), values, op);
}

/// As reduce_each, and cheaper: member i gets only reduction i.
template <class Accumulator = void, class Group, class Values, class Op = plus,
          detail::if_group<Group> = 0>
WF_INLINE auto reduce_scatter(const Group& group, const Values& values, Op op = {}) {
  return detail::reduce_batch_in_group<true, Accumulator>(detail::scope_of(group), values, op);
}

}  // namespace warpfold
