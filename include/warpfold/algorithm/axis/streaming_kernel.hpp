// The log-sums of many dense rows. Their arithmetic leaves no time for a box's moves, so runs go
// straight to registers.
#pragma once

#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/group/lanes.hpp>
#include <warpfold/tile/log_sum_run.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// The block is (lanes, warps of a row, rows). If a row has several warps, the block has one row.
/// In a step each lane totals one run. There are no more steps than lanes.
template <class Value>
struct streaming_job {
  static constexpr int run_bytes = sizeof(log_sum_run);
  static constexpr int batch_steps = 4;  ///< which share their shuffles
  static constexpr int max_warps = 16;

  uintptr_t in, out;
  uintptr_t begin, end;  ///< of the bytes that the input spans
  int64_t in_stride, out_stride, rows;
  int row_bytes;
  int warp_bytes;   ///< a power of two, and a whole number of steps
  bool is_aligned;  ///< whether every row starts a chunk
  prefix<Value> init;
};

template <class Form>
struct streaming_kernel {
  using math = typename Form::math;
  using value = typename Form::value;
  using job_type = streaming_job<value>;
  static constexpr int max_threads = job_type::max_warps * hw::warp_size;
  static constexpr int resident_blocks = 2;
  static constexpr bool has_scratch = false;

  job_type job;

  WF_INLINE void operator()() const {
    if constexpr (takes_form) {
      const int64_t row =
          int64_t{hw::block_index().x} * hw::block_extent().z + hw::thread_index().z;
      const int in_row = int(hw::thread_index().y);
      const int warps = int(hw::block_extent().y);
      const int first = in_row * job.warp_bytes;
      // Lanes past the last row read that one, and write nothing.
      value total =
          total_of_bytes(job.in + uintptr_t(lesser(row, job.rows - 1) * job.in_stride + first),
                         hw::same_in_warp(lesser(job.warp_bytes, job.row_bytes - first)));
      if (warps > 1) {
        auto& of_warp = hw::static_shared<array<value, job_type::max_warps>, void>();
        if (rank() == 0) of_warp[in_row] = total;
        hw::sync_block();
        if (hw::same_in_warp(in_row) != 0) return;
        total = padded<math>(of_warp[lesser(rank(), warps - 1)], rank() < warps);
        total = across_lanes<1>(math{}, total, warps);
      }
      using result = typename Form::template type<main_output>;
      if (rank() != 0 || row >= job.rows) return;
      store_item<result>(job.out + uintptr_t(row * job.out_stride),
                         math::template result<result>(job.init.then(math{}, total).folded));
    }
  }

 private:
  using item = typename Form::template type<main_input>;
  /// It is named for any log-sum, but launched only for these.
  static constexpr bool takes_form =
      Form::kind == line_kind::reduce && (sizeof(item) == 2 || sizeof(item) == 4);
  static constexpr int run_bytes = job_type::run_bytes, batch_steps = job_type::batch_steps;
  static constexpr int item_bytes = sizeof(item), run_items = run_bytes / item_bytes;
  using batch_totals = array<value, batch_steps>;

  static WF_INLINE int rank() { return int(hw::thread_index().x); }

  /// Lane k keeps the total of step k, and the first lane gets their tree.
  WF_INLINE value total_of_bytes(uintptr_t start, int bytes) const {
    const int count = int(hw::block_extent().x);
    const int step_bytes = count * run_bytes;
    const lanes<batch_steps> quad{rank() % batch_steps};
    uintptr_t from = start + unsigned(rank() * run_bytes);
    value kept = neutral<math>();
    const int steps = ((bytes - 1) >> hw::highest_bit(uint32_t(step_bytes))) + 1;
    bool is_quick = job.is_aligned;
    WF_NO_UNROLL
    for (int batch = 0; bytes > 0; ++batch) {
      batch_totals totals;
      is_quick =
          is_quick && bytes >= batch_steps * step_bytes && try_quickly(from, step_bytes, totals);
      if (!is_quick) totals = totals_of_steps(from, bytes - rank() * run_bytes, step_bytes);
      const value of_step = across_lanes<batch_steps>(
          math{}, scatter_lanes(quad, math{}, totals, all_valid{})[0], count);
      kept = detail::choose(rank() / batch_steps == batch, of_step, kept);
      bytes -= batch_steps * step_bytes;
      from += unsigned(batch_steps * step_bytes);
    }
    return across_lanes<1>(math{}, kept, steps);
  }

