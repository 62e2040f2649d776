#include "cpu/turn.hpp"

#include <pthread.h>

#include <atomic>

namespace warpfold::python {
namespace {

/// The process's threads, or null while a call has them. They are never destroyed, since a
/// daemon thread may be calling while the program ends.
std::atomic<cpu*>& idle_cpu() {
  static std::atomic<cpu*> idle{nullptr};
  static const int registered = [] {
    // The call that has them at a fork may be another thread's, which never ends in the child.
    const auto supply = [] {
      if (idle == nullptr) idle = new cpu(1);
    };
    supply();
    return pthread_atfork(nullptr, nullptr, supply);
  }();
  if (registered != 0) throw std::bad_alloc();
  return idle;
}

}  // namespace

cpu_turn::cpu_turn(int threads, detail::on_cpu::watcher* watching)
    : taken_(idle_cpu().exchange(nullptr)) {
  detail::driver<cpu>::team(backend()).set_up(taken_ != nullptr ? threads : 1, watching);
}

// NOLINTNEXTLINE(bugprone-exception-escape): idle_cpu() has succeeded before
cpu_turn::~cpu_turn() {
  if (taken_ != nullptr) idle_cpu() = taken_;
}

}  // namespace warpfold::python
