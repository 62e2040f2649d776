// The row functions of docs/rows.md, stated plainly. It shares no code with the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace oracle::rows {

enum class function { rms_norm, layer_norm, softmax, log_softmax };
enum class format { half, bfloat16, f32, f64 };

/// Every value of every format is a double.
using values = std::vector<double>;

std::size_t bytes_of(format its);
int digits_of(format its);
double rounded(double x, format its);
std::uint64_t encode(double x, format its);
double decode(std::uint64_t bits, format its);

/// Arrays are dense, and empty if they are not given.
struct problem {
  function which;
  bool is_backward;
  format item, weight_item;
  std::size_t rows, width;
  double epsilon;
  values x, gradient, residual, weight, bias;
  format result = item;  ///< a softmax's may be wider
};

struct answer {
  values out, sum, weight_gradient, bias_gradient;
  /// Of a function with an exponential: the true values, and how far `out` may be from each.
  values exact, tolerance;
};

answer solve(const problem& given);

}  // namespace oracle::rows
