// The small steps between the two passes over a shard. Each is a task that the CPU runs in a loop,
// and a GPU with a thread for each index.
//
// There may be many lines, so a summary has only the blocks that exist: it is the shard's stretch,
// and then a row for each block, with its total in each line. Positions, blocks and rows all count
// in the direction of the call.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/order/summary.hpp>

namespace warpfold::python {

struct alignas(16) stretch {
  int64_t first, last;

  WF_INLINE bool is_empty() const { return first == last; }

  /// Of the largest aligned block that starts the stretch.
  WF_INLINE int level() const { return level_at(first, last); }

  /// Whether that block is a right half, and so merges with earlier ones. The prefix after it is
  /// then not the one before it plus its total.
  WF_INLINE bool next_block_merges() const { return (first >> level() & 1) != 0; }

  WF_INLINE void drop_block() { first += int64_t{1} << level(); }
};

/// One line's summary from position 0, which takes in shards that follow each other. A thread does
/// this alone, so it takes levels in batches, to have several loads in flight.
template <class Math>
class line_summary {
 public:
  using value = typename Math::value;
  using total = typename Math::accumulator;

  WF_INLINE const value* halves() const { return room_.object.at; }

  /// Takes the blocks that merge, from rows `step` apart. Returns the level of the block that they
  /// complete, or 0 if there are none. On each level where `first` has no half, it leaves the one
  /// that ends with the latest block.
  WF_INLINE int take_right_halves(const stretch& shard, const total*& row, int64_t step) {
    if (shard.is_empty() || !shard.next_block_merges()) return 0;
    const int lowest = lowest_bit_of(shard.first);
    const int top = highest_bit_of(shard.first ^ shard.last);
    value joined = Math{}.combine(half(lowest), take(row, step));
    WF_NO_UNROLL
    for (int base = lowest + 1; base < top; base += batch) {
      const uint32_t levels = (1U << lesser(top - base, +batch)) - 1;
      const uint32_t lefts = uint32_t(shard.first >> base) & levels;
      auto others = blank<array<value, batch>>();
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (has_bit(lefts, i)) others[i] = half(base + i);
        if (has_bit(levels ^ lefts, i)) others[i] = take(row, step);
      }
      WF_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (has_bit(levels ^ lefts, i)) half(base + i) = joined;
        joined = combine_if(has_bit(levels, i), Math{},
                            detail::choose(has_bit(lefts, i), others[i], joined),
                            detail::choose(has_bit(lefts, i), joined, others[i]), joined);
      }
    }
    half(top) = joined;
    return top;
  }

  /// One for each bit of `positions`.
  WF_INLINE void take_left_halves(int64_t positions, const total* row, int64_t step) {
    WF_NO_UNROLL
    while (positions != 0) {
      const int base = greater(highest_bit_of(positions) + 1 - batch, 0);
      const auto lefts = uint32_t(positions >> base);
      positions -= int64_t{lefts} << base;
      auto taken = blank<array<value, batch>>();
      WF_UNROLL
      for (int i = batch - 1; i >= 0; --i) {
        if (has_bit(lefts, i)) taken[i] = take(row, step);
      }
      WF_UNROLL
      for (int i = batch - 1; i >= 0; --i) {
        if (has_bit(lefts, i)) half(base + i) = taken[i];
      }
    }
  }

 private:
  static constexpr int batch = sizeof(value) <= 8 ? 16 : 4;

  static WF_INLINE bool has_bit(uint32_t bits, int bit) { return (bits >> bit & 1) != 0; }
  WF_INLINE value& half(int level) { return room_.object[level]; }

  static WF_INLINE value take(const total*& row, int64_t step) {
    const total taken = *row;
    row += step;
    return Math::lift(taken);
  }

  uninitialized<array<value, summary_levels>> room_;
};

/// Puts in the backend's memory what the host knows of a shard. An index is that of an offset.
struct mark_task {
  stretch shard;
  stretch* header;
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
  const stretch* earlier;    ///< the summary of all that comes before the others
  const stretch* summaries;  ///< the first of them
  int64_t summary_step;      ///< in stretches
  int summary_count, own;
  int reduces, merging_blocks;
  const void* initial;
  void* edges;   ///< rows: the prefix before its own shard, and that after each block that merges
  void* result;  ///< of the whole sequence
  stretch* merged;
};

/// Joins the summaries of all the shards. An index is that of a line.
template <class Form>
struct link_task : link_arguments {
  using math = typename Form::math;
  using value = typename math::value;
  using state = typename Form::state;
  using total = typename math::accumulator;

  WF_INLINE void operator()(int64_t line) const {
    const prefix<value> start = start_of(line);
    line_summary<math> so_far;
    stretch shard{};
    prefetch(0, line);
    WF_NO_UNROLL
    for (int index = earlier != nullptr ? -1 : 0; index < summary_count; ++index) {
      const stretch* const header = index < 0 ? earlier : summaries + index * summary_step;
      const total* row = reinterpret_cast<const total*>(header + 1) + line;
      shard = *header;
      prefetch(index + 1, line);
      const int top = so_far.take_right_halves(shard, row, lines);
      if (index == own && edges != nullptr) write_edges(so_far.halves(), start, shard, top, line);
      so_far.take_left_halves(shard.last - (top == 0 ? shard.first : shard.last >> top << top), row,
                              lines);
    }
    const value* const halves = so_far.halves();
    if (result != nullptr) {
      write(result, line,
            reduces ? fold_reduction(math{}, start, halves, shard.last)
                    : fold_prefix(math{}, start, halves, shard.last));
    }
    if (merged != nullptr) write_merged(halves, {0, shard.last}, line);
  }

 private:
  /// Otherwise the thread would wait for L2 at almost every block.
  WF_INLINE void prefetch(int index, int64_t line) const {
    if (!hw::device_pass || index >= summary_count) return;
    const stretch* const header = summaries + index * summary_step;
    const int64_t totals = (greater(summary_step, -summary_step) - 1) * int64_t{sizeof(stretch)} /
                           int64_t{sizeof(total)};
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
    return {Form::lift_start(given.object), false};
  }

  static WF_INLINE void write(void* states, int64_t at, const prefix<value>& reached) {
    static_cast<state*>(states)[at] = Form::template result<state>(reached.folded);
  }

  /// After take_right_halves, which gave `top`.
  WF_INLINE void write_edges(const value* halves, prefix<value> before, const stretch& shard,
                             int top, int64_t line) const {
    int64_t at = merging_blocks * lines + line;
    const int64_t levels = shard.first | int64_t{top != 0} << top;
    WF_NO_UNROLL
    for (int level = levels == 0 ? -1 : highest_bit_of(levels); level >= 0; --level) {
      if ((shard.first >> level & 1) != 0) {
        before = before.then(math{}, halves[level]);
      } else if (level <= top && at != line) {
        write(edges, at, before.then(math{}, halves[level]));
        at -= lines;
      }
    }
    write(edges, line, before);
  }

  WF_INLINE void write_merged(const value* halves, stretch rest, int64_t line) const {
    if (line == 0) *merged = rest;
    auto* const totals = reinterpret_cast<total*>(merged + 1);
    WF_NO_UNROLL
    for (int64_t at = line; !rest.is_empty(); at += lines, rest.drop_block()) {
      totals[at] = math::template result<total>(halves[rest.level()]);
    }
  }
};

template <class Acc>
using sum_link = link_task<plain_form<math_for<plus, Acc>, Acc, Acc>>;
template <class State>
using recurrence_link = link_task<recurrence_form<State, State, State, State>>;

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
