// Segments among more than 2^32 items, which are computed and checked without being stored.
#include <warpfold/segments.hpp>

#include "support/fixture.hpp"

namespace wf_test {
namespace {

using Huge = backend_test;

constexpr int64_t split = (int64_t{1} << 32) + 7;
constexpr int64_t length = split + 100'000;

struct indices {
  using value_type = uint64_t;
  __host__ __device__ uint64_t operator[](int64_t i) const { return uint64_t(i); }
};

struct sides_of_split {
  using value_type = bool;
  __host__ __device__ bool operator[](int64_t i) const { return i >= split; }
};

__host__ __device__ uint64_t sum_of_indices(uint64_t begin, uint64_t end) {
  const uint64_t count = end - begin;
  const uint64_t ends = begin + end - 1;
  return count % 2 == 0 ? count / 2 * ends : ends / 2 * count;
}

/// Counts the wrong results, and the right ones of every 1024th item.
struct checking_output {
  struct reference {
    unsigned* counts;
    int64_t index;

    __device__ reference& operator=(uint64_t sum) {
      const bool is_right = sum == sum_of_indices(index < split ? 5 : split, index + 1);
      if (!is_right || index % 1024 == 0) atomicAdd(counts + int{is_right}, 1);
      return *this;
    }
  };

  unsigned* counts;

  __device__ reference operator[](int64_t i) const { return {counts, i}; }
};

TEST_F(Huge, ScanByOffsets) {
  const buffer<int64_t> offsets{5, split, split, length};
  const buffer<unsigned> counts{0, 0};
  wf::inclusive_scan(on, indices{}, checking_output{counts.data()}, length,
                     wf::by_offsets(offsets.data(), 3));
  EXPECT_TRUE(counts.holds({0, unsigned((length - 1) / 1024)}));
}

TEST_F(Huge, ReductionByKeys) {
  const buffer<uint64_t> sums(2);
  const buffer<int> count(1);
  wf::reduce(on, indices{}, sums.data(), length, wf::by_keys(sides_of_split{}),
             wf::segment_count(count.data()));
  EXPECT_TRUE(sums.holds({sum_of_indices(0, split), sum_of_indices(split, length)}));
  EXPECT_TRUE(count.holds({2}));
}

}  // namespace
}  // namespace wf_test
