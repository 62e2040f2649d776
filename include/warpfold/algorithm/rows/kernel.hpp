// The row kernel. A team loads its row into shared memory, makes the formula's passes over it
// there, and writes the results. A row of several rounds is loaded again for each pass.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// Item is the type of the arrays per item, Result that of the main output, and Weight that of the
/// arrays per column. The Aligned kernel is a shorter and quicker one, for rows of one round that
/// are a whole number of chunks.
template <class Formula, class Item, class Result, class Weight, bool Aligned>
struct row_kernel {
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = needs_of<Formula>.max_threads();
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = needs_of<Formula>.column_results != 0;

  row_job job;

  WF_INLINE void operator()() const {
    const row_layout& layout = job.layout;
    row_team team(layout);
    buffers_type buffers(job, team);
    int64_t first_row = team.band() * layout.tiles << layout.band_bits;

    WF_NO_UNROLL
    for (int tile = 0; tile < layout.tiles; ++tile, first_row += 1 << layout.band_bits) {
      buffers.go_to_row(first_row + team.rank_in_band());
      Formula statistics{};
      statistics.start(buffers.row());
      waiting_totals waiting{};
      // A loop, so that the code that loads is there only once. A turn after the passes writes.
      WF_UNROLL_BY(unrolled_passes)
      for (int pass = 0; pass < turns; ++pass) {
        WF_NO_UNROLL
        for (int round = 0; round < rounds(); ++round) {
          const step at{first_row, tile, pass, round};
          load(team, buffers, at);
          if (pass == 0) {
            measure(first_pass{}, statistics, team, buffers, waiting, round);
          } else if (pass < Formula::passes) {
            measure(last_pass{}, statistics, team, buffers, waiting, round);
          } else if constexpr (writes_items) {
            write(statistics, team, buffers, at);
          }
          if (rounds() > 1) hw::sync_block();  // the weights are about to change
        }
      }
      if (buffers.has_row() && row_team::leads_row()) statistics.finish(buffers.row());
    }
  }

 private:
  using last_pass = stl::conditional_t<Formula::passes == 1, first_pass, second_pass>;
  using buffers_type = row_buffers<Formula, Item, Result, Weight, Aligned>;
  static constexpr int column_results = needs_of<Formula>.column_results;
  static constexpr bool writes_items = needs_of<Formula>.writes_items;
  static constexpr int turns = Formula::passes + int{writes_items};
  static constexpr int unrolled_passes = Aligned ? turns : 1;
  static constexpr int chunk_items = buffers_type::chunk_items;

  struct step {
    int64_t first_row;  ///< of the band's tile
    int tile, pass, round;
  };

  /// The rounds' totals that wait to be merged, a level in each lane, for either pass.
  struct waiting_totals {
    array<acc, max_row_sums> mine;
  };
  template <class Value>
  struct round_levels {
    waiting_totals& waiting;

    WF_INLINE Value get(int level) const {
      return lanes<>::from_lane(detail::bit_cast<Value>(waiting.mine), level);
    }
    WF_INLINE void set(int level, const Value& total) const {
      if (level == row_team::own_lanes().rank) {
        waiting.mine = detail::bit_cast<array<acc, max_row_sums>>(total);
      }
    }
  };

  WF_INLINE int rounds() const { return Aligned ? 1 : job.layout.rounds; }

  /// A row of one round is loaded only for its first pass.
  WF_INLINE void load(const row_team& team, buffers_type& buffers, const step& at) const {
    const row_layout& layout = job.layout;
    const bool is_long = rounds() > 1;
    if (at.pass != 0 && !is_long) return;
    if (is_long) buffers.go_to_column(team.first_column(at.round));
    buffers.start_loading(at.tile == 0);
    if (at.tile + at.pass + at.round == 0) team.open();
    buffers.finish_loading(at.tile == 0);
    // A band of several tiles prefetches only the rows that it will take itself.
    const int64_t ahead = at.first_row + team.rank_in_band() + layout.prefetch_rows;
    if (layout.prefetch_rows != 0 && ahead < job.operands.rows &&
        (layout.tiles == 1 || at.tile + 1 < layout.tiles)) {
      buffers.prefetch();
    }
    buffers.add_to_input(!is_long || at.pass == Formula::passes);
  }

  WF_INLINE void write(const Formula& statistics, [[maybe_unused]] const row_team& team,
                       const buffers_type& buffers, [[maybe_unused]] const step& at) const {
    if constexpr (column_results != 0) {
      write_by_columns<column_results>(job, team, buffers, statistics, at.tile, at.first_row);
    } else if constexpr (sizeof(Result) > sizeof(Item)) {
      buffers.write_wider_results(statistics);
    } else {
      buffers.write_results(statistics);
    }
  }

  /// Folds this round's terms. After the last round, the formula takes their totals.
  template <class Pass>
  WF_INLINE void measure(Pass pass, Formula& statistics, row_team& team,
                         const buffers_type& buffers, waiting_totals& waiting, int round) const {
    using pass_math = pass_math_of<Formula, Pass>;
    using value = typename pass_math::value;
    const int whole = int(unsigned(buffers.items()) / chunk_items);
    const int rest = buffers.items() - whole * chunk_items;
    const bool has_rest = !Aligned && rest != 0;
    value of_rest = neutral<pass_math>();
    if (has_rest) of_rest = buffers.read(whole).total(pass, statistics, rest);

    const auto total_of = [&](int index) {
      const value of_whole =
          buffers.read(index < whole ? index : 0).total(pass, statistics, all_valid{});
      return detail::choose(index < whole, of_whole, padded<pass_math>(of_rest, index == whole));
    };
    value total = team.total_of_section(pass_math{}, whole, total_of, has_rest, of_rest);
    total = team.total_of_round(pass_math{}, total);

    const bool is_last = round == rounds() - 1;
    if (rounds() > 1) {
      const round_levels<value> levels{waiting};
      total = merge_step(pass_math{}, levels, uint32_t(round), is_last, total);
    }
    // write_by_columns uses only the statistics that the team's first section posts.
    constexpr bool is_posted = column_results != 0 && stl::is_same_v<Pass, last_pass>;
    if (is_last && (!is_posted || row_team::section() == 0)) {
      statistics.take(pass, total, buffers.row());
    }
  }
};

}  // namespace warpfold::detail
