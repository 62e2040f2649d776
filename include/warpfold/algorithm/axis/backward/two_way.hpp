// The order of a scan's backward call, which goes through each sequence both ways.
//
// A sequence is divided into runs from its start, and a run is gone through item by item. What
// reaches a run from either side is the fold of the aligned blocks of runs there, the largest
// first.
//
// Runs are taken in groups of a power of two, which so never changes a result. Where a sequence has
// several groups, the boundary between two has a slot for each way. That first gets the total of
// the group which the way leaves there, and then all that reaches the next. A level above has a
// boundary for every 16 of those below, or for every 16 times a power of two.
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

/// The steps on one run, in the order of their declaration. Those past `count` may be left out,
/// since padding changes no result.
template <class Formula, bool HasMarks, int Items = two_way_run_items>
struct two_way_run {
  using acc = typename Formula::accumulator;
  using there = way_math<typename Formula::there, HasMarks>;
  using back = way_math<typename Formula::back, HasMarks>;

  int count;
  uint32_t heads;  ///< the set of the items that start a segment
  array<acc, Items> items, gradients;

  /// An exclusive scan's results are the inclusive ones, one place later. So an item takes the
  /// gradient of the next result, and the last of a segment has none.
  WF_INLINE void set_heads(uint32_t with_next, bool is_exclusive) {
    heads = with_next & ((1U << Items) - 1);
    WF_UNROLL
    for (int i = 0; i < Items; ++i) {
      if (is_exclusive && is_in(with_next, i + 1)) gradients[i] = blank<acc>();
    }
  }

  WF_INLINE typename there::value total_there(const Formula& formula) {
    auto total = Formula::there::identity();
    if constexpr (is_given<shortcut>) {
      if (heads == 0 && shortcut::total_there(items, total)) return with_heads(total);
    }
    return with_heads(advance(formula, Formula::there::identity()));
  }

  /// A shortcut needs no steps, so they are then put off.
  WF_INLINE void start_from(const Formula& formula, const typename there::value& reaching) {
    start = within(reaching);
    if (!is_given<shortcut>) advance(formula, start);
  }

  WF_INLINE typename back::value total_back([[maybe_unused]] const Formula& formula) {
    if constexpr (is_given<shortcut>) {
      auto total = Formula::back::identity();
      if (heads == 0 && shortcut::total_back(items, gradients, total)) return with_heads(total);
      advance(formula, start);
    }
    return with_heads(retreat<false>(Formula::back::identity()));
  }

  /// Replaces the gradients by those of the items.
  WF_INLINE void finish([[maybe_unused]] const Formula& formula,
                        const typename back::value& behind) {
    if constexpr (is_given<shortcut>) {
      if (heads == 0 && shortcut::finish(items, gradients, start, within(behind))) return;
      advance(formula, start);
    }
    retreat<true>(within(behind));
  }

  typename Formula::there::value start;
  array<decltype(stl::declval<Formula>().advance(start, acc{})), Items> steps;
  acc gauge;  ///< of those steps, where the formula has ordinary ones

 private:
  using shortcut = typename Formula::shortcut;
  /// So many steps have no branch between them.
  static constexpr int stride = 4;

  WF_INLINE auto advance(const Formula& formula, typename Formula::there::value reached) {
    gauge = blank<acc>();
    WF_UNROLL
    for (int first = 0; first < Items; first += stride) {
      if (first >= count) break;
      WF_UNROLL
      for (int i = first; i < first + stride; ++i) {
        if (HasMarks && is_in(heads, i)) reached = Formula::there::identity();
        steps[i] = formula.advance(reached, items[i]);
        if constexpr (Formula::has_ordinary_steps)
          gauge = Formula::gauged(gauge, steps[i], gradients[i]);
      }
    }
    return reached;
  }

  template <bool Final>
  WF_INLINE auto retreat(const typename Formula::back::value& behind) {
    if constexpr (Formula::has_ordinary_steps) {
      if (words::is_finite(gauge) && Formula::is_ordinary(behind))
        return step_back<Final, true>(behind);
    }
    return step_back<Final, false>(behind);
  }

  template <bool Final, bool IsOrdinary>
  WF_INLINE auto step_back(typename Formula::back::value behind) {
    WF_UNROLL
    for (int last = Items; last > 0; last -= stride) {
      if (last - stride >= count) continue;
      WF_UNROLL
      for (int i = last - 1; i >= last - stride; --i) {
        acc of_item = gradients[i];
        if constexpr (IsOrdinary) {
          of_item = Formula::retreat_ordinary(behind, steps[i], of_item);
        } else {
          of_item = Formula::retreat(behind, steps[i], of_item);
        }
        // Adding 0 hides the sign of a zero, which padding may have changed.
        if (Final) gradients[i] = detail::add(of_item, blank<acc>());
        if (HasMarks && is_in(heads, i)) behind = Formula::back::identity();
      }
    }
    return behind;
  }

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

/// The most runs that one thread walks through.
constexpr int max_walked_run_bits = 8;

/// Folds the totals of runs as they come, in the order that the trees have.
template <class Math>
class run_counter {
 public:
  using value = typename Math::value;

  struct block {
    value total, reaching;
  };
  /// It is apart from the counter, whose own members can then stay in registers.
  using memory = uninitialized<array<block, max_walked_run_bits>>;

