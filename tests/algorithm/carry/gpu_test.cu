// What only wf::gpu does with a carry or staging.
#include <cstdint>
#include <warpfold/streaming.hpp>

#include "algorithm/carry/blocked_stream.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

using GpuCarry = backend_test;

class pinned_floats : immovable {
 public:
  explicit pinned_floats(std::size_t count, float x) {
    must(cudaMallocHost(reinterpret_cast<void**>(&at_), count * sizeof(float)));
    std::fill_n(at_, count, x);
  }
  ~pinned_floats() { cudaFreeHost(at_); }

  float* data() const { return at_; }

 private:
  float* at_ = nullptr;
};

TEST_F(GpuCarry, NeitherACarryNorPinnedStagingWaitsForTheStream) {
  constexpr int n = 100'000;
  const cuda_stream stream;
  wf::gpu queue{stream.get()};
  const pinned_floats x(n, 0);
  const buffer<float> ones(std::vector<float>(n, 1));
  wf::host_staging staging{40'000};
  wf::array_carry<float> carry;
  const auto calls = [&] {
    carry = {};
    wf::summarize(queue, ones.data(), n, carry);
    must(
        cudaMemcpyAsync(x.data(), ones.data(), n * sizeof(float), cudaMemcpyDefault, stream.get()));
    wf::inclusive_scan(queue, x.data(), x.data(), n, carry, staging);
  };
  calls();  // allocates
  queue.synchronize();
  {
    const blocked_stream blocked(stream);
    calls();
    EXPECT_EQ(cudaStreamQuery(stream.get()), cudaErrorNotReady);
  }
  queue.synchronize();
  for (int i = 0; i < n; ++i) ASSERT_EQ(x.data()[i], float(n + i + 1));
}

TEST_F(GpuCarry, StagesALongerArrayWithNoMoreScratch) {
  constexpr std::int64_t n = std::int64_t{1} << 24;
  wf::host_staging staging{1 << 20};
  const std::vector<float> ones(n, 1);
  float total = 0;
  wf::reduce(on, ones.data(), &total, n / 32, staging);
  const std::size_t scratch = on.scratch_bytes();
  wf::reduce(on, ones.data(), &total, n, staging);
  EXPECT_EQ(total, float(n));
  EXPECT_EQ(on.scratch_bytes(), scratch);
}

TEST_F(GpuCarry, StagesFromTheDeviceToTheHost) {
  const buffer<float> in{1, 2, 3, 4, 5};
  std::vector<float> out(5);
  wf::inclusive_scan(on, in.data(), out.data(), 5, wf::host_staging{8});
  EXPECT_EQ(out, (std::vector<float>{1, 3, 6, 10, 15}));
}

TEST_F(GpuCarry, RefusesACaptureAndLeavesItSound) {
  const cuda_stream stream;
  wf::gpu queue{stream.get()};
  const buffer<float> x{1, 2, 3};
  float* const at = x.data();
  wf::array_carry<float> carry;
  const cuda_graph graph(stream, [&] {
    EXPECT_TRUE(
        is_refused("cannot be captured", [&] { wf::inclusive_scan(queue, at, at, 3, carry); }));
  });
  EXPECT_TRUE(graph.nodes().empty());
}

TEST_F(GpuCarry, ContinuesOnTheCpuOnlyThroughSavedBytes) {
  const buffer<float> in{1, 2, 3};
  wf::array_carry<float> carry;
  wf::summarize(on, in.data(), 3, carry);
  wf::cpu host;
  float x = 4;
  const auto reduce = [&] { wf::reduce(host, &x, &x, 1, carry); };
  EXPECT_TRUE(is_refused("totals are on GPU 0, and the call is on the host", reduce));
  EXPECT_TRUE(is_refused("is a host pointer", [&] { wf::summarize(on, &x, 1, carry); }));
  bytes saved;
  wf::save(on, carry, saved);
  wf::load(host, carry, saved);
  reduce();
  EXPECT_EQ(x, 10);
}

struct fractions {
  using value_type = float;
  std::int64_t first;

  WF_HOST_DEVICE float operator[](std::int64_t i) const {
    return float(std::uint32_t(first + i) * 2654435761U >> 8) * 0x1p-24F;
  }
};

TEST_F(GpuCarry, SumsMoreThan2To32ItemsAsOneCallDoes) {
  constexpr std::int64_t n = (std::int64_t{3} << 31) + 12345;
  constexpr std::int64_t middle = 1'000'000'007;
  const buffer<float> whole(1);
  const buffer<float> split(1);
  wf::reduce(on, fractions{0}, whole.data(), n);
  wf::array_carry<float> carry;
  wf::array_carry<float> rest{wf::starting_at(middle)};
  wf::summarize(on, fractions{middle}, n - middle, rest);
  wf::summarize(on, fractions{0}, middle, carry);
  wf::merge(on, carry, rest);
  wf::reduce(on, fractions{n}, split.data(), 0, carry);
  EXPECT_TRUE(split.holds(whole.read()));
}

}  // namespace
}  // namespace wf_test
