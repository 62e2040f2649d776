// The outputs per column, such as a weight's gradient: the tree down each column.
//
// A band totals its own rows while they are in shared memory, and writes one row of partials. A
// second kernel finishes the tree over those.
#pragma once

#include <warpfold/algorithm/rows/buffers.hpp>

namespace warpfold::detail {

/// The totals that wait to be merged, for one chunk of columns. A Value's chunks lie apart, so that
/// neighbouring lanes use neighbouring banks.
template <class Value>
struct column_levels {
  using chunks = hw::storage_of<Value>;
  hw::chunk* first;
  int pitch;

  WF_INLINE Value get(int level) const {
    chunks parts;
    WF_UNROLL
    for (int i = 0; i < parts.size(); ++i) hw::load(parts[i], at(level, i));
    return detail::bit_cast<Value>(parts);
  }
  WF_INLINE void set(int level, const Value& total) const {
    const auto parts = detail::bit_cast<chunks>(total);
    WF_UNROLL
    for (int i = 0; i < parts.size(); ++i) hw::store(at(level, i), parts[i]);
  }
  WF_INLINE hw::chunk* at(int level, int part) const {
    return first + (level * chunks::size() + part) * pitch;
  }
};

/// Writes a chunk of columns of the band's row of partials.
template <int Sums, class Acc, int Count>
WF_INLINE void write_partials(const row_job& job, int64_t band, int64_t column,
                              const array<Acc, Count>& totals) {
  const auto parts = detail::bit_cast<hw::storage_of<array<Acc, Count>>>(totals);
  constexpr int parts_a_sum = decltype(parts)::size() / Sums;
  Acc* const to = job.partials.at<Sums, Acc>(band, 0, column);
  WF_UNROLL
  for (int i = 0; i < parts.size(); ++i) {
    auto* const row = reinterpret_cast<hw::chunk*>(to + i / parts_a_sum * job.partials.width);
    hw::store(row + i % parts_a_sum, parts[i]);
  }
}

/// Writes a chunk of columns of the outputs per column.
template <class Formula, class Weight, class Acc, int Count>
WF_INLINE void write_columns(const row_operands& operands, int64_t first,
                             const array<Acc, Count>& totals) {
  constexpr int sums = needs_of<Formula>.column_results;
  constexpr int first_output = needs_of<Formula>.first_column_result;
  constexpr int columns = Count / sums;
  WF_UNROLL
  for (int sum = 0; sum < sums; ++sum) {
    const row_array& output = operands.arrays[first_output + sum];
    const int valid =
        output.is_given() ? int(lesser<int64_t>(operands.length - first, columns)) : 0;
    uintptr_t to = output.origin + uintptr_t(first * output.along);
    WF_UNROLL
    for (int i = 0; i < columns; ++i, to += uintptr_t(output.along)) {
      if (i < valid) store_item<Weight>(to, detail::convert<Weight>(totals[sum * columns + i]));
    }
  }
}

/// The column_terms of Count neighbouring columns, one sum after the other.
template <class Formula, class Acc, int Operands, int Count>
WF_INLINE auto column_terms_of(const Formula& statistics,
                               const chunk_of_row<Acc, Operands, Count>& items) {
  constexpr int sums = needs_of<Formula>.column_results;
  array<Acc, sums * Count> terms;
  WF_UNROLL
  for (int i = 0; i < Count; ++i) {
    const auto of_item = statistics.column_terms(items[i]);
    WF_UNROLL
    for (int sum = 0; sum < sums; ++sum) terms[sum * Count + i] = of_item[sum];
  }
  return terms;
}

/// For a warp whose lanes have neighbouring rows. Entry j of lane r gets the tree of everyone's
/// term 32 * j + r.
template <class Acc, int N>
WF_INLINE auto total_down_lanes(array<Acc, N> terms, bool has_row) {
  using math = plain_math<operation::sum, Acc>;
  WF_UNROLL
  for (Acc& each : terms) each = padded<math>(each, has_row);
  return scatter_lanes(lanes<>{int(hw::thread_index().x)}, math{}, terms, all_valid{});
}

/// Writes what total_down_lanes gave for the Count columns from `first`, of which some are `valid`.
template <int Sums, int Count, class Acc, int Entries>
WF_INLINE void write_partials_of_lane(const partial_rows& partials, int64_t band, int first,
                                      int valid, const array<Acc, Entries>& totals) {
  WF_UNROLL
  for (int i = 0; i < Entries; ++i) {
    const int term = i * hw::warp_size + int(hw::thread_index().x);
    if (term >= Sums * Count || term % Count >= valid) continue;
    *partials.at<Sums, Acc>(band, term / Count, first + term % Count) = totals[i];
  }
}

/// For the whole block, once the formula has measured the band's rows from `first_row`. Each lane
/// takes a chunk of columns down all of them, writes their results, and totals their column_terms.
template <int Sums, class Weight, class Buffers, class Formula>
WF_INLINE void write_by_columns(const row_job& job, const row_team& team, const Buffers& buffers,
                                const Formula& own_row, int tile, int64_t first_row) {
  constexpr int count = Buffers::chunk_items;
  using math = sums_math<typename Formula::accumulator, Sums * count>;
  using value = typename math::value;
  using posted = posted_row<Formula>;
  static_assert(sizeof(posted) <= posted_row_chunks * hw::chunk_bytes);
  const row_layout& layout = job.layout;
  const section_lanes own = row_team::own_lanes();
  auto* const of_team =
      reinterpret_cast<posted*>(hw::dynamic_shared() + layout.statistics_at) + row_team::index();
  if (row_team::section() == 0 && own.rank == 0) *of_team = {own_row, buffers.out_start()};
  hw::sync_block();

  const int band_rows = 1 << layout.band_bits;
  const int rank = team.rank_in_band();
  const int64_t rows_left = job.operands.rows - first_row;
  const int rows = int(clamped<int64_t>(rows_left, 0, band_rows));
  const bool is_last = tile == layout.tiles - 1 || rows_left <= band_rows;
  hw::chunk* const levels = hw::dynamic_shared() + layout.levels_at +
                            (row_team::index() >> layout.band_bits) * layout.team_pitch +
                            row_team::section() * layout.section_pitch;

  const int chunks = rows != 0 ? buffers.chunks() : 0;
  WF_NO_UNROLL
  for (int index = rank * own.count + own.rank; index < chunks; index += band_rows * own.count) {
    const auto weights = buffers.read_weights(index);
    const auto terms_of = [&](int row) {
      const posted its = of_team[row - rank];
      const Buffers of_row = buffers.of_other_team(row - rank, its.out);
      const auto items = of_row.read_inputs(weights, index);
      of_row.write_chunk(its.statistics, items, index);
      return column_terms_of(its.statistics, items);
    };
    value total = tree_total<max_band_rows>(math{}, rows, terms_of);
    if (job.partials.origin == nullptr && !job.writes_columns) continue;
    const column_levels<value> waiting{levels + index, layout.level_pitch};
    total = merge_step(math{}, waiting, uint32_t(tile), is_last, total);
    if (!is_last) continue;
    if (Buffers::is_general && job.writes_columns) {
      write_columns<Formula, Weight>(job.operands, weights.first_column, total);
    } else {
      write_partials<Sums>(job, team.band(), weights.first_column, total);
    }
  }
  hw::sync_block();
  buffers.finish_writing();
}

/// Each lane has a column, and each warp a run of rows. The grid's x counts columns fastest.
template <class Weight>
struct partials_kernel {
  using acc = native_real<Weight>;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = hw::max_block_threads;
  static constexpr int resident_blocks = 1;
  static constexpr bool starts_early = true;

