// wf::bucket, with good and bad indices.
#include <algorithm>
#include <numeric>
#include <warpfold/index.hpp>

#include "algorithm/index/indices.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

using Bucket = backend_test;
using Brief = backend_test;

/// `call(index, order, offsets)` sorts.
template <class Place, class Index, class Call>
void expect_buckets(const std::vector<Index>& index, int64_t bins, const Call& call) {
  SCOPED_TRACE(std::to_string(index.size()) + " indices into " + std::to_string(bins));
  std::vector<Place> offsets(size_t(bins) + 1);
  for (const Index bin : index) ++offsets[size_t(bin) + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Place> order(index.size());
  std::vector<Place> next = offsets;
  for (size_t i = 0; i < index.size(); ++i) order[size_t(next[size_t(index[i])]++)] = Place(i);

  const buffer<Index> given(index, 1);
  const buffer<Place> found_order(int64_t(index.size()), 1);
  const buffer<Place> found_offsets(bins + 1, 1);
  call(given.data(), found_order.data(), found_offsets.data());
  EXPECT_TRUE(found_order.holds(order));
  EXPECT_TRUE(found_offsets.holds(offsets));
}

template <class Index = int, class Place = int>
void expect_sorted(backend& on, int64_t n, int64_t bins, bool skewed, int64_t used = 0) {
  expect_buckets<Place>(random_indices<Index>(n, used != 0 ? used : bins, skewed), bins,
                        [&](const Index* index, Place* order, Place* offsets) {
                          wf::bucket(on, index, n, bins, order, offsets);
                        });
}

TEST_F(Brief, Bucket) {
  expect_sorted(on, 700, 3000, true);
  expect_sorted(on, 8300, 256, true);
  expect_sorted<int64_t, int64_t>(on, 8193, 257, false);
}

TEST_F(Bucket, SortsUpToATile) {
  expect_sorted(on, 0, 0, false);
  expect_sorted(on, 0, 3, false);
  expect_sorted(on, 1, 1, false);
  expect_sorted<uint64_t, uint32_t>(on, 2049, 127, true);
  expect_sorted<int16_t>(on, 33, 2048, false);
  expect_sorted(on, 600, 5, false, 1);
}

// The last pass writes the offsets, and here one of its tiles has nearly all of them.
TEST_F(Bucket, MostBinsMayBeEmpty) {
  expect_sorted(on, 8200, 1001, false, 2);
  if (!is_quick) return;
  expect_sorted(on, 900001, 100003, false, 1);
  expect_sorted(on, 4200007, 500009, true, 300);
}

TEST_F(Bucket, NarrowIndicesMayHaveMoreBinsThanTheyCanName) {
  expect_sorted<int8_t>(on, 8200, 200, false, 128);
  expect_sorted<uint8_t, int64_t>(on, 8200, 1000, true, 256);
}

TEST_F(Bucket, SortsManyIndicesIntoAnyNumberOfBins) {
  if (!is_quick) GTEST_SKIP() << "too slow on the simulator";
  expect_sorted(on, 8192, 1 << 20, false);
  expect_sorted<uint16_t>(on, 300001, 65536, false);
  expect_sorted<int64_t, int64_t>(on, 600011, 65537, true);
  expect_sorted(on, 600011, 1, false);
  expect_sorted(on, 8192, 1 << 24, true);
  expect_sorted(on, 20011, 1 << 20, true);
#if defined(WF_TEST_GPU)
  expect_sorted(on, 5000011, 200, true);
  expect_sorted<int64_t, int64_t>(on, 7000003, (1 << 24) + 1, false);
  expect_sorted(on, 3000017, 1 << 26, true, 1000);
#endif
}

#if !defined(WF_TEST_CPU)
/// A smaller device gets to the longer paths with fewer indices.
void expect_sorted_as_on(backend& on, int multiprocessors, size_t shared_bytes, int64_t n,
                         int64_t bins) {
  namespace detail = wf::detail;
  detail::device_traits device = traits_of(on);
  device.multiprocessors = multiprocessors;
  device.max_shared_bytes = shared_bytes;
  expect_buckets<int64_t>(
      random_indices(n, bins, true), bins, [&](const int* index, int64_t* order, int64_t* offsets) {
        const detail::bucket_problem problem{
            detail::list_at(index),  true, n, bins, {}, detail::list_at(order),
            detail::list_at(offsets)};
        EXPECT_TRUE(detail::bucket_launcher(problem, device).run(detail::inner(on)).ok());
      });
}

TEST_F(Brief, BucketWithSeveralTilesInAShare) { expect_sorted_as_on(on, 1, 40 << 10, 4500, 70000); }

TEST_F(Brief, BucketWithManyShares) { expect_sorted_as_on(on, 132, 64 << 10, 131100, 9); }

TEST_F(Brief, BucketWhoseLastTileWritesManyOffsets) { expect_sorted(on, 65600, 8195, true, 2); }
#endif

TEST_F(Bucket, NamesTheFirstIndexOutsideTheBins) {
  for (const int n : {100, 9000}) {
    for (const int64_t bad : {int64_t{-1}, int64_t{300}, int64_t{1} << 32}) {
      if (n > 100 && bad < 1000 && !is_quick) continue;
      std::vector<int64_t> index = random_indices<int64_t>(n, 300, false);
      index[size_t(n) - 37] = index[size_t(n) - 2] = bad;
      const buffer<int64_t> given(index);
      const buffer<int> order(n);
      const buffer<int> offsets(301);
      EXPECT_TRUE(is_refused("index[" + std::to_string(n - 37) + "] is negative, or not less", [&] {
        wf::bucket(on, given.data(), n, 300, order.data(), offsets.data());
        finish(on);
      }));
    }
  }
  const buffer<int8_t> narrow{1, -128};
  const buffer<int> places(303);
  EXPECT_TRUE(is_refused("index[1]", [&] {
    wf::bucket(on, narrow.data(), 2, 300, places.data(), places.data() + 2);
    finish(on);
  }));
  expect_sorted(on, 5, 3, false);
}

TEST_F(Bucket, RefusesBadArguments) {
  const buffer<int> index{0, 1};
  const buffer<int> out(8);
  const auto refuses = [&](const char* phrase, int64_t n, int64_t bins, int* order, int* offsets) {
    return is_refused(phrase, [&] { wf::bucket(on, index.data(), n, bins, order, offsets); });
  };
  EXPECT_TRUE(refuses("-1 indices", -1, 2, out.data(), out.data() + 2));
  EXPECT_TRUE(refuses("2147483648 indices", int64_t{1} << 31, 2, out.data(), out.data() + 2));
  EXPECT_TRUE(refuses("-1 bins", 2, -1, out.data(), out.data() + 2));
  EXPECT_TRUE(refuses("2147483649 bins", 2, (int64_t{1} << 31) + 1, out.data(), out.data() + 2));
  EXPECT_TRUE(refuses("index[0]", 2, 0, out.data(), out.data() + 2));
  EXPECT_TRUE(refuses("the order is a null pointer", 2, 2, nullptr, out.data()));
  EXPECT_TRUE(refuses("the order overlaps the index", 2, 2, index.data(), out.data()));
  EXPECT_TRUE(refuses("the order overlaps the array of offsets", 2, 2, out.data(), out.data() + 1));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace wf_test