  /// The runs before the `first` are padding.
  WF_INLINE run_counter(memory& room, uint32_t first) : number_(first), blocks_(room.object.at) {
    WF_NO_UNROLL
    for (int level = 0; first >> level != 0; ++level) blocks_[level] = {reaching, reaching};
  }

  WF_INLINE void add(value total) {
    int level = 0;
    WF_NO_UNROLL
    for (; is_in(number_, level); ++level) {
      total = Math{}.combine(blocks_[level].total, total);
      reaching = blocks_[level].reaching;
    }
    blocks_[level] = {total, reaching};
    reaching = Math{}.combine(reaching, total);
    ++number_;
  }

  value reaching = Math::identity();  ///< the next run

 private:
  uint32_t number_;
  block* blocks_;
};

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
  WF_INLINE void set_total(int64_t group, const value& x) const { write(group + int{!IsBack}, x); }
  WF_INLINE value reaching(int64_t group) const { return read(group + int{IsBack}); }

  /// Calls `visit(i, address)` for those of Count boundaries that exist, in the order of the way.
  template <int Count, class Visit>
  WF_INLINE void for_each_from(int64_t lowest, const Visit& visit) const {
    const auto count = int(clamped<int64_t>(last_ + 1 - lowest, 0, Count));
    uintptr_t address = origin_ + uintptr_t(lowest * step_);
    WF_UNROLL
    for (int i = 0; i < Count; ++i, address += uintptr_t(step_)) {
      if (i < count && (i != 0 || lowest != 0)) visit(IsBack ? Count - 1 - i : i, address);
    }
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
    if (finder.offsets.at == nullptr)
      return {line, {0, 0, finder.offsets.length}, window < windows ? window + later : 0};
    if (window >= windows) return {line, finder.numbered(window - windows), 0};
    const int64_t index = int64_t{window} << group_bits;
    const found_segment segment = finder.find(index);
    const int64_t group = (index - segment.begin) >> group_bits;
    const bool is_followed =
        group >= 0 && segment.begin + ((group + 1) << group_bits) < segment.end;
    return is_followed ? line_group{line, segment, group + later} : line_group{};
  }
};

/// The work on one level, for one of the ways. Going up, a team totals some neighbouring groups,
/// and going down it tells each what reaches it. A thread has 16 of them.
struct level_job {
  group_numbering numbering;
  boundary_slots own, above;
  int team_bits;
  bool goes_up;

  /// `team` has the total(value) and reaching(value, start) of a tree over its threads, which are
  /// in the order of the way, and says whether any thread that waits for this one is_busy(this is).
  template <class Math, bool IsBack, class Team>
  WF_INLINE void take(uint32_t number, int place, const Team& team) const {
    constexpr int count = 1 << two_way_fan_in_bits;
    line_group taken = numbering.find(number, 0);
    if (taken.number > (taken.segment.end - taken.segment.begin - 1) >> above.group_bits)
      taken = {};
    if (!team.is_busy(taken.segment.end != 0)) return;
    const sequence_slots<Math, IsBack> slots(own, taken.line, taken.segment);
    const sequence_slots<Math, IsBack> parents(above, taken.line, taken.segment);
    const int last = (1 << team_bits) - 1;
    const int64_t first = ((taken.number << team_bits) + (IsBack ? last - place : place)) * count;
    using value = typename Math::value;
    value nodes[count];
    WF_UNROLL
    for (value& each : nodes) each = Math::identity();
    // Going down, the slot of the last total is another team's, and nothing depends on that total.
    slots.template for_each_from<count>(first + int{!IsBack}, [&](int i, uintptr_t address) {
      if (i != count - 1 || goes_up || place != last) nodes[i] = load_item<value>(address);
    });
    const auto start = goes_up || place != 0 ? Math::identity() : parents.reaching(taken.number);
    auto node = [&](int i) { return nodes[i]; };
    const auto of_thread = tree_total<count>(Math{}, all_valid{}, node);
    if (goes_up) {
      const auto total = team.total(of_thread);
      if (place == 0) parents.set_total(taken.number, total);
      return;
    }
    share_prefixes<count, Math>(nodes, team.reaching(of_thread, start));
    slots.template for_each_from<count>(first + int{IsBack}, [&](int i, uintptr_t address) {
      detail::store_item<value>(address, nodes[i]);
    });
  }
};

/// Long sequences take the first three in turn, and those of one group only the third. The fourth
/// is that for lines of half a run at most. In the last, a thread walks a whole line there and
/// back.
enum class two_way_pass { totals_there, totals_back, gradients, short_lines, walks };

struct two_way_schedule {
  two_way_pass pass;
  group_numbering numbering;
  boundary_slots there, back;
  int run_bits;           ///< of a group's runs
  bool has_runs_abreast;  ///< whether neighbouring threads share a group
  uint32_t staged;        ///< the set of the arrays whose runs a warp moves through shared memory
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
    for (int k = 0; k < backward_operands::summary; ++k) origins[k] = lines.arrays[k].origin;
    WF_NO_UNROLL
    for (int dimension = 0; line != 0; ++dimension) {
      const int64_t steps = across[dimension].split(line);
      WF_UNROLL
      for (int k = 0; k < backward_operands::summary; ++k) {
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

}  // namespace warpfold::detail
