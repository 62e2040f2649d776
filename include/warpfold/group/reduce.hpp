// A group's reductions: of its members' items, of a range, and several at once.
#pragma once

#include <warpfold/group/blocks_fold.hpp>
#include <warpfold/group/call.hpp>

namespace warpfold::detail {

template <class Named, class Scope, class X, class... Rest>
WF_INLINE auto reduce_in_group(const Scope& scope, const X& x, const Rest&... rest) {
  using given = member_items<X, is_built_in<decltype(pick_operator(rest...))>>;
  using call_type = group_call<Named, typename given::item, Rest...>;
  static_assert(
      count_of<option_name::reverse, Rest...> + count_of<option_name::total, Rest...> == 0,
      "warpfold: in a group, wf::reverse and wf::total are for scans");
  // Every member's carry needs the total.
  constexpr bool leader_only =
      call_type::template has<option_name::leader_only> && !is_given<typename call_type::carried>;
  constexpr int items = given::count;
  const call_type call(rest...);
  const auto valid = pick_valid(scope.size() * items, rest...);
  const auto mine = valid_within(valid, scope.rank * items, items);
  const auto own_total = tree_of_array(call.math, call_type::lift_items(items_in<given>(x), mine),
                                       guard_for<typename call_type::math_type>(mine));
  auto total = reduce_members<leader_only>(scope, call.math, own_total, valid_runs(valid, items));
  // Only the leader has the total, and a caller's operator must not see what the others have.
  if (leader_only && !call_type::math_type::is_plain && scope.rank != 0)
    return blank<typename call_type::result>();

  const bool has_items = has_item(valid, 0);
  const bool of_nothing = !has_items && call.is_bare();
  if constexpr (is_given<typename call_type::carried>) {
    if (has_items) call.carry.totals().append(call.math, total);
    total = call.carry.totals().reduced(call.math).folded;
  } else if (has_items) {
    total = call.after_init(total);
  } else {
    total = call.start().folded;
  }
  return call_type::finish(call_type::or_identity(total, of_nothing));
}

WF_DETAIL_BEGIN_CALLERS_CODE
/// A struct, because nvcc would refuse to call a kernel's own lambda from a lambda of ours.
template <class Math, class Function>
struct lifted_function {
  Function& function;

  WF_INLINE typename Math::value operator()(int64_t index) const {
    return Math::lift(function(index));
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Named, class Scope, class Function, class... Rest>
WF_INLINE auto reduce_n_in_group(const Scope& scope, int64_t n, Function& function,
                                 const Rest&... rest) {
  using item = stl::remove_cv_t<stl::remove_reference_t<decltype(function(n))>>;
  using call_type = group_call<Named, item, Rest...>;
  constexpr bool leader_only = call_type::template has<option_name::leader_only>;
  static_assert(count_of<option_name::positional, Rest...> + int{leader_only} == sizeof...(Rest),
                "warpfold: the only option of reduce_n is wf::leader_only");
  const call_type call(rest...);
  scope.sync();  // any member may get any index, and so read what another has written
  if (n <= 0) {
    if (n < 0) hw::stop("warpfold: reduce_n was given a negative n");
    return call_type::finish(call_type::or_identity(call.start().folded, call.is_bare()));
  }
  lifted_function<typename call_type::math_type, Function> value_of{function};
  const auto total = reduce_range<leader_only>(scope, call.math, 0, n, value_of);
  if (is_lanes<Scope>) scope.sync();  // so that what the function wrote is ordered too
  if (leader_only && !call_type::math_type::is_plain && scope.rank != 0)
    return blank<typename call_type::result>();
  return call_type::finish(call.after_init(total));
}

/// Reduces as many values at a time as fit a block's slot in the grid's scratch, and has
/// `take(first, count, results)` read each slice from shared memory.
template <int First = 0, class Scope, class Math, class Value, int N, class Take>
WF_INLINE void reduce_in_slices(const Scope& scope, const Math& math, const array<Value, N>& values,
                                Take take) {
  constexpr int count = lesser(N - First, int{grid_memory::slot_bytes / sizeof(Value)});
  const auto slice = detail::make_array<Value, count>([&](int i) { return values[First + i]; });
  take(First, count, reduce_batch(scope, math, slice).at);
  if constexpr (First + count < N) reduce_in_slices<First + count>(scope, math, values, take);
}

template <class Scope, class Math, class Value, int N>
WF_INLINE array<Value, N> reduce_each_of(const Scope& scope, const Math& math,
                                         const array<Value, N>& values) {
  array<Value, N> totals = values;
  reduce_in_slices(scope, math, values, [&](int first, int count, const Value* results) {
    WF_UNROLL
    for (int i = 0; i < count; ++i) totals[first + i] = results[i];
  });
  return totals;
}

template <class Scope, class Math, class Value, int N>
WF_INLINE auto reduce_scatter_of(const Scope& scope, const Math& math,
                                 const array<Value, N>& values) {
  constexpr int each = Scope::static_size == 0 ? 1 : covering(N, Scope::static_size);
  if (Scope::static_size == 0 && scope.size() < N) {
    hw::stop("warpfold: reduce_scatter has more reductions than the group has members");
  }
  auto mine = detail::make_array<Value, each>([&](int i) { return values[i]; });
  reduce_in_slices(scope, math, values, [&](int first, int count, const Value* results) {
    WF_UNROLL
    for (int i = 0; i < each; ++i) {
      const int index = i * scope.size() + scope.rank - first;
      if (index >= 0 && index < count) mine[i] = results[index];
    }
  });
  return mine;
}

template <bool Scatter, class Named, class Scope, class Values, class Op>
WF_INLINE auto reduce_batch_in_group(const Scope& scope, const Values& values, const Op& op) {
  using given = member_items<Values, true>;
  static_assert(given::is_array && given::count <= 32,
                "warpfold: reduce_each and reduce_scatter take an array of 1 to 32 values");
  static_assert(name_of<Op> == option_name::positional,
                "warpfold: reduce_each and reduce_scatter take no options");
  using call_type = group_call<Named, typename given::item, Op>;
  const call_type call(op);
  const auto lifted = call_type::lift_items(items_in<given>(values), all_valid{});
  const auto totals = [&] {
    if constexpr (Scatter) {
      return reduce_scatter_of(scope, call.math, lifted);
    } else {
      return reduce_each_of(scope, call.math, lifted);
    }
  }();
  constexpr int count = decltype(totals)::size();
  if constexpr (Scatter && count == 1) {
    return call_type::finish(totals[0]);
  } else {
    return call_type::template finish_items<count>(totals, all_valid{});
  }
}

}  // namespace warpfold::detail
