// The threads of a block or of a row, which meet in shared memory.
//
// Every collective here has two barriers. Members write before the first, a few of them work
// between the two, and members read after the second. So no call can disturb the one before it, and
// neither the caller nor the group object has any state to keep.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/group/row_barriers.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

WF_INLINE int volume_of(const index3& extent) { return int(extent.x * extent.y * extent.z); }
WF_INLINE int rank_in(const index3& index, const index3& extent) {
  return int((index.z * extent.y + index.y) * extent.x + index.x);
}
WF_INLINE int threads_in_block() { return volume_of(hw::block_extent()); }
WF_INLINE int rank_in_block() { return rank_in(hw::thread_index(), hw::block_extent()); }

/// The block if Threads equals BlockThreads, and otherwise a row of whole warps. A size of 0 is
/// known only at run time.
template <int Threads, int BlockThreads = Threads>
struct warps {
  static constexpr int static_size = Threads;
  static constexpr int max_size = Threads != 0 ? Threads : hw::max_block_threads;
  static constexpr int max_warps = covering(max_size, hw::warp_size);
  static constexpr bool may_be_short = Threads == 0 || Threads % hw::warp_size != 0;

  int rank;
  int row;

  static WF_INLINE warps of_this_thread() {
    const auto in_block = unsigned(rank_in_block());
    return {int(is_row ? in_block % max_size : in_block), int(is_row ? in_block / max_size : 0)};
  }

  static WF_INLINE int size() { return Threads != 0 ? Threads : threads_in_block(); }
  static WF_INLINE int warp_count() { return covering(size(), hw::warp_size); }
  WF_INLINE int warp() const { return int(unsigned(rank) / hw::warp_size); }
  WF_INLINE int lane() const { return int(unsigned(rank) % hw::warp_size); }

  WF_INLINE lanes<hw::warp_size, may_be_short> own_warp() const {
    const int count =
        may_be_short ? lesser(size() - warp() * hw::warp_size, +hw::warp_size) : hw::warp_size;
    return {lane(), hw::all_lanes, count};
  }

  WF_INLINE void sync() const {
    if constexpr (!is_row) {
      hw::sync_block();
    } else if constexpr (BlockThreads == 0) {
      sync_row_of_any_block();
    } else if constexpr (first_row_barrier(max_rows, max_warps) == 0) {
      sync_row_at_flags();
    } else {
      sync_row<first_row_barrier(max_rows, max_warps)>();
    }
  }

  /// This row's T in shared memory. Rows of another size, and the block, have their own.
  template <class T>
  WF_INLINE T& shared() const {
    return hw::static_shared<array<T, max_rows>, warps>()[is_row ? row : 0];
  }

 private:
  static constexpr bool is_row = Threads != BlockThreads;
  static constexpr int max_rows =
      is_row ? (BlockThreads != 0 ? BlockThreads : hw::max_block_threads) / max_size : 1;

  WF_INLINE void sync_row_at_flags() const {
    shared<flag_barrier<max_warps>>().wait(warp(), lane());
  }

  /// A row that is the whole block gets barrier 0, the block's own.
  WF_INLINE void sync_row_of_any_block() const {
    constexpr uint64_t table = first_row_barriers(max_rows, max_warps) & ~uint64_t{15};
    const unsigned rows = unsigned(threads_in_block()) / Threads;
    const int first = int(table >> 4 * (rows - 1) & 15);
    if constexpr (!has_barriers_up_to(max_rows, max_warps)) {
      if (first == 0 && rows != 1) return sync_row_at_flags();
    }
    hw::sync_part_of_block<Threads>(first + row);
  }

  /// A barrier that is not a constant makes a block claim all 16, and then only four blocks fit a
  /// multiprocessor of an H100.
  template <int First, int Row = 0>
  WF_INLINE void sync_row() const {
    if constexpr (max_rows > 4) {
      hw::sync_part_of_block<Threads>(First + row);
    } else if (Row + 1 == max_rows || hw::holds_in_warp(row == Row)) {
      hw::sync_part_of_block<Threads>(First + Row);
    } else if constexpr (Row + 1 < max_rows) {
      sync_row<First, Row + 1>();
    }
  }
};

template <class T>
struct broadcast_scratch {
  hw::storage_of<T> sent;
};

template <int Threads, int BlockThreads, class T>
WF_INLINE T broadcast_from(const warps<Threads, BlockThreads>& scope, const T& x, int source) {
  auto& scratch = scope.template shared<broadcast_scratch<T>>();
  if (scope.rank == source) scratch.sent = detail::bit_cast<hw::storage_of<T>>(x);
  scope.sync();
  const T received = detail::bit_cast<T>(scratch.sent);
  scope.sync();
  return received;
}

template <int Size>
struct fetch_scratch {
  uint32_t word[Size];
};

template <int Threads, int BlockThreads, class T>
WF_INLINE T fetch_from(const warps<Threads, BlockThreads>& scope, const T& x, int source) {
  auto& scratch = scope.template shared<fetch_scratch<warps<Threads, BlockThreads>::max_size>>();
  return exchange_words(x, [&](uint32_t word) {
    scratch.word[scope.rank] = word;
    scope.sync();
    word = scratch.word[source];
    scope.sync();
    return word;
  });
}

}  // namespace warpfold::detail
