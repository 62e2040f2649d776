// Shares the tiles of one call among threads, and keeps the threads and scratch for the next call.
#pragma once

#include <exception>
#include <new>
#include <warpfold/runtime/cpu/thread_count.hpp>
#include <warpfold/runtime/cpu/threads.hpp>
#include <warpfold/runtime/cpu/watcher.hpp>

namespace warpfold::detail::on_cpu {

/// Hands out tiles in rising order, until none is left or a thread meets an exception.
class tile_queue {
 public:
  explicit tile_queue(int64_t tiles, watcher* watching = nullptr)
      : tiles_(tiles), watcher_(watching) {}

  bool claim(int64_t& tile) {
    if (watcher_ != nullptr) watcher_->check_in();
    tile = next_++;
    return tile < tiles_ && !abandoned_;
  }

  void announce(std::atomic<bool>& flag) {
    flag = true;
    room_.wake_all();
  }

  /// False if the work was abandoned, so that the flag may never be announced.
  bool await(const std::atomic<bool>& flag) {
    room_.wait_until([&] { return flag || abandoned_; });
    return flag;
  }

  template <class Work>
  void abandon_if_it_throws(const Work& work) {
#if defined(__cpp_exceptions)
    try {
      work();
    } catch (...) {
      if (!abandoned_.exchange(true)) failure_ = std::current_exception();
      room_.wake_all();
    }
#else
    work();
#endif
  }

  /// Call when every thread has left.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int64_t tiles_;
  watcher* watcher_;
  std::atomic<int64_t> next_{0};
  std::exception_ptr failure_;
  waiting_room room_;
  std::atomic<bool> abandoned_{false};
};

/// Owns nothing until a call is large enough to share. A fork may copy it while another thread is
/// in a call, so every single store must leave it fit for use.
class team {
 public:
  explicit team(int threads) : threads_(threads) {}
  team(team&& other) noexcept : threads_(other.threads_) { swap(other); }
  team& operator=(team&& other) noexcept {
    swap(other);
    return *this;
  }
  ~team() {
    thread_pool::drop_if_inherited(pool_);
    delete pool_;
    ::operator delete(scratch_, scratch_alignment);
  }

  int threads() const { return threads_; }
  watcher* watched_by() const { return watcher_; }

  /// For the calls from now on. Threads beyond the count sleep.
  void set_up(int threads, watcher* watching) {
    threads_ = threads;
    watcher_ = watching;
  }

  void check_in() const {
    if (watcher_ != nullptr) watcher_->check_in();
  }

  /// Gets the threads and the scratch. Nothing later can fail, so a failed call has written
  /// nothing.
  status prepare(int members, size_t scratch_bytes) {
    if (scratch_bytes > scratch_bytes_) {
      void* const larger = ::operator new(scratch_bytes, scratch_alignment, std::nothrow);
      if (larger == nullptr) return no_memory(scratch_bytes);
      void* const smaller = scratch_;
      store_in_order(scratch_, larger);
      store_in_order(scratch_bytes_, scratch_bytes);
      ::operator delete(smaller, scratch_alignment);
    }
    if (members == 1) return {};
    thread_pool::drop_if_inherited(pool_);
    if (pool_ == nullptr) store_in_order(pool_, new (std::nothrow) thread_pool);
    if (pool_ == nullptr) return no_memory(sizeof(thread_pool));
    return pool_->grow_to(members);
  }

  template <class T>
  T* scratch(size_t offset_bytes = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(scratch_) + offset_bytes);
  }

  /// Calls `work(member)`, which claims tiles until it gets none, on up to `members` threads.
  /// Rethrows the first exception.
  template <class Work>
  WF_LOCAL void share(int members, tile_queue& queue, const Work& work) {
    const auto guarded = [&](int member) { queue.abandon_if_it_throws([&] { work(member); }); };
    if (members > 1) pool_->offer(members, guarded);
    guarded(0);
    if (members > 1) {
      pool_->withdraw(members, [&] { queue.abandon_if_it_throws([&] { check_in(); }); });
    }
    queue.rethrow_failure();
  }

 private:
  static constexpr std::align_val_t scratch_alignment{256};  // no accumulator is larger

  /// After all earlier stores and before all later ones, as a forked child sees them.
  template <class T>
  static void store_in_order(T& field, T value) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    field = value;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  static status no_memory(size_t bytes) {
    return failure(errc::out_of_memory, "could not allocate %zu bytes", bytes);
  }

  void swap(team& other) noexcept {
    std::swap(threads_, other.threads_);
    std::swap(watcher_, other.watcher_);
    std::swap(pool_, other.pool_);
    std::swap(scratch_, other.scratch_);
    std::swap(scratch_bytes_, other.scratch_bytes_);
  }

  int threads_;
  watcher* watcher_ = nullptr;
  thread_pool* pool_ = nullptr;
  void* scratch_ = nullptr;
  size_t scratch_bytes_ = 0;
};

}  // namespace warpfold::detail::on_cpu
