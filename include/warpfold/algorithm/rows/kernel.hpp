// The row kernel. A team loads its row into shared memory, makes the formula's passes over it
// there, and writes the results. A row of several rounds is loaded again for each pass.
#pragma once

#include <warpfold/algorithm/rows/weight_gradients.hpp>

namespace warpfold::detail {

/// Item is the type of the arrays per item, Result that of the main output, and Weight that of the
/// arrays per column.
template <class Formula, class Item, class Result, class Weight, row_kernel_kind Kind>
struct row_kernel {
  static constexpr bool is_general = Kind == row_kernel_kind::general;
  using acc = typename Formula::accumulator;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = needs_of<Formula>.max_threads;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = needs_of<Formula>.column_results != 0 || is_general;
  static constexpr bool starts_early = is_general;

  row_job job;

  WF_INLINE void operator()() const {
    const row_layout& layout = job.layout;
    // Each launch starts with what the one before it left in L2.
    row_team team(layout, is_general, is_general && job.turn % 2 != 0);
    if (only_measures() && is_spread() && job.turn == write_turn && team.piece() != 0) return;
    buffers_type buffers(job, team);
    int64_t first_row = team.band() * layout.tiles << layout.band_bits;

    WF_NO_UNROLL
    for (int tile = 0; tile < (is_general && column_results == 0 ? 1 : layout.tiles);
         ++tile, first_row += 1 << layout.band_bits) {
      buffers.go_to_row(first_row + team.rank_in_band());
      row_state row{};
      row.statistics.start(buffers.row());
      if constexpr (is_general) {
        take_steps(row, team, buffers, {first_row, tile, 0, 0});
        if (is_spread() && job.turn != write_turn) return;
      } else {
        take_all_turns(row, team, buffers, {first_row, tile, 0, 0});
      }
      if (!buffers.has_row() || !team.leads_row()) continue;
      row.statistics.finish(buffers.row());
      if (only_measures()) {
        static_cast<Formula*>(job.statistics)[first_row + team.rank_in_band()] = row.statistics;
      }
    }
  }

 private:
  using buffers_type = row_buffers<Formula, Item, Result, Weight, Kind>;
  static constexpr int column_results = needs_of<Formula>.column_results;
  static constexpr bool writes_items = needs_of<Formula>.writes_items;
  static constexpr bool needs_weights_early = needs_of<Formula>.is_backward;
  static constexpr int chunk_items = buffers_type::chunk_items;

  static constexpr int write_turn = needs_of<Formula>.passes;  ///< each pass is a turn before it

  struct step {
    int64_t first_row;  ///< of the band's tile
    int tile, turn, round;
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

  struct row_state {
    Formula statistics;
    waiting_totals waiting;
    bool is_rescued, block_is_rescued;
  };

  WF_INLINE bool only_measures() const { return column_results != 0 && job.statistics != nullptr; }
  WF_INLINE int rounds() const { return is_general ? job.layout.rounds : 1; }
  WF_INLINE bool is_spread() const { return is_general && job.layout.pieces > 1; }
  WF_INLINE bool is_long() const { return is_general && job.layout.is_long(); }
  /// Whether an earlier launch has left the totals of this turn.
  WF_INLINE bool is_past(const step& at) const { return is_spread() && at.turn < job.turn; }

  /// For rows that are loaded once.
  WF_INLINE void take_all_turns(row_state& row, row_team& team, buffers_type& buffers,
                                const step& at) const {
    load(team, buffers, at);
    if constexpr (Formula::passes > 0) measure(first_pass{}, row, team, buffers, at);
    if constexpr (Formula::passes > 1) measure(second_pass{}, row, team, buffers, at);
    if constexpr (Formula::rescue_passes != 0) {
      WF_NO_UNROLL
      for (int i = 0; row.block_is_rescued && i < Formula::rescue_passes; ++i) {
        measure(rescue_pass{i}, row, team, buffers, at);
      }
    }
    if constexpr (writes_items) {
      if (!only_measures()) write(row.statistics, team, buffers, at);
    }
  }

  /// For any rows, up to the turn of this launch.
  WF_INLINE void take_steps(row_state& row, row_team& team, buffers_type& buffers, step at) const {
    // One loop, so that the code that loads is there only once. Nested ones compile slowly.
    const int last_turn = is_spread() ? job.turn : write_turn;
    WF_NO_UNROLL
    for (; at.turn <= last_turn; at = after(at, row)) take_step(row, team, buffers, at);
  }

