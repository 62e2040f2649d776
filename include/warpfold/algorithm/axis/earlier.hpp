// What a scan of float sums adds to a thread's run of a line: the totals of the blocks of lanes,
// warps and boxes before it, and then init.
#pragma once

#include <warpfold/algorithm/axis/run.hpp>
#include <warpfold/order/lane_nodes.hpp>

namespace warpfold::detail {

/// The last of those: init, and any further inits.
template <class Form>
struct line_start {
  using formula = typename Form::formula;

  line_in_box<Form> line;
  prefix<typename Form::value> start;

  template <class Trees>
  WF_INLINE void operator()(Trees& trees) const {
    if (start.is_empty) return;
    const auto& math = line.job.fold.op;
    add_to_each(math, start.folded, trees);
    if constexpr (formula::init >= 0) {
      using init = typename Form::template type<formula::init>;
      const init_rows& further = line.job.schedule.lines.further_inits;
      if (further.count == 0 || !line.at.has_line(line.line)) return;
      uintptr_t address = line.at.address_of_line(formula::init, line.line);
      WF_NO_UNROLL
      for (int row = 0; row < further.count; ++row) {
        address += uintptr_t(further.bytes_apart);
        add_to_each(math, formula::lift_init(load_item<init>(address)), trees);
      }
    }
  }
};

/// A line's list of the totals of the blocks of boxes before this one. The lists lie after the
/// buffers in shared memory.
template <class Form>
WF_INLINE typename Form::value* totals_before_box(const line_schedule& schedule, int line) {
  constexpr int thread_bytes = Form::sizes.run_items * Form::sizes.buffered_bytes;
  auto* const lists = reinterpret_cast<typename Form::value*>(
      hw::dynamic_shared() + hw::block_extent().x * thread_bytes / hw::chunk_bytes);
  return lists + line * schedule.levels.listed_totals;
}

template <class Form>
struct earlier_in_line {
  using math = typename Form::math;
  using value = typename Form::value;

  earlier_lanes<math> lanes;
  const value* warp_nodes;  ///< of the line's warps
  int warps_before;
  const value* listed;
  int listed_count;
  line_start<Form> start;

  template <class Trees>
  WF_INLINE void operator()(Trees& trees) const {
    lanes(trees);
    add_nodes(math{}, warp_nodes, warps_before, trees);
    WF_NO_UNROLL
    for (int i = 0; i < listed_count; ++i) add_to_each(math{}, value(listed[i]), trees);
    start(trees);
  }
};

}  // namespace warpfold::detail
