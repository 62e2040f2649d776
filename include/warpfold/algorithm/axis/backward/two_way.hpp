// The order of a scan's backward call, which goes through each sequence both ways.
//
// A sequence is divided into runs from its start, and a run is gone through item by item. What
// reaches a run from either side is the fold of the aligned blocks of runs there, the largest
// first.
//
// Runs are taken in groups of a power of two, which so never changes a result. Where a sequence has
// several groups, the boundary between two has a slot for each way. That first gets the total of
// the group which the way leaves there, and then all that reaches the next. A level above has a
// boundary for every 16 of those below.
#pragma once

#include <warpfold/algorithm/axis/backward/segment_finder.hpp>
#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/op/segmented.hpp>

namespace warpfold::detail {

constexpr int two_way_run_bits = 4;
constexpr int two_way_run_items = 1 << two_way_run_bits;
constexpr int two_way_fan_in_bits = 4;
constexpr int two_way_threads = 256;

/// With flags or keys, each of a formula's two folds starts afresh at every segment.
template <class Math, bool HasMarks>
using way_math = stl::conditional_t<HasMarks, segmented_math<Math, uint32_t>, Math>;

template <class Formula, bool HasMarks>
struct two_way_run {
  using acc = typename Formula::accumulator;
  using there = way_math<typename Formula::there, HasMarks>;
  using back = way_math<typename Formula::back, HasMarks>;
  using step = decltype(stl::declval<Formula>().advance(
      stl::declval<typename Formula::there::value&>(), acc{}));
  /// Runs are padded to a multiple of this, so that few branches come between their steps.
  static constexpr int stride = 4;

  int count;
  uint32_t heads;  ///< the set of the items that start a segment
  array<acc, two_way_run_items> items, gradients;
  array<step, two_way_run_items> steps;

  /// Returns what reaches the run's end.
  WF_INLINE typename there::value advance(const Formula& formula,
                                          const typename there::value& start) {
    auto reached = within(start);
    WF_UNROLL
    for (int first = 0; first < two_way_run_items; first += stride) {
      if (first >= count) break;
      WF_UNROLL
      for (int i = first; i < first + stride; ++i) {
        if (HasMarks && is_in(heads, i)) reached = Formula::there::identity();
        steps[i] = formula.advance(reached, items[i]);
      }
    }
    return with_heads(reached);
  }

  /// After `advance`. Returns what reaches the run's start, and if it is `Final` replaces the
  /// gradients by those of the items.
  template <bool Final>
  WF_INLINE typename back::value retreat(const typename back::value& start) {
    auto behind = within(start);
    WF_UNROLL
    for (int last = two_way_run_items; last > 0; last -= stride) {
      if (last - stride >= count) continue;
      WF_UNROLL
      for (int i = last - 1; i >= last - stride; --i) {
        const acc of_item = Formula::retreat(behind, steps[i], gradients[i]);
        if (Final) gradients[i] = of_item;
        if (HasMarks && is_in(heads, i)) behind = Formula::back::identity();
      }
    }
    return with_heads(behind);
  }

