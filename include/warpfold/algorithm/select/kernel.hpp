// Selection, as an instance of the skeleton. The board counts the items that are kept, and each
// warp packs its own and stores them after those of all earlier pieces.
//
// No block writes before every earlier one has loaded its tile, so the output may be the input.
#pragma once

#include <warpfold/algorithm/select/packing.hpp>
#include <warpfold/tile/skeleton.hpp>

namespace warpfold::detail {

/// What a test's flags are kept as in shared memory, or none.
template <class Test>
struct flag_of {
  using type = none;
};
template <class Flags>
struct flag_of<flags_test<Flags>> {
  using type = buffered_type<Flags, moved_items<bool>>;
};

using count_math = plain_math<operation::sum, uint64_t>;

/// A run has as many flags as items, and neither take more than a cache line.
template <class Job, class Flag = typename flag_of<typename Job::test_type>::type,
          class Layout = tile_layout<typename Job::sequence_type, typename Job::item,
                                     greater(sizeof(Flag), narrowest_selected(Job::has_others))>>
struct select_source : tile_source<Job, Layout, uint64_t> {
  using base = typename select_source::tile_source;
  using base::at, base::job, base::schedule, base::totals;
  using item = typename Job::item;
  using test = typename Job::test_type;
  using mask = run_mask<Layout::run_items>;
  static constexpr size_t flag_bytes = is_flags_test<test> ? sizeof(Flag) : 0;

  hw::storage_of<item> before_piece{};  ///< in lane 0, for a change_test

  WF_INLINE bool wants_parts() const { return job.pass.room != 0 || at.is_last_tile(); }

  WF_INLINE void start_loading(bool /*writes*/) {
    const auto& in = job.items.in;
    if (this->prefetches()) {
      if (needs_items()) prefetch_tile<false>(in, at, schedule.prefetch_tiles);
      if constexpr (flag_bytes != 0) prefetch_tile<false>(job.test.at, at, schedule.prefetch_tiles);
    }
    if constexpr (flag_bytes != 0) load_piece<load_step::start>(flags(), job.test.at, at);
    if (needs_items()) Layout::template load<load_step::start>(in, at);
    if constexpr (is_change_test<test>) {
      if (at.lane == 0 && at.piece_first() != 0 && at.items_in_piece() != 0) {
        before_piece =
            detail::bit_cast<hw::storage_of<item>>(read_item<item>(in, at.piece_first() - 1));
      }
    }
    if (at.leads()) this->read_own_epoch(hw::grid_extent().x);
    this->template open_helpers<count_math>(wants_parts());
  }

  WF_INLINE void finish_loading() const {
    if (needs_items()) {
      base::finish_loading();
    } else {
      hw::wait_for_copies();
      hw::sync_warp();
    }
    if constexpr (flag_bytes != 0) load_piece<load_step::finish>(flags(), job.test.at, at);
  }

  /// For a whole warp.
  WF_INLINE mask kept_in_run() const {
    if constexpr (flag_bytes != 0) {
      return mask_of_flags(flags(), at.lane).where(true, at.items_in_run());
    } else if (at.items_in_piece() == at.piece_items) {
      return tested(all_valid{});
    } else {
      return tested(at.items_in_run());
    }
  }

  WF_INLINE void exchange(bool wants) const {
    exchange_totals<has_helpers<count_math>()>(totals, count_math{}, this->walker(), at.pieces(),
                                               schedule, wants);
  }

 private:
  WF_INLINE bool needs_items() const { return flag_bytes == 0 || job.pass.room != 0; }

  /// The warps' flags follow all their items.
  WF_INLINE auto flags() const {
    constexpr int bytes = buffer_bytes_for(sizeof(Flag), Layout::run_items);
    return dense_windows<Flag, Layout::run_items>(Layout::buffer(at.warps) + at.warp * bytes);
  }

