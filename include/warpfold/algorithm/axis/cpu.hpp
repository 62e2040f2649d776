// Scans and reductions along an axis on a team of threads.
//
// A thread goes along a bundle of lines a patch at a time: it stages the items, lifts them, folds
// the values and writes the results. If there are too few bundles, the lines are divided into
// spans, which are first totalled and then scanned. None of this knows a type.
#pragma once

#include <warpfold/algorithm/axis/cpu_tasks.hpp>

namespace warpfold::detail::on_cpu {

struct line_job {
  const line_set& set;
  line_kind kind;
  line_access access;
  grid_math math;
  const void* init;  ///< one value, for lines that have none in an array
  bool has_init;     ///< or else that value is the identity, and takes no part in other results

  bool scans() const { return kind != line_kind::reduce; }
};

/// One thread's part in a call.
class line_worker {
 public:
  static size_t bytes_for(const line_job& job, const line_tasks& tasks) {
    return patch_stager::bytes_for(job.access.formats, tasks.patch_values) +
           bytes_of_grid(job, values_room(tasks)) + bytes_of_grid(job, tasks.patch_values) +
           bytes_of_grid(job, tasks.total_values) + bytes_of_grid(job, tasks.patch_values);
  }
  static size_t bytes_of_grid(const line_job& job, int64_t values) {
    return (size_t(room_for(values) * job.math.value_bytes) + 255) / 256 * 256;
  }
  static value_grid take_grid(const line_job& job, char*& memory, int64_t values) {
    return {std::exchange(memory, memory + bytes_of_grid(job, values)), room_for(values), 0, 1};
  }

  /// `posted` has each bundle's start, and then the totals of its spans.
  line_worker(const line_job& job, const line_tasks& tasks, const value_grid& posted, char* memory,
              pacer pace)
      : job_(job),
        access_(job.access),
        tasks_(tasks),
        posted_(posted),
        pace_(pace),
        values_(take_grid(job, memory, values_room(tasks))),
        reached_(take_grid(job, memory, tasks.patch_values)),
        spare_(take_grid(job, memory, tasks.patch_values)),
        folder_(job.math, spare_, take_grid(job, memory, tasks.total_values), job.scans()),
        stager_(job.set, access_.formats, access_.item_inputs | access_.item_outputs,
                tasks.patch_values, memory),
        patch_(stager_.patch) {
    patch_.is_across = tasks.is_across;
    stager_.group_lines = tasks.group_lines;
  }

  void go_to(int64_t bundle) {
    bundle_ = bundle;
    tasks_.go_to(
        bundle,
        access_.item_inputs | access_.line_inputs | access_.item_outputs | access_.line_outputs,
        stager_);
  }

  /// The starts are read in this first pass, since the totals may overwrite them in the second.
  void post_spans(int64_t first, int64_t last) {
    for (int64_t span = first; span < last; ++span) {
      enter(0);
      if (span == 0 && has_start()) read_start(posted(-1));
      folder_.begin(patch_.lines, false);
      total_patches(positions_of(span));
      copy(folder_.take_total(), posted(span));
    }
  }

  /// The parts are spans if the lines have those, and else segments.
  void fold_parts(int64_t first, int64_t last) {
    const bool may_share = job_.set.has_offsets() && !access_.sees_sequences && !has_start() &&
                           (!job_.scans() || access_.line_outputs == 0);
    while (first < last) {
      pace_.step();
      if (const int64_t done = may_share ? fold_short_segments(first, last) : 0; done != 0) {
        first += done;
      } else if (job_.scans()) {
        scan_part(first++);
      } else {
        reduce_segment(first++);
      }
    }
  }

 private:
  /// Not a power of two, so that a struct's arrays fall in different sets of the cache.
  static int64_t room_for(int64_t values) { return values / 16 * 16 + 48; }
  /// An exclusive scan has a position before the first.
  static int values_room(const line_tasks& tasks) {
    return tasks.patch_values + tasks.bundle_lines;
  }

  bool has_spans() const { return tasks_.spans > 1; }
  bool has_start() const { return job_.has_init || access_.init >= 0; }
  bool is_exclusive() const { return job_.kind == line_kind::exclusive; }

  value_grid posted(int64_t span) const {
    return posted_ + (bundle_ * (tasks_.spans + 1) + span + 1) * tasks_.bundle_lines;
  }
  position_range positions_of(int64_t span) const {
    if (!has_spans()) return patch_.sequence;
    const int64_t first = span * tasks_.span_positions;
    return {first, lesser(first + tasks_.span_positions, job_.set.length)};
  }
  void copy(const value_grid& from, const value_grid& to) const {
    job_.math.copy(from, to, {1, patch_.lines});
  }

