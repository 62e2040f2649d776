// The kernel for softmaxes of wide aligned rows of 16-bit items.
//
// Their exponentials are twice as large as the items. In shared memory alone they would leave room
// for too few rows to hide the waits for the maximum and the sum, so half of them stay in
// registers.
#pragma once

#include <warpfold/algorithm/rows/team.hpp>

namespace warpfold::detail {

/// A section has a whole warp, and a block one team. The rows are evenly spaced.
template <class Formula, class Item>
struct softmax_kernel {
  using math = plain_math<operation::sum, float>;
  static constexpr int max_threads = max_softmax_warps * hw::warp_size;
  static constexpr int resident_blocks = 1;
  static constexpr bool has_scratch = false;

  row_job job;

  WF_INLINE void operator()() const {
    const row_layout& layout = job.layout;
    row_team team(layout, false);
    const int lane = row_team::own_lanes().rank;
    const int first = int(team.first_column(0));
    const int count = hw::same_in_warp(
        clamped(int(job.operands.length) - first, 0, layout.section_items) / chunk_items);
    const int64_t row = team.band();
    const auto own_chunks = [&](int k) {
      const row_array& of = job.operands.arrays[k];
      return hw::global_pointer<hw::chunk>(of.origin + uintptr_t(row * of.across[0])) +
             (first / chunk_items + lane);
    };
    const auto has_chunk = [&](int i) { return i * hw::warp_size < count - lane; };

    // A masked item changes neither the maximum nor the sum.
    array<hw::chunk, chunks> items;
    WF_UNROLL
    for (int i = 0; i < chunks; ++i) {
      items[i] = masked_chunk<Item>();
      if (has_chunk(i)) hw::load(items[i], own_chunks(main_input) + i * hw::warp_size);
    }
    if (layout.prefetch_rows != 0 && row + layout.prefetch_rows < job.operands.rows) {
      const row_array& of = job.operands.arrays[main_input];
      const row_section<sizeof(Item), row_kernel_kind::aligned> input(
          of, of.origin + uintptr_t(row * of.across[0]), first, count * chunk_items, nullptr,
          {lane, hw::warp_size});
      input.prefetch(layout.prefetch_rows);
    }
    team.open();

    const whole_row<float> whole{job.operands.length, nullptr, nullptr};
    Formula statistics{};
    statistics.take(first_pass{}, team.total_of_round(peak_math<float>{}, peak_of(items)), whole);

    // The later chunks go first, since they free registers for the others' terms.
    hw::chunk* const spilled =
        hw::dynamic_shared() + row_team::section() * layout.section_pitch + lane;
    array<values, in_registers> kept;
    array<sum, chunks> totals;
    WF_UNROLL
    for (int pair = chunks - 2; pair >= 0; pair -= 2) {
      totals[pair] = totals[pair + 1] = neutral<sum_math>();
      if (pair * hw::warp_size >= count) continue;
      WF_UNROLL
      for (int i = pair; i < pair + 2; ++i) {
        chunk_of_row<float, Formula::declared.count(), chunk_items> of_chunk{};
        of_chunk.set(main_input, unpack_items<Item, chunk_items>(&items[i]));
        const values terms = of_chunk.last_terms(statistics);
        totals[i] = total_of_terms(terms, all_valid{});
        if (i < in_registers) {
          kept[i % in_registers] = terms;
        } else {
          spill(spilled, i, terms);
        }
      }
    }
    const lanes<chunks> half_warp{lane % chunks};
    sum total = scatter_lanes(half_warp, sum_math{}, totals, all_valid{})[0];
    total = across_lanes<chunks>(sum_math{}, total, hw::warp_size);
    total = across_lanes<1>(sum_math{}, total, chunks);
    statistics.take(second_pass{}, team.total_of_round(sum_math{}, total), whole);

    WF_UNROLL
    for (int i = 0; i < chunks; ++i) {
      if (!has_chunk(i)) break;
      const values terms = i < in_registers ? kept[i % in_registers] : reload(spilled, i);
      hw::store(own_chunks(main_output) + i * hw::warp_size,
                pack_items<Item>(results_of_terms(statistics, terms)));
    }
  }

 private:
  static constexpr int chunks = softmax_lane_chunks, in_registers = chunks / 2;
  static constexpr int chunk_items = hw::chunk_bytes / int{sizeof(Item)};
  using values = array<float, chunk_items>;
  using halves = hw::storage_of<values>;
  using sum_math = sums_math<float, 1>;
  using sum = sum_math::value;

  static WF_INLINE float peak_of(const array<hw::chunk, chunks>& items) {
    hw::chunk peaks = items[0];
    WF_UNROLL
    for (int i = 1; i < chunks; ++i) peaks = larger_items<Item>(peaks, items[i]);
    const peak_math<float> larger;
    return row_team::total_of_lanes(
        larger, tree_of_array(larger, unpack_items<Item, chunk_items>(&peaks), all_valid{}));
  }

  static WF_INLINE hw::chunk* place_of(hw::chunk* spilled, int i, int half) {
    return spilled + (2 * (i - in_registers) + half) * hw::warp_size;
  }
  static WF_INLINE void spill(hw::chunk* spilled, int i, const values& terms) {
    const auto parts = detail::bit_cast<halves>(terms);
    hw::store(place_of(spilled, i, 0), parts[0]);
    hw::store(place_of(spilled, i, 1), parts[1]);
  }
  static WF_INLINE values reload(hw::chunk* spilled, int i) {
    halves parts;
    hw::load(parts[0], place_of(spilled, i, 0));
    hw::load(parts[1], place_of(spilled, i, 1));
    return detail::bit_cast<values>(parts);
  }
};

}  // namespace warpfold::detail