  WF_INLINE bool ends_turn(const step& at) const { return at.round == rounds() - 1 || is_past(at); }
  WF_INLINE step after(const step& at, const row_state& row) const {
    if (!ends_turn(at)) return {at.first_row, at.tile, at.turn, at.round + 1};
    const bool skips_rescue = at.turn + 1 == Formula::passes && !row.block_is_rescued;
    return {at.first_row, at.tile, skips_rescue ? write_turn : at.turn + 1, 0};
  }

  WF_INLINE void take_step(row_state& row, row_team& team, buffers_type& buffers,
                           const step& at) const {
    if ((!writes_items || only_measures()) && at.turn == write_turn) return;
    if (!is_past(at) && (at.turn == 0 || is_long())) load(team, buffers, at);
    if (at.turn == write_turn) {
      if constexpr (writes_items) write(row.statistics, team, buffers, at);
    } else if (at.turn >= Formula::passes) {
      if constexpr (Formula::rescue_passes != 0) {
        measure(rescue_pass{at.turn - Formula::passes}, row, team, buffers, at);
      }
    } else if (at.turn == 0) {
      if constexpr (Formula::passes > 0) measure(first_pass{}, row, team, buffers, at);
    } else if constexpr (Formula::passes > 1) {
      measure(second_pass{}, row, team, buffers, at);
    }
    if (is_long()) hw::sync_block();  // the weights are about to change
  }

  WF_INLINE void load(const row_team& team, buffers_type& buffers, const step& at) const {
    const row_layout& layout = job.layout;
    if (is_long()) buffers.go_to_column(team.first_column(at.round));
    const bool with_weights =
        at.tile == 0 && (!is_long() || needs_weights_early || at.turn == write_turn);
    buffers.start_loading(with_weights);
    if (at.tile + at.turn + at.round == 0) team.open();
    buffers.finish_loading(with_weights);
    // A band of several tiles prefetches only the rows that it will take itself.
    const int64_t ahead = at.first_row + team.rank_in_band() + layout.prefetch_rows;
    if (layout.prefetch_rows != 0 && ahead < job.operands.rows &&
        (layout.tiles == 1 || at.tile + 1 < layout.tiles)) {
      buffers.prefetch();
    }
    buffers.add_to_input(!is_long() || at.turn == write_turn);
  }

  WF_INLINE void write(const Formula& statistics, [[maybe_unused]] const row_team& team,
                       const buffers_type& buffers, [[maybe_unused]] const step& at) const {
    if constexpr (column_results != 0) {
      write_by_columns<column_results, Weight>(job, team, buffers, statistics, at.tile,
                                               at.first_row);
    } else if constexpr (sizeof(Result) > sizeof(Item)) {
      buffers.write_wider_results(statistics);
    } else {
      buffers.write_results(statistics);
    }
  }

  template <class Pass>
  static constexpr bool keeps_terms_of =
      buffers_type::keeps_terms && stl::is_same_v<Pass, last_pass_of<Formula>>;

  /// A chunk past the `whole` ones gives `otherwise`. Cheap terms are worked out even there, which
  /// saves a branch.
  template <class Pass, class Value>
  static WF_INLINE Value total_of_chunk(Pass pass, const Formula& statistics,
                                        const buffers_type& buffers, int index, int whole,
                                        const Value& otherwise) {
    if constexpr (keeps_terms_of<Pass>) {
      if (index >= whole) return otherwise;
      const auto terms = buffers.read(index).last_terms(statistics);
      buffers.keep(index, terms);
      return total_of_terms(terms, all_valid{});
    } else if constexpr (has_tree_of_items<pass_math_of<Formula, Pass>>) {
      if (index >= whole) return otherwise;
      return buffers.read(index).total(pass, statistics, all_valid{});
    } else {
      const auto items = buffers.read(index < whole ? index : 0);
      return detail::choose(index < whole, items.total(pass, statistics, all_valid{}), otherwise);
    }
  }

  template <class Pass>
  static WF_INLINE auto total_of_section(Pass pass, const Formula& statistics, const row_team& team,
                                         const buffers_type& buffers) {
    if constexpr (Formula::is_softmax && Formula::passes == 1 && sizeof(acc) == sizeof(float)) {
      buffers.mask_last_chunk();
      return row_team::total_of_runs(log_sum_math<float>{}, buffers.chunks(), [&](int first) {
        return log_sum_of_run<Item>(buffers.run_from(first));
      });
    } else {
      return total_by_chunks(pass, statistics, team, buffers);
    }
  }

