// The backward kernel. With a row's statistics each gradient depends on its own logit alone, so a
// thread writes only what it has read, and may do so in place.
#pragma once

#include <warpfold/algorithm/logprobs/load.hpp>
#include <warpfold/algorithm/logprobs/row.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail {

/// A block is (threads of a row, rows), and the blocks of a row take its tiles in turn. Tiles are
/// made of the output's aligned chunks. The items outside those go one by one.
struct logit_tiles {
  static constexpr int thread_chunks = 4, block_threads = 64;

  uint32_t row_blocks;
};

struct logprobs_backward_arguments {
  logit_tiles tiles;
  logits_job job;
};

template <class Item, logit_change Change>
struct logprobs_backward_kernel : logprobs_backward_arguments {
  using acc = native_real<Item>;
  using math = plain_math<operation::sum, acc>;
  /// They leave room for 32 warps on a multiprocessor.
  static constexpr int max_threads = 256, resident_blocks = 4;
  static constexpr bool has_scratch = false;

  WF_INLINE void operator()() const {
    const uint32_t band = hw::block_index().x / tiles.row_blocks;
    const auto in_row = int(hw::block_index().x - band * tiles.row_blocks);
    const auto index = int(band * hw::block_extent().y + hw::thread_index().y);
    if (index >= job.rows) return;
    const row_starts starts = job.starts_of(index);
    const row_question<acc> asked(job, starts);
    const row_of_tile row{{job, starts, logit_operands::logits},
                          {job, starts, logit_operands::out},
                          {job, starts, asked},
                          asked.target - job.first,
                          asked.is_ignored()};
    const auto thread = int(hw::thread_index().x);
    const auto threads = int(hw::block_extent().x);
    const auto blocks = int(tiles.row_blocks);
    if (in_row == 0 && thread == 0 && asked.fault() != fault_kind::none) {
      job.faults.record(device_fault::of(asked.fault(), index));
    }

    if (!row.in.is_dense() || !row.out.is_dense()) {
      return row.write_items(in_row * threads + thread, job.width(), blocks * threads);
    }
    // The chunks from `head` up to `tail` can be read whole, whatever the logits' own alignment.
    int head = (chunk_items - row.out.skew_at(0)) % chunk_items;
    const int skew = row.in.skew_at(head);
    head = lesser(head < skew ? head + chunk_items : head, job.width());
    const int spare = skew == 0 ? 0 : chunk_items - skew;
    const int tail = head + greater(job.width() - head - spare, 0) / chunk_items * chunk_items;
    const int tile_items = threads * thread_chunks * chunk_items;
    WF_NO_UNROLL
    for (auto first = uint32_t(head + in_row * tile_items + thread * chunk_items);
         first < uint32_t(tail); first += uint32_t(blocks * tile_items)) {
      row.write_chunks(int(first), tail, threads * chunk_items, skew);
    }
    if (in_row != 0) return;
    // Left are the row's two ends, and the chunk that has the target.
    row.write_items(thread, head, threads);
    row.write_items(tail + thread, job.width(), threads);
    if (row.target < head || row.target >= tail) return;
    const int first = row.target - (row.target - head) % chunk_items;
    row.write_items(first + thread, first + chunk_items, threads);
  }

 private:
  static constexpr int chunk_items = logit_row<Item>::chunk_items;
  static constexpr int thread_chunks = logit_tiles::thread_chunks;
  using chunk_words = array<uint32_t, 4>;

  struct row_of_tile {
    logit_row<Item> in, out;
    row_gradient<acc> gradient;
    int target;
    bool is_ignored;

    WF_INLINE acc of_other(acc logit) const { return gradient.template of<Change>(logit, false); }

    WF_INLINE void write_items(int first, int last, int step) const {
      WF_NO_UNROLL
      for (int column = first; column < last; column += step) {
        const acc result =
            is_ignored ? 0 : gradient.template of<Change>(in[column], column == target);
        store_item<Item>(out.address_of(column), detail::convert<Item>(result));
      }
    }

    /// It leaves out the target's chunk, so that no other item need be compared with the target.
    WF_INLINE void write_chunks(int first, int last, int step, int skew) const {
      array<chunk_words, thread_chunks> logits{};
      const auto takes = [&](int column) {
        return column < last && uint32_t(target) - uint32_t(column) >= uint32_t{chunk_items};
      };
      const auto load = [&](int known_skew) {
        WF_UNROLL
        for (int i = 0; i < thread_chunks; ++i) {
          const int column = first + i * step;
          if (takes(column)) logits[i] = in.template load_chunks<1>(column, known_skew);
        }
      };
      // With no shift to wait for, all the loads are in flight at once.
      if (!is_ignored) skew == 0 ? load(0) : load(skew);
      WF_UNROLL
      for (int i = 0; i < thread_chunks; ++i) {
        const int column = first + i * step;
        if (!takes(column)) continue;
        const chunk_words results = is_ignored ? chunk_words{} : of_chunk(logits[i]);
        hw::store(hw::global_pointer<void>(out.start + uintptr_t(uint32_t(column)) * sizeof(Item)),
                  detail::bit_cast<hw::chunk>(results));
      }
    }

    WF_INLINE chunk_words of_chunk(chunk_words words) const {
      if constexpr (is_short_float<Item>) {
        constexpr bool are_halves = stl::is_same_v<Item, __half>;
        WF_UNROLL
        for (int i = 0; i < chunk_words::size(); ++i) {
          const acc low = of_other(hw::item_of_pair<are_halves>(words[i], 0));
          const acc high = of_other(hw::item_of_pair<are_halves>(words[i], 1));
          words[i] = are_halves ? hw::to_halves(low, high) : hw::to_bfloats(low, high);
        }
        return words;
      } else {
        auto items = detail::bit_cast<array<Item, chunk_items>>(words);
        WF_UNROLL
        for (Item& each : items) each = of_other(each);
        return detail::bit_cast<chunk_words>(items);
      }
    }
  };
};

}  // namespace warpfold::detail
