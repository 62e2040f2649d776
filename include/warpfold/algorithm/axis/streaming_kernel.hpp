// The log-sums of aligned rows of 16-bit items. Their arithmetic leaves no time for a box's moves,
// so runs go straight to registers.
#pragma once

#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/group/range.hpp>
#include <warpfold/op/log_add_exp.hpp>

namespace warpfold::detail {

/// The block is (lanes, warps of a row, rows). If a row has several warps, the block has one row.
template <class Value>
struct streaming_job {
  static constexpr int run_chunks = 4, step_runs = 2, max_warps = 16;

  uintptr_t in, out;
  int64_t in_stride, out_stride, rows;
  int row_chunks;   ///< a whole number of runs
  int warp_chunks;  ///< a power of two, and a whole number of steps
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
      if (hw::same_in_warp(int{row >= job.rows}) != 0) return;
      const lanes<> warp{int(hw::thread_index().x)};
      const int in_row = hw::same_in_warp(int(hw::thread_index().y));
      const int warps = int(hw::block_extent().y);
      const int first = in_row * job.warp_chunks;
      value total = total_of_chunks(
          warp,
          hw::global_pointer<const hw::chunk>(job.in + uintptr_t(row * job.in_stride)) + first,
          lesser(job.warp_chunks, job.row_chunks - first));
      if (warps > 1) {
        auto& of_warp = hw::static_shared<array<value, job_type::max_warps>, void>();
        if (warp.rank == 0) of_warp[in_row] = total;
        hw::sync_block();
        if (in_row != 0) return;
        total = padded<math>(of_warp[lesser(warp.rank, warps - 1)], warp.rank < warps);
        total = butterfly(warp, math{}, total, all_valid{}, warps);
      }
      using result = typename Form::template type<main_output>;
      if (warp.rank != 0) return;
      store_item<result>(job.out + uintptr_t(row * job.out_stride),
                         math::template result<result>(job.init.then(math{}, total).folded));
    }
  }

 private:
  using item = typename Form::template type<main_input>;
  /// It is named for any log-sum, but launched only for these.
  static constexpr bool takes_form = Form::kind == line_kind::reduce && sizeof(item) == 2;
  static constexpr int run_chunks = job_type::run_chunks, step_runs = job_type::step_runs;

  static WF_INLINE value total_of_run(const hw::chunk* from) {
    constexpr int chunk_items = hw::chunk_bytes / 2;
    array<hw::chunk, run_chunks> chunks;
    WF_UNROLL
    for (int i = 0; i < run_chunks; ++i) hw::load(chunks[i], from + i);
    const auto lifted = [&](int i) {
      const uint32_t pair = chunks[i / chunk_items].word[i % chunk_items / 2];
      if constexpr (is_short_float<item>) {
        return math::lift(hw::item_of_pair<stl::is_same_v<item, __half>>(pair, i % 2));
      } else {
        return math::lift(detail::bit_cast<item>(uint16_t(pair >> i % 2 * 16)));
      }
    };
    return total_of_lifted<run_chunks * chunk_items>(math{}, all_valid{}, lifted);
  }

  /// Several runs a step share their shuffles.
  static WF_INLINE value total_of_chunks(const lanes<>& warp, const hw::chunk* from, int count) {
    constexpr int stride = hw::warp_size * run_chunks;
    levels_in_lanes<value, hw::warp_size> levels(warp);
    from += warp.rank * run_chunks;
    WF_NO_UNROLL
    for (uint32_t step = 0;; ++step, from += step_runs * stride, count -= step_runs * stride) {
      array<value, step_runs> totals;
      WF_UNROLL
      for (int i = 0; i < step_runs; ++i) {
        totals[i] = neutral<math>();
        if (i * stride + warp.rank * run_chunks < count)
          totals[i] = total_of_run(from + i * stride);
      }
      value total = scatter_lanes(warp, math{}, totals, all_valid{})[0];
      total = butterfly(warp, math{}, total, all_valid{}, step_runs);
      const bool is_last = count <= step_runs * stride;
      total = merge_step(math{}, levels, step, is_last, total);
      if (is_last) return total;
    }
  }
};

}  // namespace warpfold::detail
