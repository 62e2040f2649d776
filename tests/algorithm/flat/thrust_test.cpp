// Thrust's iterators.
#if !defined(__CUDACC__)
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif

#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include <memory>

#include "support/calls.hpp"
#include "support/errors.hpp"
#include "support/float_sums.hpp"

namespace wf_test {
namespace {

using Thrust = backend_test;

constexpr int n = 20011;

TEST_F(Thrust, PointerForAValueOnTheDevice) {
  const buffer<int> value(1);
  EXPECT_EQ(wf::from_device(thrust::device_ptr<int>(value.data())).at, value.data());
}

TEST_F(Thrust, OffsetsInADeviceVector) {
  thrust::device_vector<unsigned> offsets(3);
  for (const auto& cut : {wf::by_offsets(offsets.data(), 2), wf::by_offsets(offsets.begin(), 2),
                          wf::by_offsets(offsets.cbegin(), 2)}) {
    EXPECT_EQ(cut.at, offsets.data().get());
    EXPECT_EQ(cut.segments, 2);
  }
}

struct times {
  template <class Pair>
  WF_HOST_DEVICE float operator()(const Pair& pair) const {
    return thrust::get<0>(pair) * thrust::get<1>(pair);
  }
};

struct negated {
  WF_HOST_DEVICE int64_t operator()(int64_t x) const { return -x; }
};

using int_pair = thrust::tuple<int, int>;

struct sum_and_maximum {
  WF_HOST_DEVICE int_pair operator()(const int_pair& a, const int_pair& b) const {
    const int larger =
        thrust::get<1>(a) < thrust::get<1>(b) ? thrust::get<1>(b) : thrust::get<1>(a);
    return {thrust::get<0>(a) + thrust::get<0>(b), larger};
  }
};

TEST_F(Thrust, DotProductThroughTransformAndZip) {
  const std::vector<float> a = random_floats(n, 1);
  const std::vector<float> b = random_floats(n, 2);
  std::vector<float> terms(n);
  for (int i = 0; i < n; ++i) terms[i] = oracle::product(a[i], b[i]);
  const buffer<float> a_there(a);
  const buffer<float> b_there(b);
  const buffer<float> dot(1);
  const auto pairs = thrust::make_zip_iterator(a_there.data(), b_there.data());
  wf::reduce(on, thrust::make_transform_iterator(pairs, times{}), dot.data(), n);
  EXPECT_TRUE(dot.holds({tree_sum(terms)}));
}

struct weighted_by_index {
  WF_HOST_DEVICE int64_t operator()(const thrust::tuple<int, int>& pair) const {
    return int64_t{thrust::get<0>(pair)} * thrust::get<1>(pair);
  }
};

TEST_F(Thrust, TransformsAndZipsOfPointersAreMaps) {
  const auto over = [](int* items) {
    const auto pairs = thrust::make_zip_iterator(thrust::counting_iterator<int>(5),
                                                 thrust::device_pointer_cast(items));
    return thrust::make_transform_iterator(
        thrust::make_transform_iterator(pairs, weighted_by_index{}), negated{});
  };
  const buffer<int> twos(std::vector<int>(n, 2), 1);
  const buffer<int64_t> result(1);
  static_assert(
      wf::detail::array_buffers<decltype(wf::detail::unwrap_input(over(nullptr)))>::all_bytes ==
      sizeof(int));
  wf::reduce(on, over(twos.data()), result.data(), n);
  EXPECT_TRUE(result.holds({-int64_t{n} * (n + 9)}));
  EXPECT_TRUE(is_refused("array 1 of the input is a null pointer",
                         [&] { wf::reduce(on, over(nullptr), result.data(), n); }));
}

#if defined(WF_TEST_CPU)
TEST_F(Thrust, ATransformOfItemsThatCannotBeCopied) {
  const std::unique_ptr<int> items[] = {std::make_unique<int>(3), std::make_unique<int>(4)};
  const auto value = [](const std::unique_ptr<int>& item) { return *item; };
  int sum = 0;
  wf::reduce(on, thrust::make_transform_iterator(&items[0], value), &sum, 2);
  EXPECT_EQ(sum, 7);
}
#endif

TEST_F(Thrust, CountingIntoATransformedOutput) {
  const buffer<int64_t> out(n);
  wf::inclusive_scan(on, thrust::counting_iterator<int64_t>(1),
                     thrust::make_transform_output_iterator(out.data(), negated{}), n);
  std::vector<int64_t> expected(n);
  for (int64_t i = 0; i < n; ++i) expected[i] = -(i + 1) * (i + 2) / 2;
  EXPECT_TRUE(out.holds(expected));
}

TEST_F(Thrust, GatherAndScatter) {
  const std::vector<float> items = random_floats(n);
  const std::vector<float> sums = prefix_sums(items);
  std::vector<int> places(n);
  std::vector<float> scattered_items(n);
  std::vector<float> scattered_sums(n);
  for (int i = 0; i < n; ++i) {
    places[i] = i * 1237 % n;  // n is prime
    scattered_items[places[i]] = items[i];
    scattered_sums[places[i]] = sums[i];
  }
  const buffer<int> map(places);
  const buffer<float> in(scattered_items);
  const buffer<float> out(n);
  wf::inclusive_scan(on, thrust::make_permutation_iterator(in.data(), map.data()),
                     thrust::make_permutation_iterator(out.data(), map.data()), n);
  EXPECT_TRUE(out.holds(scattered_sums));
}

TEST_F(Thrust, DiscardLeavesTheTotal) {
  const std::vector<float> items = random_floats(n);
  const buffer<float> in(items);
  const buffer<float> total(1);
  wf::exclusive_scan(on, in.data(), thrust::make_discard_iterator(), n, wf::total(total.data()));
  EXPECT_TRUE(total.holds({prefix_sums(items).back()}));
}

TEST_F(Thrust, ZipInAndOut) {
  const buffer<int> sums{1, 2, 3, 4};
  const buffer<int> maxima{5, 9, 2, 11};
  const auto both = thrust::make_zip_iterator(sums.data(), maxima.data());
  wf::inclusive_scan(on, both, both, 4, sum_and_maximum{});
  EXPECT_TRUE(sums.holds({1, 3, 6, 10}));
  EXPECT_TRUE(maxima.holds({5, 9, 9, 11}));
}

TEST_F(Thrust, DeviceVectorIsCheckedLikeAPointer) {
  const std::vector<float> items = random_floats(n);
  thrust::device_vector<float> vector(items.begin(), items.end());
  const buffer<float> result(1);
  wf::reduce(on, vector.cbegin(), thrust::device_pointer_cast(result.data()), n);
  EXPECT_TRUE(result.holds({tree_sum(items)}));

  EXPECT_TRUE(is_refused(
      "overlap", [&] { wf::inclusive_scan(on, vector.begin(), vector.begin() + 1, n - 1); }));
  wf::inclusive_scan(on, vector.begin(), vector.data(), n);
  std::vector<float> sums(n);
  memory::download(sums.data(), vector.data().get(), n * sizeof(float));
  EXPECT_EQ(sums, prefix_sums(items));
}

}  // namespace
}  // namespace wf_test
