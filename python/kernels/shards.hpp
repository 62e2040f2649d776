// The small steps between the two passes over a shard. Each is a task that the CPU runs in a loop,
// and a GPU with a thread for each index.
//
// The summaries are those of order/summary.hpp. There may be many lines, so here one has only the
// blocks that exist, as a saved carry does: the shard's range, and then a row for each block, with
// its total in each line. Positions, blocks and rows all count in the direction of the call.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/order/summary.hpp>

namespace warpfold::python {

struct alignas(16) shard_range {
  int64_t first, last;
};

/// One line's summary from position 0, which takes in shards that follow each other. One thread
/// does all of it, so it goes level by level, which lets it have several loads in flight. Block by
/// block, as append_block goes, eight uneven shards took 50 us on an H100.
template <class Math>
class line_summary {
 public:
  using value = typename Math::value;
  using total = typename Math::accumulator;

  WF_INLINE const value* halves() const { return room_.object.at; }

  /// Takes the shard's right halves, from rows `step` apart, and returns where they end. halves()
  /// then gives the prefix before the shard, and that after each of those blocks.
  WF_INLINE int64_t take_right_halves(const shard_range& shard, const total*& row, int64_t step) {
    const seam at{0, shard.first, shard.last};
    if (shard.first == shard.last || !at.is_inside_block()) return shard.first;
    const auto half = [&](int level, bool is_earlier, const value& joined) {
      if (is_earlier) return room_.object[level];
      room_.object[level] = joined;
      return take(row, step);
    };
    const int top = at.top_level();
    room_.object[top] = total_across(Math{}, at, take(row, step), half);
    return shard.last >> top << top;
  }

  /// One for each bit of `positions`.
  WF_INLINE void take_left_halves(int64_t positions, const total* row, int64_t step) {
    [[maybe_unused]] constexpr int loads_at_once = sizeof(value) <= 16 ? 8 : 1;
    WF_UNROLL_BY(loads_at_once)
    for (int level = highest_bit_of(positions | 1); level >= 0; --level) {
      if ((positions >> level & 1) != 0) room_.object[level] = take(row, step);
    }
  }

 private:
  static WF_INLINE value take(const total*& row, int64_t step) {
    const total taken = *row;
    row += step;
    return Math::lift(taken);
  }

  uninitialized<array<value, summary_levels>> room_;
};

/// Puts in the backend's memory what the host knows of a shard. An index is that of an offset.
struct mark_task {
  shard_range shard;
  shard_range* header;
  int64_t* offsets;
  array<int64_t, 2 * summary_levels + 2> given_offsets;

  WF_INLINE void operator()(int64_t index) const {
    if (index == 0) *header = shard;
    offsets[index] = given_offsets[int(index)];
  }
};

/// Each array but the summaries may be null.
struct link_arguments {
  int64_t lines;
  const shard_range* earlier;    ///< the summary of all that comes before the others
  const shard_range* summaries;  ///< the first of them
  int64_t summary_step;          ///< in shard_ranges
  int summary_count, own;
  int reduces, right_halves;
  int edge_rows;
  const void* initial;
  /// What its own shard starts from, and then what follows each right half. An edge is a row of
  /// prefixes, or in a sum of floats a row for each total that is added in turn.
  void* edges;
  void* result;  ///< of the whole sequence
  shard_range* merged;
};

/// Joins the summaries of all the shards. An index is that of a line.
template <class Formula>
struct link_task : link_arguments {
  using math = typename Formula::math;
  using value = typename math::value;
  using state = typename Formula::accumulator;
  using total = typename math::accumulator;

  WF_INLINE void operator()(int64_t line) const {
    const prefix<value> start = start_of(line);
    line_summary<math> so_far;
    shard_range shard{};
    prefetch(0, line);
    WF_NO_UNROLL
    for (int index = earlier != nullptr ? -1 : 0; index < summary_count; ++index) {
      const shard_range* const header = index < 0 ? earlier : summaries + index * summary_step;
      const total* row = reinterpret_cast<const total*>(header + 1) + line;
      shard = *header;
      prefetch(index + 1, line);
      const int64_t reached = so_far.take_right_halves(shard, row, lines);
      if (index == own && edges != nullptr) write_edges(so_far.halves(), start, shard.first, line);
      so_far.take_left_halves(shard.last - reached, row, lines);
    }
    const value* const halves = so_far.halves();
    if (result != nullptr) {
      write(result, line,
            reduces ? fold_reduction(math{}, start, halves, shard.last)
                    : fold_as_scan(math{}, start, halves, shard.last));
    }
    if (merged != nullptr) write_merged(halves, shard.last, line);
  }

