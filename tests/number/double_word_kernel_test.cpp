// Double words inside a kernel: the host's bits, and the fast tier's errors. This file is also
// built with --use_fast_math.
#include <cstdio>
#include <warpfold/hw/threads.hpp>

#include "number/pairs.hpp"
#include "support/fixture.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using wf::dbldbl;
using wf::fltflt;

#if defined(__CUDACC__)
static_assert(cuda::std::numeric_limits<fltflt>::max().hi == 0x1.fffffep127F);
#endif

template <class Real>
struct operands {
  pair<Real> a, b, c;
};

template <class Real, int Count>
struct results {
  pair<Real> of[Count];
};

struct checked_tier {
  template <class Real>
  WF_HOST_DEVICE results<Real, 33> operator()(const operands<Real>& x) const {
    constexpr fltflt tenth{0.1};
    const pair<Real> a = x.a;
    const pair<Real> b = x.b;
    const int order = int{a < b} + 2 * int{a == b} + 4 * int{a >= b} + 8 * int{isinf(a)};
    return {{a + b,
             a - b,
             a * b,
             a / b,
             a + b.hi,
             a.hi - b,
             a * b.hi,
             a / b.hi,
             a.hi / b,
             fma(a, b, x.c),
             fma(a, b.hi, x.c.hi),
             madd(a, b, x.c),
             sqrt(a),
             rsqrt(a),
             abs(a),
             -a,
             min(a, b),
             max(a, b),
             floor(a),
             ceil(a),
             trunc(a),
             round(a),
             fmod(a, b),
             exp(a),
             log(a),
             wf::two_sum(a.hi, b.hi),
             wf::two_product(a.hi, b.hi),
             order,
             pair<Real>(fltflt(a)),
             pair<Real>(double(a)),
             float(a),
             std::numeric_limits<pair<Real>>::max(),
             a * tenth}};
  }
};

struct integers {
  template <class Real>
  WF_HOST_DEVICE results<Real, 4> operator()(const operands<Real>& x) const {
    using wide = wf::detail::widest_int;
    return {{std::int32_t(x.a), pair<Real>(std::uint64_t(x.a)), pair<Real>(wide(x.a)), bool(x.a)}};
  }
};

/// All of it but what starts from an approximate instruction.
struct fast_tier {
  template <class Real>
  WF_HOST_DEVICE results<Real, 8> operator()(const operands<Real>& x) const {
    namespace fast = wf::fast;
    return {{fast::add(x.a, x.b), fast::sub(x.a, x.b), fast::mul(x.a, x.b),
             fast::fma(x.a, x.b, x.c), fast::madd(x.a, x.b, x.c), fast::abs(x.a),
             pair<Real>(fast::div(dbldbl(x.a), x.b)), pair<Real>(fast::sqrt(abs(dbldbl(x.a))))}};
  }
};

struct approximate {
  WF_HOST_DEVICE results<float, 4> operator()(const operands<float>& x) const {
    return {{wf::fast::div(x.a, x.b), wf::fast::div(x.a, x.b.hi), wf::fast::sqrt(abs(x.a)),
             wf::fast::sqrt(x.a * 0)}};
  }
};

/// A compiler would like to fuse this multiply into the sum.
struct callers_product {
  template <class Real>
  WF_HOST_DEVICE results<Real, 1> operator()(const operands<Real>& x) const {
    return {{x.c + x.a.hi * x.b.hi}};
  }
};

#if defined(WF_TEST_TOOLKIT)
struct short_floats {
  template <class Real>
  WF_HOST_DEVICE results<Real, 2> operator()(const operands<Real>& x) const {
    return {{wf::detail::convert<__half>(x.a), static_cast<__nv_bfloat16>(x.a)}};
  }
};
#endif

constexpr int threads_for_operands = 128;
constexpr int blocks_for_operands = 8;

template <class Function, class In, class Out>
WF_KERNEL void apply_to_each(const In* in, Out* out, size_t count) {
  namespace hw = wf::detail::hw;
  for (size_t i = hw::block_index().x * threads_for_operands + hw::thread_index().x; i < count;
       i += blocks_for_operands * threads_for_operands) {
    out[i] = Function{}(in[i]);
  }
}

/// With exponents from `lowest` to `highest`, and some whose sum cancels.
template <class Real>
std::vector<operands<Real>> random_operands(int count, int lowest, int highest) {
  random_source random(8);
  std::vector<operands<Real>> all(count);
  for (auto& x : all) {
    x = {random_pair<Real>(random, lowest, highest), random_pair<Real>(random, lowest, highest),
         random_pair<Real>(random, lowest, highest)};
    if (random.one_in(4)) x.b = random_neighbour(random, -x.a.hi);
  }
  return all;
}

