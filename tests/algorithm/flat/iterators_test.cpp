// Iterators that are not pointers.
#include "support/iterators.hpp"

#include "support/calls.hpp"
#include "support/float_sums.hpp"

namespace wf_test {
namespace {

using Iterators = backend_test;

/// Raises a flag at a read outside [0, length).
struct watched_input {
  using value_type = float;

  const float* items;
  int64_t length;
  int* flag;

  WF_HOST_DEVICE float operator[](int64_t i) const {
    if (i >= 0 && i < length) return items[i];
    *flag = 1;
    return 0;
  }
};

template <class Check>
void at_several_lengths(const Check& check) {
  for (const wf::policy& policy : {small_tiles, wf::policy{}}) {
    for (const int64_t n :
         {1, 33, 1023, 1024, 1025, 8192, 8193, policy.warps == 1 ? 5000 : 300001}) {
      SCOPED_TRACE(testing::Message() << n << " items, " << policy.warps << " warps");
      const std::vector<float> items = random_floats(n, n);
      const buffer<float> in(items);
      const buffer<int> flag{0};
      check(items, watched_input{in.data(), n, flag.data()}, policy);
      EXPECT_TRUE(flag.holds({0})) << "a read outside the input";
    }
  }
}

/// Checks that each output was written exactly once, too.
template <class Call>
void expect_writes(const std::vector<float>& expected, const Call& call) {
  const buffer<float> out(int64_t(expected.size()));
  const buffer<int> writes(std::vector<int>(expected.size(), 0));
  call(counted_output<float>{out.data(), writes.data()});
  EXPECT_TRUE(out.holds(expected));
  EXPECT_TRUE(writes.holds(std::vector<int>(expected.size(), 1)));
}

TEST_F(Iterators, InAnInclusiveScan) {
  at_several_lengths([&](const std::vector<float>& items, watched_input in, wf::policy policy) {
    expect_writes(prefix_sums(items),
                  [&](auto out) { wf::inclusive_scan(on, in, out, in.length, policy); });
  });
}

TEST_F(Iterators, InAReverseExclusiveScan) {
  at_several_lengths([&](const std::vector<float>& items, watched_input in, wf::policy policy) {
    std::vector<float> sums = prefix_sums({items.rbegin(), items.rend() - 1});
    sums.insert(sums.begin(), 0);
    expect_writes({sums.rbegin(), sums.rend()}, [&](auto out) {
      wf::exclusive_scan(on, in, out, in.length, wf::reverse, policy);
    });
  });
}

TEST_F(Iterators, InAReduction) {
  at_several_lengths([&](const std::vector<float>& items, watched_input in, wf::policy policy) {
    expect_writes({tree_sum(items)}, [&](auto out) { wf::reduce(on, in, out, in.length, policy); });
  });
}

}  // namespace
}  // namespace wf_test
