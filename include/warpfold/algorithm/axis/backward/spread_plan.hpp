// Lays out the backward call of a reduction: its summaries, its dimensions and its threads.
#pragma once

#include <warpfold/algorithm/axis/backward/call.hpp>
#include <warpfold/algorithm/axis/backward/reductions.hpp>
#include <warpfold/algorithm/axis/backward/spread_tiles.hpp>

namespace warpfold::detail {

/// What a planner needs of a formula.
struct spread_facts {
  size_t summary_bytes;  ///< 0 unless the call has to make its summaries
  size_t prepared_bytes;
  bool reads_items, sees_positions;
};

template <class Formula>
spread_facts spread_facts_of(const backward_call& call) {
  const bool summarizes =
      is_given<typename Formula::summarizer> && !call.arrays[Formula::summary].is_given();
  return {summarizes ? sizeof(typename Formula::summary_type) : 0, sizeof(prepared_by<Formula>),
          Formula::reads_items, Formula::sees_positions};
}

/// Lists an array's axes, from the one whose items lie closest.
inline array<int, max_rank> axes_by_stride(const strided& of) {
  array<int, max_rank> axes{};
  for (int axis = of.rank - 1, count = 0; axis >= 0; --axis) {
    int place = count++;
    const int64_t stride = magnitude(of.byte_stride(axis));
    for (; place > 0 && stride < magnitude(of.byte_stride(axes[place - 1])); --place) {
      axes[place] = axes[place - 1];
    }
    axes[place] = axis;
  }
  return axes;
}

/// Some of a call's sequences, with their summaries.
struct spread_slice {
  backward_call call;
  int64_t first_segment, last_segment;

  /// The reduction that writes the summaries.
  formula_call summing() const {
    formula_call made = call;
    made.declared = &summary_operands::declared;
    made.kind = line_kind::reduce;
    for (strided& array : made.arrays) array = {};
    made.arrays[main_input] = call.input();
    made.arrays[main_output] = call.arrays[backward_operands::summary];
    made.offsets_must_span = false;
    if (made.offsets.is_given()) narrow(made.offsets, 0, first_segment, segments() + 1);
    if (made.outer_axes != 0) merge_axes(made);
    return made;
  }

  int64_t segments() const { return last_segment - first_segment + 1; }

  static void narrow(strided& array, int axis, int64_t first, int64_t count) {
    array.data = past(array.data, first * array.byte_stride(axis));
    array.extents[axis] = count;
  }
};

/// The summaries of very short sequences would rival the input in size. So a call may go in a few
/// slices, which take turns at the same memory.
class spread_slices {
 public:
  spread_slices(const backward_call& call, size_t summary_bytes, bool may_divide_segments)
      : call_(call), summaries_(call.gradient()) {
    summaries_.item_bytes = summary_bytes;
    const double room = greater(
        0.3 * double(call.input().items()) * double(call.input().item_bytes), double{1 << 16});
    const auto wanted = int64_t(lesser(double(memory_bytes()) / room + 1, 32.0));
    const array<int, max_rank> axes = axes_by_stride(call.output());
    int64_t best = 0;
    for (int i = 0; i < summaries_.rank; ++i) {  // the outermost that is long enough
      const bool is_allowed = may_divide_segments || !call.runs_over(axes[i]);
      const int64_t extent = is_allowed ? lesser(summaries_.extents[axes[i]], 8 * wanted) : 0;
      if (extent < best) continue;
      best = extent;
      axis_ = axes[i];
    }
    extent_ = summaries_.extents[axis_];
    if (wanted > 1 && best > 1) {
      const int64_t unit = extent_ >= 128 * wanted ? 16 : 1;  // keeps the slices aligned
      summaries_.extents[axis_] = ceiling_of(ceiling_of(extent_, wanted), unit) * unit;
    }
    int64_t stride = 1;
    for (int i = 0; i < summaries_.rank; ++i) {
      summaries_.strides[axes[i]] = stride;
      stride *= summaries_.extents[axes[i]];
    }
  }

