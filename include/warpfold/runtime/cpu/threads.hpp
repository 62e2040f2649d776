// The threads of a wf::cpu. On pthreads, because every file that includes the library would pay to
// compile <thread>, <mutex> and <condition_variable>.
#pragma once

#include <pthread.h>

#include <atomic>
#include <ctime>
#include <new>
#include <warpfold/hw/bits.hpp>
#include <warpfold/runtime/cpu/process.hpp>
#include <warpfold/runtime/lock.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail::on_cpu {

/// Where threads wait for a change in some sequentially consistent atomics.
class waiting_room {
 public:
  waiting_room() = default;
  waiting_room(const waiting_room&) = delete;
  waiting_room& operator=(const waiting_room&) = delete;
  ~waiting_room() {
    pthread_cond_destroy(&changed_);
    pthread_mutex_destroy(&mutex_);
  }

  template <class Ready>
  void wait_until(Ready ready) {
    wait(ready, [&] { return pthread_cond_wait(&changed_, &mutex_); });
  }

  /// False if it is still not ready after some milliseconds.
  template <class Ready>
  bool wait_a_while(Ready ready) {
    return wait(ready, [&] {
      constexpr long second = 1'000'000'000;
      timespec limit{};
      clock_gettime(CLOCK_REALTIME, &limit);
      const long nanoseconds = limit.tv_nsec + second / 50;
      limit.tv_sec += nanoseconds / second;
      limit.tv_nsec = nanoseconds % second;
      return pthread_cond_timedwait(&changed_, &mutex_, &limit);
    });
  }

  /// Call after the change.
  void wake_all() {
    if (sleepers_ == 0) return;
    const scoped_lock lock(mutex_);
    pthread_cond_broadcast(&changed_);
  }

 private:
  /// Polls for about as long as waking a thread takes, then sleeps: on a busy machine, the awaited
  /// thread may need this core. It gives up once `sleep` returns an error.
  template <class Ready, class Sleep>
  bool wait(Ready ready, Sleep sleep) {
    constexpr int polls = 1 << 16;
    for (int i = 0; i < polls; ++i) {
      if (ready()) return true;
    }
    const scoped_lock lock(mutex_);
    ++sleepers_;
    int error = 0;
    while (error == 0 && !ready()) error = sleep();
    --sleepers_;
    return error == 0;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
  std::atomic<int> sleepers_{0};
};

/// Threads that wait to share the work of the one that calls offer().
class thread_pool {
 public:
  thread_pool() = default;
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  ~thread_pool() {
    closing_ = true;
    idle_.wake_all();
    while (workers_ != nullptr) {
      pthread_join(workers_->thread, nullptr);
      delete std::exchange(workers_, workers_->next);
    }
  }

  /// A forked child has none of the threads, and their locks may be held for ever. So there this
  /// frees the pool without running its destructor, and sets the pointer to null.
  static void drop_if_inherited(thread_pool*& pool) {
    if (pool == nullptr || !pool->made_in_.is_inherited()) return;
    thread_pool* const inherited = std::exchange(pool, nullptr);
    for (worker* next = inherited->workers_; next != nullptr;) {
      delete std::exchange(next, next->next);
    }
    ::operator delete(inherited);
  }

  /// Starts the threads that a team of `members` lacks. The caller is one of the members.
  status grow_to(int members) {
    for (; members_ < members; ++members_) {
      auto* const added = new (std::nothrow) worker{{}, workers_};
      if (added == nullptr || pthread_create(&added->thread, nullptr, serve, this) != 0) {
        delete added;
        return failure(errc::out_of_memory, "could not start thread %d of %d", members_ + 1,
                       members);
      }
      workers_ = added;
    }
    return {};
  }

  /// Calls `work(member)`, which must not throw, on each thread that arrives before withdraw().
  /// Perhaps none does. Member 0 is the caller.
  template <class Work>
  void offer(int members, const Work& work) {
    work_ = &work;
    call_ = [](const void* erased, int member) { (*static_cast<const Work*>(erased))(member); };
    finished_ = 0;
    vacancies_ = members - 1;
    idle_.wake_all();
  }

  /// Waits for the threads that have arrived, and calls `meanwhile` every few milliseconds.
  template <class Meanwhile>
  void withdraw(int members, const Meanwhile& meanwhile) {
    const int arrived = members - 1 - vacancies_.exchange(0);
    while (!leaving_.wait_a_while([&] { return finished_ == arrived; })) meanwhile();
  }

 private:
  struct worker {
    pthread_t thread;
    worker* next;
  };

  static void* serve(void* self) {
    thread_pool& pool = *static_cast<thread_pool*>(self);
    while (!pool.closing_) {
      pool.idle_.wait_until([&] { return pool.vacancies_ != 0 || pool.closing_; });
      int member = pool.vacancies_;
      if (member == 0 || !pool.vacancies_.compare_exchange_strong(member, member - 1)) continue;
      pool.call_(pool.work_, member);
      ++pool.finished_;
      pool.leaving_.wake_all();
    }
    return nullptr;
  }

  process_stamp made_in_;
  worker* workers_ = nullptr;
  int members_ = 1;
  const void* work_ = nullptr;
  void (*call_)(const void* work, int member) = nullptr;
  std::atomic<int> vacancies_{0};  // how many more threads the work on offer can take
  std::atomic<int> finished_{0};
  std::atomic<bool> closing_{false};
  waiting_room idle_;
  waiting_room leaving_;
};

}  // namespace warpfold::detail::on_cpu
