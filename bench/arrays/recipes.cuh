// For each job, its input and its arithmetic, stated without the library.
//
// A recipe has the types `input`, `accumulator` and `output`, and the functions `item`, `widen`,
// `combine` and `narrow`. One that needs more than an item has `read` in place of `widen`.
#pragma once

#include <cstdint>
#include <type_traits>

#include "arrays/user_code.cuh"
#include "harness/random.hpp"

namespace bench::arrays {

enum class data {
  rounding,            ///< Everyone is timed on this. The order shows in the result.
  exact_in_runs,       ///< No run of neighbouring items rounds: for a peer's scan.
  exact_in_any_order,  ///< No selection of items rounds: for a peer that may combine any.
};

struct position {
  std::int64_t index;
  std::int64_t n;
};

/// An odd step of a walk that stays within [0, 15], so any run of steps totals -15 to 15.
__device__ inline int bounded_step(std::int64_t index) {
  const auto height = [](std::int64_t at) {
    return static_cast<int>((random_bits(at) & 14) | (at & 1));
  };
  return height(index + 1) - height(index);
}

/// So near 1 that a product of 2^28 of them stays in range.
__device__ inline float random_factor(std::int64_t index) {
  return static_cast<float>(1 + random_fraction(index) / 64);
}

template <class Input, class Accumulator = Input, class Output = Input>
struct sum {
  using input = Input;
  using accumulator = Accumulator;
  using output = Output;
  static constexpr bool is_float_sum = std::is_floating_point_v<Accumulator>;
  __device__ static Accumulator widen(Input x) { return static_cast<Accumulator>(x); }
  __device__ static Accumulator combine(Accumulator a, Accumulator b) { return a + b; }
  __device__ static Output narrow(Accumulator x) { return static_cast<Output>(x); }
};

/// Unsigned types stand for the signed ones: the bits are the same, and they may wrap.
template <class Input, class Output = Input>
struct integer_sum : sum<Input, Output, Output> {
  __device__ static Input item(data /*kind*/, position at) {
    const auto high = static_cast<unsigned __int128>(random_bits(at.index + at.n)) << 64;
    const auto bits = static_cast<Input>(high | random_bits(at.index));
    return bits == 0 ? Input{1} : bits;
  }
};

template <class Real, class Accumulator = Real>
struct real_sum : sum<Real, Accumulator> {
  __device__ static Real item(data kind, position at) {
    return static_cast<Real>(kind == data::rounding ? random_fraction(at.index)
                                                    : random_small_integer(at.index));
  }
};

/// In two words, for sums that stay finite.
template <class Real>
struct pair_sum : real_sum<Real> {
  static constexpr bool is_float_sum = false;
  struct accumulator {
    Real hi, lo;
  };
  __device__ static accumulator exact_sum(Real a, Real b) {
    const Real total = a + b;
    return {total, fabs(a) < fabs(b) ? a - (total - b) : b - (total - a)};
  }
  __device__ static accumulator widen(Real x) { return {x, 0}; }
  __device__ static accumulator combine(accumulator a, accumulator b) {
    const accumulator highs = exact_sum(a.hi, b.hi);
    const accumulator lows = exact_sum(a.lo, b.lo);
    const accumulator lead = exact_sum(highs.hi, lows.hi);
    return exact_sum(lead.hi, (highs.lo + lows.lo) + lead.lo);
  }
  __device__ static Real narrow(accumulator x) { return x.hi; }
};

/// CUB adds these in their own type, and bfloat16 holds the integers only up to 256.
template <class Half>
struct half_sum : sum<Half, float> {
  __device__ static Half item(data kind, position at) {
    if (kind == data::rounding) return Half(static_cast<float>(random_fraction(at.index)));
    if (kind == data::exact_in_runs) return Half(static_cast<float>(bounded_step(at.index)));
    // No dense input is exact in every order, so this one counts: a 1 somewhere in each 256th.
    const std::int64_t part = at.n / 256;
    const std::uint64_t chosen = random_bits(at.index / part) % part;
    return Half(static_cast<std::uint64_t>(at.index % part) == chosen ? 1.0F : 0.0F);
  }
};

struct complex_sum : sum<float2> {
  static constexpr bool is_float_sum = true;
  __device__ static float2 combine(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
  __device__ static float2 item(data kind, position at) {
    return {real_sum<float>::item(kind, at), real_sum<float>::item(kind, {at.index + at.n, at.n})};
  }
};

struct tripled_sum : real_sum<float> {
  __device__ static float widen(float x) { return __fmul_rn(3.0F, x); }
};

struct running_maximum : sum<float> {
  static constexpr bool is_float_sum = false;
  __device__ static float combine(float a, float b) { return a < b ? b : a; }
  /// Noise on a slope, so that the maximum keeps changing to the end.
  __device__ static float item(data /*kind*/, position at) {
    return static_cast<float>(1 + at.index +
                              static_cast<std::int64_t>(random_bits(at.index) >> 48));
  }
};

struct product : sum<float> {
  static constexpr bool is_float_sum = false;
  __device__ static float combine(float a, float b) { return a * b; }
  __device__ static float item(data kind, position at) {
    return kind == data::rounding ? random_factor(at.index) : ldexpf(1.0F, bounded_step(at.index));
  }
};

struct composition : sum<affine> {
  __device__ static affine combine(affine a, affine b) { return compose{}(a, b); }
  __device__ static affine item(data kind, position at) {
    const std::int64_t other = at.index + at.n;
    const float sign = random_small_integer(other) < 0 ? -1.0F : 1.0F;
    return {kind == data::rounding ? random_factor(other) : sign, real_sum<float>::item(kind, at)};
  }
};

struct count_of_large : integer_sum<std::uint8_t, std::uint32_t> {
  __device__ static std::uint32_t widen(std::uint8_t x) { return is_large{}(x); }
};

struct sum_of_squares : integer_sum<std::uint32_t> {
  __device__ static std::uint32_t widen(std::uint32_t x) { return x * x; }
};

struct first_largest : real_sum<float> {
  static constexpr bool is_float_sum = false;
  struct accumulator {
    float value;
    int index;
  };
  using output = accumulator;
  __device__ static accumulator read(const float* in, position at) {
    return {in[at.index], static_cast<int>(at.index)};
  }
  __device__ static accumulator combine(accumulator a, accumulator b) {
    return a.value < b.value ? b : a;
  }
  __device__ static output narrow(accumulator x) { return x; }
};

/// The input is two arrays of floats, one after the other.
template <class Accumulator>
struct two_columns : sum<float2, Accumulator, Accumulator> {
  __device__ static float2 item(data kind, position at) { return complex_sum::item(kind, at); }
  __device__ static float2 row(const float2* in, position at) {
    const auto* floats = reinterpret_cast<const float*>(in);
    return {floats[at.index], floats[at.n + at.index]};
  }
};

struct sum_of_products : two_columns<float> {
  __device__ static float read(const float2* in, position at) {
    return __fmul_rn(row(in, at).x, row(in, at).y);
  }
};

struct sales_totals : two_columns<sales> {
  __device__ static sales read(const float2* in, position at) {
    return sales_of_row{}(row(in, at).x, row(in, at).y);
  }
  __device__ static sales combine(const sales& a, const sales& b) { return add_sales{}(a, b); }
};

}  // namespace bench::arrays