  size_t memory_bytes() const {
    return in_whole_chunks(summaries_.items() * int64_t(summaries_.item_bytes));
  }

  /// `visit(slice)` returns a status.
  template <class Visit>
  status for_each(void* memory, const Visit& visit) const {
    const int64_t segments = call_.segments();
    if (summaries_.item_bytes == 0) return visit(spread_slice{call_, 0, segments - 1});
    for (int64_t first = 0; first < extent_; first += summaries_.extents[axis_]) {
      const int64_t count = lesser(summaries_.extents[axis_], extent_ - first);
      spread_slice slice{call_, 0, segments - 1};
      if (call_.runs_over(axis_)) {
        slice.first_segment = first;
        slice.last_segment = first + count - 1;
      } else {
        for (int k = 0; k < backward_operands::summary; ++k) {
          spread_slice::narrow(slice.call.arrays[k], axis_, first, count);
        }
      }
      strided& summaries = slice.call.arrays[backward_operands::summary] = summaries_;
      summaries.data = memory;
      summaries.extents[axis_] = count;
      WF_DETAIL_TRY(visit(slice));
    }
    return {};
  }

 private:
  const backward_call& call_;
  strided summaries_;  ///< of one slice
  int axis_ = 0;
  int64_t extent_;
};

/// All the items of a slice, as a few dimensions in the order that the output has in memory.
struct spread_layout {
  int dimensions = 0;
  int64_t extents[max_rank] = {};
  spread_place origin{}, steps[max_rank] = {}, to_next_segment{};

  spread_layout(const spread_slice& slice, const spread_facts& facts) {
    const backward_call& call = slice.call;
    const auto along = int(call.axis);
    for (int k = 0; k < backward_operands::arrays; ++k) {
      origin.bytes[k] = int64_t(call.arrays[k].address());
      if (k >= backward_operands::gradient)
        to_next_segment.bytes[k] = call.arrays[k].byte_stride(along);
    }
    if (facts.summary_bytes != 0) {
      origin.bytes[backward_operands::summary] -=
          slice.first_segment * to_next_segment.bytes[backward_operands::summary];
    }
    const array<int, max_rank> axes = axes_by_stride(call.output());
    for (int i = 0; i < call.output().rank; ++i) {
      add(call.output().extents[axes[i]], step_along(call, facts, axes[i]));
    }
    for (int i = dimensions; i < max_rank; ++i) extents[i] = 1;
    dimensions = greater(dimensions, 1);
  }

 private:
  static spread_place step_along(const backward_call& call, const spread_facts& facts, int axis) {
    spread_place step{};
    const int arrays =
        call.runs_over(axis) ? backward_operands::gradient : backward_operands::arrays;
    for (int k = int{!facts.reads_items}; k < arrays; ++k)
      step.bytes[k] = call.arrays[k].byte_stride(axis);
    if (!call.runs_over(axis) || !(facts.sees_positions || call.is_divided())) return step;
    step.position = 1;
    for (int inner = axis + 1; inner <= call.axis; ++inner) {
      if (call.runs_over(inner)) step.position *= call.input().extents[inner];
    }
    return step;
  }

