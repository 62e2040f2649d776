// A kernel of the caller's, launched through the backend.
#include <warpfold/hw/threads.hpp>
#include <warpfold/thread.hpp>

#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

namespace hw = wf::detail::hw;
using Launch = backend_test;

/// Each block of 16 by 4 threads writes its ranks in falling order, through shared memory.
WF_KERNEL void mirror(int64_t* out, int64_t base, unsigned stride) {
  auto& fixed = wf::shared<unsigned[64]>();
  auto* const dynamic = wf::dynamic_shared<unsigned>();
  const unsigned rank = hw::thread_index().y * 16 + hw::thread_index().x;
  fixed[rank] = rank;
  dynamic[size_t{rank} * stride] = 64 * hw::block_index().x;
  hw::sync_block();
  out[64 * hw::block_index().x + rank] =
      base + fixed[63 - rank] + dynamic[size_t{63 - rank} * stride];
}

TEST_F(Launch, PassesShapeArgumentsAndSharedMemory) {
  std::vector<int64_t> expected(192);
  for (int i = 0; i < 192; ++i) expected[i] = -7 + (i ^ 63);
  // The larger stride takes more than the 48 KiB that a GPU grants unasked.
  for (const unsigned stride : {1U, 200U}) {
    const buffer<int64_t> out(192);
    on.launch({3, {16, 4}, 64 * sizeof(unsigned) * stride}, mirror, out.data(), -7, stride);
    EXPECT_TRUE(out.holds(expected));
  }
}

TEST_F(Launch, RefusesTooMuchSharedMemory) {
  const buffer<int64_t> out(64);
  EXPECT_TRUE(is_refused(
      "1048576", [&] { on.launch({1, {16, 4}, size_t{1} << 20}, mirror, out.data(), 0, 1U); }));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace wf_test
