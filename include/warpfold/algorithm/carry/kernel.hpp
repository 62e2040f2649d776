// The scan or the reduction that continues a summary, as an instance of the skeleton.
//
// Its tiles are aligned to the whole sequence, so all but two of its pieces take a flat call's
// steps.
#pragma once

#include <warpfold/algorithm/carry/edge.hpp>
#include <warpfold/tile/skeleton.hpp>
#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

/// A reduction keeps its items too, since an edge reads them one by one.
template <class Job, class Sequence = typename Job::sequence_type>
using carried_layout =
    tile_layout<Sequence, buffered_type<stl::conditional_t<Job::is_scan, typename Job::output_type,
                                                           typename Sequence::input_type>,
                                        math_of<Job>>>;

template <class Job, class Layout = carried_layout<Job>,
          class Place = carried_place<Layout::run_items>>
struct carried_source : tile_source<Job, Layout, typename Job::value, Place,
                                    carried_totals<typename Job::value, Place::run_bits>> {
  using base = typename carried_source::tile_source;
  using base::at, base::job, base::schedule, base::totals;

  static WF_INLINE Place place_of(const Job& call, uint32_t tile, int warps) {
    return {call.begin, call.items.capacity, tile, warps};
  }

  WF_INLINE void start_loading(bool /*wants_parts*/) const {
    Layout::template load<load_step::start>(job.items.in, at);
    if (at.warp == at.warps - 1) read_summary(totals, job, at);
    if (!at.leads()) return;
    // The first tile may be short, so the second has no whole tile below it.
    if (at.tile != 0) prefetch_tile<Layout::is_reverse>(job.items.in, at, schedule.prefetch_tiles);
    this->read_epoch_and_init(hw::grid_extent().x + carried_spare_slots);
  }

  WF_INLINE void exchange(bool wants_parts) const {
    exchange_carried(totals, job, at, schedule, wants_parts);
  }
};

template <class Job>
struct carried_sink {
  using value = typename Job::value;
  static constexpr bool writes_in_every_tile = Job::is_scan;
  static constexpr int resident_blocks = resident_blocks_for(sizeof(value), math_of<Job>::is_plain);

  const carried_source<Job>& tile;
  value node = blank<value>();  ///< the last lane's is the piece's total, if that ends in this call

  WF_INLINE void total_piece() {
    const auto& at = tile.at;
    const auto& math = tile.job.items.math;
    if (at.has_whole_piece()) {
      node = lane_nodes(math, at.lane, total_of_run(math, tile.input(), at.lane, all_valid{}),
                        all_valid{});
    } else if (at.has_edge()) {
      node = nodes_of_edge(tile.totals, tile.job, tile.input(), at);
    }
    if (at.lane == hw::warp_size - 1) tile.totals.piece[at.warp] = node;
  }
  WF_INLINE bool wants_parts() const { return Job::is_scan || tile.at.is_last_tile(); }

  WF_INLINE void write() const {
    const auto& at = tile.at;
    if (at.is_last_tile() && at.warp == 0) write_summary(tile.totals, tile.job, at.lane);
    if constexpr (Job::is_scan) {
      if (!at.has_whole_piece() && !at.has_edge()) return;
      scan();
      store_piece(tile.job.out, tile.output(), at);
    }
  }

  WF_INLINE void scan() const {
    const auto& at = tile.at;
    if constexpr (is_monotone<math_of<Job>>) {
      const auto earlier = carried_earlier(tile.totals, tile.job, at, node);
      if (at.has_whole_piece()) {
        scan_monotone_piece<trees_at_once<math_of<Job>>>(tile.job, tile.input(), tile.output(), at,
                                                         earlier);
      } else {
        scan_monotone_edge(tile.totals, tile.job, tile.input(), tile.output(), at, earlier);
      }
      if (tile.job.begin == 0 && at.tile == 0 && at.leads()) {
        write_bare_start<Job>(tile.output(), tile.totals.start);
      }
    } else {
      const bool ends_piece = at.lane == hw::warp_size - 1 && at.items_in_piece() == at.piece_items;
      const prefix<value> base =
          carried_prefix(tile.totals, tile.job, at, at.warp + int{ends_piece});
      if (at.has_whole_piece()) {
        scan_piece(tile.job, tile.input(), tile.output(), at, base, node);
      } else {
        scan_edge(tile.totals, tile.job, tile.input(), tile.output(), at, base, node);
      }
    }
  }
};

template <class Job>
using carried_kernel = tile_kernel<carried_source<Job>, carried_sink<Job>>;

}  // namespace warpfold::detail
