// What the kernels of bucket are told of a pass of the sort.
#pragma once

#include <warpfold/algorithm/index/tile.hpp>
#include <warpfold/tile/order_check.hpp>

namespace warpfold::detail {

struct sort_pass {
  integer_list keys, items;        ///< with no items, the keys' positions stand for them
  integer_list to_keys, to_items;  ///< the last pass may write no keys
  uint32_t length, share;
  int rows;
  key_digit digit;
  bool reads_index;  ///< whether the keys are the caller's, and so may be out of range
  uint32_t last_bin;
  fault_sink faults;

  // A block counts one share of consecutive tiles. Each table has rows of digit_values counts.
  uint32_t shares, share_tiles;
  /// A row for each share, and one more. If it `is_summed`, each has the sum of those before it.
  uint32_t* counts;
  bool is_summed;
  uint32_t* earlier_in_share;  ///< a row for each tile, if a share has several

  WF_INLINE uint32_t tile_items() const { return uint32_t(rows) * sort_threads; }
  WF_INLINE uint32_t begin() const { return hw::block_index().x * share; }
  WF_INLINE uint32_t end() const { return lesser(begin() + share, length); }

  /// For a whole block, and its share.
  WF_INLINE void report_outside() const {
    report_above(keys, last_bin, begin(), end(), faults, fault_kind::index_outside);
  }
};

struct sort_kernel {
  using math = plain_math<operation::sum, uint32_t>;
  static constexpr int max_threads = sort_threads;
  static constexpr int resident_blocks = sort_blocks;
  static constexpr bool starts_early = true;
};

}  // namespace warpfold::detail
