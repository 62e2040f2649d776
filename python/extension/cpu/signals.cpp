#include "cpu/signals.hpp"

#include <pthread.h>

namespace warpfold::python {
namespace {

/// To take the GIL from a busy thread costs 5 ms, so this is not done more often.
constexpr std::chrono::milliseconds between_looks{100};

std::atomic<pthread_t> main_thread;

bool is_main_thread() { return pthread_equal(pthread_self(), main_thread) != 0; }
void note_main_thread() { main_thread = pthread_self(); }

}  // namespace

void find_main_thread() {
  // Any thread may import the package, but Python makes a pending call in the main one. In a forked
  // child, that is the thread which forked.
  note_main_thread();
  const auto pending = [](void* /*nothing*/) {
    note_main_thread();
    return 0;
  };
  if (Py_AddPendingCall(pending, nullptr) != 0 ||
      pthread_atfork(nullptr, nullptr, note_main_thread) != 0) {
    throw std::bad_alloc();
  }
}

detail::on_cpu::watcher* signal_watcher::if_needed() { return is_main_thread() ? this : nullptr; }

void signal_watcher::check_in() {
  if (has_raised_) throw interrupted{};
  if (!is_main_thread()) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  const bool is_first = due_ == decltype(due_){};
  due_ = now + between_looks;
  if (is_first || released_->briefly_with_gil(PyErr_CheckSignals) == 0) return;
  has_raised_ = true;
  throw interrupted{};
}

}  // namespace warpfold::python
