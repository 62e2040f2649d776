// Runs Python's signal handlers during a long call on the CPU.
#pragma once

#include <atomic>
#include <chrono>
#include <warpfold/runtime/cpu/watcher.hpp>

#include "without_gil.hpp"

namespace warpfold::python {

/// Ends a call whose signal handler has raised. Python's exception waits in the main thread.
struct interrupted {};

/// Call once, with the GIL.
void find_main_thread();

/// Watches one call. Only the main thread runs handlers, and the call's other threads hear from it.
class signal_watcher final : public detail::on_cpu::watcher {
 public:
  /// Null unless this is the main thread.
  watcher* if_needed();

  /// Call before the work starts.
  void borrow_gil_from(const without_gil& released) { released_ = &released; }

  void check_in() override;

 private:
  const without_gil* released_ = nullptr;
  std::chrono::steady_clock::time_point due_;
  std::atomic<bool> has_raised_{false};
};

}  // namespace warpfold::python
