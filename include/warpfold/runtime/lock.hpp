// A lock on pthreads, because every file that includes the library would pay to compile <mutex>.
#pragma once

#include <pthread.h>

#include <warpfold/version.hpp>

namespace warpfold::detail {

class scoped_lock {
 public:
  explicit scoped_lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  ~scoped_lock() { pthread_mutex_unlock(&mutex_); }
  scoped_lock(const scoped_lock&) = delete;
  scoped_lock& operator=(const scoped_lock&) = delete;

 private:
  pthread_mutex_t& mutex_;
};

}  // namespace warpfold::detail