 private:
  template <class Value>
  static WF_INLINE auto within(const Value& x) {
    if constexpr (HasMarks) {
      return x.folded;
    } else {
      return x;
    }
  }
  template <class Value>
  WF_INLINE auto with_heads(const Value& x) const {
    if constexpr (HasMarks) {
      return since_head<Value, uint32_t>{x, heads};
    } else {
      return x;
    }
  }
};

/// Replaces Count totals by what reaches each, given what reaches the first.
template <int Count, class Math>
WF_INLINE void share_prefixes(typename Math::value* nodes, const typename Math::value& start) {
  WF_UNROLL
  for (int half = 1; 2 * half < Count; half *= 2) {
    WF_UNROLL
    for (int i = 2 * half - 1; i < Count - 1; i += 2 * half) {
      nodes[i] = Math{}.combine(nodes[i - half], nodes[i]);
    }
  }
  nodes[Count - 1] = start;
  WF_UNROLL
  for (int half = Count / 2; half > 0; half /= 2) {
    WF_UNROLL
    for (int i = 2 * half - 1; i < Count; i += 2 * half) {
      const auto left = nodes[i - half];
      nodes[i - half] = nodes[i];
      nodes[i] = Math{}.combine(nodes[i], left);
    }
  }
}

/// The slots of one way at one level. A line has one for each window of a group's length, which is
/// that of the boundary after the whole group in which the window starts.
struct boundary_slots {
  uintptr_t origin;
  int64_t line_bytes, window_bytes;
  int group_bits;  ///< of the items
};

/// One sequence's share of those slots. The way back meets its groups from the last.
template <class Math, bool IsBack>
class sequence_slots {
 public:
  using value = typename Math::value;

  WF_INLINE sequence_slots(const boundary_slots& all, uint32_t line, const found_segment& segment)
      : step_(all.window_bytes),
        last_((segment.end - segment.begin - 1) >> all.group_bits),
        origin_(all.origin + uintptr_t(line * all.line_bytes +
                                       ((segment.begin - 1) >> all.group_bits) * step_)) {}

  /// A total is not kept if the way ends with its group.
  WF_INLINE value total_of(int64_t group) const { return read(group + int{!IsBack}); }
  WF_INLINE void set_total(int64_t group, const value& x) const { write(group + int{!IsBack}, x); }
  WF_INLINE value reaching(int64_t group) const { return read(group + int{IsBack}); }
  WF_INLINE void set_reaching(int64_t group, const value& x) const {
    write(group + int{IsBack}, x);
  }

 private:
  WF_INLINE bool exists(int64_t boundary) const { return boundary > 0 && boundary <= last_; }
  WF_INLINE value read(int64_t boundary) const {
    if (!exists(boundary)) return Math::identity();
    return load_item<value>(origin_ + uintptr_t(boundary * step_));
  }
  WF_INLINE void write(int64_t boundary, const value& x) const {
    if (exists(boundary)) detail::store_item<value>(origin_ + uintptr_t(boundary * step_), x);
  }

  int64_t step_, last_;
  uintptr_t origin_;
};

/// A group of one sequence. If it does not exist, it has no items.
struct line_group {
  uint32_t line;  ///< among all the lines
  found_segment segment;
  int64_t number;
};

/// Numbers the groups of a launch. A line has one for each window, and then perhaps for each
/// segment.
struct group_numbering {
  uint32_t count;
  divisor abreast;  ///< the lines that come first, since they are neighbours in memory
  divisor in_line;
  uint32_t windows;
  int group_bits;
  segment_finder finder;

  /// A window gets the group in which it starts, or one that is `later`, and a segment its first.
  WF_INLINE line_group find(uint32_t number, int later) const {
    if (number >= count) return {};
    const uint32_t beside = abreast.split(number);
    const uint32_t window = in_line.split(number);
    const uint32_t line = number * abreast.by + beside;
    if (window >= windows) return {line, finder.numbered(window - windows), 0};
    const int64_t index = int64_t{window} << group_bits;
    const found_segment segment = finder.find(index);
    const int64_t group = (index - segment.begin) >> group_bits;
    const bool is_followed =
        group >= 0 && segment.begin + ((group + 1) << group_bits) < segment.end;
    return is_followed ? line_group{line, segment, group + later} : line_group{};
  }
};

/// The work of one thread on 16 neighbouring groups of a level, for one of the ways. Going up it
/// totals them, and going down it tells each what reaches it.
struct level_job {
  group_numbering numbering;
  boundary_slots own, above;
  bool goes_up;

