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
  static constexpr gating gates = gating::per_item;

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

/// A product of gates is gate * 2^exponent. All of them are finite.
template <class Item, gating Gates = gating::per_item>
struct gated_sum : recipe<Item> {
  static constexpr bool has_gates = true;
  static constexpr gating gates = Gates;
  struct value {
    float gate, state;
    int exponent;
  };
  __device__ static value step(float gate, float state, int exponent) {
    int own = 0;
    const float significand = frexpf(gate, &own);
    return {significand, state, exponent + own};
  }
  __device__ static value lift(const operands& with, std::int64_t index, std::int64_t /*place*/) {
    const std::int64_t gate = Gates == gating::per_channel ? index % with.shape.inner
                              : Gates == gating::per_head  ? index / head_channels
                                                           : index;
    return step(recipe<Item>::read(with.gates, gate), recipe<Item>::read(with.in, index), 0);
  }
  __device__ static value combine(value a, value b) {
    const auto kept = static_cast<float>(ldexp(double{b.gate} * a.state, b.exponent));
    return step(__fmul_rn(a.gate, b.gate), __fadd_rn(kept, b.state), a.exponent + b.exponent);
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

template <class Item, bool Reduces>
struct maximum_and_place : recipe<Item> {
  static constexpr bool has_indices = true, reduces = Reduces;
  struct value {
    float top;
    std::int32_t place;
  };
  __device__ static value lift(const operands& with, std::int64_t index, std::int64_t place) {
    return {recipe<Item>::read(with.in, index), static_cast<std::int32_t>(place)};
  }
  __device__ static value combine(value a, value b) { return a.top < b.top ? b : a; }
  __device__ static bool agrees(const operands& with, std::int64_t index, value expected) {
    return recipe<Item>::agrees(with, index, expected.top) && with.indices[index] == expected.place;
  }
};

}  // namespace bench::axes
