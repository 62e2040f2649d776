// The launch of the sampling kernel, for C++ and Python alike. No plan changes a token.
#pragma once

#include <warpfold/algorithm/sample/kernel.hpp>
#include <warpfold/runtime/driver.hpp>

namespace warpfold::detail::sampling {

struct plan {
  launch_shape shape;
  row_layout layout;
};

/// A cluster of `blocks` for each row, where `resident` blocks are to share a multiprocessor.
inline plan divide_rows(int64_t rows, int chunks, int blocks, int resident,
                        const device_traits& device) {
  row_layout layout{covering(chunks, blocks * hw::max_block_threads / resident), 0};
  const int threads =
      greater(round_up(covering(chunks, blocks * layout.steps), hw::warp_size), bins);
  constexpr int reserved_bytes = 1024;  // for each block, by CUDA
  const int own_bytes = (int(device.max_shared_bytes) + reserved_bytes) / resident -
                        reserved_bytes - int{sizeof(block_state)} - hw::cache_line_bytes;
  const int room = own_bytes / hw::chunk_bytes - bin_chunks;
  layout.buffered_steps = clamped(room / threads, 0, layout.steps);
  const int shared_chunks = bin_chunks + layout.buffered_steps * threads;
  return {{unsigned(rows * blocks), unsigned(threads), size_t(shared_chunks) * hw::chunk_bytes,
           unsigned(blocks)},
          layout};
}

inline plan plan_for(const call_operands& operands, int item_bytes, const device_traits& device) {
  const line_array& logits = operands.arrays[formula::x];
  uint64_t offsets = logits.origin;
  for (int i = 0; i < operands.dimensions; ++i) offsets |= uint64_t(logits.across[i]);
  const int chunks = covering(int(operands.length) * item_bytes, hw::chunk_bytes) +
                     int{offsets % hw::chunk_bytes != 0};

  const int most_blocks =
      device.architecture >= 90 ? lesser(device.max_cluster_blocks, max_row_blocks) : 1;
  int blocks = 1;
  if (operands.rows > device.multiprocessors) {
    // One block works while another waits at a barrier. Each should keep most of its logits.
    constexpr int most_chunks = (160 << 10) / hw::chunk_bytes;
    while (2 * blocks <= lesser(most_blocks, 4) && blocks * most_chunks < chunks) blocks *= 2;
    return divide_rows(operands.rows, chunks, blocks, 2, device);
  }
  // All rows should run at once. Clusters of over two blocks leave some multiprocessors unused.
  const auto all_run = [&](int cluster) {
    return cluster * operands.rows <=
           (cluster == 2 ? device.multiprocessors : device.multiprocessors * 7 / 8);
  };
  while (2 * blocks <= most_blocks && all_run(2 * blocks) &&
         blocks * hw::max_block_threads < chunks)
    blocks *= 2;
  return divide_rows(operands.rows, chunks, blocks, blocks == max_row_blocks ? 2 : 1, device);
}

/// Only `typed` knows the logits' type. It has fits_cluster(on, shape, fits) and
/// launch(on, shape, job).
template <class Backend, class Kernel>
status launch(Backend& on, const call_operands& operands, int item_bytes, const Kernel& typed) {
  if (operands.rows == 0) return {};
  if (operands.rows > highest_integer<int32_t>() / max_row_blocks) {
    return invalid_argument("the logits have 2^27 rows or more, too many for one call on a GPU");
  }
  job given{operands, {}, {}};
  WF_DETAIL_TRY(driver<Backend>::faults(on, given.faults));
  for (device_traits device = driver<Backend>::traits(on);;) {
    const plan chosen = plan_for(operands, item_bytes, device);
    const auto blocks = int(chosen.shape.cluster.x);
    bool fits = true;
    if (blocks > 1) WF_DETAIL_TRY(typed.fits_cluster(on, chosen.shape, fits));
    given.layout = chosen.layout;
    if (fits) return typed.launch(on, chosen.shape, given);
    device.max_cluster_blocks = blocks / 2;
  }
}

/// For a kernel that was compiled with the program.
template <class Item>
struct compiled_kernel {
  template <class Backend>
  static status fits_cluster(Backend& on, const launch_shape& shape, bool& fits) {
    return driver<Backend>::template fits_cluster<kernel<Item>>(on, shape, fits);
  }
  template <class Backend>
  static status launch(Backend& on, const launch_shape& shape, const job& given) {
    return driver<Backend>::launch(on, shape, kernel<Item>{given});
  }
};

}  // namespace warpfold::detail::sampling
