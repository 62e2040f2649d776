// Scans and reductions along an axis on a team of threads.
//
// A thread takes a bundle of neighbouring lines, and goes along them a patch at a time. If there
// are too few bundles, the lines are divided into spans, which are first totalled and then scanned.
#pragma once

#include <warpfold/algorithm/axis/cpu_access.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/algorithm/cpu_tiles.hpp>

namespace warpfold::detail::on_cpu {

/// How a call is divided into tasks: a span or a segment of a bundle each.
struct line_tasks {
  int bundle_lines, patch_positions;
  int64_t bundles;
  int64_t span_positions = 0, spans = 1;  ///< 0 and 1 unless the lines are divided
  int members;

  line_tasks(const line_set& set, int most_lines, int patch_values, size_t value_bytes,
             int threads) {
    const bool is_across =
        lies_across(set.arrays[main_input]) || lies_across(set.arrays[main_output]);
    const bool is_short = set.length / set.offsets.segments * most_lines <= patch_values;
    bundle_lines = is_across || is_short ? int(lesser<int64_t>(set.extents[0], most_lines)) : 1;
    patch_positions = patch_values / power_of_two_from(bundle_lines);
    bundles = count_lines(set) / set.extents[0] * bundles_in_row(set);

    const double tiles = double(count_lines(set)) * double(set.length + set.offsets.segments) *
                         double(value_bytes) / tile_bytes;
    members = int(clamped<double>(tiles / min_tiles_per_thread, 1, threads));
    // Spans are read twice, so they pay only where half the threads would be idle.
    if (set.has_offsets() || 2 * bundles > members || set.length == 0) return;
    span_positions = patch_positions;
    while (set.length / span_positions * bundles >= 8 * int64_t{members}) span_positions *= 2;
    spans = (set.length - 1) / span_positions + 1;
  }

  int64_t bundles_in_row(const line_set& set) const {
    return (set.extents[0] - 1) / bundle_lines + 1;
  }

  patch_of_lines bundle(const line_set& set, const void* formula, int64_t index,
                        int64_t segment) const {
    const int64_t first_line = index % bundles_in_row(set) * bundle_lines;
    const auto lines = int(lesser<int64_t>(bundle_lines, set.extents[0] - first_line));
    patch_of_lines patch{
        &set, formula, {}, segment, set.positions_of(segment), lines, 0, 0, patch_positions + 1};
    for (int k = 0; k < max_operands; ++k) {
      const line_array& array = set.arrays[k];
      patch.arrays[k] = {array.origin + uintptr_t(first_line * array.across[0]), array.along,
                         array.across[0]};
    }
    index /= bundles_in_row(set);
    for (int dimension = 1; index != 0; index /= set.extents[dimension++]) {
      const int64_t step = index % set.extents[dimension];
      for (int k = 0; k < max_operands; ++k) {
        patch.arrays[k].origin += uintptr_t(step * set.arrays[k].across[dimension]);
      }
    }
    return patch;
  }
};

template <class Math>
class line_folder {
 public:
  using value = typename Math::value;
  /// The buffers and the lines' states are on the stack.
  static constexpr int most_lines = sizeof(value) <= 24 ? 16 : 1;
  static constexpr int patch_values = sizeof(value) <= 24 ? 1024 : 64;

  line_folder(const line_set& set, line_kind kind, const line_access<value>& access,
              const prefix<value>& init, const Math& math, int threads)
      : set_(set),
        kind_(kind),
        access_(access),
        init_(init),
        math_(math),
        tasks_(set, most_lines, patch_values, sizeof(value), threads) {}

  status run(team& workers) {
    const bool has_spans = tasks_.spans > 1;
    const auto totals = size_t(has_spans ? tasks_.bundles * (tasks_.spans + 1) * most_lines : 0);
    if (tasks_.members > 1) {
      WF_DETAIL_TRY(workers.prepare(tasks_.members, totals * sizeof(prefix<value>)));
    }
    posted_ = workers.scratch<prefix<value>>();
    pace_ = pacer(workers.watched_by());
    if (has_spans) share(workers, tasks_.spans, &line_folder::post_span);
    if (kind_ != line_kind::reduce) {
      share(workers, tasks_.spans * set_.offsets.segments, &line_folder::scan_part);
    } else {
      share(workers, set_.offsets.segments, &line_folder::reduce_segment);
    }
    return {};
  }

 private:
  using task = void (line_folder::*)(int64_t bundle, int64_t part) const;
  using buffer = array<uninitialized<value>, patch_values + most_lines>;
  template <class State>
  using for_each_line = array<uninitialized<State>, most_lines>;

  /// Each thread works with its own copy of the operator.
  void share(team& workers, int64_t parts, task each) const {
    const int64_t tasks = tasks_.bundles * parts;
    const auto batch = greater<int64_t>(tasks / (16 * int64_t{tasks_.members}), 1);
    tile_queue queue((tasks - 1) / batch + 1);
    const auto work = [&](int /*member*/) {
      const line_folder own = *this;
      for (int64_t claimed = 0; queue.claim(claimed);) {
        for (int64_t i = claimed * batch; i < lesser(tasks, (claimed + 1) * batch); ++i) {
          own.pace_.step();
          (own.*each)(i / parts, i % parts);
        }
      }
    };
    workers.share(tasks_.members, queue, work);
  }

  /// A line's start, and then the totals of its spans.
  prefix<value>* posted(int64_t bundle, int line) const {
    return posted_ + (bundle * most_lines + line) * (tasks_.spans + 1);
  }

