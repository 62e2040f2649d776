// What a launch asks of a device, and what a device offers.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold {

/// An index3 that also converts from a dim3, or from anything else with x, y and z.
struct WF_VERSIONED extent3 : index3 {
  constexpr extent3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : index3(along_x, along_y, along_z) {}
  template <class Other, class = decltype(Other::z)>
  constexpr extent3(const Other& other) : index3(other.x, other.y, other.z) {}
};

/// As grid.x of a cooperative launch, asks for as many blocks as can be resident at once. No grid
/// can be this wide, and neither 0 nor a small negative count converts to it.
inline constexpr unsigned as_many_as_fit = 0xa11b10c5;

struct WF_VERSIONED launch_shape {
  extent3 grid;
  extent3 block;
  std::size_t shared_bytes = 0;  ///< dynamic shared memory a block
  extent3 cluster = {1, 1, 1};   ///< blocks in a thread block cluster, on sm_90 and later
};

namespace detail {

/// What every GPU grants a block unasked, static and dynamic together.
constexpr size_t all_unasked_shared_bytes = size_t{48} << 10;
/// The dynamic part of that, beside most kernels' static shared memory.
constexpr size_t max_unasked_shared_bytes = size_t{36} << 10;

/// Of a grid, a cluster or a block.
constexpr uint64_t volume(index3 extent) { return uint64_t{extent.x} * extent.y * extent.z; }

struct tuning_table;

/// All that the planner knows of a device. The defaults are an H100's, which the simulator claims.
struct device_traits {
  int architecture = 90;
  int multiprocessors = 132;
  size_t max_shared_bytes = size_t{227} << 10;  ///< for one block
  int memory_bus_bits = 5120;
  const tuning_table* own_table = nullptr;  ///< comes before the shipped one
  const tuning_table* shipped_table = nullptr;
  int max_cluster_blocks = 16;  ///< lowered where a plan's cluster turns out not to fit
};

}  // namespace detail
}  // namespace warpfold
