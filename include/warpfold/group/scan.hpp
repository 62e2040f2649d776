// A group's scan: items in a thread, then the members' totals, in either direction.
#pragma once

#include <warpfold/group/call.hpp>
#include <warpfold/group/monotone.hpp>

namespace warpfold::detail {

template <class T, int K>
WF_INLINE array<T, K> reversed(const array<T, K>& items) {
  return detail::make_array<T, K>([&](int i) { return items[K - 1 - i]; });
}

/// Reverses the first `count` of the group's items. The order's blocks are aligned to the end of
/// those, which may be inside a thread, so the items themselves have to move.
template <class Scope, class T, int K>
WF_INLINE array<T, K> mirrored(const Scope& scope, const array<T, K>& items, int count) {
  return detail::make_array<T, K>([&](int i) {
    const auto source = unsigned(greater(count - 1 - i - scope.rank * K, 0));
    const auto place_in_source = unsigned(count - 1 - i + K) % K;  // the same for every member
    return fetch_from(scope, element_at(items, int(place_in_source)), int(source / K));
  });
}

template <class Wanted, bool Backwards, class Scope, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_either_way(const Scope& scope, const Math& math, const Value& x,
                                              Valid valid, const prefix<Value>& start) {
  if constexpr (Backwards) {
    const int opposite = scope.size() - 1 - scope.rank;
    auto edges = scan_members<Wanted>(scope, math, fetch_from(scope, x, opposite), valid, start);
    edges.before = {fetch_from(scope, edges.before.folded, opposite),
                    start.is_empty && opposite == 0};
    if constexpr (Wanted::after) edges.after = fetch_from(scope, edges.after, opposite);
    return edges;
  } else {
    return scan_members<Wanted>(scope, math, x, valid, start);
  }
}

/// Gives every member the prefix after `count` items, from the member that has the last of them.
template <bool Backwards, class Scope, class Value, int Edges>
WF_INLINE Value edge_at(const Scope& scope, const array<Value, Edges>& own_edges, int count,
                        const Value& start) {
  constexpr int items = Edges - 1;
  if (count == 0) return start;
  return broadcast_from(scope, element_at(own_edges, (count - 1) % items + 1),
                        Backwards ? 0 : (count - 1) / items);
}

/// With Backwards the members count from the last, and all items are valid. Total is none or a
/// pointer.
template <bool Inclusive, bool Backwards, class Scope, class Call, class Item, int K, class Valid,
          class Total>
WF_INLINE auto scan_by_prefixes(const Scope& scope, const Call& call, const array<Item, K>& items,
                                Valid valid, [[maybe_unused]] Total total) {
  using math = typename Call::math_type;
  using value = typename Call::value;
  constexpr bool has_carry = is_given<typename Call::carried>;
  // The total is `start` plus the members' tree only if that is one aligned block, or the order
  // cannot show. Otherwise it is a prefix that only the last valid member has.
  constexpr bool total_from_tree = order_is_hidden<math> || (stl::is_same_v<Valid, all_valid> &&
                                                             is_power_of_two(Scope::static_size));
  using wanted =
      wanted_edges<!Inclusive || (K > 1), Inclusive || (is_given<Total> && !total_from_tree),
                   has_carry || (is_given<Total> && total_from_tree)>;

  const int position = Backwards ? scope.size() - 1 - scope.rank : scope.rank;
  const int count = valid_or(valid, scope.size() * K);
  const auto mine = valid_within(valid, position * K, K);
  const bool is_bare = call.is_bare();
  const prefix<value> start = call.start();
  const auto values = Call::lift_items(items, mine);
  auto edges = scan_either_way<wanted, Backwards>(
      scope, call.math, tree_of_array(call.math, values, guard_for<math>(mine)),
      valid_runs(valid, K), start);

  if constexpr (has_carry) {
    if (count != 0) call.carry.totals().append(call.math, edges.tree);
    if (wanted::after && position == scope.size() - 1) edges.after = call.start().folded;
  }
  auto at_edge = edges_of_array(call.math, values, mine, edges.before, edges.after);

  if constexpr (is_given<Total>) {
    value folded = start.folded;
    if constexpr (total_from_tree) {
      folded =
          has_carry ? call.start().folded : start.then(call.math, edges.tree, count != 0).folded;
    } else {
      folded = edge_at<Backwards>(scope, at_edge, count, folded);
    }
    Call::write_total(total, Call::or_identity(folded, is_bare && count == 0));
  }
  if constexpr (!Inclusive) at_edge[0] = Call::or_identity(at_edge[0], is_bare && position == 0);
  return Call::template finish_items<K, int{Inclusive}>(at_edge, mine);
}

template <bool Inclusive, class Scope, class Call, class Item, int K, class Valid, class Total>
WF_INLINE auto scan_float_sums(const Scope& scope, const Call& call, const array<Item, K>& items,
                               Valid valid, [[maybe_unused]] Total total) {
  using value = typename Call::value;
  constexpr bool has_carry = is_given<typename Call::carried>;
  const auto mine = valid_within(valid, scope.rank * K, K);
  const bool is_bare = call.is_bare();
  auto trees = Call::lift_items(items, mine);
  grow_trees(call.math, trees);
  const value own = trees[K - 1];
  if constexpr (!Inclusive)
    make_exclusive<typename Call::math_type>(trees, is_bare && scope.rank == 0);
  constexpr bool wants_tree = has_carry || is_given<Total>;
  [[maybe_unused]] value tree =
      add_earlier_members<Inclusive, wants_tree>(scope, call.math, own, trees);

  if constexpr (has_carry) {
    call.carry.totals().add_to(call.math, trees);
    if (has_item(valid, 0)) call.carry.totals().append(call.math, tree);
    tree = call.carry.totals().reduced(call.math).folded;
  } else if constexpr (is_given<typename Call::init>) {
    add_to_each(call.math, call.start().folded, trees);
    tree = call.after_init(tree);
  }
  if constexpr (is_given<Total>) {
    Call::write_total(total, Call::or_identity(tree, is_bare && !has_item(valid, 0)));
  }
  return Call::template finish_items<K>(trees, mine);
}

template <bool Inclusive, class Scope, class Call, class Items, class Valid, class Total>
WF_INLINE auto scan_forward(const Scope& scope, const Call& call, const Items& items, Valid valid,
                            Total total) {
  if constexpr (is_monotone<typename Call::math_type>) {
    return scan_float_sums<Inclusive>(scope, call, items, valid, total);
  } else {
    return scan_by_prefixes<Inclusive, false>(scope, call, items, valid, total);
  }
}

template <class Acc, class... Rest>
WF_INLINE auto pick_group_total([[maybe_unused]] const Rest&... rest) {
  if constexpr (count_of<option_name::total, Rest...> == 0) {
    return none{};
  } else {
    auto at = detail::pick<option_name::total>(rest...).at;
    require_total<decltype(at), Acc>();
    return at;
  }
}

template <bool Inclusive, class Named, class Scope, class X, class... Rest>
WF_INLINE auto scan_in_group(const Scope& scope, const X& x, const Rest&... rest) {
  using given = member_items<X, is_built_in<decltype(pick_operator(rest...))>>;
  using call_type = group_call<Named, typename given::item, Rest...>;
  static_assert(!call_type::template has<option_name::leader_only>,
                "warpfold: wf::leader_only is for reductions; every member has a result of a scan");
  static_assert(
      Inclusive || call_type::math_type::is_plain || is_given<typename call_type::init> ||
          is_given<typename call_type::carried>,
      "warpfold: this operator has no known identity, so an exclusive scan needs an init");
  const call_type call(rest...);
  const auto items = items_in<given>(x);
  const auto valid = pick_valid(scope.size() * given::count, rest...);
  const auto total = pick_group_total<typename call_type::acc>(rest...);

  const auto results = [&] {
    if constexpr (!call_type::template has<option_name::reverse>) {
      return scan_forward<Inclusive>(scope, call, items, valid, total);
    } else if constexpr (given::count > 1 && !call_type::template has<option_name::valid> &&
                         !is_monotone<typename call_type::math_type>) {
      return detail::reversed(
          scan_by_prefixes<Inclusive, true>(scope, call, detail::reversed(items), valid, total));
    } else {
      const int count = valid_or(valid, scope.size() * given::count);
      const auto forward = detail::mirrored(scope, items, count);
      return detail::mirrored(scope, scan_forward<Inclusive>(scope, call, forward, valid, total),
                              count);
    }
  }();
  if constexpr (given::is_array) {
    return results;
  } else {
    return results[0];
  }
}

}  // namespace warpfold::detail
