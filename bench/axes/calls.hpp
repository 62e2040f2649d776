// The calls that are timed. Each is defined apart from the cases, so that they build side by side.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>
#include <warpfold/gpu.hpp>
#include <warpfold/runtime/arrays/view.hpp>

namespace bench::axes {

/// A dense array, with the dimensions before the axis merged, and those after it.
struct box {
  std::int64_t outer, length, inner;

  __host__ __device__ std::int64_t items() const { return outer * length * inner; }
};

struct operands {
  box shape;
  const void* in;
  const void* gates;
  void* out;
  std::int32_t* indices;
  const std::int64_t* offsets;  ///< null unless the lines are cut
  std::int64_t segments;

  template <class T>
  wf::view<T> items(T* data) const {
    return {data, {shape.outer, shape.length, shape.inner}};
  }
  template <class T>
  wf::view<T> per_line(T* data) const {
    return {data, {shape.outer, segments, shape.inner}};
  }
  template <class T>
  wf::view<const T> input() const {
    return items(static_cast<const T*>(in));
  }
  template <class T>
  wf::view<T> output() const {
    return items(static_cast<T*>(out));
  }
};

/// A gate for each item; one for each channel, the same at every step; or one for each step of a
/// head of 16 channels.
enum class gating { per_item, per_channel, per_head };
constexpr std::int64_t head_channels = 16;

using call = void (*)(wf::gpu&, const operands&);

// For float and bfloat16.
template <class T>
void cumsum(wf::gpu& on, const operands& with);
template <class T, gating Gates = gating::per_item>
void recurrence(wf::gpu& on, const operands& with);
template <class T>
void argmax(wf::gpu& on, const operands& with);

// For float.
void flat_cumsum(wf::gpu& on, const operands& with);
void line_sums(wf::gpu& on, const operands& with);
void logcumsumexp(wf::gpu& on, const operands& with);
void cummax_with_indices(wf::gpu& on, const operands& with);

}  // namespace bench::axes
