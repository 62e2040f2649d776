// Lets other Python threads run during a call, and lets XLA's threads make calls without Python.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <unordered_map>
#include <utility>

namespace warpfold::python {

/// Marks a thread that has come from XLA, and so lacks the GIL that a call from Python has.
class foreign_thread {
 public:
  explicit foreign_thread(bool is_foreign = true) : was_(std::exchange(is_current_, is_foreign)) {}
  foreign_thread(const foreign_thread&) = delete;
  foreign_thread& operator=(const foreign_thread&) = delete;
  ~foreign_thread() { is_current_ = was_; }

  static bool is_current() { return is_current_; }

 private:
  static inline thread_local bool is_current_ = false;
  bool was_;
};

/// Gives any thread the GIL while it lives.
class with_gil {
  nanobind::gil_scoped_acquire held_;
  foreign_thread as_pythons_{false};
};

/// Returns `find()`, which needs the GIL, and gives either null or a pointer that stays good. A
/// foreign thread remembers those, since a busy Python thread would keep it waiting for 5 ms.
template <class Key, class Find>
auto* find_with_gil(const Key& key, const Find& find) {
  if (!foreign_thread::is_current()) return find();
  thread_local std::unordered_map<Key, decltype(find())> known;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const with_gil held;
  auto* const found = find();
  if (found != nullptr) known.emplace(key, found);
  return found;
}

/// Releases the GIL while it lives, unless the thread is foreign.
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
    if (thread_ == nullptr) return;
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // Python is exiting, and ends a daemon thread by unwinding it, which would abort from here.
      while (true) pause();
    }
  }

  PyThreadState* thread_ = foreign_thread::is_current() ? nullptr : PyEval_SaveThread();
};

}  // namespace warpfold::python
