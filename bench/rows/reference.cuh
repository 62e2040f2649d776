// The row functions in double, on the GPU, in no particular order.
#pragma once

#include "harness/checks.cuh"
#include "rows/calls.cuh"

namespace bench::rows {

enum class function { rms_norm, layer_norm, softmax, log_softmax, log_sum };

struct statistics {
  double center, scale, slope, offset;
};

template <class T>
struct reference {
  function which;
  bool is_backward;
  std::int64_t rows, width;
  const T *in, *gradient, *weight, *bias;

  __device__ double x(std::int64_t row, std::int64_t i) const { return float(in[row * width + i]); }
  __device__ double g(std::int64_t row, std::int64_t i) const {
    return float(gradient[row * width + i]);
  }

  /// For a whole warp. The items are small, so a softmax needs no maximum.
  __device__ statistics measure(std::int64_t row) const {
    const auto sum = [&](auto term) {
      double total = 0;
      for (std::int64_t i = threadIdx.x % 32; i < width; i += 32) total += term(i);
      for (int half = 1; half < 32; half *= 2) total += __shfl_xor_sync(~0U, total, half);
      return total;
    };
    const auto n = double(width);
    statistics of{};
    if (which >= function::softmax) {
      of.scale = sum([&](auto i) { return is_backward ? g(row, i) * x(row, i) : exp(x(row, i)); });
      return of;
    }
    const bool centers = which == function::layer_norm;
    const auto d = [&](auto i) { return x(row, i) - of.center; };
    const auto h = [&](auto i) { return g(row, i) * float(weight[i]); };
    if (centers) of.center = sum([&](auto i) { return x(row, i); }) / n;
    of.scale = rsqrt(sum([&](auto i) { return d(i) * d(i); }) / n + epsilon);
    if (is_backward) of.slope = sum([&](auto i) { return h(i) * d(i); }) * of.scale / n;
    if (is_backward && centers) of.offset = sum(h) / n;
    return of;
  }

  __device__ double normalised(const statistics& of, std::int64_t row, std::int64_t i) const {
    return (x(row, i) - of.center) * of.scale;
  }

  __device__ double result(const statistics& of, std::int64_t row, std::int64_t i) const {
    if (which == function::softmax) {
      return is_backward ? (g(row, i) - of.scale) * x(row, i) : exp(x(row, i)) / of.scale;
    }
    if (which == function::log_softmax) return x(row, i) - log(of.scale);
    if (which == function::log_sum) return log(of.scale);
    const double z = normalised(of, row, i);
    if (is_backward) return (g(row, i) * float(weight[i]) - of.offset - z * of.slope) * of.scale;
    return z * float(weight[i]) + (which == function::layer_norm ? float(bias[i]) : 0);
  }
};

/// Within one rounding to T, and some of a float of the size of the `terms` that cancel in it.
template <class T>
__device__ bool is_close(T found, double exact, double terms) {
  const double rounding = sizeof(T) == 2 ? 0x1p-8 : 0x1p-24;
  return fabs(float(found) - exact) <= rounding * fabs(exact) + 0x1p-19 * (fabs(exact) + terms);
}

}  // namespace bench::rows
