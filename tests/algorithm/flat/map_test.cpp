// wf::map as the input of flat calls.
#include <numeric>
#include <warpfold/carry.hpp>
#include <warpfold/segments.hpp>

#include "support/calls.hpp"
#include "support/errors.hpp"
#include "support/float_sums.hpp"

namespace wf_test {
namespace {

using Map = backend_test;

struct float_product {
  WF_HOST_DEVICE float operator()(float a, float b) const { return a * b; }
};

/// Two arrays that are unaligned in different ways, and their products.
struct factor_arrays {
  explicit factor_arrays(int64_t n, size_t offset = 0)
      : a(random_floats(n, 1), offset), b(random_floats(n, 2), 2 * offset), products(a.read()) {
    const std::vector<float> second = b.read();
    for (int64_t i = 0; i < n; ++i) products[i] = oracle::product(products[i], second[i]);
  }

  auto from(int64_t first) const {
    return wf::map(float_product{}, a.data() + first, b.data() + first);
  }

  buffer<float> a, b;
  std::vector<float> products;
};

template <class Check>
void at_map_lengths(const Check& check) {
  for (const wf::policy& policy : {small_tiles, wf::policy{}}) {
    for (const int64_t n : {1, 33, 511, 512, 1025, 4096, 4097, policy.warps == 1 ? 9000 : 300001}) {
      SCOPED_TRACE(testing::Message() << n << " items, " << policy.warps << " warps");
      check(n, size_t(n % 4), policy);
    }
  }
}

TEST_F(Map, OfTwoArrays) {
  at_map_lengths([&](int64_t n, size_t offset, const wf::policy& policy) {
    const factor_arrays factors(n, offset);
    const buffer<float> dot(1);
    wf::reduce(on, factors.from(0), dot.data(), n, policy);
    EXPECT_TRUE(dot.holds({tree_sum(factors.products)}));

    const buffer<float>& in_place = n % 2 == 0 ? factors.a : factors.b;
    wf::inclusive_scan(on, factors.from(0), in_place.data(), n, policy);
    EXPECT_TRUE(in_place.holds(prefix_sums(factors.products)));
  });
}

/// Counts its calls, so that one past the ends of the array would show.
struct counted_sign {
  int* calls;

