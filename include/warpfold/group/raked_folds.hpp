// A scan by raking, where what comes earlier may be added last: the order is hidden, or is that of
// order/monotone.hpp. So raking warps need not hear from each other, and any size of block takes
// the same few steps.
#pragma once

#include <warpfold/group/rake.hpp>

namespace warpfold::detail {

/// What the rakers of a scan leave for the members.
template <int Size>
struct raked_results : rake_grid<Size> {};

template <class Scope>
WF_INLINE auto& results_of_members(const Scope& scope) {
  return scope.template shared<raked_results<Scope::max_size>>();
}

template <class Value>
struct raked_results_scratch {
  alignas(hw::chunk_bytes) array<Value, 4> of_warp;
  Value tree;
};

/// Each member's fold, with or without its own value. They last until the scope's next barrier.
template <bool Inclusive, bool WantsTotal, class Scope, class Math>
class raked_folds {
 public:
  using value = typename Math::value;

  /// `scan_runs(run)` turns the runs of a warp into their folds, in place, and returns the fold up
  /// to this run's end. What lies past the last member is garbage, which reaches no member's fold.
  template <class ScanRuns>
  WF_INLINE raked_folds(const Scope& scope, const Math& math, const value& x, ScanRuns scan_runs)
      : scope_(scope), math_(math) {
    const rakers<Scope> rake(scope);
    rake.deposit_unpadded(x);
    scope.sync();
    if (rake.is_raking()) {
      auto run = rake.template own_run<value>();
      const value through_run = scan_runs(run);
      if (rake.has_room()) results_of_members(scope).store(rake.run(), run);
      const bool is_read = !rake.is_one_warp() || (WantsTotal && !Inclusive);
      if (is_read && scope.lane() == hw::warp_size - 1) of_warp()[rake.warp()] = through_run;
    }
    scope.sync();
  }

  WF_INLINE value of(int member) const {
    auto fold = results_of_members(scope_).template get<value>(member);
    if (rakers<Scope>::is_one_warp()) return fold;
    const auto totals = load_whole(of_warp());
    const bool is_odd = (member & members_a_raking_warp) != 0;
    const bool is_late = member >= 2 * members_a_raking_warp;
    fold = combine_if(is_odd, math_, detail::choose(is_late, totals[2], totals[0]), fold, fold);
    return combine_if(is_late, math_, math_.combine(totals[0], totals[1]), fold, fold);
  }

  /// Without Inclusive, that is the fold of a member after the last, if a raker has room for one.
  WF_INLINE value total() const {
    const int size = scope_.size();
    if (Inclusive || size % members_a_raking_warp != 0) return of(size - int{Inclusive});
    return tree_of_array(math_, load_whole(of_warp()), size / members_a_raking_warp);
  }

 private:
  WF_INLINE auto& of_warp() const {
    return scope_.template shared<raked_results_scratch<value>>().of_warp;
  }

  const Scope& scope_;
  const Math& math_;
};

}  // namespace warpfold::detail
