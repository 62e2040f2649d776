// Lets other Python threads run during a call.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace warpfold::python {

/// Releases the GIL while it lives.
class without_gil {
 public:
  without_gil() = default;
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil() { take_back(); }

  /// Returns `work()`, which has the GIL and must not throw.
  template <class Work>
  auto briefly_with_gil(const Work& work) const {
    take_back();
    const auto result = work();
    PyEval_SaveThread();
    return result;
  }

 private:
  void take_back() const {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // Python is exiting, and ends a daemon thread by unwinding it, which would abort from here.
      while (true) pause();
    }
  }

  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace warpfold::python