  void enter(int64_t segment) {
    segment_ = segment;
    patch_.sequence = job_.set.positions_of(segment);
    stager_.read(line_inputs_but_init(), segment);
  }

  unsigned line_inputs_but_init() const {
    return access_.init < 0 ? access_.line_inputs : access_.line_inputs & ~(1U << access_.init);
  }
  void read_start(const value_grid& to) {
    if (access_.init < 0) {
      job_.math.fill(job_.init, to, patch_.lines);
    } else {
      stager_.read(1U << access_.init, segment_);
      access_.lift_inits(access_.formula, patch_, to);
    }
  }

  /// Starts the lines, and counts in the spans before this one.
  void begin(int64_t span) {
    folder_.begin(patch_.lines, has_start());
    if (has_start()) has_spans() ? copy(posted(-1), folder_.start()) : read_start(folder_.start());
    for (int64_t earlier = 0; earlier < span; ++earlier) {
      copy(posted(earlier), folder_.next());
      folder_.append(earlier);
    }
  }

  /// Moves on to the patch of up to that many positions that starts at `first`.
  void move_to(int64_t first, int64_t positions) {
    pace_.step();
    patch_.first = first;
    patch_.positions = int(lesser<int64_t>(positions, tasks_.patch_positions));
  }
  void stage(int64_t first, int64_t positions) {
    move_to(first, positions);
    stager_.read(access_.item_inputs);
  }

  line_values lifted() const {
    const int spare = int{is_exclusive()};
    const line_values values = line_values{{}, patch_.lines, 0, patch_.is_across}
                                   .packed_in(values_, patch_.positions + spare)
                                   .part(spare, patch_.positions);
    access_.lift(access_.formula, patch_, values.grid);
    return values;
  }

  /// A reduction changes no value, so it may read the items where they are.
  line_values to_total() const {
    const item_rows& items = patch_.arrays[main_input];
    const int bytes = job_.math.value_bytes;
    return access_.items_are_values && items.pitch % bytes == 0 ? as_grid(items, bytes) : lifted();
  }

  /// The same for a patch that is not yet staged, and whose items may be lifted as they are folded.
  line_values read_to_total() {
    if (access_.can_fold_items(patch_.is_across) && patch_.positions > 1) {
      const item_format& format = access_.formats[main_input];
      const bool is_stored = access_.folds_stored_items;
      const int bytes = is_stored ? format.stored_bytes : format.bytes;
      const item_rows items = stager_.read_main_input(is_stored);
      if (items.pitch % bytes == 0) return as_grid(items, bytes, &access_.of_items);
    }
    stager_.read(access_.item_inputs);
    if (access_.lift_eights == nullptr || patch_.is_across || patch_.positions % 8 != 0) {
      return to_total();
    }
    const int eights = patch_.positions / 8;
    access_.lift_eights(access_.formula, patch_, values_.pitched(eights));
    return {values_.pitched(eights), patch_.lines, eights, false};
  }

  /// For a line over a transposed matrix. Each stretch of evenly spaced positions is a column in
  /// memory, so vectors can join its positions in eights, and only those totals are transposed.
  line_values joined_across() const {
    const joined_axes& joined = job_.set.joined;
    const int64_t period = joined.periods[0];
    const int64_t first = patch_.first / period;
    const int64_t end = (patch_.first + patch_.positions - 1) / period + 1;
    for (int64_t column = first; column < end;) {
      int64_t count = end - column;
      if (joined.count > 1) count = lesser(count, joined.periods[1] - column % joined.periods[1]);
      join_columns(column, int(count),
                   values_.base + (column - first) * (period / 8) * job_.math.value_bytes);
      column += count;
    }
    const int totals = patch_.positions / 8;
    return {(values_ + patch_.first % period / 8).pitched(totals), 1, totals, false};
  }

  /// Of evenly spaced columns. Any items between them are joined too, and then left behind.
  void join_columns(int64_t first, int count, char* to) const {
    const int64_t period = job_.set.joined.periods[0];
    const int item_bytes = access_.formats[main_input].stored_bytes;
    const value_grid items{stager_.address(main_input, first * period), 0, 0,
                           job_.set.arrays[main_input].along / item_bytes};
    const int width = (count - 1) * tasks_.column_step + 1;
    const wide_folds& folds = access_.can_fold_items(true) ? access_.of_items : job_.math.of_values;
    folds.join_eight_rows(items, spare_.pitched(width), {int(period), width});

    const int64_t bytes = job_.math.value_bytes;
    const int64_t rows = period / 8;
    const copied_side columns{count, tasks_.column_step * bytes, rows * bytes};
    copy_items(spare_.base, to, {{columns, {rows, width * bytes, bytes}, {1, 0, 0}}}, int(bytes));
  }

