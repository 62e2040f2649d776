// The groups that a caller names, and the scope of threads behind each.
#pragma once

#include <warpfold/group/blocks.hpp>
#include <warpfold/op/type_name.hpp>

namespace warpfold {
namespace detail {

/// A row or a block that is a power of two of lanes needs no shared memory.
template <int Threads, int BlockThreads>
using scope_for =
    stl::conditional_t<is_power_of_two(Threads) && Threads <= hw::warp_size,
                       lanes<is_power_of_two(Threads) ? lesser(Threads, +hw::warp_size) : 1>,
                       warps<Threads, BlockThreads>>;

template <class Scope, bool OrdersMemory = true>
class basic_group {
 public:
  WF_INLINE explicit basic_group(const Scope& scope) : scope_(scope) {}

  WF_INLINE int rank() const { return scope_.rank; }
  WF_INLINE int size() const { return Scope::size(); }

  /// Waits for every member, and makes each one's writes visible to all.
  WF_INLINE void sync() const { scope_.sync(); }

  /// Every collective starts here. A row or a block orders its members' accesses to memory, so one
  /// that is small enough to work by shuffles alone needs a barrier added.
  friend WF_INLINE const Scope& enter_collective(const basic_group& group) {
    if (OrdersMemory && is_lanes<Scope>) group.sync();
    return group.scope_;
  }

 private:
  Scope scope_;
};

}  // namespace detail

template <int Width = 32>
class warp_group : public detail::basic_group<detail::scope_for<Width, 0>, false> {
  static_assert(detail::is_power_of_two(Width) && Width <= 32,
                "warpfold: a warp's width must be 1, 2, 4, 8, 16 or 32");

 public:
  using warp_group::basic_group::basic_group;
};

template <int Threads, int BlockThreads = 0>
class row_group : public detail::basic_group<detail::scope_for<Threads, BlockThreads>> {
  static_assert(detail::is_power_of_two(Threads) || (Threads > 0 && Threads % 32 == 0),
                "warpfold: a row must be a power of two up to 32 threads, or a multiple of 32");
  static_assert(Threads <= 1024 && BlockThreads >= 0 && BlockThreads <= 1024,
                "warpfold: a block has from 1 to 1024 threads");
  static_assert(BlockThreads % detail::greater(Threads, 1) == 0,
                "warpfold: a block must be a whole number of rows");

 public:
  using row_group::basic_group::basic_group;

  /// Which row of the block this is.
  WF_INLINE int index() const { return int(unsigned(detail::rank_in_block()) / Threads); }
};

template <int Threads = 0>
class block_group : public detail::basic_group<detail::scope_for<Threads, Threads>> {
  static_assert(Threads >= 0 && Threads <= 1024, "warpfold: a block has from 1 to 1024 threads");

 public:
  using block_group::basic_group::basic_group;
};

class cluster_group : public detail::basic_group<detail::blocks<detail::cluster_link>> {
 public:
  using basic_group::basic_group;
};

class grid_group : public detail::basic_group<detail::blocks<detail::grid_link>> {
 public:
  using basic_group::basic_group;
};

template <int Width = 32>
WF_INLINE warp_group<Width> this_warp() {
  return warp_group<Width>(detail::scope_for<Width, 0>::of_this_thread());
}

template <int Threads, int BlockThreads = 0>
WF_INLINE row_group<Threads, BlockThreads> this_row() {
  const auto block_threads = unsigned(detail::threads_in_block());
  if (BlockThreads != 0 && block_threads != BlockThreads) {
    detail::hw::stop("warpfold: the block's size is not the one given to this_row");
  }
  if (BlockThreads == 0 && block_threads % detail::greater(Threads, 1) != 0) {
    detail::hw::stop("warpfold: the block is not a whole number of rows");
  }
  return row_group<Threads, BlockThreads>(
      detail::scope_for<Threads, BlockThreads>::of_this_thread());
}

template <int Threads = 0>
WF_INLINE block_group<Threads> this_block() {
  if (Threads != 0 && detail::threads_in_block() != Threads) {
    detail::hw::stop("warpfold: the block's size is not the one given to this_block");
  }
  return block_group<Threads>(detail::scope_for<Threads, Threads>::of_this_thread());
}

WF_INLINE cluster_group this_cluster() {
  return cluster_group({detail::whole_block::of_this_thread(), {}});
}

/// The block's first thread must be among those that call this.
WF_INLINE grid_group this_grid(grid_scratch scratch) {
  const auto own = detail::whole_block::of_this_thread();
  return grid_group({own, {own, scratch}});
}

namespace detail {

/// After this_grid, and with no access to memory: for a caller that cannot keep the group.
WF_INLINE grid_group this_grid_again(grid_scratch scratch) {
  return grid_group({whole_block::of_this_thread(), grid_link(scratch)});
}

template <class Group>
WF_HOST_DEVICE constexpr bool is_cooperative_group(const char* name) {
  return is_named<Group>("cooperative_groups::", name);
}

/// `ours(group)` is the group itself, or our twin of one from cooperative_groups.
template <class Group, class = void>
struct group_traits {
  static constexpr bool is_cluster = is_cooperative_group<Group>("cluster_group");
  static constexpr bool is_group = is_cluster || is_cooperative_group<Group>("thread_block]");

  static WF_INLINE auto ours(const Group& /*group*/) {
    if constexpr (is_cluster) {
      return this_cluster();
    } else {
      return this_block();
    }
  }
};

template <template <unsigned, class> class Tile, unsigned Size, class Parent>
struct group_traits<Tile<Size, Parent>> {
  static constexpr bool is_group = is_cooperative_group<Tile<Size, Parent>>("thread_block_tile<");

  static WF_INLINE auto ours(const Tile<Size, Parent>& /*group*/) {
    if constexpr (Size <= 32) {
      return this_warp<Size>();
    } else {
      return this_row<Size>();
    }
  }
};

template <class Group>
struct group_traits<Group, decltype(void(enter_collective(stl::declval<const Group&>())))> {
  static constexpr bool is_group = true;

  static WF_INLINE Group ours(const Group& group) { return group; }
};

template <class Group>
using if_group = stl::enable_if_t<group_traits<Group>::is_group, int>;

template <class Group>
WF_INLINE auto scope_of(const Group& group) {
  return enter_collective(group_traits<Group>::ours(group));
}

}  // namespace detail
}  // namespace warpfold