  template <class Pass>
  static WF_INLINE auto total_by_chunks(Pass pass, const Formula& statistics, const row_team& team,
                                        const buffers_type& buffers) {
    using pass_math = pass_math_of<Formula, Pass>;
    const int whole = int(unsigned(buffers.items()) / chunk_items);
    const int rest = buffers.items() - whole * chunk_items;
    const bool has_rest = Kind != row_kernel_kind::aligned && rest != 0;
    auto of_rest = neutral<pass_math>();
    if (has_rest) {
      const auto items = buffers.read(whole);
      of_rest = items.total(pass, statistics, rest);
      if constexpr (keeps_terms_of<Pass>) {
        hw::sync_warp();
        if (row_team::own_lanes().rank == 0) buffers.keep(whole, items.last_terms(statistics));
      }
    }

    if constexpr (order_is_hidden<pass_math>) {
      return row_team::total_of_lanes(pass_math{},
                                      pass_math::combine(buffers.peak_of_lane(whole), of_rest));
    } else {
      const auto total_of = [&](int index) {
        return total_of_chunk(pass, statistics, buffers, index, whole,
                              padded<pass_math>(of_rest, index == whole));
      };
      // Elsewhere, unrolling would cost more compile time and registers than it is worth.
      constexpr bool is_unrolled = !is_general && !stl::is_same_v<Pass, rescue_pass>;
      return team.total_of_section<is_unrolled>(pass_math{}, whole, total_of, has_rest, of_rest);
    }
  }

  /// Where that turn keeps the totals of this team's row.
  template <class Value>
  WF_INLINE Value* piece_totals(const row_team& team, const step& at) const {
    const int64_t row = lesser(at.first_row + team.rank_in_band(), job.operands.rows - 1);
    const int64_t first = (at.turn * job.operands.rows + row) * job.layout.pieces;
    return reinterpret_cast<Value*>(static_cast<acc*>(job.piece_totals) + first * max_row_sums);
  }

  /// Folds this round's terms. After the last round, the formula takes their totals.
  template <class Pass>
  WF_INLINE void measure(Pass pass, row_state& row, row_team& team, const buffers_type& buffers,
                         const step& at) const {
    using pass_math = pass_math_of<Formula, Pass>;
    using value = typename pass_math::value;
    value total = is_past(at) ? team.share_of_pieces(pass_math{}, piece_totals<value>(team, at))
                              : total_of_section(pass, row.statistics, team, buffers);
    total = team.total_of_round(pass_math{}, total);

    const bool is_last = ends_turn(at);
    if (rounds() > 1 && !is_past(at)) {
      const round_levels<value> levels{row.waiting};
      total = merge_step(pass_math{}, levels, uint32_t(at.round), is_last, total);
    }
    if (!is_last) return;
    if (!is_spread() || is_past(at)) {
      take(pass, total, row, team, buffers.row());
    } else if (buffers.has_row() && row_team::leads_team()) {
      piece_totals<value>(team, at)[team.piece()] = total;
    }
  }

  template <class Pass, class Value>
  WF_INLINE void take(Pass pass, const Value& total, row_state& row,
                      [[maybe_unused]] const row_team& team, const whole_row<acc>& whole) const {
    if constexpr (stl::is_same_v<Pass, rescue_pass>) {
      if (row.is_rescued) row.statistics.take(pass, total, whole);
    } else if constexpr (!stl::is_same_v<Pass, last_pass_of<Formula>> ||
                         Formula::rescue_passes == 0) {
      row.statistics.take(pass, total, whole);
    } else {
      const auto take_and_judge = [&] {
        row.statistics.take(pass, total, whole);
        row.is_rescued = row.statistics.needs_rescue(total, whole);
      };
      // write_by_columns uses only the statistics that the team's first section posts.
      const bool waits = column_results != 0 && row_team::section() != 0;
      if (!waits) take_and_judge();
      row.block_is_rescued =
          team.any(row.is_rescued, is_long() || (column_results != 0 && job.layout.sections > 1));
      if (waits && row.block_is_rescued) take_and_judge();
    }
  }
};

}  // namespace warpfold::detail
