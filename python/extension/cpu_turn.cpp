#include "cpu_turn.hpp"

#include <pthread.h>

namespace warpfold::python {
namespace {

struct guarded_cpu {
  cpu backend;
  std::mutex mutex;
};

/// Never destroyed, since a daemon thread may be calling while the program ends. A forked child has
/// none of the parent's threads, so it starts afresh.
guarded_cpu& shared_cpu() {
  static guarded_cpu* shared = nullptr;
  static const int registered = [] {
    const auto renew = [] { shared = new guarded_cpu{cpu{}, {}}; };
    renew();
    return pthread_atfork(nullptr, nullptr, renew);
  }();
  if (registered != 0) throw std::bad_alloc();
  return *shared;
}

}  // namespace

cpu_turn::cpu_turn() {
  guarded_cpu& shared = shared_cpu();
  lock_ = std::unique_lock(shared.mutex, std::try_to_lock);
  if (lock_.owns_lock()) backend_ = &shared.backend;
}

}  // namespace warpfold::python
