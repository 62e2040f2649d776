// This file is built with -G, where the kernels' functions are calls and their arrays are on the
// stack.
#include <vector>
#include <warpfold/warpfold.hpp>

#include "support/fixture.hpp"
#include "support/float_sums.hpp"
#include "support/subject.hpp"

namespace wf_test {
namespace {

class DeviceDebug : public backend_test {
 protected:
  /// `call` takes a backend and `count` floats, which it changes in place.
  template <class Call>
  testing::AssertionResult has_bits_of_cpu(std::int64_t count, Call call) {
    std::vector<float> items = random_floats(count, 1);
    const buffer<float> on_gpu(items);
    wf::cpu on_host{1};
    call(on, on_gpu.data());
    call(on_host, items.data());
    return on_gpu.holds(items);
  }
};

constexpr std::int64_t length = 1000003;

TEST_F(DeviceDebug, ScansUnderBothSchedules) {
  for (const wf::policy& chosen : {wf::policy{}, pipelined_policy()}) {
    for (const int offset : {0, 1}) {
      EXPECT_TRUE(has_bits_of_cpu(length + offset, [&](auto& backend, float* x) {
        wf::inclusive_scan(backend, x + offset, x + offset, length, chosen);
      }));
    }
  }
}

TEST_F(DeviceDebug, Reduces) {
  EXPECT_TRUE(has_bits_of_cpu(
      length + 1, [](auto& backend, float* x) { wf::reduce(backend, x, x + length, length); }));
}

TEST_F(DeviceDebug, ScansAlongEachAxis) {
  for (const int along : {0, 1}) {
    EXPECT_TRUE(has_bits_of_cpu(std::int64_t{37} * 20011, [&](auto& backend, float* x) {
      const wf::view<float> matrix{x, {37, 20011}};
      wf::inclusive_scan(backend, matrix, matrix, wf::axis{along});
    }));
  }
}

TEST_F(DeviceDebug, NormalisesRowsOfAWarpABlockAndACluster) {
  for (const std::int64_t width : {128, 4099, 131072}) {
    EXPECT_TRUE(has_bits_of_cpu(5 * width, [&](auto& backend, float* x) {
      const wf::view<float> rows{x, {5, width}};
      wf::rms_norm(backend, rows, rows);
    }));
  }
}

__global__ void __launch_bounds__(768) sum_in_groups(int* out) {
  const auto block = wf::this_block();
  const int in_rows = wf::sum(wf::this_row<64>(), 1) + wf::sum(wf::this_row<128>(), 1);
  out[block.rank()] = wf::inclusive_scan(block, 1) - block.rank() + in_rows;
}

TEST_F(DeviceDebug, RunsCollectives) {
  const buffer<int> out(768);
  on.launch({1, 768}, sum_in_groups, out.data());
  EXPECT_TRUE(out.holds(std::vector<int>(768, 1 + 64 + 128)));
}

}  // namespace
}  // namespace wf_test
