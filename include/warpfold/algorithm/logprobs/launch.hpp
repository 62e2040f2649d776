// The plans and launches of the calls on logits, for C++ and Python alike.
//
// Only `kernels` knows their types. It has
//   accumulator_bytes and warp_bytes                the sizes of a loss and of a warp's shared
//   memory fits_cluster(on, shape, fits)                   for the forward kernel launch(on, shape,
//   arguments)                    for the arguments of each kernel that it needs
#pragma once

#include <warpfold/algorithm/logprobs/backward_kernel.hpp>
#include <warpfold/algorithm/logprobs/call.hpp>
#include <warpfold/algorithm/logprobs/kernel.hpp>

namespace warpfold::detail {

struct logprobs_plan {
  static constexpr int busy_warps = 16;  ///< for each multiprocessor

  launch_shape shape;
  logit_warps warps;

  /// No plan changes a bit.
  logprobs_plan(const logits_job& job, size_t warp_bytes, const device_traits& device,
                int max_blocks) {
    constexpr size_t static_bytes = 1024;  // at most, of the kernel's own shared memory
    const int most_warps = lesser(int((device.max_shared_bytes - static_bytes) / warp_bytes),
                                  +logit_warps::max_block_warps);
    const int usual_warps = lesser(most_warps, 8);  // of a block
    const int multiprocessors = device.multiprocessors;
    const int runs = covering(job.width(), run_logits);
    const auto warps_of = [&](int warp_runs) { return covering(runs, warp_runs); };
    int warp_runs = logit_warps::piece_runs;
    while (warps_of(warp_runs) > usual_warps) warp_runs *= 2;
    // With rows to spare, each warp spreads the cost of its start over two pieces.
    const bool has_spare_rows =
        int64_t{job.rows} * warps_of(2 * warp_runs) >= 6 * busy_warps * multiprocessors;
    if (warp_runs == logit_warps::piece_runs && has_spare_rows) warp_runs *= 2;
    // A few rows get more warps each, until the GPU is busy.
    while (int64_t{job.rows} * warps_of(warp_runs) < busy_warps * multiprocessors &&
           warp_runs > hw::warp_size && warps_of(warp_runs / 2) <= max_blocks * most_warps) {
      warp_runs /= 2;
    }
    warps = {warp_runs, warps_of(warp_runs)};
    const int blocks = lesser(covering(warps.row_warps, usual_warps), max_blocks);
    const int block_warps = covering(warps.row_warps, blocks);
    shape = {{unsigned(job.rows), unsigned(blocks)},
             {hw::warp_size, unsigned(block_warps)},
             size_t(block_warps) * warp_bytes,
             {1, unsigned(blocks)}};
  }
};

template <class Backend, class Kernels>
status launch_forward(Backend& on, const logits_job& job, const Kernels& kernels) {
  const device_traits& device = driver<Backend>::traits(on);
  const auto plan_for = [&](int max_blocks) {
    return logprobs_plan(job, kernels.warp_bytes, device, max_blocks);
  };
  logprobs_plan plan = plan_for(device.architecture >= 90 ? logit_warps::max_blocks : 1);
  bool fits = true;
  if (plan.shape.cluster.y > 1) WF_DETAIL_TRY(kernels.fits_cluster(on, plan.shape, fits));
  if (!fits) plan = plan_for(1);
  return kernels.launch(on, plan.shape, logprobs_arguments{plan.warps, job});
}

/// `launch_rows(job)` launches the kernel that writes each row's answer. Any sum or mean follows.
template <class Backend, class Kernels, class LaunchRows>
status launch_answers(Backend& on, const logits_call& call, logits_job job, const Kernels& kernels,
                      const LaunchRows& launch_rows) {
  WF_DETAIL_TRY(driver<Backend>::faults(on, job.faults));
  if (call.total.is_given() && job.rows != 0) {
    void* losses = nullptr;
    const size_t bytes = size_t(job.rows) * 2 * kernels.accumulator_bytes;
    WF_DETAIL_TRY(driver<Backend>::workspace(on, bytes, losses));
    job.counted_losses = reinterpret_cast<uintptr_t>(losses);
  }
  if (job.rows != 0) WF_DETAIL_TRY(launch_rows(job));
  if (!call.total.is_given()) return {};
  int warp_rows = loss_total_arguments::piece_rows;
  while (covering(job.rows, warp_rows) > hw::warp_size) warp_rows *= 2;
  const auto warps = unsigned(greater(covering(job.rows, warp_rows), 1));
  return kernels.launch(on, {1, {hw::warp_size, warps}},
                        loss_total_arguments{call.wanted_total(), warp_rows, job});
}

template <class Backend, class Kernels>
status launch_logprobs(Backend& on, const logits_call& call, const logits_job& job,
                       const Kernels& kernels) {
  return launch_answers(on, call, job, kernels, [&](const logits_job& ready) {
    return launch_forward(on, ready, kernels);
  });
}

template <class Backend, class Kernels>
status launch_logprobs_backward(Backend& on, const logits_call& call, logits_job job,
                                const Kernels& kernels) {
  if (job.rows == 0 || job.width() == 0) return {};
  WF_DETAIL_TRY(driver<Backend>::faults(on, job.faults));
  const int thread_items =
      logit_tiles::thread_chunks * hw::chunk_bytes / int(call.input().item_bytes);
  const int row_threads = covering(job.width(), thread_items);
  const int threads = power_of_two_from(lesser(row_threads, logit_tiles::block_threads));
  const int block_rows = logit_tiles::block_threads / threads;
  const int row_tiles = covering(row_threads, threads);
  const int bands = covering(job.rows, block_rows);
  // To start on a row costs a third of a tile's work, so where there are many a block takes
  // several.
  const int64_t block_tiles =
      int64_t{row_tiles} * bands / (32 * driver<Backend>::traits(on).multiprocessors);
  const int row_blocks = covering(row_tiles, int(clamped<int64_t>(block_tiles, 1, 3)));
  // No GPU has the memory for logits that would overflow the grid.
  const auto blocks = unsigned(row_blocks) * unsigned(bands);
  return kernels.launch(on, {blocks, {unsigned(threads), unsigned(block_rows)}},
                        logprobs_backward_arguments{{uint32_t(row_blocks)}, job});
}

}  // namespace warpfold::detail
