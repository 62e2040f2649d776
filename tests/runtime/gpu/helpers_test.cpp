// The helpers of tile/recent_groups.hpp, for compute-sanitizer to watch.
#include "support/common_calls.hpp"

namespace wf_test {
namespace {

using Brief = backend_test;

// What racecheck sees depends on the order in which warps arrive, so it takes hundreds of tiles.
TEST_F(Brief, ManyTilesWithHelpers) {
  const float_scan scan(4000003);
  wf::policy policy{8, 32};
  policy.schedule = wf::scan_schedule::tile_per_block;
  scan.run(on, policy);
  EXPECT_TRUE(scan.is_right());
}

}  // namespace
}  // namespace wf_test
