// Plans a scan's backward call, and takes it through its passes on any backend.
#pragma once

#include <utility>
#include <warpfold/algorithm/axis/backward/call.hpp>
#include <warpfold/algorithm/axis/backward/two_way_kernel.hpp>

namespace warpfold::detail {

/// Of the values of the two ways.
struct way_bytes {
  int64_t there, back;
};

template <class Formula, bool HasMarks>
constexpr way_bytes way_bytes_of() {
  using run = two_way_run<Formula, HasMarks>;
  return {sizeof(typename run::there::value), sizeof(typename run::back::value)};
}

class two_way_plan {
 public:
  /// A group has at most `most_runs`, and a level's team `most_threads`. The CPU has no
  /// `multiprocessors`.
  two_way_plan(const backward_call& call, way_bytes bytes, int most_runs, int most_threads,
               int multiprocessors = 0)
      : bytes_(bytes) {
    schedule_.lines = lines_of(call);
    schedule_.is_exclusive = call.is_exclusive;
    schedule_.marks = call.marks_to_read();
    const line_set& lines = schedule_.lines;
    lines_ = count_lines(lines);
    choose_neighbours();
    choose_groups(int64_t(call.input().item_bytes), most_runs);
    most_team_bits_ = log2_of(most_threads);
    finder = call.finder();
    finder.window_bits = group_bits(0);
    walks_ = multiprocessors != 0 && suits_walks(call, lines_ / multiprocessors);
    if (walks_) {
      schedule_.run_bits = 0;
      bytes_.back = 0;
      slots_ = windows(0);
      return;
    }
    while (windows(levels_) != 0) slots_ += windows(levels_++);
  }

  segment_finder finder;

  status check() const {
    return check_count(double(lines_) * double(windows(0) + finder.offsets.segments) +
                       two_way_threads);
  }

  size_t memory_bytes() const {
    return there_bytes() + in_whole_chunks(slots_ * lines_ * bytes_.back);
  }

  /// Calls `pass(schedule)` and `level(job, is_back)`, which return a status.
  template <class Pass, class Level>
  status run(void* memory, const Pass& pass, const Level& level) {
    memory_ = reinterpret_cast<uintptr_t>(memory);
    for (int i = 0; i < schedule_.lines.dimensions; ++i) {
      schedule_.across[i] = divisor_of(schedule_.lines.extents[i]);
    }
    schedule_.there = slots_at(0, false);
    schedule_.back = slots_at(0, true);
    for (const bool is_back : {false, true}) {
      if (levels_ == 0) break;
      schedule_.pass = is_back ? two_way_pass::totals_back : two_way_pass::totals_there;
      schedule_.numbering = numbering_at(0, windows(0), 0);
      WF_DETAIL_TRY(pass(schedule_));
      for (int turn = 1 - levels_; turn < levels_; ++turn) {  // up to the top level, and down again
        const int at = levels_ - 1 - int(magnitude(turn));
        WF_DETAIL_TRY(level(level_job{teams_at(at), slots_at(at, is_back),
                                      slots_at(at + 1, is_back), team_bits(at), turn < 0},
                            is_back));
      }
    }
    if (walks_) {
      schedule_.pass = two_way_pass::walks;
      schedule_.numbering = numbering_at(0, 0, 1);
      return pass(schedule_);
    }
    const bool is_short = schedule_.lines.length <= two_way_run_items / 2;
    schedule_.pass = is_short ? two_way_pass::short_lines : two_way_pass::gradients;
    schedule_.numbering = numbering_at(0, windows(0), finder.offsets.segments);
    return pass(schedule_);
  }

 private:
  int group_bits(int level) const {
    int bits = two_way_run_bits + schedule_.run_bits;
    for (int below = 0; below < level; ++below) bits += two_way_fan_in_bits + team_bits_over(bits);
    return bits;
  }
  int64_t windows(int level) const { return windows_of(group_bits(level)); }
  int team_bits(int level) const { return team_bits_over(group_bits(level)); }

  /// A segment that starts inside a window may reach into one more.
  int64_t windows_of(int bits) const {
    const int64_t boundaries = (schedule_.lines.length - 1) >> lesser(bits, 62);
    return boundaries + int{boundaries != 0 && schedule_.lines.has_offsets()};
  }

  /// For groups of 2^bits items. Larger teams save launches. But among segments every window has a
  /// team, of which most find no work, so those have about as many threads as a GPU runs at once.
  int team_bits_over(int bits) const {
    const int64_t count = windows_of(bits);
    const int needed = lesser(bits_for((count >> two_way_fan_in_bits) + 1), most_team_bits_);
    if (!schedule_.lines.has_offsets()) return needed;
    return clamped(17 - bits_for(count * lines_), 0, needed);
  }

  size_t there_bytes() const { return in_whole_chunks(slots_ * lines_ * bytes_.there); }

  /// Neighbouring threads take neighbouring lines if the output or the gradient needs that. Arrays
  /// that lie along the axis are staged, which serves any arrangement.
  void choose_neighbours() {
    line_set& lines = schedule_.lines;
    const line_array& gradient = lines.arrays[backward_operands::gradient];
    const bool is_output_across = lies_across(lines.arrays[main_output]);
    for (int i = 1; i < lines.dimensions && !is_output_across && lines.length > two_way_run_items;
         ++i) {
      if (gradient.across[i] == 0 || magnitude(gradient.across[i]) >= magnitude(gradient.across[0]))
        continue;
      std::swap(lines.extents[0], lines.extents[i]);
      for (line_array& array : lines.arrays) std::swap(array.across[0], array.across[i]);
    }
    abreast_ = is_output_across || lies_across(gradient) ? lines.extents[0] : 1;
  }

