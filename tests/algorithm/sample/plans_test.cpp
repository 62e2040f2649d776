// No division of a row among blocks, and no size of shared memory, changes its token.
#include <warpfold/runtime/launch_rules.hpp>

#include "algorithm/sample/trial.hpp"

namespace wf_test::sampling {
namespace {

namespace inside = wf::detail::sampling;
using SamplePlans = backend_test;

/// Launches with this cluster and layout, whatever the planner chose.
template <class Item>
struct forced_kernel : inside::compiled_kernel<Item> {
  unsigned blocks, threads;
  inside::row_layout layout;

  wf::status launch(inner_backend& on, const wf::launch_shape& /*planned*/, inside::job job) const {
    job.layout = layout;
    const std::size_t chunks = inside::bin_chunks + layout.buffered_steps * threads;
    const wf::launch_shape shape{unsigned(job.operands.rows) * blocks, threads, 16 * chunks,
                                 blocks};
    return inside::compiled_kernel<Item>::launch(on, shape, job);
  }
};

template <class Item>
void expect_the_same_tokens(backend& on, unsigned blocks, unsigned threads,
                            const inside::row_layout& layout) {
  if (blocks > 1 && traits_of(on).architecture < 90) return;
  const int width = int(blocks * threads * layout.steps * 16 / sizeof(Item)) - 41;
  EXPECT_TRUE(batch<Item>(blocks, 3, width).is_sampled_by([&](const auto&... all) {
    wf::detail::formula_call call = inside::call_of(all...);
    inside::call_operands operands{};
    auto& inner = wf::detail::inner(on);
    wf::detail::report(inside::check(inner, call, operands));
    const forced_kernel<Item> forced{{}, blocks, threads, layout};
    wf::detail::report(inside::launch(inner, operands, sizeof(Item), forced));
  }));
}

TEST_F(SamplePlans, GiveTheTokensOfASort) {
  expect_the_same_tokens<float>(on, 1, 256, {9, 4});  // a section has more chunks than threads
  expect_the_same_tokens<float>(on, 3, 288, {2, 0});
  expect_the_same_tokens<__nv_bfloat16>(on, 2, 1024, {2, 1});
  expect_the_same_tokens<__nv_bfloat16>(on, 8, 256, {1, 1});
}

TEST_F(SamplePlans, FitASmallGpuWithNoClusters) {
  wf::detail::device_traits device;
  device.architecture = 75;
  device.max_shared_bytes = 64 << 10;
  for (const int rows : {1, 64, 5000}) {
    for (const int width : {1, 32000, 262144, (1 << 24) - 1}) {
      inside::call_operands operands{};
      operands.rows = rows;
      operands.length = width;
      const auto [shape, layout] = inside::plan_for(operands, 4, device);
      EXPECT_TRUE(wf::detail::check_blocks(shape, device).ok());
      EXPECT_LE(shape.shared_bytes + sizeof(inside::block_state), device.max_shared_bytes);
      EXPECT_GE(4 * layout.steps * int(shape.block.x), width);
    }
  }
}

}  // namespace
}  // namespace wf_test::sampling
