// The kernel that merges the summaries of neighbouring stretches: one block, a warp to each pair.
#pragma once

#include <warpfold/hw/threads.hpp>
#include <warpfold/kernel/carried/job.hpp>

namespace warpfold::detail {

/// `carried` covers from `first` up to `begin`, and takes in `count` summaries that follow it, each
/// `step` from the last. Several of those are spoilt. `items` gives only the operator and init.
template <class Sequence, class Result>
struct merge_job {
  using sequence_type = Sequence;
  using value = typename Sequence::value;

  summary<value>* carried;
  int64_t first, begin;
  summary<value>* later;
  int count, step;
  Sequence items;
  final_fold<Result> ending;
};

WF_HOST_DEVICE constexpr int max_merge_warps(size_t value_bytes) {
  return value_bytes <= 16 ? 32 : 8;
}

template <class Job>
struct merge_kernel {
  using math = typename Job::sequence_type::math_type;
  using value = typename Job::value;
  static constexpr int max_threads = max_merge_warps(sizeof(value)) * hw::warp_size;
  static constexpr int resident_blocks = 1;

  Job job;

  WF_INLINE void operator()() const {
    const int warps = int(hw::block_extent().x) / hw::warp_size;
    const int warp = int(hw::thread_index().x) / hw::warp_size;
    const int lane = int(hw::thread_index().x) % hw::warp_size;
    WF_NO_UNROLL
    for (int width = 1; width < job.count; width *= 2) {
      WF_NO_UNROLL
      for (int pair = 2 * width * warp; pair + width < job.count; pair += 2 * width * warps) {
        summary<value>& earlier = job.later[pair * job.step];
        merge_pair(earlier, earlier.first, job.later[(pair + width) * job.step], lane);
      }
      hw::sync_block();
    }
    if (warp != 0) return;

    const int64_t end = job.count == 0 ? job.begin : job.later->last;
    if (job.count != 0) merge_pair(*job.carried, job.first, *job.later, lane);
    hw::sync_warp();
    if (lane == 0) job.ending.write(job.items.math, job.items.start(), job.carried->left, end);
  }

 private:
  WF_INLINE void merge_pair(summary<value>& earlier, int64_t first, const summary<value>& later,
                            int lane) const {
    const seam at{first, later.first, later.last};
    if (at.middle == at.last) return;
    auto across = blank<value>();
    if (at.is_inside_block()) across = total_across(job.items.math, at, earlier, later);
    hw::sync_warp();
    WF_UNROLL
    for (int level = 0; level < summary_levels; level += hw::warp_size) {
      if (level + lane < summary_levels) merge_level(at, level + lane, earlier, later, across);
    }
    if (lane != 0) return;
    earlier.first = at.first;
    earlier.last = at.last;
  }
};

}  // namespace warpfold::detail
