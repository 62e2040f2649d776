// The barriers of a block, of some of its warps and of a cluster.
#include "scheduler.hpp"
#include "synchronisation.hpp"

namespace warpfold::detail::simulator {
namespace {

[[noreturn]] void fail_divergent(const thread_state& waiting, const thread_state& other) {
  waiting.run->fail([&] { return divergent_barrier(waiting, other, what_holds(other)); });
}

[[noreturn]] void fail_after_exit(const thread_state& waiting, const thread_state& gone) {
  waiting.run->fail([&] { return divergent_barrier(waiting, gone, "has exited"); });
}

/// `gone` is a thread that the barrier needs and that has exited, if there is one.
void arrive(thread_state& self, barrier_state& barrier, call_site site, const thread_state* gone) {
  self.waits_at = site;
  self.waits_in = &barrier;
  if (gone != nullptr) fail_after_exit(self, *gone);
  if (barrier.first == nullptr) barrier.first = &self;
  if (!same_site(site, barrier.first->waits_at)) fail_divergent(*barrier.first, self);
}

void open(scheduler& run, barrier_state& barrier) {
  for (warp_state* warp : barrier.full_warps) {
    run.make_ready(*warp, std::exchange(warp->at_barrier, 0));
  }
  barrier.full_warps.clear();
  barrier.first = nullptr;
  barrier.last_votes = std::exchange(barrier.votes, 0);
}

/// As on a GPU, a barrier counts warps, and a warp arrives with its last lane.
void wait_for_warps(thread_state& self, barrier_state& barrier, size_t warps) {
  warp_state& warp = *self.warp;
  if (warp.at_barrier != 0) {
    const thread_state& earlier = warp.threads[lowest_lane(warp.at_barrier)];
    if (earlier.waits_in != &barrier) fail_divergent(earlier, self);
  }
  warp.at_barrier |= self.lane_bit();
  if (warp.at_barrier == warp.existing) {
    barrier.full_warps.push_back(&warp);
    if (barrier.full_warps.size() == warps) open(*self.run, barrier);
  }
  self.run->suspend(self);
}

[[noreturn]] void fail_bad_barrier(const thread_state& self, int number, int threads,
                                   call_site site) {
  self.run->fail([&] {
    return "bad barrier: " + name_of(self) + " waits for " + std::to_string(threads) +
           " threads at barrier " + std::to_string(number) + " at " + name_of(site) +
           ", but the number must be from 1 to " + std::to_string(hw::last_barrier) +
           " and the threads whole warps of the block";
  });
}

}  // namespace

void block_barrier(call_site site) {
  thread_state& self = calling_thread();
  block_state& block = *self.block;
  arrive(self, block.barriers[0], site, block.last_exited);
  wait_for_warps(self, block.barriers[0], block.warps.size());
}

int count_at_block_barrier(bool vote, call_site site) {
  barrier_state& barrier = calling_thread().block->barriers[0];
  barrier.votes += vote ? 1 : 0;
  block_barrier(site);
  return barrier.last_votes;
}

void named_barrier(int number, int threads, call_site site) {
  thread_state& self = calling_thread();
  const warp_state& warp = *self.warp;
  const size_t warps = threads / hw::warp_size;
  if (number == 0 && threads == int(self.block->warps.size()) * hw::warp_size) {
    block_barrier(site);
    return;
  }
  if (number < 1 || number > hw::last_barrier || threads % hw::warp_size != 0 || warps < 1 ||
      warps > self.block->warps.size()) {
    fail_bad_barrier(self, number, threads, site);
  }
  barrier_state& barrier = self.block->barriers[number];
  if (barrier.first == nullptr) barrier.named_warps = warps;
  arrive(self, barrier, site, warp.exited != 0 ? &warp.threads[lowest_lane(warp.exited)] : nullptr);
  if (barrier.named_warps != warps) {
    self.run->fail([&] {
      return divergent_barrier(*barrier.first, self, "waits there for another number of threads");
    });
  }
  wait_for_warps(self, barrier, warps);
}

void cluster_barrier(call_site site) {
  thread_state& self = calling_thread();
  cluster_state& cluster = *self.block->cluster;
  arrive(self, cluster.barrier, site, cluster.last_exited);
  wait_for_warps(self, cluster.barrier, cluster.blocks.size() * self.block->warps.size());
}

void require_no_barrier_needs(const thread_state& leaving) {
  const warp_state& warp = *leaving.warp;
  if (warp.at_barrier != 0) fail_after_exit(warp.threads[lowest_lane(warp.at_barrier)], leaving);
  for (const barrier_state* barrier :
       {&leaving.block->barriers[0], &leaving.block->cluster->barrier}) {
    if (barrier->first != nullptr) fail_after_exit(*barrier->first, leaving);
  }
}

}  // namespace warpfold::detail::simulator
