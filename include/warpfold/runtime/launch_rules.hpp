// What the shape of a caller's launch must satisfy, on a GPU and on the simulator alike.
#pragma once

#include <warpfold/runtime/launch_shape.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

constexpr unsigned portable_cluster_blocks = 8;
constexpr unsigned max_cluster_blocks = 16;

/// Whether the driver, which takes time to ask, is sure to say that the cluster fits. A whole GPU
/// of a datacentre's size has room for a portable cluster, but a MIG slice may not, nor a green
/// context with only `usable` of the multiprocessors.
constexpr bool surely_fits_cluster(const launch_shape& shape, int multiprocessors, int usable) {
  return volume(shape.cluster) <= portable_cluster_blocks && usable == multiprocessors &&
         multiprocessors >= 100;
}

inline status check_range(const char* name, size_t value, size_t least, size_t most) {
  if (least <= value && value <= most) return {};
  return failure(errc::invalid_argument, "%s is %zu, and must be from %zu to %zu", name, value,
                 least, most);
}

inline status check_extent(const char* name, index3 extent, index3 largest) {
  const unsigned values[] = {extent.x, extent.y, extent.z};
  const unsigned limits[] = {largest.x, largest.y, largest.z};
  for (int axis = 0; axis < 3; ++axis) {
    if (values[axis] >= 1 && values[axis] <= limits[axis]) continue;
    return failure(errc::invalid_argument, "%s.%c is %u, and must be from 1 to %u", name,
                   'x' + axis, values[axis], limits[axis]);
  }
  return {};
}

/// Everything but the grid.
inline status check_blocks(const launch_shape& shape, const device_traits& device) {
  WF_DETAIL_TRY(check_extent("block", shape.block, {1024, 1024, 64}));
  WF_DETAIL_TRY(check_range("the number of threads in a block", volume(shape.block), 1,
                            hw::max_block_threads));
  WF_DETAIL_TRY(check_range("shared_bytes", shape.shared_bytes, 0, device.max_shared_bytes));
  WF_DETAIL_TRY(check_extent("cluster", shape.cluster,
                             {max_cluster_blocks, max_cluster_blocks, max_cluster_blocks}));
  if (volume(shape.cluster) > 1 && device.architecture < 90) {
    return failure(errc::invalid_argument, "clusters need sm_90 or later, and the device is sm_%d",
                   device.architecture);
  }
  return check_range("the number of blocks in a cluster", volume(shape.cluster), 1,
                     max_cluster_blocks);
}

/// After check_blocks.
inline status check_grid(index3 grid, index3 cluster) {
  if (grid.x == as_many_as_fit) {
    return failure(errc::invalid_argument, "wf::as_many_as_fit is only for launch_cooperative");
  }
  WF_DETAIL_TRY(check_extent("grid", grid, {0x7fffffff, 65535, 65535}));
  if (grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0) return {};
  return failure(errc::invalid_argument,
                 "the grid (%u, %u, %u) is not a multiple of the cluster (%u, %u, %u)", grid.x,
                 grid.y, grid.z, cluster.x, cluster.y, cluster.z);
}

/// Checks the grid of a cooperative launch of which `capacity` blocks can be resident, and replaces
/// as_many_as_fit with a number. After check_blocks.
inline status fit_grid(launch_shape& shape, int capacity) {
  const bool fill = shape.grid.x == as_many_as_fit;
  if (fill) shape.grid.x = shape.cluster.x;
  WF_DETAIL_TRY(check_grid(shape.grid, shape.cluster));
  const size_t blocks = volume(shape.grid);
  if (capacity == 0) {
    return failure(errc::invalid_argument,
                   "no cooperative grid fits: the device cannot run this kernel with %zu threads "
                   "and %zu bytes of dynamic shared memory a block",
                   size_t{volume(shape.block)}, shape.shared_bytes);
  }
  if (blocks > size_t(capacity)) {
    return failure(errc::invalid_argument,
                   "a cooperative grid of %zu blocks does not fit; the largest that fits has %d",
                   blocks, capacity);
  }
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): check_grid refuses an empty grid
  if (fill) shape.grid.x *= unsigned(capacity / blocks);
  return {};
}

}  // namespace warpfold::detail
