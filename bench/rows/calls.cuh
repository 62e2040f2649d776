// The calls that are timed. Each function has a file of its own, so that they compile side by side.
#pragma once

#include <cuda_bf16.h>

#include <warpfold/gpu.hpp>
#include <warpfold/runtime/arrays/view.hpp>

namespace bench::rows {

/// Backward, `bias` gets the bias's gradient, and `in` is the output of a softmax.
template <class T>
struct operands {
  wf::view<T> in, gradient, out, weight, bias, weight_gradient;
  std::int64_t rows;
  bool is_backward;
};

constexpr double epsilon = 1e-5;

template <class T>
void rms_norm(wf::gpu& on, const operands<T>& of);
template <class T>
void layer_norm(wf::gpu& on, const operands<T>& of);
template <class T>
void softmax(wf::gpu& on, const operands<T>& of);
/// These two run only forward. The log-sums go to the first items of `out`.
template <class T>
void log_softmax(wf::gpu& on, const operands<T>& of);
template <class T>
void log_sum(wf::gpu& on, const operands<T>& of);

}  // namespace bench::rows
