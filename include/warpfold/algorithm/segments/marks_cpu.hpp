// Segments by flags or keys on a team of threads: a whole-array scan under the segmented operator,
// between an input that marks the heads and an output that knows the job.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/algorithm/segments/marks.hpp>
#include <warpfold/op/segmented.hpp>

namespace warpfold::detail::on_cpu {

/// Both ends of that scan. They are indexed by position, so the scan itself always runs forward.
template <class Job, class Cuts>
struct cut_call {
  using sequence = typename Job::sequence_type;
  using math = typename sequence::math_type;
  using marked_math = segmented_math<math, uint64_t>;
  using marked = typename marked_math::value;

  Job job;
  Cuts cuts;
  prefix<typename math::value> start;
  int64_t n;

  bool has_head_at(int64_t position) const {
    return is_head<sequence::is_reverse>(cuts, position, n);
  }

  marked read(int64_t position) const {
    return {reader_of(job.items, n)(position), has_head_at(position)};
  }

  void write(int64_t position, const marked& folded) const {
    if constexpr (reduces_cuts<Job>) {
      if (has_head_at(position + 1)) close_segment(int64_t(folded.heads) - 1, position, folded);
    } else {
      using result = buffered_type<typename Job::output_type, math>;
      const bool at_head = !Job::is_inclusive && has_head_at(position);
      write_item(
          job.out, sequence::index_of(position, n),
          segment_result<result, Job::is_inclusive>(job.items.math, start, folded.folded, at_head));
    }
  }

 private:
  void close_segment(int64_t segment, int64_t tail, const marked& folded) const {
    job.write_result(segment, start, folded.folded);
    if (tail + 1 == n) job.write_count(segment + 1);
    if constexpr (Job::writes_keys) {
      if (segment == 0) job.write_opening_key(cuts);
      const int64_t index = Job::key_beside(tail, n);
      if (index < n) job.write_key_beside(segment, cuts.key(index));
    }
  }
};

template <class Call>
struct marking_input {
  using value_type = typename Call::marked;

  Call call;

  value_type operator[](int64_t position) const { return call.read(position); }
};

template <class Call>
struct unmarking_output {
  struct reference {
    const Call& call;
    int64_t position;

    reference& operator=(const typename Call::marked& folded) {
      call.write(position, folded);
      return *this;
    }
  };

  Call call;

  reference operator[](int64_t position) const { return {call, position}; }
};

template <class Job>
inline constexpr bool has_separate_keys = true;
template <class Sequence, class Out, class Count, class Keys>
inline constexpr bool has_separate_keys<reduce_cut_job<Sequence, Out, Count, Keys>> =
    has_separate_items<stl::conditional_t<is_given<Keys>, Keys, Out>>;

template <class Job, class Cuts>
inline constexpr bool has_separate_items<unmarking_output<cut_call<Job, Cuts>>> =
    has_separate_items<typename Job::output_type> && has_separate_keys<Job>;

/// Job is a scan_job or a reduce_cut_job.
template <class Job, class Cuts>
status by_cuts(team& workers, const Job& job, const Cuts& cuts) {
  using call_type = cut_call<Job, Cuts>;
  using marked = typename call_type::marked;
  using items = sequence<typename call_type::marked_math, marking_input<call_type>, prefix<marked>,
                         none, false>;
  const call_type call{job, cuts, job.items.start(), job.items.length()};
  if constexpr (reduces_cuts<Job>) {
    if (call.n == 0) job.write_count(0);
  }
  return on_cpu::scan(
      workers, scan_job<items, unmarking_output<call_type>, none, Job::is_inclusive>{
                   {call}, {{call}, call.n, {blank<marked>(), false}, {}, {job.items.math}}, {}});
}

}  // namespace warpfold::detail::on_cpu
