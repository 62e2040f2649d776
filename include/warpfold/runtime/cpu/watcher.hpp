// Lets a front end stop a long call on the CPU, as Python does at Ctrl-C. Calls from C++ have no
// watcher.
#pragma once

#include <warpfold/version.hpp>

namespace warpfold::detail::on_cpu {

class watcher {
 public:
  /// Each thread of a call comes here every few milliseconds. To stop the call, it throws.
  virtual void check_in() = 0;

 protected:
  ~watcher() = default;
};

/// Checks in with a watcher, if there is one, at every 64th step of one thread's loop.
class pacer {
 public:
  explicit pacer(watcher* watching = nullptr) : watcher_(watching) {}

  /// Call for every thousand items or fewer.
  void step() {
    if (watcher_ != nullptr && ++steps_ % 64 == 0) watcher_->check_in();
  }

 private:
  watcher* watcher_;
  unsigned steps_ = 0;
};

}  // namespace warpfold::detail::on_cpu