  position_range positions_of(const patch_of_lines& patch, int64_t span) const {
    if (tasks_.spans == 1) return patch.sequence;
    const int64_t first = span * tasks_.span_positions;
    return {first, lesser(first + tasks_.span_positions, set_.length)};
  }

  prefix<value> start_of(const patch_of_lines& patch, int line) const {
    if (access_.read_init == nullptr) return init_;
    return {access_.read_init(patch, line), false};
  }

  /// Gathers each patch of the range, and calls `fold(values, positions before it)`. Each line's
  /// values have a spare one before them.
  template <class Fold>
  void for_each_patch(patch_of_lines& patch, position_range positions, Fold fold) const {
    buffer room;
    value* const values = &room[1].object;
    for (int64_t done = 0; done < positions.size(); done += tasks_.patch_positions) {
      pace_.step();
      patch.first = positions.first + done;
      patch.positions = int(lesser<int64_t>(tasks_.patch_positions, positions.size() - done));
      access_.gather(patch, values);
      fold(values, done);
    }
  }

  using line_totals = for_each_line<block_totals<Math>>;
  void total_lines(patch_of_lines& patch, position_range positions, line_totals& totals) const {
    for (int line = 0; line < patch.lines; ++line) ::new (&totals[line]) block_totals<Math>;
    for_each_patch(patch, positions, [&](const value* values, int64_t done) {
      for (int line = 0; line < patch.lines; ++line, values += patch.pitch) {
        const auto item = [values](int64_t position) { return values[position]; };
        totals[line].object.append(math_, total_of_span(math_, item, 0, patch.positions),
                                   done / tasks_.patch_positions);
      }
    });
  }

  /// The starts are read in this first pass, since the totals may overwrite them in the second.
  void post_span(int64_t bundle, int64_t span) const {
    patch_of_lines patch = tasks_.bundle(set_, access_.formula, bundle, 0);
    line_totals totals;
    total_lines(patch, positions_of(patch, span), totals);
    for (int line = 0; line < patch.lines; ++line) {
      prefix<value>* const own = posted(bundle, line);
      if (span == 0) ::new (own) prefix<value>(start_of(patch, line));
      ::new (own + 1 + span) prefix<value>{totals[line].object.take_tree(math_), false};
    }
  }

  void reduce_segment(int64_t bundle, int64_t segment) const {
    patch_of_lines patch = tasks_.bundle(set_, access_.formula, bundle, segment);
    const bool has_spans = tasks_.spans > 1;
    line_totals totals;
    total_lines(patch, has_spans ? position_range{} : patch.sequence, totals);
    for (int line = 0; line < patch.lines; ++line) {
      block_totals<Math>& blocks = totals[line].object;
      for (int64_t span = 0; has_spans && span < tasks_.spans; ++span) {
        blocks.append(math_, posted(bundle, line)[1 + span].folded, span);
      }
      const prefix<value> start = start_of(patch, line);
      access_.write_total(
          patch, line,
          blocks.blocks() == 0 ? start.folded : start.then(math_, blocks.take_tree(math_)).folded);
    }
  }

  void scan_part(int64_t bundle, int64_t part) const {
    const bool has_spans = tasks_.spans > 1;
    const int64_t span = has_spans ? part : 0;
    patch_of_lines patch = tasks_.bundle(set_, access_.formula, bundle, has_spans ? 0 : part);
    for_each_line<scan_state<Math>> states;
    for (int line = 0; line < patch.lines; ++line) {
      auto* const state = ::new (&states[line])
          scan_state<Math>(has_spans ? *posted(bundle, line) : start_of(patch, line));
      for (int64_t earlier = 0; earlier < span; ++earlier) {
        state->append(math_, posted(bundle, line)[1 + earlier].folded, earlier);
      }
    }
    for_each_patch(patch, positions_of(patch, span), [&](value* values, int64_t done) {
      for (int line = 0; line < patch.lines; ++line) {
        scan_in_place(states[line].object, values + line * patch.pitch,
                      span * tasks_.span_positions + done, patch.positions);
        if constexpr (is_monotone<Math>)
          add_further_inits(patch, line, values + line * patch.pitch);
      }
      access_.scatter(patch, kind_ == line_kind::inclusive ? values : values - 1);
    });
    if (access_.write_total == nullptr || span + 1 != tasks_.spans) return;
    for (int line = 0; line < patch.lines; ++line) {
      access_.write_total(patch, line, states[line].object.reached().folded);
    }
  }

  void add_further_inits(const patch_of_lines& patch, int line, value* results) const {
    for (int row = 1; row <= set_.further_inits.count; ++row) {
      patch_of_lines moved = patch;
      moved.arrays[fold_operands::init].origin += uintptr_t(row * set_.further_inits.bytes_apart);
      const value init = access_.read_init(moved, line);
      for (int i = -1; i < patch.positions; ++i) results[i] = math_.combine(init, results[i]);
    }
  }

  /// Leaves the prefix after each item in its place, and the one before the first below that.
  [[gnu::flatten]] void scan_in_place(scan_state<Math>& state, value* values, int64_t first,
                                      int count) const {
    ::new (values - 1) value(state.reached().folded);
    const auto item = [&](int64_t position) { return values[position - first]; };
    const auto write = [&](int64_t position, const value& folded) {
      ::new (values + (position - first)) value(folded);
    };
    scan_items<true>(math_, state, item, write, first, first + count);
  }

  const line_set& set_;
  line_kind kind_;
  line_access<value> access_;
  prefix<value> init_;
  Math math_;
  line_tasks tasks_;
  prefix<value>* posted_ = nullptr;
  mutable pacer pace_;
};

}  // namespace warpfold::detail::on_cpu