  void add(int64_t extent, const spread_place& step) {
    if (extent == 1) return;
    if (dimensions != 0) {
      const spread_place gap = step.after(-extents[dimensions - 1], steps[dimensions - 1]);
      bool merges = gap.position == 0;
      for (const int64_t bytes : gap.bytes) merges = merges && bytes == 0;
      if (merges) {
        extents[dimensions - 1] *= extent;
        return;
      }
    }
    extents[dimensions] = extent;
    steps[dimensions++] = step;
  }
};

/// The items that lie between two positions in the output, if a spread_tiles_kernel takes the call.
/// It is 0 for rows that fill a warp, or two sectors with packs, and for lines that would leave a
/// tile half empty.
inline int tile_width_for(const backward_call& call) {
  if (!call.offsets.is_given() || call.has_bins()) return 0;
  const array<int, max_rank> axes = axes_by_stride(call.output());
  int64_t width = 1;
  for (int i = 0; axes[i] != call.axis; ++i) width *= call.output().extents[axes[i]];
  const int64_t bytes = width * int64_t(call.output().item_bytes);
  const bool has_packs = bytes >= 64 && bytes % hw::chunk_bytes == 0;
  return width > hw::warp_size || has_packs || width * call.length() < 256 ? 0 : int(width);
}

class spread_planner {
 public:
  spread_planner(const spread_slice& slice, const spread_facts& facts, const segment_finder& finder,
                 bool in_tiles)
      : has_tiles(in_tiles),
        has_segments(slice.call.is_divided()),
        call_(slice.call),
        layout_(slice, facts),
        prepared_bytes_(facts.prepared_bytes) {
    job.origin = layout_.origin;
    job.to_next_item = layout_.steps[0];
    job.to_next_segment = layout_.to_next_segment;
    job.scalar = call_.scalars[0];
    job.finder = finder;
    job.numbers = call_.marks_to_read();
    job.rounds = 1;
    job.first_segment = slice.first_segment;
    job.last_segment = slice.last_segment;
    // A table with a window for each position lists the segments' numbers.
    if (has_segments && !call_.has_bins())
      job.numbers = {reinterpret_cast<uintptr_t>(finder.table), 4, 4, item_marks::bins};

    const int pack = pack_items_for(call_.input().item_bytes, call_.output().item_bytes);
    const bool crosses_segments = has_segments && job.to_next_item.position != 0;
    has_packs =
        pack > 1 && !has_tiles && !crosses_segments && lies_in_packs(backward_operands::out, pack);
    if (!has_packs) return;
    job.has_packed_input = lies_in_packs(backward_operands::x, pack);
    const bool has_summaries =
        call_.arrays[backward_operands::summary].is_given() || facts.summary_bytes != 0;
    job.has_packed_sequences = lies_in_packs(backward_operands::gradient, pack) &&
                               (!has_summaries || lies_in_packs(backward_operands::summary, pack));
    layout_.extents[0] /= pack;
    layout_.steps[0] = spread_place{}.after(pack, job.to_next_item);
  }

  status number_threads() {
    has_tiles ? number_tiles() : number_walks();
    const int each = has_tiles ? hw::warp_size : 1;
    WF_DETAIL_TRY(check_count(threads_ * each));
    job.threads = uint32_t(threads_);
    shape = {unsigned(ceiling_of(job.threads, spread_threads / each)), spread_threads};
    if (has_tiles)
      shape.shared_bytes =
          size_t(tile_bytes_for(prepared_bytes_)) * (spread_threads / hw::warp_size);
    return {};
  }

  spread_job job{};
  launch_shape shape;
  bool has_tiles, has_segments;
  bool has_packs = false;

 private:
  /// Along one dimension, some `lanes` take turns at each of its `stretches`.
  struct walk {
    int dimension;
    int64_t lanes, stretches;
    double worth;
  };

  int turns() const { return has_packs ? turns_with_packs : turns_with_items; }

  bool lies_in_packs(int k, int pack) const {
    const auto bytes = int64_t(call_.arrays[k].item_bytes);
    int64_t steps = layout_.origin.bytes[k];
    if (call_.is_divided()) steps |= layout_.to_next_segment.bytes[k];
    for (int i = 1; i < layout_.dimensions; ++i) steps |= layout_.steps[i].bytes[k];
    return layout_.steps[0].bytes[k] == bytes && layout_.extents[0] % pack == 0 &&
           steps % lesser<int64_t>(bytes * pack, hw::chunk_bytes) == 0;
  }

