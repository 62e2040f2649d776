// The kernel for the norms' backward passes on aligned, evenly spaced rows.
//
// A thread keeps one chunk of columns, and walks down a band of rows in tiles of four. So its
// weights stay in registers, and the four rows share their shuffles and divisions. The next tile is
// loaded meanwhile.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// A team has a band to itself.
template <class Formula, class Item, class Weight,
          class Inputs = operands_in<needs_of<Formula>.inputs>>
struct band_kernel;

template <class Formula, class Item, class Weight, int... In>
struct band_kernel<Formula, Item, Weight, operand_list<In...>> {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = max_band_threads;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = true;

  row_job job;

  WF_INLINE void operator()() const {
    walker band(job);
    band.start_loading(0);
    band.load_weights();
    band.team.open();
    WF_NO_UNROLL
    for (int tile = 0; tile < band.tiles; ++tile) {
      hw::wait_for_copies();
      if (tile + 1 < band.tiles) band.start_loading(tile + 1);
      band.measure(tile);
      band.write(tile);
    }
  }

 private:
  static constexpr int tile_rows = max_band_rows;
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  static constexpr int sums = needs_of<Formula>.column_results;
  using items_in_chunk = chunk_of_row<acc, Formula::declared.count(), chunk_items>;
  using column_math = sums_math<acc, sums * chunk_items>;
  using column_totals = typename column_math::value;
  struct alignas(hw::chunk_bytes) posted {
    Formula statistics;
  };
  static_assert(sizeof(posted) <= posted_row_chunks * hw::chunk_bytes);

  /// One thread's way down its band.
  class walker {
   public:
    row_team team;
    int tiles;  ///< the teams of a warp stay together until the first has finished

    WF_INLINE explicit walker(const row_job& job) : team(job.layout, false), job_(job) {
      const row_layout& layout = job.layout;
      first_row_ = team.band() * layout.tiles * tile_rows;
      rows_ = int(clamped<int64_t>(job.operands.rows - first_row_, 0, layout.tiles * tile_rows));
      tiles = covering(lanes<>::from_lane(rows_, 0), tile_rows);
      column_ = int(team.first_column(0)) + rank() * chunk_items;
      has_columns_ = column_ < job.operands.length;
      const int thread = (team.section_in_block() << layout.lane_bits) + rank();
      own_ = hw::keep_shared_in_register(
          hw::dynamic_shared() +
          (thread / hw::warp_size * layout.team_pitch + thread % hw::warp_size));
      posted_ = hw::keep_shared_in_register(
          reinterpret_cast<posted*>(hw::dynamic_shared() + layout.statistics_at) +
          row_team::index() * tile_rows);
    }

    WF_INLINE void load_weights() {
      weights_.first_column = column_;
      weights_.set(first_weight, load_weights_of<acc, Weight, chunk_items>(
                                     job_.operands.arrays[first_weight], column_,
                                     has_columns_ ? chunk_items : 0));
    }

    WF_INLINE void start_loading(int tile) const {
      ((has<In>() ? copy_own_chunks<In>(tile) : void()), ...);
    }

    /// Posts the statistics of the tile's rows. One warp works them out, and they take turns, since
    /// each has its own scheduler.
    WF_INLINE void measure(int tile) {
      const bool leads = hw::holds_in_warp(row_team::section() == leader_);
      leader_ = leader_ + 1 == job_.layout.sections ? 0 : leader_ + 1;
      const whole_row<acc> row{job_.operands.length, job_.operands.scalars, nullptr};
      Formula statistics{};
      statistics.start(row);
      if constexpr (Formula::passes == 2) {
        const auto first = totals(first_pass{}, tile, statistics, leads);
        if (leads) statistics.take(first_pass{}, first, row);
        post(statistics, leads, false);
      }
      const auto last = totals(last_pass_of<Formula>{}, tile, statistics, leads);
      bool is_rescued = false;
      if (leads) {
        statistics.take(last_pass_of<Formula>{}, last, row);
        is_rescued = statistics.needs_rescue(last, row) && rank() % tile_rows < rows_left(tile);
      }
      if (!post(statistics, leads, is_rescued)) return;
      WF_NO_UNROLL
      for (rescue_pass pass{0}; Formula::rescue_passes > pass.index; ++pass.index) {
        const auto again = totals(pass, tile, statistics, leads);
        if (is_rescued) statistics.take(pass, again, row);
        post(statistics, leads, false);
      }
    }

    WF_INLINE void write(int tile) {
      const int rows = rows_left(tile);
      const auto terms_of = [&](int row) { return write_row(tile, row, has_columns_ && rows > 0); };
      const column_totals total = tree_total<tile_rows>(column_math{}, rows, terms_of);
      if (job_.partials.origin != nullptr) count_in(tile, total);
    }

   private:
    template <int K>
    static constexpr int buffer_of = (int{In < K} + ...);

    static WF_INLINE int rank() { return row_team::own_lanes().rank; }
    template <int K>
    WF_INLINE bool has() const {
      return K != Formula::addend || job_.operands.arrays[K].is_given();
    }
    WF_INLINE int rows_left(int tile) const { return rows_ - tile * tile_rows; }