  partials_job job;

  WF_INLINE void operator()() const {
    const int lane = int(hw::thread_index().x);
    const int warp = int(hw::thread_index().y);
    const int warps = int(hw::block_extent().y);
    const unsigned sum = hw::block_index().y;
    const auto column_blocks = unsigned((job.width + hw::warp_size - 1) / hw::warp_size);
    const int64_t group = hw::block_index().x / column_blocks;
    const int64_t column = int64_t{hw::block_index().x % column_blocks} * hw::warp_size + lane;
    const int64_t pitch = job.sums * job.partial_width;
    const int64_t offset = sum * job.partial_width + column;
    const auto output = choose(sum == 0, job.outputs[0], job.outputs[1]);
    if (output.origin == 0) return;

    const int64_t first = (group * warps + warp) * partials_a_thread;
    const int rows = int(clamped<int64_t>(job.rows - first, 0, partials_a_thread));
    auto& of_warp = hw::static_shared<array<array<acc, hw::warp_size>, hw::warp_size>, void>();
    of_warp[warp][lane] = total_of(static_cast<const acc*>(job.from), first * pitch + offset, pitch,
                                   column < job.width ? rows : 0);
    hw::sync_block();
    if (warp != 0 || column >= job.width) return;

    const acc total = job.rows == 0 ? acc{0} : total_of(of_warp[0].at, lane, hw::warp_size, warps);
    if (job.to != nullptr) {
      static_cast<acc*>(job.to)[group * pitch + offset] = total;
    } else {
      store_item<Weight>(output.origin + uintptr_t(column * output.along),
                         detail::convert<Weight>(total));
    }
  }

 private:
  static WF_INLINE acc total_of(const acc* from, int64_t first, int64_t pitch, int count) {
    array<acc, partials_a_thread> values;
    WF_UNROLL
    for (int i = 0; i < values.size(); ++i) {
      values[i] = i < count ? from[first + i * pitch] : neutral<math>();
    }
    return tree_of_array(math{}, values, all_valid{});
  }
};

}  // namespace warpfold::detail