  template <class Valid>
  WF_INLINE mask tested(Valid valid) const {
    auto before = before_piece;
    if (is_change_test<test> && at.lane != 0) {
      before = this->input().template load<decltype(before)>(at.lane - 1, Layout::run_items - 1);
    }
    return mask_of_items(job.test, this->input(), at.lane, valid, detail::bit_cast<item>(before),
                         at.tile == 0 && at.leads());
  }
};

template <class Job>
struct select_sink {
  using source = select_source<Job>;
  using item = typename Job::item;
  static constexpr int run_length = source::layout::run_items;
  using layout = typename source::layout;
  static constexpr bool packs_words =
      sizeof(item) <= (Job::has_others ? 1 : 2) && dense_windows<item, run_length>::is_whole_chunks;
  using packed = stl::conditional_t<packs_words, packed_by_word<layout, Job::has_others>,
                                    packed_by_item<layout, Job::has_others>>;
  using board_math = count_math;
  static constexpr bool writes_in_every_tile = true;
  /// Fewer fit where a thread holds a whole run, or where flags take shared memory.
  static constexpr int resident_blocks = sizeof(item) > 16 ? 2
                                         : packs_words || Job::has_others || source::flag_bytes != 0
                                             ? 5
                                             : max_resident_blocks;

  const source& tile;
  kept_items<run_length> kept{};
  bool is_sparse = false;  ///< so few items are kept that packing them would not pay

  WF_INLINE void total_piece() {
    const auto& at = tile.at;
    kept.mask = tile.kept_in_run();
    const int own = kept.mask.count();
    const lanes<> warp{at.lane};
    const auto through_own = int(scan_members<wanted_edges<false, true, false>>(
                                     warp, plain_math<operation::sum, uint32_t>{}, uint32_t(own),
                                     all_valid{}, prefix<uint32_t>{0, true})
                                     .after);
    kept.below = through_own - own;
    kept.in_piece = warp.from(through_own, hw::warp_size - 1);
    if (at.lane == 0) tile.totals.piece[at.warp] = uint64_t(kept.in_piece);
    is_sparse = !Job::has_others && hw::ballot(hw::all_lanes, own > run_length / 8) == 0;
  }

  WF_INLINE void work_ahead() const {
    if (is_sparse || tile.job.pass.room == 0 || tile.at.items_in_piece() == 0) return;
    packed_piece().pack(tile.input());
  }
  WF_INLINE bool wants_parts() const { return tile.wants_parts(); }

  WF_INLINE void write() const {
    const auto& at = tile.at;
    const Job& job = tile.job;
    const select_pass& pass = job.pass;
    if (at.items_in_piece() == 0 || !wants_parts()) return;
    const int64_t first = kept_before_piece();
    if (at.lane == 0 && at.has_last_piece()) pass.count.write(first + kept.in_piece);
    const int fitting = pass.fitting(first, kept.in_piece);
    if (is_sparse) {
      store_singly(job.out, first + kept.below, tile.input(), kept.mask, fitting - kept.below,
                   at.lane);
      return;
    }
    packed_piece().store(job.out, first, fitting);
    if constexpr (Job::has_others) {
      const int64_t first_other = pass.first_of_others() + at.piece_first() - first;
      const int others = pass.fitting(first_other, at.items_in_piece() - kept.in_piece);
      packed_piece().store(job.others, first_other, others, false);
    }
  }

 private:
  WF_INLINE packed packed_piece() const { return {kept, tile.at.warp, tile.at.lane}; }

  /// Each lane brings one of the tile's parts and one of its pieces.
  WF_INLINE int64_t kept_before_piece() const {
    const auto& at = tile.at;
    uint64_t mine = 0;
    if ((at.tile >> at.lane & 1) != 0) mine = tile.totals.part[at.lane];
    if (at.lane < at.warp) mine += tile.totals.piece[at.lane];
    return int64_t(reduce_members(lanes<>{at.lane}, count_math{}, mine, all_valid{}));
  }
};

template <class Job>
using select_kernel = tile_kernel<select_source<Job>, select_sink<Job>>;

}  // namespace warpfold::detail
