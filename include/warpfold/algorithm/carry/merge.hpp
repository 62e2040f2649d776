// The kernel that merges the summaries of neighbouring ranges: a tree of pairs, a warp to each.
#pragma once

#include <warpfold/algorithm/carry/job.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail {

/// `carried` covers from `first` up to `begin`, and takes in `count` summaries that follow it, each
/// `step` from the last. The merge overwrites some of those. `items` gives only the operator and
/// init.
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

/// `earlier`, which starts at `first`, takes in `later`. Each of `Lanes` threads takes some levels.
template <int Lanes, class Math, class Value>
WF_INLINE void merge_pair(const Math& math, summary<Value>& earlier, int64_t first,
                          const summary<Value>& later, int lane) {
  const seam at{first, later.first, later.last};
  if (at.middle == at.last) return;
  auto across = blank<Value>();
  if (at.is_inside_block()) {
    const auto half = [&](int level, bool is_earlier, const Value& /*joined*/) {
      return (is_earlier ? earlier.left : later.right)[level];
    };
    across = total_across(math, at, later.right[lowest_bit_of(at.middle)], half);
  }
  if constexpr (Lanes > 1) hw::sync_warp();
  WF_UNROLL
  for (int level = 0; level < summary_levels; level += Lanes) {
    if (level + lane < summary_levels) merge_level(at, level + lane, earlier, later, across);
  }
  if (lane != 0) return;
  earlier.first = at.first;
  earlier.last = at.last;
}

/// A block merges this many summaries, which fit its shared memory if the values are narrow.
constexpr int summaries_a_block = 32;

WF_HOST_DEVICE constexpr bool merges_in_shared(size_t value_bytes) { return value_bytes <= 8; }

/// One block finishes the job. Of several, each leaves its summaries merged into the first of them.
template <class Job>
struct merge_kernel {
  using math = typename Job::sequence_type::math_type;
  using value = typename Job::value;
  static constexpr int max_threads = summaries_a_block / 2 * hw::warp_size;
  static constexpr int resident_blocks = 1;

  Job job;

  WF_INLINE void operator()() const {
    const int warp = int(hw::thread_index().x) / hw::warp_size;
    const int lane = int(hw::thread_index().x) % hw::warp_size;
    const int skipped = int(hw::block_index().x) * summaries_a_block;
    const int count = lesser(job.count - skipped, summaries_a_block);
    summary<value>* const own = job.later + int64_t{skipped} * job.step;
    summary<value>* list = own;
    int64_t step = job.step;
    if constexpr (merges_in_shared(sizeof(value))) {
      list = reinterpret_cast<summary<value>*>(hw::dynamic_shared());
      for (int i = 2 * warp; i < lesser(2 * warp + 2, count); ++i)
        copy(list[i], own[i * step], lane);
      step = 1;
      hw::sync_warp();
    }
    WF_NO_UNROLL
    for (int width = 1; width < count; width *= 2) {
      const int pair = 2 * width * warp;
      if (pair + width < count) {
        merge_pair<hw::warp_size>(job.items.math, list[pair * step], list[pair * step].first,
                                  list[(pair + width) * step], lane);
      }
      hw::sync_block();
    }
    if (warp != 0) return;
    if (hw::grid_extent().x != 1) {
      if constexpr (merges_in_shared(sizeof(value))) copy(*own, *list, lane);
      return;
    }

    const int64_t end = count == 0 ? job.begin : list->last;
    if (count != 0) merge_pair<hw::warp_size>(job.items.math, *job.carried, job.first, *list, lane);
    hw::sync_warp();
    // With nothing before them, the same totals are nearer at hand in the list.
    const summary<value>& all = job.begin == 0 && count != 0 ? *list : *job.carried;
    if (lane == 0) job.ending.write(job.items.math, job.items.start(), all.left, end);
  }

 private:
  static WF_INLINE void copy(summary<value>& to, const summary<value>& from, int lane) {
    constexpr int words = sizeof from / sizeof(uint64_t);
    uint64_t loaded[(words - 1) / hw::warp_size + 1];
    WF_UNROLL
    for (int i = 0; i < words; i += hw::warp_size) {
      hw::load(loaded[i / hw::warp_size],
               reinterpret_cast<const uint64_t*>(&from) + lesser(i + lane, words - 1));
    }
    WF_UNROLL
    for (int i = 0; i < words; i += hw::warp_size) {
      if (i + lane < words)
        hw::store(reinterpret_cast<uint64_t*>(&to) + i + lane, loaded[i / hw::warp_size]);
    }
  }
};

}  // namespace warpfold::detail
