// A call that continues a summary, on a team of threads. Its tiles are aligned blocks of the whole
// sequence, and so are smaller towards its two ends.
#pragma once

#include <warpfold/algorithm/carry/merge.hpp>
#include <warpfold/algorithm/cpu_tiles.hpp>

namespace warpfold::detail::on_cpu {

/// Changes the summary last, so that an exception leaves it as it was.
template <class Job>
status continue_summary(team& workers, const Job& job) {
  using value = typename Job::value;
  const auto& math = job.items.math;
  stl::conditional_t<Job::is_scan, scan_state<math_of<Job>>, prefix<value>> state(
      job.items.start());
  if constexpr (Job::is_scan) {
    for (block_walk before(0, job.begin); !before.is_done();) {
      const aligned_block block = before.take();
      state.append(math, job.carried->left[block.level], block.index());
    }
  }
  summary<value> longer = *job.carried;
  const auto append = [&](const aligned_block& tile, const value& total) {
    append_block(math, longer.left, longer.right, job.first, tile.position, tile.level, total);
  };
  const call_range range{job.begin, job.items.capacity};
  WF_DETAIL_TRY(fold_tiles(workers, members_for(workers, job, range.n), job, range, state, append));
  longer.first = job.first;
  longer.last = job.end();
  job.ending.write(job.items.math, job.items.start(), longer.left, longer.last);
  *job.carried = longer;
  return {};
}

/// For a merge_job.
template <class Job>
status merge(const Job& job) {
  summary<typename Job::value>& merged = *job.carried;
  for (int i = 0; i < job.count; ++i) {
    merge_pair<1>(job.items.math, merged, job.first, job.later[i * job.step], 0);
  }
  const int64_t end = job.count == 0 ? job.begin : job.later[(job.count - 1) * job.step].last;
  job.ending.write(job.items.math, job.items.start(), merged.left, end);
  return {};
}

}  // namespace warpfold::detail::on_cpu
