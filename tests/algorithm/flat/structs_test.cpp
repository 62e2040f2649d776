// Types and operators of the caller's.
#include "support/calls.hpp"
#include "support/errors.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Structs = backend_test;
using CallersOperator = backend_test;
using Brief = backend_test;

using bytes_3 = words<uint8_t, 3>;
using bytes_12 = words<uint32_t, 3>;
using bytes_24 = words<uint64_t, 3>;
using bytes_200 = words<uint64_t, 25>;
using bytes_256 = words<uint64_t, 32>;

TEST_F(Structs, Of3Bytes) {
  EXPECT_TRUE(matches_oracle(inclusive<mix, bytes_3>(on)));
  EXPECT_TRUE(matches_at_every_alignment(inclusive<mix, bytes_3>(on)));
}

TEST_F(Structs, Of12Bytes) {
  const exclusive_with<mix, bytes_12, reversed | with_total> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_at_every_alignment(call));
  EXPECT_TRUE(matches_at_every_boundary(call));
}

TEST_F(Structs, Of24Bytes) {
  const reduction_with<mix, bytes_24, reversed> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_in_random_trials(call, 40));
}

TEST_F(Structs, Of200Bytes) { EXPECT_TRUE(matches_oracle(inclusive<mix, bytes_200>(on))); }

TEST_F(Structs, Of256Bytes) {
  EXPECT_TRUE(matches_oracle(exclusive_with<mix, bytes_256, reversed>(on)));
}

struct matrix {
  uint32_t a, b, c, d;

  WF_HOST_DEVICE matrix(uint32_t a0, uint32_t b0, uint32_t c0, uint32_t d0)
      : a(a0), b(b0), c(c0), d(d0) {}
  /// The determinant is odd, so that no product wraps to zero.
  explicit matrix(random_source& random)
      : a(uint32_t(random.bits()) | 1),
        b(uint32_t(random.bits())),
        c(uint32_t(random.bits()) << 1),
        d(uint32_t(random.bits()) | 1) {}

  WF_HOST_DEVICE matrix operator*(const matrix& y) const {
    return {a * y.a + b * y.c, a * y.b + b * y.d, c * y.a + d * y.c, c * y.b + d * y.d};
  }
};

struct times {
  matrix operator()(const matrix& x, const matrix& y) const { return x * y; }
};

TEST_F(Structs, MatricesUnderTheirOwnProduct) {
  EXPECT_TRUE(matches_oracle(
      array_call<algorithm::inclusive, wf::multiplies, matrix, matrix, matrix, 0, times>(on)));
}

struct range {
  int32_t first, end;
};

/// Raises a flag unless its operands are neighbours within [0, length).
struct join_neighbours {
  int32_t length;
  int* flag;

  WF_HOST_DEVICE range operator()(const range& left, const range& right) const {
    const bool is_sound = 0 <= left.first && left.first < left.end && left.end == right.first &&
                          right.first < right.end && right.end <= length;
    if (!is_sound) *flag = 1;
    return {left.first, right.end};
  }
};

TEST_F(CallersOperator, JoinsOnlyNeighbouringRanges) {
  for (const wf::policy& policy : {small_tiles, wf::policy{}}) {
    for (const int32_t n : {1, 2, 15, 16, 17, 511, 512, 513, 1537, 4096, 4097, 12289, 150001}) {
      SCOPED_TRACE(testing::Message() << n << " items, " << policy.warps << " warps");
      std::vector<range> items(n);
      std::vector<range> prefixes(n);
      for (int32_t i = 0; i < n; ++i) {
        items[i] = {i, i + 1};
        prefixes[i] = {0, i + 1};
      }
      const buffer<range> in(items, n % 2);
      const buffer<range> out(n);
      const buffer<range> result(1);
      const buffer<int> flag{0};
      const join_neighbours op{n, flag.data()};
      wf::inclusive_scan(on, in.data(), out.data(), n, op, policy);
      wf::reduce(on, in.data(), result.data(), n, op, policy);
      EXPECT_TRUE(out.holds(prefixes));
      EXPECT_TRUE(result.holds({prefixes.back()}));
      EXPECT_TRUE(flag.holds({0}));
    }
  }
}

// Apart from the test, whose private body nvcc does not let hold a device lambda.
void scan_with_watchful_minimum(backend& on, int* items, int64_t n, int* stranger) {
  wf::inclusive_scan(on, items, items, n, [stranger] WF_DEVICE(int left, int right) {
    if (left != 8) *stranger = left;
    if (right != 8) *stranger = right;
    return right < left ? right : left;
  });
}

TEST_F(CallersOperator, DeviceLambdaSeesOnlyRealItems) {
  const std::vector<int> eights(1537, 8);
  const buffer<int> items(eights);
  const buffer<int> stranger{8};
  scan_with_watchful_minimum(on, items.data(), 1537, stranger.data());
  EXPECT_TRUE(items.holds(eights));
  EXPECT_TRUE(stranger.holds({8}));

  const buffer<int> falling{9, 8, 10, 7};
  scan_with_watchful_minimum(on, falling.data(), 4, stranger.data());
  EXPECT_TRUE(falling.holds({9, 8, 8, 7}));
}

TEST_F(CallersOperator, NeedsAnInitForAnEmptyResult) {
  const buffer<range> in(1);
  const buffer<range> result(1);
  EXPECT_TRUE(is_refused("give an init", [&] {
    wf::reduce(on, in.data(), result.data(), 0, join_neighbours{0, nullptr});
  }));
  EXPECT_TRUE(result.is_untouched());
}

TEST_F(Brief, Structs) {
  EXPECT_TRUE(matches_briefly(inclusive<mix, bytes_3>(on)));
  EXPECT_TRUE(matches_briefly(exclusive_with < mix, bytes_12, reversed | with_total > (on)));
  EXPECT_TRUE(matches_briefly(inclusive<mix, bytes_200>(on)));
}

}  // namespace
}  // namespace wf_test
