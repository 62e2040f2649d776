// Runs one launch: starts clusters as places come free, and picks the thread to run next.
#pragma once

#include <algorithm>
#include <exception>
#include <warpfold/runtime/sim/device.hpp>

#include "fiber_pool.hpp"
#include "random.hpp"
#include "reports.hpp"
#include "state.hpp"

namespace warpfold::detail::simulator {

/// The simulated thread that this host thread is running, if any.
inline thread_local thread_state* running = nullptr;

inline void (*switch_observer)(const position&) = nullptr;

[[noreturn]] void stop_outside_launch();

inline thread_state& calling_thread() {
  if (running == nullptr) stop_outside_launch();
  return *running;
}

/// The blocks of a cluster run together, so there is always room for one.
inline uint64_t resident_clusters(const sim::config& settings, const launch_shape& shape) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): check_blocks refuses an empty cluster
  return std::max<uint64_t>(settings.resident_blocks / volume(shape.cluster), 1);
}

/// There is no scheduler fiber: a thread that stops picks the next and switches straight to it.
/// A random warp gets a turn of random length, in which its ready lanes run in random order. Turns
/// keep a few stacks in the cache, and let one warp or block get far ahead of another.
class scheduler {
 public:
  scheduler(const sim::config& settings, const launch_shape& shape, kernel_ref kernel);
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler();

  status run();

  const launch_shape& shape() const { return shape_; }

  void make_ready(warp_state& warp, unsigned lanes) {
    warp.ready |= lanes;
    if (!std::exchange(warp.listed, true)) candidates_.push_back(&warp);
  }

  /// Returns once `self` has been made ready and then picked.
  void suspend(thread_state& self) {
    if (self.context.overflowed()) fail_overflow(self);
    if (self.warp->ready == 0 || --turn_left_ == 0) {
      switch_into(self.context, begin_turn());
    } else {
      switch_into(self.context, *self.warp);
    }
  }

  void yield(thread_state& self) {
    make_ready(*self.warp, self.lane_bit());
    suspend(self);
  }

  /// Sets `self` aside until a write, or the lack of other work, makes another look worthwhile.
  void poll(thread_state& self, bool declared);
  void note_write();

  /// Ends the launch. No fiber is unwound, so the text is built in a frame that has returned.
  template <class Describe>
  [[noreturn]] void fail(Describe describe) {
    outcome_ = status(errc::kernel_fault, describe());
    abandon();
  }

 private:
  static constexpr uint64_t usual_turns_between_wakes = 64;

  void switch_into(fiber& from, warp_state& warp) {
    thread_state& next = warp.threads[random_.lane_of(warp.ready)];
    warp.ready &= ~next.lane_bit();
    running = &next;
    if (switch_observer != nullptr) switch_observer(next.place);
    if (&next.context != &from) from.switch_to(next.context);
  }

  static fiber_pool& fibers();
  static void thread_main();
  status build_block(block_state& block, size_t first_fiber);
  void start_next_cluster(cluster_state& cluster);
  void start_block(block_state& block, index3 index);
  void retire_block(block_state& block);
  void call_kernel();
  void retire(thread_state& self);
  warp_state& begin_turn();
  void note_progress();
  void wake_pollers();
  [[noreturn]] void fail_overflow(const thread_state& self);
  void return_to_host();
  [[noreturn]] void abandon();

  sim::config settings_;
  launch_shape shape_;
  kernel_ref kernel_;
  random_source random_;
  cluster_queue queue_;
  std::vector<cluster_state> clusters_;
  size_t live_blocks_ = 0;

  std::vector<warp_state*> candidates_;  ///< every warp with a ready lane, and perhaps others
  uint32_t turn_left_ = 0;

  std::vector<warp_state*> polling_warps_;
  uint64_t turns_since_wake_ = 0;
  uint64_t turns_between_wakes_ = usual_turns_between_wakes;
  stall_watch stalls_;

  fiber host_;
  status outcome_;
  std::exception_ptr thrown_;
};

}  // namespace warpfold::detail::simulator
