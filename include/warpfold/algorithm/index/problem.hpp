// What a call of bucket is given, with its types taken away.
#pragma once

#include <warpfold/tile/integer_list.hpp>

namespace warpfold::detail {

constexpr int64_t max_bins = int64_t{1} << 31;
constexpr int64_t max_indices = max_bins - 1;

struct bucket_problem {
  integer_list index;
  bool is_signed;
  int64_t length, bins;
  /// Items of up to 4 bytes to sort by the index. With none, their positions are sorted.
  integer_list items;
  integer_list sorted, offsets;

  /// The greatest valid index. A negative one is greater, when it is read as unsigned.
  uint32_t last_bin() const {
    const int bits = lesser(8 * index.bytes - int{is_signed}, 31);
    return uint32_t(clamped<int64_t>(bins, 1, int64_t{1} << bits) - 1);
  }
};

}  // namespace warpfold::detail
