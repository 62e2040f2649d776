// The row kernel. A team loads its row into shared memory, makes the formula's passes over it
// there, and writes the results. A row of several rounds is loaded again for each pass.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// Weight is Item, or float beside a 16-bit Item. The Aligned kernel is a shorter and quicker one,
/// for rows of one round that are a whole number of chunks.
template <row_function Function, bool Backward, class Item, class Weight = Item,
          bool Aligned = false>
struct row_kernel {
  using acc = native_real<Item>;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = max_row_threads(Function, Backward);
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = Backward && is_norm(Function);

  row_job job;

  WF_INLINE void operator()() const {
    const row_layout& layout = job.layout;
    row_team team(layout);
    stage_type stage(job, team);
    int64_t first_row = team.band() * layout.tiles << layout.band_bits;

    WF_NO_UNROLL
    for (int tile = 0; tile < layout.tiles; ++tile, first_row += 1 << layout.band_bits) {
      stage.go_to_row(first_row + team.rank_in_band());
      formula statistics{};
      waiting_totals waiting{};
      // A loop, so that the code that loads is there only once. Its last turn writes.
      WF_UNROLL_BY(unrolled_passes)
      for (int pass = 0; pass <= formula::passes; ++pass) {
        WF_NO_UNROLL
        for (int round = 0; round < rounds(); ++round) {
          const step at{first_row, tile, pass, round};
          load(team, stage, at);
          if (pass == 0) {
            measure(first_pass{}, statistics, team, stage, waiting, round);
          } else if (pass < formula::passes) {
            measure(last_pass{}, statistics, team, stage, waiting, round);
          } else {
            write(statistics, team, stage, at);
          }
          if (rounds() > 1) hw::sync_block();  // the weights are about to change
        }
      }
    }
  }

 private:
  using formula = row_formula<Function, Backward, acc>;
  using last_pass = stl::conditional_t<formula::passes == 1, first_pass, second_pass>;
  using stage_type = row_stage<Function, Backward, Item, Weight, Aligned>;
  static constexpr int unrolled_passes = Aligned ? formula::passes + 1 : 1;
  static constexpr int chunk_items = stage_type::chunk_items;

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

  /// A row of one round stays from its first pass on.
  WF_INLINE void load(const row_team& team, stage_type& stage, const step& at) const {
    const row_layout& layout = job.layout;
    const bool is_long = rounds() > 1;
    if (at.pass != 0 && !is_long) return;
    if (is_long) stage.go_to_column(team.first_column(at.round));
    stage.start_loading(at.tile == 0);
    if (at.tile + at.pass + at.round == 0) team.open();
    stage.finish_loading(at.tile == 0);
    // A band of several tiles asks only for its own rows.
    const int64_t ahead = at.first_row + team.rank_in_band() + layout.prefetch_rows;
    if (layout.prefetch_rows != 0 && ahead < job.arrays.rows &&
        (layout.tiles == 1 || at.tile + 1 < layout.tiles)) {
      stage.prefetch();
    }
    stage.add_residual(!is_long || at.pass == formula::passes);
  }

  WF_INLINE void write(const formula& statistics, [[maybe_unused]] const row_team& team,
                       const stage_type& stage, [[maybe_unused]] const step& at) const {
    if constexpr (Backward && is_norm(Function)) {
      write_by_columns(job, team, stage, statistics, at.tile, at.first_row);
    } else {
      stage.write_results(statistics);
    }
    stage.finish_writing();
  }

  template <class Pass, class Valid>
  static WF_INLINE auto total_of_chunk(Pass pass, const formula& statistics,
                                       const stage_type& stage, int index, Valid valid) {
    using pass_math = pass_math_of<formula, Pass>;
    const auto items = stage.read(index);
    const auto terms_of = [&](int i) {
      return padded<pass_math>(statistics.terms(pass, items[i]), has_item(valid, i));
    };
    return tree_total<chunk_items>(pass_math{}, all_valid{}, terms_of);
  }

  /// Folds this round's terms. After the last round, the formula takes their totals.
  template <class Pass>
  WF_INLINE void measure(Pass pass, formula& statistics, row_team& team, const stage_type& stage,
                         waiting_totals& waiting, int round) const {
    using pass_math = pass_math_of<formula, Pass>;
    using value = typename pass_math::value;
    const int whole = int(unsigned(stage.items()) / chunk_items);
    const int rest = stage.items() - whole * chunk_items;
    const bool has_rest = !Aligned && rest != 0;
    value of_rest = neutral<pass_math>();
    if (has_rest) of_rest = total_of_chunk(pass, statistics, stage, whole, rest);

    const auto total_of = [&](int index) {
      const value of_whole =
          total_of_chunk(pass, statistics, stage, index < whole ? index : 0, all_valid{});
      return detail::choose(index < whole, of_whole, padded<pass_math>(of_rest, index == whole));
    };
    value total = team.total_of_piece(pass_math{}, whole, total_of, has_rest, of_rest);
    total = team.total_of_round(pass_math{}, total);

    const bool is_last = round == rounds() - 1;
    if (rounds() > 1) {
      const round_levels<value> levels{waiting};
      total = merge_step(pass_math{}, levels, uint32_t(round), is_last, total);
    }
    // A norm's backward pass takes its statistics from what the team's first piece posts.
    constexpr bool is_posted = Backward && is_norm(Function) && stl::is_same_v<Pass, last_pass>;
    if (is_last && (!is_posted || row_team::piece() == 0)) {
      statistics.take(pass, total,
                      {acc(job.arrays.width), detail::convert<acc>(job.arrays.epsilon)});
    }
  }
};

}  // namespace warpfold::detail
