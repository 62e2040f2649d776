// The kernel behind every flat call, segments by flags or keys, and carried calls: one block a
// tile, one pass over memory. What differs between them is a source, a math and a sink.
//
// A source brings in a tile's items and the totals before them. It is a tile_source with
//   start_loading(wants_parts), finish_loading()
//   exchange(wants_parts)     walks the board, under the job's Math or one made from it
//
// A sink says what becomes of the items. It is made from the source while that loads, and has
//   total_piece()             leaves the warp's total in totals.piece
//   work_ahead()              if it has one: what needs no earlier tile, done while those publish.
//                             It then names the `board_math` too
//   wants_parts()             whether the tile needs the totals before it
//   write()                   in every tile if `writes_in_every_tile`, and else in the last
//   resident_blocks
#pragma once

#include <warpfold/tile/layout.hpp>
#include <warpfold/tile/totals.hpp>

namespace warpfold::detail {

/// What every source has. Value is what the board holds.
template <class Job, class Layout, class Value = typename math_of<Job>::value,
          class Place = place<Layout::run_items>, class Totals = tile_totals<Value>>
struct tile_source {
  using job_type = Job;
  using layout = Layout;
  using value = Value;
  using totals_type = Totals;

  const tile_schedule& schedule;
  const Job& job;
  Totals& totals;
  Place at;
  bool is_published = false;  ///< the tile's total, before the walk of the board

  static WF_INLINE Place place_of(const Job& call, uint32_t tile, int warps) {
    return {call.items.length(), tile, warps};
  }

  WF_INLINE auto input() const { return Layout::piece(job.items.in, at); }
  WF_INLINE auto output() const { return typename Layout::output_windows(Layout::buffer(at.warp)); }
  WF_INLINE void finish_loading() const {
    Layout::template load<load_step::finish>(job.items.in, at);
  }

  /// Whether this is the thread that asks L2 for a later tile. It does so before it loads, or the
  /// request would queue behind the loads. Warp 0 has the epoch to read.
  WF_INLINE bool prefetches() const { return at.warp == int{at.warps > 1} && at.lane == 0; }

  /// For one thread, while the tile loads.
  WF_INLINE void read_own_epoch(uint32_t lowest_level_slots) const {
    if (at.is_only_tile()) return;
    prefetch_own_slots<Value>(at.tile, schedule, lowest_level_slots);
    totals.epoch = read_epoch(schedule.board);
  }
  /// Every block reads init before it publishes, so the total or the result may overwrite it.
  WF_INLINE void read_epoch_and_init(uint32_t lowest_level_slots) const {
    read_own_epoch(lowest_level_slots);
    totals.start = job.items.start();
  }

  /// Publishes the tile's total, which the walk of the board would do only after work_ahead.
  template <class Math>
  WF_INLINE void publish_early() {
    is_published = true;
    if (!at.leads() || at.is_last_tile()) return;
    const auto piece = [&](int index) { return totals.piece[index]; };
    board_slot<Value>(schedule.board, at.tile)
        .publish(tree_total<max_tile_warps>(Math{}, at.warps, piece), totals.epoch);
  }

  WF_INLINE board_walker walker() const {
    board_walker own = walker_at(at);
    own.is_published = is_published;
    return own;
  }

  /// For the whole block, while the tile loads.
  template <class Math>
  WF_INLINE void open_helpers([[maybe_unused]] bool wants_parts) const {
    if constexpr (has_helpers<Math>()) {
      if (!wants_parts || at.warp != at.warps - 1 || at.lane != 0) return;
      recent_groups<Value>(at.tile, schedule, helpers_among(at.warps)).open();
    }
  }
};

/// For a whole warp. With the `at.lane` that it knows, the compiler would keep the addresses of a
/// run from one pass over it to the next, and spill.
WF_INLINE int lane_anew() { return lanes<>::from_lane(hw::lane_index(), hw::lane_index()); }

template <class Sink, class = void>
inline constexpr bool works_ahead = false;
template <class Sink>
inline constexpr bool works_ahead<Sink, decltype(void(&Sink::work_ahead))> = true;

template <class Source, class Sink>
struct tile_kernel {
  using job_type = typename Source::job_type;
  using math = math_of<job_type>;
  using layout = typename Source::layout;
  using value = typename Source::value;
  using totals_type = typename Source::totals_type;
  static constexpr int max_threads = max_tile_warps * hw::warp_size;
  static constexpr int resident_blocks = Sink::resident_blocks;

  tile_schedule schedule;
  job_type job;

  WF_INLINE void operator()() const {
    auto& totals = hw::static_shared<totals_type, void>();
    const uint32_t number = claim_block(schedule.board, schedule.by_ticket, totals.ticket);
    Source tile{{schedule, job, totals, Source::place_of(job, number, schedule.warps)}};
    const auto& at = tile.at;
    if (at.is_past_end()) {
      if (at.tile == 0 && at.leads()) job.write_for_no_items();
      return;
    }
    const bool writes = Sink::writes_in_every_tile || at.is_last_tile();

    tile.start_loading(writes);
    Sink sink{tile};
    tile.finish_loading();

    sink.total_piece();
    hw::sync_block();
    if constexpr (works_ahead<Sink>) {
      tile.template publish_early<typename Sink::board_math>();
      sink.work_ahead();
    }
    tile.exchange(sink.wants_parts());
    if (!writes) return;

    hw::sync_block();
    if (at.is_last_tile() && at.leads() && !at.is_only_tile())
      retire_epoch(schedule.board, totals.epoch);
    sink.write();
  }
};

template <class Source, class Sink>
inline constexpr bool calls_through_pointer<tile_kernel<Source, Sink>> =
    calls_through_pointer<typename Source::job_type>;

}  // namespace warpfold::detail