 private:
  /// Otherwise the thread would wait for L2 at almost every block.
  WF_INLINE void prefetch(int index, int64_t line) const {
    if (!hw::device_pass || index >= summary_count) return;
    const shard_range* const header = summaries + index * summary_step;
    const int64_t totals = (greater(summary_step, -summary_step) - 1) *
                           int64_t{sizeof(shard_range)} / int64_t{sizeof(total)};
    const auto step = greater<int64_t>(lines, 32 / sizeof(total));
    hw::prefetch_to_l1(header);
    WF_NO_UNROLL
    for (int64_t at = line; at < totals; at += step) {
      hw::prefetch_to_l1(reinterpret_cast<const total*>(header + 1) + at);
    }
  }

  /// As bytes, since the host's complex numbers may be less aligned than ours.
  WF_INLINE prefix<value> start_of(int64_t line) const {
    if (initial == nullptr) return bare_start<math>();
    uninitialized<state> given;
    hw::copy_bytes(&given.object, static_cast<const char*>(initial) + line * sizeof(state),
                   sizeof(state));
    return {Formula::lift_init(given.object), false};
  }

  static WF_INLINE void write(void* states, int64_t at, const prefix<value>& reached) {
    static_cast<state*>(states)[at] =
        Formula::template result<Formula::total, state>(none{}, reached.folded);
  }

  WF_INLINE void write_edges(const value* halves, const prefix<value>& start, int64_t position,
                             int64_t line) const {
    WF_NO_UNROLL
    for (int edge = 0; edge <= right_halves; ++edge, position += position & -position) {
      const int64_t first = edge * edge_rows * lines + line;
      if constexpr (is_monotone<math>) {
        write_totals(first, halves, start, position);
      } else {
        write(edges, first, fold_prefix(math{}, start, halves, position));
      }
    }
  }

  /// The totals before `position`, the smallest first, and `start`. Neutral values fill the edge.
  WF_INLINE void write_totals(int64_t first, const value* halves, const prefix<value>& start,
                              int64_t position) const {
    WF_NO_UNROLL
    for (int row = 0; row < edge_rows; ++row, position &= position - 1) {
      value next = position != 0 ? halves[lowest_bit_of(position)] : neutral<math>();
      if (row + 1 == edge_rows && initial != nullptr) next = start.folded;
      write(edges, first + row * lines, {next, false});
    }
  }

  WF_INLINE void write_merged(const value* halves, int64_t length, int64_t line) const {
    if (line == 0) *merged = {0, length};
    auto* const totals = reinterpret_cast<total*>(merged + 1);
    WF_NO_UNROLL
    for (block_walk walk(0, length); !walk.is_done();) {
      total& to = totals[walk.taken() * lines + line];
      to = math::template result<total>(halves[walk.take().level]);
    }
  }
};

template <class Acc>
using sum_link = link_task<fold_formula<math_for<plus, Acc>>>;
template <class State>
using recurrence_link = link_task<recurrence_formula<State>>;

struct place_arguments {
  const void* rows;
  void* out;  ///< in C order
  int64_t lines, inner_lines, length;
  array<int64_t, summary_levels> indices;  ///< on the axis, for each row
};

/// Rounds rows of states into the output. An index is that of a state.
template <class State, class Out>
struct place_task : place_arguments {
  WF_INLINE void operator()(int64_t index) const {
    const int64_t line = index % lines;
    const int64_t inner = line % inner_lines;
    const int64_t at = (line - inner) * length + indices[int(index / lines)] * inner_lines + inner;
    static_cast<Out*>(out)[at] = detail::convert<Out>(static_cast<const State*>(rows)[index]);
  }
};

template <class Task>
struct for_each_index {
  static constexpr int max_threads = 128;
  static constexpr int resident_blocks = 1;

  int64_t count;
  Task task;

  WF_INLINE void operator()() const {
    const int64_t index = int64_t{hw::block_index().x} * max_threads + hw::thread_index().x;
    if (index < count) task(index);
  }
};

}  // namespace warpfold::python
