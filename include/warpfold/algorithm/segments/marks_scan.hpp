// The scan of segments by flags or keys, as an instance of the skeleton.
#pragma once

#include <warpfold/algorithm/segments/marks_source.hpp>

namespace warpfold::detail {

template <class Job>
using marks_scan_source = marks_source<Job, result_of<Job>, uint32_t>;

template <class Job>
struct marks_scan_sink {
  using source = marks_scan_source<Job>;
  using value = typename source::value;
  static constexpr bool writes_in_every_tile = true;
  static constexpr int resident_blocks = source::resident_blocks;

  const source& tile;
  typename source::piece_math op{tile.job.items.math};
  value node = blank<value>();

  WF_INLINE void total_piece() {
    auto item = tile.nodes();
    const value of_run{tree_total<source::run_items>(op, all_valid{}, item).folded,
                       tile.heads.bits};
    node = lane_nodes(op, tile.at.lane, of_run, all_valid{});
    if (tile.at.lane == hw::warp_size - 1) tile.totals.piece[tile.at.warp] = node;
  }
  static WF_INLINE bool wants_parts() { return true; }

  WF_INLINE void write() const {
    using result = result_of<Job>;
    if (tile.at.items_in_piece() == 0) return;
    const auto start = tile.job.items.start();
    auto item = tile.nodes();
    cursor_for<typename source::layout::output_windows> results{tile.output(), tile.at.lane};
    const auto write_result = [&](int index, const value& reached) {
      const bool at_head = (tile.heads.bits & 1U << index) != 0;
      results.write(index, item.has(index) ? segment_result<result, Job::is_inclusive>(
                                                 op.within, start, reached.folded, at_head)
                                           : blank<result>());
    };
    if constexpr (is_monotone<math_of<Job>>) {
      scan_monotone<source::run_items, Job::is_inclusive, source::step_items, true>(
          op, all_valid{}, false, item, write_result, tile.earlier_than_run(node));
    } else {
      const auto ends = tile.prefixes_of_run(node);
      const end_prefixes<value> of_run{{{ends.before, 0}, false}, {ends.after, 0}};
      scan_between<source::run_items, Job::is_inclusive>(op, all_valid{}, of_run, item,
                                                         write_result);
    }
    store_piece(tile.job.out, tile.output(), tile.at);
  }
};

template <class Job, class Marks, class Marked = marked_job<Job, Marks>>
using marks_scan_kernel = tile_kernel<marks_scan_source<Marked>, marks_scan_sink<Marked>>;

}  // namespace warpfold::detail
