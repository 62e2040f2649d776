// The small steps between the two passes over a shard. Each is a task that the CPU runs in a loop,
// and a GPU with a thread for each index.
//
// There may be many lines, so a summary has only the blocks that exist: it is the shard's stretch,
// and then a row for each block, with its total in each line. Positions, blocks and rows all count
// in the direction of the call.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/op/summary.hpp>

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
  int reduces;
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
    prefix<value> start = bare_start<math>();
    if (initial != nullptr) {
      start = {Form::lift_start(static_cast<const state*>(initial)[line]), false};
    }
    uninitialized<array<value, summary_levels>> room;
    value* const halves = room.object.at;
    stretch rest{};
    WF_NO_UNROLL
    for (int shard = earlier != nullptr ? -1 : 0; shard < summary_count; ++shard) {
      const stretch* const header = shard < 0 ? earlier : summaries + shard * summary_step;
      const auto* const totals = reinterpret_cast<const total*>(header + 1);
      bool is_at_edge = shard == own && edges != nullptr;
      rest = *header;
      WF_NO_UNROLL
      for (int64_t at = line;; at += lines, rest.drop_block()) {
        if (is_at_edge) write(edges, at, fold_from_left(math{}, start, halves, rest.first));
        if (rest.is_empty()) break;
        is_at_edge = is_at_edge && rest.next_block_merges();
        append_block(math{}, halves, halves, int64_t{0}, rest.first, rest.level(),
                     math::lift(totals[at]));
      }
    }
    if (result != nullptr) {
      write(result, line,
            reduces ? fold_from_right(math{}, start, halves, rest.last)
                    : fold_from_left(math{}, start, halves, rest.last));
    }
    if (merged != nullptr) write_merged(halves, {0, rest.last}, line);
  }

 private:
  static WF_INLINE void write(void* states, int64_t at, const prefix<value>& reached) {
    static_cast<state*>(states)[at] = Form::template result<state>(reached.folded);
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
