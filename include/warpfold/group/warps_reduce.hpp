// Reductions across a block or a row.
#pragma once

#include <warpfold/group/rake.hpp>

namespace warpfold::detail {

/// Trees span a power of two, so a scope of any other size needs a count even if all are valid.
template <class Scope, class Valid>
WF_INLINE auto valid_members(const Scope& scope, Valid valid) {
  if constexpr (is_power_of_two(Scope::static_size)) {
    return valid;
  } else {
    return valid_or(valid, scope.size());
  }
}

template <class Value, int Warps>
struct warp_totals_scratch {
  Value of_warp[Warps];
  Value result;
};

/// The tree of the totals that the first lanes of the first `valid_warps` warps hold.
template <bool LeaderOnly, class Scope, class Math, class Value>
WF_INLINE Value reduce_warp_totals(const Scope& scope, const Math& math, Value total,
                                   int valid_warps) {
  auto& scratch = scope.template shared<warp_totals_scratch<Value, Scope::max_warps>>();
  if (scope.lane() == 0 && scope.warp() < valid_warps) scratch.of_warp[scope.warp()] = total;
  scope.sync();
  if (scope.warp() == 0) {
    total = padded<Math>(total, false);
    if (scope.lane() < valid_warps) total = scratch.of_warp[scope.lane()];
    total = reduce_members(scope.own_warp(), math, total, valid_warps, scope.warp_count());
    if (!LeaderOnly && scope.rank == 0) scratch.result = total;
  }
  scope.sync();
  if constexpr (!LeaderOnly) total = scratch.result;
  return total;
}

constexpr int rake_parts = 4;

template <class Value>
struct raked_total_scratch {
  alignas(hw::chunk_bytes) array<Value, rake_parts> parts;
};

/// The rakers leave up to four totals, of equal parts of the members. Every member adds those
/// itself, which is quicker than two more shuffles.
template <class Scope, class Math, class Value, class Valid>
WF_INLINE Value reduce_by_raking(const Scope& scope, const Math& math, const Value& x,
                                 Valid valid) {
  // With a run-time size, each raking warp makes one part, since working out a smaller size of part
  // costs more than it saves.
  constexpr bool by_warps = Scope::static_size == 0 || folds_in_hardware<lanes<>, Math>();
  constexpr int part_lanes =
      by_warps ? hw::warp_size
               : greater(power_of_two_from(Scope::max_size) / (rake_items * rake_parts), 1);
  auto& scratch = scope.template shared<raked_total_scratch<Value>>();
  const rakers<Scope> rake(scope);
  rake.template deposit<Math>(x);
  scope.sync();
  if (rake.is_raking()) {
    const Value part = rake.total_of_warp(math, valid, part_lanes);
    // The first lane of each part stores it. Link-time optimisation would turn two tests into
    // branches.
    const auto run = unsigned(rake.run());
    if ((run & ~unsigned{(rake_parts - 1) * part_lanes}) == 0)
      scratch.parts[run / part_lanes] = part;
  }
  scope.sync();
  // A part that has no raker is not padded, so then the tree needs a count.
  const auto parts = load_whole(scratch.parts);
  if constexpr (by_warps || Scope::static_size < rake_parts) {
    return tree_of_array(math, parts,
                         covering(valid_or(valid, scope.size()), part_lanes * rake_items));
  } else {
    return tree_of_array(math, parts, guard_for<Math>(valid_runs(valid, part_lanes * rake_items)));
  }
}

template <bool LeaderOnly = false, int Threads, int BlockThreads, class Math, class Value,
          class Valid>
WF_INLINE Value reduce_members(const warps<Threads, BlockThreads>& scope, const Math& math,
                               const Value& x, Valid valid) {
  // With a run-time size, a fold in hardware is quicker than working out who rakes what.
  if constexpr (is_rakeable<Value> && (Threads != 0 || !folds_in_hardware<lanes<>, Math>())) {
    return reduce_by_raking(scope, math, x, valid_members(scope, valid));
  } else {
    const int count = valid_or(valid, scope.size());
    const auto in_warp =
        valid_within(valid_members(scope, valid), scope.warp() * hw::warp_size, hw::warp_size);
    return reduce_warp_totals<LeaderOnly>(scope, math,
                                          reduce_members(scope.own_warp(), math, x, in_warp),
                                          covering(count, hw::warp_size));
  }
}

template <class Value, int N, int Warps>
struct batch_scratch {
  Value of_warp[Warps][N];
  array<Value, N> results;
};

/// N independent reductions. Their results stay in shared memory until the scope's next barrier.
template <int Threads, int BlockThreads, class Math, class Value, int N>
WF_INLINE const array<Value, N>& reduce_batch(const warps<Threads, BlockThreads>& scope,
                                              const Math& math, const array<Value, N>& values) {
  constexpr int max_warps = warps<Threads, BlockThreads>::max_warps;
  auto& scratch = scope.template shared<batch_scratch<Value, N, max_warps>>();
  const auto warp = scope.own_warp();
  if (warp.count == hw::warp_size) {
    const Value mine = scatter_lanes(lanes<>{warp.rank}, math, values, all_valid{})[0];
    if (warp.rank < N) scratch.of_warp[scope.warp()][warp.rank] = mine;
  } else {
    WF_NO_UNROLL
    for (int i = 0; i < N; ++i) {
      const Value total = reduce_members(warp, math, element_at(values, i), warp.count);
      if (warp.rank == 0) scratch.of_warp[scope.warp()][i] = total;
    }
  }
  scope.sync();
  WF_NO_UNROLL
  for (int i = scope.rank; i < N; i += scope.size()) {
    const auto of_warp = [&](int index) { return scratch.of_warp[index][i]; };
    scratch.results[i] =
        tree_total<power_of_two_from(max_warps)>(math, scope.warp_count(), of_warp);
  }
  scope.sync();
  return scratch.results;
}

}  // namespace warpfold::detail
