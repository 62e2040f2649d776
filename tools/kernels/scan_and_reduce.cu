// One scan under both schedules, one reduction and the collectives that need newer instructions, to
// compile for every architecture.
#include <warpfold/warpfold.hpp>

void scan_and_reduce(wf::gpu& on, const float* in, float* out, std::int64_t n) {
  wf::inclusive_scan(on, in, out, n, wf::policy{});
  wf::reduce(on, in, out, n);
}

__global__ void collectives(wf::grid_scratch scratch, int* counts, float* items) {
  const auto grid = wf::this_grid(scratch);
  counts[grid.rank()] = wf::sum(wf::this_warp(), counts[grid.rank()]);
  items[grid.rank()] = wf::sum(grid, wf::sum(wf::this_cluster(), items[grid.rank()]));
}
