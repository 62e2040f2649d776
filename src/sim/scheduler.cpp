#include "scheduler.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "synchronisation.hpp"

namespace warpfold::detail::simulator {

void stop_outside_launch() {
  std::fputs(
      "warpfold: a function for GPU threads was called on the host, outside "
      "wf::sim::device::launch\n",
      stderr);
  std::abort();
}

scheduler::scheduler(const sim::config& settings, const launch_shape& shape, kernel_ref kernel)
    : settings_(settings),
      shape_(shape),
      kernel_(kernel),
      random_(settings.seed),
      queue_(volume(shape.grid) / volume(shape.cluster), settings.order, settings.seed) {}

scheduler::~scheduler() {
  size_t index = 0;
  for (const cluster_state& cluster : clusters_) {
    for (const block_state& block : cluster.blocks) {
      for (const thread_state& thread : block.threads) {
        fibers()[index] = thread.context;
        if (live_blocks_ != 0) fibers().restart(index);
        ++index;
      }
    }
  }
}

// Tests make many short-lived devices, so the fibers belong to the host thread.
fiber_pool& scheduler::fibers() {
  thread_local fiber_pool pool(thread_main);
  return pool;
}

status scheduler::run() {
  const size_t places = std::min(resident_clusters(settings_, shape_), queue_.remaining());
  const size_t blocks = volume(shape_.cluster);
  const size_t threads = volume(shape_.block);
  WF_DETAIL_TRY(fibers().reserve(places * blocks * threads, settings_.stack_bytes));
  host_.adopt_current_stack();
  clusters_.resize(places);
  size_t first_fiber = 0;
  for (cluster_state& cluster : clusters_) {
    cluster.blocks.resize(blocks);
    for (block_state& block : cluster.blocks) {
      block.cluster = &cluster;
      WF_DETAIL_TRY(build_block(block, first_fiber));
      first_fiber += threads;
    }
    start_next_cluster(cluster);
  }
  switch_into(host_, begin_turn());
  if (thrown_) std::rethrow_exception(thrown_);
  return outcome_;
}

status scheduler::build_block(block_state& block, size_t first_fiber) {
  block.dynamic_shared = block.shared.add(nullptr, shape_.shared_bytes, hw::chunk_bytes);
  if (block.dynamic_shared == nullptr) {
    return {errc::out_of_memory, "no memory for the shared memory of the resident blocks"};
  }
  const size_t threads = volume(shape_.block);
  block.threads.resize(threads);
  block.warps.resize((threads + hw::warp_size - 1) / hw::warp_size);
  for (size_t rank = 0; rank < threads; ++rank) {
    thread_state& thread = block.threads[rank];
    thread.context = fibers()[first_fiber + rank];
    thread.run = this;
    thread.block = &block;
    thread.warp = &block.warps[rank / hw::warp_size];
    thread.lane = static_cast<int>(rank % hw::warp_size);
    thread.place = {index_of_rank(rank, shape_.block), {}, shape_.block, shape_.grid};
    if (thread.lane == 0) thread.warp->threads = &thread;
    thread.warp->existing |= thread.lane_bit();
  }
  return {};
}

void scheduler::start_next_cluster(cluster_state& cluster) {
  const uint64_t next = queue_.pop();
  cluster.live_blocks = cluster.blocks.size();
  cluster.last_exited = nullptr;
  for (size_t rank = 0; rank < cluster.blocks.size(); ++rank) {
    start_block(cluster.blocks[rank], index_of_block(shape_, next, rank));
  }
}

void scheduler::start_block(block_state& block, index3 index) {
  for (thread_state& thread : block.threads) {
    thread.place.block = index;
    thread.reads = {};
  }
  block.shared.poison();
  block.exited = 0;
  block.last_exited = nullptr;
  // Blocks and warps differ widely in pace, so that later ones overtake earlier ones.
  const uint32_t block_pace = 16U << random_.below(6);
  for (warp_state& warp : block.warps) {
    warp.exited = 0;
    warp.longest_turn = block_pace << random_.below(4);
    make_ready(warp, warp.existing);
  }
  ++live_blocks_;
}

void scheduler::thread_main() {
  for (;;) {
    thread_state& self = calling_thread();
    self.run->call_kernel();
    self.run->retire(self);
  }
}

void scheduler::call_kernel() {
#if defined(__cpp_exceptions)
  try {
    kernel_.call(kernel_.kernel);
    return;
  } catch (...) {
    thrown_ = std::current_exception();
  }
  abandon();
#else
  kernel_.call(kernel_.kernel);
#endif
}

// The fiber may resume in a later launch, so nothing here can follow the switch.
void scheduler::retire(thread_state& self) {
  finish_copies();
  record_exit(self);
  note_progress();
  if (self.block->finished()) {
    if (!self.block->bulk_copies.empty()) {
      fail([&] {
        return "bad copy: " + name_of(self) +
               " is the last of its block to exit, and no thread has waited for a bulk copy";
      });
    }
    retire_block(*self.block);
    if (live_blocks_ == 0) {
      return_to_host();
      return;
    }
  }
  suspend(self);
}

void scheduler::retire_block(block_state& block) {
  --live_blocks_;
  if (--block.cluster->live_blocks != 0) {
    block.shared.poison();  // for the blocks that still hold addresses in it
  } else if (queue_.remaining() != 0) {
    start_next_cluster(*block.cluster);
  }
}

warp_state& scheduler::begin_turn() {
  // A plain store is invisible, so pollers get a look now and then even while others are busy. Ever
  // more rarely, or a crowd of them would never all be found waiting at once.
  if (!polling_warps_.empty() && ++turns_since_wake_ >= turns_between_wakes_) {
    turns_between_wakes_ *= 2;
    wake_pollers();
  }
  for (;;) {
    if (candidates_.empty()) {
      if (polling_warps_.empty() || stalls_.note_stall()) {
        fail([&] { return describe_hang(clusters_, queue_, shape_); });
      }
      wake_pollers();
    }
    warp_state*& pick = candidates_[random_.below(static_cast<uint32_t>(candidates_.size()))];
    if (pick->ready != 0) {
      turn_left_ = 1 + random_.below(pick->longest_turn);
      return *pick;
    }
    pick->listed = false;
    pick = candidates_.back();
    candidates_.pop_back();
  }
}

void scheduler::poll(thread_state& self, bool declared) {
  if (self.warp->polling == 0) polling_warps_.push_back(self.warp);
  self.warp->polling |= self.lane_bit();
  stalls_.note_poll(declared);
  suspend(self);
}

void scheduler::note_write() {
  note_progress();
  wake_pollers();
}

void scheduler::note_progress() {
  stalls_.note_progress();
  turns_between_wakes_ = usual_turns_between_wakes;
}

void scheduler::wake_pollers() {
  for (warp_state* warp : polling_warps_) make_ready(*warp, std::exchange(warp->polling, 0));
  polling_warps_.clear();
  turns_since_wake_ = 0;
  stalls_.note_wake();
}

void scheduler::fail_overflow(const thread_state& self) {
  fail([&] {
    return "stack overflow: " + name_of(self) + " needs more than the " +
           std::to_string(settings_.stack_bytes) + " bytes of config::stack_bytes";
  });
}

void scheduler::return_to_host() { std::exchange(running, nullptr)->context.switch_to(host_); }

void scheduler::abandon() {
  return_to_host();
  std::abort();  // nothing resumes a fiber after this
}

const position& current_position() { return calling_thread().place; }
int current_lane() { return calling_thread().lane; }
int current_cluster_size() {
  return static_cast<int>(calling_thread().block->cluster->blocks.size());
}
int current_rank_in_cluster() {
  const block_state* block = calling_thread().block;
  return static_cast<int>(block - block->cluster->blocks.data());
}
void observe_switches(void (*observer)(const position&)) { switch_observer = observer; }

}  // namespace warpfold::detail::simulator
