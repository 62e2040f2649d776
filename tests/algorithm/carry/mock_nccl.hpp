// NCCL and the little of CUDA that wf::nccl_shards uses, on the host. The communicator is rank 0 of
// two, and rank 1 sends what rank 0 does.
#pragma once

#include <nccl.h>

#include <atomic>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): nccl.h declares it
struct ncclComm {
  static constexpr int device = 3;

  bool is_blocking = true;
  std::vector<unsigned char> from_rank_1;  ///< if it sends something else
  std::atomic<bool> has_dead_rank{false};  ///< a blocking gather waits for as long as this holds
  std::atomic<bool> is_in_gather{false};
  bool is_in_group = false;  ///< its work waits for ncclGroupEnd, whichever thread adds more
  int polls_left = 0;        ///< before a gather that does not block is queued
};

namespace wf_test {

/// The gathers and the steps of events so far, each with its stream.
std::string& queued_work();

}  // namespace wf_test
