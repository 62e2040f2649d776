// A scan across a block or a row.
#pragma once

#include <warpfold/group/raked_folds.hpp>
#include <warpfold/group/warps_reduce.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail {

template <class Value, int Warps>
struct warp_edges_scratch {
  Value total_of[Warps];
  Value after[Warps];
  Value tree;
};

/// Each warp scans its own lanes, and the first warp the warps' totals.
template <class Wanted, class Scope, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_by_warps(const Scope& scope, const Math& math, const Value& x,
                                            Valid valid, const prefix<Value>& start) {
  auto& scratch = scope.template shared<warp_edges_scratch<Value, Scope::max_warps>>();
  const int valid_warps = covering(valid_or(valid, scope.size()), hw::warp_size);
  const auto in_warp = scan_lanes(scope.own_warp(), math, x,
                                  valid_within(valid, scope.warp() * hw::warp_size, hw::warp_size));
  if (in_warp.has_total()) scratch.total_of[scope.warp()] = in_warp.total();
  scope.sync();
  if (scope.warp() == 0) {
    Value total = padded<Math>(x, false);
    if (scope.lane() < valid_warps) total = scratch.total_of[scope.lane()];
    const auto across = scan_lanes(scope.own_warp(), math, total, valid_warps);
    if (scope.lane() < scope.warp_count()) scratch.after[scope.lane()] = across.after(start);
    if (Wanted::tree && across.has_total()) scratch.tree = across.total();
  }
  scope.sync();

  prefix<Value> base = start;
  if (scope.warp() != 0) base = {scratch.after[scope.warp() - 1], false};
  member_edges<Value> edges{start, x, x};
  if constexpr (Wanted::before) edges.before = in_warp.before(base);
  if constexpr (Wanted::after) {
    if (scope.lane() == hw::warp_size - 1) {
      edges.after = scratch.after[scope.warp()];
    } else {
      edges.after = in_warp.after(base);
    }
  }
  if constexpr (Wanted::tree) edges.tree = scratch.tree;
  return edges;
}

/// A raking warp scans its runs, which come after `start`. It leaves the prefix before each member,
/// and one more after the last.
template <class Wanted, class Scope, class Math, class Scratch, class Valid, class Value>
WF_INLINE void rake_edges(const Scope& scope, const rakers<Scope>& rake, const Math& math,
                          Scratch& scratch, Valid valid, const prefix<Value>& start) {
  const auto values = rake.template own_run<Value>();
  const auto across = scan_lanes(scope.own_warp(), math, rake.total_of_run(math, valid),
                                 rake.valid_runs_in_warp(valid));
  const auto edges = edges_of_array(math, values, rake.template valid_in_run<Math>(valid),
                                    across.before(start), start.folded);
  if (rake.has_room()) results_of_members(scope).store(rake.run(), edges);
  if (!rake.is_one_warp()) return;
  if (Wanted::tree && across.has_total()) scratch.tree = across.total();
  if (Wanted::after && rake.runs() == hw::warp_size && scope.lane() == hw::warp_size - 1) {
    results_of_members(scope).set(members_a_raking_warp, across.after_last(start));
  }
}

/// Where several warps rake, the prefix before this one's runs.
template <class Wanted, class Scope, class Math, class Scratch, class Valid, class Value>
WF_INLINE prefix<Value> before_raking_warp(const Scope& scope, const rakers<Scope>& rake,
                                           const Math& math, Scratch& scratch, Valid valid,
                                           const prefix<Value>& start) {
  const int count = covering(valid_or(valid, scope.size()), members_a_raking_warp);
  const auto totals = load_whole(scratch.of_warp);
  const Value tree = tree_of_array(math, totals, count);
  const auto edges =
      edges_of_array(math, totals, count, start, start.then(math, tree, count != 0).folded);
  if (rake.run() == 0) {
    if (Wanted::tree) scratch.tree = tree;
    if (Wanted::after) {
      results_of_members(scope).set(rake.warps() * members_a_raking_warp,
                                    element_at(edges, rake.warps()));
    }
  }
  return {element_at(edges, rake.warp()), start.is_empty && rake.warp() == 0};
}

/// One warp rakes up to 256 members. More take up to four, and a barrier more to pass their totals.
template <class Wanted, class Scope, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_by_raking(const Scope& scope, const Math& math, const Value& x,
                                             Valid valid, const prefix<Value>& start) {
  auto& scratch = scope.template shared<raked_results_scratch<Value>>();
  const rakers<Scope> rake(scope);
  rake.template deposit<Math>(x);
  scope.sync();
  prefix<Value> base = start;
  if (!rake.is_one_warp()) {
    if (rake.is_raking()) {
      const Value total = rake.total_of_warp(math, valid);
      if (scope.lane() == 0) scratch.of_warp[rake.warp()] = total;
    }
    scope.sync();
    if (rake.is_raking())
      base = before_raking_warp<Wanted>(scope, rake, math, scratch, valid, start);
  }
  if (rake.is_raking()) rake_edges<Wanted>(scope, rake, math, scratch, valid, base);
  scope.sync();
  member_edges<Value> edges{start, x, x};
  if constexpr (Wanted::before)
    edges.before = {results_of_members(scope).template get<Value>(scope.rank),
                    start.is_empty && scope.rank == 0};
  if constexpr (Wanted::after)
    edges.after = results_of_members(scope).template get<Value>(scope.rank + 1);
  if constexpr (Wanted::tree) edges.tree = scratch.tree;
  return edges;
}

/// Where the order is hidden, the edge after a member follows from the one before it.
template <class Wanted, class Scope, class Math, class Value>
WF_INLINE member_edges<Value> scan_in_any_order(const Scope& scope, const Math& math,
                                                const Value& x, const prefix<Value>& start) {
  const auto scan_runs = [&](array<Value, rake_items>& run) {
    if constexpr (!Wanted::before) grow_trees(math, run);
    const Value total =
        Wanted::before ? tree_of_array(math, run, all_valid{}) : run[rake_items - 1];
    const auto across = scan_lanes(scope.own_warp(), math, total, all_valid{});
    const prefix<Value> before = across.before({neutral<Math>(), false});
    if constexpr (Wanted::before) {
      const auto edges = edges_of_array(math, run, all_valid{}, before, total);
      WF_UNROLL
      for (int i = 0; i < rake_items; ++i) run[i] = edges[i];
    } else {
      add_to_each(math, before.folded, run);
    }
    return across.total();
  };
  const raked_folds<!Wanted::before, Wanted::tree, Scope, Math> folds(scope, math, x, scan_runs);
  const prefix<Value> own = start.then(math, folds.of(scope.rank));
  member_edges<Value> edges{own, own.then(math, x, Wanted::before).folded, x};
  if constexpr (Wanted::tree) edges.tree = folds.total();
  return edges;
}

template <class Wanted, int Threads, int BlockThreads, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_members(const warps<Threads, BlockThreads>& scope,
                                           const Math& math, const Value& x, Valid valid,
                                           const prefix<Value>& start) {
  if constexpr (is_rakeable<Value> && order_is_hidden<Math>) {
    return scan_in_any_order<Wanted>(scope, math, x, start);
  } else if constexpr (is_rakeable<Value>) {
    return scan_by_raking<Wanted>(scope, math, x, valid_members(scope, valid), start);
  } else {
    return scan_by_warps<Wanted>(scope, math, x, valid_members(scope, valid), start);
  }
}

}  // namespace warpfold::detail
