// Shapes and strides that reach each way in which an array is moved.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/random.hpp"

namespace wf_test {

using index_vector = std::vector<std::int64_t>;

enum class arrangement {
  dense,       ///< the last axis has stride 1
  along,       ///< the scanned axis has stride 1, and each line starts aligned
  backwards,   ///< the same, with stride -1
  across,      ///< another axis has stride 1, and each slice starts aligned
  scattered,   ///< no stride is 1, and nothing is aligned
  any,         ///< permuted, sliced, padded and flipped at random
  transposed,  ///< dense, and the first axis has stride 1
};

/// Where an array's items lie in a buffer. All is counted in items.
struct item_layout {
  index_vector extents, strides;
  std::int64_t origin = 0;  ///< of the item whose indices are all 0
  std::int64_t span = 0;    ///< of the buffer

  /// The place of each line's first item, in the order of the other axes' indices.
  index_vector line_starts(int axis) const;
};

item_layout arrange(const index_vector& extents, int axis, arrangement how, bool may_broadcast,
                    random_source& random);

/// Of rank 1 to 5, with about `most_items` at most. Extents gather around powers of two.
index_vector random_extents(std::int64_t most_items, int& axis, random_source& random);

/// Some segments are empty, and some items may lie before the first or after the last.
index_vector random_offsets(std::int64_t length, random_source& random);

std::string text_of(const index_vector& numbers);

}  // namespace wf_test
