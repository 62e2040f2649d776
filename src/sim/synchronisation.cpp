#include "synchronisation.hpp"

#include "scheduler.hpp"

namespace warpfold::detail::simulator {
namespace {

[[noreturn]] void fail_lane_exited(const thread_state& waiting, const meeting& at, unsigned gone) {
  waiting.run->fail([&] { return missing_lane(waiting, at, lowest_lane(gone), "has exited"); });
}

/// The slow path of meet_lanes: the call itself is wrong, whatever the other lanes do.
[[noreturn]] void fail_lane_unreachable(const thread_state& self, const meeting& at, int source) {
  self.run->fail([&] {
    if ((at.lanes & self.lane_bit()) == 0) {
      return missing_lane(self, at, self.lane, "is the caller and is not in the mask");
    }
    const bool exists = (self.warp->existing >> source & 1U) != 0;
    return missing_lane(self, at, source,
                        exists ? "is read but is not in the mask" : "is read but does not exist");
  });
}

/// Every lane of a meeting passes through here, the first by opening it.
meeting& join_meeting(warp_state& warp, const warp_operation& operation, unsigned lanes) {
  for (meeting& open : warp.meetings) {
    if (open.operation == &operation && open.lanes == lanes) return open;
  }
  return warp.meetings.emplace_back(meeting{&operation, lanes, 0});
}

template <class Predicate>
unsigned lanes_where(unsigned lanes, Predicate holds) {
  unsigned found = 0;
  for (int lane = 0; lane < hw::warp_size; ++lane) {
    if ((lanes >> lane & 1U) != 0 && holds(lane)) found |= 1U << lane;
  }
  return found;
}

/// Results are handed out at once, since a lane may offer its next word before another resumes.
void conclude(scheduler& run, warp_state& warp, meeting& full) {
  const auto combine = full.operation->combine;
  const uint32_t combined = combine != nullptr ? combine(warp.offered, full.lanes) : 0;
  for (unsigned rest = full.lanes; rest != 0; rest &= rest - 1) {
    const int lane = lowest_lane(rest);
    if (full.operation->matches) {
      warp.received[lane] = lanes_where(
          full.lanes, [&](int other) { return warp.offered[other] == warp.offered[lane]; });
    } else {
      warp.received[lane] = combine != nullptr ? combined : warp.offered[warp.source[lane]];
    }
  }
  run.make_ready(warp, full.lanes);
  full = warp.meetings.back();
  warp.meetings.pop_back();
}

}  // namespace

uint32_t meet_lanes(const warp_operation& operation, unsigned lanes, uint32_t word, int source,
                    call_site site) {
  thread_state& self = calling_thread();
  warp_state& warp = *self.warp;
  self.waits_at = site;

  // A GPU ignores the bits of lanes past the end of a partial warp.
  const unsigned members = lanes & warp.existing;
  const unsigned needed = self.lane_bit() | 1U << source;
  if ((members & needed) != needed) fail_lane_unreachable(self, {&operation, members, 0}, source);
  meeting& joined = join_meeting(warp, operation, members);
  if ((members & warp.exited) != 0) fail_lane_exited(self, joined, members & warp.exited);

  warp.offered[self.lane] = word;
  warp.source[self.lane] = static_cast<uint8_t>(source);
  joined.arrived |= self.lane_bit();
  if (joined.arrived == members) conclude(*self.run, warp, joined);
  self.run->suspend(self);
  return warp.received[self.lane];
}

// A GPU runs together whichever lanes it can. Here those are the lanes at one line once no other
// lane of the warp can run. The wait is bounded, since another lane may be spinning on this one.
unsigned converge_lanes(call_site site) {
  constexpr int most_turns = 1024;
  thread_state& self = calling_thread();
  warp_state& warp = *self.warp;
  self.waits_at = site;
  warp.converging |= self.lane_bit();
  for (int turn = 0; turn < most_turns; ++turn) {
    self.run->yield(self);
    if ((warp.converging & self.lane_bit()) == 0) return warp.received[self.lane];
    if ((warp.ready & ~warp.converging) == 0) break;
  }
  const unsigned together = lanes_where(
      warp.converging, [&](int lane) { return same_site(warp.threads[lane].waits_at, site); });
  warp.converging &= ~together;
  for (unsigned rest = together; rest != 0; rest &= rest - 1) {
    warp.received[lowest_lane(rest)] = together;
  }
  return together;
}

void record_exit(thread_state& self) {
  block_state& block = *self.block;
  warp_state& warp = *self.warp;
  for (const meeting& open : warp.meetings) {
    if ((open.lanes & self.lane_bit()) != 0) {
      fail_lane_exited(warp.threads[lowest_lane(open.arrived)], open, self.lane_bit());
    }
  }
  require_no_barrier_needs(self);
  warp.exited |= self.lane_bit();
  block.last_exited = block.cluster->last_exited = &self;
  ++block.exited;
}

void fail_stopped(const char* cause) {
  const thread_state& self = calling_thread();
  self.run->fail([&] { return "stopped in " + name_of(self) + ": " + cause; });
}

void fail_shuffle_width(int width, call_site site) {
  const thread_state& self = calling_thread();
  self.run->fail([&] {
    return "bad shuffle: " + name_of(self) + " gives a width of " + std::to_string(width) + " at " +
           name_of(site) + ", which is not a power of two from 1 to 32";
  });
}

}  // namespace warpfold::detail::simulator
