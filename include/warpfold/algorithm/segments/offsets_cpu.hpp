// Segments by offsets on a team of threads. Threads share out the short segments, and then work
// together on each long one as on a whole array.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/tile/offset_list.hpp>

namespace warpfold::detail::on_cpu {

/// An iterator from its item `first` on. It need not have more than operator[].
template <class Iterator>
struct skipping {
  using value_type = value_of<Iterator>;

  mutable Iterator whole;
  int64_t first;

  decltype(auto) operator[](int64_t index) const { return whole[first + index]; }
};

template <class Iterator>
auto from_item(const Iterator& whole, int64_t first) {
  if constexpr (stl::is_pointer_v<Iterator>) {
    return whole + first;
  } else {
    return skipping<Iterator>{whole, first};
  }
}

/// One segment's positions.
struct segment_range {
  int64_t segment, begin, end;

  int64_t length() const { return end - begin; }
};

/// Does the job for one segment. `workers` is the team, or one of a single thread.
template <class Job>
status work_on(team& workers, const Job& job, const offset_list& offsets,
               const segment_range& range) {
  using all = typename Job::sequence_type;
  const int64_t lowest = offsets.is_reverse ? offsets.length - range.end : range.begin;
  auto in = on_cpu::from_item(job.items.in, lowest);
  auto out =
      on_cpu::from_item(job.out, Job::is_scan ? lowest : offsets.result_index(range.segment));
  using part = sequence<math_of<Job>, decltype(in), decltype(all::init), none, all::is_reverse>;
  const part items{in, range.length(), job.items.init, {}, job.items.math};
  if constexpr (Job::is_scan) {
    return on_cpu::fold(workers,
                        scan_job<part, decltype(out), none, Job::is_inclusive>{out, items, {}});
  } else {
    return on_cpu::fold(workers, reduce_job<part, decltype(out)>{out, items});
  }
}

/// Equal shares of the path, each moved back to the start of a segment. They never overlap,
/// whatever the offsets hold.
class segment_shares {
 public:
  static constexpr int max_shares = 256;

  segment_shares(const offset_list& offsets, int shares) : offsets_(offsets) {
    const int64_t share_steps = offsets.steps() / shares + 1;
    for (int i = 0; i <= shares; ++i) {
      const int64_t segment = offsets.find(i * share_steps).segment;
      edges_[i] = {segment, greater(offsets.start_of(segment), i == 0 ? 0 : edges_[i - 1].begin)};
    }
  }

  /// Only a share's first segment can be longer than a share.
  template <class Visit>
  void for_each_segment(int64_t share, bool only_first, Visit visit) const {
    const edge& next = edges_[share + 1];
    int64_t begin = edges_[share].begin;
    for (int64_t segment = edges_[share].segment; segment < next.segment; ++segment) {
      const int64_t end = clamped(offsets_.start_of(segment + 1), begin, next.begin);
      visit(segment_range{segment, begin, end}, segment == edges_[share].segment);
      if (only_first) return;
      begin = end;
    }
  }

 private:
  struct edge {
    int64_t segment, begin;
  };

  offset_list offsets_;
  edge edges_[max_shares + 1];
};

/// Job is a scan_job or a reduce_job.
template <class Job>
status by_offsets(team& workers, const Job& job, const offset_list& offsets) {
  using sequence = typename Job::sequence_type;
  const int members = has_separate_items<typename Job::output_type>
                          ? members_for<sequence>(workers, offsets.steps())
                          : 1;
  const int count = members == 1 ? 1 : lesser(8 * members, +segment_shares::max_shares);
  const segment_shares shares(offsets, count);
  const auto is_long = [&](const segment_range& range, bool is_first) {
    return is_first && members > 1 && range.length() > offsets.steps() / count &&
           members_for<sequence>(workers, range.length()) > 1;
  };

  tile_queue queue(count);
  const auto take_short_segments = [&](int /*member*/) {
    const Job own = job;
    team alone(1);
    for (int64_t share = 0; queue.claim(share);) {
      shares.for_each_segment(share, false, [&](const segment_range& range, bool is_first) {
        if (!is_long(range, is_first)) on_cpu::work_on(alone, own, offsets, range);
      });
    }
  };
  if (members == 1) {
    take_short_segments(0);
    return {};
  }
  WF_DETAIL_TRY(workers.prepare(members, 0));
  workers.share(members, queue, take_short_segments);

  status outcome;
  for (int share = 0; share < count && outcome.ok(); ++share) {
    shares.for_each_segment(share, true, [&](const segment_range& range, bool is_first) {
      if (is_long(range, is_first)) outcome = on_cpu::work_on(workers, job, offsets, range);
    });
  }
  return outcome;
}

}  // namespace warpfold::detail::on_cpu