  /// For the whole warp: a whole aligned batch of 16-bit floats, with no branch. Returns false if
  /// any lane meets items that are too large for that.
  static WF_INLINE bool try_quickly([[maybe_unused]] uintptr_t from,
                                    [[maybe_unused]] int step_bytes,
                                    [[maybe_unused]] batch_totals& totals) {
    if constexpr (is_short_float<item>) {
      bool is_right = true;
      WF_UNROLL
      for (int i = 0; i < batch_steps; ++i) {
        const auto pairs = detail::bit_cast<paired_run<stl::is_same_v<item, __half>>>(
            load_aligned(from + unsigned(i * step_bytes)));
        const float top = pairs.top();
        const bool is_masked = hw::is_equal(top, math::identity().top);
        is_right = is_right && hw::is_less(is_masked ? 0 : hw::absolute(top), largest_quick_top);
        totals[i] =
            padded<math>(math::tree_of_raised(raised_items(pairs, top, 1.0F), top), !is_masked);
      }
      return hw::ballot(hw::all_lanes, !is_right) == 0;
    }
    return false;
  }

  /// For the whole warp. The row has `left` bytes from this lane's first run on.
  WF_INLINE batch_totals totals_of_steps(uintptr_t from, int left, int step_bytes) const {
    batch_totals totals;
    WF_UNROLL
    for (value& each : totals) each = neutral<math>();
    WF_NO_UNROLL
    for (int i = 0; i < batch_steps && left > 0;
         ++i, left -= step_bytes, from += unsigned(step_bytes)) {
      const value total = total_of_run(from, left);
      WF_UNROLL
      for (int j = 0; j < batch_steps; ++j) totals[j] = detail::choose(i == j, total, totals[j]);
    }
    hw::sync_warp();
    return totals;
  }

  static WF_INLINE log_sum_run load_aligned(uintptr_t from) {
    log_sum_run run;
    WF_UNROLL
    for (int i = 0; i < log_sum_run_chunks; ++i) {
      hw::load(run[i], hw::global_pointer<const hw::chunk>(from) + i);
    }
    return run;
  }

  /// The row has `left` bytes from there on.
  WF_INLINE value total_of_run(uintptr_t from, int left) const {
    log_sum_run run;
    if (job.is_aligned && left >= run_bytes) {
      run = load_aligned(from);
    } else {
      run = load_anywhere(from, left);
      if constexpr (is_real<item>) {
        if (left < run_bytes) run = masked_from(run, left);
      }
    }
    if constexpr (is_real<item>) {
      return log_sum_of_run<item>(run);
    } else {
      const auto items = detail::bit_cast<words_of<log_sum_run, item>>(run);
      const auto lifted = [&](int i) {
        return padded<math>(math::lift(items[i]), i * item_bytes < left);
      };
      return total_of_lifted<run_items>(math{}, all_valid{}, lifted);
    }
  }

  /// It may read other rows' bytes, but none from outside the array.
  WF_INLINE log_sum_run load_anywhere(uintptr_t from, int left) const {
    const int shift = int(from % hw::chunk_bytes) & -item_bytes;
    const uintptr_t boundary = from - shift;
    if (boundary < job.begin || boundary + run_bytes + hw::chunk_bytes > job.end) {
      return load_items(from, left);
    }
    array<hw::chunk, log_sum_run_chunks + 1> around;
    WF_UNROLL
    for (int i = 0; i <= log_sum_run_chunks; ++i) {
      hw::load(around[i], hw::global_pointer<const hw::chunk>(boundary) + i);
    }
    log_sum_run run;
    WF_UNROLL
    for (int i = 0; i < log_sum_run_chunks; ++i) run[i] = shifted(around[i], around[i + 1], shift);
    return run;
  }

  /// Each item enters at the top, and pushes the earlier ones down.
  static WF_INLINE log_sum_run load_items(uintptr_t from, int left) {
    array<uint32_t, run_bytes / 4 + 1> words{};
    WF_NO_UNROLL
    for (int at = 0; at < run_bytes; at += item_bytes) {
      if (at < left) words[run_bytes / 4] = load_item<unsigned_like<item>>(from + unsigned(at));
      WF_UNROLL
      for (int i = 0; i < run_bytes / 4; ++i) {
        words[i] = item_bytes == 4 ? words[i + 1] : hw::shift_bytes(words[i], words[i + 1], 2);
      }
    }
    log_sum_run run;
    WF_UNROLL
    for (int i = 0; i < run_bytes / 4; ++i) run[i / 4].word[i % 4] = words[i];
    return run;
  }

  static WF_INLINE log_sum_run masked_from(const log_sum_run& run, int bytes) {
    const uint32_t masked = masked_chunk<item>().word[0];
    auto words = detail::bit_cast<words_of<log_sum_run>>(run);
    WF_UNROLL
    for (int i = 0; i < run_bytes / 4; ++i) {
      if (item_bytes == 2 && bytes == 4 * i + 2) words[i] = (words[i] & 0xffff) | masked << 16;
      if (bytes <= 4 * i) words[i] = masked;
    }
    return detail::bit_cast<log_sum_run>(words);
  }
};

}  // namespace warpfold::detail