  void choose_groups(int64_t item_bytes, int most_runs) {
    const line_set& lines = schedule_.lines;
    // The last group of a segment is partly empty, so a segment should have several.
    const int64_t length =
        lines.has_offsets() ? lines.length / lines.offsets.segments / 4 : lines.length;
    // A block has enough lines abreast to fill two sectors, or one if that saves two passes.
    const auto most_for = [&](int64_t bytes) {
      const int64_t abreast = lesser(abreast_, bytes / lesser<int64_t>(item_bytes, 8));
      return log2_of(lesser(most_runs, two_way_threads >> bits_for(abreast)));
    };
    const int most = most_for(lines.length <= two_way_run_items << most_for(32) ? 32 : 64);
    int& bits = schedule_.run_bits = lesser(bits_for(ceiling_of(length, two_way_run_items)), most);
    // The slots take less than half the input.
    while (windows(0) != 0 && 12 * (bytes_.there + bytes_.back) > 5 * item_bytes << group_bits(0))
      ++bits;
    schedule_.has_runs_abreast = abreast_ == 1 && length > two_way_run_items;
    for (int k = 0; k < backward_operands::summary; ++k) {
      const line_array& array = lines.arrays[k];
      const bool is_staged = length > two_way_run_items / 2 && array.along != 0 &&
                             !lies_across(array) &&
                             magnitude(array.along) <= highest_integer<int>();
      schedule_.staged |= uint32_t{is_staged} << k;
    }
  }

  /// A thread that walks a whole column needs no trees, and reads only the input twice. That is
  /// worth fewer threads where groups would take three passes.
  bool suits_walks(const backward_call& call, int64_t lines_each) const {
    const line_set& lines = schedule_.lines;
    const auto item_bytes = int64_t(call.input().item_bytes);
    return !call.is_divided() && lines.joined.count == 0 && schedule_.staged == 0 &&
           abreast_ * item_bytes >= 32 && lines.length > two_way_run_items &&
           lines.length <= two_way_run_items << max_walked_run_bits &&
           2 * bytes_.there <= two_way_run_items * item_bytes &&
           lines_each >= (windows(0) != 0 ? 192 : 448);
  }

  boundary_slots slots_at(int level, bool is_back) const {
    const int64_t bytes = is_back ? bytes_.back : bytes_.there;
    boundary_slots slots{memory_ + (is_back ? there_bytes() : 0),
                         abreast_ > 1 ? bytes : bytes * slots_,
                         abreast_ > 1 ? bytes * lines_ : bytes, lesser(group_bits(level), 62)};
    for (int below = 0; below < level; ++below)
      slots.origin += uintptr_t(windows(below) * slots.window_bytes);
    return slots;
  }

  group_numbering numbering_at(int level, int64_t first_windows, int64_t segments) const {
    const int64_t in_line = first_windows + segments;
    return {uint32_t(in_line * lines_), divisor_of(abreast_), divisor_of(in_line),
            uint32_t(first_windows),    group_bits(level),    finder};
  }

  /// The window of a sequence's group k names its team k.
  group_numbering teams_at(int level) const {
    return numbering_at(level,
                        schedule_.lines.has_offsets() ? windows(level) : windows(level + 1) + 1, 0);
  }

  two_way_schedule schedule_{};
  way_bytes bytes_;
  int64_t lines_, abreast_;
  int most_team_bits_;
  bool walks_;
  int levels_ = 0;
  int64_t slots_ = 0;  ///< of a line, at all levels
  uintptr_t memory_ = 0;
};

/// Launches a checked call that has something to write. `launch(shape, job)` launches the
/// two_way_kernel of the job's pass.
template <class Formula, bool HasMarks, class Backend, class Launch>
status launch_two_way(Backend& on, const backward_call& call, const Launch& launch) {
  constexpr way_bytes bytes = way_bytes_of<Formula, HasMarks>();
  two_way_plan plan(call, bytes, two_way_threads, two_way_threads,
                    driver<Backend>::traits(on).multiprocessors);
  WF_DETAIL_TRY(plan.check());
  const size_t all_bytes = plan.memory_bytes() + table_bytes(plan.finder);
  void* memory = nullptr;
  if (all_bytes != 0) WF_DETAIL_TRY(driver<Backend>::workspace(on, all_bytes, memory));
  WF_DETAIL_TRY(launch_table(on, plan.finder, past(memory, int64_t(plan.memory_bytes()))));

  const int64_t tree_bytes = 2 * two_way_threads * greater(bytes.there, bytes.back);
  const int64_t run_bytes =
      two_way_threads *
      staged_run_bytes(greater(call.input().item_bytes,
                               greater(call.output().item_bytes, call.gradient().item_bytes)));
  const auto shape_for = [&](uint32_t teams, int team_bits, int64_t shared_bytes) {
    return launch_shape{unsigned(ceiling_of(int64_t{teams} << team_bits, two_way_threads)),
                        two_way_threads, size_t(shared_bytes)};
  };
  const auto pass = [&](const two_way_schedule& schedule) {
    return launch(shape_for(schedule.numbering.count, schedule.run_bits,
                            greater(tree_bytes, schedule.staged != 0 ? run_bytes : 0)),
                  two_way_job<Formula>{schedule, Formula::of(call.scalars[0], call.is_reverse)});
  };
  const auto level = [&](const level_job& job, bool is_back) {
    return driver<Backend>::launch(on, shape_for(job.numbering.count, job.team_bits, tree_bytes),
                                   two_way_level_kernel<Formula, HasMarks>{job, is_back});
  };
  return plan.run(memory, pass, level);
}

}  // namespace warpfold::detail
