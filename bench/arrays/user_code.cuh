// What a user would write for the cases with an operator or a transform of their own.
#pragma once

namespace bench::arrays {

/// The map x -> scale * x + shift.
struct affine {
  float scale;
  float shift;
};

/// Does not commute. The explicit fma leaves the compiler no choice of rounding.
struct compose {
  __host__ __device__ affine operator()(affine first, affine second) const {
    return {first.scale * second.scale, fmaf(first.shift, second.scale, second.shift)};
  }
};

/// Its product rounds, so a scan that fuses it into an add gives other bits.
struct triple {
  __host__ __device__ float operator()(float x) const { return 3.0F * x; }
};

struct is_large {
  __host__ __device__ int operator()(unsigned char x) const { return int{x > 100}; }
};

struct square {
  __host__ __device__ unsigned operator()(unsigned x) const { return x * x; }
};

struct times {
  __host__ __device__ float operator()(float a, float b) const { return a * b; }
};

/// Three aggregates of a table's rows, each of which has a price and a quantity.
struct sales {
  double revenue, quantity, highest_price;
};

struct sales_of_row {
  __host__ __device__ sales operator()(float price, float quantity) const {
    return {double{price} * quantity, quantity, price};
  }
};

struct add_sales {
  __host__ __device__ sales operator()(const sales& a, const sales& b) const {
    return {a.revenue + b.revenue, a.quantity + b.quantity,
            a.highest_price < b.highest_price ? b.highest_price : a.highest_price};
  }
};

}  // namespace bench::arrays
