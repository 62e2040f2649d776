// wf::cpu: runs calls on the host's threads, with the bits that a GPU gives.
#pragma once

#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold {

/// Threads that calls share. One host thread uses it at a time, and a call returns when its results
/// are written. An exception from an operator or an iterator reaches the caller, and leaves the
/// output partly written. A forked child may go on using it, and starts threads of its own.
class WF_VERSIONED cpu {
 public:
  /// Uses up to `threads` threads, the caller's among them. The others start at the first call that
  /// is large enough to need them. A count below 1 is reported by the first call.
  /// The default is OMP_NUM_THREADS, or else every core that the process may use.
  explicit cpu(int threads = detail::on_cpu::default_threads()) : team_(threads) {}

  int threads() const { return team_.threads(); }

 private:
  friend struct detail::driver<cpu>;

  detail::on_cpu::team team_;
};

namespace detail {

template <>
struct driver<cpu> {
  static constexpr bool runs_kernels = false;

  static status open(const cpu& on) {
    if (on.threads() > 0) return {};
    return failure(errc::invalid_argument, "wf::cpu needs at least one thread, and was given %d",
                   on.threads());
  }

  static status check_reachable(const cpu& /*on*/, const void* /*pointer*/, const char* /*name*/) {
    return {};
  }

  static on_cpu::team& team(cpu& on) { return on.team_; }
};

}  // namespace detail
}  // namespace warpfold
