// A selection that keeps more than 2^32 items, which are computed and checked without being stored.
#include <warpfold/select.hpp>

#include "support/fixture.hpp"

namespace wf_test::selection {
namespace {

using HugeSelect = backend_test;

struct indices {
  using value_type = int64_t;
  __host__ __device__ int64_t operator[](int64_t i) const { return i; }
};

struct seven_of_eight {
  __device__ bool operator()(int64_t item) const { return item % 8 != 7; }
};

/// Counts the wrong results, and the right ones at every 1024th position.
struct checking_output {
  struct reference {
    unsigned* counts;
    int64_t position;

    __device__ reference& operator=(int64_t item) {
      const bool is_right = item == position + position / 7;
      if (!is_right || position % 1024 == 0) atomicAdd(counts + int{is_right}, 1);
      return *this;
    }
  };

  unsigned* counts;

  __device__ reference operator[](int64_t i) const { return {counts, i}; }
};

TEST_F(HugeSelect, CountsPast32Bits) {
  constexpr int64_t n = int64_t{5} << 30;
  constexpr int64_t kept = n / 8 * 7;
  const buffer<unsigned> counts{0, 0};
  const buffer<int64_t> count(1);
  wf::select(on, indices{}, checking_output{counts.data()}, n, seven_of_eight{},
             wf::count(count.data()));
  EXPECT_TRUE(count.holds({kept}));
  EXPECT_TRUE(counts.holds({0, kept / 1024}));
}

}  // namespace
}  // namespace wf_test::selection
