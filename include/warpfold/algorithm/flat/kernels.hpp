// The scan and the reduction of a whole array, as instances of the skeleton.
#pragma once

#include <warpfold/algorithm/flat/float_sums.hpp>
#include <warpfold/tile/skeleton.hpp>
#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

template <class Job>
using flat_layout = tile_layout<typename Job::sequence_type,
                                stl::conditional_t<Job::is_scan, result_of<Job>, none>>;

template <class Job>
struct flat_source : tile_source<Job, flat_layout<Job>> {
  using base = typename flat_source::tile_source;
  using base::at, base::job, base::schedule, base::totals;
  using layout = flat_layout<Job>;
  using math = math_of<Job>;

  WF_INLINE void start_loading(bool wants_parts) const {
    const auto& in = job.items.in;
    if (this->prefetches()) prefetch_tile<layout::is_reverse>(in, at, schedule.prefetch_tiles);
    layout::template load<load_step::start>(in, at);
    if (at.leads()) this->read_epoch_and_init(hw::grid_extent().x);
    this->template open_helpers<math>(wants_parts);
  }

  WF_INLINE void exchange(bool wants_parts) const {
    exchange_totals<has_helpers<math>()>(totals, job.items.math, this->walker(), at.pieces(),
                                         schedule, wants_parts);
  }
};

template <class Job>
struct scan_sink {
  using math = math_of<Job>;
  using value = typename math::value;
  static constexpr bool writes_in_every_tile = true;
  /// In this kernel, cheap arithmetic on up to eight bytes leaves registers for the most blocks.
  /// A complex sum needs more, for the totals of its earlier lanes, and so does a long run of
  /// doubles. Items at one scale would spill more bytes than they have.
  static constexpr bool has_one_scale =
      scans_at_one_scale<math> &&
      (!is_operation<math, operation::product> || flat_layout<Job>::item_bytes < 4);
  static constexpr int resident_blocks = has_one_scale          ? 4
                                         : is_complex_sum<math> ? (sizeof(value) <= 8 ? 5 : 4)
                                         : is_monotone<math> && sizeof(value) == 8 &&
                                                 flat_layout<Job>::run_items > 16
                                             ? 5
                                         : is_worth_helpers<math> && sizeof(value) <= 8
                                             ? max_resident_blocks
                                             : resident_blocks_for(sizeof(value), math::is_plain);

  const flat_source<Job>& tile;
  value node = blank<value>();

  WF_INLINE void total_piece() {
    node = nodes_to_scan(tile.job.items.math, tile.input(), tile.at);
    if (tile.at.lane == hw::warp_size - 1) tile.totals.piece[tile.at.warp] = node;
  }
  static WF_INLINE bool wants_parts() { return true; }

  WF_INLINE void write() const {
    const auto& at = tile.at;
    if (at.items_in_piece() == 0) return;
    if constexpr (is_monotone<math>) {
      scan_flat_sums<trees_at_once<math>>(tile.job, tile.input(), tile.output(), at, tile.totals,
                                          node, room_for_totals<value>(at.warp));
    } else {
      const auto base = prefix_before_piece(tile.totals, tile.job.items.math, at, base_piece(at));
      scan_piece(tile.job, tile.input(), tile.output(), at, base, node);
    }
    store_piece(tile.job.out, tile.output(), at);
  }
};

/// Most blocks publish their total and leave. A block that ends a group waits to total it, and the
/// last one writes the result.
template <class Job>
struct reduce_sink {
  using math = math_of<Job>;
  static constexpr bool writes_in_every_tile = false;
  static constexpr size_t value_bytes = sizeof(typename math::value);
  /// Its blocks do not wait, so four keep memory busy, or five where a double word's long additions
  /// hold them up. Wide values may take more registers than that allows, except from a wf::map,
  /// whose run the compiler would otherwise widen all at once.
  static constexpr int resident_blocks =
      !flat_layout<Job>::keeps_items && value_bytes <= 32 ? 4
      : is_double_word<typename math::value>
          ? 5
          : lesser(resident_blocks_for(value_bytes, math::is_plain), 4);

  const flat_source<Job>& tile;

  WF_INLINE void total_piece() const {
    const auto total = total_of_piece(tile.job.items.math, tile.input(), tile.at);
    if (tile.at.lane == 0) tile.totals.piece[tile.at.warp] = total;
  }
  WF_INLINE bool wants_parts() const { return tile.at.is_last_tile(); }

  WF_INLINE void write() const {
    if (!tile.at.leads()) return;
    const auto& totals = tile.totals;
    tile.job.write_result(
        fold_reduction(tile.job.items.math, totals.start, totals.part, tile.at.tile + 1).folded);
  }
};

template <class Job>
using sink_for_scan =
    stl::conditional_t<keeps_trees_in_place<Job, flat_layout<Job>>,
                       float_sum_sink<flat_source<Job>>,
                       stl::conditional_t<keeps_half_in_registers<Job, flat_layout<Job>>,
                                          short_float_sum_sink<flat_source<Job>>, scan_sink<Job>>>;

/// Job is a scan_job or a reduce_job.
template <class Job>
using flat_kernel =
    tile_kernel<flat_source<Job>,
                stl::conditional_t<Job::is_scan, sink_for_scan<Job>, reduce_sink<Job>>>;

}  // namespace warpfold::detail
