// Segments by flags or keys on a team of threads: a whole-array scan under the segmented operator,
// between an input that marks the heads and an output that knows the job.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/algorithm/segments/marks.hpp>
#include <warpfold/op/segmented.hpp>

namespace warpfold::detail::on_cpu {

/// Both ends of that scan: read, it gives an item with its head; assigned, it writes a result. It
/// is indexed by position, so the scan itself always runs forward. Job is a marked_job.
template <class Job>
struct marked_ends {
  using math = math_of<Job>;
  using marked_math = segmented_math<math, uint64_t>;
  using value_type = typename marked_math::value;
  static constexpr bool is_reverse = Job::sequence_type::is_reverse;

  struct reference {
    const marked_ends& ends;
    int64_t position;

    operator value_type() const {
      return {reader_of(ends.job.items, {0, ends.n})(position), ends.has_head_at(position)};
    }
    reference& operator=(const value_type& folded) {
      ends.write(position, folded);
      return *this;
    }
  };

  Job job;
  prefix<typename math::value> start;
  int64_t n;

  reference operator[](int64_t position) const { return {*this, position}; }

 private:
  bool has_head_at(int64_t position) const { return is_head<is_reverse>(job.marks, position, n); }

  void write(int64_t position, const value_type& reached) const {
    if constexpr (Job::is_scan) {
      const bool at_head = !Job::is_inclusive && has_head_at(position);
      write_item(job.out, index_of<is_reverse>(position, n),
                 segment_result<result_of<Job>, Job::is_inclusive>(job.items.math, start,
                                                                   reached.folded, at_head));
    } else if (has_head_at(position + 1)) {
      const int64_t segment = int64_t(reached.heads) - 1;
      job.write_result(segment, start, reached.folded);
      if (position + 1 == n) job.write_count(segment + 1);
      if constexpr (Job::writes_keys) {
        if (segment == 0) job.write_opening_key(job.marks);
        const int64_t index = Job::key_beside(position, n);
        if (index < n) job.write_key_beside(segment, job.marks.key(index));
      }
    }
  }
};

template <class Job, class = void>
inline constexpr bool has_separate_keys = true;
template <class Job>
inline constexpr bool has_separate_keys<Job, stl::enable_if_t<Job::writes_keys>> =
    has_separate_items<decltype(Job::keys)>;

template <class Job>
inline constexpr bool has_separate_items<marked_ends<Job>> =
    has_separate_items<typename Job::output_type> && has_separate_keys<Job>;

template <class Job>
status by_marks(team& workers, const Job& job) {
  using ends = marked_ends<Job>;
  using value = typename ends::value_type;
  using items = sequence<typename ends::marked_math, ends, prefix<value>, none, false>;
  const ends both{job, job.items.start(), job.items.length()};
  if (both.n == 0) job.write_for_no_items();
  return on_cpu::fold(workers,
                      scan_job<items, ends, none, Job::is_inclusive>{
                          both, {both, both.n, {blank<value>(), false}, {}, {job.items.math}}, {}});
}

}  // namespace warpfold::detail::on_cpu
