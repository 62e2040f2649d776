// RMSNorm and quantisation to fp8 in one kernel, with the bits of the two done one after the other.
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <warpfold/rows.hpp>

#include "support.hpp"

namespace {

using bf16 = __nv_bfloat16;
using fp8 = __nv_fp8_e4m3;

/// Scales `value(i)` so that the row's largest magnitude is the largest fp8.
template <class Value>
__device__ void quantise(const wf::block_group<>& block, int width, Value value, fp8* out,
                         float* scales) {
  constexpr float largest = 448;
  float peak = 1e-12F;
  for (int i = block.rank(); i < width; i += block.size()) peak = fmaxf(peak, fabsf(value(i)));
  const float scale = wf::reduce(block, peak, wf::maximum{}) / largest;
  fp8* const row = out + std::int64_t{blockIdx.x} * width;
  for (int i = block.rank(); i < width; i += block.size()) row[i] = fp8(value(i) / scale);
  if (block.rank() == 0) scales[blockIdx.x] = scale;
}

/// One block for each row, here and in the next.
__global__ void norm_and_quantise(const bf16* in, const bf16* weight, int width, fp8* out,
                                  float* scales) {
  const auto block = wf::this_block();
  const bf16* x = in + std::int64_t{blockIdx.x} * width;
  const auto norm = wf::rms_norm_row(block, width, [x](std::int64_t i) { return x[i]; });
  // wf::rms_norm rounds its results to the type of its items, so this does too.
  const auto normalised = [&](int i) { return float(bf16(norm(x[i], weight[i]))); };
  quantise(block, width, normalised, out, scales);
}

__global__ void only_quantise(const bf16* in, int width, fp8* out, float* scales) {
  const bf16* x = in + std::int64_t{blockIdx.x} * width;
  quantise(wf::this_block(), width, [x](int i) { return float(x[i]); }, out, scales);
}

example::vector<bf16> random_items(int count, unsigned seed) {
  const auto floats = example::random_floats(count, seed);
  example::vector<bf16> items(count);
  for (int i = 0; i < count; ++i) items[i] = bf16(floats[i]);
  return items;
}

}  // namespace

int main() {
  constexpr int rows = 16;
  constexpr int width = 3584;
  auto on = example::open_backend();
  auto in = random_items(rows * width, 1);
  auto weight = random_items(width, 2);

  example::vector<bf16> normalised(in.size());
  example::vector<fp8> apart(in.size());
  example::vector<float> scales_apart(rows);
  wf::rms_norm(on, wf::view<bf16>{in.data(), {rows, width}},
               wf::view<bf16>{normalised.data(), {rows, width}},
               wf::weight(wf::view<bf16>{weight.data(), {width}}));
  on.launch({rows, 256}, only_quantise, normalised.data(), width, apart.data(),
            scales_apart.data());
  example::finish(on);

  bool is_same = scales_apart[0] > 0;
  for (const unsigned threads : {33, 128}) {
    example::vector<fp8> fused(in.size());
    example::vector<float> scales(rows);
    on.launch({rows, threads}, norm_and_quantise, in.data(), weight.data(), width, fused.data(),
              scales.data());
    example::finish(on);
    is_same &= example::same_bits(fused, apart) && example::same_bits(scales, scales_apart);
  }
  example::check(is_same, "the fused kernel gives the bits of wf::rms_norm and then quantising");
}
