// For each job, its input and its arithmetic, stated without the library.
//
// A recipe has the types `item` and `value`, and the functions `input`, `lift`, `combine` and
// `agrees`.
#pragma once

#include "axes/calls.hpp"
#include "harness/checks.cuh"
#include "harness/random.hpp"

namespace bench::axes {

template <class Item>
struct recipe {
  using item = Item;
  static constexpr bool has_gates = false, has_indices = false, reduces = false,
                        is_float_sum = false;

  __device__ static float input(std::int64_t index) {
    return static_cast<float>(random_fraction(index));
  }
  __device__ static float read(const void* array, std::int64_t index) {
    return static_cast<float>(static_cast<const Item*>(array)[index]);
  }
  __device__ static bool agrees(const operands& with, std::int64_t index, float expected) {
    return same_bits(static_cast<const Item*>(with.out)[index], Item(expected));
  }
};

template <class Item>
struct running_sum : recipe<Item> {
  using value = float;
  static constexpr bool is_float_sum = true;
  __device__ static float lift(const operands& with, std::int64_t index, std::int64_t /*place*/) {
    return recipe<Item>::read(with.in, index);
  }
  __device__ static float combine(float a, float b) { return a + b; }
};

struct total_sum : running_sum<float> {
  static constexpr bool reduces = true;
};

template <class Item>
struct gated_sum : recipe<Item> {
  static constexpr bool has_gates = true;
  struct value {
    float gate, state;
  };
  __device__ static value lift(const operands& with, std::int64_t index, std::int64_t /*place*/) {
    return {recipe<Item>::read(with.gates, index), recipe<Item>::read(with.in, index)};
  }
  __device__ static float times(float x, float y) { return x == 0 || y == 0 ? 0 : __fmul_rn(x, y); }
  __device__ static value combine(value a, value b) {
    return {times(a.gate, b.gate), times(b.gate, a.state) + b.state};
  }
  __device__ static bool agrees(const operands& with, std::int64_t index, value expected) {
    return recipe<Item>::agrees(with, index, expected.state);
  }
};

/// The reference is a plain sum of exponentials, in double.
struct log_of_sum : recipe<float> {
  using value = double;
  __device__ static float input(std::int64_t index) { return 256 * recipe::input(index); }
  __device__ static double lift(const operands& with, std::int64_t index, std::int64_t /*place*/) {
    return exp(double{read(with.in, index)});
  }
  __device__ static double combine(double a, double b) { return a + b; }
  __device__ static bool agrees(const operands& with, std::int64_t index, double sum) {
    return fabs(read(with.out, index) - log(sum)) <= 2e-6 * fmax(4.0, log(sum));
  }
};

struct maximum_and_place : recipe<float> {
  static constexpr bool has_indices = true;
  struct value {
    float top;
    std::int32_t place;
  };
  __device__ static value lift(const operands& with, std::int64_t index, std::int64_t place) {
    return {read(with.in, index), static_cast<std::int32_t>(place)};
  }
  __device__ static value combine(value a, value b) { return a.top < b.top ? b : a; }
  __device__ static bool agrees(const operands& with, std::int64_t index, value expected) {
    return recipe::agrees(with, index, expected.top) && with.indices[index] == expected.place;
  }
};

}  // namespace bench::axes