  template <class Math, bool IsBack>
  WF_INLINE void take(uint32_t number) const {
    constexpr int count = 1 << two_way_fan_in_bits;
    const line_group taken = numbering.find(number, 0);
    const int64_t first = taken.number * count;
    if (taken.segment.begin + (first << own.group_bits) >= taken.segment.end) return;
    const sequence_slots<Math, IsBack> slots(own, taken.line, taken.segment);
    const sequence_slots<Math, IsBack> parents(above, taken.line, taken.segment);
    const auto group = [&](int i) { return first + (IsBack ? count - 1 - i : i); };
    if (goes_up) {
      auto total = [&](int i) { return slots.total_of(group(i)); };
      return parents.set_total(taken.number, tree_total<count>(Math{}, all_valid{}, total));
    }
    // The slot of the last total is another thread's now, and nothing here depends on that total.
    typename Math::value nodes[count];
    WF_UNROLL
    for (int i = 0; i < count - 1; ++i) nodes[i] = slots.total_of(group(i));
    share_prefixes<count, Math>(nodes, parents.reaching(taken.number));
    WF_UNROLL
    for (int i = 0; i < count; ++i) slots.set_reaching(group(i), nodes[i]);
  }
};

/// Long sequences take all three in turn, and short ones only the last.
enum class two_way_pass { totals_there, totals_back, gradients };

struct two_way_schedule {
  two_way_pass pass;
  group_numbering numbering;
  boundary_slots there, back;
  int run_bits;           ///< of a group's runs
  bool has_runs_abreast;  ///< whether neighbouring threads share a group
  bool is_exclusive;
  item_marks marks;
  divisor across[max_line_dimensions];
  line_set lines;

  WF_INLINE line_group group_numbered(uint32_t number) const {
    return numbering.find(number, int{pass != two_way_pass::totals_there});
  }

  /// The positions from that group's start to its sequence's end.
  WF_INLINE position_range positions_from(const line_group& group) const {
    const found_segment& segment = group.segment;
    const int64_t first = lines.offsets.is_reverse ? lines.length - segment.end : segment.begin;
    return {first + (group.number << numbering.group_bits), first + segment.end - segment.begin};
  }

  WF_INLINE array<uintptr_t, backward_operands::summary> origins_of(uint32_t line) const {
    array<uintptr_t, backward_operands::summary> origins;
    WF_UNROLL
    for (int k = 0; k < origins.size(); ++k) origins[k] = lines.arrays[k].origin;
    WF_NO_UNROLL
    for (int dimension = 0; line != 0; ++dimension) {
      const int64_t steps = across[dimension].split(line);
      WF_UNROLL
      for (int k = 0; k < origins.size(); ++k) {
        origins[k] += uintptr_t(steps * lines.arrays[k].across[dimension]);
      }
    }
    return origins;
  }

  /// The set of those among a run's positions and the next one at which flags or keys start a
  /// segment.
  WF_INLINE uint32_t heads_from(int64_t first) const {
    uint32_t heads = 0;
    const auto count = int(clamped<int64_t>(lines.length - first, 0, two_way_run_items + 1));
    WF_UNROLL_BY(4)
    for (int i = int{first == 0}; i < count; ++i) {
      const int64_t index = lines.offsets.is_reverse ? lines.length - (first + i) : first + i;
      const uint64_t before = marks.are == item_marks::keys ? marks.at(index - 1) : 0;
      heads |= uint32_t{marks.at(index) != before} << i;
    }
    return heads;
  }
};

/// An exclusive scan's results are the inclusive ones, one place later. So an item takes the
/// gradient of the next result, and the last of a segment has none.
template <class Run>
WF_INLINE void set_heads(Run& run, uint32_t heads, bool is_exclusive) {
  run.heads = heads & ((1U << two_way_run_items) - 1);
  WF_UNROLL
  for (int i = 0; i < two_way_run_items; ++i) {
    if (is_exclusive && is_in(heads, i + 1)) run.gradients[i] = blank<typename Run::acc>();
  }
}

}  // namespace warpfold::detail
