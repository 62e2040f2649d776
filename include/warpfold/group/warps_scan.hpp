// A scan across a block or a row.
#pragma once

#include <warpfold/group/warps_reduce.hpp>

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

/// The prefix before each member, and one more after the last.
template <int Size>
struct raked_edges : rake_grid<Size> {};

template <class Scope>
WF_INLINE auto& edges_of_members(const Scope& scope) {
  return scope.template shared<raked_edges<Scope::max_size>>();
}

template <class Value>
struct raked_edges_scratch {
  alignas(hw::chunk_bytes) array<Value, 4> of_warp;
  Value tree;
};

/// A raking warp scans its runs, which come after `start`, into edges_of_members.
template <class Wanted, class Scope, class Math, class Scratch, class Valid, class Value>
WF_INLINE void rake_edges(const Scope& scope, const Math& math, Scratch& scratch, Valid valid,
                          const prefix<Value>& start) {
  const rakers<Scope> rake(scope);
  const auto values = rake.template own_run<Value>();
  const auto across = scan_lanes(scope.own_warp(), math, rake.total_of_run(math, valid),
                                 rake.valid_runs_in_warp(valid));
  const auto edges = edges_of_array(math, values, rake.template valid_in_run<Math>(valid),
                                    across.before(start), start.folded);
  if (rake.run() <= rake.runs()) edges_of_members(scope).store(rake.run(), edges);
  if (rake.warps() > 1) return;
  if (Wanted::tree && across.has_total()) scratch.tree = across.total();
  if (Wanted::after && rake.runs() == hw::warp_size && scope.lane() == hw::warp_size - 1) {
    edges_of_members(scope).set(hw::warp_size * rake_items, across.after_last(start));
  }
}

/// Where several warps rake, the prefix before this one's runs.
template <class Scope, class Math, class Scratch, class Valid, class Value>
WF_INLINE prefix<Value> before_raking_warp(const Scope& scope, const Math& math, Scratch& scratch,
                                           Valid valid, const prefix<Value>& start) {
  const rakers<Scope> rake(scope);
  const int count = covering(valid_or(valid, scope.size()), rake_items * hw::warp_size);
  const auto totals = load_whole(scratch.of_warp);
  if (rake.run() == 0) {
    const Value tree = tree_of_array(math, totals, count);
    scratch.tree = tree;
    edges_of_members(scope).set(rake.runs() * rake_items,
                                start.then(math, tree, count != 0).folded);
  }
  return {element_at(edges_of_array(math, totals, count, start, start.folded), rake.warp()),
          start.is_empty && rake.warp() == 0};
}

/// One warp rakes up to 256 members. More take up to four, and a barrier more to pass their totals.
template <class Wanted, class Scope, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_by_raking(const Scope& scope, const Math& math, const Value& x,
                                             Valid valid, const prefix<Value>& start) {
  auto& scratch = scope.template shared<raked_edges_scratch<Value>>();
  const rakers<Scope> rake(scope);
  rake.template deposit<Math>(x);
  scope.sync();
  prefix<Value> base = start;
  if (rake.warps() > 1) {
    if (rake.is_raking()) {
      const Value total = rake.total_of_warp(math, valid);
      if (scope.lane() == 0) scratch.of_warp[rake.warp()] = total;
    }
    scope.sync();
    if (rake.is_raking()) base = before_raking_warp(scope, math, scratch, valid, start);
  }
  if (rake.is_raking()) rake_edges<Wanted>(scope, math, scratch, valid, base);
  scope.sync();
  member_edges<Value> edges{start, x, x};
  if constexpr (Wanted::before)
    edges.before = {edges_of_members(scope).template get<Value>(scope.rank),
                    start.is_empty && scope.rank == 0};
  if constexpr (Wanted::after)
    edges.after = edges_of_members(scope).template get<Value>(scope.rank + 1);
  if constexpr (Wanted::tree) edges.tree = scratch.tree;
  return edges;
}

template <class Wanted, int Threads, int BlockThreads, class Math, class Value, class Valid>
WF_INLINE member_edges<Value> scan_members(const warps<Threads, BlockThreads>& scope,
                                           const Math& math, const Value& x, Valid valid,
                                           const prefix<Value>& start) {
  if constexpr (is_rakeable<Value>) {
    return scan_by_raking<Wanted>(scope, math, x, valid_members(scope, valid), start);
  } else {
    return scan_by_warps<Wanted>(scope, math, x, valid_members(scope, valid), start);
  }
}

}  // namespace warpfold::detail
