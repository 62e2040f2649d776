// A thread that makes a call which may never return, so that its owner can stop waiting.
#pragma once

#include <sched.h>

#include <functional>
#include <utility>
#include <warpfold/runtime/cpu/threads.hpp>

namespace warpfold::detail::on_cpu {

/// Destroying it waits for the call, so one that is stuck must be leaked.
class deputy {
 public:
  deputy() = default;
  deputy(const deputy&) = delete;
  deputy& operator=(const deputy&) = delete;
  ~deputy() {
    thread_pool::drop_if_inherited(pool_);
    delete pool_;
  }

  status start() {
    if (pool_ == nullptr) pool_ = new thread_pool;
    return pool_->grow_to(members);
  }

  /// False if `is_late()` comes to hold first. The call may then go on, and no other may follow.
  template <class Late>
  bool run(std::function<void()> call, const Late& is_late) {
    errand_.call = std::move(call);
    errand_.is_done = false;
    pool_->offer(members, errand_);
    for (; !errand_.is_done; sched_yield()) {
      if (is_late()) return false;
    }
    pool_->withdraw(members, [] {});
    return true;
  }

 private:
  static constexpr int members = 2;  // a pool counts its owner

  struct errand {
    std::function<void()> call;
    mutable std::atomic<bool> is_done{false};

    void operator()(int /*member*/) const {
      call();
      is_done = true;
    }
  };

  errand errand_;
  thread_pool* pool_ = nullptr;
};

}  // namespace warpfold::detail::on_cpu
