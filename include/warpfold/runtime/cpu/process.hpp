// Tells whether an object was made in this process, or was inherited through a fork.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <warpfold/version.hpp>

namespace warpfold::detail::on_cpu {

/// Remembers the process that made it, by its id and a count of forks. The id alone could mislead,
/// since a descendant may be given the id of an ancestor that has ended. So could the count alone,
/// in a fork handler that runs before ours.
class process_stamp {
 public:
  bool is_inherited() const { return *forks_ != forks_when_made_ || getpid() != id_; }

 private:
  static const unsigned* count_of_forks() {
    static unsigned forks = 0;
    // Unlike the guard of a static, this is not left locked by a fork that comes in the middle.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { ++forks; }); });
    return &forks;
  }

  /// Each shared library may have a count of its own, so the stamp remembers which it read.
  const unsigned* forks_ = count_of_forks();
  unsigned forks_when_made_ = *forks_;
  pid_t id_ = getpid();
};

}  // namespace warpfold::detail::on_cpu
