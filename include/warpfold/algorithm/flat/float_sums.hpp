// Sinks for flat scans of float sums, which take about 16 additions an item. Over half of those are
// of totals from the same tile, and these sinks make them while the block waits for the board. That
// needs room for each item's unfinished sum, its tree of the tile so far.
#pragma once

#include <warpfold/tile/skeleton.hpp>
#include <warpfold/tile/steps.hpp>

namespace warpfold::detail {

template <class Job, class Layout, class Results = typename Layout::output_windows>
inline constexpr bool keeps_trees_in_place =
    is_monotone<math_of<Job>> && Results::is_whole_chunks &&
    stl::is_same_v<typename Results::item, typename math_of<Job>::value>;

template <class Job, class Layout, class Results = typename Layout::output_windows>
inline constexpr bool keeps_half_in_registers =
    is_monotone<math_of<Job>> && stl::is_same_v<typename math_of<Job>::value, float> &&
    Results::run_items == run_items_for(2) && sizeof(typename Results::item) == 2 &&
    sizeof(typename Layout::item) == 2;

/// What the two sinks share.
template <class Source>
struct sums_in_two_steps {
  using job_type = typename Source::job_type;
  using board_math = math_of<job_type>;
  using value = typename board_math::value;
  using results = typename Source::layout::output_windows;
  static constexpr bool writes_in_every_tile = true;

  using listed = listed_totals<board_math>;
  using earlier_tiles = with_further_inits<listed, typename job_type::sequence_type>;

  /// Not a generic lambda, which NVRTC would take for a function of the host's.
  struct earlier_in_tile {
    earlier_lanes<board_math> lower_lanes;
    const Source& tile;

    template <class Trees>
    WF_INLINE void operator()(Trees& trees) const {
      lower_lanes(trees);
      add_earlier_units<max_tile_warps>(board_math{}, tile.totals.piece, tile.at.warp, trees);
    }
  };

  const Source& tile;
  value node = blank<value>();  ///< and later the tree that ends with the run, if a total is wanted

  WF_INLINE void total_piece() {
    node = nodes_to_scan(board_math{}, tile.input(), tile.at);
    if (tile.at.lane == hw::warp_size - 1) tile.totals.piece[tile.at.warp] = node;
  }
  static WF_INLINE bool wants_parts() { return true; }

  WF_INLINE auto items_of(int lane) const {
    return run_items<board_math, decltype(tile.input())>{{tile.input(), lane}};
  }

  /// Calls `keep(index, tree)` for each item of the run, once it has read that Step of items.
  template <int Step, class Items, class Keep>
  WF_INLINE void grow_in_tile(Items items, const Keep& keep) {
    const auto& at = tile.at;
    const earlier_in_tile earlier{{at.lane, node}, tile};
    if (job_type::has_total && at.has_last_piece()) {
      node = after_earlier(earlier,
                           total_of_run(board_math{}, tile.input(), at.lane, at.items_in_run()));
      hw::sync_warp();
    }
    const bool is_bare_start = at.tile == 0 && at.leads() && tile.totals.start.is_empty;
    scan_monotone<results::run_items, job_type::is_inclusive, Step, true>(
        board_math{}, all_valid{}, is_bare_start, items, keep, earlier);
  }

  /// After the exchange. Calls `finish(earlier)` with what adds all that comes before the tile.
  template <class Finish>
  WF_INLINE void with_earlier_tiles(const Finish& finish) const {
    const auto& at = tile.at;
    if (at.items_in_piece() == 0) return;
    listed before(at.lane, room_for_totals<value>(at.warp));
    before.append_blocks(tile.totals.part, at.tile);
    before.close(tile.totals.start);
    const earlier_tiles earlier{before, tile.job.items};
    if (job_type::has_total && at.has_last_piece() && at.lane + 1 == at.runs()) {
      tile.job.write_total(after_earlier(earlier, node));
    }
    finish(earlier);
  }
};

/// Where a result has the accumulator's type, a tree takes its place. What remains to be added is
/// the same for every item of a piece, so a lane adds it to the chunks that it is about to store.
template <class Source>
struct float_sum_sink : sums_in_two_steps<Source> {
  using base = sums_in_two_steps<Source>;
  using base::tile;
  using math = typename base::board_math;
  using value = typename base::value;
  using results = typename base::results;
  using earlier_tiles = typename base::earlier_tiles;
  static constexpr int resident_blocks = sizeof(value) <= 8 ? max_resident_blocks : 4;

  WF_INLINE explicit float_sum_sink(const Source& source) : base{source} {}

  WF_INLINE void work_ahead() {
    if (tile.at.items_in_piece() == 0) return;
    // The totals of the lower lanes take more registers where values are wider.
    constexpr int step = trees_at_once<math> / (sizeof(value) == 8 ? 2 : 1);
    const int lane = lane_anew();
    cursor_for<results> trees{tile.output(), lane};
    this->template grow_in_tile<step>(
        this->items_of(lane), [&](int index, const value& tree) { trees.write(index, tree); });
  }

