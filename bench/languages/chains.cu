// The C++ kernels that the other languages' are held against: sums that each depend on the last.
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>
#include <warpfold/group.hpp>

namespace {

constexpr int block_threads = 256;
constexpr int row_threads = 128;
constexpr int steps_a_round = 8;
constexpr int batch_items = 4;

using batch = wf::array<float, batch_items>;

/// One instruction. The compiler cannot know the gain, so it can fold nothing across steps.
template <class T>
__device__ T mix(T result, T gain, T seed) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>((result & gain) ^ seed);
  } else if constexpr (std::is_same_v<T, __half>) {
    return __hfma(result, gain, seed);
  } else {
    return fma(result, gain, seed);
  }
}

__device__ batch mix(float result, float gain, batch seeds) {
  for (int i = 0; i < batch_items; ++i) seeds[i] = mix(result, gain, seeds[i]);
  return seeds;
}

__device__ batch mix(batch results, float gain, batch seeds) {
  for (int i = 0; i < batch_items; ++i) seeds[i] = mix(results[i], gain, seeds[i]);
  return seeds;
}

template <class Gain, class Seed, class Result, class Collective>
__device__ __forceinline__ void run_chain(const Gain* gains, const Seed* seeds, Result* results,
                                          int rounds, Collective collective) {
  const unsigned thread = blockIdx.x * block_threads + threadIdx.x;
  const Gain gain = gains[thread];
  const Seed seed = seeds[thread];
  Result result{};
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < steps_a_round; ++step) result = collective(mix(result, gain, seed));
  }
  results[thread] = result;
}

}  // namespace

#define KERNEL extern "C" __global__ void __launch_bounds__(block_threads)

#define SUM_CHAIN(name, type, group)                                                    \
  KERNEL name(const type* gains, const type* seeds, std::add_pointer_t<type> results,   \
              int rounds) {                                                             \
    run_chain(gains, seeds, results, rounds, [](type x) { return wf::sum(group, x); }); \
  }

SUM_CHAIN(warp_sum_i8, std::int8_t, wf::this_warp())
SUM_CHAIN(warp_sum_i16, std::int16_t, wf::this_warp())
SUM_CHAIN(warp_sum_i32, std::int32_t, wf::this_warp())
SUM_CHAIN(warp_sum_i64, std::int64_t, wf::this_warp())
SUM_CHAIN(warp_sum_f16, __half, wf::this_warp())
SUM_CHAIN(warp_sum_f32, float, wf::this_warp())
SUM_CHAIN(warp_sum_f64, double, wf::this_warp())
SUM_CHAIN(row_sum_f32, float, wf::this_row<row_threads>())
SUM_CHAIN(block_sum_f32, float, wf::this_block())

KERNEL warp_each_4_f32(const float* gains, const batch* seeds, batch* results, int rounds) {
  run_chain(gains, seeds, results, rounds,
            [](const batch& x) { return wf::reduce_each(wf::this_warp(), x); });
}

KERNEL warp_scatter_4_f32(const float* gains, const batch* seeds, float* results, int rounds) {
  run_chain(gains, seeds, results, rounds,
            [](const batch& x) { return wf::reduce_scatter(wf::this_warp(), x); });
}

KERNEL grid_sum_f32(wf::grid_scratch scratch, const float* gains, const float* seeds,
                    float* results, int rounds) {
  auto grid = wf::this_grid(scratch);
  run_chain(gains, seeds, results, rounds, [&](float x) { return wf::sum(grid, x); });
}