  line_values as_grid(const item_rows& items, int bytes, const wide_folds* folds = nullptr) const {
    const value_grid grid{items.at, 0, 0, items.pitch / bytes};
    return {grid, patch_.lines, patch_.positions, patch_.is_across, folds};
  }

  /// Whether a scan can go straight from the staged input to the output's own memory.
  bool find_in_arrays(value_grid& source, line_values& results) const {
    const int bytes = job_.math.value_bytes;
    const item_rows& items = patch_.arrays[main_input];
    item_rows output{};
    if (!access_.items_are_values || !access_.results_are_values || is_exclusive() ||
        !folder_.scans_apart(patch_.is_across) || !stager_.find_unconverted(main_output, output) ||
        items.pitch % bytes != 0 || output.pitch % bytes != 0) {
      return false;
    }
    source = as_grid(items, bytes).grid;
    results = as_grid(output, bytes);
    return true;
  }

  void write_items(const line_values& results) {
    stager_.write(access_.item_outputs, [&] {
      access_.write_items(access_.formula, patch_, results.at(is_exclusive() ? -1 : 0));
    });
  }

  /// Those of `count` segments, with no gaps.
  void write_totals(const value_grid& totals, int64_t first, int count) {
    patch_.first = first;
    patch_.positions = count;
    patch_.is_across = patch_.lines > 1;
    stager_.read(line_inputs_but_init(), first);
    stager_.write(access_.line_outputs, [&] {
      access_.write_totals(access_.formula, patch_, totals.pitched(patch_.lines));
    });
    patch_.is_across = tasks_.is_across;
  }

  void total_patches(position_range positions) {
    for (int64_t index = 0; positions.size() > 0; ++index) {
      move_to(positions.first, positions.size());
      folder_.total(tasks_.column_step != 0 ? joined_across() : read_to_total(), folder_.next());
      folder_.append(index);
      positions.first += patch_.positions;
    }
  }

  void reduce_segment(int64_t segment) {
    enter(segment);
    begin(has_spans() ? tasks_.spans : 0);
    if (!has_spans()) total_patches(patch_.sequence);
    if (folder_.is_empty()) read_start(folder_.start());
    write_totals(folder_.take_total(), segment, 1);
  }

  void scan_part(int64_t part) {
    const int64_t span = has_spans() ? part : 0;
    enter(has_spans() ? 0 : part);
    begin(span);
    const bool writes_total = access_.line_outputs != 0 && span + 1 == tasks_.spans;
    position_range positions = positions_of(span);
    if (!folder_.is_empty()) {
      folder_.find_reached(reached_);
    } else if (is_exclusive() || writes_total) {
      read_start(reached_);
    }
    int64_t index = (positions.first - patch_.sequence.first) / tasks_.patch_positions;
    for (; positions.size() > 0; ++index) {
      stage(positions.first, positions.size());
      line_values values{};
      value_grid source{};
      const bool is_direct = find_in_arrays(source, values);
      if (!is_direct) source = (values = lifted()).grid;
      positions.first += values.positions;
      if (is_exclusive()) job_.math.copy(reached_, values.at(-1), values.shape_of(1));
      const bool is_whole = values.positions == tasks_.patch_positions;
      folder_.scan(source, values, reached_, index,
                   is_whole && (index != 0 || positions.size() > 0));
      if (positions.size() > 0 || writes_total) {
        job_.math.copy(values.at(values.positions - 1), reached_, values.shape_of(1));
      }
      add_further_inits(is_exclusive() ? values.part(-1, values.positions) : values);
      if (!is_direct) write_items(values);
    }
    if (writes_total) write_totals(reached_, segment_, 1);
  }

  /// Only a sum of floats has any.
  void add_further_inits(const line_values& results) {
    const init_rows& further = job_.set.further_inits;
    if (further.count == 0) return;
    uintptr_t& origin = stager_.places[access_.init].origin;
    for (int row = 0; row < further.count; ++row) {
      origin += uintptr_t(further.bytes_apart);
      read_start(spare_);
      folder_.add_to_each(spare_, results);
    }
    origin -= uintptr_t(further.count * further.bytes_apart);
  }