  WF_HOST_DEVICE bool operator()(float x) const {
#if defined(__CUDA_ARCH__)
    atomicAdd(calls, 1);
#else
    __atomic_fetch_add(calls, 1, __ATOMIC_RELAXED);
#endif
    return x > 0;
  }
};

TEST_F(Map, ToItemsNarrowerThanTheArrayAndTheOutput) {
  at_map_lengths([&](int64_t n, size_t offset, const wf::policy& policy) {
    const std::vector<float> items = random_floats(n);
    std::vector<int> later(n, 0);
    for (int64_t i = n - 1; i > 0; --i) later[i - 1] = later[i] + int{items[i] > 0};
    const buffer<float> in(items, offset);
    const buffer<int> out(n);
    const buffer<int> calls{0};
    wf::exclusive_scan(on, wf::map(counted_sign{calls.data()}, in.data()), out.data(), n,
                       wf::reverse, policy);
    EXPECT_TRUE(out.holds(later));
    EXPECT_TRUE(calls.holds({int(n)}));
  });
}

/// A hash of a sequence, which changes if two items change places.
struct polynomial {
  uint64_t hash, power, items;
};
struct concatenate {
  WF_HOST_DEVICE polynomial operator()(const polynomial& a, const polynomial& b) const {
    return {a.hash * b.power + b.hash, a.power * b.power, a.items + b.items};
  }
};
struct row_polynomial {
  WF_HOST_DEVICE polynomial operator()(uint8_t a, int64_t b, int64_t c) const {
    return {uint64_t(a + 3 * b + 5 * c), 31, 1};
  }
};
struct squares {
  using value_type = int64_t;
  WF_HOST_DEVICE int64_t operator[](int64_t i) const { return i * i; }
};

TEST_F(Map, ToWideItemsFromBytesAnArrayAndAnIterator) {
  at_map_lengths([&](int64_t n, size_t offset, const wf::policy& policy) {
    std::vector<uint8_t> narrow(n);
    std::vector<int64_t> wide(n);
    std::iota(narrow.begin(), narrow.end(), 7);
    std::iota(wide.begin(), wide.end(), 1000);
    polynomial expected{0, 1, 0};
    for (int64_t i = n - 1; i >= 0; --i) {
      expected = concatenate{}(expected, row_polynomial{}(narrow[i], wide[i], i * i));
    }
    const buffer<uint8_t> a(narrow, offset);
    const buffer<int64_t> b(wide, offset);
    const buffer<polynomial> result(1);
    wf::reduce(on, wf::map(row_polynomial{}, a.data(), b.data(), squares{}), result.data(), n,
               concatenate{}, wf::reverse, policy);
    EXPECT_TRUE(result.holds({expected}));
  });
}

TEST_F(Map, WithACarry) {
  constexpr int64_t n = 20000;
  const factor_arrays factors(n, 1);
  const buffer<float> out(n);
  wf::array_carry<float> carry;
  int64_t first = 0;
  for (const int64_t last : {5, 6, 700, 9001, 20000}) {
    wf::inclusive_scan(on, factors.from(first), out.data() + first, last - first, carry);
    first = last;
  }
  EXPECT_TRUE(out.holds(prefix_sums(factors.products)));
}

struct int_product {
  WF_HOST_DEVICE int operator()(int16_t a, int b) const { return a * b; }
};
struct is_multiple_of_seven {
  WF_HOST_DEVICE bool operator()(int x) const { return x % 7 == 0; }
};

TEST_F(Map, WithSegments) {
  constexpr int n = 7 * 1500;
  std::vector<int> positions(n);
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<int> offsets{0};
  std::vector<int> sums(n);
  std::vector<int> totals;
  for (int i = 0; i < n; ++i) {
    sums[i] = (i % 7 == 0 ? 0 : sums[i - 1]) + 3 * i;
    if (i % 7 != 6) continue;
    offsets.push_back(i + 1);
    totals.push_back(sums[i]);
  }
  const buffer<int16_t> threes(std::vector<int16_t>(n, 3), 1);
  const buffer<int> numbers(positions);
  const buffer<int> ends(offsets);
  const auto in = wf::map(int_product{}, threes.data(), numbers.data());
  const auto heads = wf::by_flags(wf::map(is_multiple_of_seven{}, numbers.data()));

  const buffer<int> out(n);
  wf::inclusive_scan(on, in, out.data(), n, heads);
  EXPECT_TRUE(out.holds(sums));
  const buffer<int> results(n / 7);
  wf::reduce(on, in, results.data(), n, wf::by_offsets(ends.data(), n / 7));
  EXPECT_TRUE(results.holds(totals));

  EXPECT_TRUE(is_refused("array 1 of the input overlaps the output", [&] {
    wf::reduce(on, in, numbers.data(), n, wf::by_offsets(ends.data(), n / 7));
  }));
  EXPECT_TRUE(is_refused("array 0 of the array of flags overlaps the output",
                         [&] { wf::inclusive_scan(on, in, numbers.data(), n, heads); }));
}

TEST_F(Map, HasItsPointersChecked) {
  const factor_arrays factors(100);
  const buffer<float> out(100);
  const auto with_null = wf::map(float_product{}, factors.a.data(), static_cast<float*>(nullptr));
  const char* const null = "array 1 of the input is a null pointer";
  wf::array_carry<float> carry;
  EXPECT_TRUE(is_refused(null, [&] { wf::reduce(on, with_null, out.data(), 100); }));
  EXPECT_TRUE(is_refused(null, [&] { wf::inclusive_scan(on, with_null, out.data(), 100); }));
  EXPECT_TRUE(is_refused(null, [&] { wf::inclusive_scan(on, with_null, out.data(), 100, carry); }));
  EXPECT_TRUE(is_refused("partly overlap",
                         [&] { wf::inclusive_scan(on, factors.from(1), factors.b.data(), 99); }));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace wf_test