    /// This thread's chunk in shared memory, where two tiles take turns.
    template <int K>
    WF_INLINE hw::chunk* at(int tile, int row) const {
      return own_ + tile % 2 * tile_rows * hw::warp_size +
             (2 * buffer_of<K> * tile_rows + row) * hw::warp_size;
    }
    /// The same in global memory.
    template <int K>
    WF_INLINE hw::chunk* global_chunk(int tile, int row) const {
      const row_array& of = job_.operands.arrays[K];
      const int64_t offset =
          (first_row_ + tile * tile_rows) * of.across[0] + int64_t{column_} * int{sizeof(Item)};
      return hw::global_pointer<hw::chunk>(of.origin + uintptr_t(offset) +
                                           uintptr_t(row * of.across[0]));
    }

    template <int K>
    WF_INLINE void copy_own_chunks(int tile) const {
      const int rows = has_columns_ ? rows_left(tile) : 0;
      WF_UNROLL
      for (int row = 0; row < tile_rows; ++row) {
        hw::copy_or_clear_async<hw::chunk_bytes>(row < rows, at<K>(tile, row),
                                                 global_chunk<K>(tile, row));
      }
    }

    template <int K>
    WF_INLINE auto unpack(int tile, int row) const {
      return unpack_items<Item, chunk_items>(at<K>(tile, row));
    }
    WF_INLINE items_in_chunk read(int tile, int row) const {
      items_in_chunk items = weights_;
      ((In != Formula::addend ? items.set(In, unpack<In>(tile, row)) : void()), ...);
      return items;
    }

    /// Returns whether any row of a team that shares the barrier `votes`.
    WF_INLINE bool post(const Formula& statistics, bool leads, bool votes) const {
      hw::sync_warp();
      if (leads && rank() < tile_rows) posted_[rank()].statistics = statistics;
      hw::sync_warp();
      return team.any(votes, job_.layout.sections > 1);
    }

    /// In a warp that `leads`, lane r and every fourth after it get the totals of row r.
    template <class Pass>
    WF_INLINE auto totals(Pass pass, int tile, const Formula& of_any_row, bool leads) {
      using pass_math = pass_math_of<Formula, Pass>;
      [[maybe_unused]] constexpr int unrolled = stl::is_same_v<Pass, rescue_pass> ? 1 : tile_rows;
      array<typename pass_math::value, tile_rows> of_row{};
      WF_UNROLL_BY(unrolled)
      for (int row = 0; row < tile_rows; ++row) {
        const Formula statistics =
            stl::is_same_v<Pass, first_pass> ? of_any_row : posted_[row].statistics;
        const items_in_chunk items = read(tile, row);
        of_row = {{of_row[1], of_row[2], of_row[3],
                   padded<pass_math>(items.total(pass, statistics, all_valid{}), has_columns_)}};
      }
      const auto of_quad =
          scatter_lanes(lanes<tile_rows>{rank() % tile_rows}, pass_math{}, of_row, all_valid{})[0];
      return team.template totals_for_leader<tile_rows>(
          pass_math{}, across_lanes<tile_rows>(pass_math{}, of_quad, row_team::own_lanes().count),
          leads);
    }

    /// Returns the column_terms.
    WF_INLINE column_totals write_row(int tile, int row, bool is_wanted) const {
      const Formula statistics = posted_[row].statistics;
      const items_in_chunk items = read(tile, row);
      auto results = items.results(statistics);
      if constexpr (Formula::addend >= 0) {
        if (has<Formula::addend>()) {
          results =
              sums_math<acc, chunk_items>::combine(results, unpack<Formula::addend>(tile, row));
        }
      }
      if (is_wanted) hw::store(global_chunk<main_output>(tile, row), pack_items<Item>(results));
      return column_terms_of(statistics, items);
    }

    /// A step of the counter down the columns. Its lowest level is in registers.
    WF_INLINE void count_in(int tile, column_totals total) {
      const bool is_odd = tile % 2 != 0;
      const int rows = rows_left(tile);
      WF_UNROLL
      for (int i = 0; i < total.size(); ++i) {
        waiting_[i] = hw::add(is_odd ? waiting_[i] : neutral<math>(), total[i]);
      }
      const bool is_last = rows <= tile_rows;
      if (!has_columns_ || rows <= 0 || (!is_odd && !is_last)) return;
      const column_levels<column_totals> higher{own_ + job_.layout.levels_at, hw::warp_size};
      total = merge_step(column_math{}, higher, uint32_t(tile) / 2, is_last, waiting_);
      if (is_last) write_partials<sums>(job_, team.band(), column_, total);
    }

    const row_job& job_;
    int64_t first_row_;
    int rows_, column_;
    bool has_columns_;
    int leader_ = 0;
    hw::chunk* own_;
    posted* posted_;
    items_in_chunk weights_{};
    column_totals waiting_{};
  };
};

}  // namespace warpfold::detail
