// The gradients of weight and bias: the tree down each column.
//
// A band totals its own rows while they are in shared memory, and writes one row of partials. A
// second kernel finishes the tree over those.
#pragma once

#include <warpfold/kernel/row_stage.hpp>

namespace warpfold::detail {

/// The totals that wait to be merged, for one chunk of columns. A Value's chunks lie apart, so that
/// neighbouring lanes use neighbouring banks.
template <class Value>
struct column_levels {
  using chunks = hw::pieces_of<Value>;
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

/// For the whole block: adds the band's rows from `first_row`, which are in the stage, to its
/// totals.
template <class Stage, class Acc, bool Centers>
WF_INLINE void total_columns(const row_job& job, const row_team& team, const Stage& stage,
                             const normaliser<Acc, Centers>& own_row, int tile, int64_t first_row) {
  constexpr int halves = Centers ? 2 : 1;
  constexpr int count = Stage::chunk_items;
  using math = sums_math<Acc, halves * count>;
  using value = typename math::value;
  const row_layout& layout = job.layout;
  const piece_lanes own = row_team::own_lanes();
  auto* const of_team =
      reinterpret_cast<normaliser<Acc, Centers>*>(hw::dynamic_shared() + layout.statistics_at);
  if (row_team::piece() == 0 && own.rank == 0) of_team[row_team::index()] = own_row;
  hw::sync_block();

  const int band_rows = 1 << layout.band_bits;
  const int rank = team.rank_in_band();
  const int64_t rows_left = job.arrays.rows - first_row;
  const int rows = int(clamped<int64_t>(rows_left, 0, band_rows));
  const bool is_last = tile == layout.tiles - 1 || rows_left <= band_rows;
  const int piece = (row_team::index() >> layout.band_bits) * layout.pieces + row_team::piece();
  hw::chunk* const levels = hw::dynamic_shared() + layout.levels_at + piece * layout.piece_pitch;

  const int chunks = rows != 0 ? stage.chunks() : 0;
  WF_NO_UNROLL
  for (int index = rank * own.count + own.rank; index < chunks; index += band_rows * own.count) {
    const auto terms_of = [&](int row) {
      const normaliser<Acc, Centers> norm = of_team[row_team::index() - rank + row];
      const auto items = stage.read_inputs(index, row - rank);
      value terms;
      WF_UNROLL
      for (int i = 0; i < count; ++i) {
        terms[i] = norm.weight_term(items[i]);
        if constexpr (Centers) terms[count + i] = items.gradient[i];
      }
      return terms;
    };
    const column_levels<value> waiting{levels + index, layout.level_pitch};
    const value total = merge_step(math{}, waiting, uint32_t(tile), is_last,
                                   tree_total<max_band_rows>(math{}, rows, terms_of));
    if (!is_last) continue;
    const auto parts = detail::bit_cast<hw::pieces_of<value>>(total);
    constexpr int half_parts = parts.size() / halves;
    Acc* const to = static_cast<Acc*>(job.partials) + team.band() * halves * job.partial_width +
                    stage.first_column() + index * count;
    WF_UNROLL
    for (int i = 0; i < parts.size(); ++i) {
      hw::store(
          reinterpret_cast<hw::chunk*>(to + i / half_parts * job.partial_width) + i % half_parts,
          parts[i]);
    }
  }
  hw::sync_block();
}

/// Each lane has a column, and each warp a run of rows. The grid's x counts columns fastest.
template <class Weight>
struct partials_kernel {
  using acc = native_real<Weight>;
  using math = plain_math<operation::sum, acc>;
  static constexpr int max_threads = hw::max_block_threads;
  static constexpr int resident_blocks = 1;

  partials_job job;

  WF_INLINE void operator()() const {
    const int lane = int(hw::thread_index().x);
    const int warp = int(hw::thread_index().y);
    const int warps = int(hw::block_extent().y);
    const unsigned half = hw::block_index().y;
    const auto column_blocks = unsigned((job.width + hw::warp_size - 1) / hw::warp_size);
    const int64_t group = hw::block_index().x / column_blocks;
    const int64_t column = int64_t{hw::block_index().x % column_blocks} * hw::warp_size + lane;
    const int64_t pitch = job.halves * job.partial_width;
    const int64_t offset = half * job.partial_width + column;
    if (job.gradients[half] == 0) return;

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
      const uintptr_t address = job.gradients[half] + uintptr_t(column * job.strides[half]);
      hw::store(hw::global_pointer<void>(address),
                detail::bit_cast<unsigned_like<Weight>>(detail::convert<Weight>(total)));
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