template <class Real>
std::vector<operands<Real>> operands_of_every_kind() {
  auto all = random_operands<Real>(3000, -8, 60);
  random_source random(9);
  const auto edges = edge_pairs<Real>();
  for (const auto& a : edges) {
    for (const auto& b : edges) {
      all.push_back({a, b, edges[random.below(std::int64_t(edges.size()))]});
      all.push_back({random_pair_anywhere<Real>(random), random_pair_anywhere<Real>(random),
                     random_pair_anywhere<Real>(random)});
    }
  }
  return all;
}

class DoubleWordKernel : public backend_test {
 protected:
  template <class Function, class Real>
  auto run(const std::vector<operands<Real>>& all) {
    using result = decltype(Function{}(all[0]));
    const buffer<operands<Real>> in(all);
    const buffer<result> out(std::int64_t(all.size()));
    on.launch({blocks_for_operands, threads_for_operands},
              apply_to_each<Function, operands<Real>, result>, in.data(), out.data(), all.size());
    return out.read();
  }

  template <class Function, class Real>
  testing::AssertionResult has_hosts_bits(const std::vector<operands<Real>>& all) {
    const auto found = run<Function>(all);
    for (size_t i = 0; i < all.size(); ++i) {
      const auto wanted = Function{}(all[i]);
      for (size_t k = 0; k < std::size(wanted.of); ++k) {
        const pair<Real> ours = found[i].of[k];
        const pair<Real> hosts = wanted.of[k];
        const bool same_low_sign = isnan(hosts) || std::signbit(ours.lo) == std::signbit(hosts.lo);
        if (same_value(ours, hosts) && same_low_sign) continue;
        return testing::AssertionFailure()
               << "result " << k << " is " << in_hex(ours) << ", not " << in_hex(hosts) << ", for "
               << in_hex(all[i].a) << in_hex(all[i].b) << in_hex(all[i].c);
      }
    }
    return testing::AssertionSuccess();
  }
};

TEST_F(DoubleWordKernel, OperatorsAndFunctionsHaveTheHostsBits) {
  EXPECT_TRUE(has_hosts_bits<checked_tier>(operands_of_every_kind<float>()));
  EXPECT_TRUE(has_hosts_bits<checked_tier>(operands_of_every_kind<double>()));
}

TEST_F(DoubleWordKernel, ConversionsHaveTheHostsBits) {
  EXPECT_TRUE(has_hosts_bits<integers>(operands_of_every_kind<float>()));
  EXPECT_TRUE(has_hosts_bits<integers>(operands_of_every_kind<double>()));
#if defined(WF_TEST_TOOLKIT)
  EXPECT_TRUE(has_hosts_bits<short_floats>(operands_of_every_kind<float>()));
  EXPECT_TRUE(has_hosts_bits<short_floats>(operands_of_every_kind<double>()));
#endif
}

TEST_F(DoubleWordKernel, TheFastTierHasTheHostsBits) {
  EXPECT_TRUE(has_hosts_bits<fast_tier>(random_operands<float>(10000, -39, 39)));
  EXPECT_TRUE(has_hosts_bits<fast_tier>(random_operands<double>(10000, -400, 400)));
}

TEST_F(DoubleWordKernel, ACallersMultiplyIsNotFused) {
  EXPECT_TRUE(has_hosts_bits<callers_product>(random_operands<float>(1000, -2, 2)));
  EXPECT_TRUE(has_hosts_bits<callers_product>(random_operands<double>(1000, -2, 2)));
}

// The reference is dbldbl, which the tests against MPFR show to be 58 bits better.
TEST_F(DoubleWordKernel, ApproximateDivisionAndRootHoldTheirBounds) {
#if defined(WF_TEST_GPU)
  constexpr int count = 1 << 22;
#else
  constexpr int count = 1 << 14;
#endif
  const auto all = random_operands<float>(count, fast_lowest<float>, fast_highest<float>);
  const auto found = run<approximate>(all);
  double worst[3] = {};
  for (size_t i = 0; i < all.size(); ++i) {
    const dbldbl a = all[i].a;
    const dbldbl wanted[] = {a / all[i].b, a / all[i].b.hi, sqrt(abs(a))};
    for (int k = 0; k < 3; ++k) {
      if (!is_in_fast_range(all[i].b.hi) || !is_in_fast_range(float(wanted[k]))) continue;
      ASSERT_TRUE(is_normalised(found[i].of[k]) && isfinite(found[i].of[k])) << in_hex(all[i].a);
      worst[k] = std::max(worst[k], 0x1p48 * double(abs(found[i].of[k] / wanted[k] - 1)));
    }
    ASSERT_EQ(found[i].of[3], 0);
  }
  std::printf("fast::div %.2f u^2, by a word %.2f u^2, fast::sqrt %.2f u^2\n", worst[0], worst[1],
              worst[2]);
  EXPECT_LE(worst[0], 6);
  EXPECT_LE(worst[1], 4);
  EXPECT_LE(worst[2], 4);
}

}  // namespace
}  // namespace wf_test
