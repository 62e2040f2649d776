// The solver of rust/examples/solver in C++, operation for operation.
#include <warpfold/group.hpp>

namespace wf = warpfold;

namespace {

/// Rust never fuses a multiplication into an addition, so neither may this.
__device__ float times(float a, float b) { return __fmul_rn(a, b); }

__device__ float times_matrix(const float* v, int n, int i) {
  return times(2.015625F, v[i]) - (i > 0 ? v[i - 1] : 0) - (i + 1 < n ? v[i + 1] : 0);
}

}  // namespace

extern "C" __global__ void solve(wf::grid_scratch scratch, const float* b, float* x, float* work,
                                 int n, int steps) {
  const auto grid = wf::this_grid(scratch);
  float* residual = work;
  float* direction = residual + n;
  float* image = direction + n;

  float mine = 0;
  for (int i = grid.rank(); i < n; i += grid.size()) {
    const float given = b[i];
    x[i] = 0;
    residual[i] = direction[i] = given;
    mine += times(given, given);
  }
  float norm = wf::sum(grid, mine);

  for (int done = 0; done < steps && norm != 0; ++done) {
    mine = 0;
    for (int i = grid.rank(); i < n; i += grid.size()) {
      const float product = times_matrix(direction, n, i);
      mine += times(direction[i], product);
      image[i] = product;
    }
    const float step = norm / wf::sum(grid, mine);

    mine = 0;
    for (int i = grid.rank(); i < n; i += grid.size()) {
      const float left = residual[i] - times(step, image[i]);
      x[i] += times(step, direction[i]);
      residual[i] = left;
      mine += times(left, left);
    }
    const float next_norm = wf::sum(grid, mine);

    const float kept = next_norm / norm;
    for (int i = grid.rank(); i < n; i += grid.size()) {
      direction[i] = residual[i] + times(kept, direction[i]);
    }
    norm = next_norm;
    grid.sync();
  }
}