  /// Gives the threads' numbers one more digit.
  void add(int64_t extent, const spread_place& step) {
    threads_ *= double(extent);
    if (extent == 1 || !check_count(threads_).ok()) return;
    job.extents[job.dimensions] = divisor_of(extent);
    job.steps[job.dimensions++] = step;
  }

  void number_tiles() {
    const bool has_rows = job.to_next_item.position == 0;
    job.width = divisor_of(has_rows ? layout_.extents[0] : 1);
    const int64_t positions =
        hw::warp_size / job.width.by * int64_t{tile_turns_for(prepared_bytes_)};
    // A warp takes a few tiles, as long as there are still warps to fill a GPU a few times.
    job.rounds =
        int(clamped<int64_t>(call_.output().items() / job.width.by / positions >> 14, 1, 4));
    for (int dimension = int{has_rows}; dimension < layout_.dimensions; ++dimension) {
      const spread_place& step = layout_.steps[dimension];
      const int64_t taken = step.position != 0 ? positions * job.rounds : 1;
      if (step.position != 0) job.to_next_turn = step;
      add(ceiling_of(layout_.extents[dimension], taken), spread_place{}.after(taken, step));
    }
  }

  void number_walks() {
    walk best = walk_along(0);
    for (int dimension = 1; dimension < layout_.dimensions; ++dimension) {
      if (const walk other = walk_along(dimension); other.worth > best.worth) best = other;
    }
    take_rounds(best);
    for (int dimension = 0; dimension < layout_.dimensions; ++dimension) {
      spread_place step = layout_.steps[dimension];
      if (dimension != best.dimension) {
        add(layout_.extents[dimension], step);
        continue;
      }
      step.walked = 1;
      job.walk_extent = layout_.extents[dimension];
      job.to_next_turn = spread_place{}.after(best.lanes, step);
      add(best.lanes, step);
      add(best.stretches, spread_place{}.after(int64_t{turns()} * job.rounds, job.to_next_turn));
    }
  }

  /// Where each item of a pack has its own sequence, a thread stays longer with those, as long as
  /// there are still threads to fill a GPU a few times.
  void take_rounds(walk& along) {
    if (!has_packs || !job.to_next_item.changes_line() ||
        layout_.steps[along.dimension].changes_line())
      return;
    const int64_t threads =
        call_.output().items() * int64_t(call_.output().item_bytes) / hw::chunk_bytes / turns();
    const int64_t stretches = ceiling_of(along.stretches, clamped<int64_t>(threads >> 19, 1, 4));
    job.rounds = int(ceiling_of(along.stretches, stretches));
    along.stretches = stretches;
  }

  walk walk_along(int dimension) const {
    int64_t inside = 1;
    for (int i = 0; i < dimension; ++i) inside *= layout_.extents[i];
    // At each turn, neighbouring threads should cover whole cache lines, and a few if they can.
    const int64_t extent = layout_.extents[dimension];
    const int64_t least = ceiling_of(has_packs ? 8 : 32, inside);
    const int64_t usual = ceiling_of(has_packs ? 32 : 128, inside);
    const int64_t stretches = ceiling_of(extent, usual * turns());
    const int64_t even = ceiling_of(extent, stretches * turns());
    const int64_t lanes = lesser(ceiling_of(even, least) * least, extent);
    const spread_place& step = layout_.steps[dimension];
    double worth = double(extent) / double(stretches * lanes * turns());
    if (step.changes_line()) worth *= 0.7;
    if (call_.is_divided() && step.position != 0) {
      const int64_t mean = call_.has_bins() ? 1 : call_.length() / call_.segments();
      if (mean < 4 * lanes) worth *= lanes <= mean ? 0.75 : 0.5;
    }
    return {dimension, lanes, stretches, worth};
  }

  const backward_call& call_;
  spread_layout layout_;
  size_t prepared_bytes_;
  double threads_ = 1;
};

}  // namespace warpfold::detail
