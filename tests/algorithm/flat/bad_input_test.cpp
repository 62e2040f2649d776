// A wrong call names its fault, writes nothing, and leaves the backend usable.
#include <functional>

#include "support/common_calls.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

class BadInput : public backend_test {
 protected:
  static constexpr int64_t n = 20000;

  void expect_refused(const std::string& phrase,
                      const std::function<void(float* in, float* out)>& call) {
    const float_scan scan(n);
    EXPECT_TRUE(is_refused(phrase, [&] { call(scan.in.data(), scan.out.data()); })) << phrase;
    EXPECT_TRUE(scan.in.holds(scan.items));
    EXPECT_TRUE(scan.out.is_untouched());
    scan.run(on);
    EXPECT_TRUE(scan.is_right());
  }
};

TEST_F(BadInput, NegativeLength) {
  expect_refused("length is negative: -1",
                 [&](float* in, float* out) { inclusive_sum(on, in, out, -1); });
  expect_refused("length is negative",
                 [&](float* in, float* out) { reduce_sum(on, in, out, INT64_MIN); });
}

TEST_F(BadInput, LengthPastTheEndOfMemory) {
  expect_refused("past the end of memory",
                 [&](float* in, float* out) { inclusive_sum(on, in, out, INT64_MAX); });
}

TEST_F(BadInput, NullPointer) {
  expect_refused("the input is a null pointer",
                 [&](float* /*in*/, float* out) { inclusive_sum(on, nullptr, out, n); });
  expect_refused("the output is a null pointer",
                 [&](float* in, float* /*out*/) { inclusive_sum(on, in, nullptr, n); });
  expect_refused("the input is a null pointer",
                 [&](float* /*in*/, float* out) { reduce_sum(on, nullptr, out, 1); });
  expect_refused("the result is a null pointer",
                 [&](float* in, float* /*out*/) { reduce_sum(on, in, nullptr, 0); });
}

TEST_F(BadInput, NullIsFineWithNothingToRead) {
  float* const null = nullptr;
  EXPECT_NO_THROW(inclusive_sum(on, null, null, 0));
  const buffer<float> result(1);
  reduce_sum(on, null, result.data(), 0);
  EXPECT_TRUE(result.holds({0}));
}

TEST_F(BadInput, MisalignedPointer) {
  expect_refused("the output is not aligned", [&](float* in, float* out) {
    inclusive_sum(on, in, reinterpret_cast<float*>(reinterpret_cast<char*>(out) + 2), n - 1);
  });
}

TEST_F(BadInput, PartialOverlap) {
  expect_refused("partly overlap",
                 [&](float* in, float* /*out*/) { inclusive_sum(on, in, in + 1, n - 1); });
  expect_refused("partly overlap",
                 [&](float* in, float* /*out*/) { inclusive_sum(on, in + 1, in, n - 1); });
  expect_refused("partly overlap",
                 [&](float* in, float* /*out*/) { inclusive_sum(on, in, in + 99, 100); });
}

TEST_F(BadInput, NeighboursDoNotOverlap) {
  const buffer<float> both{1, 2, 0, 0};
  inclusive_sum(on, both.data(), both.data() + 2, 2);
  EXPECT_TRUE(both.holds({1, 2, 1, 3}));
}

TEST_F(BadInput, Policy) {
  const auto expect_policy_refused = [&](const char* phrase, const wf::policy& policy) {
    expect_refused(phrase, [&](float* in, float* out) { inclusive_sum(on, in, out, n, policy); });
  };
  for (const int warps : {0, 3, 64}) expect_policy_refused("policy.warps", {warps});
  for (const int fan_in : {1, 6, 64}) expect_policy_refused("policy.fan_in", {1, fan_in});
  expect_policy_refused("policy.prefetch_bytes", {1, 2, wf::tile_claim::ticket, -2});
}

}  // namespace
}  // namespace wf_test