  WF_INLINE void write() const {
    this->with_earlier_tiles([&](const earlier_tiles& earlier) { this->store_sums(earlier); });
  }

 private:
  template <class Earlier>
  WF_INLINE void store_sums(const Earlier& earlier) const {
    const auto& at = tile.at;
    const auto& out = tile.job.out;
    if constexpr (moves_in_chunks<typename base::job_type::output_type, results>) {
      if (const piece_bytes<results> to(out, at); to.is_whole_and_aligned()) {
        auto* const mine = to.template global<hw::chunk>(at.lane);
        finish_rows(earlier, [&](int row) -> hw::chunk& { return mine[row * hw::warp_size]; });
        return;
      }
    }
    const results piece = tile.output();
    finish_rows(earlier, [&](int row) -> hw::chunk& { return piece.chunk_in_row(row, at.lane); });
    store_piece(out, piece, at);
  }

  /// The results of this lane's chunk in each row of the piece go to `place_of(row)`.
  template <class Earlier, class PlaceOf>
  WF_INLINE void finish_rows(const Earlier& earlier, const PlaceOf& place_of) const {
    constexpr int in_chunk = hw::chunk_bytes / sizeof(value);
    constexpr int rows = lesser(+results::run_chunks, trees_at_once<math> / in_chunk);
    using in_rows = array<hw::chunk, rows>;
    WF_NO_UNROLL
    for (unsigned step = 0; step < unsigned{results::run_chunks / rows}; ++step) {
      const int first = int(step % results::run_chunks * rows);
      auto chunks = blank<in_rows>();
      WF_UNROLL
      for (int i = 0; i < rows; ++i)
        chunks[i] = tile.output().chunk_in_row(first + i, tile.at.lane);
      auto trees = detail::bit_cast<array<value, rows * in_chunk>>(chunks);
      earlier(trees);
      WF_UNROLL
      for (value& tree : trees) tree = math::template result<value>(tree);
      chunks = detail::bit_cast<in_rows>(trees);
      WF_UNROLL
      for (int i = 0; i < rows; ++i) place_of(first + i) = chunks[i];
    }
  }
};

/// Items of 16 bits have trees of 32. Those of a run's first half fill its window, and those of its
/// second half wait in registers.
template <class Source>
struct short_float_sum_sink : sums_in_two_steps<Source> {
  using base = sums_in_two_steps<Source>;
  using base::tile;
  using math = typename base::board_math;
  using results = typename base::results;
  using earlier_tiles = typename base::earlier_tiles;
  static constexpr int resident_blocks = 4;
  static constexpr int half = results::run_items / 2;
  /// The two quarters in the window change places, so that neither overwrites an unread item.
  static constexpr int quarter = half / 2;
  using tree_windows = windows<float, half, sizeof(float), results::is_reverse, false>;

  array<float, half> held = blank<array<float, half>>();

  WF_INLINE explicit short_float_sum_sink(const Source& source) : base{source} {}

  WF_INLINE void work_ahead() {
    const int lane = lane_anew();
    // The second half is fetched first, since trees overwrite it.
    constexpr int pack = pack_items_of<results>();
    auto first_half = this->items_of(lane);
    array<decltype(first_half.cursor), 4> second_half{
        {first_half.cursor, first_half.cursor, first_half.cursor, first_half.cursor}};
    WF_UNROLL
    for (int i = 0; i < second_half.size(); ++i) second_half[i].fetch(half + i * pack);
    const auto item = [&](int index) {
      if (index < half) return first_half(index);
      return math::lift(second_half[(index - half) / pack].fetched(index));
    };
    auto trees = trees_of(lane);
    this->template grow_in_tile<quarter>(item, [&](int index, float tree) {
      if (index < half) {
        trees.write(index ^ quarter, tree);
      } else {
        held[index - half] = tree;
      }
    });
  }

  WF_INLINE void write() {
    this->with_earlier_tiles([&](const earlier_tiles& earlier) {
      const int lane = lane_anew();
      cursor_for<results> sums{tile.output(), lane};
      const auto write_half = [&](int first, const array<float, half>& finished) {
        WF_UNROLL
        for (int i = 0; i < half; ++i) {
          sums.write(first + i, math::template result<typename results::item>(finished[i]));
        }
      };
      auto trees = trees_of(lane);
      auto first_half = blank<array<float, half>>();
      earlier(held);
      WF_UNROLL
      for (int i = 0; i < quarter; ++i) first_half[i] = trees.read(i ^ quarter);
      write_half(half, held);
      WF_UNROLL
      for (int i = quarter; i < half; ++i) first_half[i] = trees.read(i ^ quarter);
      earlier(first_half);
      write_half(0, first_half);
      store_piece(tile.job.out, tile.output(), tile.at);
    });
  }

 private:
  WF_INLINE cursor_for<tree_windows> trees_of(int lane) const {
    return {tree_windows(Source::layout::buffer(tile.at.warp)), lane};
  }
};

}  // namespace warpfold::detail
