// The CPU's vector copies move the items that a plain loop does, and write no other byte.
#include <gtest/gtest.h>

#include <vector>
#include <warpfold/runtime/cpu/copy_items.hpp>

#include "support/random.hpp"

namespace wf_test::copies {
namespace {

using std::int64_t;

/// Three sides in memory, in any order, and dense, backwards, stepped or with gaps.
struct block_in_memory {
  int64_t strides[3] = {};
  int64_t origin = 0, span;

  block_in_memory(random_source& random, const int64_t* counts, int bytes, bool may_repeat)
      : span(bytes) {
    const int64_t first = random.below(3);
    const int64_t turn = 1 + random.below(2);
    for (int64_t i = 0, dense = bytes; i < 3; ++i) {
      const int64_t side = (first + i * turn) % 3;
      if (may_repeat && random.one_in(8)) continue;
      const int64_t stride = dense + (random.one_in(5) ? bytes : 0);
      const bool is_backwards = random.one_in(5);
      strides[side] = is_backwards ? -stride : stride;
      if (is_backwards) origin += (counts[side] - 1) * stride;
      span += (counts[side] - 1) * stride;
      dense = counts[side] * stride;
    }
  }

  int64_t place_of(int64_t i, int64_t j, int64_t k) const {
    return origin + i * strides[0] + j * strides[1] + k * strides[2];
  }
};

TEST(CopyItems, MatchesAPlainLoop) {
  random_source random(1);
  for (int trial = 0; trial < 4000; ++trial) {
    const int bytes = random.one_in(4) ? 1 + int(random.below(16)) : 2 << random.below(2);
    const int64_t counts[] = {1 + random.below(45), 1 + random.below(random.one_in(2) ? 8 : 40),
                              1 + random.below(3)};
    const block_in_memory from(random, counts, bytes, true);
    const block_in_memory to(random, counts, bytes, false);
    std::vector<char> source(from.span);
    for (size_t i = 0; i < source.size(); ++i) source[i] = char(1 + i % 251);
    std::vector<char> expected(to.span);
    std::vector<char> found(to.span);
    for (int64_t i = 0; i < counts[0]; ++i) {
      for (int64_t j = 0; j < counts[1]; ++j) {
        for (int64_t k = 0; k < counts[2]; ++k) {
          std::memcpy(&expected[to.place_of(i, j, k)], &source[from.place_of(i, j, k)], bytes);
        }
      }
    }
    const auto side = [&](int i) {
      return warpfold::detail::on_cpu::copied_side{counts[i], from.strides[i], to.strides[i]};
    };
    warpfold::detail::on_cpu::copy_items(&source[from.origin], &found[to.origin],
                                         {{side(0), side(1), side(2)}}, bytes);
    ASSERT_TRUE(found == expected) << "trial " << trial;
  }
}

}  // namespace
}  // namespace wf_test::copies