  /// Folds as many of these segments as fit one patch, and returns their number.
  int64_t fold_short_segments(int64_t first, int64_t last) {
    const line_set& set = job_.set;
    const int room = lesser(tasks_.patch_positions, tasks_.patch_values / patch_.lines);
    const int64_t begin = set.offset(first);
    constexpr int most_parts = 256;
    row_part parts[most_parts];
    const auto most = int(lesser<int64_t>(lesser(room, most_parts), last - first));
    int count = 0;
    int length = 0;
    for (; count < most; length += parts[count++].size) {
      const auto end = greater<int64_t>(set.offset(first + count + 1) - begin, length);
      if (end > room) break;
      parts[count] = {length, int(end) - length};
    }
    if (length == 0) return 0;

    patch_.sequence = {begin, begin + length};
    if (set.offsets.is_reverse) {
      patch_.sequence = {set.length - begin - length, set.length - begin};
      for (int i = 0; i < count; ++i) parts[i].first = length - parts[i].first - parts[i].size;
    }
    stage(patch_.sequence.first, length);
    folder_.begin(patch_.lines, false);
    if (job_.scans()) {
      scan_parts(parts, count);
    } else {
      total_parts(parts, count);
      write_totals(reached_, first, count);
    }
    return count;
  }

  void total_parts(const row_part* parts, int count) {
    const line_values values = to_total();
    const bool does_short_ones = !values.is_across && job_.math.total_short_parts != nullptr;
    if (does_short_ones)
      job_.math.total_short_parts(values.grid, reached_, values.lines, parts, count);
    for (int i = 0; i < count; ++i) {
      const value_grid total = reached_ + int64_t{i} * values.lines;
      if (parts[i].size == 0) {
        read_start(total);
      } else if (!does_short_ones || parts[i].size > row_part::most_short) {
        folder_.total(values.part(parts[i].first, parts[i].size), total);
      }
    }
  }

  void scan_parts(const row_part* parts, int count) {
    const line_values values = lifted();
    for (int i = 0; i < count; ++i) {
      const line_values part = values.part(parts[i].first, parts[i].size);
      if (part.positions > 1) folder_.scan_alone(part.grid, part);
    }
    if (is_exclusive()) read_start(reached_);
    for (int i = 0; i < count && is_exclusive(); ++i) {
      job_.math.copy(reached_, values.at(parts[i].first - 1), values.shape_of(1));
    }
    write_items(values);
  }

  const line_job& job_;
  const line_access& access_;
  const line_tasks& tasks_;
  value_grid posted_;
  pacer pace_;
  value_grid values_, reached_, spare_;
  grid_folder folder_;
  patch_stager stager_;
  staged_patch& patch_;
  int64_t bundle_ = 0, segment_ = 0;
};

inline status fold_lines(team& workers, const line_job& job) {
  const line_tasks tasks(job.set, job.access, job.math, job.scans(), workers.threads());
  const int64_t totals =
      tasks.spans > 1 ? tasks.bundles * (tasks.spans + 1) * tasks.bundle_lines : 0;
  const size_t each = line_worker::bytes_for(job, tasks);
  WF_DETAIL_TRY(workers.prepare(
      tasks.members, line_worker::bytes_of_grid(job, totals) + size_t(tasks.members) * each));
  char* memory = workers.scratch<char>();
  const value_grid posted = line_worker::take_grid(job, memory, totals);

  const auto share = [&](int64_t parts, void (line_worker::*fold)(int64_t, int64_t)) {
    const int64_t all = tasks.bundles * parts;
    const int64_t batch = tasks.members == 1 ? all : greater<int64_t>(all / 16 / tasks.members, 1);
    tile_queue queue((all - 1) / batch + 1);
    workers.share(tasks.members, queue, [&](int member) {
      line_worker worker(job, tasks, posted, memory + size_t(member) * each,
                         pacer(workers.watched_by()));
      for (int64_t claimed = 0; queue.claim(claimed);) {
        const int64_t first = claimed * batch;
        const int64_t last = lesser(all, first + batch);
        for (int64_t bundle = first / parts; bundle * parts < last; ++bundle) {
          worker.go_to(bundle);
          (worker.*fold)(greater<int64_t>(first - bundle * parts, 0),
                         lesser(last - bundle * parts, parts));
        }
      }
    });
  };
  if (tasks.spans > 1) share(tasks.spans, &line_worker::post_spans);
  share(job.set.offsets.segments * (job.scans() ? tasks.spans : 1), &line_worker::fold_parts);
  return {};
}

/// Runs a formula on arrays that `access` describes.
template <bool Scans, class Math>
status fold_lines(team& workers, const line_set& set, line_kind kind, const line_access& access,
                  const prefix<typename Math::value>& init, const Math& math) {
  return fold_lines(workers,
                    {set, kind, access, grid_math_of<Scans>(math), &init.folded, !init.is_empty});
}

}  // namespace warpfold::detail::on_cpu
